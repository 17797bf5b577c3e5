/* Checks a launch against the kernel's table, and puts it in the ABI of the code that the device chose. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

/* To pass over a property could give a wrong result. */
static bool is_understood(const spvforge_kernel *kernel) {
    if (kernel->version != SPVFORGE_RUNTIME_VERSION && kernel->version != SPVFORGE_VERSION_WITH_PROPERTIES)
        return false;
    for (uint32_t i = 0; i < kernel->code_count; i++)
        for (const uint32_t *at = spvforge_properties(kernel, &kernel->codes[i]); at[0]; at += 2 + at[1])
            if (at[0] > LAST_PROPERTY) return false;
    return true;
}

static spvforge_status set_geometry(spvforge_call *call, const uint32_t *grid, const uint32_t *block) {
    const spvforge_kernel *kernel = call->kernel;
    const uint32_t *known = kernel->known_grid, *stated = kernel->workgroup_size;
    if (!grid && !known[0]) return INVALID(kernel->name, "%s", "the kernel has no known_grid_size, so it needs a grid");
    for (int d = 0; d < 3; d++) {
        call->grid[d] = grid ? grid[d] : known[d];
        call->block[d] = block ? block[d] : stated[d];
        if (known[0] && call->grid[d] != known[d])
            return INVALID(kernel->name, "the grid must be its known_grid_size, %u x %u x %u", known[0], known[1],
                           known[2]);
        if (kernel->size_ids[d] < 0 && call->block[d] != stated[d])
            return INVALID(kernel->name, "the workgroup size in %c is fixed at %u", "xyz"[d], stated[d]);
        if (!call->block[d]) return INVALID(kernel->name, "%s", "a workgroup size cannot be 0");
        for (int e = 0; e < d && kernel->size_ids[d] >= 0; e++)
            if (kernel->size_ids[e] == kernel->size_ids[d] && call->block[e] != call->block[d])
                return INVALID(kernel->name, "the workgroup sizes in %c and %c are one constant, so they must be equal",
                               "xyz"[e], "xyz"[d]);
    }
    return SPVFORGE_OK;
}

static spvforge_status add_memory(spvforge_call *call, uint32_t number, const void *const *values, uint32_t position) {
    const spvforge_kernel *kernel = call->kernel;
    if (!values || !values[position]) return SPVFORGE_OK; /* check_values refuses a NULL */
    int32_t bytes;
    memcpy(&bytes, values[position], sizeof bytes);
    if (bytes < 0) return INVALID(kernel->name, "'%s' cannot be %" PRId32, kernel->arguments[position].name, bytes);
    call->memories[number] = (uint32_t)bytes;
    call->dynamic_memory += ((uint64_t)bytes + 3) / 4 * 4;
    return SPVFORGE_OK;
}

static spvforge_status set_dynamic_memory(spvforge_call *call, const void *const *values) {
    const spvforge_kernel *kernel = call->kernel;
    const uint32_t *shared = spvforge_property(kernel, kernel->codes, SPVFORGE_DYNAMIC_MEMORY);
    const uint32_t *local = spvforge_property(kernel, kernel->codes, SPVFORGE_WORKGROUP_ARGUMENTS);
    for (uint32_t i = 0; local && 2 * i < local[-1]; i++) TRY(add_memory(call, i, values, local[2 * i]));
    return shared ? add_memory(call, 0, values, *shared) : SPVFORGE_OK;
}

static spvforge_status check_values(const spvforge_device *device, const spvforge_call *call,
                                    const void *const *values, const int64_t *constants) {
    const spvforge_kernel *kernel = call->kernel;
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        const spvforge_argument *argument = &kernel->arguments[i];
        if (call->code->places[i].storage == SPVFORGE_UNUSED) continue;
        if (!values || !values[i]) return INVALID(kernel->name, "'%s' is NULL", argument->name);
        if (argument->kind != SPVFORGE_BUFFER) continue;
        const spvforge_buffer *buffer = values[i];
        if (buffer->device != device)
            return INVALID(kernel->name, "'%s' is a buffer of another device", argument->name);
        if (buffer->size < argument->fixed_size)
            return INVALID(kernel->name, "'%s' needs %" PRIu64 " bytes, but its buffer has %zu", argument->name,
                           argument->fixed_size, buffer->size);
        size_t used;
        if (argument->element_size)
            TRY(spvforge_check_extent(kernel->name, call->code->index_bits, argument, false, buffer->size, &constants,
                                      &used));
        for (uint32_t j = 0; j < i; j++)
            if (values[j] == buffer && call->code->places[j].storage != SPVFORGE_UNUSED)
                TRY(spvforge_check_apart(kernel->name, &kernel->arguments[j], argument));
    }
    return SPVFORGE_OK;
}

static spvforge_status put_index(const spvforge_call *call, int64_t index, void *place) {
    int32_t narrow = (int32_t)index;
    if (call->code->index_bits == 64) memcpy(place, &index, sizeof index);
    else memcpy(place, &narrow, sizeof narrow);
    return spvforge_check_index(call->kernel->name, call->code->index_bits, index);
}

/* `sizes` and `indices` have room for each argument. */
static spvforge_status pack(spvforge_call *call, const void *const *values, const void *constants, uint64_t *sizes,
                            uint64_t *indices) {
    const spvforge_kernel *kernel = call->kernel;
    size_t width = call->code->index_bits / 8;
    if (kernel->push_block_size) memcpy(call->constants, constants, kernel->push_block_size);
    for (uint32_t i = 0; i < kernel->constant_count; i++)
        TRY(put_index(call, ((const int64_t *)constants)[i], call->constants + i * width));
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        const spvforge_argument *argument = &kernel->arguments[i];
        const spvforge_place *place = &call->code->places[i];
        if (place->storage == SPVFORGE_UNUSED) continue;
        call->values[i] = values[i];
        sizes[i] = argument->element_size;
        if (argument->kind == SPVFORGE_BUFFER) sizes[i] = ((const spvforge_buffer *)values[i])->size;
        if (argument->kind == SPVFORGE_INDEX) {
            TRY(put_index(call, *(const int64_t *)values[i], &indices[i]));
            call->values[i] = &indices[i];
            sizes[i] = width;
        }
        if (place->storage == SPVFORGE_PUSH_CONSTANT)
            memcpy(call->constants + place->byte_offset, call->values[i], (size_t)sizes[i]);
    }
    call->sizes = sizes;
    return SPVFORGE_OK;
}

static spvforge_status pack_and_run(spvforge_device *device, spvforge_call *call, const void *const *values,
                                    const void *constants) {
    /* One array holds, in this order: sizes, indices, values and constants. */
    size_t count = call->kernel->argument_count, length = 3 * count + call->code->push_constants_size / 8 + 1;
    uint64_t *room = device->launch_room;
    if (length > device->launch_room_length) {
        if (!(room = realloc(room, length * sizeof *room))) return OUT_OF_MEMORY();
        device->launch_room = room;
        device->launch_room_length = length;
    }
    memset(room, 0, length * sizeof *room);
    call->values = (const void **)(room + 2 * count);
    call->constants = (unsigned char *)(room + 3 * count);
    TRY(pack(call, values, constants, room, room + count));
    return call->grid[0] && call->grid[1] && call->grid[2] ? device->back_end->run(device, call) : SPVFORGE_OK;
}

static spvforge_status prepare(spvforge_device *device, spvforge_call *call, const uint32_t *grid,
                               const uint32_t *block, const void *const *values) {
    if (!is_understood(call->kernel))
        return spvforge_fail(SPVFORGE_INVALID, "the kernel's table is from another version of spvforge");
    for (uint32_t i = 0; i < call->kernel->code_count; i++)
        if (spvforge_property(call->kernel, &call->kernel->codes[i], SPVFORGE_DESCRIPTORS))
            return UNSUPPORTED("only your own Vulkan code can launch %s; its header says why", call->kernel->name);
    TRY(set_geometry(call, grid, block));
    TRY(set_dynamic_memory(call, values));
    return device->back_end->choose_code(device, call);
}

spvforge_status spvforge_launch(spvforge_device *device, const spvforge_kernel *kernel, const uint32_t grid[3],
                                const uint32_t block[3], const void *const *values, const void *constants) {
    if (!device || !kernel) return spvforge_fail(SPVFORGE_INVALID, "the device or the kernel is NULL");
    TRY(spvforge_check_process(device));
    spvforge_call call = {.kernel = kernel};
    TRY(prepare(device, &call, grid, block, values));
    if (!constants && (kernel->constant_count || kernel->push_block_size))
        return INVALID(kernel->name, "%s", "the constants are NULL");
    TRY(check_values(device, &call, values, constants));
    return pack_and_run(device, &call, values, constants);
}

spvforge_status spvforge_check_fit(spvforge_device *device, const spvforge_kernel *kernel) {
    const uint32_t grid[3] = {1, 1, 1};
    spvforge_call call = {.kernel = kernel};
    return prepare(device, &call, grid, NULL, NULL);
}

spvforge_status spvforge_launch_own(spvforge_device *device, const spvforge_kernel *kernel, const uint32_t grid[3],
                                    const uint32_t block[3], const void *const *values) {
    spvforge_call call = {.kernel = kernel};
    TRY(prepare(device, &call, grid, block, values));
    return pack_and_run(device, &call, values, NULL);
}
