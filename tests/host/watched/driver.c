/* Stands between the runtime and Vulkan, by the linker's --wrap of dlopen and dlsym, and prints what passes.
 * SUBGROUPS="least usual most control" makes the device claim those subgroups. LOADER is the only name that opens. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

void *__real_dlopen(const char *name, int flags);
void *__real_dlsym(void *library, const char *name);

#define WATCHED(X)                                                                                           \
    X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceFeatures2) X(vkCreateComputePipelines) X(vkCmdDispatch) \
    X(vkQueueSubmit) X(vkWaitForFences)
#define X(name) static PFN_##name real_##name;
WATCHED(X) X(vkGetInstanceProcAddr)
#undef X

static unsigned least, usual, most, control, dispatches;

static void my_vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *all) {
    real_vkGetPhysicalDeviceProperties2(device, all);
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
    printf("pipeline size=%u%s\n", required ? required->requiredSubgroupSize : 0,
           info.stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT ? " full" : "");
    if (usual) info.stage.pNext = NULL, info.stage.flags = 0;
    return real_vkCreateComputePipelines(device, cache, count, &info, allocator, pipeline);
}

static void my_vkCmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    dispatches++;
    real_vkCmdDispatch(commands, x, y, z);
}

static VkResult my_vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
    if (dispatches) printf("submit %u\n", dispatches);
    dispatches = 0;
    return real_vkQueueSubmit(queue, count, info, fence);
}

static VkResult my_vkWaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t time) {
    puts("wait");
    return real_vkWaitForFences(device, count, fences, all, time);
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
