/* Runs scale.mlir on the CPU, checks the result, and shows the SPIR-V that a GPU would be given. */
#include <stdio.h>

#include "kernels.h"

enum { COUNT = 256, WORKGROUP_SIZE = 64 };

int main(void) {
    float values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = (float)i;

    float factor = 2.5f;
    void *args[] = {values, &factor};
    const uint32_t grid[3] = {COUNT / WORKGROUP_SIZE, 1, 1};
    kernels_scale_dispatch(args, NULL, grid);

    for (int i = 0; i < COUNT; i++) {
        if (values[i] != (float)i * factor) {
            fprintf(stderr, "values[%d] is %g, not %g\n", i, values[i], (float)i * factor);
            return 1;
        }
    }
    printf("scale: all %d values are right; the last is %g\n", COUNT, values[COUNT - 1]);
    printf("SPIR-V: %zu bytes, starting with 0x%08x\n", kernels_scale_spv_size, (unsigned)kernels_scale_spv[0]);
    return 0;
}
