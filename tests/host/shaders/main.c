/* Launches each shader on the device that its argument names, and prints the results. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib.h"
#include "sums.h"

#define OK(call) ((call) ? (puts(spvforge_error()), exit(1)) : (void)0)

static spvforge_device *device;
static const uint32_t grid[3] = {1, 1, 1};

static spvforge_buffer *buffer_of(size_t size, const void *data) {
    spvforge_buffer *buffer;
    OK(spvforge_allocate(device, size, data, &buffer));
    return buffer;
}

static int first_of(spvforge_i32_buffer numbers) {
    int32_t first;
    OK(spvforge_read(numbers.buffer, 0, sizeof first, &first));
    return first;
}

static void members(void) {
    const lib_blocks_main_Light_struct light = {.power = 8};
    lib_blocks_main_Scene_block scene = {.on = 1, .sun_ = light};
    scene.weights[2].value = 1;
    scene.turn[2][1] = 2;
    scene.rows[1][2] = 3;
    scene.lights[1] = (lib_blocks_main_Light_struct){.at = {0, 0, 5}, .power = 6};
    scene.lights[0].range[1] = 7;
    scene.corners[1][0][2] = 9;
    const lib_blocks_main_push_constants push = {
        .N_ = 10, .register_ = -11, .auto_ = 12, .padding0 = {0, 13}, .small_ = {{0, 0}, {14, 0}}};
    float found[14];
    spvforge_f32_buffer out = {buffer_of(sizeof found, NULL)};
    OK(lib_blocks_main_launch(device, grid, buffer_of(sizeof scene, &scene), out, &push));
    OK(spvforge_read(out.buffer, 0, sizeof found, found));
    printf("members");
    for (int i = 0; i < 14; i++) printf(" %g", found[i]);
    puts("");
}

static void picture(void) {
    const spvforge_kernel *kernel = &lib_picture_main_kernel;
    spvforge_status status = spvforge_launch(device, kernel, grid, NULL, NULL, NULL);
    printf("%d: %s\ndescriptors", status, spvforge_error());
    const uint32_t *descriptors = spvforge_property(kernel, kernel->codes, SPVFORGE_DESCRIPTORS);
    for (uint32_t i = 0; i < descriptors[-1]; i++) printf(" %u", descriptors[i]);
    puts(kernel->codes->words == lib_picture_spv && kernel->codes->places->storage == SPVFORGE_OPAQUE ? "" : " wrong");
}

int main(int count, char **words) {
    OK(count > 1 && !strcmp(words[1], "cpu") ? spvforge_open_cpu(1, &device) : spvforge_open_vulkan(0, &device));
    spvforge_i32_buffer a = {buffer_of(4, NULL)}, b = {buffer_of(4, NULL)}, c = {buffer_of(4, NULL)};
    OK(sums_total_named_main_launch(device, grid, a));
    OK(sums_total_numbered_main_launch(device, grid, b));
    printf("totals %d %d\n", first_of(a), first_of(b));
    members();
    OK(lib_hinted_main_launch(device, grid, (const uint32_t[]){5, 1, 1}, c));
    printf("hinted %d\n", first_of(c));
    picture();
    spvforge_close(device);
    return 0;
}
