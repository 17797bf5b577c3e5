/* Makes a Vulkan pipeline for each code, workgroup size and dynamic memory at its first launch, and keeps it. */
#include <stdlib.h>
#include <string.h>

#include "vulkan_device.h"

/* `bindings` has room for each argument. A set that the kernel skips still needs a layout. */
static spvforge_status create_layout(vulkan_device *gpu, const spvforge_call *call, vulkan_pipeline *made,
                                     VkDescriptorSetLayoutBinding *bindings) {
    for (uint32_t last = 0; made->set_count <= last; made->set_count++) {
        VkDescriptorSetLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                .pBindings = bindings};
        for (uint32_t i = 0; i < call->kernel->argument_count; i++) {
            const spvforge_place *place = &call->code->places[i];
            if (place->set > last) last = place->set;
            if (has_binding(place) && place->set == made->set_count)
                bindings[info.bindingCount++] = (VkDescriptorSetLayoutBinding){
                    place->binding, descriptor_type(place), 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
        }
        VK_TRY(vkCreateDescriptorSetLayout, gpu->device, &info, NULL, &made->set_layouts[made->set_count]);
    }
    uint32_t pushed = (uint32_t)round_up(call->code->push_constants_size, 4);
    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed};
    const VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = made->set_count,
                                             .pSetLayouts = made->set_layouts,
                                             .pushConstantRangeCount = range.size != 0,
                                             .pPushConstantRanges = &range};
    VkPipelineLayout layout;
    VK_TRY(vkCreatePipelineLayout, gpu->device, &info, NULL, &layout);
    made->layout = layout;
    return SPVFORGE_OK;
}

/* Three workgroup sizes, those of the memories, and the constants that are the subgroup size. */
enum { MOST_CONSTANTS = 3 + MOST_MEMORIES + 16 };
typedef struct {
    uint32_t count, values[MOST_CONSTANTS];
    VkSpecializationMapEntry entries[MOST_CONSTANTS];
} specialization;

static void specialize(specialization *all, uint32_t id, uint32_t value) {
    for (uint32_t i = 0; i < all->count; i++)
        if (all->entries[i].constantID == id) return; /* Vulkan takes each id once */
    all->entries[all->count] = (VkSpecializationMapEntry){id, 4 * all->count, 4};
    all->values[all->count++] = value;
}

static specialization launch_constants(const spvforge_call *call, uint32_t subgroup_size) {
    const spvforge_kernel *kernel = call->kernel;
    const uint32_t *fixed = spvforge_property(kernel, call->code, SPVFORGE_FIXED_SIZES);
    const uint32_t *memory = spvforge_property(kernel, call->code, SPVFORGE_DYNAMIC_MEMORY);
    const uint32_t *local = spvforge_property(kernel, call->code, SPVFORGE_WORKGROUP_ARGUMENTS);
    const uint32_t *tied = spvforge_property(kernel, call->code, SPVFORGE_SUBGROUP_SIZE_IDS);
    specialization all = {0};
    for (int d = 0; d < 3; d++)
        if (kernel->size_ids[d] >= 0) specialize(&all, (uint32_t)kernel->size_ids[d], call->block[d]);
    for (uint32_t i = 0; fixed && i < fixed[-1]; i += 2) specialize(&all, fixed[i], fixed[i + 1]);
    if (memory) specialize(&all, memory[1], call->memories[0]);
    for (uint32_t i = 0; local && 2 * i < local[-1]; i++) specialize(&all, local[2 * i + 1], call->memories[i]);
    for (uint32_t i = 0; tied && i < tied[-1] && all.count < MOST_CONSTANTS; i++)
        specialize(&all, tied[i], subgroup_size);
    return all;
}

enum { HEADER_WORDS = 5, OP_EXECUTION_MODE = 16, OP_EXECUTION_MODE_ID = 331, LOCAL_SIZE = 17, LOCAL_SIZE_ID = 38 };

/* The mode LocalSizeId needs the feature maintenance4, which an adopted device may lack. A pipeline has one workgroup
 * size, so LocalSize says the same. */
static void spell_out_size(uint32_t *words, size_t count, const uint32_t block[3]) {
    for (size_t at = HEADER_WORDS; at + 6 <= count && words[at] >> 16; at += words[at] >> 16)
        if (words[at] == (6u << 16 | OP_EXECUTION_MODE_ID) && words[at + 2] == LOCAL_SIZE_ID) {
            words[at] = 6u << 16 | OP_EXECUTION_MODE;
            words[at + 2] = LOCAL_SIZE;
            memcpy(&words[at + 3], block, 3 * sizeof *block);
        }
}

static spvforge_status create_module(vulkan_device *gpu, const spvforge_call *call, VkShaderModule *module) {
    size_t size = call->code->size;
    uint32_t *words = malloc(size);
    if (!words) return OUT_OF_MEMORY();
    spell_out_size(memcpy(words, call->code->words, size), size / 4, call->block);
    const VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = words};
    VkResult result = gpu->vkCreateShaderModule(gpu->device, &info, NULL, module);
    free(words);
    return spvforge_vulkan_status("vkCreateShaderModule", result);
}

static spvforge_status create_pipeline(vulkan_device *gpu, const spvforge_call *call, vulkan_pipeline *made) {
    vulkan_subgroup_request subgroups;
    TRY(spvforge_vulkan_choose_subgroups(gpu, call, &subgroups));
    const specialization constants = launch_constants(call, subgroups.certain_size);
    const VkSpecializationInfo sizes = {constants.count, constants.entries, 4 * constants.count, constants.values};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, NULL, subgroups.size};
    VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                  .pName = call->kernel->entry,
                                                  .pSpecializationInfo = sizes.mapEntryCount ? &sizes : NULL},
                                        .layout = made->layout};
    if (subgroups.size) info.stage.pNext = &required;
    if (subgroups.full) info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    TRY(create_module(gpu, call, &info.stage.module));
    VkPipelineCache cache = gpu->pipeline_cache.handle;
    VkResult result = gpu->vkCreateComputePipelines(gpu->device, cache, 1, &info, NULL, &made->pipeline);
    gpu->vkDestroyShaderModule(gpu->device, info.stage.module, NULL);
    return spvforge_vulkan_status("vkCreateComputePipelines", result);
}

static void destroy_newest(vulkan_device *gpu) {
    vulkan_pipeline *made = gpu->pipelines;
    gpu->pipelines = made->next;
    gpu->vkDestroyPipeline(gpu->device, made->pipeline, NULL);
    gpu->vkDestroyPipelineLayout(gpu->device, made->layout, NULL);
    for (uint32_t i = 0; i < made->set_count; i++)
        gpu->vkDestroyDescriptorSetLayout(gpu->device, made->set_layouts[i], NULL);
    free(made);
}

spvforge_status spvforge_vulkan_pipeline(vulkan_device *gpu, const spvforge_call *call,
                                         const vulkan_pipeline **result) {
    for (*result = gpu->pipelines; *result; *result = (*result)->next)
        if ((*result)->code == call->code && !memcmp((*result)->block, call->block, sizeof call->block) &&
            !memcmp((*result)->memories, call->memories, sizeof call->memories))
            return SPVFORGE_OK;
    vulkan_pipeline *made = malloc(sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    *made = (vulkan_pipeline){.next = gpu->pipelines, .code = call->code};
    memcpy(made->memories, call->memories, sizeof call->memories);
    memcpy(made->block, call->block, sizeof call->block);
    *result = gpu->pipelines = made;
    VkDescriptorSetLayoutBinding *bindings = calloc(call->kernel->argument_count + 1, sizeof *bindings);
    spvforge_status status = bindings ? create_layout(gpu, call, made, bindings) : OUT_OF_MEMORY();
    free(bindings);
    if (status == SPVFORGE_OK) status = create_pipeline(gpu, call, made);
    if (status != SPVFORGE_OK) destroy_newest(gpu);
    return status;
}

void spvforge_vulkan_destroy_pipelines(vulkan_device *gpu) {
    while (gpu->pipelines) destroy_newest(gpu);
}
