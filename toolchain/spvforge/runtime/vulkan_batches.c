/* Records Vulkan commands into batches, and submits each without waiting for it.
 *
 * A driver may reset a device whose submission runs for two seconds, and the device idles until it gets the first. So
 * the first launch after a wait is submitted at once, and so is a large one. Only small launches are gathered, since
 * a submission costs more than they do. */
#include "vulkan_device.h"

enum {
    /* A batch is submitted when it reaches any of these. */
    BATCH_LAUNCHES = 16,
    BATCH_INVOCATIONS = 1 << 18,
    BATCH_BYTES = 4 << 20 /* of the launches' buffers */
};

/* Orders what follows after all earlier work on the queue, the program's own too. */
static void barrier(vulkan_device *gpu, VkPipelineStageFlags stages, VkAccessFlags access) {
    const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT, access};
    gpu->vkCmdPipelineBarrier(gpu->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stages, 0, 1, &memory, 0, NULL, 0,
                              NULL);
}

static spvforge_status open_batch(vulkan_device *gpu) {
    VkCommandBuffer *commands = &gpu->command_buffers[gpu->pending.batches];
    const VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = gpu->command_pool,
                                             .commandBufferCount = 1};
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (!*commands) VK_TRY(vkAllocateCommandBuffers, gpu->device, &one, commands);
    VK_TRY(vkBeginCommandBuffer, *commands, &info);
    gpu->commands = *commands;
    gpu->batch = (vulkan_batch){0, 0, 0};
    return SPVFORGE_OK;
}

static spvforge_status submit(vulkan_device *gpu, VkFence fence) {
    barrier(gpu, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT);
    VkCommandBuffer commands = gpu->commands;
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    gpu->commands = NULL;
    gpu->pending.batches++;
    VK_TRY(vkEndCommandBuffer, commands);
    VK_TRY(vkQueueSubmit, gpu->queue, 1, &info, fence);
    return SPVFORGE_OK;
}

/* A fence also waits for all that was submitted before it. */
static spvforge_status drain(vulkan_device *gpu) {
    if (gpu->commands) TRY(submit(gpu, gpu->fence));
    else VK_TRY(vkQueueSubmit, gpu->queue, 0, NULL, gpu->fence);
    VK_TRY(vkWaitForFences, gpu->device, 1, &gpu->fence, true, UINT64_MAX);
    VK_TRY(vkResetFences, gpu->device, 1, &gpu->fence);
    VK_TRY(vkResetCommandPool, gpu->device, gpu->command_pool, 0);
    VK_TRY(vkResetDescriptorPool, gpu->device, gpu->descriptor_pool, 0);
    return SPVFORGE_OK;
}

/* After a failed batch no buffer can be trusted, so every later call fails too. */
static spvforge_status check_usable(const vulkan_device *gpu) {
    TRY(spvforge_check_process(&gpu->base));
    return gpu->lost ? spvforge_fail(SPVFORGE_DEVICE_ERROR, "earlier work on %s failed", gpu->base.name) : SPVFORGE_OK;
}

spvforge_status spvforge_vulkan_finish(spvforge_device *device) {
    vulkan_device *gpu = (vulkan_device *)device;
    TRY(check_usable(gpu));
    spvforge_status status = gpu->commands || gpu->pending.batches ? drain(gpu) : SPVFORGE_OK;
    gpu->lost = status != SPVFORGE_OK;
    gpu->pending = (vulkan_pending){0, 0, 0};
    return status;
}

spvforge_status spvforge_vulkan_begin(vulkan_device *gpu, VkDeviceSize bytes, uint32_t descriptors) {
    const vulkan_pending *pending = &gpu->pending;
    TRY(check_usable(gpu));
    if (pending->batches == MOST_BATCHES || pending->staged + bytes > STAGING_SIZE ||
        pending->descriptors + descriptors > MOST_DESCRIPTORS)
        TRY(spvforge_vulkan_finish(&gpu->base));
    if (!gpu->commands) TRY(open_batch(gpu));
    gpu->pending.descriptors += descriptors;
    barrier(gpu, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
    return SPVFORGE_OK;
}

VkDeviceSize spvforge_vulkan_stage(vulkan_device *gpu, const void *data, size_t size) {
    VkDeviceSize offset = gpu->pending.staged;
    if (data) memcpy((char *)gpu->staging.mapped + offset, data, size);
    gpu->pending.staged += round_up(size, STAGING_ALIGNMENT);
    return offset;
}

spvforge_status spvforge_vulkan_end_launch(vulkan_device *gpu, const spvforge_call *call) {
    vulkan_batch *batch = &gpu->batch;
    double invocations = 1;
    for (int d = 0; d < 3; d++) invocations *= (double)call->grid[d] * call->block[d];
    batch->invocations += invocations;
    for (uint32_t i = 0; i < call->kernel->argument_count; i++) batch->bytes += call->sizes[i];
    batch->launches++;
    /* Batches grow by one launch each, so the device has work while the host records the next. */
    bool is_full = batch->launches > gpu->pending.batches || batch->launches == BATCH_LAUNCHES ||
                   batch->invocations >= BATCH_INVOCATIONS || batch->bytes >= BATCH_BYTES;
    spvforge_status status = is_full ? submit(gpu, 0) : SPVFORGE_OK;
    gpu->lost = status != SPVFORGE_OK;
    return status;
}
