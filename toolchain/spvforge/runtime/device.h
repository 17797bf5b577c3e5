/* What a back end provides. It gets only calls that device.c and launch.c have checked. */
#ifndef SPVFORGE_DEVICE_H
#define SPVFORGE_DEVICE_H

#include "spvforge.h"

/* Marks a function that the runtime's files share, so that a shared library does not export it. */
#if defined(__GNUC__) && !defined(_WIN32) && !defined(__CYGWIN__)
#define INTERNAL __attribute__((visibility("hidden")))
#else
#define INTERNAL
#endif

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TRY(call)                                      \
    do {                                               \
        spvforge_status tried = (call);                \
        if (tried != SPVFORGE_OK) return tried;        \
    } while (0)

enum {
    MESSAGE_SIZE = 1024,
    LAST_PROPERTY = SPVFORGE_DYNAMIC_MEMORY /* a table with a later key is refused */
};

/* A launch in the ABI of one code. */
typedef struct {
    const spvforge_kernel *kernel;
    const spvforge_code *code;
    uint32_t grid[3], block[3];
    uint32_t dynamic_memory;  /* in bytes */
    const void **values;      /* as for spvforge_launch, but an index has the code's width, and an unused one is NULL */
    const uint64_t *sizes;    /* of the values, in bytes */
    unsigned char *constants; /* all of the code's push constants */
} spvforge_call;

typedef struct {
    spvforge_status (*allocate)(spvforge_buffer *buffer); /* zeroed */
    void (*release)(spvforge_buffer *buffer);
    spvforge_status (*write)(spvforge_buffer *buffer, size_t offset, size_t size, const void *data);
    spvforge_status (*read)(spvforge_buffer *buffer, size_t offset, size_t size, void *data);
    spvforge_status (*choose_code)(spvforge_device *device, spvforge_call *call);
    spvforge_status (*run)(spvforge_device *device, const spvforge_call *call);
    spvforge_status (*wait)(spvforge_device *device);
    void (*close)(spvforge_device *device);
} spvforge_back_end;

/* Each back end's device starts with this. */
struct spvforge_device {
    const spvforge_back_end *back_end;
    char name[256];
    long process; /* that opened it */
    spvforge_buffer *buffers;
};

struct spvforge_buffer {
    spvforge_device *device;
    size_t size;
    void *storage; /* the back end's */
    spvforge_buffer *next, **link;
};

INTERNAL long spvforge_process(void);
/* Fails in a forked child, which has none of the device's threads, and may find its locks taken. */
INTERNAL spvforge_status spvforge_check_process(const spvforge_device *device);

/* A buffer on the device's list, with no storage yet. */
INTERNAL spvforge_status spvforge_new_buffer(spvforge_device *device, size_t size, spvforge_buffer **buffer);

/* Sets the text of spvforge_error, which must not be among the arguments, and returns `status`. */
#ifdef __GNUC__
__attribute__((format(printf, 2, 3)))
#endif
INTERNAL spvforge_status spvforge_fail(spvforge_status status, const char *format, ...);

#define OUT_OF_MEMORY() spvforge_fail(SPVFORGE_NO_MEMORY, "out of memory")
#define UNSUPPORTED(...) spvforge_fail(SPVFORGE_UNSUPPORTED, __VA_ARGS__)

#endif
