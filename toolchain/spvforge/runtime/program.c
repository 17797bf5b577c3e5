/* Runs programs: chooses the code for a device, checks a call against the table, and calls the compiled body. */
#include "program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXTRA_VALUES = 3 }; /* after the results: the constants, the sizes, and whether only those are wanted */

static uint32_t count_passed(const spvforge_program *program) {
    return program->argument_count + program->result_count;
}

static spvforge_status check_table(const spvforge_program *program) {
    if (!program) return spvforge_fail(SPVFORGE_INVALID, "the program is NULL");
    if (program->version == SPVFORGE_PROGRAM_VERSION) return SPVFORGE_OK;
    return spvforge_fail(SPVFORGE_INVALID, "the program's table is from another version of spvforge");
}

static const spvforge_program_code *first_code(const spvforge_program *program) {
    return program->cpu ? program->cpu : program->codes;
}

/* ---- States ---- */

static spvforge_status check_fit(spvforge_device *device, const spvforge_program_code *code) {
    for (uint32_t i = 0; i < code->kernel_count; i++)
        if (code->kernels[i]) TRY(spvforge_check_fit(device, code->kernels[i]));
    return SPVFORGE_OK;
}

static spvforge_status choose_code(spvforge_device *device, const spvforge_program *program,
                                   const spvforge_program_code **code) {
    if (device->is_cpu) {
        *code = program->cpu;
        return *code ? SPVFORGE_OK : UNSUPPORTED("%s has no CPU code: its library has cpu=False", program->name);
    }
    char reasons[MESSAGE_SIZE] = "";
    for (uint32_t i = 0; i < program->code_count; i++) {
        if (check_fit(device, *code = &program->codes[i]) == SPVFORGE_OK) return SPVFORGE_OK;
        const char *why = strstr(spvforge_error(), " its code"); /* without the kernel, which users do not know */
        size_t length = strlen(reasons);
        snprintf(reasons + length, sizeof reasons - length, "%s%s", i ? ";" : "", why ? why : spvforge_error());
    }
    return UNSUPPORTED("%s cannot run on %s:%s", program->name, device->name, reasons);
}

spvforge_status spvforge_new_state(spvforge_device *device, const spvforge_program *program, program_state **result) {
    const spvforge_program_code *code;
    TRY(choose_code(device, program, &code));
    program_state *state = *result = malloc(sizeof *state);
    if (!state) return OUT_OF_MEMORY();
    *state = (program_state){.services = spvforge_services(), .program = program, .code = code};
    state->device = state->launcher = device;
    state->values = calloc(count_passed(program) + EXTRA_VALUES, sizeof *state->values);
    state->passed = calloc(count_passed(program) + 1, sizeof *state->passed);
    state->sizes = calloc(program->size_count + 1, sizeof *state->sizes);
    if (state->values && state->passed && state->sizes) return SPVFORGE_OK;
    spvforge_free_state(state);
    *result = NULL;
    return OUT_OF_MEMORY();
}

void spvforge_free_state(program_state *state) {
    spvforge_free_buffers(state);
    for (uint32_t i = 0; state->passed && i < count_passed(state->program); i++)
        if (state->passed[i].copy_size) free(state->passed[i].memory);
    free(state->values);
    free(state->passed);
    free(state->sizes);
    free(state->loaded);
    free(state);
}

static void free_states(spvforge_device *device) {
    for (program_state *first; (first = device->programs); spvforge_free_state(first)) device->programs = first->next;
}

/* Each C file that includes a header which holds the table has a copy of that. */
static bool is_same(const spvforge_program *a, const spvforge_program *b) {
    return a == b || (first_code(a)->host == first_code(b)->host && !strcmp(a->name, b->name));
}

spvforge_status spvforge_find_state(spvforge_device *device, const spvforge_program *program, program_state **state) {
    if (!device) return spvforge_fail(SPVFORGE_INVALID, "the device is NULL");
    TRY(check_table(program));
    TRY(spvforge_check_process(device));
    for (*state = device->programs; *state; *state = (*state)->next)
        if (is_same((*state)->program, program)) return SPVFORGE_OK;
    TRY(spvforge_new_state(device, program, state));
    (*state)->next = device->programs;
    device->programs = *state;
    device->free_programs = free_states;
    return SPVFORGE_OK;
}

/* ---- Calls ---- */

/* The constants, and the first `count` values that are no buffers. */
static spvforge_status check_numbers(const spvforge_program *program, uint32_t index_bits, uint32_t count,
                                     const void *const *values, const int64_t *constants) {
    if (!constants && program->constant_count) return INVALID(program->name, "%s", "the constants are NULL");
    for (uint32_t i = 0; i < program->constant_count; i++)
        TRY(spvforge_check_index(program->name, index_bits, constants[i]));
    for (uint32_t i = 0; i < count; i++) {
        const spvforge_argument *argument = &program->arguments[i];
        if (argument->kind == SPVFORGE_BUFFER) continue;
        if (!values || !values[i]) return INVALID(program->name, "'%s' is NULL", argument->name);
        if (argument->kind == SPVFORGE_INDEX && i < program->argument_count)
            TRY(spvforge_check_index(program->name, index_bits, *(const int64_t *)values[i]));
    }
    return SPVFORGE_OK;
}

static bool is_dynamic(const spvforge_argument *argument) {
    for (uint32_t d = 0; d < argument->rank; d++)
        if (argument->shape[d] == SPVFORGE_DYNAMIC) return true;
    return false;
}

/* A buffer that is passed twice gets one handle, since it must have one copy on the host. */
static spvforge_status pass_buffer(program_state *state, uint32_t position, const void *const *values,
                                   const int64_t **constants) {
    const spvforge_program *program = state->program;
    const spvforge_argument *argument = &program->arguments[position];
    spvforge_buffer *buffer = values ? (spvforge_buffer *)values[position] : NULL;
    bool is_result = position >= program->argument_count;
    state->values[position] = NULL;
    if (!buffer && is_result && state->makes_results) return SPVFORGE_OK;
    if (!buffer) return INVALID(program->name, "'%s' is NULL", argument->name);
    if (buffer->device != state->device)
        return INVALID(program->name, "'%s' is a buffer of another device", argument->name);
    size_t used = 0;
    if (!is_result || !is_dynamic(argument))
        TRY(spvforge_check_extent(program->name, state->code->index_bits, argument, is_result, buffer->size, constants,
                                  &used));
    handle *own = &state->passed[position], *passed = own;
    for (uint32_t i = 0; i < position; i++) {
        if (values[i] != buffer || program->arguments[i].kind != SPVFORGE_BUFFER) continue;
        TRY(spvforge_check_apart(program->name, &program->arguments[i], argument));
        passed = (handle *)state->values[i];
    }
    if (passed == own) {
        void *memory = state->device->is_cpu ? buffer->memory : own->memory;
        *own = (handle){SHARED, memory, buffer, .copy_size = own->copy_size, .device_is_newer = true};
    }
    if (used > passed->size) passed->size = used;
    state->values[position] = passed;
    return SPVFORGE_OK;
}

static spvforge_status pass_values(program_state *state, const void *const *values, const int64_t *constants) {
    static const int32_t is_query = 0;
    uint32_t count = count_passed(state->program);
    TRY(check_numbers(state->program, state->code->index_bits, count, values, constants));
    state->values[count] = constants;
    state->values[count + 1] = state->sizes;
    state->values[count + 2] = &is_query;
    for (uint32_t i = 0; i < count; i++) {
        if (state->program->arguments[i].kind == SPVFORGE_BUFFER) TRY(pass_buffer(state, i, values, &constants));
        else state->values[i] = values[i];
    }
    return SPVFORGE_OK;
}

/* Also after a failure, so that a memref holds the same on each device. */
static spvforge_status upload_passed(program_state *state) {
    for (uint32_t i = 0; i < count_passed(state->program); i++)
        if (state->program->arguments[i].kind == SPVFORGE_BUFFER && state->values[i])
            TRY(spvforge_upload((handle *)state->values[i]));
    return SPVFORGE_OK;
}

spvforge_status spvforge_run_state(program_state *state, const void *const *values, const int64_t *constants,
                                   int64_t *sizes) {
    spvforge_drop_references(state);
    TRY(pass_values(state, values, constants));
    TRY(spvforge_find_weights(state));
    bool has_failed = state->code->host(state) != 0;
    TRY(upload_passed(state));
    if (has_failed) return state->status;
    TRY(state->device->back_end->flush(state->device)); /* Each run then has the same batches, which are replayed. */
    if (sizes) memcpy(sizes, state->sizes, state->program->size_count * sizeof *sizes);
    return SPVFORGE_OK;
}

spvforge_status spvforge_run(spvforge_device *device, const spvforge_program *program, const void *const *values,
                             const int64_t *constants, int64_t *sizes) {
    program_state *state;
    TRY(spvforge_find_state(device, program, &state));
    return spvforge_run_state(state, values, constants, sizes);
}

spvforge_status spvforge_result_sizes(const spvforge_program *program, const void *const *values,
                                      const int64_t *constants, int64_t *sizes) {
    static const int32_t is_query = 1;
    TRY(check_table(program));
    if (!program->has_sizes) return INVALID(program->name, "%s", "the sizes of its results depend on data");
    if (!sizes) return INVALID(program->name, "%s", "the place for the sizes is NULL");
    TRY(check_numbers(program, first_code(program)->index_bits, program->argument_count, values, constants));
    uint32_t count = count_passed(program);
    const void *few[32] = {0}, **all = few;
    if (count + EXTRA_VALUES > COUNT(few) && !(all = calloc(count + EXTRA_VALUES, sizeof *all))) return OUT_OF_MEMORY();
    for (uint32_t i = 0; i < program->argument_count; i++)
        if (program->arguments[i].kind != SPVFORGE_BUFFER) all[i] = values[i];
    all[count] = constants;
    all[count + 1] = sizes;
    all[count + 2] = &is_query;
    program_state query = {.services = spvforge_services(), .values = all, .program = program};
    first_code(program)->host(&query);
    if (all != few) free(all);
    for (uint32_t i = 0; query.status == SPVFORGE_OK && i < program->size_count; i++)
        if (sizes[i] < 0) return INVALID(program->name, "a result would have the size %" PRId64, sizes[i]);
    return query.status;
}
