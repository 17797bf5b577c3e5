/* The services of program.h.
 *
 * On a GPU the host works on a copy of a buffer. Whichever side wrote last is newer, and the other catches up only when
 * it needs the buffer. So the host waits for the device only to read what a kernel may have written. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

/* Like TRY, in a function that gives a pointer. */
#define SERVE(call)                                                \
    do {                                                           \
        if ((state->status = (call)) != SPVFORGE_OK) return NULL;  \
    } while (0)

enum { COPY_SLACK = 64, LEAST_IN_ARENA = 16 << 10 };

spvforge_status spvforge_upload(handle *buffer) {
    if (buffer->host_is_newer) TRY(spvforge_write(buffer->buffer, 0, buffer->size, buffer->memory));
    buffer->host_is_newer = false;
    return SPVFORGE_OK;
}

static handle *allocate(program_state *state, uint64_t size) {
    handle *taken;
    bool suits_arena = state->device->is_cpu && !state->setting_up && size >= LEAST_IN_ARENA;
    if (suits_arena && size <= MOST_BUFFER_BYTES) SERVE(spvforge_take_from_arena(state, (size_t)size, &taken));
    else SERVE(spvforge_take_buffer(state, size, &taken));
    return taken;
}

static handle *borrow(program_state *state, const void *data, uint64_t size) {
    handle *lent;
    if (state->device->is_cpu) {
        SERVE(spvforge_lend_memory(state, data, (size_t)size, &lent));
        return lent;
    }
    SERVE(spvforge_take_buffer(state, size, &lent));
    SERVE(spvforge_write(lent->buffer, 0, lent->size, data));
    lent->device_is_newer = true;
    return lent;
}

static handle *result(program_state *state, uint32_t position, uint64_t size) {
    handle *given = (handle *)state->values[position];
    const spvforge_argument *described = &state->program->arguments[position];
    if (!given) {
        SERVE(spvforge_take_buffer(state, size, &given));
        state->values[position] = given;
        given->references = SHARED;
    } else if (size > given->buffer->size) {
        SERVE(INVALID(state->program->name, "'%s' is a %s and needs %" PRIu64 " bytes, but its buffer has %zu",
                      described->name, described->type, size, given->buffer->size));
    }
    given->size = (size_t)size;
    given->device_is_newer = false;
    return given;
}

static void *copy(program_state *state, handle *target, handle *source, uint64_t size) {
    if (target == source || !size) return state;
    if (state->device->is_cpu) return memmove(target->memory, source->memory, (size_t)size);
    SERVE(spvforge_upload(source));
    SERVE(spvforge_upload(target));
    SERVE(spvforge_copy(target->buffer, 0, source->buffer, 0, (size_t)size));
    target->device_is_newer = true;
    return state;
}

static handle *unique(program_state *state, handle *shared, uint64_t size) {
    if (shared->references == 1) return shared;
    shared->references--;
    handle *own = allocate(state, size);
    return own && copy(state, own, shared, size) ? own : NULL;
}

static void *map(program_state *state, handle *buffer, uint32_t writes) {
    if (buffer->copy_size < buffer->size + COPY_SLACK) {
        void *larger = calloc(buffer->size + COPY_SLACK, 1);
        if (!larger) SERVE(OUT_OF_MEMORY());
        free(buffer->memory); /* It is from an earlier use of the handle. */
        buffer->memory = larger;
        buffer->copy_size = buffer->size + COPY_SLACK;
    }
    if (buffer->device_is_newer) SERVE(spvforge_read(buffer->buffer, 0, buffer->size, buffer->memory));
    buffer->device_is_newer = false;
    if (writes) buffer->host_is_newer = true;
    return buffer->memory;
}

static bool is_empty(const uint32_t geometry[6]) {
    return !(geometry[0] && geometry[1] && geometry[2] && geometry[3] && geometry[4] && geometry[5]);
}

static spvforge_status check_interruption(const spvforge_device *device) {
    return device->is_interrupted && device->is_interrupted() ? INTERRUPTED() : SPVFORGE_OK;
}

static void *launch(program_state *state, uint32_t number, const uint32_t geometry[6], void **args) {
    const spvforge_kernel *kernel = state->code->kernels[number];
    SERVE(check_interruption(state->launcher));
    if (is_empty(geometry)) return state;
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        if (kernel->arguments[i].kind != SPVFORGE_BUFFER) continue;
        handle *passed = args[i];
        if (passed) {
            SERVE(spvforge_upload(passed));
            passed->device_is_newer |= kernel->arguments[i].written;
        } else { /* The kernel does not reach it, but its binding needs some buffer. */
            SERVE(spvforge_take_buffer(state, 0, &passed));
            passed->references = 0;
        }
        args[i] = passed->buffer;
    }
    SERVE(spvforge_launch_own(state->launcher, kernel, geometry, geometry + 3, (const void *const *)args));
    return state;
}

static void *spread(program_state *state, spvforge_range *range, const uint32_t geometry[6], void **args,
                    uint64_t work) {
    SERVE(check_interruption(state->launcher));
    if (is_empty(geometry)) return state;
    SERVE(spvforge_cpu_spread(state->launcher, state->program->name, range, geometry, args, work));
    return state;
}

static void *keep(program_state *state, handle **handles, uint32_t count) {
    SERVE(spvforge_keep_buffers(state, handles, count));
    if (!state->device->is_cpu) { /* It has its own copy, so nothing reads the weights again. */
        free(state->loaded);
        state->loaded = NULL;
    }
    return state;
}

static void *fail(program_state *state, const char *message) {
    state->status = INVALID(state->program->name, "%s", message);
    return NULL;
}

program_services spvforge_services(void) {
    return (program_services){allocate, borrow, result, unique, map, copy, launch, spread, keep, fail};
}
