/* The threads of a CPU device.
 *
 * All but one are helpers, which take ranges of workgroups from any job. The caller takes ranges too, unless the kernel
 * may need more stack than it has: then the remaining thread, its deputy, does. Whoever waits spins for a moment before
 * it sleeps, so launches that follow each other closely cost no system call. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for sched_getaffinity */
#endif
#include "thread_pool.h"

#include <stdlib.h>
#include <string.h>

#include "threads_api.h"

enum {
    STACK_SIZE = 64 << 20, /* A kernel keeps its own memory there. Pages that are never touched cost nothing. */
    MOST_RANGES = 1 << 24,
    SPIN_NANOSECONDS = 50000, /* about what it takes to sleep and be woken */
    POLL_MILLISECONDS = 50
};

/* A count that threads wait on. It has a cache line of its own. */
typedef struct {
    shared_count value, sleepers;
    signal_handle changed;
    char padding[64];
} gate;

struct thread_pool {
    unsigned size, started;
    thread_handle *threads;
    bool spins; /* each thread can have a core */
    lock_handle lock; /* only for sleeping */
    shared_count closing;
    const pool_job *job; /* A thread reads these only while it holds a range. */
    uint64_t groups, step;
    uint32_t ranges;
    gate unclaimed, unfinished; /* ranges */
    gate deputy_wanted;
};

static bool is_open(thread_pool *pool, gate *awaited) {
    if (awaited == &pool->unfinished) return !load_count(&awaited->value);
    return load_count(&awaited->value) || load_count(&pool->closing);
}

static bool opens_soon(thread_pool *pool, gate *awaited) {
    for (uint64_t end = pool->spins ? nanoseconds() + SPIN_NANOSECONDS : 0; !is_open(pool, awaited); relax())
        if (nanoseconds() >= end) return false;
    return true;
}

/* With `polls` it gives up after a while. Gives whether the gate is open. */
static bool sleep_at(thread_pool *pool, gate *awaited, bool polls) {
    acquire(&pool->lock);
    add_count(&awaited->sleepers, 1);
    bool opened = is_open(pool, awaited);
    if (!opened && polls) await_for(&awaited->changed, &pool->lock, POLL_MILLISECONDS);
    else if (!opened) await(&awaited->changed, &pool->lock);
    add_count(&awaited->sleepers, -1);
    release(&pool->lock);
    return is_open(pool, awaited);
}

/* Follows a change of the value. A thread counts as a sleeper before it looks at that, so it misses none. */
static void wake(thread_pool *pool, gate *changed, uint32_t most) {
    if (!most || !load_count(&changed->sleepers)) return;
    acquire(&pool->lock);
    bool is_all = most >= (uint32_t)load_count(&changed->sleepers);
    release(&pool->lock);
    if (is_all) wake_all(&changed->changed);
    for (uint32_t i = 0; !is_all && i < most; i++) wake_one(&changed->changed);
}

/* Gives false if none is left. */
static bool run_range(thread_pool *pool) {
    int32_t left;
    do {
        if (!(left = load_count(&pool->unclaimed.value))) return false;
    } while (!replace_count(&pool->unclaimed.value, left, left - 1));
    const pool_job *job = pool->job;
    uint64_t first = (pool->ranges - (uint32_t)left) * pool->step;
    uint64_t last = pool->groups - first > pool->step ? first + pool->step : pool->groups;
    job->range(job->args, job->constants, job->grid, job->block, job->sizes, first, last);
    if (!add_count(&pool->unfinished.value, -1)) wake(pool, &pool->unfinished, 1);
    return true;
}

static thread_result serve(thread_pool *pool, gate *awaited) {
    while (!load_count(&pool->closing)) {
        if (!opens_soon(pool, awaited) && !sleep_at(pool, awaited, false)) continue;
        if (awaited == &pool->deputy_wanted) exchange_count(&awaited->value, 0);
        while (run_range(pool)) {}
    }
    return 0;
}

static thread_result THREAD_CALL helper(void *pool) { return serve(pool, &((thread_pool *)pool)->unclaimed); }

static thread_result THREAD_CALL deputy(void *pool) { return serve(pool, &((thread_pool *)pool)->deputy_wanted); }

spvforge_status spvforge_pool_start(thread_pool *pool) {
    for (; pool->started < pool->size; pool->started++)
        if (!start_thread(&pool->threads[pool->started], STACK_SIZE, pool->started ? helper : deputy, pool))
            return spvforge_fail(SPVFORGE_NO_MEMORY, "cannot start %u threads", pool->size);
    return SPVFORGE_OK;
}

static void publish(thread_pool *pool, const pool_job *job) {
    uint64_t ranges = job->ranges < MOST_RANGES ? job->ranges : MOST_RANGES;
    pool->job = job;
    pool->groups = (uint64_t)job->grid[0] * job->grid[1] * job->grid[2];
    pool->step = (pool->groups - 1) / ranges + 1;
    pool->ranges = (uint32_t)((pool->groups - 1) / pool->step + 1);
    exchange_count(&pool->unfinished.value, (int32_t)pool->ranges);
    exchange_count(&pool->unclaimed.value, (int32_t)pool->ranges);
    if (!job->suits_any_stack) {
        exchange_count(&pool->deputy_wanted.value, 1);
        wake(pool, &pool->deputy_wanted, 1);
    }
    wake(pool, &pool->unclaimed, pool->ranges - 1);
}

spvforge_status spvforge_pool_run(thread_pool *pool, const pool_job *job) {
    if (pool->size > 1 || !job->suits_any_stack) TRY(spvforge_pool_start(pool));
    publish(pool, job);
    bool (*is_interrupted)(void) = job->is_interrupted;
    spvforge_status status = SPVFORGE_OK;
    for (;;) {
        bool has_run = job->suits_any_stack && run_range(pool);
        if (!has_run && (opens_soon(pool, &pool->unfinished) || sleep_at(pool, &pool->unfinished, is_interrupted)))
            return status;
        if (is_interrupted && is_interrupted()) {
            add_count(&pool->unfinished.value, -exchange_count(&pool->unclaimed.value, 0));
            is_interrupted = NULL;
            status = INTERRUPTED();
        }
    }
}

void spvforge_pool_forget_threads(thread_pool *pool) {
    gate *gates[] = {&pool->unclaimed, &pool->unfinished, &pool->deputy_wanted};
    pool->started = 0;
    init_lock(&pool->lock);
    for (size_t i = 0; i < COUNT(gates); i++) {
        memset(gates[i], 0, sizeof(gate));
        init_signal(&gates[i]->changed);
    }
}

thread_pool *spvforge_pool_new(unsigned threads) {
    unsigned cores = usable_cores();
    thread_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pool->size = threads ? threads : cores;
    pool->spins = cores > 1 && pool->size <= cores;
    spvforge_pool_forget_threads(pool);
    if ((pool->threads = calloc(pool->size, sizeof *pool->threads))) return pool;
    spvforge_pool_free(pool);
    return NULL;
}

unsigned spvforge_pool_size(const thread_pool *pool) { return pool->size; }

void spvforge_pool_free(thread_pool *pool) {
    exchange_count(&pool->closing, 1);
    wake(pool, &pool->unclaimed, UINT32_MAX);
    wake(pool, &pool->deputy_wanted, 1);
    for (unsigned i = 0; i < pool->started; i++) join_thread(pool->threads[i]);
    destroy_signal(&pool->unclaimed.changed);
    destroy_signal(&pool->unfinished.changed);
    destroy_signal(&pool->deputy_wanted.changed);
    destroy_lock(&pool->lock);
    free(pool->threads);
    free(pool);
}
