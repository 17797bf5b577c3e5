"""A torch module as a case for `frameworks.export`."""

from dataclasses import dataclass

import torch
from torch_mlir import fx


def prepare():
    torch.manual_seed(0)


@dataclass
class TorchCase:
    """`dynamic` has, for each input, a name for each dynamic dimension, by position. It then runs on `other_inputs`."""

    module: torch.nn.Module
    inputs: tuple
    dynamic: tuple = ()
    other_inputs: tuple = ()
    tolerance: float | None = None

    def arrays(self):
        inputs = self.other_inputs or self.inputs
        with torch.no_grad():
            results = self.module.eval()(*(each.clone() for each in inputs))
        leaves = torch.utils._pytree.tree_leaves(results)
        return [each.numpy() for each in inputs], [each.detach().contiguous().numpy() for each in leaves]

    def mlir(self):
        for module in self.module.modules():
            module._non_persistent_buffers_set.clear()  # torch-mlir cannot find the values of these.
        sizes = {name: torch.export.Dim(name, max=1 << 20) for each in self.dynamic for name in each.values()}
        shapes = torch.export.ShapesCollection()
        for tensor, names in zip(self.inputs, self.dynamic):
            shapes[tensor] = {position: sizes[name] for position, name in names.items()}
        with torch.no_grad():
            program = torch.export.export(self.module.eval(), self.inputs, dynamic_shapes=shapes if sizes else None)
            return str(fx.export_and_import(program, output_type="linalg-on-tensors"))
