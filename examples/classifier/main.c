/* Says what a picture shows. Usage: classify cpu|vulkan PICTURE.ppm */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nets.h"

enum { SIDE = 224, CLASSES = 1000, SHOWN = 3, LONGEST_SIDE = 16384 };

static void fail(const char *message, const char *detail) {
    fprintf(stderr, "classify: %s%s\n", message, detail);
    exit(1);
}

static void check(spvforge_status status) {
    if (status != SPVFORGE_OK) fail(spvforge_error(), "");
}

/* A number of a PPM file's header, which may have comments. Gives 0 if there is none. */
static int read_number(FILE *file) {
    char mark[2];
    int number;
    while (fscanf(file, " %1[#]", mark) == 1)
        for (int c = 0; c != '\n' && c != EOF;) c = fgetc(file);
    return fscanf(file, "%6d", &number) == 1 && number > 0 && number <= LONGEST_SIDE ? number : 0;
}

/* Scales the largest square in the middle of the picture to SIDE x SIDE, by averaging. */
static void read_picture(const char *path, unsigned char square[SIDE][SIDE][3]) {
    FILE *file = fopen(path, "rb");
    if (!file) fail("cannot open ", path);
    bool is_ppm = fgetc(file) == 'P' && fgetc(file) == '6';
    size_t width = read_number(file), height = read_number(file);
    if (!is_ppm || !width || !height || read_number(file) != 255 || fgetc(file) == EOF)
        fail("expected a binary PPM file with 8 bits a colour: ", path);
    unsigned char *pixels = malloc(width * height * 3);
    if (!pixels || fread(pixels, 3, width * height, file) != width * height) fail("cannot read all of ", path);
    fclose(file);

    size_t side = width < height ? width : height;
    const unsigned char *corner = pixels + ((height - side) / 2 * width + (width - side) / 2) * 3;
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            for (size_t colour = 0; colour < 3; colour++) {
                size_t sum = 0, count = 0;
                for (size_t row = y * side / SIDE; row * SIDE < (y + 1) * side; row++)
                    for (size_t column = x * side / SIDE; column * SIDE < (x + 1) * side; column++, count++)
                        sum += corner[(row * width + column) * 3 + colour];
                square[y][x][colour] = (unsigned char)((sum + count / 2) / count);
            }
    free(pixels);
}

static void print_likeliest(float probabilities[CLASSES]) {
    static char labels[CLASSES][256];
    FILE *file = fopen("labels.txt", "r");
    for (int i = 0; i < CLASSES; i++)
        if (!file || !fgets(labels[i], sizeof labels[i], file)) fail("cannot read labels.txt; export.py writes it", "");
    fclose(file);
    for (int place = 0; place < SHOWN; place++) {
        int best = 0;
        for (int i = 1; i < CLASSES; i++)
            if (probabilities[i] > probabilities[best]) best = i;
        printf("%5.1f%%  %s", 100 * probabilities[best], labels[best]);
        probabilities[best] = -1;
    }
}

int main(int argc, char **argv) {
    if (argc != 3 || (strcmp(argv[1], "cpu") && strcmp(argv[1], "vulkan")))
        fail("usage: classify cpu|vulkan PICTURE.ppm", "");
    static unsigned char square[SIDE][SIDE][3];
    float probabilities[CLASSES];
    read_picture(argv[2], square);

    spvforge_device *device;
    spvforge_i8_buffer input;
    spvforge_f32_buffer output;
    check(strcmp(argv[1], "cpu") ? spvforge_open_vulkan(0, &device) : spvforge_open_cpu(0, &device));
    check(spvforge_allocate(device, sizeof square, square, &input.buffer));
    check(spvforge_allocate(device, sizeof probabilities, NULL, &output.buffer));
    check(nets_resnet18_main_run(device, input, output));
    check(spvforge_read(output.buffer, 0, sizeof probabilities, probabilities));

    printf("On %s:\n", spvforge_device_name(device));
    print_likeliest(probabilities);
    spvforge_close(device);
    return 0;
}
