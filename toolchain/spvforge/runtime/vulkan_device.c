/* Opens, adopts and closes Vulkan devices. */
#include "vulkan_device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST_MINOR = 3, MOST_DEVICES = 64, MOST_FAMILIES = 64, MOST_INSTANCE_EXTENSIONS = 256 };

static uint32_t minor_of(uint32_t version) { return version >> 12 & 0x3ff; }

spvforge_status spvforge_vulkan_status(const char *function, VkResult result) {
    if (result >= VK_SUCCESS) return SPVFORGE_OK;
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) return UNSUPPORTED("there is no Vulkan driver");
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
        return spvforge_fail(SPVFORGE_NO_MEMORY, "%s ran out of memory", function);
    return spvforge_fail(SPVFORGE_DEVICE_ERROR, "%s returned the VkResult %d", function, (int)result);
}

static void load_functions(vulkan_device *gpu, PFN_vkGetInstanceProcAddr find) {
#define X(name) gpu->name = (PFN_##name)find(gpu->instance, #name);
    INSTANCE_FUNCTIONS(X)
#undef X
}

static bool has_instance_extension(PFN_vkGetInstanceProcAddr find, const char *name) {
    PFN_vkEnumerateInstanceExtensionProperties enumerate =
        (PFN_vkEnumerateInstanceExtensionProperties)find(NULL, "vkEnumerateInstanceExtensionProperties");
    uint32_t count = MOST_INSTANCE_EXTENSIONS;
    VkExtensionProperties *all = calloc(count, sizeof *all);
    bool found = false;
    if (all && enumerate(NULL, &count, all) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count; i++) found |= !strcmp(all[i].extensionName, name);
    free(all);
    return found;
}

static spvforge_status create_instance(vulkan_device *gpu, PFN_vkGetInstanceProcAddr find) {
    PFN_vkEnumerateInstanceVersion get_version =
        (PFN_vkEnumerateInstanceVersion)find(NULL, "vkEnumerateInstanceVersion");
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    uint32_t version = 0;
    if (get_version) get_version(&version);
    gpu->minor = minor_of(version) < NEWEST_MINOR ? minor_of(version) : NEWEST_MINOR;
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "spvforge",
                                     .apiVersion = 1 << 22 | gpu->minor << 12};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    const char *portability = "VK_KHR_portability_enumeration"; /* without which a loader hides MoltenVK */
    if (has_instance_extension(find, portability)) {
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
        info.enabledExtensionCount = 1;
        info.ppEnabledExtensionNames = &portability;
    }
    VkInstance instance;
    TRY(spvforge_vulkan_status("vkCreateInstance", create(&info, NULL, &instance)));
    gpu->instance = instance;
    return SPVFORGE_OK;
}

static void use_physical(vulkan_device *gpu, VkPhysicalDevice physical) {
    gpu->physical = physical;
    gpu->vkGetPhysicalDeviceProperties(physical, &gpu->properties);
    if (minor_of(gpu->properties.apiVersion) < gpu->minor) gpu->minor = minor_of(gpu->properties.apiVersion);
    snprintf(gpu->base.name, sizeof gpu->base.name, "%s", gpu->properties.deviceName);
}

/* A bit for each queue family that takes compute work. */
static uint64_t compute_families(const vulkan_device *gpu, VkPhysicalDevice physical) {
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES;
    uint64_t found = 0;
    gpu->vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = 0; i < count; i++) found |= (uint64_t)!!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) << i;
    return found;
}

static spvforge_status choose_physical(vulkan_device *gpu, unsigned index) {
    static const VkPhysicalDeviceType best_first[] = {
        VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER, VK_PHYSICAL_DEVICE_TYPE_CPU};
    VkPhysicalDevice all[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    unsigned seen = 0;
    /* The loader fails here if it has drivers but none has a device. */
    if (gpu->vkEnumeratePhysicalDevices(gpu->instance, &count, all) < VK_SUCCESS) count = 0;
    for (size_t rank = 0; rank < COUNT(best_first); rank++) {
        for (uint32_t i = 0; i < count; i++) {
            uint64_t families = compute_families(gpu, all[i]);
            gpu->vkGetPhysicalDeviceProperties(all[i], &gpu->properties);
            if (gpu->properties.deviceType != best_first[rank] || !families || seen++ != index) continue;
            while (!(families >> gpu->family & 1)) gpu->family++;
            use_physical(gpu, all[i]);
            return SPVFORGE_OK;
        }
    }
    return UNSUPPORTED("there is no Vulkan device %u; found %u", index, seen);
}

static spvforge_status open_own(vulkan_device *gpu, PFN_vkGetInstanceProcAddr find, unsigned index) {
    TRY(create_instance(gpu, find));
    load_functions(gpu, find);
    TRY(choose_physical(gpu, index));
    return spvforge_vulkan_create_device(gpu);
}

static spvforge_status adopt(vulkan_device *gpu, PFN_vkGetInstanceProcAddr find, const spvforge_vulkan *given) {
    const VkDeviceCreateInfo *info = given->create_info;
    gpu->adopted = true;
    gpu->instance = given->instance;
    gpu->minor = minor_of(given->api_version);
    gpu->family = given->queue_family;
    load_functions(gpu, find);
    use_physical(gpu, given->physical_device);
    bool created = false;
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        const VkDeviceQueueCreateInfo *queues = &info->pQueueCreateInfos[i];
        created |= queues->queueFamilyIndex == gpu->family && given->queue_index < queues->queueCount && !queues->flags;
    }
    if (!created || gpu->family >= MOST_FAMILIES || !(compute_families(gpu, gpu->physical) >> gpu->family & 1))
        return spvforge_fail(SPVFORGE_INVALID, "the device has no compute queue %u in family %u", given->queue_index,
                             gpu->family);
    gpu->device = given->device;
    spvforge_vulkan_note_features(gpu, info);
    return SPVFORGE_OK;
}

static spvforge_status open_device(const spvforge_vulkan *given, unsigned index, spvforge_device **device) {
    PFN_vkGetInstanceProcAddr find;
    if (!device) return spvforge_fail(SPVFORGE_INVALID, "the place for the device is NULL");
    *device = NULL;
    TRY(spvforge_vulkan_find_loader(&find));
    vulkan_device *gpu = calloc(1, sizeof *gpu);
    if (!gpu) return OUT_OF_MEMORY();
    gpu->base.process = spvforge_process();
    spvforge_status status = given ? adopt(gpu, find, given) : open_own(gpu, find, index);
    if (status == SPVFORGE_OK) {
        gpu->vkGetDeviceQueue(gpu->device, gpu->family, given ? given->queue_index : 0, &gpu->queue);
        status = spvforge_vulkan_start(gpu);
    }
    if (status == SPVFORGE_OK) *device = &gpu->base;
    else spvforge_vulkan_close(&gpu->base);
    return status;
}

spvforge_status spvforge_open_vulkan(unsigned index, spvforge_device **device) {
    return open_device(NULL, index, device);
}

spvforge_status spvforge_adopt_vulkan(const spvforge_vulkan *vulkan, spvforge_device **device) {
    if (vulkan && vulkan->instance && vulkan->physical_device && vulkan->device && vulkan->create_info)
        return open_device(vulkan, 0, device);
    if (device) *device = NULL;
    return spvforge_fail(SPVFORGE_INVALID,
                         "adopting needs an instance, a physical device, a device and its create info");
}

void spvforge_vulkan_close(spvforge_device *device) {
    vulkan_device *gpu = (vulkan_device *)device;
    bool is_forked = device->process != spvforge_process(); /* then it must leave the driver alone */
    if (gpu->device && !is_forked) {
        spvforge_vulkan_stop(gpu);
        spvforge_vulkan_destroy_pipelines(gpu);
        spvforge_vulkan_close_pipeline_cache(gpu);
        if (!gpu->adopted) gpu->vkDestroyDevice(gpu->device, NULL);
    }
    if (gpu->instance && !gpu->adopted && !is_forked) gpu->vkDestroyInstance(gpu->instance, NULL);
    free(gpu->products);
    free(gpu);
}
