/* Runs programs as a host does. Usage: run_programs cpu|vulkan */
#include <pthread.h>

#include "loose.h"
#include "nets.h"

#include "checking.h"

enum { MOST_ROWS = 50000 }; /* enough for several threads */

static bool on_cpu;

static spvforge_device *open_device(void) {
    spvforge_device *device;
    OK(on_cpu ? spvforge_open_cpu(3, &device) : spvforge_open_vulkan(0, &device));
    return device;
}

static spvforge_buffer *allocate(spvforge_device *device, size_t size, const void *data) {
    spvforge_buffer *buffer;
    OK(spvforge_allocate(device, size, data, &buffer));
    return buffer;
}

static bool holds(spvforge_buffer *buffer, const void *expected, size_t size) {
    char found[64];
    OK(spvforge_read(buffer, 0, size, found));
    return !memcmp(found, expected, size);
}

static void check_scale(spvforge_device *device, int64_t rows, float bias) {
    size_t size = (size_t)rows * 4 * sizeof(float);
    float *values = malloc(size + 1);
    for (int i = 0; i < rows * 4; i++) values[i] = (float)(i % 100);
    int64_t wanted = -1, counted = -1;
    OK(nets_net_scale_sizes(rows, bias, &wanted));
    spvforge_f32_buffer x = {allocate(device, size, values)}, y = {allocate(device, size, NULL)};
    OK(nets_net_scale_run(device, x, rows, bias, y, &counted));
    OK(spvforge_read(y.buffer, 0, size, values));
    CHECK(wanted == rows && counted == rows);
    for (int i = 0; i < rows * 4; i++) CHECK(values[i] == (float)(i % 100 * (i % 4 + 1)) + bias);
    spvforge_free(x.buffer);
    spvforge_free(y.buffer);
    free(values);
}

static void check_wrong_calls(spvforge_device *device) {
    spvforge_device *other;
    OK(spvforge_open_cpu(1, &other));
    spvforge_f32_buffer x = {allocate(device, 13 * 16, NULL)}, y = {allocate(device, 13 * 16, NULL)};
    spvforge_f32_buffer small = {allocate(device, 16, NULL)}, foreign = {allocate(other, 16, NULL)}, none = {NULL};
    int64_t rows;
    FAILS(nets_net_scale_run(device, x, 13, 0, y, &rows), INVALID, "nets_net_scale: 100% \"unlucky\"");
    FAILS(nets_net_scale_run(device, x, 14, 0, y, &rows), INVALID, "'x' is a tensor<?x4xf32> and needs 224 bytes");
    FAILS(nets_net_scale_run(device, x, 2, 0, small, &rows), INVALID, "needs 32 bytes, but its buffer has 16");
    FAILS(nets_net_scale_run(device, x, -1, 0, y, &rows), INVALID, "cannot have the size -1");
    FAILS(nets_net_scale_run(device, x, 1, 0, x, &rows), INVALID, "must not be the same buffer");
    FAILS(nets_net_scale_run(device, foreign, 1, 0, y, &rows), INVALID, "another device");
    FAILS(nets_net_scale_run(device, x, 1, 0, none, &rows), INVALID, "is NULL");
    FAILS(nets_net_scale_run(device, x, 1, 0, y, NULL), INVALID, "is NULL");
    FAILS(nets_net_scale_run(NULL, x, 1, 0, y, &rows), INVALID, "the device is NULL");
    FAILS(nets_net_scale_sizes(-1, 0, &rows), INVALID, "-1");
    FAILS(loose_net_scale_run(other, foreign, 0, 0, foreign, &rows), UNSUPPORTED, "cpu=False");
    spvforge_close(other);
}

static void check_sizes_from_data(spvforge_device *device) {
    const int32_t values[8] = {3, 5, 7, 9};
    spvforge_i32_buffer x = {allocate(device, sizeof values, values)}, y = {allocate(device, 12, NULL)};
    int64_t length = 0;
    OK(nets_net_head_run(device, x, y, &length));
    CHECK(length == 3 && holds(y.buffer, values, 12));
    OK(spvforge_write(x.buffer, 0, 4, &(int32_t){4}));
    FAILS(nets_net_head_run(device, x, y, &length), INVALID, "needs 16 bytes, but its buffer has 12");
    OK(spvforge_write(x.buffer, 0, 4, &(int32_t){9}));
    FAILS(nets_net_head_run(device, x, y, &length), INVALID, "tensor.extract_slice");
    FAILS(spvforge_result_sizes(&nets_net_head_program, NULL, NULL, &length), INVALID, "depend on data");
}

/* It must be the program's first use on the device. */
static void check_state(spvforge_device *device) {
    spvforge_i32_buffer x = {allocate(device, 16, (int32_t[]){10, 20, 30, 40})};
    for (int i = 0; i < 3; i++) OK(nets_net_bump_run(device, x));
    CHECK(holds(x.buffer, (int32_t[]){0, 26, 36, 46}, 16));
}

static void check_other_weights(spvforge_device *device) {
    const spvforge_program *program = on_cpu ? &nets_net_scale_program : &loose_net_scale_program;
    spvforge_buffer *x = allocate(device, 16, (float[]){1, 1, 1, 1}), *y = allocate(device, 16, NULL);
    int64_t rows = 1;
    const void *values[] = {x, &(float){0}, y, &rows};
    size_t size = (size_t)program->weights->size;
    unsigned char *data = calloc(size, 1);
    FILE *file = fopen("loose_net.weights", "rb");
    CHECK(file && fread(data, 1, size, file) == size && !fclose(file));

    OK(spvforge_run(device, program, values, &rows, NULL));
    CHECK(holds(y, (float[]){1, 2, 3, 4}, 16));
    memcpy(data + 64, &(float){-5}, 4);
    FAILS(spvforge_use_weights(device, program, data, size - 1), INVALID, "cut short");
    FAILS(spvforge_use_weights(device, program, data + 4, size), INVALID, "multiple of 16");
    FAILS(spvforge_use_weights(device, &nets_net_head_program, data, size), INVALID, "no weights");
    OK(spvforge_use_weights(device, program, data, size));
    OK(spvforge_run(device, program, values, &rows, NULL));
    CHECK(holds(y, (float[]){-5, 2, 3, 4}, 16));

    FAILS(spvforge_load_weights(device, program, "missing"), INVALID, "cannot read its weights from missing");
    FAILS(spvforge_load_weights(device, program, "programs.c"), INVALID, "not a file of weights");
    OK(spvforge_load_weights(device, program, "loose_net.weights"));
    data[16] ^= 1;
    FAILS(spvforge_use_weights(device, program, data, size), INVALID, "written for another program");
    free(data);
    OK(spvforge_run(device, program, values, &rows, NULL));
    CHECK(holds(y, (float[]){1, 2, 3, 4}, 16));
}

static void check_copies(spvforge_device *device) {
    spvforge_buffer *a = allocate(device, 8, "abcdefgh"), *b = allocate(device, 5, "12345");
    OK(spvforge_copy(b, 1, a, 5, 3));
    OK(spvforge_copy(a, 0, b, 0, 2));
    OK(spvforge_copy(a, 6, a, 0, 2));
    OK(spvforge_copy(a, 8, b, 5, 0));
    CHECK(holds(a, "1fcdef1f", 8) && holds(b, "1fgh5", 5));
    FAILS(spvforge_copy(a, 1, a, 0, 2), INVALID, "overlap");
    FAILS(spvforge_copy(b, 3, a, 0, 3), INVALID, "do not fit");
    FAILS(spvforge_copy(a, 0, b, 3, 3), INVALID, "do not fit");
    FAILS(spvforge_copy(a, 0, NULL, 0, 0), INVALID, "NULL");
}

/* Buffers come and go without a wait, and none may see another's bytes. */
static void check_churn(spvforge_device *device) {
    enum { SLOTS = 40 };
    spvforge_buffer *buffers[SLOTS] = {0}, *ends = allocate(device, 8 * 600, NULL);
    size_t sizes[SLOTS];
    int32_t marks[SLOTS], expected[600][2] = {{0}}, found[600][2];
    for (uint32_t turn = 0, seed = 1; turn < 600; turn++) {
        uint32_t slot = ((seed = seed * 1664525 + 1013904223) >> 8) % SLOTS;
        if (buffers[slot]) {
            OK(spvforge_copy(ends, 8 * turn, buffers[slot], 0, 4));
            OK(spvforge_copy(ends, 8 * turn + 4, buffers[slot], sizes[slot] - 4, 4));
            expected[turn][marks[slot] % 2] = marks[slot];
            spvforge_free(buffers[slot]);
        }
        buffers[slot] = allocate(device, sizes[slot] = 8 + ((seed >> 4) % 5000 << (seed >> 29)), NULL);
        marks[slot] = (int32_t)turn + 1;
        OK(spvforge_write(buffers[slot], marks[slot] % 2 ? sizes[slot] - 4 : 0, 4, &marks[slot]));
    }
    OK(spvforge_read(ends, 0, sizeof found, found));
    CHECK(!memcmp(found, expected, sizeof found));
}

static void *use_own_device(void *bias) {
    spvforge_device *device = open_device();
    for (int i = 0; i < 4; i++) check_scale(device, i % 2 ? MOST_ROWS : 3, *(float *)bias);
    check_state(device);
    spvforge_close(device);
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && nets_programs[2] && !nets_programs[3] && !nets_table[0]);
    on_cpu = !strcmp(argv[1], "cpu");
    spvforge_device *device = open_device();
    check_wrong_calls(device);
    const int64_t rows[] = {1, MOST_ROWS, 0, 7};
    for (int i = 0; i < 4; i++) check_scale(device, rows[i], 0.5f);
    check_sizes_from_data(device);
    check_state(device);
    check_other_weights(device);
    check_copies(device);
    check_churn(device);

    pthread_t threads[2];
    float biases[2] = {1, 2};
    for (int i = 0; i < 2; i++) CHECK(!pthread_create(&threads[i], NULL, use_own_device, &biases[i]));
    for (int i = 0; i < 2; i++) CHECK(!pthread_join(threads[i], NULL));
    spvforge_close(device);
    puts("passed");
    return 0;
}
