"""Each front end writes the weights, and new values recompile nothing."""

import ctypes
import json
import os
import pty
import re
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from workspace import COMMAND, counts, kernel

import spvforge
from spvforge import limits
from spvforge.back.c.embedding import embedding_source
from spvforge.build.in_memory import build_file
from spvforge.build.sources import prepare_source
from spvforge.config.recipe import Recipe
from spvforge.options import Options
from spvforge.weights.text import open_text


def values(seed, count=1024):
    return np.random.default_rng(seed).random(count, "f4")


def model(seed, count=1024):
    """Adds a resource and a list."""
    type = f"tensor<{count}xf32>"
    return f"""func.func @main(%x: {type}, %y: tensor<300xi32>) -> ({type}, tensor<300xi32>) {{
  %w = arith.constant dense_resource<w> : {type}
  %v = arith.constant dense<{list(range(seed * 1000, seed * 1000 + 300))}> : tensor<300xi32>
  %r = arith.addf %x, %w : {type}
  %s = arith.addi %y, %v : tensor<300xi32>
  return %r, %s : {type}, tensor<300xi32>
}}
{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{values(seed, count).tobytes().hex()}" }} }} #-}}
"""


def holds(content, seed, count=1024):
    return content[64:] == values(seed, count).tobytes() + (np.arange(300, dtype="i4") + 1000 * seed).tobytes() + bytes(
        16
    )


def test_new_values_recompile_nothing(work):
    work.write("src/net.mlir", model(0))
    assert counts(work.compile("--validate")) == (1, 0, 0)
    first = work.files()
    assert list(first) == ["net.ll", "net.spv", "net.weights"] and holds(first["net.weights"], 0)
    stored = work.spvforge("cache", "stats", "--json").stdout

    work.write("src/net.mlir", model(1))
    done = work.run([sys.executable, "-X", "importtime", *COMMAND[1:], "compile", "src", "-o", "out", "--report", "r"])
    assert counts(done) == (0, 1, 0) and "spvforge.front" not in done.stderr
    assert json.loads((work / "r").read_text())["files"][0]["outputs"] == [
        "out/net.spv",
        "out/net.ll",
        "out/net.weights",
    ]
    assert holds(work.files()["net.weights"], 1) and work.files()["net.spv"] == first["net.spv"]
    assert json.loads(work.spvforge("cache", "stats", "--json").stdout)["entries"] == json.loads(stored)["entries"]

    written = (work / "out/net.weights").stat()
    work.write("src/net.mlir", "// tuned\n" + model(1).replace("%r", "%sum"))
    assert counts(work.spvforge("compile", "src", "-o", "out")) == (0, 1, 0)
    assert (work / "out/net.weights").stat().st_ino == written.st_ino

    work.write("src/net.mlir", model(1, 2048))
    assert counts(work.compile()) == (1, 0, 0)


def test_which_files_are_written_and_removed(work):
    work.write("a.mlir", model(0))
    work.spvforge("compile", "a.mlir", "-o", "out/x.spv")
    work.spvforge("compile", "a.mlir", "-o", "out", "--emit", "ll")
    work.spvforge("compile", "a.mlir", "-o", "out/y.weights")
    assert list(work.files()) == ["a.ll", "x.spv", "y.weights"]

    work.write("a.mlir", kernel())
    work.spvforge("compile", "a.mlir", "-o", "out/y.weights")
    assert len(work.files()["y.weights"]) == 64
    work.write("y.mlir", kernel())
    work.write("out/a.weights", "another program's")
    work.spvforge("compile", "a.mlir", "y.mlir", "-o", "out")
    assert [name for name in work.files() if "weights" in name] == ["a.weights"]

    work.write("a.mlir", model(0).replace("addf", "nope"))
    work.spvforge("compile", "a.mlir", "--emit", "weights", status=1)


def test_wrong_data_fails_with_a_full_cache_too(work):
    work.write("a.mlir", model(0))
    work.spvforge("compile", "a.mlir", "-o", "out")
    work.write("a.mlir", model(0).replace("299]", "2.5]"))
    done = work.spvforge("compile", "a.mlir", "-o", "out", status=1)
    assert done.stderr.startswith("a.mlir:3:29: error: this list has '2.5', which is not a value of i32")
    assert counts(done) == (0, 0, 1) and not work.files()


def test_pieces_and_the_manifest(work):
    work.write("a.mlir", "// -----\n".join([model(0), kernel(), model(1)]))
    work.write(
        "spvforge.yaml", "kernels:\n- {sources: a.mlir, split_input_file: true, targets: [vulkan1.1, opencl2.0]}"
    )
    work.spvforge("build", "-o", "out")
    built = work.files()
    assert len(built) == 16 and holds(built["opencl2.0/a.0.weights"], 0) and holds(built["vulkan1.1/a.2.weights"], 1)
    work.sconstruct('env.KernelProject("spvforge.yaml")')
    assert counts(work.scons()) == (0, 6, 0) and work.files("build") == built


def test_scons(work):
    work.write("net.mlir", model(0))
    work.write("k.mlir", kernel())
    work.sconstruct(
        'print(*env.Kernels("out/", ["net.mlir", "k.mlir"]), *env.Spirv("out/only.spv", "net.mlir"))\n'
        'made = env.Command("made.mlir", "net.mlir", Copy("$TARGET", "$SOURCE"))\n'
        'env.Kernels("out/unlisted", made)\nenv.Kernels("out/listed", made, SPVFORGE_EMIT="spv,weights")'
    )
    done = work.scons()
    assert done.stdout.startswith("out/net.spv out/net.ll out/net.weights out/k.spv out/k.ll out/only.spv\n")
    assert done.stderr.count("warning") == 1 and 'set SPVFORGE_EMIT="spv,ll,weights"' in done.stderr
    assert holds(work.files()["net.weights"], 0)
    work.write("net.mlir", model(1))
    assert counts(work.scons()) == (0, 4, 0)
    assert holds(work.files()["net.weights"], 1) and holds(work.files()["listed.weights"], 1)
    work.scons("-c")
    assert not work.files()


LIBRARY_HOST = """#include <stdio.h>
#include "nets.h"
int main(void) {
    spvforge_device *device;
    spvforge_f32_buffer x, r;
    spvforge_i32_buffer y, s;
    int32_t last;
    spvforge_open_cpu(1, &device);
    spvforge_buffer **buffers[] = {&x.buffer, &r.buffer, &y.buffer, &s.buffer};
    for (int i = 0; i < 4; i++) spvforge_allocate(device, 4096, NULL, buffers[i]);
    if (nets_net_main_run(device, x, y, r, s)) return !puts(spvforge_error());
    spvforge_read(s.buffer, 4 * 299, 4, &last);
    return !printf("%d\\n", last);
}
"""


def test_a_library_takes_new_weights_without_compiling(work):
    work.write("trained.mlir", model(0))
    work.write("k.mlir", kernel())
    work.write("main.c", LIBRARY_HOST)
    work.sconstruct(
        'copy = Copy("$TARGET", "$SOURCE")\n'
        'made = [env.Command("net.mlir", "trained.mlir", copy), env.Command("j.mlir", "k.mlir", copy)]\n'
        'embeds = ARGUMENTS.get("embed") != "no"\n'
        'lib = env.KernelLibrary("nets", made, targets=["vulkan1.2", "vulkan1.1"], vulkan=False,\n'
        "                        embed_weights=embeds)\n"
        'env.Program("app", ["main.c", lib], CPPPATH=["."], LIBS=["m", "pthread"], LINKFLAGS=["-Wl,--fatal-warnings"])'
    )
    assert counts(work.scons("-j2")) == (4, 0, 0) and work.run(["./app"]).stdout == "299\n"
    work.write("trained.mlir", model(1))
    done = work.scons()
    assert counts(done) == (0, 2, 0) and not re.search(r"\.c$", done.stdout, re.MULTILINE)
    assert work.run(["./app"]).stdout == "1299\n"

    work.scons("embed=no")
    linked = (work / "app").stat().st_mtime_ns
    work.write("trained.mlir", model(2))
    assert counts(work.scons("embed=no")) == (0, 2, 0) and (work / "app").stat().st_mtime_ns == linked
    assert work.run(["./app"]).stdout == "2299\n"
    work.scons("-c", "embed=no", "libnets.a")
    assert "cannot read its weights from nets_net.weights" in work.run(["./app"]).stdout


def test_a_large_source_is_never_in_memory(work):
    count = 9 << 20
    assert work.write("net.mlir", model(0, count)).stat().st_size > limits.SOURCE_BYTES
    peak = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
    done = work.run([sys.executable, "-c", peak, *COMMAND, "compile", "net.mlir", "-o", "out"])
    assert int(done.stdout.split()[-1]) << 10 < limits.SOURCE_BYTES
    assert holds(work.files()["net.weights"], 0, count)
    work.sconstruct('env.Kernels("net.mlir")')
    assert counts(work.scons()) == (0, 1, 0) and holds((work / "net.weights").read_bytes(), 0, count)
    assert "cannot be split" in work.spvforge("compile", "net.mlir", "--split-input-file", status=1).stderr

    weights = prepare_source(open_text(work / "net.mlir"), Options(), {}).weights
    os.truncate(work / "net.mlir", 1000)
    with pytest.raises(spvforge.CompileError, match="it changed during the build"):
        list(weights.chunks())


def test_a_terminal_shows_each_long_step(work):
    work.write("net[red].mlir", model(0, 1 << 19))
    ours, theirs = pty.openpty()
    shown = b""
    with work.start([*COMMAND, "compile", "net[red].mlir"], stderr=theirs, env={"TERM": "xterm"}) as process:
        os.close(theirs)
        with suppress(OSError):  # when it has ended
            while part := os.read(ours, 1 << 16):
                shown += part
    os.close(ours)
    assert process.returncode == 0 and b"Compiling net[red].mlir" in shown and b"Writing net[red].weights" in shown


def test_limits(work, monkeypatch):
    for size, message in [(1 << 30, "limit of 64 MiB, not counting"), (limits.FILE_BYTES + 1, "larger than 32 GiB")]:
        os.truncate(work.write("a.mlir", ""), size)
        assert message in work.spvforge("compile", "a.mlir", status=1).stderr
    monkeypatch.setattr(limits, "WEIGHTS_BYTES", 5000)
    with pytest.raises(spvforge.CompileError, match="3:8: error: with this constant, the weights are larger than"):
        spvforge.compile(model(0))


def test_a_file_is_built_in_memory_through_the_cache(work, monkeypatch):
    monkeypatch.setenv("SPVFORGE_CACHE_DIR", str(work.cache))
    built = build_file(str(work.write("src/net.mlir", model(0))), Recipe(), ["spv", "ll"])
    assert holds(built.weights[:], 0) and ctypes.addressof(ctypes.c_char.from_buffer(built.weights)) % 64 == 0
    assert counts(work.compile()) == (0, 1, 0)
    assert work.files() == {
        f"net.{kind}": bytes(data) for kind, data in {**built.artifacts, "weights": built.weights}.items()
    }
    assert build_file(str(work.write("k.mlir", kernel())), Recipe(), ["spv"]).weights is None


def test_load_uses_the_cache(work, monkeypatch):
    monkeypatch.setenv("SPVFORGE_CACHE_DIR", str(work.cache))
    spvforge.load(work.write("k.mlir", kernel()))
    script = "import sys, numpy, spvforge; x = numpy.ones(8, 'f4'); spvforge.load('k.mlir').scale(x, grid=8); "
    assert (
        work.run([sys.executable, "-c", script + "print(x[7], 'spvforge.front' in sys.modules)"]).stdout
        == "2.0 False\n"
    )


def test_load_holds_the_weights_and_not_their_text(work):
    count = 1 << 20
    path = work.write("net.mlir", model(0, count))
    spvforge.load(path)
    tracemalloc.start()  # It sees the text, and not the mapping that holds the weights.
    try:
        main = spvforge.load(path).main
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()
    assert np.array_equal(main(np.zeros(count, "f4"), np.zeros(300, "i4"))[0], values(0, count))


def test_embedding(work):
    content = spvforge.compile(model(0)).weights
    path = work.write('a "b" \\ */ ??/ü.weights', content)
    work.write("weights.S", embedding_source({"net_weights": str(path)}))
    work.write(
        "main.c",
        "#include <stdint.h>\n#include <stdio.h>\nextern const unsigned char net_weights[];\n"
        f'int main(void) {{ fwrite(net_weights, 1, {len(content)}, fopen("copy", "wb")); '
        "return (uintptr_t)net_weights % 64; }\n",
    )
    assert not work.run(["cc", "main.c", "weights.S", "-o", "app"]).stderr
    work.run(["./app"])
    assert (work / "copy").read_bytes() == content
    for triple in ("x86_64-linux-gnu", "armv7-linux-gnueabihf", "arm64-apple-macos", "i686-pc-windows-msvc"):
        work.run(["clang", f"--target={triple}", "-Werror", "-c", "weights.S", "-o", "weights.o"])
        made = (work / "weights.o").read_bytes()
        assert content in made and (b"_net_weights" in made) == ("linux" not in triple)
