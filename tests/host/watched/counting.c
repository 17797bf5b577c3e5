/* Usage: counting cpu|vulkan SCENE [FILE]. Prints what a scene costs when it is repeated, and a result. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels.h"
#include "large.h"
#include "small.h"

extern unsigned allocations, barriers, recorded, waits; /* driver.c */
static unsigned mallocs, wakes;

#define COUNTED(counter, type, name, parameters, arguments) \
    type __real_##name parameters;                          \
    type __wrap_##name parameters { return __sync_fetch_and_add(&counter, 1), __real_##name arguments; }
COUNTED(mallocs, void *, malloc, (size_t size), (size))
COUNTED(mallocs, void *, calloc, (size_t count, size_t size), (count, size))
COUNTED(mallocs, void *, realloc, (void *old, size_t size), (old, size))
COUNTED(wakes, int, pthread_cond_signal, (pthread_cond_t *signal), (signal))
COUNTED(wakes, int, pthread_cond_broadcast, (pthread_cond_t *signal), (signal))

enum { BUFFERS = 20, SMALL = 256, LARGE = 4 << 20 };

static spvforge_device *device;
static spvforge_i32_buffer buffers[BUFFERS];
static const uint32_t one[3] = {1, 1, 1};

static void check(spvforge_status status) {
    if (status) exit(puts(spvforge_error()) && 1);
}

static void play(const char *scene) {
    for (int i = 0; i < BUFFERS; i++) {
        if (!strcmp(scene, "small")) check(small_turn_run(device, buffers[1], 40, buffers[0]));
        if (!strcmp(scene, "large") && !i) check(large_turn_run(device, buffers[1], 4, buffers[0]));
        if (!strcmp(scene, "apart")) check(count_launch(device, one, NULL, buffers[i]));
        if (!strcmp(scene, "chain")) check(count_launch(device, one, NULL, buffers[0]));
        for (int j = 0; !strcmp(scene, "random") && j < 500; j++) /* more than can be recorded */
            check(count_launch(device, one, NULL, buffers[j % 2 ? rand() % (BUFFERS - 1) + 1 : 0]));
        for (int j = 0; !strcmp(scene, "frees") && j < 50; j++) {
            spvforge_i32_buffer own;
            check(spvforge_allocate(device, 1000 * j + 4, NULL, &own.buffer));
            check(count_launch(device, one, NULL, own));
            check(spvforge_copy(buffers[0].buffer, 0, own.buffer, 0, 4));
            spvforge_free(own.buffer);
        }
    }
}

int main(int count, char **words) {
    check(strcmp(words[1], "cpu") ? spvforge_open_vulkan(0, &device) : spvforge_open_cpu(2, &device));
    if (count > 3) check(spvforge_cache_pipelines(device, words[3]));
    size_t size = strcmp(words[2], "large") ? SMALL : LARGE;
    for (int i = 0; i < BUFFERS; i++) check(spvforge_allocate(device, i < 2 ? size : 4, NULL, &buffers[i].buffer));
    check(spvforge_wait(device));
    for (int i = strcmp(words[1], "cpu") ? 2 : 1; i > 0; i--) {
        play(words[2]);
        check(spvforge_wait(device));
    }
    usleep(50000); /* The CPU's threads fall asleep. */
    allocations = barriers = recorded = waits = mallocs = wakes = 0;
    play(words[2]);
    printf("allocations=%u barriers=%u recorded=%u waits=%u\n", allocations, barriers, recorded, waits);
    printf("mallocs=%u wakes=%u\n", mallocs, wakes);
    int32_t first;
    check(spvforge_read(buffers[0].buffer, 0, 4, &first));
    printf("result=%d\n", first);
    spvforge_close(device);
    return 0;
}
