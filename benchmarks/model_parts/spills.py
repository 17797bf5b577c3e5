"""The registers that RADV spills in a model's kernels."""

import json
import sys

import radv
from measuring import Command, measure

from model_parts.workspace import Workspace


def spilled_registers(model: Workspace) -> list[int]:
    """For each kernel. A private array that went to scratch memory counts as a spill too."""
    options = "--target", "vulkan1.1", "--demote-f64", "--emit", "spv,json"
    measure(Command([sys.executable, "-m", "spvforge", "compile", model.source, *options], model.folder))
    code = (model.folder / f"{model.name}.spv").read_bytes()
    kernels = json.loads((model.folder / f"{model.name}.json").read_bytes())["kernels"]
    return [each.spilled or each.scratch for each in radv.statistics([(code, each["name"]) for each in kernels])]
