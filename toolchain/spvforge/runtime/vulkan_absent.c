/* Takes the place of the Vulkan back end in a build without it, so that the same program links. */
#include "device.h"

spvforge_status spvforge_open_vulkan(unsigned index, spvforge_device **device) {
    (void)index;
    if (device) *device = NULL;
    return UNSUPPORTED("this program was built without Vulkan");
}

spvforge_status spvforge_adopt_vulkan(const spvforge_vulkan *vulkan, spvforge_device **device) {
    (void)vulkan;
    return spvforge_open_vulkan(0, device);
}

spvforge_status spvforge_adopt_buffer(spvforge_device *device, uint64_t vk_buffer, size_t size,
                                      spvforge_buffer **buffer) {
    (void)device, (void)vk_buffer, (void)size;
    if (buffer) *buffer = NULL;
    return spvforge_open_vulkan(0, NULL);
}

spvforge_status spvforge_cache_pipelines(spvforge_device *device, const char *path) {
    return device && path ? SPVFORGE_OK : spvforge_fail(SPVFORGE_INVALID, "the device or the path is NULL");
}
