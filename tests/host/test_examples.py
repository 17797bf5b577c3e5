"""The examples with a host program build and give the right results."""

import re
import sys
import zlib
from pathlib import Path

import numpy as np
from hosts import NO_DRIVER, ROOT, SCONS, VALIDATION, copy_of, run

WIDTH, HEIGHT = 320, 220


def sobel(picture):
    p = picture.astype(int)
    columns, rows = p[:-2] + 2 * p[1:-1] + p[2:], p[:, :-2] + 2 * p[:, 1:-1] + p[:, 2:]
    edges = abs(columns[:, :-2] - columns[:, 2:]) + abs(rows[:-2] - rows[2:])
    return np.pad(np.minimum(edges, 255), [(1, 1), (1, 1), (0, 0)])


def pixels_of_png(path):
    """Of one with a single chunk of data and no filters."""
    rows = zlib.decompressobj().decompress(path.read_bytes().partition(b"IDAT")[2])
    return np.frombuffer(rows, np.uint8).reshape(HEIGHT, -1)[:, 1:].reshape(HEIGHT, 2 * WIDTH, 3)


def test_the_demo_builds_the_quickstart_and_then_takes_it_from_the_cache(tmp_path):
    dev = Path(sys.prefix).parents[1] / "dev"  # the one that made this environment, so it has nothing to install
    output = run(tmp_path, dev, "demo")
    assert re.findall(r"spvforge: (\d+) compiled, (\d+) cached, 0 failed", output) == [("2", "0"), ("0", "2")]
    assert output.count(f"all 256 values are right; the last is {255 * 2.5}") == 2


def test_the_image_filter_draws_the_readmes_picture_on_either_back_end(tmp_path):
    folder = copy_of(ROOT / "examples/image_filter", tmp_path)
    run(folder, *SCONS)
    shown = pixels_of_png(folder / "edges.png")
    assert np.array_equal(shown[:, WIDTH:], sobel(shown[:, :WIDTH]))
    for device, name in [("cpu", "CPU"), ("vulkan", "llvmpipe")]:
        (line,) = run(folder, "./filter", device, f"{device}.ppm", **VALIDATION).splitlines()
        assert line.startswith(f"Filtered on {name}")
        assert (folder / f"{device}.ppm").read_bytes() == b"P6\n640 220\n255\n" + shown.tobytes()


def test_the_opencl_host(tmp_path):
    folder = copy_of(ROOT / "examples/opencl", tmp_path)
    run(folder, *SCONS)
    assert "1000 of 1000 values are right" in run(folder, "./app")


def test_the_cmake_project_uses_a_gpu_if_there_is_one(tmp_path):
    folder = copy_of(ROOT / "examples/cmake", tmp_path)
    run(folder, "cmake", "-G", "Ninja", "-B", "build")
    run(folder, "cmake", "--build", "build")
    for variables, name in [({}, "llvmpipe"), (NO_DRIVER, "CPU")]:
        output = run(folder, "build/app", **variables)
        assert output.startswith(f"saxpy on {name}") and "1000 of 1000" in output


def coral(steps):
    u, v = np.ones((144, 216)), np.zeros((144, 216))
    for spot in (1, 2, 3):
        v[35 * spot :, 50 * spot :][:8, :8] = 0.5
    for _ in range(steps):
        du, dv = (sum(np.roll(x, shift, axis) - x for shift in (1, -1) for axis in (0, 1)) for x in (u, v))
        u, v = u + 0.2 * du - u * v * v + 0.0545 * (1 - u), v + 0.1 * dv + u * v * v - 0.1165 * v
    return [10, 30, 70] + np.clip(3 * v, 0, 1)[..., None] * [245, 110, 30]


def test_the_jax_simulation_grows_the_same_coral_as_numpy(tmp_path):
    folder, expected = copy_of(ROOT / "examples/reaction_diffusion", tmp_path), coral(300)
    run(folder, *SCONS)
    for device in ("cpu", "vulkan"):
        run(folder, "./grow", device, "3", "coral.ppm")
        pixels = np.frombuffer((folder / "coral.ppm").read_bytes().removeprefix(b"P6\n216 144\n255\n"), np.uint8)
        assert abs(pixels - expected.ravel()).max() < 1.1 and pixels.max() > 200


def test_the_classifier_with_a_model_that_needs_no_download(tmp_path):
    folder = copy_of(ROOT / "examples/classifier", tmp_path)
    (folder / "labels.txt").write_text("".join(f"class {i}\n" for i in range(1000)))
    (folder / "resnet18.mlir").write_text(
        """func.func @main(%picture: tensor<224x224x3xi8>) -> tensor<1000xf32> {
          %all = tensor.collapse_shape %picture [[0, 1, 2]] : tensor<224x224x3xi8> into tensor<150528xi8>
          %first = tensor.extract_slice %all[0] [1000] [1] : tensor<150528xi8> to tensor<1000xi8>
          %values = arith.uitofp %first : tensor<1000xi8> to tensor<1000xf32>
          %scale = arith.constant dense<200.0> : tensor<1000xf32>
          %shares = arith.divf %values, %scale : tensor<1000xf32>
          return %shares : tensor<1000xf32>
        }"""
    )
    picture = np.zeros((448, 468, 3), np.uint8)  # The middle starts in column 10, and is halved.
    picture[:, :10], picture[:2, 12:14], picture[0, 20:22, 0] = 255, (0, 20, 120), 120
    (folder / "p.ppm").write_bytes(b"P6\n# a comment\n468 448\n255\n" + picture.tobytes())
    run(folder, *SCONS)
    for device in ("cpu", "vulkan"):
        printed = run(folder, "./classify", device, "p.ppm", **VALIDATION)
        assert printed.splitlines()[1:] == [" 60.0%  class 5", " 30.0%  class 15", " 10.0%  class 4"]
