/* Chooses the first of a kernel's codes whose needs are within a device's features and limits. */
#include <stdio.h>
#include <string.h>

#include "vulkan_device.h"

static bool needs(const spvforge_code *code, const char *name) { return listed(code->needs, SIZE_MAX, name); }

static spvforge_status require(const vulkan_device *gpu, const char *name, const char *detail) {
    char whole[128];
    snprintf(whole, sizeof whole, "%s%s", name, detail);
    return offers(gpu, whole) ? SPVFORGE_OK : UNSUPPORTED("needs %s", whole);
}

enum { HEADER_WORDS = 5, OP_EXECUTION_MODE = 16, OP_FUNCTION = 54, FIRST_FLOAT_CONTROL = 4459 };

/* In the order of their numbers as execution modes. */
static const char *const float_controls[] = {"DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve",
                                             "RoundingModeRTE", "RoundingModeRTZ"};

/* The place of the next instruction from `at` on that sets this mode for some width, or 0. */
static size_t find_mode(const spvforge_code *code, size_t at, uint32_t mode) {
    const uint32_t *words = code->words;
    for (; at + 4 <= code->size / 4 && words[at] >> 16 && (words[at] & 0xffff) != OP_FUNCTION; at += words[at] >> 16)
        if (words[at] == (4u << 16 | OP_EXECUTION_MODE) && words[at + 2] == mode) return at;
    return 0;
}

#define FOR_EACH_MODE(at, code, mode) \
    for (size_t at = find_mode(code, HEADER_WORDS, mode); at; at = find_mode(code, at + 4, mode))

/* A device has a float control for some widths, and only the code's execution modes tell which it uses. */
static spvforge_status check_widths(const vulkan_device *gpu, const spvforge_code *code, const char *name, uint32_t mode) {
    FOR_EACH_MODE(at, code, mode) {
        char width[32];
        snprintf(width, sizeof width, " for Float%u", code->words[at + 3]);
        TRY(require(gpu, name, width));
    }
    return SPVFORGE_OK;
}

/* An entry point may have `mode` for one width and its opposite, the next, for another only if the device says so. */
static spvforge_status check_independence(const vulkan_device *gpu, const spvforge_code *code, const char *name,
                                          uint32_t mode) {
    const uint32_t *words = code->words;
    FOR_EACH_MODE(one, code, mode) FOR_EACH_MODE(other, code, mode + 1) {
        bool has_32 = words[one + 3] == 32 || words[other + 3] == 32;
        if (words[one + 1] == words[other + 1]) TRY(require(gpu, name, has_32 ? APART_FOR_32 : APART_FOR_16_AND_64));
    }
    return SPVFORGE_OK;
}

/* A capability can stand for several features. We ask for each that the code's types and memory could call for. */
static spvforge_status check_features(const vulkan_device *gpu, const spvforge_call *call) {
    const spvforge_code *code = call->code;
    static const uint32_t newest_spirv[] = {0, 3, 5, 6};
    uint32_t minor = code->words[1] >> 8 & 0xff;
    if (code->api != SPVFORGE_VULKAN) return UNSUPPORTED("is for OpenCL");
    if (minor > newest_spirv[gpu->minor < 3 ? gpu->minor : 3] && !(minor <= 4 && offers(gpu, "SPIR-V 1.4")))
        return UNSUPPORTED("needs SPIR-V 1.%u, which Vulkan 1.%u lacks", minor, gpu->minor);
    bool extended = needs(code, "Int8") || needs(code, "Int16") || needs(code, "Int64") || needs(code, "Float16");
    bool shares = code->workgroup_memory || call->dynamic_memory;
    for (const char *const *need = code->needs; *need; need++) {
        TRY(require(gpu, *need, ""));
        if (shares && strstr(*need, "Atomic")) TRY(require(gpu, *need, ON_WORKGROUP_MEMORY));
        if (extended && strstr(*need, "GroupNonUniform") && strcmp(*need, "GroupNonUniform"))
            TRY(require(gpu, EXTENDED_TYPES, ""));
        for (uint32_t i = 0; i < COUNT(float_controls); i++)
            if (!strcmp(*need, float_controls[i])) TRY(check_widths(gpu, code, *need, FIRST_FLOAT_CONTROL + i));
    }
    if (needs(code, "DenormFlushToZero")) TRY(check_independence(gpu, code, MIXED_DENORMALS, FIRST_FLOAT_CONTROL));
    if (needs(code, "RoundingModeRTZ")) TRY(check_independence(gpu, code, MIXED_ROUNDING, FIRST_FLOAT_CONTROL + 3));
    return SPVFORGE_OK;
}

static spvforge_status within(double used, uint32_t limit, const char *what) {
    if (used <= limit) return SPVFORGE_OK;
    return UNSUPPORTED("needs %.0f %s, and the limit is %u", used, what, limit);
}

static spvforge_status check_limits(const vulkan_device *gpu, const spvforge_call *call) {
    const VkPhysicalDeviceLimits *limits = &gpu->properties.limits;
    const spvforge_code *code = call->code;
    const uint32_t *block = call->block;
    for (int d = 0; d < 3; d++) {
        TRY(within(block[d], limits->maxComputeWorkGroupSize[d], "invocations along one side of a workgroup"));
        TRY(within(call->grid[d], limits->maxComputeWorkGroupCount[d], "workgroups along one side of the grid"));
    }
    double invocations = (double)block[0] * block[1] * block[2];
    TRY(within(invocations, limits->maxComputeWorkGroupInvocations, "invocations in a workgroup"));
    vulkan_subgroup_request request;
    TRY(spvforge_vulkan_choose_subgroups(gpu, call, &request));
    double memory = (double)(request.workgroup_memory + call->dynamic_memory);
    TRY(within(memory, limits->maxComputeSharedMemorySize, "bytes of workgroup memory"));
    TRY(within(code->push_constants_size, limits->maxPushConstantsSize, "bytes of push constants"));
    uint32_t storage = 0, uniform = 0;
    uint32_t most_sets = limits->maxBoundDescriptorSets < MOST_SETS ? limits->maxBoundDescriptorSets : MOST_SETS;
    for (uint32_t i = 0; i < call->kernel->argument_count; i++) {
        storage += code->places[i].storage == SPVFORGE_STORAGE_BUFFER;
        uniform += code->places[i].storage == SPVFORGE_UNIFORM_BUFFER;
        TRY(within(code->places[i].set + 1.0, most_sets, "descriptor sets"));
    }
    TRY(within(storage, limits->maxPerStageDescriptorStorageBuffers, "storage buffers"));
    TRY(within(uniform, limits->maxPerStageDescriptorUniformBuffers, "uniform buffers"));
    TRY(within(storage + uniform, limits->maxPerStageResources, "buffers"));
    TRY(within(storage + uniform, MOST_DESCRIPTORS - MOST_SETS, "buffers"));
    if (!needs(code, "CooperativeMatrixKHR")) return SPVFORGE_OK;
    return spvforge_vulkan_check_matrices(gpu, call, request.size ? request.size : gpu->subgroups.usual);
}

spvforge_status spvforge_vulkan_choose_code(spvforge_device *device, spvforge_call *call) {
    const vulkan_device *gpu = (vulkan_device *)device;
    char reasons[MESSAGE_SIZE] = "";
    for (uint32_t i = 0; i < call->kernel->code_count; i++) {
        call->code = &call->kernel->codes[i];
        if (check_features(gpu, call) == SPVFORGE_OK && check_limits(gpu, call) == SPVFORGE_OK)
            return SPVFORGE_OK;
        const char *target = call->code->target;
        size_t length = strlen(reasons);
        snprintf(reasons + length, sizeof reasons - length, "%s its code%s%s %s", i ? ";" : "", *target ? " for " : "",
                 target, spvforge_error());
    }
    return UNSUPPORTED("%s cannot run on %s:%s", call->kernel->name, device->name, reasons);
}
