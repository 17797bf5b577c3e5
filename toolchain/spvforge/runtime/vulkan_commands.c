/* Vulkan buffers, and the commands that copy them and launch kernels on them. */
#include <stdlib.h>
#include <string.h>

#include "vulkan_device.h"

enum {
    USAGE = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
            VK_BUFFER_USAGE_TRANSFER_DST_BIT
};

/* ---- Buffers ---- */

/* The first memory type with all of `flags`, or VK_MAX_MEMORY_TYPES. */
static uint32_t memory_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                            VkMemoryPropertyFlags flags) {
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++)
        if (allowed >> i & 1 && (memory->memoryTypes[i].propertyFlags & flags) == flags) return i;
    return VK_MAX_MEMORY_TYPES;
}

static spvforge_status create_buffer(vulkan_device *gpu, VkDeviceSize size, VkMemoryPropertyFlags required,
                                     VkMemoryPropertyFlags preferred, vulkan_buffer *result) {
    if (gpu->allocations >= gpu->properties.limits.maxMemoryAllocationCount)
        return spvforge_fail(SPVFORGE_NO_MEMORY, "%s holds at most %u buffers", gpu->base.name, gpu->allocations);
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = USAGE};
    vulkan_buffer made = {.size = size};
    VK_TRY(vkCreateBuffer, gpu->device, &info, NULL, &made.buffer);

    VkMemoryRequirements wanted;
    VkPhysicalDeviceMemoryProperties memory;
    gpu->vkGetBufferMemoryRequirements(gpu->device, made.buffer, &wanted);
    gpu->vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    uint32_t type = memory_type(&memory, wanted.memoryTypeBits, required | preferred);
    if (type == VK_MAX_MEMORY_TYPES) type = memory_type(&memory, wanted.memoryTypeBits, required);
    const VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, wanted.size, type};
    VkResult allocated = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (type != VK_MAX_MEMORY_TYPES && wanted.size <= memory.memoryHeaps[memory.memoryTypes[type].heapIndex].size)
        allocated = gpu->vkAllocateMemory(gpu->device, &request, NULL, &made.memory);
    if (allocated != VK_SUCCESS) {
        gpu->vkDestroyBuffer(gpu->device, made.buffer, NULL);
        return spvforge_vulkan_status("vkAllocateMemory", allocated);
    }
    gpu->allocations++;
    *result = made;
    VK_TRY(vkBindBufferMemory, gpu->device, made.buffer, made.memory, 0);
    return SPVFORGE_OK;
}

static void destroy_buffer(vulkan_device *gpu, const vulkan_buffer *buffer) {
    if (!buffer->memory) return;
    gpu->vkDestroyBuffer(gpu->device, buffer->buffer, NULL);
    gpu->vkFreeMemory(gpu->device, buffer->memory, NULL);
    gpu->allocations--;
}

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
    VkDeviceSize size = buffer->size ? round_up(buffer->size, 4) : 4; /* Vulkan has no empty buffer */
    TRY(create_buffer(gpu, size, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, storage));
    TRY(spvforge_vulkan_begin(gpu, 0, 0));
    gpu->vkCmdFillBuffer(gpu->commands, storage->buffer, 0, storage->size, 0);
    return SPVFORGE_OK;
}

spvforge_status spvforge_adopt_buffer(spvforge_device *device, uint64_t vk_buffer, size_t size,
                                      spvforge_buffer **buffer) {
    TRY(spvforge_new_buffer(device, size, buffer));
    spvforge_status status;
    if (device->back_end->allocate != allocate || !((vulkan_device *)device)->adopted)
        status = spvforge_fail(SPVFORGE_INVALID, "only an adopted Vulkan device can adopt a buffer");
    else if (!vk_buffer || !size || size % 4)
        status = spvforge_fail(SPVFORGE_INVALID, "adopting needs a VkBuffer whose size is a positive multiple of 4");
    else
        status = add_storage(*buffer);
    if (status == SPVFORGE_OK) {
        *(vulkan_buffer *)(*buffer)->storage = (vulkan_buffer){.buffer = (VkBuffer)vk_buffer, .size = size};
    } else {
        spvforge_free(*buffer);
        *buffer = NULL;
    }
    return status;
}

static void release(spvforge_buffer *buffer) {
    if (buffer->device->process == spvforge_process()) { /* a forked child must leave the driver alone */
        spvforge_vulkan_finish(buffer->device);
        destroy_buffer((vulkan_device *)buffer->device, buffer->storage);
    }
    free(buffer->storage);
}

/* Copies from `source` into the buffer, or else from the buffer into `destination`. */
static spvforge_status copy(spvforge_buffer *buffer, size_t offset, size_t size, const char *source,
                            char *destination) {
    vulkan_device *gpu = (vulkan_device *)buffer->device;
    VkBuffer handle = ((vulkan_buffer *)buffer->storage)->buffer, staging = gpu->staging.buffer;
    for (size_t done = 0; done < size; done += STAGING_SIZE) {
        size_t part = size - done < STAGING_SIZE ? size - done : STAGING_SIZE;
        TRY(spvforge_vulkan_begin(gpu, part, 0));
        VkDeviceSize staged = spvforge_vulkan_stage(gpu, source ? source + done : NULL, part);
        if (source) {
            gpu->vkCmdCopyBuffer(gpu->commands, staging, handle, 1, &(VkBufferCopy){staged, offset + done, part});
        } else {
            gpu->vkCmdCopyBuffer(gpu->commands, handle, staging, 1, &(VkBufferCopy){offset + done, staged, part});
            TRY(spvforge_vulkan_finish(&gpu->base));
            memcpy(destination + done, (char *)gpu->staging.mapped + staged, part);
        }
    }
    return SPVFORGE_OK;
}

static spvforge_status write_buffer(spvforge_buffer *buffer, size_t offset, size_t size, const void *data) {
    return copy(buffer, offset, size, data, NULL);
}

static spvforge_status read_buffer(spvforge_buffer *buffer, size_t offset, size_t size, void *data) {
    return copy(buffer, offset, size, NULL, data);
}

static spvforge_status copy_buffer(spvforge_buffer *target, size_t target_offset, spvforge_buffer *source,
                                   size_t source_offset, size_t size) {
    vulkan_device *gpu = (vulkan_device *)target->device;
    const vulkan_buffer *from = source->storage, *to = target->storage;
    const VkBufferCopy range = {source_offset, target_offset, size};
    TRY(spvforge_vulkan_begin(gpu, 0, 0));
    gpu->vkCmdCopyBuffer(gpu->commands, from->buffer, to->buffer, 1, &range);
    return SPVFORGE_OK;
}

/* ---- Launches ---- */

static void bind_argument(vulkan_device *gpu, const spvforge_call *call, uint32_t i, const VkDescriptorSet *sets) {
    const spvforge_place *place = &call->code->places[i];
    VkDescriptorBufferInfo where;
    if (call->kernel->arguments[i].kind == SPVFORGE_BUFFER) {
        const vulkan_buffer *storage = ((const spvforge_buffer *)call->values[i])->storage;
        where = (VkDescriptorBufferInfo){storage->buffer, 0, storage->size};
    } else {
        VkDeviceSize offset = spvforge_vulkan_stage(gpu, call->values[i], (size_t)call->sizes[i]);
        where = (VkDescriptorBufferInfo){gpu->staging.buffer, offset, round_up(call->sizes[i], 4)};
    }
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = sets[place->set],
                                        .dstBinding = place->binding,
                                        .descriptorCount = 1,
                                        .descriptorType = descriptor_type(place),
                                        .pBufferInfo = &where};
    gpu->vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
}

static spvforge_status run(spvforge_device *device, const spvforge_call *call) {
    vulkan_device *gpu = (vulkan_device *)device;
    const spvforge_kernel *kernel = call->kernel;
    uint32_t bound = 0, most_uniform = gpu->properties.limits.maxUniformBufferRange;
    VkDeviceSize scalars = 0;
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        spvforge_storage storage = call->code->places[i].storage;
        bound += has_binding(&call->code->places[i]);
        if (kernel->arguments[i].kind != SPVFORGE_BUFFER) scalars += round_up(call->sizes[i], STAGING_ALIGNMENT);
        if (storage == SPVFORGE_UNIFORM_BUFFER && call->sizes[i] > most_uniform)
            return UNSUPPORTED("%s: the uniform buffer '%s' is above the limit of %u bytes",
                               kernel->name, kernel->arguments[i].name, most_uniform);
    }
    if (scalars > STAGING_SIZE)
        return UNSUPPORTED("%s: its scalars are above the limit of %d bytes", kernel->name, STAGING_SIZE);

    const vulkan_pipeline *made;
    TRY(spvforge_vulkan_pipeline(gpu, call, &made));
    TRY(spvforge_vulkan_begin(gpu, scalars, bound + made->set_count));
    VkDescriptorSet sets[MOST_SETS];
    const VkDescriptorSetAllocateInfo info = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, gpu->descriptor_pool, made->set_count, made->set_layouts};
    VK_TRY(vkAllocateDescriptorSets, gpu->device, &info, sets);
    for (uint32_t i = 0; i < kernel->argument_count; i++)
        if (has_binding(&call->code->places[i])) bind_argument(gpu, call, i, sets);

    uint32_t pushed = (uint32_t)round_up(call->code->push_constants_size, 4);
    gpu->vkCmdBindPipeline(gpu->commands, VK_PIPELINE_BIND_POINT_COMPUTE, made->pipeline);
    gpu->vkCmdBindDescriptorSets(gpu->commands, VK_PIPELINE_BIND_POINT_COMPUTE, made->layout, 0, made->set_count, sets,
                                 0, NULL);
    if (pushed)
        gpu->vkCmdPushConstants(gpu->commands, made->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed, call->constants);
    gpu->vkCmdDispatch(gpu->commands, call->grid[0], call->grid[1], call->grid[2]);
    return spvforge_vulkan_end_launch(gpu, call);
}

/* ---- What batches need ---- */

spvforge_status spvforge_vulkan_start(vulkan_device *gpu) {
    static const spvforge_back_end back_end = {
        allocate, release, write_buffer, read_buffer, copy_buffer, spvforge_vulkan_choose_code,
        run, spvforge_vulkan_finish, spvforge_vulkan_close,
    };
    gpu->base.back_end = &back_end;

    const VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = gpu->family};
    VK_TRY(vkCreateCommandPool, gpu->device, &pool, NULL, &gpu->command_pool);
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, MOST_DESCRIPTORS},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, MOST_DESCRIPTORS}};
    const VkDescriptorPoolCreateInfo descriptors = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                    .maxSets = MOST_DESCRIPTORS,
                                                    .poolSizeCount = COUNT(sizes),
                                                    .pPoolSizes = sizes};
    VK_TRY(vkCreateDescriptorPool, gpu->device, &descriptors, NULL, &gpu->descriptor_pool);
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VK_TRY(vkCreateFence, gpu->device, &fence, NULL, &gpu->fence);
    TRY(create_buffer(gpu, STAGING_SIZE, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                      VK_MEMORY_PROPERTY_HOST_CACHED_BIT, &gpu->staging));
    VK_TRY(vkMapMemory, gpu->device, gpu->staging.memory, 0, STAGING_SIZE, 0, &gpu->staging.mapped);
    return SPVFORGE_OK;
}

void spvforge_vulkan_stop(vulkan_device *gpu) {
    destroy_buffer(gpu, &gpu->staging);
    gpu->vkDestroyFence(gpu->device, gpu->fence, NULL);
    gpu->vkDestroyDescriptorPool(gpu->device, gpu->descriptor_pool, NULL);
    gpu->vkDestroyCommandPool(gpu->device, gpu->command_pool, NULL);
}
