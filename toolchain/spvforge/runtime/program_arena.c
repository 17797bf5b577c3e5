/* The large buffers of a run on the CPU.
 *
 * Each takes the first gap that it fits, in a few blocks. So buffers of any sizes share memory, the pages that a run
 * touches are about those of its largest live tensors, and they tend to be in the cache. The others cost nothing.
 * Blocks are only added at the end, so a run with the sizes of an earlier one finds the same gaps. */
#include <stdlib.h>

#include "program.h"

enum {
    GRAIN = 4096, /* At other distances, x86 takes the loads from one buffer to depend on the stores to the next. */
    LEAST_BLOCK = 64 << 20,
    BUFFERS_IN_BLOCK = 4 /* of the size that a block is made for */
};

struct arena_block {
    spvforge_buffer *buffer;
    handle *taken; /* by address; some may have lost their last reference */
    arena_block *next;
};

static size_t room_for(size_t size) { return (size + SLACK + GRAIN - 1) / GRAIN * GRAIN; }

static void set_aside(program_state *state, handle **link) {
    handle *unused = *link;
    *link = unused->next;
    unused->next = state->spare_handles;
    state->spare_handles = unused;
}

/* Gives the link at which a buffer that starts at `*start` belongs, or NULL. */
static handle **find_gap(program_state *state, arena_block *block, size_t room, char **start) {
    *start = block->buffer->memory;
    for (handle **link = &block->taken;; link = &(*link)->next) {
        while (*link && !(*link)->references) set_aside(state, link);
        char *end = *link ? (*link)->memory : block->buffer->memory + block->buffer->size;
        if ((size_t)(end - *start) >= room) return link;
        if (!*link) return NULL;
        *start = end + room_for((*link)->size);
    }
}

static void free_empty_blocks(program_state *state) {
    for (arena_block **link = &state->blocks, *block; (block = *link);) {
        if (block->taken) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        spvforge_free(block->buffer);
        free(block);
    }
}

static spvforge_status add_block(program_state *state, size_t room) {
    size_t size = room < LEAST_BLOCK / BUFFERS_IN_BLOCK ? LEAST_BLOCK : room * BUFFERS_IN_BLOCK;
    spvforge_buffer *buffer;
    if (spvforge_allocate(state->device, size, NULL, &buffer)) {
        free_empty_blocks(state);
        TRY(spvforge_allocate(state->device, room, NULL, &buffer));
    }
    arena_block **last = &state->blocks;
    while (*last) last = &(*last)->next;
    if (!(*last = malloc(sizeof **last))) {
        spvforge_free(buffer);
        return OUT_OF_MEMORY();
    }
    **last = (arena_block){buffer, NULL, NULL};
    return SPVFORGE_OK;
}

spvforge_status spvforge_take_from_arena(program_state *state, size_t size, handle **result) {
    handle **link = NULL;
    char *start = NULL;
    while (!link) {
        for (arena_block *block = state->blocks; block && !link; block = block->next)
            link = find_gap(state, block, room_for(size), &start);
        if (!link) TRY(add_block(state, room_for(size)));
    }
    handle *taken = *result = state->spare_handles ? state->spare_handles : calloc(1, sizeof *taken);
    if (!taken) return OUT_OF_MEMORY();
    state->spare_handles = taken->next;
    *taken = (handle){.references = 1, .memory = start, .size = size, .next = *link};
    *link = taken;
    return SPVFORGE_OK;
}

void spvforge_empty_arena(program_state *state) {
    for (arena_block *block = state->blocks; block; block = block->next)
        while (block->taken) set_aside(state, &block->taken);
}

void spvforge_free_arena(program_state *state) {
    spvforge_empty_arena(state);
    free_empty_blocks(state);
    for (handle *first; (first = state->spare_handles); free(first)) state->spare_handles = first->next;
}
