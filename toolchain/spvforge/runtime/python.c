/* What `spvforge.load` needs beyond the public functions. Only its build of the runtime has this file. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdlib.h>

#include "program.h"
#include "threads_api.h"

/* python_profile.c */
INTERNAL void spvforge_python_time_launches(program_state *state);

enum { POLL_NANOSECONDS = 100000000 };

/* PyEval_SaveThread, PyEval_RestoreThread and PyErr_CheckSignals. */
static void *(*save_thread)(void);
static void (*restore_thread)(void *);
static int (*check_signals)(void);

/* Of the main thread, which alone handles signals. */
static void *main_thread;
static uint64_t next_poll;

void spvforge_python_start(void *(*save)(void), void (*restore)(void *), int (*check)(void)) {
    save_thread = save;
    restore_thread = restore;
    check_signals = check;
}

/* An exception of a signal's handler stays set, and ctypes raises it when the run has returned. */
static bool is_interrupted(void) {
    if (nanoseconds() < next_poll) return false;
    void *thread = main_thread;
    restore_thread(thread);
    bool has_raised = check_signals() != 0;
    main_thread = save_thread();
    next_poll = nanoseconds() + POLL_NANOSECONDS;
    return has_raised;
}

/* Its threads start when they are first needed. */
spvforge_status spvforge_python_open_cpu(unsigned threads, spvforge_device **device) {
    return spvforge_cpu_new(threads, device);
}

/* A state of its own, with room to describe the caller's arrays as buffers. */
typedef struct {
    program_state *state;
    spvforge_device *own_device;
    const void **values;
    spvforge_buffer arrays[];
} instance;

void spvforge_python_free(instance *made) {
    if (made->state) spvforge_free_state(made->state);
    spvforge_close(made->own_device);
    free(made->values);
    free(made);
}

/* Without a device it is for the CPU. With `owns_weights` nothing else reads them. */
spvforge_status spvforge_python_new(spvforge_device *device, const spvforge_program *program, const void *weights,
                                    size_t size, int owns_weights, instance **result) {
    size_t count = program->argument_count + program->result_count;
    instance *made = *result = calloc(1, sizeof *made + count * sizeof made->arrays[0]);
    if (!made) return OUT_OF_MEMORY();
    made->values = calloc(count + 1, sizeof *made->values);
    spvforge_status status = made->values ? SPVFORGE_OK : OUT_OF_MEMORY();
    if (status == SPVFORGE_OK && !device) status = spvforge_cpu_new(1, &made->own_device);
    if (status == SPVFORGE_OK) status = spvforge_new_state(device ? device : made->own_device, program, &made->state);
    if (status == SPVFORGE_OK && program->weights) status = spvforge_set_weights(made->state, weights, size);
    if (status != SPVFORGE_OK) {
        spvforge_python_free(made);
        return status;
    }
    made->state->makes_results = true;
    made->state->owns_weights = owns_weights && program->weights;
    return SPVFORGE_OK;
}

/* For a forked child, in which `old` is neither used nor freed. Its weights may be too few for another set-up. */
spvforge_status spvforge_python_inherit(instance *made, const instance *old) {
    made->state->kept = old->state->kept;
    return SPVFORGE_OK;
}

/* Arguments that start at one place are one buffer. A result has no address if the run is to make it. */
static const void *const *describe_arrays(instance *made, const void *const *addresses, const uint64_t *bytes) {
    const spvforge_program *program = made->state->program;
    for (uint32_t i = 0; i < program->argument_count + program->result_count; i++) {
        const spvforge_argument *argument = &program->arguments[i];
        made->values[i] = addresses[i];
        if (argument->kind != SPVFORGE_BUFFER || (!addresses[i] && i >= program->argument_count)) continue;
        spvforge_buffer *array = &made->arrays[i];
        *array = (spvforge_buffer){.device = made->state->device, .memory = (char *)addresses[i]};
        for (uint32_t j = 0; j < i && !argument->no_alias; j++)
            if (addresses[j] == addresses[i] && program->arguments[j].kind == SPVFORGE_BUFFER &&
                !program->arguments[j].no_alias)
                array = (spvforge_buffer *)made->values[j];
        if (bytes[i] > array->size) array->size = (size_t)bytes[i];
        made->values[i] = array;
    }
    return made->values;
}

/* Called with the GIL. On the CPU `values` has the addresses of arrays and `bytes` their sizes, and the kernels run on
 * the threads of the device `threads`. */
spvforge_status spvforge_python_run(instance *made, spvforge_device *threads, const void *const *values,
                                    const uint64_t *bytes, const int64_t *constants, int64_t *sizes,
                                    int is_main_thread) {
    spvforge_device *device = made->state->launcher = threads ? threads : made->state->device;
    void *thread = save_thread();
    if (is_main_thread) {
        main_thread = thread;
        next_poll = nanoseconds() + POLL_NANOSECONDS;
    }
    device->is_interrupted = is_main_thread ? is_interrupted : NULL;
    spvforge_python_time_launches(made->state);
    if (device->is_cpu) values = describe_arrays(made, values, bytes);
    spvforge_status status = spvforge_run_state(made->state, values, constants, sizes);
    restore_thread(thread);
    return status;
}

/* A result that the last run made. */
spvforge_status spvforge_python_result(instance *made, uint32_t position, spvforge_buffer **buffer) {
    *buffer = ((const handle *)made->state->values[position])->buffer;
    return SPVFORGE_OK;
}
