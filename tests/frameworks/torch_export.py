"""A torch module as a case for `frameworks.export`."""

from dataclasses import dataclass

import torch
from torch_mlir import fx


def prepare():
    torch.manual_seed(0)


class Function(torch.nn.Module):
    """`function(*layers, *inputs)`."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, torch.nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(*self.layers, *inputs)


def trained(module):
    """Normalisations start as the identity, which would hide a fault."""
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point() and tensor.min() == tensor.max():
            tensor.uniform_(*((0.5, 2) if name.endswith("var") else (-1, 1)))
    return module


@dataclass
class TorchCase:
    """`dynamic` lists each input's dynamic dimensions. Such a module runs on `other_inputs`."""

    module: torch.nn.Module
    inputs: tuple
    dynamic: tuple = ()
    other_inputs: tuple = ()
    tolerance: float | None = None
    output_type: str = "linalg-on-tensors"

    def arrays(self):
        inputs = self.other_inputs or self.inputs
        with torch.no_grad():
            results = self.module.eval()(*(each.clone() for each in inputs))
        leaves = torch.utils._pytree.tree_leaves(results)
        return [each.numpy() for each in inputs], [each.detach().contiguous().numpy() for each in leaves]

    def mlir(self):
        for module in self.module.modules():
            module._non_persistent_buffers_set.clear()  # torch-mlir cannot find the values of these.
        shapes = torch.export.ShapesCollection()
        for tensor, dimensions in zip(self.inputs, self.dynamic):
            shapes[tensor] = dict.fromkeys(dimensions, torch.export.Dim.DYNAMIC)
        with torch.no_grad():
            program = torch.export.export(self.module.eval(), self.inputs, dynamic_shapes=shapes or None)
            return str(fx.export_and_import(program, output_type=self.output_type))
