/* Stands between the runtime and Vulkan, by the linker's --wrap of dlopen and dlsym, and prints what passes.
 * SUBGROUPS="least usual most control" makes the device claim those subgroups. LOADER is the only name that opens.
 * With INDEPENDENCE, a VkShaderFloatControlsIndependence, it claims that and all float controls. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

void *__real_dlopen(const char *name, int flags);
void *__real_dlsym(void *library, const char *name);

#define WATCHED(X)                                                                                           \
    X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceFeatures2) X(vkCreateComputePipelines) X(vkCmdDispatch) \
    X(vkQueueSubmit) X(vkWaitForFences) X(vkBeginCommandBuffer) X(vkCmdPipelineBarrier) X(vkAllocateMemory)    \
    X(vkCreatePipelineCache)
#define X(name) static PFN_##name real_##name;
WATCHED(X) X(vkGetInstanceProcAddr)
#undef X

static unsigned least, usual, most, control;
unsigned allocations, barriers, recorded, waits;

/* What each command buffer holds. */
static struct content {
    VkCommandBuffer commands;
    unsigned dispatches, barriers;
} contents[4096];

static struct content *content_of(VkCommandBuffer commands) {
    struct content *each = contents;
    while (each->commands && each->commands != commands) each++;
    each->commands = commands;
    return each;
}

static void my_vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *all) {
    real_vkGetPhysicalDeviceProperties2(device, all);
    for (VkBaseOutStructure *next = all->pNext; next && getenv("INDEPENDENCE"); next = next->pNext) {
        VkPhysicalDeviceFloatControlsProperties *floats = (void *)next;
        if (next->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES) continue;
        memset(&floats->shaderSignedZeroInfNanPreserveFloat16, 1, 15 * sizeof(VkBool32));
        floats->denormBehaviorIndependence = floats->roundingModeIndependence = atoi(getenv("INDEPENDENCE"));
    }
    for (VkBaseOutStructure *next = all->pNext; next && usual; next = next->pNext) {
        VkPhysicalDeviceSubgroupSizeControlProperties *sizes = (void *)next;
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES)
            ((VkPhysicalDeviceSubgroupProperties *)next)->subgroupSize = usual;
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES)
            sizes->minSubgroupSize = least, sizes->maxSubgroupSize = most, sizes->maxComputeWorkgroupSubgroups = 8;
    }
}

static void my_vkGetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *all) {
    real_vkGetPhysicalDeviceFeatures2(device, all);
    for (VkBaseOutStructure *next = all->pNext; next && usual; next = next->pNext) {
        VkPhysicalDeviceSubgroupSizeControlFeatures *features = (void *)next;
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES)
            features->subgroupSizeControl = features->computeFullSubgroups = control;
    }
}

static VkResult my_vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                            const VkComputePipelineCreateInfo *given,
                                            const VkAllocationCallbacks *allocator, VkPipeline *pipeline) {
    VkComputePipelineCreateInfo info = *given;
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *required = info.stage.pNext;
    printf("pipeline size=%u%s%s\n", required ? required->requiredSubgroupSize : 0,
           info.stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT ? " full" : "",
           cache ? " cached" : "");
    if (usual) info.stage.pNext = NULL, info.stage.flags = 0;
    return real_vkCreateComputePipelines(device, cache, count, &info, allocator, pipeline);
}

static void my_vkCmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    content_of(commands)->dispatches++;
    recorded++;
    real_vkCmdDispatch(commands, x, y, z);
}

static VkResult my_vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
    const struct content *content = count ? content_of(info->pCommandBuffers[0]) : &(struct content){0};
    if (content->dispatches) printf("submit %u\n", content->dispatches);
    barriers += content->barriers;
    return real_vkQueueSubmit(queue, count, info, fence);
}

static VkResult my_vkWaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t time) {
    puts("wait");
    waits++;
    return real_vkWaitForFences(device, count, fences, all, time);
}

static VkResult my_vkBeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info) {
    *content_of(commands) = (struct content){commands, 0, 0};
    return real_vkBeginCommandBuffer(commands, info);
}

static void my_vkCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags before, VkPipelineStageFlags after,
                                    VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *memory,
                                    uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                    const VkImageMemoryBarrier *images) {
    content_of(commands)->barriers++;
    real_vkCmdPipelineBarrier(commands, before, after, flags, count, memory, buffer_count, buffers, image_count, images);
}

static VkResult my_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                    const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    allocations++;
    return real_vkAllocateMemory(device, info, allocator, memory);
}

static VkResult my_vkCreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkPipelineCache *cache) {
    puts(info->initialDataSize ? "full cache" : "empty cache");
    return real_vkCreatePipelineCache(device, info, allocator, cache);
}

static PFN_vkVoidFunction find(VkInstance instance, const char *name) {
    PFN_vkVoidFunction found = real_vkGetInstanceProcAddr(instance, name);
#define X(each) \
    if (!strcmp(name, #each)) return real_##each = (PFN_##each)found, (PFN_vkVoidFunction)my_##each;
    WATCHED(X)
    return found;
}

void *__wrap_dlopen(const char *name, int flags) {
    if (!getenv("LOADER")) return __real_dlopen(name, flags);
    return strcmp(name, getenv("LOADER")) ? NULL : __real_dlopen("libvulkan.so.1", flags);
}

void *__wrap_dlsym(void *library, const char *name) {
    if (getenv("SUBGROUPS")) sscanf(getenv("SUBGROUPS"), "%u %u %u %u", &least, &usual, &most, &control);
    real_vkGetInstanceProcAddr = (PFN_vkGetInstanceProcAddr)__real_dlsym(library, name);
    return (void *)find;
}
