/* Checks the arguments of a kernel or a program against their types. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

/* Extents stop growing here, past any buffer, so that their sums cannot overflow. */
#define FAR ((int64_t)1 << 55)

static int64_t clamp(int64_t n) { return n > FAR ? FAR : n < -FAR ? -FAR : n; }

static int64_t times(int64_t count, int64_t step) {
    step = clamp(step);
    return count && llabs(step) > FAR / count ? (step < 0 ? -FAR : FAR) : count * step;
}

static int64_t resolve(int64_t stated, const int64_t **constants) {
    return stated == SPVFORGE_DYNAMIC ? *(*constants)++ : stated;
}

/* Compiled code indexes the scalars of a memref or a tensor. The table tells their number only through the type. */
static int64_t scalars_in_element(const char *type) {
    if (strncmp(type, "memref<", 7) && strncmp(type, "tensor<", 7)) return 1;
    int64_t count = strstr(type, "complex<") ? 2 : 1;
    const char *vector = strstr(type, "vector<");
    for (char *at = vector ? strchr(vector, '<') : NULL; at && at[1] >= '0' && at[1] <= '9';)
        count = times(strtoll(at + 1, &at, 10), count);
    return count;
}

/* How many of a memref's scalars share a byte, which also only the type tells. A result's never do. */
static int64_t scalars_in_byte(const char *type) {
    if (strncmp(type, "memref<", 7)) return 1;
    const char *at = type + 7 + strspn(type + 7, "0123456789?x");
    if (!strncmp(at, "vector<", 7) || !strncmp(at, "complex<", 8)) at = strchr(at, '<') + 1;
    at += strspn(at, "0123456789xsu");
    if (!strncmp(at, "f4E", 3)) return 2;
    bool is_narrow = at[0] == 'i' && (at[1] == '2' || at[1] == '4') && (at[2] == '>' || at[2] == ',');
    return is_narrow ? 8 / (at[1] - '0') : 1;
}

spvforge_status spvforge_check_index(const char *owner, uint32_t index_bits, int64_t index) {
    if (index_bits == 64 || (index >= INT32_MIN && index <= INT32_MAX)) return SPVFORGE_OK;
    return INVALID(owner, "%" PRId64 " does not fit in an index of 32 bits", index);
}

spvforge_status spvforge_check_extent(const char *owner, uint32_t index_bits, const spvforge_argument *argument,
                                      bool is_result, size_t bytes, const int64_t **constants, size_t *used) {
    const int64_t *sizes = *constants;
    int64_t count = 1;
    *used = 0;
    for (uint32_t d = 0; d < argument->rank; d++) {
        int64_t size = resolve(argument->shape[d], constants);
        if (size < 0) return INVALID(owner, "'%s' cannot have the size %" PRId64, argument->name, size);
        count = times(size, count);
    }
    int64_t lowest = clamp(resolve(argument->offset, constants));
    int64_t highest = argument->strides ? lowest : lowest + count - 1;
    for (uint32_t d = 0; argument->strides && d < argument->rank; d++) {
        int64_t size = resolve(argument->shape[d], &sizes);
        int64_t reach = times(size ? size - 1 : 0, resolve(argument->strides[d], constants));
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    if (!count) return SPVFORGE_OK;
    if (lowest < 0) return INVALID(owner, "'%s' reaches below the start of its buffer", argument->name);
    int64_t unpacked = times(highest + 1, argument->element_size);
    int64_t in_byte = is_result ? 1 : scalars_in_byte(argument->type), needed = (unpacked + in_byte - 1) / in_byte;
    if ((uint64_t)needed > bytes)
        return INVALID(owner, "'%s' is a %s and needs %" PRId64 " bytes, but its buffer has %zu", argument->name,
                       argument->type, needed, bytes);
    bool may_wrap = index_bits == 32 && unpacked > INT32_MAX;
    if (may_wrap && times(highest + 1, scalars_in_element(argument->type)) - 1 > INT32_MAX)
        return INVALID(owner, "'%s' has too many elements for an index of 32 bits", argument->name);
    *used = (size_t)needed;
    return SPVFORGE_OK;
}

spvforge_status spvforge_check_apart(const char *owner, const spvforge_argument *first,
                                     const spvforge_argument *second) {
    if (!(first->no_alias || second->no_alias) || !(first->written || second->written)) return SPVFORGE_OK;
    return INVALID(owner, "'%s' and '%s' must not be the same buffer", first->name, second->name);
}
