/* The CPU back end: a pool of threads that take ranges of workgroups. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for sched_getaffinity */
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "threads_api.h"

enum {
    /* A kernel keeps its own memory on the stack. So the caller's thread, whose stack may be small, runs none. Pages
     * that are never touched cost nothing. */
    STACK_SIZE = 64 << 20,
    MOST_INVOCATIONS = 65536,
    MOST_DYNAMIC_MEMORY = 1 << 20, /* like any other allocation of a kernel */
    MOST_THREADS = 1024,
    RANGES_PER_THREAD = 8, /* evens out workgroups of unequal cost */
    ALIGNMENT = 64
};

typedef struct {
    spvforge_device base;
    lock_handle lock; /* guards all below */
    signal_handle work_ready, work_done;
    bool closing;
    const spvforge_call *call;
    uint64_t next, end, step, unfinished; /* in workgroups */
    unsigned thread_count;
    thread_handle threads[];
} cpu_device;

static thread_result THREAD_CALL work(void *argument) {
    cpu_device *cpu = argument;
    acquire(&cpu->lock);
    while (!cpu->closing) {
        if (cpu->next == cpu->end) {
            await(&cpu->work_ready, &cpu->lock);
            continue;
        }
        const spvforge_call *call = cpu->call;
        uint64_t first = cpu->next, last = cpu->end - first > cpu->step ? first + cpu->step : cpu->end;
        cpu->next = last;
        release(&cpu->lock);
        call->kernel->cpu((void **)call->values, call->constants, call->grid, call->block, call->sizes, first, last);
        acquire(&cpu->lock);
        cpu->unfinished -= last - first;
        if (!cpu->unfinished) wake_one(&cpu->work_done);
    }
    release(&cpu->lock);
    return 0;
}

static char *bytes_of(const spvforge_buffer *buffer) {
    return (char *)buffer->storage + (ALIGNMENT - (uintptr_t)buffer->storage % ALIGNMENT) % ALIGNMENT;
}

static spvforge_status allocate(spvforge_buffer *buffer) {
    buffer->storage = calloc(buffer->size + ALIGNMENT + 3, 1);
    return buffer->storage ? SPVFORGE_OK : spvforge_fail(SPVFORGE_NO_MEMORY, "cannot allocate %zu bytes", buffer->size);
}

static void release_buffer(spvforge_buffer *buffer) { free(buffer->storage); }

static spvforge_status write_buffer(spvforge_buffer *buffer, size_t offset, size_t size, const void *data) {
    memcpy(bytes_of(buffer) + offset, data, size);
    return SPVFORGE_OK;
}

static spvforge_status read_buffer(spvforge_buffer *buffer, size_t offset, size_t size, void *data) {
    memcpy(data, bytes_of(buffer) + offset, size);
    return SPVFORGE_OK;
}

static spvforge_status choose_code(spvforge_device *device, spvforge_call *call) {
    (void)device;
    const char *name = call->kernel->name;
    const uint32_t *grid = call->grid, *block = call->block;
    if (!call->kernel->cpu)
        return UNSUPPORTED("%s has no CPU code: its library has cpu=False, or its header needs SPVFORGE_WITH_CPU",
                           name);
    if ((double)block[0] * block[1] * block[2] > MOST_INVOCATIONS)
        return UNSUPPORTED("%s: a workgroup has at most %d invocations", name, MOST_INVOCATIONS);
    if ((double)grid[0] * grid[1] * grid[2] > (double)INT64_MAX)
        return UNSUPPORTED("%s: a grid has at most 2^63 workgroups", name);
    if (call->dynamic_memory > MOST_DYNAMIC_MEMORY)
        return UNSUPPORTED("%s: a workgroup has at most %d bytes of dynamic shared memory", name, MOST_DYNAMIC_MEMORY);
    call->code = &call->kernel->codes[0];
    return SPVFORGE_OK;
}

static spvforge_status run(spvforge_device *device, const spvforge_call *call) {
    cpu_device *cpu = (cpu_device *)device;
    for (uint32_t i = 0; i < call->kernel->argument_count; i++)
        if (call->values[i] && call->kernel->arguments[i].kind == SPVFORGE_BUFFER)
            call->values[i] = bytes_of(call->values[i]);
    acquire(&cpu->lock);
    cpu->call = call;
    cpu->next = 0;
    cpu->end = cpu->unfinished = (uint64_t)call->grid[0] * call->grid[1] * call->grid[2];
    cpu->step = (cpu->end - 1) / (cpu->thread_count * RANGES_PER_THREAD) + 1;
    wake_all(&cpu->work_ready);
    while (cpu->unfinished) await(&cpu->work_done, &cpu->lock);
    release(&cpu->lock);
    return SPVFORGE_OK;
}

static spvforge_status wait_idle(spvforge_device *device) {
    (void)device;
    return SPVFORGE_OK;
}

static void close_device(spvforge_device *device) {
    cpu_device *cpu = (cpu_device *)device;
    if (device->process != spvforge_process()) { /* a forked child has no threads to end */
        free(cpu);
        return;
    }
    acquire(&cpu->lock);
    cpu->closing = true;
    wake_all(&cpu->work_ready);
    release(&cpu->lock);
    for (unsigned i = 0; i < cpu->thread_count; i++) join_thread(cpu->threads[i]);
    destroy_signal(&cpu->work_done);
    destroy_signal(&cpu->work_ready);
    destroy_lock(&cpu->lock);
    free(cpu);
}

spvforge_status spvforge_open_cpu(unsigned threads, spvforge_device **device) {
    static const spvforge_back_end back_end = {
        allocate, release_buffer, write_buffer, read_buffer, choose_code, run, wait_idle, close_device,
    };
    if (!device) return spvforge_fail(SPVFORGE_INVALID, "the place for the device is NULL");
    *device = NULL;
    if (threads > MOST_THREADS) return spvforge_fail(SPVFORGE_INVALID, "a device has at most %d threads", MOST_THREADS);
    if (!threads) threads = usable_cores();
    cpu_device *cpu = calloc(1, sizeof *cpu + threads * sizeof cpu->threads[0]);
    if (!cpu) return OUT_OF_MEMORY();
    cpu->base.back_end = &back_end;
    cpu->base.process = spvforge_process();
    snprintf(cpu->base.name, sizeof cpu->base.name, "CPU (%u thread%s)", threads, threads == 1 ? "" : "s");
    init_lock(&cpu->lock);
    init_signal(&cpu->work_ready);
    init_signal(&cpu->work_done);
    for (; cpu->thread_count < threads; cpu->thread_count++) {
        if (!start_thread(&cpu->threads[cpu->thread_count], STACK_SIZE, work, cpu)) {
            close_device(&cpu->base);
            return spvforge_fail(SPVFORGE_NO_MEMORY, "cannot start %u threads", threads);
        }
    }
    *device = &cpu->base;
    return SPVFORGE_OK;
}
