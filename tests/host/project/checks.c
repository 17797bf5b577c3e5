/* Uses the runtime as a host does. Usage: checks cpu|vulkan|adopted|adopted-int64|leaky */
#include <vulkan/vulkan.h>

#include "mixed.h"
#include "plain.h"
#include "pushed.h"

#include "checking.h"

static spvforge_device *device;

static spvforge_buffer *allocate(size_t size, const void *data) {
    spvforge_buffer *buffer;
    OK(spvforge_allocate(device, size, data, &buffer));
    return buffer;
}

/* More launches than one batch holds, each with its own scalar and each depending on the last. */
static void check_long_chain(void) {
    float values[1000];
    for (int i = 0; i < 1000; i++) values[i] = (float)(i % 7);
    spvforge_f32_buffer x = {allocate(sizeof values, values)}, y = {allocate(sizeof values, NULL)};
    for (int a = 1; a <= 1100; a++) OK(plain_kernels_saxpy_launch(device, GRID(16), x, 1000, y, 1000, (float)a));
    OK(plain_kernels_saxpy_launch(device, GRID(0), x, 1000, y, 1000, 1));
    OK(pushed_kernels_saxpy_launch(device, GRID(16), y, 1000, y, 1000, 1));
    OK(spvforge_read(y.buffer, 0, sizeof values, values));
    for (int i = 0; i < 1000; i++) CHECK(values[i] == (float)(i % 7 * 1100 * 1101));
    OK(plain_kernels_saxpy_launch(device, GRID(16), x, 1000, y, 1000, 1));
    spvforge_free(x.buffer); /* while in use; y is left for spvforge_close */
}

static void check_copies(void) {
    enum { SIZE = (17 << 20) + 3 };
    unsigned char *bytes = malloc(SIZE), *back = malloc(SIZE);
    for (size_t i = 0; i < SIZE; i++) bytes[i] = (unsigned char)(i % 251);
    spvforge_buffer *large = allocate(SIZE, bytes), *empty = allocate(0, NULL);
    OK(spvforge_write(large, 5, 3, "abc"));
    memcpy(bytes + 5, "abc", 3);
    OK(spvforge_read(large, 1, SIZE - 1, back));
    CHECK(!memcmp(bytes + 1, back, SIZE - 1));
    FAILS(spvforge_read(large, SIZE, 1, back), INVALID, "do not fit");
    FAILS(spvforge_write(large, 2, SIZE_MAX, bytes), INVALID, "do not fit");
    OK(plain_kernels_saxpy_launch(device, GRID(1), (spvforge_f32_buffer){empty}, 0, (spvforge_f32_buffer){empty}, 0, 1));
    CHECK(spvforge_allocate(device, SIZE_MAX, NULL, &empty) == SPVFORGE_NO_MEMORY && !empty);
    spvforge_free(large);
    free(bytes);
    free(back);
}

static void check_views(void) {
    int32_t values[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, got[6];
    spvforge_i32_buffer from = {allocate(sizeof values, values)}, to = {allocate(sizeof got, NULL)};
    OK(mixed_kernels_gather_launch(device, NULL, from, 2, 3, 7, -7, 2, to));
    OK(spvforge_read(to.buffer, 0, sizeof got, got));
    CHECK(!memcmp(got, (int32_t[]){7, 9, 11, 0, 2, 4}, sizeof got));

    FAILS(plain_kernels_gather_launch(device, NULL, from, 2, 3, 8, -7, 2, to), INVALID, "needs 52 bytes");
    FAILS(plain_kernels_gather_launch(device, NULL, from, 2, 3, 6, -7, 2, to), INVALID, "below the start");
    FAILS(plain_kernels_gather_launch(device, NULL, from, -2, 3, 0, 1, 1, to), INVALID, "size -2");
    FAILS(plain_kernels_gather_launch(device, NULL, from, INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX, to),
          INVALID, "but its buffer has 48");
    FAILS(plain_kernels_gather_launch(device, NULL, from, 2, 3, 0, 3, 1, from), INVALID, "must not be the same");
    FAILS(plain_kernels_gather_launch(device, GRID(3), from, 2, 3, 0, 3, 1, to), INVALID, "known_grid_size, 3 x 2 x 1");
    FAILS(plain_kernels_gather_launch(device, NULL, from, 2, 3, 0, 3, 1, (spvforge_i32_buffer){NULL}), INVALID, "'to' is NULL");

    spvforge_device *other;
    OK(spvforge_open_cpu(3, &other));
    FAILS(plain_kernels_gather_launch(other, NULL, from, 2, 3, 0, 3, 1, to), INVALID, "another device");
    spvforge_close(other);
}

typedef spvforge_status scalars_launch(spvforge_device *, const uint32_t *, bool, int8_t, int64_t, int16_t, int64_t,
                                       spvforge_f16, spvforge_bf16, spvforge_f32_buffer, int64_t);

static void check_scalars(scalars_launch *launch, bool wide) {
    const spvforge_f16 half = {0x3e00};
    const spvforge_bf16 brain = {0xc020};
    float got[7], expected[7] = {1, -3, -300, -0x1p40f, 1.5f, -2.5f, wide ? -0x1p20f : 0};
    spvforge_f32_buffer out = {allocate(sizeof got, NULL)};
    OK(launch(device, NULL, true, -3, -(1 << 20), -300, -(1LL << 40), half, brain, out, 7));
    OK(spvforge_read(out.buffer, 0, sizeof got, got));
    for (int i = 0; i < 7; i++) CHECK(got[i] == expected[i]);
    if (!wide) FAILS(launch(device, NULL, 0, 0, 1LL << 31, 0, 0, half, brain, out, 7), INVALID, "index of 32 bits");
}

static void check_workgroup_sizes(bool on_cpu) {
    int32_t got[24];
    spvforge_i32_buffer out = {allocate(sizeof got, NULL)};
    for (uint32_t size = 4; size >= 1; size--) {
        OK(plain_unsized_launch(device, GRID(24 / size), size == 1 ? NULL : GRID(size), out, 24));
        OK(spvforge_read(out.buffer, 0, sizeof got, got));
        for (uint32_t i = 0; i < 24; i++) CHECK(got[i] == (int32_t)(i % size));
    }
    FAILS(plain_unsized_launch(device, NULL, NULL, out, 24), INVALID, "needs a grid");
    FAILS(plain_unsized_launch(device, GRID(1), GRID(0), out, 24), INVALID, "cannot be 0");
    FAILS(plain_unsized_launch(device, GRID(1), GRID(1 << 20), out, 24), UNSUPPORTED, "invocations");
    if (!on_cpu) FAILS(plain_unsized_launch(device, GRID(1u << 31), NULL, out, 24), UNSUPPORTED, "side of the grid");
}

static void check_roomy(const char *refusal) {
    int64_t value = 5;
    spvforge_i64_buffer buffer = {allocate(sizeof value, &value)};
    if (refusal) {
        FAILS(plain_roomy_launch(device, NULL, 100000, buffer), UNSUPPORTED, refusal);
        return;
    }
    OK(plain_roomy_launch(device, NULL, 100000, buffer));
    OK(spvforge_read(buffer.buffer, 0, sizeof value, &value));
    CHECK(value == 200005);
}

static void check_table(void) {
    int count = 0;
    while (plain_table[count]) count++;
    CHECK(count == 5 && plain_table[1] == &plain_kernels_gather_kernel);
    const spvforge_kernel *gather = &mixed_kernels_gather_kernel;
    CHECK(!strcmp(gather->entry, "gather") && gather->constant_count == 5 && gather->known_grid[1] == 2);
    CHECK(gather->arguments[0].read && !gather->arguments[0].written && gather->arguments[1].shape[1] == 3);
    CHECK(gather->codes[0].words == mixed_kernels_spv && gather->codes[0].index_bits == 64);
    CHECK(gather->codes[1].index_bits == 32 && gather->codes[1].places[0].set == 2);
    FAILS(spvforge_launch(device, gather, NULL, GRID(2), NULL, (int64_t[5]){0}), INVALID, "in x is fixed at 1");
}

static void check_adopted_buffer(VkDevice own) {
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 16, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VkBuffer buffer;
    VkDeviceMemory memory; /* Lavapipe's one memory type is coherent with the host. */
    void *mapped;
    CHECK(!vkCreateBuffer(own, &info, NULL, &buffer));
    CHECK(!vkAllocateMemory(own, &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, 4096, 0}, NULL, &memory));
    CHECK(!vkBindBufferMemory(own, buffer, memory, 0) && !vkMapMemory(own, memory, 0, 16, 0, &mapped));
    memcpy(mapped, (float[]){1, 2, 3, 4}, 16);
    spvforge_f32_buffer x;
    OK(spvforge_adopt_buffer(device, (uint64_t)buffer, 16, &x.buffer));
    OK(mixed_kernels_saxpy_launch(device, GRID(1), x, 4, x, 4, 2));
    OK(spvforge_wait(device));
    CHECK(!memcmp(mapped, (float[]){3, 6, 9, 12}, 16));
    spvforge_free(x.buffer);
    vkDestroyBuffer(own, buffer, NULL);
    vkFreeMemory(own, memory, NULL);
}

/* Vulkan 1.0 with no features, or 1.2 with a few. */
static spvforge_vulkan adopt(bool int64) {
    spvforge_vulkan own = {.api_version = int64 ? VK_API_VERSION_1_2 : VK_API_VERSION_1_0};
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = own.api_version};
    const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    CHECK(!vkCreateInstance(&instance, NULL, &own.instance));
    CHECK(vkEnumeratePhysicalDevices(own.instance, &(uint32_t){1}, &own.physical_device) >= 0);
    VkPhysicalDeviceVulkan12Features bytes = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .shaderInt8 = 1};
    const VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &bytes, {.shaderInt64 = 1}};
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .pNext = int64 ? &features : NULL,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue};
    CHECK(!vkCreateDevice(own.physical_device, &info, NULL, &own.device));
    FAILS(spvforge_adopt_vulkan(&own, &device), INVALID, "create info");
    own.create_info = &info;
    own.queue_index = 1;
    FAILS(spvforge_adopt_vulkan(&own, &device), INVALID, "no compute queue 1");
    own.queue_index = 0;
    OK(spvforge_adopt_vulkan(&own, &device));
    return own;
}

static void check_own_device(bool on_cpu) {
    if (!on_cpu) FAILS(spvforge_open_vulkan(99, &device), UNSUPPORTED, "no Vulkan device 99");
    OK(on_cpu ? spvforge_open_cpu(0, &device) : spvforge_open_vulkan(0, &device));
    check_long_chain();
    check_copies();
    check_views();
    check_scalars(plain_kernels_scalars_launch, false);
    check_scalars(mixed_kernels_scalars_launch, true);
    check_scalars(pushed_kernels_scalars_launch, on_cpu); /* The CPU has OpenCL's width, and Vulkan its own. */
    check_workgroup_sizes(on_cpu);
    check_roomy(on_cpu ? NULL : "needs 2000000 bytes of workgroup memory");
    check_table();
    spvforge_buffer *buffer;
    FAILS(spvforge_adopt_buffer(device, 1, 4, &buffer), INVALID, "only an adopted");
    spvforge_close(device);
}

static void check_adopted_device(bool int64, bool leaky) {
    spvforge_vulkan own = adopt(int64);
    check_scalars(mixed_kernels_scalars_launch, int64);
    check_roomy(int64 ? "workgroup memory" : "needs SPIR-V 1.3, which Vulkan 1.0 lacks");
    if (int64) {
        spvforge_f32_buffer x = {allocate(4, NULL)};
        FAILS(plain_kernels_saxpy_launch(device, GRID(1), x, 1, x, 1, 1), UNSUPPORTED, "needs Float16");
    }
    check_adopted_buffer(own.device);
    if (!leaky) spvforge_close(device);
    vkDestroyDevice(own.device, NULL);
    vkDestroyInstance(own.instance, NULL);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (!strcmp(argv[1], "cpu") || !strcmp(argv[1], "vulkan")) check_own_device(!strcmp(argv[1], "cpu"));
    else check_adopted_device(!strcmp(argv[1], "adopted-int64"), !strcmp(argv[1], "leaky"));
    device = NULL;
    puts("passed");
    return 0;
}
