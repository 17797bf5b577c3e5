/* Vulkan buffers, and the commands that copy them and launch kernels on them. */
#include <stdlib.h>
#include <string.h>

#include "vulkan_device.h"

/* ---- Buffers ---- */

static spvforge_status add_storage(spvforge_buffer *buffer) {
    TRY(spvforge_check_process(buffer->device));
    uint32_t most = ((vulkan_device *)buffer->device)->properties.limits.maxStorageBufferRange;
    if (round_up(buffer->size, 4) > most)
        return UNSUPPORTED("a buffer on %s has at most %u bytes, not %zu", buffer->device->name,
                           most, buffer->size);
    buffer->storage = calloc(1, sizeof(vulkan_buffer));
    return buffer->storage ? SPVFORGE_OK : OUT_OF_MEMORY();
}

static spvforge_status allocate(spvforge_buffer *buffer) {
    vulkan_device *gpu = (vulkan_device *)buffer->device;
    TRY(add_storage(buffer));
    vulkan_buffer *storage = buffer->storage;
    TRY(spvforge_vulkan_take(gpu, buffer->size ? round_up(buffer->size, 4) : 4, storage)); /* No range is empty. */
    TRY(spvforge_vulkan_begin(gpu, 1, 0, 0));
    spvforge_vulkan_await(gpu, storage, true);
    spvforge_vulkan_touch(gpu, storage, true);
    spvforge_vulkan_add_step(gpu, STEP_ZERO)->of.ranges[0] = storage->range;
    return SPVFORGE_OK;
}

spvforge_status spvforge_adopt_buffer(spvforge_device *device, uint64_t vk_buffer, size_t size,
                                      spvforge_buffer **buffer) {
    TRY(spvforge_new_buffer(device, size, buffer));
    spvforge_status status;
    if (device->is_cpu || !((vulkan_device *)device)->adopted)
        status = spvforge_fail(SPVFORGE_INVALID, "only an adopted Vulkan device can adopt a buffer");
    else if (!vk_buffer || !size || size % 4)
        status = spvforge_fail(SPVFORGE_INVALID, "adopting needs a VkBuffer whose size is a positive multiple of 4");
    else
        status = add_storage(*buffer);
    if (status == SPVFORGE_OK) {
        ((vulkan_buffer *)(*buffer)->storage)->range = (vulkan_range){(VkBuffer)vk_buffer, 0, size};
    } else {
        spvforge_free(*buffer);
        *buffer = NULL;
    }
    return status;
}

static void release(spvforge_buffer *buffer) {
    vulkan_buffer *storage = buffer->storage;
    if (storage->block) {
        spvforge_vulkan_give_back(storage);
        return;
    }
    /* The program may now destroy its VkBuffer. A forked child must leave the driver alone. */
    if (storage->range.buffer && buffer->device->process == spvforge_process())
        spvforge_vulkan_start_afresh((vulkan_device *)buffer->device);
    free(storage);
}

/* For a copy. Gives those bytes of the buffer. */
static vulkan_buffer part_of(const spvforge_buffer *buffer, size_t offset, size_t size) {
    vulkan_buffer part = *(const vulkan_buffer *)buffer->storage;
    part.range.offset += offset;
    part.range.size = size;
    return part;
}

static void add_copy(vulkan_device *gpu, vulkan_range target, vulkan_range source) {
    vulkan_step *step = spvforge_vulkan_add_step(gpu, STEP_COPY);
    step->of.ranges[0] = target;
    step->of.ranges[1] = source;
}

/* Copies from `source` into the buffer, or else from the buffer into `destination`. */
static spvforge_status transfer(spvforge_buffer *buffer, size_t offset, size_t size, const char *source,
                                char *destination) {
    vulkan_device *gpu = (vulkan_device *)buffer->device;
    TRY(spvforge_check_process(&gpu->base));
    for (size_t done = 0; done < size; done += STAGING_SIZE) {
        size_t length = size - done < STAGING_SIZE ? size - done : STAGING_SIZE;
        const vulkan_buffer part = part_of(buffer, offset + done, length);
        TRY(spvforge_vulkan_begin(gpu, 1, length, 0));
        vulkan_range staged = spvforge_vulkan_stage(gpu, source ? source + done : NULL, length);
        spvforge_vulkan_await(gpu, &part, source);
        spvforge_vulkan_touch(gpu, &part, source);
        if (source) {
            add_copy(gpu, part.range, staged);
        } else {
            add_copy(gpu, staged, part.range);
            TRY(spvforge_vulkan_finish(&gpu->base));
            memcpy(destination + done, gpu->staged + staged.offset, length);
        }
    }
    return SPVFORGE_OK;
}

static spvforge_status write_buffer(spvforge_buffer *buffer, size_t offset, size_t size, const void *data) {
    return transfer(buffer, offset, size, data, NULL);
}

static spvforge_status read_buffer(spvforge_buffer *buffer, size_t offset, size_t size, void *data) {
    return transfer(buffer, offset, size, NULL, data);
}

static spvforge_status copy_buffer(spvforge_buffer *target, size_t target_offset, spvforge_buffer *source,
                                   size_t source_offset, size_t size) {
    vulkan_device *gpu = (vulkan_device *)target->device;
    const vulkan_buffer to = part_of(target, target_offset, size), from = part_of(source, source_offset, size);
    TRY(spvforge_check_process(&gpu->base));
    TRY(spvforge_vulkan_begin(gpu, 1, 0, 0));
    spvforge_vulkan_await(gpu, &to, true);
    spvforge_vulkan_await(gpu, &from, false);
    spvforge_vulkan_touch(gpu, &to, true);
    spvforge_vulkan_touch(gpu, &from, false);
    add_copy(gpu, to.range, from.range);
    return SPVFORGE_OK;
}

/* ---- Launches ---- */

/* NULL for a scalar, and for a binding that the kernel skips. */
static const vulkan_buffer *buffer_at(const spvforge_call *call, uint32_t i) {
    bool is_buffer = call->kernel->arguments[i].kind == SPVFORGE_BUFFER && has_binding(&call->code->places[i]);
    return is_buffer ? ((const spvforge_buffer *)call->values[i])->storage : NULL;
}

static void bind_argument(vulkan_device *gpu, const spvforge_call *call, uint32_t i) {
    const spvforge_place *place = &call->code->places[i];
    const vulkan_buffer *buffer = buffer_at(call, i);
    if (buffer) spvforge_vulkan_touch(gpu, buffer, call->kernel->arguments[i].written);
    vulkan_range range = buffer ? buffer->range : spvforge_vulkan_stage(gpu, call->values[i], (size_t)call->sizes[i]);
    range.size = round_up(range.size, 4);
    vulkan_step *step = spvforge_vulkan_add_step(gpu, STEP_BIND);
    step->numbers[0] = place->set;
    step->numbers[1] = place->binding;
    step->numbers[2] = (uint32_t)descriptor_type(place);
    step->of.ranges[0] = range;
}

static void push_constants(vulkan_device *gpu, const unsigned char *constants, uint32_t size) {
    for (uint32_t done = 0; done < size; done += STEP_BYTES) {
        vulkan_step *step = spvforge_vulkan_add_step(gpu, STEP_PUSH);
        step->numbers[0] = done;
        step->numbers[1] = size - done < STEP_BYTES ? size - done : STEP_BYTES;
        memcpy(step->of.bytes, constants + done, step->numbers[1]);
    }
}

static spvforge_status run(spvforge_device *device, const spvforge_call *call) {
    vulkan_device *gpu = (vulkan_device *)device;
    const spvforge_kernel *kernel = call->kernel;
    uint32_t bound = 0, most_uniform = gpu->properties.limits.maxUniformBufferRange;
    VkDeviceSize scalars = 0;
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        const spvforge_place *place = &call->code->places[i];
        if (!has_binding(place)) continue;
        bound++;
        if (kernel->arguments[i].kind != SPVFORGE_BUFFER) scalars += round_up(call->sizes[i], OFFSET_ALIGNMENT);
        if (place->storage == SPVFORGE_UNIFORM_BUFFER && call->sizes[i] > most_uniform)
            return UNSUPPORTED("%s: the uniform buffer '%s' is above the limit of %u bytes",
                               kernel->name, kernel->arguments[i].name, most_uniform);
    }
    if (scalars > STAGING_SIZE)
        return UNSUPPORTED("%s: its scalars are above the limit of %d bytes", kernel->name, STAGING_SIZE);

    const vulkan_pipeline *made;
    uint32_t pushed = (uint32_t)round_up(call->code->push_constants_size, 4);
    TRY(spvforge_vulkan_pipeline(gpu, call, &made));
    TRY(spvforge_vulkan_begin(gpu, 3 + bound + pushed / STEP_BYTES, scalars, bound + made->set_count));
    for (uint32_t i = 0; i < kernel->argument_count; i++)
        if (buffer_at(call, i)) spvforge_vulkan_await(gpu, buffer_at(call, i), kernel->arguments[i].written);
    spvforge_vulkan_add_step(gpu, STEP_PIPELINE)->of.pipeline = made;
    for (uint32_t i = 0; i < kernel->argument_count; i++)
        if (has_binding(&call->code->places[i])) bind_argument(gpu, call, i);
    push_constants(gpu, call->constants, pushed);
    memcpy(spvforge_vulkan_add_step(gpu, STEP_DISPATCH)->numbers, call->grid, sizeof call->grid);
    return spvforge_vulkan_end_launch(gpu, call);
}

/* ---- What batches need ---- */

spvforge_status spvforge_vulkan_start(vulkan_device *gpu) {
    static const spvforge_back_end back_end = {
        allocate, release, write_buffer, read_buffer, copy_buffer, spvforge_vulkan_choose_code,
        run, spvforge_vulkan_flush, spvforge_vulkan_finish, spvforge_vulkan_close,
    };
    gpu->base.back_end = &back_end;
    TRY(spvforge_vulkan_start_recordings(gpu));
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VK_TRY(vkCreateFence, gpu->device, &fence, NULL, &gpu->fence);
    const VkMemoryPropertyFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    TRY(spvforge_vulkan_allocate(gpu, STAGING_SIZE, mappable, VK_MEMORY_PROPERTY_HOST_CACHED_BIT, &gpu->staging));
    void *mapped;
    VK_TRY(vkMapMemory, gpu->device, gpu->staging.memory, 0, STAGING_SIZE, 0, &mapped);
    gpu->staged = mapped;
    return SPVFORGE_OK;
}

void spvforge_vulkan_stop(vulkan_device *gpu) {
    spvforge_vulkan_stop_recordings(gpu);
    spvforge_vulkan_free_idle_blocks(gpu);
    spvforge_vulkan_free(gpu, &gpu->staging);
    gpu->vkDestroyFence(gpu->device, gpu->fence, NULL);
    free(gpu->batch.steps);
}
