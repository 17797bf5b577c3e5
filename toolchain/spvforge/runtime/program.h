/* What a program has on one device, and the services through which its compiled body reaches that device. */
#ifndef SPVFORGE_PROGRAM_H
#define SPVFORGE_PROGRAM_H

#include "device.h"

enum {
    SIZE_CLASSES = 64,
    SLACK = 64 /* bytes after each buffer, so that a kernel that overruns one by little harms no other */
};

#define MOST_BUFFER_BYTES ((uint64_t)PTRDIFF_MAX / 4)

/* The references of a buffer that is never reused. Compiled code may still count up and down from here. */
#define SHARED ((int64_t)1 << 40)

/* A buffer as compiled code sees it. back/llvm/host.py knows the first two fields. */
typedef struct handle {
    int64_t references;
    void *memory;            /* on the CPU, its own; elsewhere, the host's copy of it or NULL */
    spvforge_buffer *buffer; /* NULL for memory that the CPU borrows, or has in its arena */
    size_t size;             /* the bytes in use */
    size_t copy_size;        /* the room of the host's copy */
    bool device_is_newer, host_is_newer;
    bool is_kept; /* from set-up */
    struct handle *next;
} handle;

typedef struct arena_block arena_block;

/* Each gives NULL if it failed. back/llvm/host.py has them in this order. */
typedef struct {
    handle *(*allocate)(program_state *, uint64_t size);
    handle *(*borrow)(program_state *, const void *data, uint64_t size); /* only at set-up */
    handle *(*result)(program_state *, uint32_t position, uint64_t size);
    handle *(*unique)(program_state *, handle *, uint64_t size); /* takes a reference, and gives the only one */
    void *(*map)(program_state *, handle *, uint32_t writes);    /* valid until the device is next used */
    void *(*copy)(program_state *, handle *target, handle *source, uint64_t size);
    void *(*launch)(program_state *, uint32_t kernel, const uint32_t geometry[6], void **args);
    void *(*spread)(program_state *, spvforge_range *, const uint32_t geometry[6], void **args, uint64_t work);
    void *(*keep)(program_state *, handle **handles, uint32_t count); /* ends set-up */
    void *(*fail)(program_state *, const char *message);
} program_services;

struct program_state {
    program_services services; /* Compiled code knows these six. */
    const void **values;       /* as ir/interface.py lists them */
    const unsigned char *weights;
    handle **kept;          /* NULL until a set-up has succeeded */
    const char *site;       /* under -g, describes the launch that follows */
    const void *setting_up; /* not NULL from the start of set-up */

    spvforge_status status; /* of the service that failed */
    spvforge_device *device;
    spvforge_device *launcher; /* runs the kernels: `device`, or another CPU */
    const spvforge_program *program;
    const spvforge_program_code *code;
    handle *passed; /* one for each argument and result */
    int64_t *sizes;
    bool makes_results;          /* that it is given no buffer for; `values` has them until the next run */
    handle *pool[SIZE_CLASSES];  /* by the bits in their size, and in order of creation */
    handle *apart;               /* those that are kept or borrowed */
    arena_block *blocks;
    handle *spare_handles;       /* for the arena */
    bool owns_weights;           /* so it may discard what set-up does not keep */
    void *loaded;                /* the allocation that holds weights from a file */
    program_state *next;
};

/* program.c */
/* One that spvforge_run does not find. It must be freed before its device. */
INTERNAL spvforge_status spvforge_new_state(spvforge_device *device, const spvforge_program *program,
                                            program_state **state);
INTERNAL spvforge_status spvforge_find_state(spvforge_device *device, const spvforge_program *program,
                                             program_state **state);
INTERNAL spvforge_status spvforge_run_state(program_state *state, const void *const *values, const int64_t *constants,
                                            int64_t *sizes);
INTERNAL void spvforge_free_state(program_state *state);

/* program_services.c */
INTERNAL program_services spvforge_services(void);
/* Gives the device what the host wrote. */
INTERNAL spvforge_status spvforge_upload(handle *buffer);

/* program_buffers.c */
INTERNAL spvforge_status spvforge_take_buffer(program_state *state, uint64_t size, handle **result);
INTERNAL spvforge_status spvforge_lend_memory(program_state *state, const void *data, size_t size, handle **result);
/* Keeps those, and frees all others. */
INTERNAL spvforge_status spvforge_keep_buffers(program_state *state, handle **handles, uint32_t count);
/* Makes all that are not kept free for reuse. */
INTERNAL void spvforge_drop_references(program_state *state);
/* Frees all, so that the next run sets the program up. */
INTERNAL void spvforge_free_buffers(program_state *state);

/* program_arena.c. Its buffers cannot be kept. */
INTERNAL spvforge_status spvforge_take_from_arena(program_state *state, size_t size, handle **result);
INTERNAL void spvforge_empty_arena(program_state *state);
INTERNAL void spvforge_free_arena(program_state *state);

/* program_weights.c */
/* Gives the system the pages of a borrowed constant that no kept buffer reads, if the state owns them. */
INTERNAL void spvforge_discard_weights(const program_state *state, const handle *unused);
INTERNAL spvforge_status spvforge_find_weights(program_state *state);
INTERNAL spvforge_status spvforge_set_weights(program_state *state, const void *data, size_t size);

#endif
