"""The shape of the control flow that reaches SPIR-V. Its values are tested in tests/values and tests/random_kernels."""

import json
import re

import numpy as np
import pytest

from harness import Program, assert_same, kernel
from harness.compiling import attempt, compiled, disassembly
from harness.tools import disassembled
from spvforge.compiler import compile_source
from spvforge.options import Options

PARAMETERS = "%m: memref<8xi32>, %n: i32"
STORE = "memref.store {}, %m[%i] : memref<8xi32>"


def opcodes(body):
    text = disassembly(kernel(PARAMETERS, body, 8))
    return re.findall(r"\bOp\w+", text[text.index("OpFunction ") :])


def depth(text):
    """Of the deepest construct, given that blocks are written in order."""
    merges, deepest = [], 0
    for label, merge in re.findall(r"(%\w+) = OpLabel|Op\w+Merge (%\w+)", text):
        merges = [*merges, merge] if merge else [other for other in merges if other != label]
        deepest = max(deepest, len(merges))
    return deepest


def test_structured_branches_become_what_scf_would():
    start = "%zero = arith.constant 0 : i32\n%one = arith.constant 1 : i32\n"
    branches = f"""cf.br ^head(%zero : i32)
    ^head(%k: i32):
      %more = arith.cmpi slt, %k, %n : i32
      cf.cond_br %more, ^body, ^end
    ^body:
      %odd = arith.trunci %k : i32 to i1
      cf.cond_br %odd, ^then, ^next
    ^then:
      {STORE.format("%k")}
      cf.br ^next
    ^next:
      %following = arith.addi %k, %one : i32
      cf.br ^head(%following : i32)
    ^end:"""
    loop = f"""scf.for %k = %zero to %n step %one : i32 {{
      %odd = arith.trunci %k : i32 to i1
      scf.if %odd {{ {STORE.format("%k")} }}
    }}"""
    assert opcodes(start + branches) == opcodes(start + loop)


def test_no_block_is_copied_in_an_irreducible_loop():
    body = """%odd = arith.trunci %n : i32 to i1
    cf.cond_br %odd, ^a(%n : i32), ^b(%n : i32)"""
    for own, other, op in (("a", "b", "muli"), ("b", "a", "subi")):
        body += f"""
        ^{own}(%{own}: i32):
          %{own}2 = arith.{op} %{own}, %n : i32
          {STORE.format(f"%{own}2")}
          %{own}3 = arith.cmpi slt, %{own}2, %n : i32
          cf.cond_br %{own}3, ^{other}(%{own}2 : i32), ^end"""
    found = opcodes(body + "\n^end:")
    assert [found.count(op) for op in ("OpIMul", "OpISub", "OpStore", "OpLoopMerge")] == [1, 1, 2, 1]


def test_invocations_meet_again_before_a_barrier():
    body = f"""%v = memref.load %m[%i] : memref<8xi32>
    %low = arith.cmpi slt, %v, %n : i32
    %odd = arith.trunci %v : i32 to i1
    cf.cond_br %low, ^test, ^store
    ^test:
      cf.cond_br %odd, ^store, ^meet
    ^store:
      {STORE.format("%n")}
      cf.br ^meet
    ^meet:
      gpu.barrier"""
    assert opcodes(body)[-3:] == ["OpControlBarrier", "OpReturn", "OpFunctionEnd"]


def early_exits(count):
    """Doubles each number below `count`, which leaves the chain at the test for that number."""
    body = "%v = memref.load %m[%i] : memref<8xi32>\ncf.br ^b0\n"
    for k in range(count):
        body += f"""^b{k}:
        %k{k} = arith.constant {k} : i32
        %twice{k} = arith.addi %k{k}, %k{k} : i32
        %is{k} = arith.cmpi sle, %v, %k{k} : i32
        cf.cond_br %is{k}, ^end(%twice{k} : i32), ^b{k + 1}\n"""
    return kernel("%m: memref<8xi32>", f"{body}^b{count}:\ngpu.return\n^end(%r: i32):\n{STORE.format('%r')}", 8)


@pytest.mark.parametrize(("count", "device"), [(1100, "cpu"), (60, "vulkan")])
def test_a_long_chain_of_early_exits_does_not_nest(count, device):
    """Both pass the depth at which guards take over. The CPU runs the long one's SPIR-V, as lavapipe is too slow."""
    made = compiled(early_exits(count), emit=("spv", "json"))
    assert depth(disassembled(made["spv"])) < 20
    code = made["spv"] if device == "vulkan" else compile_source(made["spv"], Options(), ["ll"]).artifacts["ll"]
    x = np.int32([0, 1, 15, 16, 17, count // 2, count - 1, count])
    (found,) = Program(device, code, json.loads(made["json"])).run([x])
    assert_same(found, np.where(x < count, 2 * x, x), "the results")


def test_branch_weights_are_kept():
    body = f"""%odd = arith.trunci %n : i32 to i1
    cf.cond_br %odd weights([7, 2]), ^then, ^end
    ^then:
      {STORE.format("%n")}
      cf.br ^end
    ^end:"""
    assert re.search(r"OpBranchConditional .* 7 2\n", disassembly(kernel(PARAMETERS, body)))
    assert b'!{!"branch_weights", i32 7, i32 2}' in compiled(kernel(PARAMETERS, body))["ll"]


def test_nesting_up_to_the_limit():
    def nested(levels):
        body = "%c = arith.trunci %n : i32 to i1\n" + "scf.if %c {\n" * levels + STORE.format("%n") + "}\n" * levels
        return kernel(PARAMETERS, body)

    assert depth(disassembly(nested(200), "vulkan1.0")) == 200
    # spirv-val takes over half a minute at this depth, so only the IR's verifier sees it.
    assert depth(disassembled(attempt(nested(990), "vulkan1.0").artifacts["spv"])) == 990
