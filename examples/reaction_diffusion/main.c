/* Grows a coral. Draws each frame on a terminal, and saves the last. Usage: grow cpu|vulkan FRAMES FILE.ppm */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "simulation.h"

enum { HEIGHT = 144, WIDTH = 216, SPOT = 8, SHRINK = 3 };

static float u[HEIGHT][WIDTH], v[HEIGHT][WIDTH];
static unsigned char picture[HEIGHT][WIDTH][3];

static void check(spvforge_status status) {
    if (status == SPVFORGE_OK) return;
    fprintf(stderr, "grow: %s\n", spvforge_error());
    exit(1);
}

/* The first chemical is everywhere, and the second in three spots. */
static void seed(void) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) u[y][x] = 1;
    for (int spot = 1; spot <= 3; spot++)
        for (int y = 0; y < SPOT; y++)
            for (int x = 0; x < SPOT; x++) v[35 * spot + y][50 * spot + x] = 0.5f;
}

/* A character is two pixels: an upper half block in one colour, before a background in the other. */
static void draw(void) {
    printf("\033[H");
    for (int y = 0; y < HEIGHT; y += 2 * SHRINK) {
        for (int x = 0; x < WIDTH; x += SHRINK) {
            const unsigned char *a = picture[y][x], *b = picture[y + SHRINK][x];
            printf("\033[38;2;%d;%d;%d;48;2;%d;%d;%dm\xE2\x96\x80", a[0], a[1], a[2], b[0], b[1], b[2]);
        }
        printf("\033[0m\n");
    }
}

static bool save(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    fprintf(file, "P6\n%d %d\n255\n", WIDTH, HEIGHT);
    bool written = fwrite(picture, sizeof picture, 1, file) == 1;
    return fclose(file) == 0 && written;
}

int main(int argc, char **argv) {
    int frames = argc == 4 ? atoi(argv[2]) : 0;
    if (frames < 1 || (strcmp(argv[1], "cpu") && strcmp(argv[1], "vulkan"))) {
        fprintf(stderr, "usage: grow cpu|vulkan FRAMES FILE.ppm\n");
        return 2;
    }
    spvforge_device *device;
    check(strcmp(argv[1], "cpu") ? spvforge_open_vulkan(0, &device) : spvforge_open_cpu(0, &device));

    seed();
    spvforge_f32_buffer us[2], vs[2];
    spvforge_i8_buffer colours;
    for (int i = 0; i < 2; i++) {
        check(spvforge_allocate(device, sizeof u, u, &us[i].buffer));
        check(spvforge_allocate(device, sizeof v, v, &vs[i].buffer));
    }
    check(spvforge_allocate(device, sizeof picture, NULL, &colours.buffer));

    /* The chemicals stay on the device, where each frame reads one pair of buffers and writes the other. */
    bool is_watched = isatty(STDOUT_FILENO);
    if (is_watched) printf("\033[2J");
    for (int frame = 0; frame < frames; frame++) {
        int from = frame % 2, to = 1 - from;
        check(simulation_coral_main_run(device, us[from], vs[from], us[to], vs[to], colours));
        check(spvforge_read(colours.buffer, 0, sizeof picture, picture));
        if (is_watched) draw();
    }
    printf("Grown on %s\n", spvforge_device_name(device));
    spvforge_close(device);

    if (save(argv[3])) return 0;
    perror(argv[3]);
    return 1;
}
