/* Launches the kernels of kernels.mlir and shader.comp on the device that its argument names, and checks the results.
 * The test includes their headers before this text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == SPVFORGE_OK)
#define REFUSED(call, why) CHECK((call) == SPVFORGE_INVALID && strstr(spvforge_error(), why))

static spvforge_device *device;

static void fail(int line, const char *condition) {
    printf("line %d: %s; last error: %s\n", line, condition, spvforge_error());
    exit(1);
}

static spvforge_buffer *buffer_of(const void *data, size_t size) {
    spvforge_buffer *buffer;
    OK(spvforge_allocate(device, size, data, &buffer));
    return buffer;
}

static bool holds(spvforge_buffer *buffer, const void *expected, size_t size) {
    char found[64];
    OK(spvforge_read(buffer, 0, size, found));
    return !memcmp(found, expected, size);
}

static void axpy(void) {
    const float xs[8] = {1, 2, 3, 4, 5, 6, 7, 8}, once[8] = {3, 6, 9, 12, 15, 18, 21, 24}, a = -2;
    const uint32_t grid[3] = {2, 1, 1}, other_block[3] = {8, 1, 1};
    spvforge_f32_buffer x = {buffer_of(NULL, sizeof xs)}, y = {buffer_of(NULL, sizeof xs)};
    OK(spvforge_write(x.buffer, 0, sizeof xs, xs));
    OK(v1_kernels_axpy_launch(device, grid, x, 8, y, 8, 3));
    CHECK(holds(y.buffer, once, sizeof once));

    const void *values[] = {x.buffer, y.buffer, &a};
    const int64_t sizes[] = {8, 8};
    OK(spvforge_launch(device, &v1_kernels_axpy_kernel, grid, NULL, values, sizes));
    OK(spvforge_wait(device));
    CHECK(holds(y.buffer, xs, sizeof xs));
    REFUSED(spvforge_launch(device, &v1_kernels_axpy_kernel, grid, other_block, values, sizes), "fixed at 4");
    REFUSED(v1_kernels_axpy_launch(device, grid, x, 8, y, 9, 3), "'y'");
    spvforge_free(x.buffer);
}

static void mirror(void) {
    const int32_t numbers[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, mirrored[6] = {105, 103, 101, 111, 109, 107};
    const uint32_t other_grid[3] = {1, 1, 1};
    spvforge_i32_buffer from = {buffer_of(numbers, sizeof numbers)}, to = {buffer_of(NULL, sizeof mirrored)};
    OK(v1_kernels_mirror_launch(device, NULL, from, 2, 3, 1, 6, 2, to, 100));
    CHECK(holds(to.buffer, mirrored, sizeof mirrored));
    REFUSED(v1_kernels_mirror_launch(device, other_grid, from, 2, 3, 1, 6, 2, to, 100), "1 x 2 x 1");
    REFUSED(v1_kernels_mirror_launch(device, NULL, from, 2, 3, 2, 6, 2, to, 100), "'from'");
    REFUSED(v1_kernels_mirror_launch(device, NULL, from, 2, 3, 1, 6, 2, from, 100), "'from'");
}

static void shader(void) {
    const int32_t ten[4] = {10}, push[2] = {2, 1}, counted[7] = {6, 10, 30, 50, 10, 30, 50};
    const uint32_t grid[3] = {2, 1, 1}, block[3] = {3, 1, 1};
    spvforge_buffer *scale = buffer_of(ten, sizeof ten), *counts = buffer_of(NULL, sizeof counted);
    OK(v1_shader_main_launch(device, grid, block, scale, counts, push));
    CHECK(holds(counts, counted, sizeof counted));
}

int main(int count, char **words) {
    CHECK(count == 2);
    OK(strcmp(words[1], "cpu") ? spvforge_open_vulkan(0, &device) : spvforge_open_cpu(2, &device));
    CHECK(*spvforge_device_name(device));
    axpy();
    mirror();
    shader();
    spvforge_close(device);
    puts("passed");
    return 0;
}
