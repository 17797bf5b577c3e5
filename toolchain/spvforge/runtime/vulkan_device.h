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
#define SIZE_CONTROL "subgroupSizeControl"
#define FULL_SUBGROUPS "computeFullSubgroups"

#define SUBGROUP_SIZE_EXTENSION "VK_EXT_subgroup_size_control"

enum {
    SPIRV_1_6 = 0x10600,     /* as a module's second word */
    MOST_SETS = 32,          /* of one kernel */
    STAGING_ALIGNMENT = 256, /* the most that a device may ask of a descriptor's offset */

    /* When the work since the last wait has used up one of these, the host waits for the device. */
    MOST_BATCHES = 256,
    MOST_DESCRIPTORS = 4096, /* of each type, and as many sets */
    STAGING_SIZE = 8 << 20
};

typedef struct {
    const char *name;
    uint32_t minor;           /* of the Vulkan 1.x that made it core */
    VkStructureType features; /* 0 if it has none */
    const char *offers;       /* its name in `offered`, such as a SPIR-V extension or version; or NULL */
} vulkan_extension;

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory; /* null if the buffer is the program's */
    VkDeviceSize size;
    void *mapped;
} vulkan_buffer;

typedef struct {
    uint32_t usual, least, most; /* sizes; all 0 on Vulkan 1.0 */
    bool can_choose;             /* a pipeline may require any of them */
    uint32_t most_in_workgroup;  /* of a required size */
} vulkan_subgroups;

typedef struct {
    uint32_t size; /* 0 leaves it to the driver */
    bool full;
} vulkan_subgroup_request;

/* The launches in the batch that is being recorded. */
typedef struct {
    uint32_t launches;
    double invocations;
    uint64_t bytes;
} vulkan_batch;

/* What the work since the last wait has used. */
typedef struct {
    uint32_t batches; /* that were submitted */
    uint32_t descriptors;
    VkDeviceSize staged;
} vulkan_pending;

typedef struct vulkan_pipeline {
    struct vulkan_pipeline *next;
    const spvforge_code *code;
    uint32_t block[3], dynamic_memory;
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
    vulkan_subgroups subgroups;
    uint32_t offered_count;
    const char *offered[128]; /* the SPIR-V capabilities and extensions that are enabled, and the like */

    VkCommandPool command_pool;
    VkCommandBuffer command_buffers[MOST_BATCHES]; /* each is allocated at its first use */
    VkCommandBuffer commands;                      /* the one that is being recorded, or NULL */
    VkDescriptorPool descriptor_pool;
    VkFence fence;
    vulkan_buffer staging; /* holds the scalars and uploads of pending work */
    vulkan_batch batch;
    vulkan_pending pending;
    uint32_t allocations;
    bool lost;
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

/* vulkan_loader.c */
INTERNAL spvforge_status spvforge_vulkan_find_loader(PFN_vkGetInstanceProcAddr *find);

/* vulkan_device.c */
INTERNAL spvforge_status spvforge_vulkan_status(const char *function, VkResult result);
INTERNAL void spvforge_vulkan_close(spvforge_device *device);

/* vulkan_extensions.c */
INTERNAL const vulkan_extension *spvforge_vulkan_extension(size_t index); /* NULL past the last */
INTERNAL spvforge_status spvforge_vulkan_create_device(vulkan_device *gpu);

/* vulkan_features.c */
INTERNAL void spvforge_vulkan_note_features(vulkan_device *gpu, const VkDeviceCreateInfo *enabled);

/* vulkan_subgroups.c */
INTERNAL spvforge_status spvforge_vulkan_choose_subgroups(const vulkan_device *gpu, const spvforge_call *call,
                                                          vulkan_subgroup_request *request);

/* vulkan_requirements.c */
INTERNAL spvforge_status spvforge_vulkan_choose_code(spvforge_device *device, spvforge_call *call);

/* vulkan_pipelines.c */
INTERNAL spvforge_status spvforge_vulkan_pipeline(vulkan_device *gpu, const spvforge_call *call,
                                                  const vulkan_pipeline **result);
INTERNAL void spvforge_vulkan_destroy_pipelines(vulkan_device *gpu);

/* vulkan_batches.c */
/* Starts a command in `gpu->commands`, which takes so much of the staging buffer and the descriptor pool. */
INTERNAL spvforge_status spvforge_vulkan_begin(vulkan_device *gpu, VkDeviceSize bytes, uint32_t descriptors);
/* Gives the offset of room in the staging buffer, which holds `data` unless that is NULL. */
INTERNAL VkDeviceSize spvforge_vulkan_stage(vulkan_device *gpu, const void *data, size_t size);
/* Follows a recorded launch, and submits the batch if it is due. */
INTERNAL spvforge_status spvforge_vulkan_end_launch(vulkan_device *gpu, const spvforge_call *call);
/* Submits what is left, and waits for all work. */
INTERNAL spvforge_status spvforge_vulkan_finish(spvforge_device *device);

/* vulkan_commands.c */
INTERNAL spvforge_status spvforge_vulkan_start(vulkan_device *gpu);
INTERNAL void spvforge_vulkan_stop(vulkan_device *gpu);

#endif
