/* Finds a program's weights, and checks that they were written for its code. docs/programs.md has their format. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for madvise */
#endif
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>

static void discard_pages(uintptr_t start, uintptr_t end) {
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), first = (start + page - 1) / page, last = end / page;
    if (first < last) madvise((void *)(first * page), (last - first) * page, MADV_DONTNEED);
}
#else
static void discard_pages(uintptr_t start, uintptr_t end) { (void)start, (void)end; }
#endif

enum { HEADER_SIZE = 64, ALIGNMENT = 64, LEAST_ALIGNMENT = 16 };

/* `size` is that of the whole, of which only the header is read. */
static spvforge_status check(const spvforge_program *program, const char *origin, const unsigned char *header,
                             uint64_t size) {
    if (!program->weights) return INVALID(program->name, "%s", "it has no weights");
    if (size < HEADER_SIZE || memcmp(header, "SPFW\1\0\0\0", 8))
        return INVALID(program->name, "%s is not a file of weights that this runtime can read", origin);
    if (memcmp(header + 16, program->weights->layout, sizeof program->weights->layout))
        return INVALID(program->name, "%s was written for another program", origin);
    if (size < program->weights->size) return INVALID(program->name, "%s is cut short", origin);
    return SPVFORGE_OK;
}

static void replace(program_state *state, const unsigned char *weights, void *loaded) {
    spvforge_free_buffers(state);
    free(state->loaded);
    state->weights = weights;
    state->loaded = loaded;
    state->owns_weights = loaded != NULL;
}

void spvforge_discard_weights(const program_state *state, const handle *unused) {
    uintptr_t start = (uintptr_t)unused->memory, end = start + unused->size;
    if (!state->owns_weights || start - (uintptr_t)state->weights >= state->program->weights->size) return;
    for (const handle *each = state->apart; each; each = each->next)
        if (each->is_kept && (uintptr_t)each->memory < end && start < (uintptr_t)each->memory + each->size) return;
    discard_pages(start, end);
}

static spvforge_status read_file(program_state *state, const char *path, FILE *file) {
    const spvforge_program *program = state->program;
    unsigned char header[HEADER_SIZE];
    bool is_whole = fread(header, 1, sizeof header, file) == sizeof header;
    TRY(check(program, path, header, is_whole ? UINT64_MAX : 0));
    size_t size = (size_t)program->weights->size;
    unsigned char *loaded = size == program->weights->size ? malloc(size + ALIGNMENT) : NULL;
    if (!loaded) return OUT_OF_MEMORY();
    unsigned char *start = loaded + (ALIGNMENT - (uintptr_t)loaded % ALIGNMENT) % ALIGNMENT;
    memcpy(start, header, sizeof header);
    size_t found = HEADER_SIZE + fread(start + HEADER_SIZE, 1, size - HEADER_SIZE, file);
    spvforge_status status = check(program, path, header, found);
    if (status == SPVFORGE_OK) replace(state, start, loaded);
    else free(loaded);
    return status;
}

static spvforge_status load(program_state *state, const char *path, const char *advice) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return INVALID(state->program->name, "cannot read its weights from %s: %s%s", path, strerror(errno), advice);
    spvforge_status status = read_file(state, path, file);
    fclose(file);
    return status;
}

spvforge_status spvforge_set_weights(program_state *state, const void *data, size_t size) {
    if (!data || (uintptr_t)data % LEAST_ALIGNMENT)
        return INVALID(state->program->name, "weights need an address that is a multiple of %d", LEAST_ALIGNMENT);
    TRY(check(state->program, "the data", data, size));
    replace(state, data, NULL);
    return SPVFORGE_OK;
}

spvforge_status spvforge_find_weights(program_state *state) {
    const spvforge_weights *weights = state->program->weights;
    if (!weights || state->weights) return SPVFORGE_OK;
    if (weights->embedded) return spvforge_set_weights(state, weights->embedded, (size_t)weights->size);
    return load(state, weights->file, "; spvforge_load_weights takes another path");
}

spvforge_status spvforge_load_weights(spvforge_device *device, const spvforge_program *program, const char *path) {
    program_state *state;
    TRY(spvforge_find_state(device, program, &state));
    return path ? load(state, path, "") : INVALID(program->name, "%s", "the path is NULL");
}

spvforge_status spvforge_use_weights(spvforge_device *device, const spvforge_program *program, const void *data,
                                     size_t size) {
    program_state *state;
    TRY(spvforge_find_state(device, program, &state));
    return spvforge_set_weights(state, data, size);
}
