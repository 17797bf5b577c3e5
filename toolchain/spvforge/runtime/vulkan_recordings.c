/* Records a batch's steps as a command buffer, and keeps that for the next batch with the same steps.
 *
 * So a program's second run, or a loop over the same buffers, costs the driver only its submissions. Nothing has to
 * promise that work repeats: the steps are all that a recording depends on. */
#include <stdlib.h>

#include "vulkan_device.h"

struct vulkan_recording {
    vulkan_recording *next;
    VkCommandBuffer commands;
    uint64_t hash;
    size_t length;
    vulkan_step steps[];
};

/* The launch that is being recorded. */
typedef struct {
    const vulkan_pipeline *pipeline;
    VkDescriptorSet sets[MOST_SETS];
} open_launch;

static void record_barrier(vulkan_device *gpu, VkCommandBuffer commands, bool is_outer) {
    VkPipelineStageFlags ours = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    VkPipelineStageFlags before = is_outer ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : ours;
    VkPipelineStageFlags after = is_outer ? before | VK_PIPELINE_STAGE_HOST_BIT : ours;
    VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkMemoryBarrier memory = {
        VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT, is_outer ? any | VK_ACCESS_HOST_READ_BIT : any};
    gpu->vkCmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void record_binding(vulkan_device *gpu, const vulkan_step *step, const open_launch *launch) {
    const vulkan_range *range = step->of.ranges;
    const VkDescriptorBufferInfo where = {range->buffer, range->offset, range->size};
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = launch->sets[step->numbers[0]],
                                        .dstBinding = step->numbers[1],
                                        .descriptorCount = 1,
                                        .descriptorType = (VkDescriptorType)step->numbers[2],
                                        .pBufferInfo = &where};
    gpu->vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
}

static spvforge_status start_launch(vulkan_device *gpu, VkCommandBuffer commands, open_launch *launch) {
    const vulkan_pipeline *made = launch->pipeline;
    const VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                              gpu->recordings.descriptor_pool, made->set_count, made->set_layouts};
    VK_TRY(vkAllocateDescriptorSets, gpu->device, &info, launch->sets);
    gpu->vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, made->pipeline);
    return SPVFORGE_OK;
}

static spvforge_status record_step(vulkan_device *gpu, VkCommandBuffer commands, const vulkan_step *step,
                                   open_launch *launch) {
    const vulkan_range *target = step->of.ranges, *source = target + 1;
    const uint32_t *numbers = step->numbers;
    const vulkan_pipeline *made = launch->pipeline;
    switch (step->kind) {
    case STEP_BARRIER:
    case STEP_OUTER_BARRIER:
        record_barrier(gpu, commands, step->kind == STEP_OUTER_BARRIER);
        break;
    case STEP_ZERO:
        gpu->vkCmdFillBuffer(commands, target->buffer, target->offset, target->size, 0);
        break;
    case STEP_COPY:
        gpu->vkCmdCopyBuffer(commands, source->buffer, target->buffer, 1,
                             &(VkBufferCopy){source->offset, target->offset, target->size});
        break;
    case STEP_PIPELINE:
        launch->pipeline = step->of.pipeline;
        return start_launch(gpu, commands, launch);
    case STEP_BIND:
        record_binding(gpu, step, launch);
        break;
    case STEP_PUSH:
        gpu->vkCmdPushConstants(commands, made->layout, VK_SHADER_STAGE_COMPUTE_BIT, numbers[0], numbers[1],
                                step->of.bytes);
        break;
    case STEP_DISPATCH:
        gpu->vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, made->layout, 0, made->set_count,
                                     launch->sets, 0, NULL);
        gpu->vkCmdDispatch(commands, numbers[0], numbers[1], numbers[2]);
        break;
    }
    return SPVFORGE_OK;
}

static spvforge_status record(vulkan_device *gpu, const vulkan_batch *batch, VkCommandBuffer *result) {
    vulkan_recordings *all = &gpu->recordings;
    VkCommandBuffer *commands = &all->command_buffers[all->count++];
    const VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = all->command_pool,
                                             .commandBufferCount = 1};
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    open_launch launch = {0};
    all->descriptors += batch->descriptors;
    if (!*commands) VK_TRY(vkAllocateCommandBuffers, gpu->device, &one, commands);
    VK_TRY(vkBeginCommandBuffer, *commands, &info);
    for (size_t i = 0; i < batch->length; i++) TRY(record_step(gpu, *commands, &batch->steps[i], &launch));
    VK_TRY(vkEndCommandBuffer, *commands);
    *result = *commands;
    return SPVFORGE_OK;
}

VkCommandBuffer spvforge_vulkan_find_recording(const vulkan_device *gpu, const vulkan_batch *batch, uint64_t hash) {
    for (const vulkan_recording *each = gpu->recordings.by_hash[hash % HASH_BUCKETS]; each; each = each->next)
        if (each->hash == hash && each->length == batch->length &&
            !memcmp(each->steps, batch->steps, batch->length * sizeof(vulkan_step)))
            return each->commands;
    return NULL;
}

bool spvforge_vulkan_can_record(const vulkan_device *gpu, const vulkan_batch *batch) {
    const vulkan_recordings *all = &gpu->recordings;
    return all->count < MOST_RECORDINGS && all->descriptors + batch->descriptors <= MOST_DESCRIPTORS;
}

spvforge_status spvforge_vulkan_record(vulkan_device *gpu, const vulkan_batch *batch, uint64_t hash,
                                       VkCommandBuffer *commands) {
    TRY(record(gpu, batch, commands));
    vulkan_recording *kept = malloc(sizeof *kept + batch->length * sizeof(vulkan_step));
    if (!kept) return SPVFORGE_OK; /* It is then submitted only once. */
    vulkan_recording **bucket = &gpu->recordings.by_hash[hash % HASH_BUCKETS];
    kept->next = *bucket, kept->commands = *commands, kept->hash = hash, kept->length = batch->length;
    memcpy(kept->steps, batch->steps, batch->length * sizeof(vulkan_step));
    *bucket = kept;
    return SPVFORGE_OK;
}

static void free_recordings(vulkan_recordings *all) {
    for (size_t i = 0; i < HASH_BUCKETS; i++)
        for (vulkan_recording *first; (first = all->by_hash[i]); free(first)) all->by_hash[i] = first->next;
    all->count = all->descriptors = 0;
}

spvforge_status spvforge_vulkan_forget_recordings(vulkan_device *gpu) {
    free_recordings(&gpu->recordings);
    VK_TRY(vkResetCommandPool, gpu->device, gpu->recordings.command_pool, 0);
    VK_TRY(vkResetDescriptorPool, gpu->device, gpu->recordings.descriptor_pool, 0);
    return SPVFORGE_OK;
}

spvforge_status spvforge_vulkan_start_recordings(vulkan_device *gpu) {
    const VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = gpu->family};
    VK_TRY(vkCreateCommandPool, gpu->device, &pool, NULL, &gpu->recordings.command_pool);
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, MOST_DESCRIPTORS},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, MOST_DESCRIPTORS}};
    const VkDescriptorPoolCreateInfo descriptors = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                    .maxSets = MOST_DESCRIPTORS,
                                                    .poolSizeCount = COUNT(sizes),
                                                    .pPoolSizes = sizes};
    VK_TRY(vkCreateDescriptorPool, gpu->device, &descriptors, NULL, &gpu->recordings.descriptor_pool);
    return SPVFORGE_OK;
}

void spvforge_vulkan_stop_recordings(vulkan_device *gpu) {
    free_recordings(&gpu->recordings);
    gpu->vkDestroyDescriptorPool(gpu->device, gpu->recordings.descriptor_pool, NULL);
    gpu->vkDestroyCommandPool(gpu->device, gpu->recordings.command_pool, NULL);
}
