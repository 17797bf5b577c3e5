/* Finds Vulkan's loader when a device is opened, so that a program starts without one. */
#include <stdio.h>

#include "vulkan_device.h"

#ifdef _WIN32
#include <windows.h>
#define open_library(name) (void *)LoadLibraryA(name)
#define find_symbol(library, name) (void *)(uintptr_t)GetProcAddress(library, name)
#else
#include <dlfcn.h>
#define open_library(name) dlopen(name, RTLD_NOW | RTLD_LOCAL)
#define find_symbol dlsym
#endif

/* In order of preference. */
static const char *const names[] = {
#if defined(_WIN32)
    "vulkan-1.dll",
#elif defined(__APPLE__)
    "libvulkan.1.dylib",
    "libvulkan.dylib",
    "/usr/local/lib/libvulkan.dylib", /* where the SDK installs it, and where macOS does not look by itself */
    "/opt/homebrew/lib/libvulkan.dylib",
    "vulkan.framework/vulkan",
    "libMoltenVK.dylib", /* the driver, without a loader */
    "MoltenVK.framework/MoltenVK",
#else
    "libvulkan.so.1",
    "libvulkan.so", /* Android's has no version */
#endif
};

/* The loader is never closed: drivers are not reliably safe to unload. */
spvforge_status spvforge_vulkan_find_loader(PFN_vkGetInstanceProcAddr *find) {
    char tried[MESSAGE_SIZE] = "";
    for (size_t i = 0; i < COUNT(names); i++) {
        void *library = open_library(names[i]);
        void *address = library ? find_symbol(library, "vkGetInstanceProcAddr") : NULL;
        memcpy(find, &address, sizeof *find);
        if (address) return SPVFORGE_OK;
        size_t length = strlen(tried);
        snprintf(tried + length, sizeof tried - length, "%s%s", i ? ", " : "", names[i]);
    }
    return UNSUPPORTED("there is no Vulkan loader (%s)", tried);
}
