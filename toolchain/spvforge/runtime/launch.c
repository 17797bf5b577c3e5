/* Checks a launch against the kernel's table, and puts it in the ABI of the code that the device chose. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

/* Extents stop growing here, past any buffer, so that their sums cannot overflow. */
#define FAR ((int64_t)1 << 55)

#define INVALID(format, ...) spvforge_fail(SPVFORGE_INVALID, "%s: " format, kernel->name, __VA_ARGS__)

static int64_t clamp(int64_t n) { return n > FAR ? FAR : n < -FAR ? -FAR : n; }

static int64_t times(int64_t count, int64_t step) {
    step = clamp(step);
    return count && llabs(step) > FAR / count ? (step < 0 ? -FAR : FAR) : count * step;
}

static int64_t resolve(int64_t stated, const int64_t **constants) {
    return stated == SPVFORGE_DYNAMIC ? *(*constants)++ : stated;
}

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
    if (!grid && !known[0]) return INVALID("%s", "the kernel has no known_grid_size, so it needs a grid");
    for (int d = 0; d < 3; d++) {
        call->grid[d] = grid ? grid[d] : known[d];
        call->block[d] = block ? block[d] : stated[d];
        if (known[0] && call->grid[d] != known[d])
            return INVALID("the grid must be its known_grid_size, %u x %u x %u", known[0], known[1], known[2]);
        if (kernel->size_ids[d] < 0 && call->block[d] != stated[d])
            return INVALID("the workgroup size in %c is fixed at %u", "xyz"[d], stated[d]);
        if (!call->block[d]) return INVALID("%s", "a workgroup size cannot be 0");
        for (int e = 0; e < d && kernel->size_ids[d] >= 0; e++)
            if (kernel->size_ids[e] == kernel->size_ids[d] && call->block[e] != call->block[d])
                return INVALID("the workgroup sizes in %c and %c are one constant, so they must be equal", "xyz"[e],
                               "xyz"[d]);
    }
    return SPVFORGE_OK;
}

static spvforge_status set_dynamic_memory(spvforge_call *call, const void *const *values) {
    const spvforge_kernel *kernel = call->kernel;
    const uint32_t *position = spvforge_property(kernel, kernel->codes, SPVFORGE_DYNAMIC_MEMORY);
    if (!position || !values || !values[*position]) return SPVFORGE_OK; /* check_values refuses a NULL */
    int32_t bytes;
    memcpy(&bytes, values[*position], sizeof bytes);
    if (bytes < 0) return INVALID("'%s' cannot be %" PRId32, kernel->arguments[*position].name, bytes);
    call->dynamic_memory = (uint32_t)bytes;
    return SPVFORGE_OK;
}

/* Every element that the memref's type describes must lie in the buffer, and have an index that fits. */
static spvforge_status check_extent(const spvforge_call *call, const spvforge_argument *argument, size_t bytes,
                                    const int64_t **constants) {
    const spvforge_kernel *kernel = call->kernel;
    const int64_t *sizes = *constants;
    int64_t count = 1;
    for (uint32_t d = 0; d < argument->rank; d++) {
        int64_t size = resolve(argument->shape[d], constants);
        if (size < 0) return INVALID("'%s' cannot have the size %" PRId64, argument->name, size);
        count = times(size, count);
    }
    int64_t lowest = clamp(resolve(argument->offset, constants));
    int64_t highest = argument->strides ? lowest : lowest + count - 1;
    for (uint32_t d = 0; argument->strides && d < argument->rank; d++) {
        int64_t size = resolve(argument->shape[d], &sizes);
        int64_t reach = times(size ? size - 1 : 0, resolve(argument->strides[d], constants));
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    if (!count) return SPVFORGE_OK;
    if (lowest < 0) return INVALID("'%s' reaches below the start of its buffer", argument->name);
    int64_t needed = times(highest + 1, argument->element_size);
    if ((uint64_t)needed > bytes)
        return INVALID("'%s' is a %s and needs %" PRId64 " bytes, but its buffer has %zu", argument->name,
                       argument->type, needed, bytes);
    if (call->code->index_bits == 32 && highest > INT32_MAX)
        return INVALID("'%s' has too many elements for an index of 32 bits", argument->name);
    return SPVFORGE_OK;
}

static spvforge_status check_values(const spvforge_device *device, const spvforge_call *call,
                                    const void *const *values, const int64_t *constants) {
    const spvforge_kernel *kernel = call->kernel;
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        const spvforge_argument *argument = &kernel->arguments[i];
        if (call->code->places[i].storage == SPVFORGE_UNUSED) continue;
        if (!values || !values[i]) return INVALID("'%s' is NULL", argument->name);
        if (argument->kind != SPVFORGE_BUFFER) continue;
        const spvforge_buffer *buffer = values[i];
        if (buffer->device != device) return INVALID("'%s' is a buffer of another device", argument->name);
        if (buffer->size < argument->fixed_size)
            return INVALID("'%s' needs %" PRIu64 " bytes, but its buffer has %zu", argument->name,
                           argument->fixed_size, buffer->size);
        if (argument->element_size) TRY(check_extent(call, argument, buffer->size, &constants));
        for (uint32_t j = 0; j < i; j++) {
            const spvforge_argument *other = &kernel->arguments[j];
            if (values[j] != buffer || call->code->places[j].storage == SPVFORGE_UNUSED) continue;
            if ((argument->no_alias || other->no_alias) && (argument->written || other->written))
                return INVALID("'%s' and '%s' must not be the same buffer", other->name, argument->name);
        }
    }
    return SPVFORGE_OK;
}

static spvforge_status put_index(const spvforge_call *call, int64_t index, void *place) {
    const spvforge_kernel *kernel = call->kernel;
    int32_t narrow = (int32_t)index;
    if (call->code->index_bits == 64) memcpy(place, &index, sizeof index);
    else if (narrow == index) memcpy(place, &narrow, sizeof narrow);
    else return INVALID("%" PRId64 " does not fit in an index of 32 bits", index);
    return SPVFORGE_OK;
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

spvforge_status spvforge_launch(spvforge_device *device, const spvforge_kernel *kernel, const uint32_t grid[3],
                                const uint32_t block[3], const void *const *values, const void *constants) {
    if (!device || !kernel) return spvforge_fail(SPVFORGE_INVALID, "the device or the kernel is NULL");
    TRY(spvforge_check_process(device));
    if (!is_understood(kernel))
        return spvforge_fail(SPVFORGE_INVALID, "the kernel's table is from another version of spvforge");
    if (!constants && (kernel->constant_count || kernel->push_block_size))
        return INVALID("%s", "the constants are NULL");
    spvforge_call call = {.kernel = kernel};
    TRY(set_geometry(&call, grid, block));
    TRY(set_dynamic_memory(&call, values));
    TRY(device->back_end->choose_code(device, &call));
    TRY(check_values(device, &call, values, constants));

    /* One allocation holds, in this order: sizes, indices, values and constants. */
    size_t count = kernel->argument_count;
    uint64_t *room = calloc(3 * count + call.code->push_constants_size / 8 + 1, sizeof *room);
    if (!room) return OUT_OF_MEMORY();
    call.values = (const void **)(room + 2 * count);
    call.constants = (unsigned char *)(room + 3 * count);
    spvforge_status status = pack(&call, values, constants, room, room + count);
    if (status == SPVFORGE_OK && call.grid[0] && call.grid[1] && call.grid[2])
        status = device->back_end->run(device, &call);
    free(room);
    return status;
}
