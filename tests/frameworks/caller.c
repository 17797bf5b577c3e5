/* Calls the program of net.h on the files 0.bin, 1.bin and so on: its arguments, and then its results, which it fills.
 *
 *     caller cpu|vulkan THREADS SECONDS CONSTANT...
 *
 * It runs twice, and then until SECONDS have passed. It prints the mean seconds of a run, without the first, and each
 * dynamic size of the results. */
#define _POSIX_C_SOURCE 200809L
#define SPVFORGE_WITH_CPU

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "net.h"

typedef struct {
    char path[32];
    void *data;
    size_t size;
    spvforge_buffer *buffer;
} array;

static void require(bool holds, const char *path) {
    if (holds) return;
    perror(path);
    exit(1);
}

static void check(spvforge_status status) {
    if (status == SPVFORGE_OK) return;
    fprintf(stderr, "%s\n", spvforge_error());
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static array load(spvforge_device *device, unsigned number) {
    array loaded;
    snprintf(loaded.path, sizeof loaded.path, "%u.bin", number);
    FILE *file = fopen(loaded.path, "rb");
    require(file && !fseek(file, 0, SEEK_END), loaded.path);
    loaded.size = (size_t)ftell(file);
    loaded.data = malloc(loaded.size + 1);
    rewind(file);
    require(loaded.data && fread(loaded.data, 1, loaded.size, file) == loaded.size && !fclose(file), loaded.path);
    check(spvforge_allocate(device, loaded.size, loaded.data, &loaded.buffer));
    return loaded;
}

static void save(array result) {
    check(spvforge_read(result.buffer, 0, result.size, result.data));
    FILE *file = fopen(result.path, "wb");
    require(file && fwrite(result.data, 1, result.size, file) == result.size && !fclose(file), result.path);
}

int main(int count, char **words) {
    const spvforge_program *program = net_programs[0];
    if (count != 4 + (int)program->constant_count) return 2;
    spvforge_device *device;
    check(strcmp(words[1], "cpu") ? spvforge_open_vulkan(0, &device) : spvforge_open_cpu(atoi(words[2]), &device));

    unsigned total = program->argument_count + program->result_count;
    array arrays[total + 1];
    const void *values[total + 1];
    for (unsigned i = 0; i < total; i++) {
        arrays[i] = load(device, i);
        values[i] = arrays[i].buffer;
    }
    int64_t constants[program->constant_count + 1], sizes[program->size_count + 1];
    for (unsigned i = 0; i < program->constant_count; i++) constants[i] = atoll(words[4 + i]);

    check(spvforge_run(device, program, values, constants, sizes));
    check(spvforge_wait(device));
    double seconds = atof(words[3]), start = now(), elapsed;
    long runs = 0;
    do {
        check(spvforge_run(device, program, values, constants, sizes));
        check(spvforge_wait(device));
        runs++;
    } while ((elapsed = now() - start) < seconds);

    printf("%g\n", elapsed / (double)runs);
    for (unsigned i = 0; i < program->size_count; i++) printf("%lld\n", (long long)sizes[i]);
    for (unsigned i = program->argument_count; i < total; i++) save(arrays[i]);
    spvforge_close(device);
    return 0;
}
