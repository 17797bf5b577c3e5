"""Arguments, results and control flow of programs."""

import numpy as np
import pytest

from harness.programs import DEVICES, ProgramFailed, check_program, run_program


def test_every_kind_of_value_comes_back():
    types = "tensor<?x3xf32>, tensor<2xi1>, tensor<?xcomplex<f32>>, index, f16, tensor<i8>"
    parameters = ", ".join(f"%a{i}: {type}" for i, type in enumerate(types.split(", ")))
    source = f"func.func @main({parameters}) -> ({types}) {{ return %a0, %a1, %a2, %a3, %a4, %a5 : {types} }}"
    values = [np.float32([[1, 2, 3], [4, 5, 6]]), np.bool_([1, 0]), np.complex64([1 + 2j, 3 - 4j, 5j])]
    values += [np.int64(-7), np.float16(1.5), np.int8(-3)]
    check_program(source, values, values)


def test_a_loop_swaps_tensors():
    source = """func.func @main(%x: tensor<3xi32>, %n: index) -> (tensor<3xi32>, tensor<3xi32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %y = arith.constant dense<[7, 8, 9]> : tensor<3xi32>
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %y) -> (tensor<3xi32>, tensor<3xi32>) {
        scf.yield %b, %a : tensor<3xi32>, tensor<3xi32>
      }
      return %r#0, %r#1 : tensor<3xi32>, tensor<3xi32>
    }"""
    x, y = np.int32([1, 2, 3]), np.int32([7, 8, 9])
    check_program(source, [x, 2], [x, y])
    check_program(source, [x, 3], [y, x])


@pytest.mark.parametrize("device", DEVICES)
def test_a_failed_assertion_has_its_message(device):
    source = """func.func @main(%x: tensor<1xi8>, %fine: i1) -> tensor<1xi8> {
      cf.assert %fine, "100%s wrong"
      return %x : tensor<1xi8>
    }"""
    assert run_program(source, [np.int8([5]), True], device).results == [5]
    with pytest.raises(ProgramFailed, match="100%s wrong"):
        run_program(source, [np.int8([5]), False], device)
