"""Runs kernels on the CPU: our LLVM IR unoptimised, our objects, and upstream's LLVM IR."""

import ctypes
import math
import mmap
import struct
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

from llvmlite import binding

binding.initialize_native_target()
binding.initialize_native_asmprinter()

# Our code may need only libc and libm.
_STRICT = ("-nostdlib", "-Wl,-z,defs")


@lru_cache(maxsize=8)
def _assemble(text):
    machine = binding.Target.from_default_triple().create_target_machine(opt=0, reloc="pic", codemodel="small")
    module = binding.parse_assembly(text.decode())
    module.verify()
    return machine.emit_object(module)


@lru_cache(maxsize=8)
def _load(code, flags):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.o").write_bytes(code)
        command = ["cc", "-shared", *flags, "kernel.o", "-lm", "-lc", "-o", "kernel.so"]
        linker = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if linker.returncode:
            raise RuntimeError(linker.stderr)
        return ctypes.CDLL(str(Path(folder, "kernel.so")))


def _place(launch):
    """A writable copy of the memory, and each argument's address in it."""
    memory = [mmap.mmap(-1, len(content)) for content in launch.memory]
    for mapping, content in zip(memory, launch.memory):
        mapping[:] = content
    starts = [ctypes.addressof(ctypes.c_char.from_buffer(mapping)) for mapping in memory]
    return memory, [starts[argument.allocation] + argument.offset for argument in launch.arguments]


def _pack(code, values):
    return struct.pack(f"{len(values)}{code}", *values)


def _dispatch(library, launch, in_ranges):
    memory, addresses = _place(launch)
    common = (_pack("P", addresses), launch.constants, _pack("I", launch.grid))
    # Only `_range` takes a workgroup size, and the sizes that the run-time arrays of SPIR-V input need.
    has_open_array = not launch.constants and any(None in a.reflection["shape"] for a in launch.arguments)
    if in_ranges or launch.host_chooses_block or has_open_array or launch.groups:
        block = _pack("I", launch.block) if launch.host_chooses_block else None
        sizes = _pack("Q", [argument.size for argument in launch.arguments])
        groups = math.prod(launch.grid)
        for bounds in [launch.groups] if launch.groups else [(groups // 3, groups), (0, groups // 3)]:
            library[f"{launch.entry}_range"](*common, block, sizes, *map(ctypes.c_uint64, bounds))
    else:
        library[f"{launch.entry}_dispatch"](*common)
    return [mapping[:] for mapping in memory]


def load_text(text):
    load = _load.__wrapped__ if b"@spvforge.lasting" in text else _load  # A program's globals must start afresh.
    return load(_assemble(text), _STRICT)


def run_cpu(launch):
    return _dispatch(load_text(launch.code), launch, in_ranges=False)


def run_object(launch):
    return _dispatch(_load(launch.code, _STRICT), launch, in_ranges=True)


def run_upstream(launch):
    """Calls a function with MLIR's C interface, whose arguments are all memrefs."""
    memory, addresses = _place(launch)
    index = "i" if launch.index_bits == 32 else "q"
    descriptors = [
        _pack("P", [address, address]) + _pack(index, argument.descriptor)
        for address, argument in zip(addresses, launch.arguments)
    ]
    _load(_assemble(launch.code), ("-Wl,--no-as-needed", "-lgcc_s"))[f"_mlir_ciface_{launch.entry}"](*descriptors)
    return [mapping[:] for mapping in memory]
