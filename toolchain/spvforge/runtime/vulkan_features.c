/* Notes what a Vulkan device offers, in the words of SPIR-V, from what it was created with.
 * The tables follow the Vulkan specification's appendix "Vulkan Environment for SPIR-V". */
#include "vulkan_device.h"

#define IN(tag, structure, member) \
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##tag, offsetof(VkPhysicalDevice##structure, member)
/* A program may enable a core feature in its own structure, or in that of its Vulkan version. */
#define CORE(name, x, tag, structure, member) \
    {name, IN(tag, structure, member)}, {name, IN(VULKAN_1_##x##_FEATURES, Vulkan1##x##Features, member)}
#define ATOMIC(name, tag, structure, operation) \
    {name, IN(tag, structure, shaderBuffer##operation)}, \
    {name ON_WORKGROUP_MEMORY, IN(tag, structure, shaderShared##operation)}

static const struct {
    const char *offers;
    VkStructureType structure;
    size_t offset;
} features[] = {
    CORE("StorageBuffer16BitAccess", 1, 16BIT_STORAGE_FEATURES, 16BitStorageFeatures, storageBuffer16BitAccess),
    CORE("UniformAndStorageBuffer16BitAccess", 1, 16BIT_STORAGE_FEATURES, 16BitStorageFeatures, uniformAndStorageBuffer16BitAccess),
    CORE("StoragePushConstant16", 1, 16BIT_STORAGE_FEATURES, 16BitStorageFeatures, storagePushConstant16),
    CORE("VariablePointersStorageBuffer", 1, VARIABLE_POINTERS_FEATURES, VariablePointersFeatures, variablePointersStorageBuffer),
    CORE("VariablePointers", 1, VARIABLE_POINTERS_FEATURES, VariablePointersFeatures, variablePointers),
    CORE("StorageBuffer8BitAccess", 2, 8BIT_STORAGE_FEATURES, 8BitStorageFeatures, storageBuffer8BitAccess),
    CORE("UniformAndStorageBuffer8BitAccess", 2, 8BIT_STORAGE_FEATURES, 8BitStorageFeatures, uniformAndStorageBuffer8BitAccess),
    CORE("StoragePushConstant8", 2, 8BIT_STORAGE_FEATURES, 8BitStorageFeatures, storagePushConstant8),
    CORE("Float16", 2, SHADER_FLOAT16_INT8_FEATURES, ShaderFloat16Int8Features, shaderFloat16),
    CORE("Int8", 2, SHADER_FLOAT16_INT8_FEATURES, ShaderFloat16Int8Features, shaderInt8),
    CORE("Int64Atomics", 2, SHADER_ATOMIC_INT64_FEATURES, ShaderAtomicInt64Features, shaderBufferInt64Atomics),
    CORE("Int64Atomics" ON_WORKGROUP_MEMORY, 2, SHADER_ATOMIC_INT64_FEATURES, ShaderAtomicInt64Features, shaderSharedInt64Atomics),
    CORE(EXTENDED_TYPES, 2, SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES, ShaderSubgroupExtendedTypesFeatures, shaderSubgroupExtendedTypes),
    CORE("VulkanMemoryModel", 2, VULKAN_MEMORY_MODEL_FEATURES, VulkanMemoryModelFeatures, vulkanMemoryModel),
    CORE("VulkanMemoryModelDeviceScope", 2, VULKAN_MEMORY_MODEL_FEATURES, VulkanMemoryModelFeatures, vulkanMemoryModelDeviceScope),
    CORE("DotProduct", 3, SHADER_INTEGER_DOT_PRODUCT_FEATURES, ShaderIntegerDotProductFeatures, shaderIntegerDotProduct),
    CORE(SIZE_CONTROL, 3, SUBGROUP_SIZE_CONTROL_FEATURES, SubgroupSizeControlFeatures, subgroupSizeControl),
    CORE(FULL_SUBGROUPS, 3, SUBGROUP_SIZE_CONTROL_FEATURES, SubgroupSizeControlFeatures, computeFullSubgroups),
    ATOMIC("AtomicFloat32AddEXT", SHADER_ATOMIC_FLOAT_FEATURES_EXT, ShaderAtomicFloatFeaturesEXT, Float32AtomicAdd),
    ATOMIC("AtomicFloat64AddEXT", SHADER_ATOMIC_FLOAT_FEATURES_EXT, ShaderAtomicFloatFeaturesEXT, Float64AtomicAdd),
    ATOMIC("AtomicFloat16AddEXT", SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, ShaderAtomicFloat2FeaturesEXT, Float16AtomicAdd),
    ATOMIC("AtomicFloat16MinMaxEXT", SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, ShaderAtomicFloat2FeaturesEXT, Float16AtomicMinMax),
    ATOMIC("AtomicFloat32MinMaxEXT", SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, ShaderAtomicFloat2FeaturesEXT, Float32AtomicMinMax),
    ATOMIC("AtomicFloat64MinMaxEXT", SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, ShaderAtomicFloat2FeaturesEXT, Float64AtomicMinMax),
    {"CooperativeMatrixKHR", IN(COOPERATIVE_MATRIX_FEATURES_KHR, CooperativeMatrixFeaturesKHR, cooperativeMatrix)},
    {"GroupNonUniformRotateKHR", IN(SHADER_SUBGROUP_ROTATE_FEATURES, ShaderSubgroupRotateFeatures, shaderSubgroupRotate)},
    {"SPV_KHR_maximal_reconvergence", IN(SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR, ShaderMaximalReconvergenceFeaturesKHR, shaderMaximalReconvergence)},
    {"SPV_KHR_subgroup_uniform_control_flow", IN(SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR, ShaderSubgroupUniformControlFlowFeaturesKHR, shaderSubgroupUniformControlFlow)},
    CORE("scalarBlockLayout", 2, SCALAR_BLOCK_LAYOUT_FEATURES, ScalarBlockLayoutFeatures, scalarBlockLayout),
    {"ExpectAssumeKHR", IN(SHADER_EXPECT_ASSUME_FEATURES, ShaderExpectAssumeFeatures, shaderExpectAssume)},
    {"FloatControls2", IN(SHADER_FLOAT_CONTROLS_2_FEATURES, ShaderFloatControls2Features, shaderFloatControls2)},
    {"BFloat16TypeKHR", IN(SHADER_BFLOAT16_FEATURES_KHR, ShaderBfloat16FeaturesKHR, shaderBFloat16Type)},
    {"BFloat16DotProductKHR", IN(SHADER_BFLOAT16_FEATURES_KHR, ShaderBfloat16FeaturesKHR, shaderBFloat16DotProduct)},
    {"ReplicatedCompositesEXT", IN(SHADER_REPLICATED_COMPOSITES_FEATURES_EXT, ShaderReplicatedCompositesFeaturesEXT, shaderReplicatedComposites)},
    {"SPV_KHR_relaxed_extended_instruction", IN(SHADER_RELAXED_EXTENDED_INSTRUCTION_FEATURES_KHR, ShaderRelaxedExtendedInstructionFeaturesKHR, shaderRelaxedExtendedInstruction)},
};

/* In the order of VkSubgroupFeatureFlagBits. */
static const char *const subgroup_operations[] = {
    "GroupNonUniform", "GroupNonUniformVote", "GroupNonUniformArithmetic", "GroupNonUniformBallot",
    "GroupNonUniformShuffle", "GroupNonUniformShuffleRelative", "GroupNonUniformClustered", "GroupNonUniformQuad",
};

static void offer(vulkan_device *gpu, bool enabled, const char *name) {
    if (enabled && name && !offers(gpu, name) && gpu->offered_count < COUNT(gpu->offered))
        gpu->offered[gpu->offered_count++] = name;
}

static void note_basic_features(vulkan_device *gpu, const VkPhysicalDeviceFeatures *basic) {
    offer(gpu, basic->shaderInt16, "Int16");
    offer(gpu, basic->shaderInt64, "Int64");
    offer(gpu, basic->shaderFloat64, "Float64");
}

static void note_subgroup_sizes(vulkan_device *gpu, uint32_t usual) {
    VkPhysicalDeviceSubgroupSizeControlProperties sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
        .minSubgroupSize = usual,
        .maxSubgroupSize = usual};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &sizes};
    if (offers(gpu, SUBGROUP_SIZE_EXTENSION)) gpu->vkGetPhysicalDeviceProperties2(gpu->physical, &all);
    bool can_choose = offers(gpu, SIZE_CONTROL) && sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
    gpu->subgroups = (vulkan_subgroups){
        usual, sizes.minSubgroupSize, sizes.maxSubgroupSize, can_choose, sizes.maxComputeWorkgroupSubgroups};
}

#define OFFER_WIDTH(name, bits) \
    offer(gpu, floats.shader##name##Float##bits, #name), offer(gpu, floats.shader##name##Float##bits, #name " for Float" #bits)
#define OFFER_FLOAT_CONTROL(name) OFFER_WIDTH(name, 16), OFFER_WIDTH(name, 32), OFFER_WIDTH(name, 64)
#define OFFER_INDEPENDENCE(name, member)                                                           \
    offer(gpu, floats.member != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE, name APART_FOR_32), \
    offer(gpu, floats.member == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL, name APART_FOR_16_AND_64)

static void note_properties(vulkan_device *gpu) {
    VkPhysicalDeviceFloatControlsProperties floats = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
    VkPhysicalDeviceSubgroupProperties subgroup = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &subgroup};
    if (offers(gpu, "SPV_KHR_float_controls")) subgroup.pNext = &floats;
    gpu->vkGetPhysicalDeviceProperties2(gpu->physical, &all);
    note_subgroup_sizes(gpu, subgroup.subgroupSize);
    for (size_t bit = 0; bit < COUNT(subgroup_operations); bit++)
        offer(gpu, subgroup.supportedOperations >> bit & 1, subgroup_operations[bit]);
    OFFER_FLOAT_CONTROL(DenormPreserve);
    OFFER_FLOAT_CONTROL(DenormFlushToZero);
    OFFER_FLOAT_CONTROL(SignedZeroInfNanPreserve);
    OFFER_FLOAT_CONTROL(RoundingModeRTE);
    OFFER_FLOAT_CONTROL(RoundingModeRTZ);
    OFFER_INDEPENDENCE(MIXED_DENORMALS, denormBehaviorIndependence);
    OFFER_INDEPENDENCE(MIXED_ROUNDING, roundingModeIndependence);
}

void spvforge_vulkan_note_features(vulkan_device *gpu, const VkDeviceCreateInfo *enabled) {
    offer(gpu, true, "Shader");
    offer(gpu, true, "Matrix");
    const vulkan_extension *extension;
    for (size_t i = 0; (extension = spvforge_vulkan_extension(i)); i++) {
        bool named = listed(enabled->ppEnabledExtensionNames, enabled->enabledExtensionCount, extension->name);
        offer(gpu, named || gpu->minor >= extension->minor, extension->offers);
    }
    if (enabled->pEnabledFeatures) note_basic_features(gpu, enabled->pEnabledFeatures);
    for (const VkBaseInStructure *next = enabled->pNext; next; next = next->pNext) {
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2)
            note_basic_features(gpu, &((const VkPhysicalDeviceFeatures2 *)next)->features);
        for (size_t i = 0; i < COUNT(features); i++)
            if (features[i].structure == next->sType)
                offer(gpu, *(const VkBool32 *)((const char *)next + features[i].offset), features[i].offers);
    }
    offer(gpu, offers(gpu, "SPV_EXT_shader_atomic_float_min_max"), "SPV_EXT_shader_atomic_float16_add");
    offer(gpu, offers(gpu, "SPV_KHR_float_controls"), "SPV_KHR_no_integer_wrap_decoration");
    offer(gpu, offers(gpu, "SPV_KHR_device_group"), "DeviceGroup");
    offer(gpu, offers(gpu, "SPV_EXT_descriptor_indexing"), "ShaderNonUniform");
    offer(gpu, offers(gpu, "SPV_KHR_shader_ballot"), "SubgroupBallotKHR");
    offer(gpu, offers(gpu, "DotProduct"), "DotProductInputAll");
    offer(gpu, offers(gpu, "DotProduct"), "DotProductInput4x8Bit");
    offer(gpu, offers(gpu, "DotProduct"), "DotProductInput4x8BitPacked");
    if (gpu->minor >= 1) note_properties(gpu);
    if (offers(gpu, "CooperativeMatrixKHR")) spvforge_vulkan_note_matrices(gpu);
}
