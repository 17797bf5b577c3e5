"""Fills the folder `written`. It must run with the first release, f1359a7, as its spvforge; see README.md."""

import gzip
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from usage import COMMAND, HERE, WRITTEN, build_with_scons, call_the_command, flags, new_project, run, signatures

LIBRARY = ["v1.h", "v1.spvforge/host/table.c", "v1.spvforge/host/words.c", "v1.spvforge/kernels.o"]


def save(name, content):
    (WRITTEN / name).write_text(json.dumps(content, sort_keys=True) + "\n")


def record_artifacts(project):
    """Also the local cache and the server's files that those two commands leave."""
    served = WRITTEN / "server"
    for name in ("ac", "cas"):
        (served / name).mkdir(parents=True)
    serve = ["rclone", "serve", "webdav", served, "--addr", "127.0.0.1:0", "--config", ""]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
            common = [*COMMAND, "compile", "-o", "out", "--remote-timeout", "60"]
            options = ["--emit", "spv,json,h,o", "--symbol-prefix", "v1_kernels_", "--report", "out/report.json"]
            run(project, *common, "kernels.mlir", *options, "--remote-cache", url)
            run(project, *common, "shader.spv", "--emit", "h,o", "--symbol-prefix", "v1_shader_")
        finally:
            server.kill()
    shutil.copytree(project / "out", WRITTEN, dirs_exist_ok=True)
    assert [path.name for path in (project / "cache").iterdir()] == ["spvforge.db"]
    (WRITTEN / "spvforge.db.gz").write_bytes(gzip.compress((project / "cache/spvforge.db").read_bytes(), mtime=0))


def main():
    shutil.rmtree(WRITTEN, ignore_errors=True)
    (WRITTEN / "library").mkdir(parents=True)
    archive = ["git", "archive", "-o", WRITTEN / "examples.tar.gz", "f1359a7", "examples", "site_scons"]
    subprocess.run([*archive, ":!*.png"], cwd=HERE.parents[1], check=True)
    run(WRITTEN, "glslang", "-V", HERE / "inputs/shader.comp", "-o", "shader.spv")
    with tempfile.TemporaryDirectory() as scratch:
        project = new_project(Path(scratch))
        record_artifacts(project)
        shutil.rmtree(project / "cache")
        save("command.json", call_the_command(project))
        save("scons.json", build_with_scons(project))
        save("flags.json", flags(project))
        save("signatures.json", signatures())
        for name in LIBRARY:
            shutil.copy(project / "library" / name, WRITTEN / "library")


if __name__ == "__main__":
    main()
