/* Runs a kernel or a program of the library on the files 0.bin, 1.bin and so on, and writes them back. A program's
 * results follow its arguments, and it prints their dynamic sizes.
 *
 *     driver NAME GRID_X GRID_Y CONSTANT... */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

enum { MOST = 64, THREADS = 3 };

typedef struct {
    char path[32];
    void *data;
    size_t size;
    spvforge_buffer *buffer; /* NULL for a scalar */
} array;

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "failed: %s %s\n", what, spvforge_error());
    exit(1);
}

static void load(spvforge_device *device, unsigned number, spvforge_kind kind, array *to) {
    snprintf(to->path, sizeof to->path, "%u.bin", number);
    FILE *file = fopen(to->path, "rb");
    require(file && !fseek(file, 0, SEEK_END), to->path);
    to->size = (size_t)ftell(file);
    to->data = malloc(to->size + 1);
    rewind(file);
    require(to->data && fread(to->data, 1, to->size, file) == to->size && !fclose(file), to->path);
    if (kind == SPVFORGE_BUFFER) require(!spvforge_allocate(device, to->size, to->data, &to->buffer), "allocate");
}

static void save(const array *from) {
    if (from->buffer) require(!spvforge_read(from->buffer, 0, from->size, from->data), "read");
    FILE *file = fopen(from->path, "wb");
    require(file && fwrite(from->data, 1, from->size, file) == from->size && !fclose(file), from->path);
}

int main(int count, char **words) {
    require(count >= 4 && count < MOST, "usage");
    const spvforge_kernel *const *kernel = cases_table;
    const spvforge_program *const *program = cases_programs;
    while (*kernel && strcmp((*kernel)->name, words[1])) kernel++;
    while (*program && strcmp((*program)->name, words[1])) program++;
    require(*kernel || *program, words[1]);

    spvforge_device *device;
    spvforge_buffer *huge;
    require(!spvforge_open_cpu(THREADS, &device), "open");
    require(spvforge_allocate(device, SIZE_MAX / 4, NULL, &huge) && strstr(spvforge_error(), "4611686018427387903"),
            "a refusal that gives the size");
    static array arrays[MOST];
    const void *values[MOST];
    const spvforge_argument *arguments = *kernel ? (*kernel)->arguments : (*program)->arguments;
    unsigned total = *kernel ? (*kernel)->argument_count : (*program)->argument_count + (*program)->result_count;
    require(total <= MOST, "too many arguments");
    for (unsigned i = 0; i < total; i++) {
        load(device, i, arguments[i].kind, &arrays[i]);
        values[i] = arrays[i].buffer ? (void *)arrays[i].buffer : arrays[i].data;
    }
    int64_t constants[MOST], sizes[MOST];
    for (int i = 4; i < count; i++) constants[i - 4] = atoll(words[i]);

    if (*kernel) {
        const uint32_t grid[3] = {(uint32_t)atoi(words[2]), (uint32_t)atoi(words[3]), 1};
        require(!spvforge_launch(device, *kernel, grid, NULL, values, constants), "launch");
    } else {
        require(!spvforge_run(device, *program, values, constants, sizes), "run");
        for (unsigned i = 0; i < (*program)->size_count; i++) printf("%ld\n", (long)sizes[i]);
    }
    for (unsigned i = 0; i < total; i++) save(&arrays[i]);
    spvforge_close(device);
    return 0;
}
