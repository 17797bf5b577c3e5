"""LLVM itself, through llvmlite: the verifier, and objects for a CPU."""

from functools import cache
from typing import Any

from spvforge.diagnostics import SourceError
from spvforge.options import Options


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
        _llvm().parse_assembly(ll.decode(), _llvm().create_context()).verify()
    except RuntimeError as error:
        return str(error).strip()
    return None


def host_cpu() -> tuple[str, str]:
    """This machine's CPU and its features."""
    return _llvm().get_host_cpu_name(), _llvm().get_host_cpu_features().flatten()


def default_triple() -> str:
    return str(_llvm().get_process_triple())


def write_object(ll: str, options: Options) -> bytes:
    """Position-independent and optimised. Without `options.cpu` it runs on any CPU of its architecture.

    `machine.describe` must have accepted the options.
    """
    llvm = _llvm()
    triple = options.triple or default_triple()
    target = llvm.Target.from_triple(triple)
    machine = target.create_target_machine(
        options.cpu or "", options.cpu_features, opt=3, reloc="pic", codemodel="default"
    )
    module = llvm.parse_assembly(ll, llvm.create_context())
    module.triple, module.data_layout, module.name = triple, str(machine.target_data), "kernels"
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))
