"""What the C runtime asks of a Vulkan driver. watched/driver.c prints that, and can pose as other hardware."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hosts import COMMAND, ROOT, VALIDATION, copy_of, run

from harness import sources
from values.test_float_controls import shader

WATCHED = Path(__file__).with_name("watched")
LINK = ["kernels.o", "-Wl,--wrap=dlopen,--wrap=dlsym", "-lm", "-lpthread", "-ldl"]

# The least, usual and most subgroup size, and whether a pipeline can choose.
FIXED_32, FROM_8_TO_32, FROM_32_TO_64, WITHOUT_CONTROL = "32 32 32 1", "8 32 32 1", "32 64 64 1", "8 32 32 0"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = copy_of(WATCHED, tmp_path_factory.mktemp("watched"))
    run(folder, *COMMAND, "compile", "kernels.mlir", "--emit", "h,o")
    run(folder, "cc", "-DSPVFORGE_WITH_CPU", "-c", "host.c", "driver.c", *run(folder, *COMMAND, "runtime").splitlines())
    run(folder, "cc", *(path for path in folder.glob("*.o") if path.name != "kernels.o"), *LINK, "-o", "host")
    return folder


def host(folder, kernel, block=1, grid=1, launches=1, size=0, *more, device="vulkan", program="./host", **variables):
    return run(folder, program, device, kernel, *map(str, (block, grid, launches, size, *more)), **variables)


@pytest.mark.parametrize(
    ("hardware", "kernel", "block", "expected"),
    [
        (FROM_8_TO_32, "count", 64, "pipeline size=0\n"),
        (FROM_8_TO_32, "any", 64, "pipeline size=0 full\n"),
        (FROM_8_TO_32, "any", 48, "pipeline size=0\n"),
        (FROM_8_TO_32, "exactly32", 64, "pipeline size=32 full\n"),
        (FROM_8_TO_32, "exactly32", 48, "pipeline size=32\n"),
        (FROM_8_TO_32, "exactly32", 512, "needs more than the limit of 8 subgroups of 32 in a workgroup"),
        (FROM_8_TO_32, "least4", 64, "pipeline size=32 full\n"),
        (FROM_8_TO_32, "least4", 48, "pipeline size=16 full\n"),
        (FROM_8_TO_32, "least64", 64, "needs subgroups of at least 64 invocations, and the device's have 8 to 32\n"),
        (FROM_32_TO_64, "exactly32", 64, "pipeline size=32 full\n"),
        (FROM_32_TO_64, "least4", 512, "pipeline size=64 full\n"),
        (FROM_32_TO_64, "least64", 64, "pipeline size=64 full\n"),
        (FIXED_32, "exactly32", 512, "pipeline size=0 full\n"),
        (WITHOUT_CONTROL, "least4", 64, "pipeline size=0\n"),
        (WITHOUT_CONTROL, "exactly32", 64, "have 8 to 32; choosing among them needs the feature subgroupSizeControl"),
    ],
)
def test_the_subgroup_size_is_requested_or_the_launch_refused(folder, hardware, kernel, block, expected):
    printed = host(folder, kernel, block, SUBGROUPS=hardware)
    assert expected in printed and ("status 2" in printed) != ("pipeline" in printed)


def test_subgroups_on_the_real_devices(folder):
    narrow = VALIDATION | {"LP_NATIVE_VECTOR_WIDTH": "128"}  # lavapipe then has subgroups of 4
    assert host(folder, "least4", 1024, **narrow) == "pipeline size=0 full\nsubmit 1\nwait\nresult 4\n"
    refused = host(folder, "exactly32", 64, **narrow)
    assert "its code needs subgroups of 32 invocations, and the device's have 4" in refused
    assert host(folder, "exactly32", 64, device="cpu") == "result 32\n"


def test_a_stated_size_from_the_command(tmp_path):
    np.save(tmp_path / "out.npy", np.int32(0))
    body = "%one = arith.constant 1 : i32\n%sum = gpu.subgroup_reduce add %one : (i32) -> i32"
    (tmp_path / "k.mlir").write_text(
        sources.kernel("%out: memref<i32>", f"{body}\nmemref.store %sum, %out[] : memref<i32>", 16)
    )
    words = [*COMMAND, "run", "k.mlir", "out.npy", "--grid", "1"]
    assert "agree" in run(tmp_path, *words, "--compare", "--subgroup-size", "4", LP_NATIVE_VECTOR_WIDTH="128")
    assert "needs subgroups of 2 " in run(tmp_path, *words, "--device", "vulkan", "--subgroup-size", "2", status=1)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_dynamic_memory(folder, device):
    for size in (4, 32768):
        printed = host(folder, "dynamic", 2, 1, 1, size, device=device, **VALIDATION)
        assert printed.endswith(f"result {size}\n") and "VUID" not in printed
    assert "status 1: dynamic: 'dynamic_shared_memory_size' cannot be -4" in host(
        folder, "dynamic", 2, size=-4, device=device
    )
    assert re.search("status 2: .* bytes of .* memory", host(folder, "dynamic", 2, size=2**20 + 4, device=device))


def test_dynamic_memory_from_the_command(tmp_path):
    np.save(tmp_path / "out.npy", np.int32(0))
    words = [*COMMAND, "run", WATCHED / "kernels.mlir", "out.npy", "--kernel", "dynamic", "--grid", "1"]
    assert "agree" in run(tmp_path, *words, "dynamic_shared_memory_size=40", "--compare", "-o", ".")
    assert np.load(tmp_path / "out.out.npy") == 40


def submissions(printed):
    """The launches in each that comes before the first wait."""
    return [int(count) for count in re.findall(r"submit (\d+)", printed.partition("wait")[0])]


def test_small_launches_are_submitted_early_and_often(folder):
    printed = host(folder, "count", launches=1000, **VALIDATION)
    counts = submissions(printed)
    assert (counts[:3], max(counts), sum(counts)) == ([1, 2, 3], 16, 1000)
    assert printed.endswith("wait\nresult 1000\n") and printed.count("wait") == 1 and "VUID" not in printed


def test_a_large_launch_is_submitted_alone(folder):
    assert submissions(host(folder, "count", 64, 4096, 4)) == [1, 1, 1, 1]


def test_more_batches_than_can_be_pending(folder):
    printed = host(folder, "count", launches=20000)
    assert printed.endswith("result 20000\n") and printed.count("wait") == 2


def runtime_objects(folder):
    return [path for path in folder.glob("*.o") if path.name not in ("kernels.o", "host.o")]


@pytest.fixture(scope="module")
def counting(folder):
    for name, size in [("small", 64), ("large", 1 << 20)]:
        flags = ["--emit", "h,o", f"-DN={size}", "--symbol-prefix", f"{name}_"]
        shutil.copy(folder / "steps.mlir", folder / f"{name}.mlir")
        run(folder, *COMMAND, "compile", f"{name}.mlir", *flags, "-o", "programs")
    wraps = [
        f"-Wl,--wrap={name}" for name in "malloc calloc realloc pthread_cond_signal pthread_cond_broadcast".split()
    ]
    objects = [*runtime_objects(folder), "programs/small.o", "programs/large.o"]
    run(folder, "cc", "-DSPVFORGE_WITH_CPU", "-Iprograms", "counting.c", *objects, *wraps, *LINK, "-o", "counting")

    def count(device, scene, **variables):
        printed = run(folder, "./counting", device, scene, **variables)
        assert "Validation" not in printed
        return {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", printed)}

    return count


def test_a_second_run_allocates_nothing_and_only_large_launches_wake_threads(counting):
    small, large = counting("cpu", "small"), counting("cpu", "large")
    assert (small["result"], small["mallocs"], small["wakes"]) == (40, 0, 0)
    assert (large["result"], large["mallocs"]) == (4, 0) and large["wakes"] > 0


def test_a_loop_of_runs_is_replayed_and_never_waits(counting):
    assert counting("vulkan", "small").items() >= {"result": 40, "recorded": 0, "waits": 0, "mallocs": 0}.items()


def test_only_launches_that_depend_on_each_other_have_a_barrier(counting):
    apart, chain = counting("vulkan", "apart", **VALIDATION), counting("vulkan", "chain", **VALIDATION)
    assert (apart["result"], apart["barriers"]) == (3, 0)
    assert (chain["result"], chain["barriers"]) == (60, 14)  # Five batches are submitted, of 15 launches in all.


def test_buffers_come_and_go_without_the_driver(counting):
    assert counting("vulkan", "frees").items() >= {"result": 1, "allocations": 0, "waits": 0}.items()


def test_more_than_can_be_recorded(counting):
    counts = counting("vulkan", "random")
    assert counts["result"] == 15000 and counts["recorded"] > 9000 and counts["waits"] in (1, 2)


def test_a_pipeline_cache_is_used_only_if_it_is_whole(folder, counting):
    def start(path="pipelines", device="vulkan"):
        printed = run(folder, "./counting", device, "apart", path, **VALIDATION)
        assert printed.endswith("result=2\n" if device == "cpu" else "result=3\n") and "Validation" not in printed
        return printed.splitlines()[:3]

    assert start() == ["empty cache", "wait", "pipeline size=0 cached"] and start()[0] == "full cache"
    whole = (folder / "pipelines").read_bytes()
    for damaged in (whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1]), whole[:4] + b"else" + whole[8:]):
        (folder / "pipelines").write_bytes(damaged)
        assert start()[0] == "empty cache" and (folder / "pipelines").read_bytes() == whole
    start("no such folder/pipelines")
    start("unused", "cpu")
    assert [path.name for path in folder.glob("pipelines*")] == ["pipelines"] and not (folder / "unused").exists()


@pytest.mark.parametrize(
    ("modes", "refusals"),
    [
        (["DenormPreserve 16", "DenormFlushToZero 32"], {"2": "different denormal modes for 32 bits and for other"}),
        (["RoundingModeRTZ 16", "RoundingModeRTE 64"], dict.fromkeys("02", "different rounding modes for 16 and for")),
    ],
)
def test_modes_that_differ_by_width(folder, tmp_path, modes, refusals):
    (tmp_path / "kernels.spv").write_bytes(shader("float", "r[i] = a[i] * b[i];", *modes))
    run(tmp_path, *COMMAND, "compile", "kernels.spv", "--emit", "h")
    run(tmp_path, "cc", shutil.copy(folder / "host.c", tmp_path), *runtime_objects(folder), *LINK[1:], "-o", "host")
    for independence in "012":  # only 32 bits, all, none
        expected = refusals.get(independence, "is NULL")  # It has passed the device, and lacks arguments.
        assert expected in host(tmp_path, "main", INDEPENDENCE=independence)


@pytest.mark.parametrize(("device", "refusals"), [("cpu", 1), ("vulkan", 3)])
def test_a_forked_child_gets_an_error_and_leaves_the_device_to_its_parent(folder, device, refusals):
    printed = host(folder, "count", 1, 1, 2, 0, "fork", device=device)
    assert len(re.findall("status 1: .* was opened before a fork", printed)) == refusals
    assert "the child has closed it" in printed and printed.endswith("result 2\n")


def test_the_names_of_the_loader(folder, tmp_path):
    assert "result 1" in host(folder, "count", LOADER="libvulkan.so")
    assert "there is no Vulkan loader (libvulkan.so.1, libvulkan.so)" in host(folder, "count", LOADER="")
    source = ROOT / "toolchain/spvforge/runtime/vulkan_loader.c"
    others = [path for path in folder.glob("*.o") if path.name not in ("kernels.o", "vulkan_loader.o")]
    run(folder, "cc", "-D__APPLE__", source, *others, *LINK, "-o", tmp_path / "apple")
    for name in ("/usr/local/lib/libvulkan.dylib", "libMoltenVK.dylib"):
        assert "result 1" in host(folder, "count", program=tmp_path / "apple", LOADER=name)
