"""LLVM itself, through llvmlite: the verifier, objects for a CPU, and the in-memory linker."""

import os
import pickle
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from spvforge.back.llvm import effort
from spvforge.children import run_child
from spvforge.diagnostics import SourceError, tells_of_no_memory
from spvforge.options import Options

# LLVM cannot be interrupted, and aborts when memory runs out. IR of this length takes it a second or more, which is
# worth the tenth of one that a process costs.
_MOST_CHARACTERS_IN_PROCESS = 64_000
_PROGRAM = """import sys
sys.path[:] = sys.argv[2:]
from spvforge.back.llvm.native import serve_one_object
serve_one_object(int(sys.argv[1]))"""

# A fork waits for this, or the child could find LLVM's own locks taken for good.
_in_llvm = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_in_llvm.acquire, after_in_parent=_in_llvm.release, after_in_child=_in_llvm.release)


class Part(NamedTuple):
    """LLVM IR that goes into an object."""

    text: str
    hidden: dict[str, str]  # new names for some of its functions, by which only the other parts see them
    is_optimised: bool = True  # if not, it goes straight to the code generator


@cache
def _llvm() -> Any:
    try:
        from llvmlite import binding
    except ImportError:
        raise SourceError("objects need llvmlite; install spvforge with its extra 'host'") from None
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding


def verify(ll: bytes) -> str | None:
    """What LLVM's parser or verifier objects to, if anything."""
    try:
        with _in_llvm:
            _llvm().parse_assembly(ll.decode(), _llvm().create_context()).verify()
    except RuntimeError as error:
        return str(error).strip()
    return None


def host_cpu() -> tuple[str, str]:
    """This machine's CPU and its features."""
    with _in_llvm:
        return _llvm().get_host_cpu_name(), _llvm().get_host_cpu_features().flatten()


def default_triple() -> str:
    with _in_llvm:
        return str(_llvm().get_process_triple())


def write_object(parts: Sequence[Part], options: Options) -> bytes:
    """Compiles and links `parts` to one position-independent object. `machine.describe` must accept the options.

    Without `options.cpu` it runs on any CPU of its architecture.
    """
    if sum(len(part.text) for part in parts) > _MOST_CHARACTERS_IN_PROCESS and sys.executable:
        return _compile_in_child(parts, options)
    with _in_llvm:
        return _compile(parts, options)


def _compile_in_child(parts: Sequence[Part], options: Options) -> bytes:
    home = os.path.abspath(os.path.join(__file__, *[os.pardir] * 4))
    command = [sys.executable, "-S", "-c", _PROGRAM, str(os.getpid()), *map(os.path.abspath, sys.path), home]
    done = run_child(command, pickle.dumps((parts, options)))
    if not done.returncode:
        return done.stdout
    printed = done.stderr.decode(errors="replace").strip()
    if tells_of_no_memory(printed):
        raise MemoryError
    if os.name == "posix" and done.returncode == -signal.SIGKILL:
        raise SourceError("LLVM's process was killed, as happens when the system runs out of memory")
    raise RuntimeError(f"LLVM ended with status {done.returncode}: {printed[-250:]}")


def serve_one_object(parent: int) -> None:
    """The other end of `_compile_in_child`."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()
    sys.stdout.buffer.write(_compile(*pickle.load(sys.stdin.buffer)))


def link_in_memory(code: bytes, symbols: Iterable[str]) -> Callable[[str], int]:
    """Loads an object without thread-local data. The result finds `symbols`, and owns the code. Raises RuntimeError."""
    with _in_llvm:
        builder = _llvm().JITLibraryBuilder().add_object_img(code).add_current_process()
        for name in symbols:
            builder.export_symbol(name)
        library = builder.link(_llvm().create_lljit_compiler(suppress_errors=True), "kernels")
    return lambda name: int(library[name])


def _compile(parts: Sequence[Part], options: Options) -> bytes:
    llvm = _llvm()
    triple = _in_llvms_spelling(options.triple or default_triple())
    target = llvm.Target.from_triple(triple)
    machine = target.create_target_machine(
        options.cpu or "", options.cpu_features, opt=3, reloc="pic", codemodel="default"
    )
    context = llvm.create_context()

    def prepare(part: Part) -> Any:
        module = llvm.parse_assembly(part.text, context)
        module.triple, module.data_layout = triple, str(machine.target_data)
        module.verify()
        if part.is_optimised:
            _optimise(module, machine)
        if effort.has_large_functions(part.text):
            module = llvm.parse_assembly(effort.for_code_generator(str(module)), context)
        module.name = "kernels"
        for old, new in part.hidden.items():
            module.get_function(old).name = new
        return module

    module, *others = map(prepare, parts)
    for other in others:
        module.link_in(other)
    for name in [name for part in parts for name in part.hidden.values()]:
        module.get_function(name).linkage = "internal"
    return bytes(machine.emit_object(module))


def _in_llvms_spelling(triple: str) -> str:
    """The triple with each part in its place. LLVM would write ELF for GCC's `x86_64-w64-mingw32`."""
    triple = re.sub(r"-cygwin$", "-windows-cygnus", re.sub(r"-mingw32$", "-windows-gnu", triple))
    return re.sub(r"^([^-]+)-(?=linux|windows)", r"\1-unknown-", triple)


def _optimise(module: Any, machine: Any) -> None:
    tuning = _llvm().create_pipeline_tuning_options(speed_level=3)
    tuning.slp_vectorization = True
    passes = _llvm().create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
