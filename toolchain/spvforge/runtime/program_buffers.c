/* The buffers of a program, except those in program_arena.c.
 *
 * Compiled code only counts references, so a free buffer is found by a search. That goes through the buffers whose size
 * has as many bits, and takes the first free one, which grows if it must. So:
 *
 * - no list is longer than the number of its buffers that were once in use together;
 * - whatever sizes come and go, the pool stays within a small multiple of its largest use;
 * - the choice does not depend on the room that each has, so a run with the sizes of an earlier one allocates nothing.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

enum { LEAST_CLASS = 8 };

static unsigned size_class(uint64_t size) {
    unsigned bits = LEAST_CLASS;
    while (size >> bits) bits++;
    return bits;
}

static void free_memory(handle *unused) {
    if (unused->copy_size) free(unused->memory);
    spvforge_free(unused->buffer);
    *unused = (handle){.next = unused->next};
}

static void free_list(handle **list) {
    for (handle *first; (first = *list); free(first)) {
        *list = first->next;
        free_memory(first);
    }
}

static spvforge_status give_memory(program_state *state, handle *taken, size_t size) {
    size_t had = taken->buffer ? taken->buffer->size : 0, grown = had + had / 8;
    free_memory(taken);
    if (spvforge_allocate(state->device, size + SLACK > grown ? size + SLACK : grown, NULL, &taken->buffer)) {
        for (unsigned i = 0; i < SIZE_CLASSES; i++)
            for (handle *each = state->pool[i]; each; each = each->next)
                if (!each->references) free_memory(each);
        TRY(spvforge_allocate(state->device, size, NULL, &taken->buffer));
    }
    taken->memory = taken->buffer->memory;
    return SPVFORGE_OK;
}

spvforge_status spvforge_take_buffer(program_state *state, uint64_t size, handle **result) {
    if (size > MOST_BUFFER_BYTES) return spvforge_fail(SPVFORGE_NO_MEMORY, "cannot allocate %" PRIu64 " bytes", size);
    handle **link = &state->pool[size_class(size)];
    while (*link && (*link)->references) link = &(*link)->next;
    if (!*link && !(*link = calloc(1, sizeof(handle)))) return OUT_OF_MEMORY();
    handle *taken = *result = *link;
    if (!taken->buffer || taken->buffer->size < size + SLACK) TRY(give_memory(state, taken, (size_t)size));
    taken->references = 1;
    taken->size = (size_t)size;
    taken->device_is_newer = taken->host_is_newer = false; /* Its elements are undefined, so any will do. */
    return SPVFORGE_OK;
}

spvforge_status spvforge_lend_memory(program_state *state, const void *data, size_t size, handle **result) {
    if (!(*result = malloc(sizeof(handle)))) return OUT_OF_MEMORY();
    **result = (handle){.references = SHARED, .memory = (void *)data, .size = size, .next = state->apart};
    state->apart = *result;
    return SPVFORGE_OK;
}

/* Moves the kept ones to `kept`, and frees the others. */
static void sift(handle *list, handle **kept) {
    for (handle *each, *unused = NULL; (each = list); free_list(&unused)) {
        handle **to = each->is_kept ? kept : &unused;
        list = each->next;
        each->next = *to;
        *to = each;
    }
}

spvforge_status spvforge_keep_buffers(program_state *state, handle **handles, uint32_t count) {
    handle **in_order = calloc(count + 1, sizeof *handles);
    if (!in_order) return OUT_OF_MEMORY();
    for (uint32_t i = 0; i < count; i++) {
        in_order[i] = handles[i];
        handles[i]->references = SHARED;
        handles[i]->is_kept = true;
    }
    state->kept = in_order;
    state->setting_up = NULL;
    for (const handle *each = state->apart; each; each = each->next)
        if (!each->is_kept) spvforge_discard_weights(state, each);
    handle *kept = NULL;
    sift(state->apart, &kept);
    for (unsigned i = 0; i < SIZE_CLASSES; i++) sift(state->pool[i], &kept);
    memset(state->pool, 0, sizeof state->pool);
    state->apart = kept;
    return SPVFORGE_OK;
}

void spvforge_drop_references(program_state *state) {
    for (unsigned i = LEAST_CLASS; i < SIZE_CLASSES; i++)
        for (handle *each = state->pool[i]; each; each = each->next) each->references = 0;
    spvforge_empty_arena(state);
    state->setting_up = NULL;
    if (!state->kept) free_list(&state->apart); /* of a set-up that failed */
}

void spvforge_free_buffers(program_state *state) {
    for (unsigned i = 0; i < SIZE_CLASSES; i++) free_list(&state->pool[i]);
    free_list(&state->apart);
    spvforge_free_arena(state);
    free(state->kept);
    state->kept = NULL;
}
