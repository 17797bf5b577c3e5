"""The float functions in objects, where they are expanded so that they run in SIMD lanes."""

import subprocess

import numpy as np
import pytest

from harness import build, check_elementwise, elementwise
from harness.ir import run_ir
from spvforge.back.llvm import native
from values.math_errors import BINARY, LONG, OPS, measure, samples, ulps

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NATIVE = dict(zip(("cpu", "cpu_features"), native.host_cpu()))
cpus = pytest.mark.parametrize("cpu", [{}, NATIVE], ids=["baseline", "native"])
COMMON = "exp exp2 log tanh erf sin powf".split()
IR_NAMES = {"powf": "pow", "remf": "frem"}


def imported(source, folder, **options):
    (folder / "k.o").write_bytes(build(source, "object", **options).code)
    return set(subprocess.check_output(["nm", "-uj", folder / "k.o"], text=True).split())


@cpus
@pytest.mark.parametrize(("type", "ops", "bound"), [("f32", OPS, 4), ("f16", COMMON, 0.51), ("bf16", COMMON, 0.51)])
def test_accuracy(type, ops, bound, cpu):
    for some in np.array_split(list(ops), -(-len(ops) // 4)):  # few enough for one kernel to have them all in lanes
        for op, (arguments, errors) in measure(type, ["object"], 2048, some, **cpu)["object"].items():
            assert errors.max() <= bound, f"{op}{arguments[:, errors.argmax()]}"


@cpus
def test_no_call_is_left(cpu, tmp_path):
    body = """%0 = math.exp %a : f32
        %1 = math.floor %0 : f32
        %2 = math.sin %1 : f32
        %3 = math.powf %2, %a : f32
        %r = math.erf %3 : f32"""
    assert not imported(elementwise(body, ["f32"], "f32", 64), tmp_path, **cpu)


def test_a_kernel_with_very_many_keeps_its_calls(tmp_path):
    body = "%0 = math.tan %a : f32\n" + "".join(f"%{i + 1} = math.tan %{i} : f32\n" for i in range(40))
    assert imported(elementwise(body + "%r = math.absf %40 : f32", ["f32"], "f32", 64), tmp_path) == {"tanf"}


@cpus
def test_results_that_f32_can_hold_are_exact(cpu):
    n = np.arange(-149.0, 128)
    body = "%r0 = math.exp2 %a : f32\n%r1 = math.log2 %b : f32\n%r2 = math.powf %c, %d : f32\n%r3 = math.exp %e : f32"
    masks = np.choose(np.arange(len(n)) % 4, [0, -np.inf, -1e9, -110])
    inputs, results = (n, 2**n, n % 16 - 5, n % 5, masks), (2**n, n, (n % 16 - 5) ** (n % 5), masks == 0)
    check_elementwise(body, [*np.float32(inputs)], [*np.float32(results)], "object", **cpu)


@cpus
@pytest.mark.parametrize(("type", "width"), [("f32", 16), ("f32", 3), ("f64", 4)])
def test_on_vectors(type, width, cpu):
    ops, count = [*COMMON, "remf"], 48 * width
    x, y = np.stack([samples(op, type, count + 625)[:, -count:] for op in ops], axis=1)
    x[:, :3] = np.nan, np.inf, -0.0
    vector = f"<{width} x {type}>"
    body = f"%group: i32 = builtin('WorkgroupId', 0)\n%first: i32 = mul %group, {width}:i32\n"
    for k, op in enumerate(ops):
        body += f"""%at{k}: i32 = add %first, {k * count}:i32
            %xs{k}: ptr<{type}, Buffer> = access %x, %at{k}
            %ys{k}: ptr<{type}, Buffer> = access %y, %at{k}
            %a{k}: {vector} = vector_load(4) %xs{k}
            %b{k}: {vector} = vector_load(4) %ys{k}
            %r{k}: {vector} = {IR_NAMES.get(op, op)} %a{k}{f", %b{k}" * (op in BINARY)}
            vector_store(4) %xs{k}, %r{k}\n"""
    results = run_ir(body, {"x": x.ravel(), "y": y.ravel()}, "object", count // width, **cpu)[0].reshape(x.shape)
    for k, op in enumerate(ops):
        exact = OPS[op](*(row[k].astype(LONG) for row in (x, y)[: 1 + (op in BINARY)]))
        assert ulps(results[k], exact).max() <= 4, op
