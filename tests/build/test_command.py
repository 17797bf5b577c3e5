"""`spvforge compile`: where outputs go, what it prints, and how it fails."""

import json
import os
import pty

import pytest
from workspace import BROKEN, COMMAND, TEMPLATE, counts, kernel, without_privileges

import spvforge


def test_a_folder_keeps_its_layout_and_stems_keep_their_dots(work):
    work.write("src/a.b.mlir", kernel())
    work.write("src/deep/ü c.mlir", kernel("other"))
    work.write("src/notes.txt", "")
    assert counts(work.compile()) == (2, 0, 0)
    files = work.files()
    assert list(files) == ["a.b.ll", "a.b.spv", "deep/ü c.ll", "deep/ü c.spv"]
    made = spvforge.compile(kernel())
    assert (files["a.b.spv"], files["a.b.ll"].decode()) == (made.spv, made.ll)


def test_an_output_named_as_a_file_is_the_only_one(work):
    work.write("a.mlir", kernel())
    work.spvforge("compile", "a.mlir", "-o", "out/x.spv")
    assert list(work.files()) == ["x.spv"]


def test_a_failure_removes_stale_outputs_and_spares_the_others(work):
    work.write_kernels(3)
    work.compile()
    work.write("src/k1.mlir", BROKEN)
    done = work.spvforge("compile", "src", "missing.mlir", "-o", "out", "--report", "r.json", status=1)
    assert counts(done) == (0, 2, 2)
    assert list(work.files()) == ["k0.ll", "k0.spv", "k2.ll", "k2.spv"]
    assert "missing.mlir: error: cannot read it: No such file or directory\n" in done.stderr
    assert "src/k1.mlir:7:13: error: " in done.stderr
    assert "      %v0 = arith.nope %old, %factor : f32\n            ^\n" in done.stderr
    report = json.loads((work / "r.json").read_text())["files"]
    assert [(entry["source"], entry["status"]) for entry in report] == [
        ("missing.mlir", "failed"),
        ("src/k0.mlir", "cached"),
        ("src/k1.mlir", "failed"),
        ("src/k2.mlir", "cached"),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.mlir b/a.mlir", "a.mlir and b/a.mlir would both write a.spv"),
        ("c.spv", "the output c.spv is also an input"),
        ("link.spv -o c.spv", "the output c.spv is also an input"),
        ("a.mlir b -o x.spv", "names one file, but there are 2 inputs"),
        ("a.mlir --target vulcan1.2", "did you mean 'vulkan1.2'?"),
        ("a.mlir --emit spv,jsn", "--emit: 'jsn' is not one of"),
        ("a.mlir --workgroup-size 8,0", "--workgroup-size: expected a positive whole number"),
        ("a.mlir -D TILE", "-D: expected NAME=VALUE"),
        ("a.mlir --report ./a.mlir", "the report ./a.mlir is also an input or an output"),
        ("a.mlir --report a.ll", "the report a.ll is also an input or an output"),
        ("a.mlir -o -", "-o - is not supported"),
        ("a.mlir -j 0", "expected a positive whole number"),
        ("a.mlir --cache-max-size lots", "--cache-max-size: expected a size"),
        ("a.mlir --print-ir-after nothing", "nothing"),
    ],
)
def test_a_wrong_call_writes_nothing(work, words, message):
    for name in ("a.mlir", "b/a.mlir", "c.spv"):
        work.write(name, kernel())
    (work / "link.spv").symlink_to("c.spv")
    before = work.files(".")
    assert message in work.spvforge("compile", *words.split(), status=2).stderr
    assert work.files(".") == before


def test_unreadable_sources_and_unwritable_folders(work):
    work.write_kernels(2)
    work.write("src/closed/k.mlir", kernel())
    (work / "src/k0.mlir").chmod(0)
    (work / "src/closed").chmod(0)
    (work / "out").mkdir(0o555)
    done = work.spvforge("compile", "src", "-o", "out", status=1, preexec_fn=without_privileges)
    (work / "src/closed").chmod(0o755)
    assert done.stderr.splitlines() == [
        "src/closed/*.mlir: error: cannot read it: Permission denied",
        "src/k0.mlir: error: cannot read it: Permission denied",
        "src/k1.mlir: error: cannot write out/k1.spv: Permission denied",
    ]


def test_if_one_output_cannot_be_written_none_is_left(work):
    work.write("a.mlir", kernel())
    (work / "out/a.ll").mkdir(parents=True)
    assert "cannot write out/a.ll" in work.spvforge("compile", "a.mlir", "-o", "out", status=1).stderr
    assert work.files() == {}


def test_an_unchanged_output_keeps_its_time(work):
    work.write("a.mlir", kernel())
    work.spvforge("compile", "a.mlir")
    os.utime(work / "a.spv", (1, 1))
    work.write("a.mlir", "// a comment\n" + kernel())
    work.spvforge("compile", "a.mlir")
    assert (work / "a.spv").stat().st_mtime == 1


def test_pieces_fail_alone_and_keep_their_line_numbers(work):
    text = "// -----\n".join([kernel(), BROKEN, kernel("third")])
    work.write("src/a.mlir", "\ufeff" + text.replace("\n", "\r\n"))
    done = work.compile("--split-input-file", "--emit", "spv", status=1)
    assert done.stderr.startswith("src/a.mlir:20:13: error: ")
    assert work.files() == {"a.0.spv": spvforge.compile(kernel()).spv, "a.2.spv": spvforge.compile(kernel("third")).spv}


def test_a_template_gives_the_bytes_of_the_filled_source(work):
    work.write("src/a.mlir", "// ${UNSET} is only a comment\n" + TEMPLATE)
    work.compile("-D", "N=16", "-DFACTOR=3.0")
    assert work.files()["a.spv"] == spvforge.compile(kernel(factor="3.0", size="16")).spv


def test_errors_point_into_the_template(work):
    work.write("src/a.mlir", TEMPLATE)
    assert work.compile("-DN=16", "-DFACTR=1.0", status=1).stderr.splitlines() == [
        "src/a.mlir:5:32: error: 'FACTOR' is not set; did you mean 'FACTR'?",
        "      %factor = arith.constant ${FACTOR} : f32",
        "                               ^",
    ]
    work.write("src/a.mlir", kernel().replace("%v0 = arith.mulf", "${RESULT} = arith.nope"))
    lines = work.compile("-DRESULT=%v0", status=1).stderr.splitlines()
    assert lines[0].startswith("src/a.mlir:7:19: error: ")
    assert lines[1:3] == ["      ${RESULT} = arith.nope %old, %factor : f32", "                  ^"]


def test_the_header_holds_the_words(work):
    work.write("src/scale.mlir", kernel())
    work.compile("--emit", "h,spv", "--symbol-prefix", "my_")
    body = "int main(void) { return !fwrite(my_scale_spv, my_scale_spv_size, 1, stdout); }"
    work.write("main.c", f'#include <stdio.h>\n#include "out/scale.h"\n{body}\n')
    work.run(["sh", "-c", "cc -std=c99 -Wall -Werror main.c -o main && ./main > words"])
    assert (work / "words").read_bytes() == work.files()["scale.spv"]


def test_a_report_goes_through_a_link_to_standard_output(work):
    work.write_kernels(1)
    (work / "stdout").symlink_to("/proc/self/fd/1")
    assert '"status": "compiled"' in work.compile("--report", "stdout").stdout
    assert (work / "stdout").is_symlink()


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_closed_stream_does_not_stop_the_build(work, descriptor):
    work.write_kernels(1)
    work.compile(preexec_fn=lambda: os.close(descriptor))
    assert list(work.files()) == ["k0.ll", "k0.spv"]


@pytest.mark.parametrize("words", ["--help", "cache stats", "compile broken.mlir"])
def test_a_reader_that_has_gone_ends_the_command_quietly(work, words):
    work.write("broken.mlir", BROKEN)
    reading, writing = os.pipe()
    os.close(reading)
    streams = {"stderr" if "broken" in words else "stdout": writing, "env": {"PYTHONUNBUFFERED": ""}}
    with work.start([*COMMAND, *words.split()], **streams) as process:
        os.close(writing)
        assert (any(process.communicate()), process.returncode) == (False, 1)


@pytest.mark.parametrize("stray", ["gpu.modul @b { gpu.func @k2() kernel { gpu.return } }", "gpu.func @k2() kernel {}"])
def test_a_kernel_outside_a_gpu_module_is_not_passed_over(stray):
    host = 'my.match ["gpu.func"]\n'
    assert spvforge.compile(kernel() + host).spv == spvforge.compile(kernel()).spv
    with pytest.raises(spvforge.CompileError, match=r":13:\d+: error: this 'gpu.func' is in host code"):
        spvforge.compile(kernel() + stray)


def test_a_terminal_gets_a_progress_bar(work):
    work.write_kernels(3)
    ours, theirs = pty.openpty()
    work.run([*COMMAND, "compile", "src"], stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    assert b"Compiling" in os.read(ours, 1 << 16)
    os.close(ours)


def test_compile_from_python():
    made = spvforge.compile(TEMPLATE, target="opencl2.0", defines={"N": 4, "FACTOR": 1e-5}, symbol_prefix="p_")
    assert made.spv[:4] == b"\x03\x02\x23\x07"
    assert "@p_scale_dispatch(" in made.ll
    assert (made.reflection["api"], made.reflection["kernels"][0]["arguments"][0]["shape"]) == ("opencl", [4])
    with pytest.raises(spvforge.CompileError, match=r"^k\.mlir:7:13: error: "):
        spvforge.compile(BROKEN, path="k.mlir")
    with pytest.raises(ValueError, match="index_bits"):
        spvforge.compile(kernel(), index_bits=16)
