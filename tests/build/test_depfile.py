"""`--depfile`, as make and ninja read it."""

import os
import shlex

import pytest
from workspace import BROKEN, COMMAND, kernel

ODD = "a #1 $x é:b"
MANIFEST = "kernels:\n  - sources: '*/*.mlir'\n    emit: spv\n"


def age(work):
    """Moves every file into the past, so that an edit is newer whatever the clock's grain."""
    for path in work.path.rglob("*"):
        past = path.stat().st_mtime_ns - 10**10
        os.utime(path, ns=(past, past))


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_an_edit_rebuilds_once_whatever_the_path(work, tool):
    source = work.write(f"{ODD}/k.mlir", kernel())
    work.write(f"{ODD}/other.mlir", kernel("other"))
    work.write("spvforge.yaml", MANIFEST)
    command = f"{shlex.join(COMMAND)} build --report stamp --depfile stamp.d"
    work.write("Makefile", f"stamp:\n\t@{command}\n-include stamp.d\n")
    work.write("build.ninja", f"rule r\n  command = {command}\n  depfile = stamp.d\n  deps = gcc\nbuild stamp: r\n")

    def builds():
        return "spvforge: " in work.run([tool]).stdout

    assert [builds(), builds()] == [True, False]
    source.write_text(kernel() + "// The outputs stay the same.\n")
    assert [builds(), builds()] == [True, False]
    source.unlink()
    assert [builds(), builds()] == [True, False]
    work.write("spvforge.yaml", MANIFEST)
    assert [builds(), builds()] == [True, False]
    work.write(f"{ODD}/other.mlir", BROKEN)
    for _ in range(2):
        work.run([tool], status={"make": 2, "ninja": 1}[tool])


def test_each_output_has_a_rule_and_is_no_older_than_its_inputs(work):
    work.write(f"{ODD}.mlir", kernel())
    work.write("spvforge.yaml", "targets:\n  phone: vulkan1.1\n")
    words = ["compile", f"{ODD}.mlir", "--target", "phone", "--depfile", "deps/k.d"]
    work.spvforge(*words)
    name = r"a\ \#1\ $$x\ é\:b"
    rules = f"{name}.spv {name}.ll: \\\n  {name}.mlir \\\n  spvforge.yaml\n{name}.mlir:\nspvforge.yaml:\n"
    assert (work / "deps/k.d").read_text() == rules
    work.write("Makefile", "include deps/k.d\n%.spv:\n\ttrue\n")
    age(work)
    (work / "spvforge.yaml").touch()
    work.run(["make", "-q", f"{ODD}.spv"], status=1)
    work.spvforge(*words)
    work.run(["make", "-q", f"{ODD}.spv"])


def test_a_depfile_that_cannot_serve_is_reported(work):
    work.write("a=b.mlir", kernel())
    done = work.spvforge("compile", "a=b.mlir", "--depfile", "a=b.mlir", status=2)
    assert "the depfile a=b.mlir is also an input" in done.stderr
    done = work.spvforge("compile", "a=b.mlir", "--depfile", "a=b.mlir/k.d", status=1)
    assert "may misread 'a=b.mlir'" in done.stderr
    assert "error: cannot write a=b.mlir/k.d" in done.stderr
