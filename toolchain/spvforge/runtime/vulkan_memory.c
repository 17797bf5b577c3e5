/* Cuts buffers out of a few large blocks of device memory, each of which is one VkBuffer.
 *
 * A range that is given back can be taken again at once: commands are ordered by the ranges that they touch, so its
 * next user waits for its last. Only a whole block must stay until the device is idle. */
#include <stdlib.h>

#include "vulkan_device.h"

enum {
    USAGE = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
            VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    LEAST_BLOCK = 4 << 20,
    MOST_SHARED_BLOCK = 64 << 20, /* A larger one is for one buffer. */
    MOST_IDLE = 256 << 20         /* bytes in blocks that hold nothing */
};

/* The first memory type with all of `flags`, or VK_MAX_MEMORY_TYPES. */
static uint32_t memory_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                            VkMemoryPropertyFlags flags) {
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++)
        if (allowed >> i & 1 && (memory->memoryTypes[i].propertyFlags & flags) == flags) return i;
    return VK_MAX_MEMORY_TYPES;
}

spvforge_status spvforge_vulkan_allocate(vulkan_device *gpu, VkDeviceSize size, VkMemoryPropertyFlags required,
                                         VkMemoryPropertyFlags preferred, vulkan_allocation *result) {
    if (gpu->allocations >= gpu->properties.limits.maxMemoryAllocationCount)
        return spvforge_fail(SPVFORGE_NO_MEMORY, "%s holds at most %u allocations", gpu->base.name, gpu->allocations);
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = USAGE};
    vulkan_allocation made = {.size = size};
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
    VkResult bound = gpu->vkBindBufferMemory(gpu->device, made.buffer, made.memory, 0);
    if (bound == VK_SUCCESS) *result = made;
    else spvforge_vulkan_free(gpu, &made);
    return spvforge_vulkan_status("vkBindBufferMemory", bound);
}

void spvforge_vulkan_free(vulkan_device *gpu, const vulkan_allocation *allocation) {
    if (!allocation->memory) return;
    gpu->vkDestroyBuffer(gpu->device, allocation->buffer, NULL);
    gpu->vkFreeMemory(gpu->device, allocation->memory, NULL);
    gpu->allocations--;
}

/* ---- Blocks ---- */

static bool is_idle(const vulkan_block *block) {
    return block->gaps && block->gaps->range.size == block->allocation.size;
}

static VkDeviceSize count_bytes(const vulkan_device *gpu, bool only_idle) {
    VkDeviceSize bytes = 0;
    for (const vulkan_block *block = gpu->blocks; block; block = block->next)
        if (!only_idle || is_idle(block)) bytes += block->allocation.size;
    return bytes;
}

static spvforge_status add_block(vulkan_device *gpu, VkDeviceSize size) {
    vulkan_block *block = calloc(1, sizeof *block), **last = &gpu->blocks;
    vulkan_buffer *gap = malloc(sizeof *gap);
    spvforge_status status = block && gap ? SPVFORGE_OK : OUT_OF_MEMORY();
    if (status == SPVFORGE_OK)
        status = spvforge_vulkan_allocate(gpu, size, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &block->allocation);
    if (status != SPVFORGE_OK) {
        free(block);
        free(gap);
        return status;
    }
    *gap = (vulkan_buffer){{block->allocation.buffer, 0, size}, block, NULL};
    block->gaps = gap;
    while (*last) last = &(*last)->next;
    *last = block;
    return SPVFORGE_OK;
}

void spvforge_vulkan_free_idle_blocks(vulkan_device *gpu) {
    for (vulkan_block **link = &gpu->blocks, *block; (block = *link);) {
        if (!is_idle(block)) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        spvforge_vulkan_free(gpu, &block->allocation);
        free(block->gaps);
        free(block);
    }
}

bool spvforge_vulkan_has_much_idle(const vulkan_device *gpu) { return count_bytes(gpu, true) > MOST_IDLE; }

/* Blocks double in size, so that a device with little on it stays small. */
static spvforge_status grow(vulkan_device *gpu, VkDeviceSize room) {
    if (spvforge_vulkan_has_much_idle(gpu)) TRY(spvforge_vulkan_finish(&gpu->base));
    VkDeviceSize held = count_bytes(gpu, false);
    VkDeviceSize usual = held < LEAST_BLOCK ? LEAST_BLOCK : held > MOST_SHARED_BLOCK ? MOST_SHARED_BLOCK : held;
    if (add_block(gpu, room > usual ? room : usual) == SPVFORGE_OK) return SPVFORGE_OK;
    TRY(spvforge_vulkan_start_afresh(gpu));
    spvforge_vulkan_free_idle_blocks(gpu);
    return add_block(gpu, room);
}

/* ---- Ranges ---- */

static bool cut(vulkan_block *block, VkDeviceSize size, vulkan_buffer *taken) {
    VkDeviceSize room = round_up(size, OFFSET_ALIGNMENT), whole = block->allocation.size;
    if (whole > MOST_SHARED_BLOCK && room < whole / 2) return false;
    for (vulkan_buffer **link = &block->gaps, *gap; (gap = *link); link = &gap->next) {
        if (gap->range.size < room) continue;
        *taken = (vulkan_buffer){{gap->range.buffer, gap->range.offset, size}, block, NULL};
        gap->range.offset += room;
        if (!(gap->range.size -= room)) {
            *link = gap->next;
            free(gap);
        }
        return true;
    }
    return false;
}

spvforge_status spvforge_vulkan_take(vulkan_device *gpu, VkDeviceSize size, vulkan_buffer *taken) {
    for (;;) {
        for (vulkan_block *block = gpu->blocks; block; block = block->next)
            if (cut(block, size, taken)) return SPVFORGE_OK;
        TRY(grow(gpu, round_up(size, OFFSET_ALIGNMENT)));
    }
}

static void join_next(vulkan_buffer *gap) {
    vulkan_buffer *next = gap->next;
    if (!next || gap->range.offset + gap->range.size != next->range.offset) return;
    gap->range.size += next->range.size;
    gap->next = next->next;
    free(next);
}

void spvforge_vulkan_give_back(vulkan_buffer *gap) {
    vulkan_buffer **link = &gap->block->gaps, *before = NULL;
    while (*link && (*link)->range.offset < gap->range.offset) link = &(before = *link)->next;
    gap->range.size = round_up(gap->range.size, OFFSET_ALIGNMENT);
    gap->next = *link;
    *link = gap;
    join_next(gap);
    if (before) join_next(before);
}
