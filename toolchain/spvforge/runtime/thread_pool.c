/* The threads of a CPU device.
 *
 * All but one are helpers, which take ranges of workgroups from any job. The caller takes ranges too, unless the kernel
 * may need more stack than it has: then the remaining thread, its deputy, does. Whoever waits spins for a moment before
 * it sleeps, so launches that follow each other closely cost no system call.
 *
 * Each thread starts on its own share of a job, so it finds in its cache what it wrote in the last, and then helps with
 * the others. It takes fewer ranges at once as a share runs out, so that all end together (Polychronopoulos and Kuck,
 * "Guided self-scheduling"). */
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
    TAKEN_PART = 8,             /* A thread takes one in so many of the ranges that a share has left. */
    SPIN_NANOSECONDS = 50000,   /* about what it takes to sleep and be woken */
    YIELD_NANOSECONDS = 500000, /* spans the serial steps between the launches of a program */
    POLL_MILLISECONDS = 50
};

/* A count that threads wait on. It has a cache line of its own. */
typedef struct {
    shared_count value, sleepers;
    signal_handle changed;
    char padding[64];
} gate;

/* A thread, and its share of the job. The first is the deputy, whose share is the caller's. */
typedef struct {
    shared_count left; /* ranges */
    uint32_t end;      /* the number of the range after its last */
    thread_pool *pool;
    thread_handle thread;
    char padding[64];
} worker;

struct thread_pool {
    unsigned size, started;
    worker *workers;
    bool spins;       /* each thread can have a core */
    lock_handle lock; /* only for sleeping */
    shared_count closing;
    shared_count patience; /* how long to stay awake, in nanoseconds */
    const pool_job *job;   /* A thread reads these only while it holds a range. */
    uint64_t groups, step;
    gate unclaimed;  /* shares with ranges left; less for a moment, while a job is published */
    gate unfinished; /* ranges */
    gate deputy_wanted;
};

static bool is_open(thread_pool *pool, gate *awaited) {
    if (awaited == &pool->unfinished) return !load_count(&awaited->value);
    return load_count(&awaited->value) > 0 || load_count(&pool->closing);
}

static bool opens_soon(thread_pool *pool, gate *awaited) {
    for (uint64_t start = nanoseconds(); !is_open(pool, awaited);) {
        uint64_t waited = nanoseconds() - start;
        if (waited >= (uint64_t)load_count(&pool->patience)) return false;
        if (waited < SPIN_NANOSECONDS) relax();
        else yield_core();
    }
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

/* Gives how many ranges it took, of the `left` that the share had. */
static int32_t take_ranges(worker *owner, bool takes_all, int32_t *left) {
    while ((*left = load_count(&owner->left))) {
        int32_t part = (*left - 1) / TAKEN_PART + 1, taken = takes_all ? *left : part < MOST_TAKEN ? part : MOST_TAKEN;
        if (!replace_count(&owner->left, *left, *left - taken)) continue;
        if (taken == *left) add_count(&owner->pool->unclaimed.value, -1);
        return taken;
    }
    return 0;
}

/* From the share `*place`, or else from the next that has any. Gives false if none has. */
static bool run_ranges(thread_pool *pool, unsigned *place) {
    int32_t left, taken;
    for (unsigned tried = 1; !(taken = take_ranges(&pool->workers[*place], false, &left)); tried++) {
        if (tried == pool->size || load_count(&pool->unclaimed.value) <= 0) return false;
        *place = (*place + 1) % pool->size;
    }
    const pool_job *job = pool->job;
    uint64_t first = (pool->workers[*place].end - (uint32_t)left) * pool->step, count = (uint32_t)taken * pool->step;
    uint64_t last = pool->groups - first > count ? first + count : pool->groups;
    job->range(job->args, job->constants, job->grid, job->block, job->sizes, first, last);
    if (!add_count(&pool->unfinished.value, -taken)) wake(pool, &pool->unfinished, 1);
    return true;
}

static void drop_unclaimed(thread_pool *pool) {
    int32_t left;
    for (unsigned i = 0; i < pool->size; i++)
        add_count(&pool->unfinished.value, -take_ranges(&pool->workers[i], true, &left));
}

static thread_result THREAD_CALL serve(void *self) {
    thread_pool *pool = ((worker *)self)->pool;
    unsigned own = (unsigned)((worker *)self - pool->workers);
    gate *awaited = own ? &pool->unclaimed : &pool->deputy_wanted;
    while (!load_count(&pool->closing)) {
        if (!opens_soon(pool, awaited) && !sleep_at(pool, awaited, false)) continue;
        if (!own) exchange_count(&awaited->value, 0);
        for (unsigned place = own; run_ranges(pool, &place);)
            if (load_count(&pool->workers[own].left)) place = own; /* The next job has come. */
    }
    return 0;
}

spvforge_status spvforge_pool_start(thread_pool *pool) {
    for (; pool->started < pool->size; pool->started++) {
        worker *next = &pool->workers[pool->started];
        if (!start_thread(&next->thread, STACK_SIZE, serve, next))
            return spvforge_fail(SPVFORGE_NO_MEMORY, "cannot start %u threads", pool->size);
    }
    return SPVFORGE_OK;
}

static void publish(thread_pool *pool, const pool_job *job) {
    pool->job = job;
    pool->groups = (uint64_t)job->grid[0] * job->grid[1] * job->grid[2];
    pool->step = (pool->groups - 1) / (job->ranges < MOST_RANGES ? job->ranges : MOST_RANGES) + 1;
    uint64_t ranges = (pool->groups - 1) / pool->step + 1;
    uint32_t shares = ranges < pool->size ? (uint32_t)ranges : pool->size;
    /* With a deputy there is one thread more than cores, so none may linger. */
    exchange_count(&pool->patience, !pool->spins ? 0 : job->suits_any_stack ? YIELD_NANOSECONDS : SPIN_NANOSECONDS);
    exchange_count(&pool->unfinished.value, (int32_t)ranges);
    for (uint32_t i = 0, start = 0; i < shares; start = pool->workers[i++].end) {
        pool->workers[i].end = (uint32_t)(ranges * (i + 1) / shares);
        exchange_count(&pool->workers[i].left, (int32_t)(pool->workers[i].end - start));
    }
    add_count(&pool->unclaimed.value, (int32_t)shares);
    if (!job->suits_any_stack) {
        exchange_count(&pool->deputy_wanted.value, 1);
        wake(pool, &pool->deputy_wanted, 1);
    }
    wake(pool, &pool->unclaimed, job->wakes < shares - 1 ? (uint32_t)job->wakes : shares - 1);
}

spvforge_status spvforge_pool_run(thread_pool *pool, const pool_job *job) {
    if ((pool->size > 1 && job->wakes) || !job->suits_any_stack) TRY(spvforge_pool_start(pool));
    publish(pool, job);
    bool (*is_interrupted)(void) = job->is_interrupted;
    spvforge_status status = SPVFORGE_OK;
    for (unsigned place = 0;;) {
        bool has_run = job->suits_any_stack && run_ranges(pool, &place);
        if (!has_run && (opens_soon(pool, &pool->unfinished) || sleep_at(pool, &pool->unfinished, is_interrupted)))
            return status;
        if (is_interrupted && is_interrupted()) {
            drop_unclaimed(pool);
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
    pool->workers = calloc(pool->size, sizeof *pool->workers);
    for (unsigned i = 0; pool->workers && i < pool->size; i++) pool->workers[i].pool = pool;
    if (pool->workers) return pool;
    spvforge_pool_free(pool);
    return NULL;
}

unsigned spvforge_pool_size(const thread_pool *pool) { return pool->size; }

void spvforge_pool_free(thread_pool *pool) {
    exchange_count(&pool->closing, 1);
    wake(pool, &pool->unclaimed, UINT32_MAX);
    wake(pool, &pool->deputy_wanted, 1);
    for (unsigned i = 0; i < pool->started; i++) join_thread(pool->workers[i].thread);
    destroy_signal(&pool->unclaimed.changed);
    destroy_signal(&pool->unfinished.changed);
    destroy_signal(&pool->deputy_wanted.changed);
    destroy_lock(&pool->lock);
    free(pool->workers);
    free(pool);
}
