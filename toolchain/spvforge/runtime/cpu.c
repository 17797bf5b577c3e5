/* The CPU back end: buffers in the process's memory, and launches that a pool of threads shares. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "thread_pool.h"

enum {
    MOST_INVOCATIONS = 65536,
    MOST_DYNAMIC_MEMORY = 1 << 20, /* like any other allocation of a kernel */
    ALIGNMENT = 64,

    /* In instructions of single invocations, of which SIMD runs some ten in a nanosecond. */
    SHARED_WORK = 1 << 16, /* from which threads that are awake take part */
    WAKING_WORK = 1 << 18, /* that is worth waking a thread */
    LEAST_RANGE_WORK = 1 << 14,
    MOST_RANGE_WORK = (1 << 26) / MOST_TAKEN, /* so that an interruption is soon noticed */
    ASSUMED_WORK = 1 << 20,                   /* of a workgroup, where it is unknown */
    RANGES_PER_THREAD = 64                    /* evens out workgroups and threads of unequal speed */
};

typedef struct {
    spvforge_device base;
    thread_pool *pool;
} cpu_device;

static spvforge_status allocate(spvforge_buffer *buffer) {
    char *start = buffer->storage = calloc(buffer->size + ALIGNMENT + 3, 1);
    if (!start) return spvforge_fail(SPVFORGE_NO_MEMORY, "cannot allocate %zu bytes", buffer->size);
    buffer->memory = start + (ALIGNMENT - (uintptr_t)start % ALIGNMENT) % ALIGNMENT;
    return SPVFORGE_OK;
}

static void release(spvforge_buffer *buffer) { free(buffer->storage); }

static spvforge_status write_buffer(spvforge_buffer *buffer, size_t offset, size_t size, const void *data) {
    memcpy(buffer->memory + offset, data, size);
    return SPVFORGE_OK;
}

static spvforge_status read_buffer(spvforge_buffer *buffer, size_t offset, size_t size, void *data) {
    memcpy(data, buffer->memory + offset, size);
    return SPVFORGE_OK;
}

static spvforge_status copy_buffer(spvforge_buffer *target, size_t target_offset, spvforge_buffer *source,
                                   size_t source_offset, size_t size) {
    return write_buffer(target, target_offset, size, source->memory + source_offset);
}

static spvforge_status check_geometry(const char *name, const uint32_t *grid, const uint32_t *block) {
    if ((double)block[0] * block[1] * block[2] > MOST_INVOCATIONS)
        return UNSUPPORTED("%s: a workgroup has at most %d invocations", name, MOST_INVOCATIONS);
    if ((double)grid[0] * grid[1] * grid[2] > (double)INT64_MAX)
        return UNSUPPORTED("%s: a grid has at most 2^63 workgroups", name);
    return SPVFORGE_OK;
}

static spvforge_status choose_code(spvforge_device *device, spvforge_call *call) {
    (void)device;
    const char *name = call->kernel->name;
    if (!call->kernel->cpu)
        return UNSUPPORTED("%s has no CPU code: its library has cpu=False, or its header needs SPVFORGE_WITH_CPU",
                           name);
    TRY(check_geometry(name, call->grid, call->block));
    if (call->dynamic_memory > MOST_DYNAMIC_MEMORY)
        return UNSUPPORTED("%s: a workgroup has at most %d bytes of dynamic shared memory", name, MOST_DYNAMIC_MEMORY);
    call->code = &call->kernel->codes[0];
    return SPVFORGE_OK;
}

static spvforge_status run(spvforge_device *device, const spvforge_call *call) {
    thread_pool *pool = ((cpu_device *)device)->pool;
    for (uint32_t i = 0; i < call->kernel->argument_count; i++)
        if (call->values[i] && call->kernel->arguments[i].kind == SPVFORGE_BUFFER)
            call->values[i] = ((const spvforge_buffer *)call->values[i])->memory;
    const pool_job job = {call->kernel->cpu, (void **)call->values, call->constants, call->grid, call->block,
                          call->sizes, spvforge_pool_size(pool) * RANGES_PER_THREAD, MOST_THREADS, false, NULL};
    return spvforge_pool_run(pool, &job);
}

static uint64_t count_ranges(uint64_t threads, uint64_t work) {
    uint64_t fewest = work / MOST_RANGE_WORK, most = work / LEAST_RANGE_WORK;
    uint64_t even = threads > 1 ? threads * RANGES_PER_THREAD : 1;
    return work < SHARED_WORK ? 1 : even < fewest ? fewest : even > most ? most : even;
}

spvforge_status spvforge_cpu_spread(spvforge_device *device, const char *name, spvforge_range *range,
                                    const uint32_t geometry[6], void **args, uint64_t work) {
    thread_pool *pool = ((cpu_device *)device)->pool;
    const uint32_t *grid = geometry, *block = geometry + 3;
    TRY(check_geometry(name, grid, block));
    uint64_t groups = (uint64_t)grid[0] * grid[1] * grid[2];
    bool is_known = work < UNKNOWN_WORK;
    if (!is_known) work = groups < UINT32_MAX ? groups * ASSUMED_WORK : UINT64_MAX;
    const pool_job job = {range, args, NULL, grid, block, NULL, count_ranges(spvforge_pool_size(pool), work),
                          work / WAKING_WORK, is_known, device->is_interrupted};
    if (!job.suits_any_stack || (job.ranges > 1 && groups > 1)) return spvforge_pool_run(pool, &job);
    range(args, NULL, grid, block, NULL, 0, groups);
    return SPVFORGE_OK;
}

static spvforge_status wait_idle(spvforge_device *device) {
    (void)device;
    return SPVFORGE_OK;
}

static void close_device(spvforge_device *device) {
    thread_pool *pool = ((cpu_device *)device)->pool;
    if (device->process != spvforge_process()) spvforge_pool_forget_threads(pool);
    spvforge_pool_free(pool);
    free(device);
}

spvforge_status spvforge_cpu_new(unsigned threads, spvforge_device **device) {
    static const spvforge_back_end back_end = {
        allocate, release, write_buffer, read_buffer, copy_buffer, choose_code, run, wait_idle, wait_idle, close_device,
    };
    if (!device) return spvforge_fail(SPVFORGE_INVALID, "the place for the device is NULL");
    *device = NULL;
    if (threads > MOST_THREADS) return spvforge_fail(SPVFORGE_INVALID, "a device has at most %d threads", MOST_THREADS);
    cpu_device *cpu = calloc(1, sizeof *cpu);
    if (!cpu || !(cpu->pool = spvforge_pool_new(threads))) {
        free(cpu);
        return OUT_OF_MEMORY();
    }
    threads = spvforge_pool_size(cpu->pool);
    cpu->base.back_end = &back_end;
    cpu->base.is_cpu = true;
    cpu->base.process = spvforge_process();
    snprintf(cpu->base.name, sizeof cpu->base.name, "CPU (%u thread%s)", threads, threads == 1 ? "" : "s");
    *device = &cpu->base;
    return SPVFORGE_OK;
}

spvforge_status spvforge_open_cpu(unsigned threads, spvforge_device **device) {
    TRY(spvforge_cpu_new(threads, device));
    spvforge_status status = spvforge_pool_start(((cpu_device *)*device)->pool);
    if (status != SPVFORGE_OK) {
        close_device(*device);
        *device = NULL;
    }
    return status;
}
