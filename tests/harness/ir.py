"""Runs a kernel that is written in the kernel IR's text, for the ops that no source can reach directly."""

from harness.devices.launch import Launch
from harness.devices.process import execute
from harness.memory import Memory
from harness.program import BASELINE, Outputs, three
from harness.tools import validate_spirv
from spvforge.back.llvm.objects import compile_object
from spvforge.back.llvm.writer import write_llvm
from spvforge.back.spirv.writer import write_spirv
from spvforge.ir.interface import Argument, Kernel
from spvforge.ir.reader import read_module
from spvforge.ir.verify import verify
from spvforge.options import Options
from spvforge.passes import pipeline
from spvforge.target import parse_target, validator_environment


def element_name(array):
    names = {"bool": "i1", "bfloat16": "bf16"}
    return names.get(array.dtype.name) or f"{'f' if array.dtype.kind == 'f' else 'i'}{8 * array.itemsize}"


def read_kernel(body, arrays, block=1, target="vulkan1.1"):
    """`arrays` are by name. `body` has each as `%NAME`, a pointer to a buffer. It may declare globals."""
    elements = {name: (element_name(array), array.itemsize) for name, array in arrays.items()}
    parameters = ", ".join(
        f"%{name}: ptr<[? x {type}, stride {size}], Buffer>" for name, (type, size) in elements.items()
    )
    lines = body.splitlines()
    declared = "\n".join(line for line in lines if line.lstrip().startswith("$"))
    body = "\n".join(line for line in lines if not line.lstrip().startswith("$"))
    module = read_module(
        f"{declared}\nkernel @main({parameters}) Kernel(()) {{\n{body}\nyield\n}}", parse_target(target)
    )
    arguments = [
        Argument(name, "buffer", "", type, shape=(None,), binding=i)
        for i, (name, (type, _)) in enumerate(elements.items())
    ]
    module.functions[0].kernel = Kernel(tuple(arguments), workgroup_size=three(block))
    verify(module)
    return module


def _verify(step, module):
    verify(module, step.removes)


def compile_kernel(module, device, **options):
    """`device` is "cpu", "object" or "vulkan"."""
    module = pipeline.run(module, pipeline.COMMON, _verify)
    if device == "vulkan":
        binary = write_spirv(pipeline.run(module, pipeline.SPIRV, _verify))
        validate_spirv(binary.data, validator_environment(module.target, binary.capabilities))
        return binary.data
    if device == "object":
        return compile_object(lambda _: module, Options(**BASELINE | options), None, _verify)
    return write_llvm(pipeline.run(module, pipeline.CPU, _verify), Options(**options)).encode()


def run_ir(body, arrays, device="cpu", grid=1, block=1, target="vulkan1.1", **options):
    """Gives the arrays after the run, in their order."""
    module = read_kernel(body, arrays, block, target)
    described = [
        argument._asdict() | {"shape": list(array.shape)}
        for argument, array in zip(module.functions[0].kernel.arguments, arrays.values())
    ]
    memory, code = Memory(list(arrays.values()), described), compile_kernel(module, device, **options)
    launch = Launch(code, "main", memory.allocations, memory.arguments, b"", 32, three(grid), three(block), False, {})
    allocations, printed = execute(device, launch, 60)
    outputs = Outputs(memory.read(allocations))
    outputs.printed = printed
    return outputs
