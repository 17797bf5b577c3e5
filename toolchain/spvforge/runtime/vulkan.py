"""Launches kernels on Vulkan, through the C runtime."""

import sys
from ctypes import c_char_p, c_int64, c_uint32, c_void_p
from typing import Any

from spvforge.back.c.kernel_table import is_index
from spvforge.runtime.arrays import HostArray
from spvforge.runtime.c_runtime import Tables, runtime
from spvforge.runtime.call import Call
from spvforge.runtime.transfers import Transfers, has_resident
from spvforge.runtime.vulkan_device import Buffer, locked_device


def launch(tables: Tables, call: Call) -> None:
    """Copies the host's arrays to the device, and back those that the kernel writes."""
    transfers = Transfers(call.kernel)  # A kernel can ask for its buffers' sizes, so it gets new ones.
    with locked_device() as device:
        buffers = transfers.send(device, call.arguments)
        _launch(device, tables[f"{call.kernel['symbol']}_kernel"], call, buffers)
        transfers.fetch(call.arguments, buffers)
        if not has_resident(call.arguments):
            runtime(True).call("wait", device)


def _launch(device: c_void_p, table: object, call: Call, buffers: dict[int, Buffer]) -> None:
    values: Any = (c_char_p * len(call.arguments))()  # It takes addresses and bytes.
    for i, (argument, passed) in enumerate(zip(call.kernel["arguments"], call.arguments)):
        if isinstance(passed, HostArray) and i not in buffers:
            values[i] = passed.address
        elif not isinstance(passed, bytes):
            values[i] = buffers[i].pointer.value
        elif is_index(argument):  # The C runtime takes each as an int64_t.
            values[i] = bytes(c_int64(int.from_bytes(passed, sys.byteorder, signed=True)))
        else:
            values[i] = passed
    constants = call.push_block or (c_int64 * len(call.constants))(*call.constants)
    grid, block = (c_uint32 * 3)(*call.grid), (c_uint32 * 3)(*call.block)
    runtime(True).call("launch", device, table, grid, block, values, constants)
