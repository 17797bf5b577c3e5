/* What a back end provides. It gets only calls that device.c and launch.c have checked. */
#ifndef SPVFORGE_DEVICE_H
#define SPVFORGE_DEVICE_H

#include "spvforge.h"

/* Marks a function that the runtime's files share, so that a shared library does not export it. For
 * Windows, unexported.h lists them. */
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
    MOST_MEMORIES = 16, /* that one launch sizes */
    LAST_PROPERTY = SPVFORGE_DESCRIPTORS /* a table with a later key is refused */
};

/* A launch in the ABI of one code. */
typedef struct {
    const spvforge_kernel *kernel;
    const spvforge_code *code;
    uint32_t grid[3], block[3];
    uint32_t memories[MOST_MEMORIES]; /* the bytes of the dynamic shared memory, or of each `local` parameter */
    uint64_t dynamic_memory;  /* their sum, with each in whole words */
    const void **values;      /* as for spvforge_launch, but an index has the code's width, and an unused one is NULL */
    const uint64_t *sizes;    /* of the values, in bytes */
    unsigned char *constants; /* all of the code's push constants */
} spvforge_call;

typedef struct {
    spvforge_status (*allocate)(spvforge_buffer *buffer); /* zeroed */
    void (*release)(spvforge_buffer *buffer);
    spvforge_status (*write)(spvforge_buffer *buffer, size_t offset, size_t size, const void *data);
    spvforge_status (*read)(spvforge_buffer *buffer, size_t offset, size_t size, void *data);
    spvforge_status (*copy)(spvforge_buffer *target, size_t target_offset, spvforge_buffer *source,
                            size_t source_offset, size_t size);
    spvforge_status (*choose_code)(spvforge_device *device, spvforge_call *call);
    spvforge_status (*run)(spvforge_device *device, const spvforge_call *call);
    spvforge_status (*flush)(spvforge_device *device); /* starts what it has held back */
    spvforge_status (*wait)(spvforge_device *device);
    void (*close)(spvforge_device *device);
} spvforge_back_end;

typedef struct program_state program_state;

/* Each back end's device starts with this. */
struct spvforge_device {
    const spvforge_back_end *back_end;
    char name[256];
    long process; /* that opened it */
    bool is_cpu;
    spvforge_buffer *buffers;
    uint64_t *launch_room; /* for the arrays of a spvforge_call */
    size_t launch_room_length;
    program_state *programs;
    void (*free_programs)(spvforge_device *device); /* or NULL, so that kernels alone link none of that */
    bool (*is_interrupted)(void);                   /* or NULL; a program's run asks often */
};

struct spvforge_buffer {
    spvforge_device *device;
    size_t size;
    void *storage; /* the back end's */
    char *memory;  /* on the CPU */
    spvforge_buffer *next, **link;
};

INTERNAL long spvforge_process(void);
/* Fails in a forked child, which has none of the device's threads, and may find its locks taken. */
INTERNAL spvforge_status spvforge_check_process(const spvforge_device *device);

/* A buffer on the device's list, with no storage yet. */
INTERNAL spvforge_status spvforge_new_buffer(spvforge_device *device, size_t size, spvforge_buffer **buffer);

/* arguments.c. `owner` names the kernel or program. */
INTERNAL spvforge_status spvforge_check_index(const char *owner, uint32_t index_bits, int64_t index);
/* Every element that the type describes must lie in a buffer of `bytes`, and have an index that fits. Steps over the
 * argument's constants, and gives the bytes up to the end of its last element. */
INTERNAL spvforge_status spvforge_check_extent(const char *owner, uint32_t index_bits,
                                               const spvforge_argument *argument, bool is_result, size_t bytes,
                                               const int64_t **constants, size_t *used);
/* For two that are one buffer. */
INTERNAL spvforge_status spvforge_check_apart(const char *owner, const spvforge_argument *first,
                                              const spvforge_argument *second);

/* launch.c */
/* Whether the device has what the kernel needs, at its default workgroup size. */
INTERNAL spvforge_status spvforge_check_fit(spvforge_device *device, const spvforge_kernel *kernel);
/* For a kernel of a program, which has no constants and whose values are right. */
INTERNAL spvforge_status spvforge_launch_own(spvforge_device *device, const spvforge_kernel *kernel,
                                             const uint32_t grid[3], const uint32_t block[3],
                                             const void *const *values);

/* cpu.c */
#define UNKNOWN_WORK ((uint64_t)1 << 62) /* or more */
/* Like spvforge_open_cpu, but the threads start when they are first needed. */
INTERNAL spvforge_status spvforge_cpu_new(unsigned threads, spvforge_device **device);
/* Runs a kernel of the program `name`. `geometry` is the grid and the workgroup size. `work` is about how many
 * instructions it runs; if that is known, the kernel needs little stack. */
INTERNAL spvforge_status spvforge_cpu_spread(spvforge_device *device, const char *name, spvforge_range *range,
                                             const uint32_t geometry[6], void **args, uint64_t work);

/* Sets the text of spvforge_error, which must not be among the arguments, and returns `status`. */
#if defined(__GNUC__) && !defined(_WIN32) /* There `printf` means a dialect older than C99. */
__attribute__((format(printf, 2, 3)))
#endif
INTERNAL spvforge_status spvforge_fail(spvforge_status status, const char *format, ...);

#define OUT_OF_MEMORY() spvforge_fail(SPVFORGE_NO_MEMORY, "out of memory")
#define INTERRUPTED() spvforge_fail(SPVFORGE_INVALID, "the run was interrupted")
#define INVALID(owner, format, ...) spvforge_fail(SPVFORGE_INVALID, "%s: " format, owner, __VA_ARGS__)
#define UNSUPPORTED(...) spvforge_fail(SPVFORGE_UNSUPPORTED, __VA_ARGS__)

#endif
