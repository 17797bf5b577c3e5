/* Threads that share the workgroups of one launch at a time. */
#ifndef SPVFORGE_THREAD_POOL_H
#define SPVFORGE_THREAD_POOL_H

#include "device.h"

enum { MOST_THREADS = 1024, MOST_TAKEN = 64 /* ranges that a thread runs in one go */ };

typedef struct thread_pool thread_pool;

/* A launch of at least one workgroup. The first fields are as for spvforge_range. */
typedef struct {
    spvforge_range *range;
    void **args;
    const void *constants;
    const uint32_t *grid, *block;
    const uint64_t *sizes;
    uint64_t ranges;              /* that it is cut into, at most */
    uint64_t wakes;               /* the sleeping helpers that it is worth */
    bool suits_any_stack;         /* so the caller takes part */
    bool (*is_interrupted)(void); /* or NULL */
} pool_job;

/* `threads` work at once; 0 means one for each usable core. None is started yet. Gives NULL without memory. */
INTERNAL thread_pool *spvforge_pool_new(unsigned threads);
INTERNAL unsigned spvforge_pool_size(const thread_pool *pool);
/* The first job that needs the threads does this too. */
INTERNAL spvforge_status spvforge_pool_start(thread_pool *pool);
/* When it returns no workgroup is running, even if it was interrupted. */
INTERNAL spvforge_status spvforge_pool_run(thread_pool *pool, const pool_job *job);
/* For a forked child, which has none of the threads. */
INTERNAL void spvforge_pool_forget_threads(thread_pool *pool);
INTERNAL void spvforge_pool_free(thread_pool *pool);

#endif
