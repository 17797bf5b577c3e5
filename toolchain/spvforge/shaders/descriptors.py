"""What a host binds to a shader: buffers, images and other descriptors, and the block of push constants."""

from collections.abc import Iterator
from typing import NamedTuple

from spvforge import limits
from spvforge.diagnostics import SourceError
from spvforge.front.spirv.binary.words import Instruction
from spvforge.ir.interface import Argument
from spvforge.shaders.layouts import Layouts, Struct
from spvforge.shaders.shader import Shader

_OPAQUE = {
    "TypeSampler": "sampler",
    "TypeSampledImage": "combined_image_sampler",
    "TypeAccelerationStructureKHR": "acceleration_structure",
    "TypeTensorARM": "tensor",
}
_WITH_A_SAMPLER = 1  # as the operand Sampled of an image


class Descriptor(NamedTuple):
    variable: Instruction
    set: int
    binding: int
    storage: str  # Vulkan's type of descriptor, in lower case
    type: Instruction  # of one descriptor
    length: int  # of an array of descriptors, or 0 if it has none; otherwise 1


def pointee(shader: Shader, layouts: Layouts, variable: Instruction) -> Instruction:
    if variable.name == "UntypedVariableKHR":
        if len(variable.operands) < 2:
            raise SourceError("a variable without a type is not supported", variable.at)
        return layouts.part(variable, 1)
    return layouts.part(shader.known.defining(variable.type, "TypePointer"), 1)


def variables_in(shader: Shader, *storage_classes: str) -> list[Instruction]:
    variables = (each for each in shader.sections.globals if each.name in ("Variable", "UntypedVariableKHR"))
    return [each for each in variables if each.values[0] in storage_classes]


def descriptors_in(shader: Shader, layouts: Layouts) -> Iterator[Descriptor]:
    for variable in variables_in(shader, "StorageBuffer", "Uniform", "UniformConstant"):
        stated = shader.known.decorated(variable.id)
        if "Binding" not in stated:
            continue
        set, binding = stated.get("DescriptorSet", [0])[0], stated["Binding"][0]
        if max(set, binding) > limits.BINDING:
            raise SourceError(f"this needs a set and binding of 0 to {limits.BINDING:,}", variable.at)
        type, length = pointee(shader, layouts, variable), 1
        while type.name in ("TypeArray", "TypeRuntimeArray"):
            length *= layouts.length(type) or 0
            type = layouts.part(type)
        yield Descriptor(variable, set, binding, _storage(shader, layouts, variable, type), type, length)


def _storage(shader: Shader, layouts: Layouts, variable: Instruction, type: Instruction) -> str:
    if type.name == "TypeStruct":
        is_storage = variable.values[0] == "StorageBuffer" or "BufferBlock" in shader.known.decorated(type.id)
        return "storage_buffer" if is_storage else "uniform_buffer"
    image = layouts.part(type) if type.name == "TypeSampledImage" else type
    if image.name == "TypeImage":
        _, dimension, _, _, _, sampled, *_ = image.values
        if dimension == "Buffer":
            return "uniform_texel_buffer" if sampled == _WITH_A_SAMPLER else "storage_texel_buffer"
        if image is type:
            return "sampled_image" if sampled == _WITH_A_SAMPLER else "storage_image"
    if type.name not in _OPAQUE:
        raise SourceError(f"Vulkan has no descriptor for an Op{type.name}", variable.at)
    return _OPAQUE[type.name]


def blocks_in(shader: Shader, layouts: Layouts) -> Iterator[tuple[Instruction, Struct, bool]]:
    """Each variable with a layout that a host sees, its block, and whether that is a uniform buffer."""
    for each in descriptors_in(shader, layouts):
        if each.type.name == "TypeStruct":
            yield each.variable, layouts.struct(each.type), each.storage == "uniform_buffer"
    for variable in variables_in(shader, "PushConstant"):
        yield variable, push_block(shader, layouts, variable), False


def push_block(shader: Shader, layouts: Layouts, variable: Instruction) -> Struct:
    return layouts.struct(shader.known.defining(pointee(shader, layouts, variable).id, "TypeStruct"))


def as_argument(shader: Shader, layouts: Layouts, descriptor: Descriptor) -> Argument:
    """For a shader that is not lowered. As there, a buffer that is one packed array is described like a memref."""
    variable, set, binding, storage, type, _ = descriptor
    name = shader.known.symbol(variable.id)
    if type.name != "TypeStruct":
        return Argument(name, "opaque", _opaque_type(layouts, type), None, storage=storage, set=set, binding=binding)
    block = layouts.struct(type)
    argument = Argument(name, "buffer", block.name or "struct", None, storage=storage, set=set, binding=binding)
    if len(block.members) == 1:
        _, offset, dimensions, element, size = block.members[0]
        if not offset and isinstance(element, str) and 0 < len(dimensions) < 3 and dimensions[0].kind == "array":
            outer, *inner = dimensions
            count = (inner[0].length or 0) if inner and inner[0].stride == size else int(not inner)
            if outer.stride == count * size > 0:
                return argument._replace(element=element.lstrip("su"), element_count=count, shape=(outer.length,))
    return argument._replace(fixed_size=block.size)


def _opaque_type(layouts: Layouts, type: Instruction) -> str:
    """Such as `image<2D, Rgba8>` and `image<Cube, arrayed>`."""
    image = layouts.part(type) if type.name == "TypeSampledImage" else type
    if image.name != "TypeImage":
        return _OPAQUE[type.name]
    _, dimension, _, arrayed, multisampled, _, format, *_ = image.values
    traits = {dimension: True, "arrayed": arrayed, "multisampled": multisampled, format: format != "Unknown"}
    return f"image<{', '.join(name for name, holds in traits.items() if holds)}>"
