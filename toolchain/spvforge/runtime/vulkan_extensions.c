/* The device extensions that kernels can use, and a logical device with all of them that the hardware has. */
#include <stdlib.h>
#include <string.h>

#include "vulkan_device.h"

enum { NEVER = 99 };

static const vulkan_extension extensions[] = {
    {"VK_KHR_storage_buffer_storage_class", 1, 0, "SPV_KHR_storage_buffer_storage_class"},
    {"VK_KHR_16bit_storage", 1, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES, "SPV_KHR_16bit_storage"},
    {"VK_KHR_variable_pointers", 1, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VARIABLE_POINTERS_FEATURES, "SPV_KHR_variable_pointers"},
    {"VK_KHR_8bit_storage", 2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES, "SPV_KHR_8bit_storage"},
    {"VK_KHR_shader_float16_int8", 2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, NULL},
    {"VK_KHR_shader_atomic_int64", 2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_INT64_FEATURES, NULL},
    {"VK_KHR_shader_subgroup_extended_types", 2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES, NULL},
    {"VK_KHR_vulkan_memory_model", 2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES, "SPV_KHR_vulkan_memory_model"},
    {"VK_KHR_shader_float_controls", 2, 0, "SPV_KHR_float_controls"},
    {"VK_KHR_spirv_1_4", 2, 0, "SPIR-V 1.4"},
    {"VK_KHR_shader_non_semantic_info", 3, 0, "SPV_KHR_non_semantic_info"},
    {"VK_KHR_shader_integer_dot_product", 3, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES, "SPV_KHR_integer_dot_product"},
    {SUBGROUP_SIZE_EXTENSION, 3, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, SUBGROUP_SIZE_EXTENSION},
    {"VK_EXT_shader_atomic_float", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT, "SPV_EXT_shader_atomic_float_add"},
    {"VK_EXT_shader_atomic_float2", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, "SPV_EXT_shader_atomic_float_min_max"},
    {"VK_KHR_cooperative_matrix", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, "SPV_KHR_cooperative_matrix"},
    {"VK_KHR_shader_subgroup_rotate", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES, "SPV_KHR_subgroup_rotate"},
    {"VK_KHR_shader_maximal_reconvergence", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR, NULL},
    {"VK_KHR_shader_subgroup_uniform_control_flow", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR, NULL},
    /* Only shaders that stay as they are use these. */
    {"VK_KHR_device_group", 1, 0, "SPV_KHR_device_group"},
    {"VK_EXT_scalar_block_layout", 2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SCALAR_BLOCK_LAYOUT_FEATURES, NULL},
    {"VK_EXT_descriptor_indexing", 2, 0, "SPV_EXT_descriptor_indexing"},
    {"VK_EXT_shader_subgroup_ballot", NEVER, 0, "SPV_KHR_shader_ballot"},
    {"VK_GOOGLE_decorate_string", NEVER, 0, "SPV_GOOGLE_decorate_string"},
    {"VK_GOOGLE_hlsl_functionality1", NEVER, 0, "SPV_GOOGLE_hlsl_functionality1"},
    {"VK_GOOGLE_user_type", NEVER, 0, "SPV_GOOGLE_user_type"},
    {"VK_KHR_shader_expect_assume", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_EXPECT_ASSUME_FEATURES, "SPV_KHR_expect_assume"},
    {"VK_KHR_shader_float_controls2", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES, "SPV_KHR_float_controls2"},
    {"VK_KHR_shader_bfloat16", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR, "SPV_KHR_bfloat16"},
    {"VK_EXT_shader_replicated_composites", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_REPLICATED_COMPOSITES_FEATURES_EXT, "SPV_EXT_replicated_composites"},
    {"VK_KHR_shader_relaxed_extended_instruction", NEVER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_RELAXED_EXTENDED_INSTRUCTION_FEATURES_KHR, NULL},
    {"VK_KHR_portability_subset", NEVER, 0, NULL},
};

const vulkan_extension *spvforge_vulkan_extension(size_t index) {
    return index < COUNT(extensions) ? &extensions[index] : NULL;
}

/* Room for any of the extensions' feature structures. */
typedef struct {
    VkStructureType sType;
    void *pNext;
    VkBool32 flags[16];
} feature_structure;

/* Enables all that a kernel could need. */
spvforge_status spvforge_vulkan_create_device(vulkan_device *gpu) {
    uint32_t count = 0;
    VK_TRY(vkEnumerateDeviceExtensionProperties, gpu->physical, NULL, &count, NULL);
    VkExtensionProperties *available = calloc(count + 1, sizeof *available);
    if (!available) return OUT_OF_MEMORY();
    gpu->vkEnumerateDeviceExtensionProperties(gpu->physical, NULL, &count, available);

    const char *names[COUNT(extensions)];
    uint32_t name_count = 0;
    feature_structure structures[COUNT(extensions)];
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    /* On Vulkan 1.0, all but the first extension would need one of the instance. */
    for (size_t i = 0; i < (gpu->minor ? COUNT(extensions) : 1); i++) {
        bool present = gpu->minor >= extensions[i].minor;
        for (uint32_t j = 0; j < count && !present; j++) {
            present = !strcmp(available[j].extensionName, extensions[i].name);
            if (present) names[name_count++] = extensions[i].name;
        }
        if (present && extensions[i].features) {
            structures[i] = (feature_structure){.sType = extensions[i].features, .pNext = all.pNext};
            all.pNext = &structures[i];
        }
    }
    free(available);
    if (gpu->minor) gpu->vkGetPhysicalDeviceFeatures2(gpu->physical, &all);
    else gpu->vkGetPhysicalDeviceFeatures(gpu->physical, &all.features);

    const float priority = 1;
    const VkPhysicalDeviceFeatures basic = {.shaderInt16 = all.features.shaderInt16,
                                            .shaderInt64 = all.features.shaderInt64,
                                            .shaderFloat64 = all.features.shaderFloat64};
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = gpu->family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .pNext = all.pNext,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue,
                                     .enabledExtensionCount = name_count,
                                     .ppEnabledExtensionNames = names,
                                     .pEnabledFeatures = &basic};
    VkDevice device;
    VK_TRY(vkCreateDevice, gpu->physical, &info, NULL, &device);
    gpu->device = device;
    spvforge_vulkan_note_features(gpu, &info);
    return SPVFORGE_OK;
}
