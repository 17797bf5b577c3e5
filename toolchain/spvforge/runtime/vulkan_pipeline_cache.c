/* Keeps a device's compiled pipelines in a file. A cache only saves time, so no trouble with the file is an error.
 *
 * The file is a header and then the driver's data. Drivers trust that data, so they get only what they wrote. */
#include <stdio.h>
#include <stdlib.h>

#include "vulkan_device.h"

enum { MOST_BYTES = 1 << 30, SUFFIX_SIZE = 64 };

typedef struct {
    char magic[4];
    uint32_t vendor, device, driver;
    uint8_t uuid[VK_UUID_SIZE];
    uint64_t size, hash; /* of the data */
} cache_header;

static cache_header header_for(const vulkan_device *gpu, const void *data, size_t size) {
    const VkPhysicalDeviceProperties *own = &gpu->properties;
    cache_header header = {{'S', 'P', 'F', 'P'}, own->vendorID, own->deviceID, own->driverVersion, {0}, size,
                           hash_of(data, size)};
    memcpy(header.uuid, own->pipelineCacheUUID, sizeof header.uuid);
    return header;
}

/* Gives the data, or NULL. */
static void *read_data(const vulkan_device *gpu, FILE *file, size_t *size) {
    cache_header found;
    if (fread(&found, sizeof found, 1, file) != 1 || found.size > MOST_BYTES) return NULL;
    void *data = malloc((size_t)found.size);
    if (data && fread(data, 1, (size_t)found.size, file) == found.size) {
        const cache_header expected = header_for(gpu, data, (size_t)found.size);
        if (!memcmp(&found, &expected, sizeof found)) return *size = (size_t)found.size, data;
    }
    free(data);
    return NULL;
}

/* Other processes may be reading the file, or writing it too. */
static void replace_file(const vulkan_device *gpu, const void *data, size_t size) {
    const cache_header header = header_for(gpu, data, size);
    const char *path = gpu->pipeline_cache.path;
    char *temporary = malloc(strlen(path) + SUFFIX_SIZE);
    if (!temporary) return;
    snprintf(temporary, strlen(path) + SUFFIX_SIZE, "%s.%ld.%p", path, gpu->base.process, (const void *)gpu);
    FILE *file = fopen(temporary, "wb");
    bool is_whole = file && fwrite(&header, sizeof header, 1, file) == 1 && fwrite(data, 1, size, file) == size;
    if (file && fclose(file)) is_whole = false;
#ifdef _WIN32
    if (is_whole) remove(path);
#endif
    if (!is_whole || rename(temporary, path)) remove(temporary);
    free(temporary);
}

void spvforge_vulkan_close_pipeline_cache(vulkan_device *gpu) {
    vulkan_pipeline_cache *cache = &gpu->pipeline_cache;
    size_t size = 0;
    if (cache->handle) gpu->vkGetPipelineCacheData(gpu->device, cache->handle, &size, NULL);
    void *data = size && size <= MOST_BYTES ? malloc(size) : NULL;
    if (data && gpu->vkGetPipelineCacheData(gpu->device, cache->handle, &size, data) == VK_SUCCESS &&
        hash_of(data, size) != cache->first_hash)
        replace_file(gpu, data, size);
    free(data);
    gpu->vkDestroyPipelineCache(gpu->device, cache->handle, NULL);
    free(cache->path);
    *cache = (vulkan_pipeline_cache){0};
}

spvforge_status spvforge_cache_pipelines(spvforge_device *device, const char *path) {
    if (!device || !path) return spvforge_fail(SPVFORGE_INVALID, "the device or the path is NULL");
    if (device->is_cpu) return SPVFORGE_OK;
    TRY(spvforge_check_process(device));
    vulkan_device *gpu = (vulkan_device *)device;
    vulkan_pipeline_cache *cache = &gpu->pipeline_cache;
    spvforge_vulkan_close_pipeline_cache(gpu);
    if (!(cache->path = malloc(strlen(path) + 1))) return OUT_OF_MEMORY();
    strcpy(cache->path, path);
    VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    FILE *file = fopen(path, "rb");
    void *data = file ? read_data(gpu, file, &info.initialDataSize) : NULL;
    if (file) fclose(file);
    info.pInitialData = data;
    cache->first_hash = hash_of(data, info.initialDataSize);
    VkPipelineCache made;
    VkResult result = gpu->vkCreatePipelineCache(gpu->device, &info, NULL, &made);
    free(data);
    if (result == VK_SUCCESS) cache->handle = made;
    return spvforge_vulkan_status("vkCreatePipelineCache", result);
}
