/* Usage: host cpu|vulkan KERNEL BLOCK GRID LAUNCHES BYTES [fork]. Prints the buffer's first number, or the error. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels.h"

static int say(spvforge_status status) { return status && printf("status %d: %s\n", status, spvforge_error()); }

int main(int count, char **words) {
    const spvforge_kernel *const *kernel = kernels_table;
    while (strcmp((*kernel)->entry, words[2])) kernel++;
    const uint32_t block[3] = {atoi(words[3]), 1, 1}, grid[3] = {atoi(words[4]), 1, 1};
    const int32_t bytes = atoi(words[6]);
    int32_t first;
    spvforge_device *device;
    spvforge_buffer *buffer, *other;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (say(strcmp(words[1], "cpu") ? spvforge_open_vulkan(0, &device) : spvforge_open_cpu(2, &device))) return 0;
    spvforge_allocate(device, 4, NULL, &buffer);
    const void *values[3] = {buffer, &bytes};
    if ((*kernel)->argument_count == 3) values[1] = NULL;
    for (int i = atoi(words[5]); i > 0; i--)
        if (say(spvforge_launch(device, *kernel, grid, block, values, NULL))) return 0;
    if (count > 7 && !fork()) {
        alarm(20);
        say(spvforge_launch(device, *kernel, grid, block, values, NULL));
        say(spvforge_read(buffer, 0, 4, &first));
        say(spvforge_allocate(device, 4, NULL, &other));
        spvforge_close(device);
        puts("the child has closed it");
        _exit(0);
    }
    wait(NULL);
    if (!say(spvforge_read(buffer, 0, 4, &first))) printf("result %d\n", first);
    spvforge_close(device);
    return 0;
}
