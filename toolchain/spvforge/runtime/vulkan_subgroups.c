/* Chooses the subgroup size of a launch, from what the kernel needs and what the device can be asked for. */
#include <stdio.h>

#include "vulkan_device.h"

enum { USUAL_SIZE = 32 }; /* the CPU's, and the one that most kernels with a shuffle width are written for */

static uint32_t stated(const spvforge_call *call, uint32_t key, uint32_t otherwise) {
    const uint32_t *values = spvforge_property(call->kernel, call->code, key);
    return values ? *values : otherwise;
}

static spvforge_status refuse(const vulkan_subgroups *has, uint32_t least, uint32_t most) {
    char sizes[32];
    if (has->least == has->most) snprintf(sizes, sizeof sizes, "%u", has->least);
    else snprintf(sizes, sizeof sizes, "%u to %u", has->least, has->most);
    bool has_size = least <= has->most && has->least <= most;
    return UNSUPPORTED("needs subgroups of %s%u invocations, and the device's have %s%s",
                       least == most ? "" : "at least ", least, sizes,
                       has_size ? "; choosing among them needs the feature subgroupSizeControl" : "");
}

/* For a code with constants that are set to the size. `sizes` has each that they may have, with its memory. */
static spvforge_status note_memory(const uint32_t *sizes, vulkan_subgroup_request *request) {
    if (!request->certain_size)
        return UNSUPPORTED("%s", "must know its subgroup size, which needs the feature subgroupSizeControl");
    for (uint32_t i = 0; i < sizes[-1]; i += 2)
        if (sizes[i] == request->certain_size) {
            request->workgroup_memory = sizes[i + 1];
            return SPVFORGE_OK;
        }
    return UNSUPPORTED("has an array without a length in subgroups of %u", request->certain_size);
}

spvforge_status spvforge_vulkan_choose_subgroups(const vulkan_device *gpu, const spvforge_call *call,
                                                 vulkan_subgroup_request *request) {
    const vulkan_subgroups *has = &gpu->subgroups;
    uint32_t least = stated(call, SPVFORGE_SUBGROUP_SIZE, stated(call, SPVFORGE_LEAST_SUBGROUP_SIZE, 0));
    uint32_t most = stated(call, SPVFORGE_SUBGROUP_SIZE, UINT32_MAX);
    const uint32_t *sizes = spvforge_property(call->kernel, call->code, SPVFORGE_SUBGROUP_SIZES);
    if (sizes && sizes[-1]) { /* in rising order */
        if (least < sizes[0]) least = sizes[0];
        if (most > sizes[sizes[-1] - 2]) most = sizes[sizes[-1] - 2];
    }
    uint32_t size = has->usual;
    *request = (vulkan_subgroup_request){0, false, size, call->code->workgroup_memory};
    if (least && has->can_choose && has->least < has->most) {
        if (least < has->least && has->least <= most) least = has->least;
        if (least > has->most || most < has->least) return refuse(has, least, most);
        if (most > has->most) most = has->most;
        /* A workgroup has only so many subgroups, and they can be full only if their size divides its width. */
        uint64_t invocations = (uint64_t)call->block[0] * call->block[1] * call->block[2];
        while (least <= most && (uint64_t)least * has->most_in_workgroup < invocations) least *= 2;
        if (least > most)
            return UNSUPPORTED("needs more than the limit of %u subgroups of %u in a workgroup", has->most_in_workgroup,
                               most);
        size = least;
        while (size < most && size < USUAL_SIZE && call->block[0] % (2 * size) == 0) size *= 2;
        request->size = request->certain_size = size;
    } else if (least && (has->least < least || has->most > most)) {
        return refuse(has, least, most);
    } else if (call->code->words[1] >= SPIRV_1_6) {
        size = has->most; /* from that version on, the driver may choose any */
        if (has->least < has->most) request->certain_size = 0;
    }
    request->full = spvforge_property(call->kernel, call->code, SPVFORGE_FULL_SUBGROUPS) &&
                    offers(gpu, FULL_SUBGROUPS) && size && call->block[0] % size == 0;
    return sizes ? note_memory(sizes, request) : SPVFORGE_OK;
}
