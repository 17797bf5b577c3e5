/* Gathers commands into batches, orders those that depend on each other, and submits each batch without waiting.
 *
 * A driver may reset a device whose submission runs for two seconds, and the device idles until it gets the first. So
 * the first launch after a wait is submitted at once, and so is a large one. Only small launches are gathered, since
 * a submission costs more than they do. */
#include <stdlib.h>

#include "vulkan_device.h"

enum {
    /* A batch is submitted when it reaches any of these. */
    BATCH_LAUNCHES = 16,
    BATCH_INVOCATIONS = 1 << 18,
    BATCH_BYTES = 4 << 20, /* of the launches' buffers */
    BATCH_STEPS = 512,

    BARRIER_STEPS = 3 /* at the start of a batch, before a command, and at the end */
};

vulkan_step *spvforge_vulkan_add_step(vulkan_device *gpu, uint32_t kind) {
    vulkan_step *step = memset(&gpu->batch.steps[gpu->batch.length++], 0, sizeof *step); /* Its bytes are compared. */
    step->kind = kind;
    if (kind == STEP_BARRIER || kind == STEP_OUTER_BARRIER) gpu->touched_count = 0;
    return step;
}

/* ---- Dependencies ---- */

/* The program's own buffers may be one memory under several names. */
static bool may_overlap(const vulkan_buffer *a, const vulkan_buffer *b) {
    return a->block == b->block && (!a->block || (a->range.offset < b->range.offset + b->range.size &&
                                                  b->range.offset < a->range.offset + a->range.size));
}

void spvforge_vulkan_await(vulkan_device *gpu, const vulkan_buffer *buffer, bool writes) {
    bool depends = gpu->touched_count > MOST_TOUCHED;
    for (uint32_t i = 0; !depends && i < gpu->touched_count; i++)
        depends = (writes || gpu->touched[i].is_written) && may_overlap(buffer, &gpu->touched[i].buffer);
    if (depends) spvforge_vulkan_add_step(gpu, STEP_BARRIER);
}

void spvforge_vulkan_touch(vulkan_device *gpu, const vulkan_buffer *buffer, bool writes) {
    if (gpu->touched_count < MOST_TOUCHED) gpu->touched[gpu->touched_count] = (vulkan_access){*buffer, writes};
    gpu->touched_count++;
}

/* ---- Submissions ---- */

/* After a failed batch no buffer can be trusted, so every later call fails too. */
static spvforge_status check_usable(const vulkan_device *gpu) {
    TRY(spvforge_check_process(&gpu->base));
    return gpu->lost ? spvforge_fail(SPVFORGE_DEVICE_ERROR, "earlier work on %s failed", gpu->base.name) : SPVFORGE_OK;
}

static spvforge_status note_loss(vulkan_device *gpu, spvforge_status status) {
    gpu->lost = status != SPVFORGE_OK;
    return status;
}

/* A fence also waits for all that was submitted before it. */
static spvforge_status await_fence(vulkan_device *gpu) {
    VK_TRY(vkWaitForFences, gpu->device, 1, &gpu->fence, true, UINT64_MAX);
    VK_TRY(vkResetFences, gpu->device, 1, &gpu->fence);
    return SPVFORGE_OK;
}

static spvforge_status make_room_to_record(vulkan_device *gpu) {
    VK_TRY(vkQueueSubmit, gpu->queue, 0, NULL, gpu->fence);
    TRY(await_fence(gpu));
    return spvforge_vulkan_forget_recordings(gpu);
}

static spvforge_status submit(vulkan_device *gpu, VkFence fence) {
    vulkan_batch batch = gpu->batch;
    gpu->batch = (vulkan_batch){.steps = batch.steps, .room = batch.room};
    gpu->pending.batches++;
    uint64_t hash = hash_of(batch.steps, batch.length * sizeof *batch.steps);
    VkCommandBuffer commands = spvforge_vulkan_find_recording(gpu, &batch, hash);
    if (!commands && !spvforge_vulkan_can_record(gpu, &batch)) TRY(make_room_to_record(gpu));
    if (!commands) TRY(spvforge_vulkan_record(gpu, &batch, hash, &commands));
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    VK_TRY(vkQueueSubmit, gpu->queue, 1, &info, fence);
    return SPVFORGE_OK;
}

spvforge_status spvforge_vulkan_flush(spvforge_device *device) {
    vulkan_device *gpu = (vulkan_device *)device;
    TRY(check_usable(gpu));
    return gpu->batch.length ? note_loss(gpu, submit(gpu, 0)) : SPVFORGE_OK;
}

static spvforge_status drain(vulkan_device *gpu) {
    if (!gpu->batch.length && !gpu->pending.batches) return SPVFORGE_OK;
    spvforge_vulkan_add_step(gpu, STEP_OUTER_BARRIER);
    TRY(submit(gpu, gpu->fence));
    gpu->pending = (vulkan_pending){0, 0};
    return await_fence(gpu);
}

spvforge_status spvforge_vulkan_start_afresh(vulkan_device *gpu) {
    TRY(check_usable(gpu));
    TRY(note_loss(gpu, drain(gpu)));
    return note_loss(gpu, spvforge_vulkan_forget_recordings(gpu));
}

spvforge_status spvforge_vulkan_finish(spvforge_device *device) {
    vulkan_device *gpu = (vulkan_device *)device;
    TRY(check_usable(gpu));
    if (!spvforge_vulkan_has_much_idle(gpu)) return note_loss(gpu, drain(gpu));
    TRY(spvforge_vulkan_start_afresh(gpu));
    spvforge_vulkan_free_idle_blocks(gpu);
    return SPVFORGE_OK;
}

/* ---- Commands ---- */

spvforge_status spvforge_vulkan_begin(vulkan_device *gpu, size_t steps, VkDeviceSize bytes, uint32_t descriptors) {
    vulkan_batch *batch = &gpu->batch;
    if (gpu->lost) return check_usable(gpu);
    if (gpu->pending.batches >= MOST_BATCHES || gpu->pending.staged + bytes > STAGING_SIZE)
        TRY(spvforge_vulkan_finish(&gpu->base));
    if (batch->length >= BATCH_STEPS || batch->descriptors + descriptors > MOST_DESCRIPTORS)
        TRY(spvforge_vulkan_flush(&gpu->base));
    size_t needed = batch->length + steps + BARRIER_STEPS;
    if (needed > batch->room) {
        vulkan_step *larger = realloc(batch->steps, (needed + BATCH_STEPS) * sizeof *larger);
        if (!larger) return OUT_OF_MEMORY();
        batch->steps = larger;
        batch->room = needed + BATCH_STEPS;
    }
    if (gpu->adopted && !batch->length) spvforge_vulkan_add_step(gpu, STEP_OUTER_BARRIER);
    batch->descriptors += descriptors;
    return SPVFORGE_OK;
}

vulkan_range spvforge_vulkan_stage(vulkan_device *gpu, const void *data, size_t size) {
    VkDeviceSize offset = gpu->pending.staged;
    if (data) memcpy(gpu->staged + offset, data, size);
    gpu->pending.staged += round_up(size, OFFSET_ALIGNMENT);
    return (vulkan_range){gpu->staging.buffer, offset, size};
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
    return is_full ? note_loss(gpu, submit(gpu, 0)) : SPVFORGE_OK;
}
