/* Paints a picture, finds its edges, and writes the two side by side. Usage: filter cpu|vulkan FILE.ppm */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum { WIDTH = 320, HEIGHT = 220, TILE = 8 };

static unsigned char before[HEIGHT][WIDTH][3], after[HEIGHT][WIDTH][3];

static void check(spvforge_status status) {
    if (status == SPVFORGE_OK) return;
    fprintf(stderr, "filter: %s\n", spvforge_error());
    exit(1);
}

static bool save(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    fprintf(file, "P6\n%d %d\n255\n", 2 * WIDTH, HEIGHT);
    for (int y = 0; y < HEIGHT; y++) {
        fwrite(before[y], sizeof before[y], 1, file);
        fwrite(after[y], sizeof after[y], 1, file);
    }
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

int main(int argc, char **argv) {
    if (argc != 3 || (strcmp(argv[1], "cpu") && strcmp(argv[1], "vulkan"))) {
        fprintf(stderr, "usage: filter cpu|vulkan FILE.ppm\n");
        return 2;
    }
    spvforge_device *device;
    check(strcmp(argv[1], "cpu") ? spvforge_open_vulkan(0, &device) : spvforge_open_cpu(0, &device));

    spvforge_i8_buffer picture, edges;
    check(spvforge_allocate(device, sizeof before, NULL, &picture.buffer));
    check(spvforge_allocate(device, sizeof after, NULL, &edges.buffer));

    /* The picture stays on the device between the two launches. */
    const uint32_t grid[3] = {(WIDTH + TILE - 1) / TILE, (HEIGHT + TILE - 1) / TILE, 1};
    check(kernels_paint_launch(device, grid, picture, HEIGHT, WIDTH, -0.70f, 0.36f));
    check(kernels_edges_launch(device, grid, picture, HEIGHT, WIDTH, edges, HEIGHT, WIDTH));

    check(spvforge_read(picture.buffer, 0, sizeof before, before));
    check(spvforge_read(edges.buffer, 0, sizeof after, after));
    printf("Filtered on %s\n", spvforge_device_name(device));
    spvforge_close(device);

    if (save(argv[2])) return 0;
    perror(argv[2]);
    return 1;
}
