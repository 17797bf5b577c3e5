"""The constants that `--spec NAME=subgroup_size` ties to the size of a subgroup."""

from spvforge.diagnostics import SourceError
from spvforge.options import Options
from spvforge.shaders.interface import Interface, size_constants, workgroup_memory
from spvforge.shaders.layouts import Layouts
from spvforge.shaders.shader import Constants, Shader, ids_in
from spvforge.target import SUBGROUP_SIZES

_VALUE = "subgroup_size"
_MOST_SET_BY_A_LAUNCH = 16  # runtime/vulkan_pipelines.c has room for these


def tied_ids(shader: Shader, options: Options) -> list[int]:
    ids = []
    for id, constant in shader.specializations():
        if (id, _VALUE) in options.spec:
            if shader.known.type(constant.type).name != "i32":
                raise SourceError(f"--spec {id}={_VALUE}: this needs a constant of type i32", constant.at)
            ids.append(id)
    return sorted(set(ids))


def with_size(options: Options, size: int) -> Options:
    """`options` for subgroups of this size, with it as the value of the tied constants."""
    spec = tuple((key, str(size) if text == _VALUE else text) for key, text in options.spec)
    return options._replace(spec=spec, subgroup_size=size)


def may_vary(constants: Constants, ids: list[int]) -> bool:
    """Whether a launch can set them: they size no workgroup, nothing that a host sees, and no cooperative matrix."""
    shader = constants.shader
    types = (each for each in shader.sections.globals if each.name.startswith("Type"))
    seen = [each for each in types if each.name != "TypeArray" or "ArrayStride" in shader.known.decorated(each.id)]
    fixed = constants.ids_behind([id for type in seen for id in ids_in(type)])
    sizes = (behind for entry in shader.entries for behind in size_constants(constants, entry))
    return fixed.union(*sizes).isdisjoint(ids) and len(ids) <= _MOST_SET_BY_A_LAUNCH


def memory_by_size(shader: Shader, options: Options, interface: Interface) -> dict[int, int]:
    """The subgroup sizes with which each array has a length, and the workgroup memory that the kernel then has."""
    arrays = [each for each in shader.sections.globals if each.name == "TypeArray"]
    found = {}
    for size in SUBGROUP_SIZES:
        constants = Constants(shader, with_size(options, size))
        if all(map(Layouts(constants).length, arrays)):
            found[size] = workgroup_memory(constants, interface.usage.variables)
    return found
