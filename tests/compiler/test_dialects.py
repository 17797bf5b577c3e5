"""A dialect can bring its own kinds of value and of root, with no change to the shared lowering."""

import sys
from types import SimpleNamespace

import pytest

from harness.compiling import compiled
from spvforge.front import registry
from spvforge.front.dialects import func
from spvforge.front.lower.dialect import Dialect
from spvforge.front.lower.functions import function_type, lower_body
from spvforge.front.lower.lowering import Lowering
from spvforge.front.lower.outline import RootKind
from spvforge.front.syntax import forms
from spvforge.front.syntax.tree import Rule
from spvforge.ir.nodes import Function
from spvforge.ir.types import I32


class Pairs:
    """A tensor is a pair of integers."""

    def flat_types(self, type):
        return [I32, I32]

    def flatten(self, b, type, value):
        return list(value)

    def unflatten(self, b, type, flat):
        return next(flat), next(flat)


def lower_root(file, scope, op, name):
    signature = function_type(op)
    params = file.types.flat_types(signature.inputs)
    lowering = Lowering(file, scope, Function(name, params, [I32], "export"))
    arguments = lowering.unflatten(signature.inputs, lowering.b.function.block.params)
    return lowering.b.finish(lower_body(lowering, op, arguments))


def find_roots(outline):
    kind = RootKind(lambda file, op: "the_" + op.attrs["sym_name"], lower_root, is_kernel=False)
    outline.roots |= {op: kind for _, op in outline.members if op.name == "tensor.main"}


RULES = {
    "main": func.RULES["func"],
    "difference": Rule(forms.conversion, lambda lowering, op, args: lowering.b("sub", *args[0]), operands=1),
}


@pytest.fixture
def toy_dialect(monkeypatch):
    dialect = Dialect(RULES, representation=lambda types: Pairs(), find_roots=find_roots)
    monkeypatch.setitem(sys.modules, "toy_dialect", SimpleNamespace(DIALECT=dialect))
    monkeypatch.setitem(registry.DIALECTS, "tensor", "toy_dialect")
    registry.load.cache_clear()
    yield
    registry.load.cache_clear()


def test_its_values_cross_calls_and_branches_from_its_own_root(toy_dialect):
    source = """
    func.func @choose(%c: i1, %x: tensor<2xi32>, %y: tensor<2xi32>) -> tensor<2xi32> {
      %r = scf.if %c -> tensor<2xi32> { scf.yield %x : tensor<2xi32> } else { scf.yield %y : tensor<2xi32> }
      return %r : tensor<2xi32>
    }
    tensor.main @root(%c: i1, %x: tensor<2xi32>, %y: tensor<2xi32>) -> i32 {
      %t = call @choose(%c, %x, %y) : (i1, tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
      %r = tensor.difference %t : tensor<2xi32> to i32
      return %r : i32
    }"""
    text = compiled(source, emit=("ll",))["ll"].decode()
    exported = [line for line in text.splitlines() if line.startswith("define") and "internal" not in line]
    assert len(exported) == 1
    assert "@the_root(" in exported[0]
    assert exported[0].partition("(")[2].count("i32") == 4
    assert " sub i32 " in text
