"""Worker processes. A validator script stands in for a kernel that hangs or crashes, since a worker runs it."""

import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from workspace import COMMAND, SCONS, counts, kernel, wait_until

_VERSION = '[ "$1" = --version ] && exit 0\n'
_VALIDATED = ["compile", "src", "-o", "out", "--emit", "spv", "--validate", "--spirv-val", "./val", "-j2"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def callers(work):
    return set(map(int, (work / "callers").read_text().split())) if (work / "callers").exists() else set()


def test_workers_give_the_bytes_of_one_process(work):
    work.write_kernels(20, additions=100)
    work.compile("--no-cache", "-j1")
    alone = work.files()
    assert counts(work.compile("-j3")) == (20, 0, 0)
    assert work.files() == alone


@pytest.mark.parametrize(("sources", "workers"), [(2, 0), (24, 2)])
def test_workers_start_only_for_enough_work(work, sources, workers):
    work.write_kernels(sources)
    work.script("val", _VERSION + "echo $PPID >> callers; sleep 0.01")
    with work.start([*COMMAND, *_VALIDATED]) as process:
        assert process.wait() == 0
    assert len(callers(work) - {process.pid}) == workers


@pytest.mark.parametrize("files", [20, 64])
def test_workers_leave_file_descriptors_for_the_build(work, files):
    work.write_kernels(40, additions=50)
    done = work.compile("-j32", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (files, files)))
    assert (counts(done), done.stderr) == ((40, 0, 0), "")


def test_scons_uses_several_workers_even_without_j(work):
    work.write_kernels(60)
    work.script("val", _VERSION + "echo $PPID >> callers; sleep 0.01")
    work.sconstruct('env.Spirv(Glob("src/*.mlir"), SPVFORGE_VALIDATE=1, SPVFORGE_SPIRV_VAL="./val", SPVFORGE_JOBS=2)')
    with work.start(SCONS) as process:
        assert "60 compiled" in process.communicate()[0]
    assert len(callers(work) - {process.pid}) == 2


def test_a_worker_that_dies_fails_only_its_own_file(work):
    work.write_kernels(24)
    work.write("src/k1.mlir", kernel("poisonous"))
    work.script("val", _VERSION + "grep -q poisonous && kill -9 $PPID; exit 0")
    done = work.spvforge(*_VALIDATED, status=1)
    assert done.stderr == "src/k1.mlir: error: the worker process that compiled it was killed by signal 9\n"
    assert counts(done) == (23, 0, 1)


@pytest.mark.parametrize("may_fork", [True, False])
def test_an_exception_in_a_worker_fails_only_its_own_item(work, may_fork):
    program = f"""from spvforge.build.pool import Pool
pool = Pool(2, {may_fork})
print(*(reply for _, reply in sorted(pool.map(int, ["1", "x", "3"], [1, 1, 1]))), sep="\\n")
pool.close()"""
    first, second, third = work.run([sys.executable, "-c", program]).stdout.splitlines()
    assert (first, third) == ("1", "3")
    assert second.startswith("the worker process that compiled it failed: ValueError(")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("program", ["command", "scons"])
def test_no_worker_outlives_its_parent(work, program, how):
    work.write_kernels(24)
    for name in ("k0", "k1"):  # SCons asks for one at a time, and each must be worth a worker.
        work.write(f"src/{name}.mlir", kernel(name) + "//" * 200_000)
    work.script("val", _VERSION + "echo $PPID >> callers; exec sleep 600")
    work.sconstruct('env.Spirv(Glob("src/*.mlir"), SPVFORGE_VALIDATE=1, SPVFORGE_SPIRV_VAL="./val", SPVFORGE_JOBS=2)')
    words = [*SCONS, "-j2"] if program == "scons" else [*COMMAND, *_VALIDATED]

    def heed_interrupts():  # A shell's background job ignores them.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with work.start(words, start_new_session=True, preexec_fn=heed_interrupts) as process:
        try:
            wait_until(lambda: len(callers(work) - {process.pid}) == 2)
            # A terminal interrupts the whole group, and a kill hits the parent alone.
            (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
            assert process.wait(10) != 0
            wait_until(lambda: not any(map(is_running, callers(work))), 10)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert "Traceback" not in process.stderr.read()
