/* Times the launches of programs, for `spvforge run --profile`. Like python.c, it is no part of a host's runtime. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdlib.h>
#include <string.h>

#include "program.h"
#include "threads_api.h"

/* Is told of each launch, with its start and its end in nanoseconds. */
typedef void launch_observer(const char *site, const uint32_t geometry[6], int is_set_up, uint64_t start, uint64_t end);

typedef struct {
    const char *site;
    uint32_t geometry[6];
    bool is_set_up;
    uint64_t start, end;
} timed_launch;

/* A process takes one profile at a time. Launches are noted here, since a call of Python would disturb the next. */
static bool is_profiling;
static timed_launch *timed;
static size_t timed_count, timed_room, run_start;

/* A launch on Vulkan is timed alone, from the host. */
static bool start_timing(program_state *state, const uint32_t geometry[6]) {
    if (timed_count == timed_room) {
        timed_launch *larger = realloc(timed, (timed_room + timed_room / 2 + 1024) * sizeof *timed);
        if (!larger) return !(state->status = OUT_OF_MEMORY());
        timed = larger;
        timed_room += timed_room / 2 + 1024;
    }
    if ((state->status = spvforge_wait(state->launcher))) return false;
    timed[timed_count] = (timed_launch){.site = state->site, .start = nanoseconds()};
    memcpy(timed[timed_count].geometry, geometry, sizeof timed->geometry);
    return true;
}

static void *end_timing(program_state *state, void *served) {
    if (!served || (state->status = spvforge_wait(state->launcher))) return NULL;
    timed[timed_count++].end = nanoseconds();
    return served;
}

static void *timed_gpu_launch(program_state *state, uint32_t kernel, const uint32_t geometry[6], void **args) {
    if (!start_timing(state, geometry)) return NULL;
    return end_timing(state, spvforge_services().launch(state, kernel, geometry, args));
}

static void *timed_spread(program_state *state, spvforge_range *range, const uint32_t geometry[6], void **args,
                          uint64_t work) {
    if (!start_timing(state, geometry)) return NULL;
    return end_timing(state, spvforge_services().spread(state, range, geometry, args, work));
}

static void *end_set_up(program_state *state, handle **handles, uint32_t count) {
    for (size_t i = run_start; i < timed_count; i++) timed[i].is_set_up = true;
    return spvforge_services().keep(state, handles, count);
}

/* From now on the launches of each run are timed. */
void spvforge_python_start_profile(void) { is_profiling = true; }

/* Precedes each run. */
INTERNAL void spvforge_python_time_launches(program_state *state) {
    if (!is_profiling) return;
    state->services.launch = timed_gpu_launch;
    state->services.spread = timed_spread;
    state->services.keep = end_set_up;
    run_start = timed_count;
}

/* Hands over the launches since the last call. */
void spvforge_python_take_profile(launch_observer *observe) {
    for (const timed_launch *each = timed; each < timed + timed_count; each++)
        observe(each->site, each->geometry, each->is_set_up, each->start, each->end);
    timed_count = 0;
}
