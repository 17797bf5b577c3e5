"""Runs SPIR-V on the first Vulkan device, with all of its shader features switched on.

Structures are packed from `struct` formats, in the field order of vulkan_core.h. The number that `_info` takes first is
the VkStructureType.
"""

import ctypes
import struct
from contextlib import ExitStack
from ctypes import byref, c_uint32, c_uint64, c_void_p
from functools import cache

from harness.devices.launch import GUARD_SIZE

_vk = ctypes.CDLL("libvulkan.so.1")

_API_VERSION = 1 << 22 | 3 << 12
_COMPUTE_STAGE, _COMPUTE_BIND_POINT = 0x20, 1
_DESCRIPTOR_TYPES = {"uniform_buffer": 6, "storage_buffer": 7}
_UNIFORM_AND_STORAGE_USAGE = 0x30
_CAPTURE_STATISTICS = 0x40
_OP_ARRAY_LENGTH = 68

# The structure types of the core feature sets, and of those that extensions bring.
_CORE_FEATURES = (49, 51, 53)
_EXTENSION_FEATURES = {
    "VK_EXT_shader_atomic_float": 1000260000,
    "VK_EXT_shader_atomic_float2": 1000273000,
    "VK_KHR_shader_subgroup_rotate": 1000416000,
    "VK_KHR_shader_float_controls2": 1000528000,
    "VK_KHR_shader_maximal_reconvergence": 1000434000,
    "VK_KHR_shader_expect_assume": 1000544000,
    "VK_KHR_cooperative_matrix": 1000506000,
    "VK_KHR_pipeline_executable_properties": 1000269000,
    "VK_KHR_workgroup_memory_explicit_layout": 1000336000,
}


def _records(layout, rows):
    """An array of C structures. A field that is itself a C array is passed by address and kept alive."""
    rows = list(rows)

    def plain(field):
        return ctypes.addressof(field) if isinstance(field, ctypes.Array) else getattr(field, "value", field)

    array = ctypes.create_string_buffer(b"".join(struct.pack(layout, *map(plain, row)) for row in rows))
    array.fields = rows
    return array


def _info(structure_type, layout, *fields, chain=0):
    return _records(f"IP{layout}0P", [(structure_type, chain, *fields)])


def _array(layout, values):
    return _records(layout, [(value,) for value in values])


def _call(name, *arguments):
    if status := _vk[name](*arguments):
        raise RuntimeError(f"{name} returned {status}")


def _create(name, *arguments):
    handle = c_void_p()
    _call(name, *arguments, byref(handle))
    return handle


def _extensions(physical):
    count = c_uint32(1024)
    properties = (ctypes.c_char * 260 * count.value)()
    _call("vkEnumerateDeviceExtensionProperties", physical, None, byref(count), properties)
    return [name for name in properties[: count.value] if name.value.decode() in _EXTENSION_FEATURES]


@cache
def _open():
    application = _info(0, "PIPII", 0, 0, 0, 0, _API_VERSION)
    instance = _create("vkCreateInstance", _info(1, "IPIPIP", 0, application, 0, 0, 0, 0), None)
    physical = _create("vkEnumeratePhysicalDevices", instance, byref(c_uint32(1)))

    extensions = _extensions(physical)
    features = 0
    for kind in [*(_EXTENSION_FEATURES[name.value.decode()] for name in extensions), *_CORE_FEATURES, 1000059000]:
        features = _info(kind, "256x", chain=features)
    _vk.vkGetPhysicalDeviceFeatures2(physical, features)
    struct.pack_into("I", features, 16, 0)  # robustBufferAccess would hide stray writes

    queues = _info(2, "IIIP", 0, 0, 1, _array("f", [1.0]))
    info = _info(3, "IIPIPIPP", 0, 1, queues, 0, 0, len(extensions), _array("P", extensions), 0, chain=features)
    device = _create("vkCreateDevice", physical, info, None)
    queue = c_void_p()
    _vk.vkGetDeviceQueue(device, 0, 0, byref(queue))
    return device, queue


def _reads_array_length(code):
    words = memoryview(code).cast("I")
    position = 5
    while position < len(words) and words[position] & 0xFFFF != _OP_ARRAY_LENGTH:
        position += words[position] >> 16
    return position < len(words)


class Dispatch:
    """The objects of one launch, which `cleanup` destroys."""

    def __init__(self, launch, cleanup):
        self.device, self.queue = _open()
        self.launch = launch
        self.cleanup = cleanup
        self.bound = [argument for argument in launch.arguments if argument.reflection["storage"] in _DESCRIPTOR_TYPES]

    def make(self, kind, info):
        handle = _create(f"vkCreate{kind}", self.device, info, None)
        self.cleanup.callback(_vk[f"vkDestroy{kind}"], self.device, handle, None)
        return handle

    def upload(self, content):
        """A buffer that holds `content`, and its address. Lavapipe's one memory type is coherent with the host."""
        size = len(content)
        memory = _create("vkAllocateMemory", self.device, _info(5, "QI", size + 4096, 0), None)
        self.cleanup.callback(_vk.vkFreeMemory, self.device, memory, None)
        buffer = self.make("Buffer", _info(12, "IQIIIP", 0, size, _UNIFORM_AND_STORAGE_USAGE, 0, 0, 0))
        _call("vkBindBufferMemory", self.device, buffer, memory, c_uint64(0))
        address = _create("vkMapMemory", self.device, memory, c_uint64(0), c_uint64(size), 0)
        ctypes.memmove(address, content, size)
        return buffer, address

    def set_layouts(self):
        sets = [[] for _ in range(max((argument.reflection["set"] for argument in self.bound), default=0) + 1)]
        for argument in self.bound:
            described = argument.reflection
            kind = _DESCRIPTOR_TYPES[described["storage"]]
            sets[described["set"]].append((described["binding"], kind, 1, _COMPUTE_STAGE, 0))
        return [self.make("DescriptorSetLayout", _info(32, "IIP", 0, len(s), _records("IIIIP", s))) for s in sets]

    def descriptor_sets(self, layouts, buffers):
        sizes = _records("II", [(kind, len(self.bound) + 1) for kind in _DESCRIPTOR_TYPES.values()])
        pool = self.make("DescriptorPool", _info(33, "IIIP", 0, len(layouts), 2, sizes))
        sets = (c_void_p * len(layouts))()
        _call("vkAllocateDescriptorSets", self.device, _info(34, "PIP", pool, len(sets), _array("P", layouts)), sets)
        # The driver drops writes past a descriptor's range, so the range takes in the guard, unless the kernel asks.
        slack = 0 if _reads_array_length(self.launch.code) else GUARD_SIZE
        for argument in self.bound:
            described = argument.reflection
            size = max(-(-argument.size // 4) * 4 + slack, 4)
            where = _records("PQQ", [(buffers[argument.allocation], argument.offset, size)])
            kind = _DESCRIPTOR_TYPES[described["storage"]]
            write = _info(35, "PIIIIPPP", sets[described["set"]], described["binding"], 0, 1, kind, 0, where, 0)
            _vk.vkUpdateDescriptorSets(self.device, 1, write, 0, None)
        return sets

    def pipeline(self, layout, flags=0):
        launch = self.launch
        values = launch.specialization
        entries = _records("IIN", [(key, 8 * slot, len(value)) for slot, (key, value) in enumerate(values.items())])
        specialization = _records("IPNP", [(len(values), entries, 8 * len(values), _array("8s", values.values()))])
        code = ctypes.create_string_buffer(launch.code)
        module = self.make("ShaderModule", _info(16, "INP", 0, len(launch.code), code))
        name = ctypes.create_string_buffer(launch.entry.encode())
        stage = (18, 0, 0, _COMPUTE_STAGE, module, name, specialization)
        info = _info(29, "I0P" + "IPIIPPP" + "PPi", flags, *stage, layout, 0, -1)
        pipeline = _create("vkCreateComputePipelines", self.device, None, 1, info, None)
        self.cleanup.callback(_vk.vkDestroyPipeline, self.device, pipeline, None)
        return pipeline

    def pipeline_layout(self, set_layouts):
        size = len(self.launch.constants)
        push = _records("III", [(_COMPUTE_STAGE, 0, size)])
        info = _info(30, "IIPIP", 0, len(set_layouts), _array("P", set_layouts), bool(size), push)
        return self.make("PipelineLayout", info)

    def statistics(self):
        """What the driver tells of the machine code, by name. Lavapipe tells nothing."""
        pipeline = self.pipeline(self.pipeline_layout(self.set_layouts()), _CAPTURE_STATISTICS)
        _vk.vkGetDeviceProcAddr.restype = ctypes.CFUNCTYPE(ctypes.c_int, *[c_void_p] * 4)
        ask = _vk.vkGetDeviceProcAddr(self.device, b"vkGetPipelineExecutableStatisticsKHR")
        count, layout = c_uint32(64), "IP256s256sIQ"
        found = _records(layout, [(1000269004, 0, b"", b"", 0, 0)] * count.value)
        ask(self.device, _info(1000269003, "PI", pipeline, 0), byref(count), found)
        rows = struct.iter_unpack(layout, found.raw[: count.value * struct.calcsize(layout)])
        return {row[2].partition(b"\0")[0].decode(): row[-1] for row in rows}

    def record(self, buffers):
        """Records the commands. Gives a function that submits them and waits, which may be called many times."""
        launch, constants = self.launch, self.launch.constants
        layouts = self.set_layouts()
        sets = self.descriptor_sets(layouts, buffers)
        layout = self.pipeline_layout(layouts)
        pipeline = self.pipeline(layout)

        pool = self.make("CommandPool", _info(39, "II", 0, 0))
        commands = _create("vkAllocateCommandBuffers", self.device, _info(40, "PII", pool, 0, 1))
        _call("vkBeginCommandBuffer", commands, _info(42, "IP", 0, 0))
        _vk.vkCmdBindPipeline(commands, _COMPUTE_BIND_POINT, pipeline)
        _vk.vkCmdBindDescriptorSets(commands, _COMPUTE_BIND_POINT, layout, 0, len(sets), sets, 0, None)
        if constants:
            _vk.vkCmdPushConstants(commands, layout, _COMPUTE_STAGE, 0, len(constants), constants)
        _vk.vkCmdDispatch(commands, *launch.grid)
        _call("vkEndCommandBuffer", commands)
        submission = _info(4, "IPPIPIP", 0, 0, 0, 1, _array("P", [commands]), 0, 0)

        def submit():
            _call("vkQueueSubmit", self.queue, 1, submission, None)
            _call("vkQueueWaitIdle", self.queue)

        return submit


def run_vulkan(launch):
    with ExitStack() as cleanup:
        dispatch = Dispatch(launch, cleanup)
        uploads = [dispatch.upload(content) for content in launch.memory]
        submit = dispatch.record([buffer for buffer, _ in uploads])
        submit()
        return [ctypes.string_at(address, len(content)) for (_, address), content in zip(uploads, launch.memory)]
