"""A JAX function as a case for `frameworks.export`."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import numpy as np

_random = np.random.RandomState()


def prepare():
    _random.seed(0)
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")  # An export's locations name no folder.


def floats(*shape, scale=1.0, dtype=np.float32):
    return np.asarray(_random.standard_normal(shape) * scale).astype(dtype)


def integers(low, high, *shape, dtype=np.int32):
    return np.asarray(_random.randint(low, high, shape, dtype))


@dataclass
class JaxCase:
    """The inputs may be trees of arrays. With `shapes`, such as `["b, 4", None]`, it goes through `jax.export`."""

    function: Callable
    inputs: tuple
    shapes: list | None = None
    is_generic: bool = False
    x64: bool = False
    tolerance: float | None = None

    def jitted(self):
        return jax.jit(self.function, keep_unused=True)

    def arrays(self):
        with jax.enable_x64(self.x64):
            results = self.jitted()(*self.inputs)
        return [[np.asarray(leaf) for leaf in jax.tree.leaves(tree)] for tree in (self.inputs, results)]

    def mlir(self):
        with jax.enable_x64(self.x64):
            if self.shapes:
                specs = jax.export.symbolic_args_specs(self.inputs, tuple(self.shapes))
                return jax.export.export(self.jitted())(*specs).mlir_module()
            lowered = self.jitted().lower(*self.inputs)
        return (
            lowered.compiler_ir().operation.get_asm(print_generic_op_form=True)
            if self.is_generic
            else lowered.as_text()
        )


class Cases(dict):
    """A family's `CASES`."""

    def add(self, inputs, **options):
        """Decorates a function. `inputs()` gives its arguments, and `options` are those of a `JaxCase`."""

        def register(function):
            self[f"jax_{function.__name__}"] = lambda: JaxCase(function, tuple(inputs()), **options)
            return function

        return register
