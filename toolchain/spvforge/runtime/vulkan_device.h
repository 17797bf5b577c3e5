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
    X(vkCreateFence) X(vkDestroyFence) X(vkWaitForFences) X(vkResetFences) X(vkCreatePipelineCache)                \
    X(vkGetPipelineCacheData) X(vkDestroyPipelineCache) X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)

#define VK_TRY(function, ...) TRY(spvforge_vulkan_status(#function, gpu->function(__VA_ARGS__)))

/* Names for the features that SPIR-V has no capability for. */
#define ON_WORKGROUP_MEMORY " on workgroup memory" /* after the name of an atomic capability */
#define EXTENDED_TYPES "subgroup operations on 8-, 16- and 64-bit types"
#define SIZE_CONTROL "subgroupSizeControl"
#define MIXED_DENORMALS "different denormal modes" /* before one of the two below */
#define MIXED_ROUNDING "different rounding modes"
#define APART_FOR_32 " for 32 bits and for other widths"
#define APART_FOR_16_AND_64 " for 16 and for 64 bits"
#define FULL_SUBGROUPS "computeFullSubgroups"

#define SUBGROUP_SIZE_EXTENSION "VK_EXT_subgroup_size_control"

enum {
    SPIRV_1_6 = 0x10600,    /* as a module's second word */
    MOST_SETS = 32,         /* of one kernel */
    OFFSET_ALIGNMENT = 256, /* the most that a device may ask of a descriptor's offset */
    MOST_TOUCHED = 128,     /* ranges that are told apart between two barriers */
    HASH_BUCKETS = 1024,

    /* When the work since the last wait has used up one of these, the host waits for the device. */
    MOST_BATCHES = 1024,
    STAGING_SIZE = 8 << 20,

    /* When the recordings have used up one of these, it waits too, and forgets them. */
    MOST_RECORDINGS = 2048,
    MOST_DESCRIPTORS = 16384 /* of each type, and as many sets */
};

typedef struct {
    const char *name;
    uint32_t minor;           /* of the Vulkan 1.x that made it core */
    VkStructureType features; /* 0 if it has none */
    const char *offers;       /* its name in `offered`, such as a SPIR-V extension or version; or NULL */
} vulkan_extension;

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkDeviceSize size;
} vulkan_allocation;

typedef struct {
    VkBuffer buffer;
    VkDeviceSize offset, size;
} vulkan_range;

/* The storage of a spvforge_buffer, or a gap between two. */
typedef struct vulkan_buffer {
    vulkan_range range;
    struct vulkan_block *block; /* NULL if the buffer is the program's */
    struct vulkan_buffer *next; /* of a gap */
} vulkan_buffer;

typedef struct vulkan_block {
    vulkan_allocation allocation;
    vulkan_buffer *gaps; /* by offset */
    struct vulkan_block *next;
} vulkan_block;

typedef struct {
    vulkan_buffer buffer;
    bool is_written;
} vulkan_access;

typedef struct {
    uint32_t usual, least, most; /* sizes; all 0 on Vulkan 1.0 */
    bool can_choose;             /* a pipeline may require any of them */
    uint32_t most_in_workgroup;  /* of a required size */
} vulkan_subgroups;

typedef struct {
    uint32_t size; /* 0 leaves it to the driver */
    bool full;
    uint32_t certain_size;     /* the size that the launch will have, or 0 if that is not known */
    uint32_t workgroup_memory; /* of the code, which may depend on that size */
} vulkan_subgroup_request;

typedef struct vulkan_pipeline {
    struct vulkan_pipeline *next;
    const spvforge_code *code;
    uint32_t block[3], memories[MOST_MEMORIES];
    uint32_t set_count;
    VkDescriptorSetLayout set_layouts[MOST_SETS];
    VkPipelineLayout layout;
    VkPipeline pipeline;
} vulkan_pipeline;

typedef struct {
    VkPipelineCache handle; /* or null */
    char *path;
    uint64_t first_hash; /* of the data that it started with */
} vulkan_pipeline_cache;

/* The kinds of step. A launch is the last four, in this order. */
enum {
    STEP_BARRIER,       /* among our own commands */
    STEP_OUTER_BARRIER, /* also against the host, and the program's own work on the queue */
    STEP_ZERO,          /* a range */
    STEP_COPY,          /* to the first range, from the second */
    STEP_PIPELINE,
    STEP_BIND,    /* a range; the numbers are the set, the binding and the descriptor's type */
    STEP_PUSH,    /* bytes; the numbers are their offset and size */
    STEP_DISPATCH /* the numbers are the grid */
};

enum { STEP_BYTES = 2 * sizeof(vulkan_range) };

/* A command before it is recorded. */
typedef struct {
    uint32_t kind, numbers[3];
    union {
        vulkan_range ranges[2];
        const vulkan_pipeline *pipeline;
        unsigned char bytes[STEP_BYTES];
    } of;
} vulkan_step;

/* The commands for the next submission. */
typedef struct {
    vulkan_step *steps;
    size_t length, room;
    uint32_t descriptors, launches;
    double invocations;
    uint64_t bytes;
} vulkan_batch;

/* What the work since the last wait has used. */
typedef struct {
    uint32_t batches; /* that were submitted */
    VkDeviceSize staged;
} vulkan_pending;

typedef struct vulkan_recording vulkan_recording;

typedef struct {
    VkCommandPool command_pool;
    VkDescriptorPool descriptor_pool;
    uint32_t count, descriptors;
    VkCommandBuffer command_buffers[MOST_RECORDINGS]; /* each is allocated at its first use */
    vulkan_recording *by_hash[HASH_BUCKETS];
} vulkan_recordings;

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
    VkCooperativeMatrixPropertiesKHR *products; /* of cooperative matrices, that it can compute */
    uint32_t product_count;
    uint32_t offered_count;
    const char *offered[192]; /* the SPIR-V capabilities and extensions that are enabled, and the like */

    vulkan_block *blocks;
    uint32_t allocations;
    vulkan_allocation staging; /* holds the scalars and uploads of pending work */
    char *staged;              /* its memory */
    vulkan_batch batch;
    vulkan_access touched[MOST_TOUCHED]; /* since the last barrier */
    uint32_t touched_count;              /* It may be more than were noted. */
    vulkan_pending pending;
    vulkan_recordings recordings;
    VkFence fence;
    bool lost;
    vulkan_pipeline *pipelines;
    vulkan_pipeline_cache pipeline_cache;
} vulkan_device;

static inline VkDeviceSize round_up(VkDeviceSize size, VkDeviceSize unit) { return (size + unit - 1) / unit * unit; }

/* FNV-1a, a word at a time, with a shift that lets high bits reach low ones. */
static inline uint64_t hash_of(const void *data, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8) memcpy(&word, (const char *)data + at, 8);
        else memcpy(&word, (const char *)data + at, size - at);
        hash = (hash ^ word) * 0x100000001b3;
        hash ^= hash >> 32;
    }
    return hash;
}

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

/* vulkan_matrices.c */
INTERNAL void spvforge_vulkan_note_matrices(vulkan_device *gpu);
INTERNAL spvforge_status spvforge_vulkan_check_matrices(const vulkan_device *gpu, const spvforge_call *call,
                                                        uint32_t lanes);

/* vulkan_requirements.c */
INTERNAL spvforge_status spvforge_vulkan_choose_code(spvforge_device *device, spvforge_call *call);

/* vulkan_pipelines.c */
INTERNAL spvforge_status spvforge_vulkan_pipeline(vulkan_device *gpu, const spvforge_call *call,
                                                  const vulkan_pipeline **result);
INTERNAL void spvforge_vulkan_destroy_pipelines(vulkan_device *gpu);

/* vulkan_pipeline_cache.c */
/* Writes its file, if there is one. */
INTERNAL void spvforge_vulkan_close_pipeline_cache(vulkan_device *gpu);

/* vulkan_memory.c */
INTERNAL spvforge_status spvforge_vulkan_allocate(vulkan_device *gpu, VkDeviceSize size, VkMemoryPropertyFlags required,
                                                  VkMemoryPropertyFlags preferred, vulkan_allocation *result);
INTERNAL void spvforge_vulkan_free(vulkan_device *gpu, const vulkan_allocation *allocation);
INTERNAL spvforge_status spvforge_vulkan_take(vulkan_device *gpu, VkDeviceSize size, vulkan_buffer *taken);
/* Takes over the struct, which must be from malloc. */
INTERNAL void spvforge_vulkan_give_back(vulkan_buffer *gap);
INTERNAL bool spvforge_vulkan_has_much_idle(const vulkan_device *gpu);
/* No command may be pending or recorded. */
INTERNAL void spvforge_vulkan_free_idle_blocks(vulkan_device *gpu);

/* vulkan_recordings.c. `hash` is that of the batch's steps. */
INTERNAL spvforge_status spvforge_vulkan_start_recordings(vulkan_device *gpu);
INTERNAL void spvforge_vulkan_stop_recordings(vulkan_device *gpu);
INTERNAL VkCommandBuffer spvforge_vulkan_find_recording(const vulkan_device *gpu, const vulkan_batch *batch,
                                                        uint64_t hash);
INTERNAL bool spvforge_vulkan_can_record(const vulkan_device *gpu, const vulkan_batch *batch);
INTERNAL spvforge_status spvforge_vulkan_record(vulkan_device *gpu, const vulkan_batch *batch, uint64_t hash,
                                                VkCommandBuffer *commands);
/* None may be pending. */
INTERNAL spvforge_status spvforge_vulkan_forget_recordings(vulkan_device *gpu);

/* vulkan_batches.c */
/* Starts a command, which takes so many steps, and so much of the staging buffer and the descriptor pool. */
INTERNAL spvforge_status spvforge_vulkan_begin(vulkan_device *gpu, size_t steps, VkDeviceSize bytes,
                                               uint32_t descriptors);
/* A command first awaits each of its buffers, which adds a barrier if it must, and then touches each. */
INTERNAL void spvforge_vulkan_await(vulkan_device *gpu, const vulkan_buffer *buffer, bool writes);
INTERNAL void spvforge_vulkan_touch(vulkan_device *gpu, const vulkan_buffer *buffer, bool writes);
INTERNAL vulkan_step *spvforge_vulkan_add_step(vulkan_device *gpu, uint32_t kind);
/* Gives room in the staging buffer, which holds `data` unless that is NULL. */
INTERNAL vulkan_range spvforge_vulkan_stage(vulkan_device *gpu, const void *data, size_t size);
/* Follows the steps of a launch, and submits the batch if it is due. */
INTERNAL spvforge_status spvforge_vulkan_end_launch(vulkan_device *gpu, const spvforge_call *call);
/* Submits what is left. */
INTERNAL spvforge_status spvforge_vulkan_flush(spvforge_device *device);
/* Also waits for all work. */
INTERNAL spvforge_status spvforge_vulkan_finish(spvforge_device *device);
/* Also forgets the recordings, so that a VkBuffer can be destroyed. */
INTERNAL spvforge_status spvforge_vulkan_start_afresh(vulkan_device *gpu);

/* vulkan_commands.c */
INTERNAL spvforge_status spvforge_vulkan_start(vulkan_device *gpu);
INTERNAL void spvforge_vulkan_stop(vulkan_device *gpu);

#endif
