/* Runs saxpy.mlir on a GPU if there is one, and else on the CPU. */
#include <stdio.h>

#include "kernels.h"

enum { COUNT = 1000 };

int main(void) {
    float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) x[i] = (float)i, y[i] = 1;

    spvforge_device *device;
    spvforge_f32_buffer on_x, on_y;
    const uint32_t grid[3] = {(COUNT + 63) / 64, 1, 1};
    bool failed = (spvforge_open_vulkan(0, &device) && spvforge_open_cpu(0, &device)) ||
                  spvforge_allocate(device, sizeof x, x, &on_x.buffer) ||
                  spvforge_allocate(device, sizeof y, y, &on_y.buffer) ||
                  kernels_saxpy_launch(device, grid, on_x, COUNT, on_y, COUNT, 2.0f) ||
                  spvforge_read(on_y.buffer, 0, sizeof y, y);

    int right = 0;
    for (int i = 0; i < COUNT; i++) right += y[i] == 2 * x[i] + 1;
    if (failed) fprintf(stderr, "%s\n", spvforge_error());
    else printf("saxpy on %s: %d of %d values are right\n", spvforge_device_name(device), right, COUNT);
    spvforge_close(device);
    return failed || right != COUNT;
}
