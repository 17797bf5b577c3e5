/* What the files of the Vulkan back end share. */
#ifndef SPVFORGE_VULKAN_DEVICE_H
#define SPVFORGE_VULKAN_DEVICE_H

#include <string.h>

#include "device.h"
#include "vulkan_api.h"

#define INSTANCE_FUNCTIONS(X)                                                                                        \
    X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) X(vkGetPhysicalDeviceProperties)                              \
    X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceFeatures) X(vkGetPhysicalDeviceFeatures2)                 \
    X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceQueueFamilyProperties)                               \
    X(vkEnumerateDeviceExtensionProperties) X(vkCreateDevice) X(vkDestroyDevice) X(vkGetDeviceQueue)                 \
    X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkAllocateMemory) X(vkFreeMemory)        \
    X(vkBindBufferMemory) X(vkMapMemory) X(vkCreateShaderModule) X(vkDestroyShaderModule)                            \
    X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout) X(vkCreatePipelineLayout)                         \
    X(vkDestroyPipelineLayout) X(vkCreateComputePipelines) X(vkDestroyPipeline) X(vkCreateDescriptorPool)            \
    X(vkDestroyDescriptorPool) X(vkResetDescriptorPool) X(vkAllocateDescriptorSets) X(vkUpdateDescriptorSets)        \
    X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkResetCommandPool) X(vkAllocateCommandBuffers)                 \
    X(vkBeginCommandBuffer) X(vkEndCommandBuffer) X(vkCmdPipelineBarrier) X(vkCmdCopyBuffer) X(vkCmdFillBuffer)      \
    X(vkCmdBindPipeline) X(vkCmdBindDescriptorSets) X(vkCmdPushConstants) X(vkCmdDispatch) X(vkQueueSubmit)          \
    X(vkCreateFence) X(vkDestroyFence) X(vkWaitForFences) X(vkResetFences)

#define VK_TRY(function, ...) TRY(spvforge_vulkan_status(#function, gpu->function(__VA_ARGS__)))

/* Names for the features that SPIR-V has no capability for. */
#define ON_WORKGROUP_MEMORY " on workgroup memory" /* after the name of an atomic capability */
#define EXTENDED_TYPES "subgroup operations on 8-, 16- and 64-bit types"

enum {
    MOST_SETS = 32,          /* of one kernel */
    BATCH_DESCRIPTORS = 4096 /* of each type, and as many sets, between two submissions */
};

typedef struct {
    const char *name;
    uint32_t minor;           /* of the Vulkan 1.x that made it core */
    VkStructureType features; /* 0 if it has none */
    const char *offers;       /* a SPIR-V extension or version, or NULL */
} vulkan_extension;

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory; /* null if the buffer is the program's */
    VkDeviceSize size;
    void *mapped;
} vulkan_buffer;

typedef struct vulkan_pipeline {
    struct vulkan_pipeline *next;
    const spvforge_code *code;
    uint32_t block[3];
    uint32_t set_count;
    VkDescriptorSetLayout set_layouts[MOST_SETS];
    VkPipelineLayout layout;
    VkPipeline pipeline;
} vulkan_pipeline;

typedef struct {
    spvforge_device base;
#define X(name) PFN_##name name;
    INSTANCE_FUNCTIONS(X)
#undef X
    bool adopted;
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    uint32_t family;
    uint32_t minor; /* of the Vulkan 1.x that both instance and device have */
    VkPhysicalDeviceProperties properties;
    uint32_t offered_count;
    const char *offered[128]; /* the SPIR-V capabilities and extensions that are enabled, and the like */

    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkDescriptorPool descriptor_pool;
    VkFence fence;
    vulkan_buffer staging; /* holds the scalars and uploads of the batch that is being recorded */
    VkDeviceSize staged;
    uint32_t descriptors, allocations;
    bool recording, lost;
    vulkan_pipeline *pipelines;
} vulkan_device;

static inline VkDeviceSize round_up(VkDeviceSize size, VkDeviceSize unit) { return (size + unit - 1) / unit * unit; }

static inline bool has_binding(const spvforge_place *place) {
    return place->storage == SPVFORGE_STORAGE_BUFFER || place->storage == SPVFORGE_UNIFORM_BUFFER;
}

static inline VkDescriptorType descriptor_type(const spvforge_place *place) {
    bool is_uniform = place->storage == SPVFORGE_UNIFORM_BUFFER;
    return is_uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

/* The list ends after `count` names, or at a NULL. */
static inline bool listed(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count && names[i]; i++)
        if (!strcmp(names[i], name)) return true;
    return false;
}

static inline bool offers(const vulkan_device *gpu, const char *name) {
    return listed(gpu->offered, gpu->offered_count, name);
}

/* vulkan_device.c */
INTERNAL spvforge_status spvforge_vulkan_status(const char *function, VkResult result);
INTERNAL void spvforge_vulkan_close(spvforge_device *device);

/* vulkan_extensions.c */
INTERNAL const vulkan_extension *spvforge_vulkan_extension(size_t index); /* NULL past the last */
INTERNAL spvforge_status spvforge_vulkan_create_device(vulkan_device *gpu);

/* vulkan_features.c */
INTERNAL void spvforge_vulkan_note_features(vulkan_device *gpu, const VkDeviceCreateInfo *enabled);

/* vulkan_requirements.c */
INTERNAL spvforge_status spvforge_vulkan_choose_code(spvforge_device *device, spvforge_call *call);

/* vulkan_pipelines.c */
INTERNAL spvforge_status spvforge_vulkan_pipeline(vulkan_device *gpu, const spvforge_call *call,
                                                  const vulkan_pipeline **result);
INTERNAL void spvforge_vulkan_destroy_pipelines(vulkan_device *gpu);

/* vulkan_commands.c */
INTERNAL spvforge_status spvforge_vulkan_start(vulkan_device *gpu);
INTERNAL void spvforge_vulkan_stop(vulkan_device *gpu);

#endif
