/* The spvforge runtime: the table that describes kernels, and the functions that launch them.
 *
 * Each generated header has a copy of this file, and headers of several releases may meet in one C file. So what stands
 * under a guard never changes. New declarations get a guard of their own, and a kernel's new facts are properties. */
#ifndef SPVFORGE_RUNTIME_VERSION
#define SPVFORGE_RUNTIME_VERSION 1

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The table ---- */

#define SPVFORGE_DYNAMIC INT64_MIN /* a `?`, which the host gives as a constant */

/* A scalar of type `index` is an int64_t to the host, whatever its width in the kernel. */
typedef enum { SPVFORGE_BUFFER, SPVFORGE_SCALAR, SPVFORGE_INDEX } spvforge_kind;

typedef struct {
    const char *name;
    const char *type; /* as MLIR spells it */
    spvforge_kind kind;
    bool read, written, no_alias;
    uint32_t element_size; /* in bytes, as if no scalars shared one; 0 if the type does not tell the extent */
    uint32_t rank;
    const int64_t *shape;
    const int64_t *strides; /* NULL for the row-major layout */
    int64_t offset;
    uint64_t fixed_size; /* the bytes of a struct from SPIR-V, without its runtime array */
} spvforge_argument;

typedef enum {
    SPVFORGE_STORAGE_BUFFER, SPVFORGE_UNIFORM_BUFFER, SPVFORGE_PUSH_CONSTANT, SPVFORGE_POINTER, SPVFORGE_VALUE,
    SPVFORGE_UNUSED /* a binding that a kernel from SPIR-V skips; its value is ignored */
} spvforge_storage;

typedef struct {
    spvforge_storage storage;
    uint32_t set, binding; /* of a storage or uniform buffer */
    uint32_t byte_offset;  /* of a push constant */
} spvforge_place;

typedef enum { SPVFORGE_VULKAN, SPVFORGE_OPENCL } spvforge_api;

/* A kernel as compiled for one target. */
typedef struct {
    const char *target; /* as the build named it, or "" */
    spvforge_api api;
    const uint32_t *words;
    size_t size; /* in bytes */
    uint32_t index_bits;
    uint32_t push_constants_size;
    uint32_t workgroup_memory;
    const char *const *needs;     /* SPIR-V capabilities and extensions, then NULL */
    const spvforge_place *places; /* one for each argument */
} spvforge_code;

typedef void spvforge_range(void **args, const void *constants, const uint32_t grid[3], const uint32_t block[3],
                            const uint64_t *sizes, uint64_t first, uint64_t last);

typedef struct {
    uint32_t version;  /* SPVFORGE_RUNTIME_VERSION or SPVFORGE_VERSION_WITH_PROPERTIES */
    const char *name;  /* what its C names start with */
    const char *entry; /* the entry point in the SPIR-V */
    uint32_t argument_count;
    const spvforge_argument *arguments;
    uint32_t constant_count;
    uint32_t push_block_size;   /* of a kernel from SPIR-V, whose push constants are passed as bytes */
    uint32_t workgroup_size[3]; /* the default, in a dimension that the host chooses */
    int32_t size_ids[3];        /* the specialisation constant of such a dimension, or -1 */
    uint32_t known_grid[3];     /* zeros if the kernel states none */
    uint32_t code_count;
    const spvforge_code *codes; /* in order of preference */
    spvforge_range *cpu;        /* or NULL; it has the index width of the first code */
} spvforge_kernel;

/* ---- Devices. One thread at a time may use a device and its buffers. ---- */

typedef enum {
    SPVFORGE_OK,
    SPVFORGE_INVALID,     /* a wrong call */
    SPVFORGE_UNSUPPORTED, /* there is no such device, or it lacks what the kernel needs */
    SPVFORGE_NO_MEMORY,
    SPVFORGE_DEVICE_ERROR
} spvforge_status;

/* Why the calling thread's last failed call failed. */
const char *spvforge_error(void);

typedef struct spvforge_device spvforge_device;

/* With 0 threads, there is one for each usable core. */
spvforge_status spvforge_open_cpu(unsigned threads, spvforge_device **device);
/* Index 0 is the best device: discrete GPUs come first, then integrated ones. */
spvforge_status spvforge_open_vulkan(unsigned index, spvforge_device **device);

typedef struct {
    struct VkInstance_T *instance;
    uint32_t api_version; /* as given in VkApplicationInfo */
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    const struct VkDeviceCreateInfo *create_info; /* tells what is enabled; read only during the call */
    uint32_t queue_family, queue_index;
} spvforge_vulkan;

/* Uses the program's own VkDevice, which must outlive the result. */
spvforge_status spvforge_adopt_vulkan(const spvforge_vulkan *vulkan, spvforge_device **device);
const char *spvforge_device_name(const spvforge_device *device);
/* Runs all launches so far to their end. */
spvforge_status spvforge_wait(spvforge_device *device);
/* Waits, and frees the device with its remaining buffers. */
void spvforge_close(spvforge_device *device);

/* ---- Buffers. Sizes and offsets are in bytes. ---- */

typedef struct spvforge_buffer spvforge_buffer;

/* The buffer starts as a copy of `data`, or as zeros if that is NULL. */
spvforge_status spvforge_allocate(spvforge_device *device, size_t size, const void *data, spvforge_buffer **buffer);
/* Uses the program's own VkBuffer on an adopted device. */
spvforge_status spvforge_adopt_buffer(spvforge_device *device, uint64_t vk_buffer, size_t size,
                                      spvforge_buffer **buffer);
spvforge_status spvforge_write(spvforge_buffer *buffer, size_t offset, size_t size, const void *data);
spvforge_status spvforge_read(spvforge_buffer *buffer, size_t offset, size_t size, void *data);
void spvforge_free(spvforge_buffer *buffer);

/* What the typed launch functions take. They are structs, so that C refuses one in place of another. */
typedef struct { spvforge_buffer *buffer; } spvforge_i1_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_i8_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_i16_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_i32_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_i64_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f16_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_bf16_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f32_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f64_buffer;
typedef struct { uint16_t bits; } spvforge_f16;
typedef struct { uint16_t bits; } spvforge_bf16;

/* ---- Launching from the table ---- */

/* `values[i]` is argument i's spvforge_buffer, or points to its scalar. `constants` has an int64_t for each `?`, or
 * is the push-constant block. A NULL `grid` is the known grid, and a NULL `block` the default workgroup size.
 * The kernel's table must outlive the device. */
spvforge_status spvforge_launch(spvforge_device *device, const spvforge_kernel *kernel, const uint32_t grid[3],
                                const uint32_t block[3], const void *const *values, const void *constants);

#ifdef __cplusplus
}
#endif

#endif

/* ---- Properties: what a launch must know beyond the fields above ---- */

/* The keys, each with its values. They need no guard, since a macro may be defined again as the same. */
#define SPVFORGE_SUBGROUP_SIZE 1       /* the only size in which the kernel is right */
#define SPVFORGE_LEAST_SUBGROUP_SIZE 2 /* the least such size */
#define SPVFORGE_FULL_SUBGROUPS 3      /* none: the kernel has subgroup ops, so ask for full subgroups */
#define SPVFORGE_FIXED_SIZES 4         /* for each fixed workgroup size that is a constant too: its id, and the size */
#define SPVFORGE_DYNAMIC_MEMORY 5      /* the argument with its bytes; on Vulkan, also their specialisation constant */
#define SPVFORGE_WORKGROUP_ARGUMENTS 6 /* for each `local` parameter of OpenCL: its argument, and its constant or 0 */
#define SPVFORGE_SUBGROUP_SIZE_IDS 7   /* the specialisation constants that must be set to the subgroup size */
#define SPVFORGE_SUBGROUP_SIZES 8      /* for each size that those may have: the size, and the workgroup memory then */
#define SPVFORGE_DESCRIPTORS 9         /* only your own Vulkan code can launch it. For each binding: the set, the binding,
                                        * its VkDescriptorType and the count, which is 0 if the shader leaves it open */

#define SPVFORGE_OPAQUE ((spvforge_storage)6) /* a descriptor that is no buffer, such as an image */

#ifndef SPVFORGE_VERSION_WITH_PROPERTIES
#define SPVFORGE_VERSION_WITH_PROPERTIES 2

#ifdef __GNUC__
#define SPVFORGE_INLINE __attribute__((unused)) static inline
#else
#define SPVFORGE_INLINE static inline
#endif

/* A code's properties: for each a key, the number of its values and those values; then a 0. In a table that has any,
 * a pointer to them follows the NULL in `needs`. */
SPVFORGE_INLINE const uint32_t *spvforge_properties(const spvforge_kernel *kernel, const spvforge_code *code) {
    static const uint32_t none = 0;
    const char *const *need = code->needs;
    if (kernel->version < SPVFORGE_VERSION_WITH_PROPERTIES) return &none;
    while (*need) need++;
    return (const uint32_t *)(const void *)need[1];
}

/* The values of one property, with their number at index -1. NULL if the code does not have it. */
SPVFORGE_INLINE const uint32_t *spvforge_property(const spvforge_kernel *kernel, const spvforge_code *code,
                                                  uint32_t key) {
    const uint32_t *at = spvforge_properties(kernel, code);
    while (at[0] && at[0] != key) at += 2 + at[1];
    return at[0] ? at + 2 : NULL;
}

#undef SPVFORGE_INLINE
#endif

/* ---- Small floats, and elements that share a byte ---- */

#ifndef SPVFORGE_SMALL_TYPES
#define SPVFORGE_SMALL_TYPES 1

/* The first element of a byte has its lowest bits. */
typedef struct { spvforge_buffer *buffer; } spvforge_i2_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_i4_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f4E2M1FN_buffer;

/* Each of these takes a byte. */
typedef struct { spvforge_buffer *buffer; } spvforge_f8E5M2_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f8E4M3_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f8E3M4_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f8E4M3FN_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f8E5M2FNUZ_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f8E4M3FNUZ_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f8E4M3B11FNUZ_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f8E8M0FNU_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f6E2M3FN_buffer;
typedef struct { spvforge_buffer *buffer; } spvforge_f6E3M2FN_buffer;
typedef struct { uint8_t bits; } spvforge_f8E5M2;
typedef struct { uint8_t bits; } spvforge_f8E4M3;
typedef struct { uint8_t bits; } spvforge_f8E3M4;
typedef struct { uint8_t bits; } spvforge_f8E4M3FN;
typedef struct { uint8_t bits; } spvforge_f8E5M2FNUZ;
typedef struct { uint8_t bits; } spvforge_f8E4M3FNUZ;
typedef struct { uint8_t bits; } spvforge_f8E4M3B11FNUZ;
typedef struct { uint8_t bits; } spvforge_f8E8M0FNU;
typedef struct { uint8_t bits; } spvforge_f6E2M3FN;
typedef struct { uint8_t bits; } spvforge_f6E3M2FN;

#endif

/* ---- Programs, copies between buffers, and the cache of pipelines ---- */

#ifndef SPVFORGE_PROGRAM_VERSION
#define SPVFORGE_PROGRAM_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

/* Both buffers are of one device, and the two ranges do not overlap. */
spvforge_status spvforge_copy(spvforge_buffer *target, size_t target_offset, spvforge_buffer *source,
                              size_t source_offset, size_t size);

/* Takes compiled pipelines from this file if it suits the driver, and has spvforge_close write them to it. On the CPU
 * it does nothing. */
spvforge_status spvforge_cache_pipelines(spvforge_device *device, const char *path);

/* A program's compiled body. Only the runtime can call it. */
typedef int32_t spvforge_host_function(void *run);

/* A program as compiled for one target. */
typedef struct {
    spvforge_host_function *host;
    uint32_t index_bits;
    uint32_t kernel_count;
    const spvforge_kernel *const *kernels; /* by their place in the SPIR-V; NULL for those that it does not launch */
} spvforge_program_code;

typedef struct {
    const char *file;              /* where they are read from, unless they are embedded or given */
    const unsigned char *embedded; /* or NULL */
    uint64_t size;
    unsigned char layout[32];
} spvforge_weights;

typedef struct {
    uint32_t version; /* SPVFORGE_PROGRAM_VERSION */
    const char *name; /* what its C names start with */
    uint32_t argument_count, result_count;
    const spvforge_argument *arguments; /* and then the results */
    uint32_t constant_count;            /* the `?`s of the arguments */
    uint32_t size_count;                /* and those of the results */
    bool has_sizes;                     /* the latter follow from the constants and the scalars */
    const spvforge_weights *weights;    /* or NULL */
    const spvforge_program_code *cpu;   /* or NULL */
    uint32_t code_count;
    const spvforge_program_code *codes; /* for Vulkan, in order of preference */
} spvforge_program;

/* `values` and `constants` are as for spvforge_launch. A value for each result follows those of the arguments: its
 * buffer, or the place for its scalar. Unless `sizes` is NULL, it gets each `?` of the results.
 * The program's table must outlive the device. */
spvforge_status spvforge_run(spvforge_device *device, const spvforge_program *program, const void *const *values,
                             const int64_t *constants, int64_t *sizes);
/* Gives the sizes without a run. Of `values` it reads only the scalar arguments. */
spvforge_status spvforge_result_sizes(const spvforge_program *program, const void *const *values,
                                      const int64_t *constants, int64_t *sizes);

/* Each gives a program other weights on one device, where it is then set up anew. `data` has the bytes of such a file,
 * is aligned to 16, and must stay as it is while the program has these weights. */
spvforge_status spvforge_load_weights(spvforge_device *device, const spvforge_program *program, const char *path);
spvforge_status spvforge_use_weights(spvforge_device *device, const spvforge_program *program, const void *data,
                                     size_t size);

#ifdef __cplusplus
}
#endif

#endif
