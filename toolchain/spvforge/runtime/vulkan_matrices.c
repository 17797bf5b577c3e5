/* Checks the cooperative matrices of a kernel's code against the shapes and types that the device lists. */
#include <stdlib.h>

#include "vulkan_device.h"

enum { HEADER_WORDS = 5, OP_TYPE_INT = 21, OP_TYPE_FLOAT = 22, OP_CONSTANT = 43, OP_SPEC_CONSTANT = 50 };
enum { OP_SPEC_CONSTANT_OP = 52, OP_ADD = 128, OP_SUBTRACT = 130, OP_MULTIPLY = 132, OP_UDIV = 134, OP_SDIV = 135 };
enum { OP_TYPE_MATRIX = 4456, OP_MUL_ADD = 4459, SATURATES = 16 };
enum { A, B, C, RESULT }; /* the places in a product; the first three are also SPIR-V's uses of a matrix */

/* What an id stands for: a constant, a scalar type, or a matrix or its type. */
typedef struct {
    uint32_t value, bits, rows, columns, use;
    bool is_float, is_matrix_type;
} meaning;

void spvforge_vulkan_note_matrices(vulkan_device *gpu) {
    uint32_t count = 0;
    PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list = gpu->vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR;
    if (!list || list(gpu->physical, &count, NULL) != VK_SUCCESS) return;
    gpu->products = calloc(count + 1, sizeof *gpu->products);
    if (!gpu->products) return;
    for (uint32_t i = 0; i < count; i++) gpu->products[i].sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
    if (list(gpu->physical, &count, gpu->products) == VK_SUCCESS) gpu->product_count = count;
}

static VkComponentTypeKHR component(const meaning *matrix, bool is_signed) {
    int size = (matrix->bits > 8) + (matrix->bits > 16) + (matrix->bits > 32);
    if (matrix->is_float) return VK_COMPONENT_TYPE_FLOAT16_KHR + size - 1;
    return (is_signed ? VK_COMPONENT_TYPE_SINT8_KHR : VK_COMPONENT_TYPE_UINT8_KHR) + size;
}

static bool fits(const VkCooperativeMatrixPropertiesKHR *product, uint32_t place, const meaning *matrix, bool is_signed) {
    const VkComponentTypeKHR types[] = {product->AType, product->BType, product->CType, product->ResultType};
    return product->scope == VK_SCOPE_SUBGROUP_KHR && types[place] == component(matrix, is_signed) &&
           matrix->rows == (place == B ? product->KSize : product->MSize) &&
           matrix->columns == (place == A ? product->KSize : product->NSize);
}

static spvforge_status check_type(const vulkan_device *gpu, const meaning *matrix) {
    for (uint32_t i = 0; i < gpu->product_count; i++)
        for (uint32_t place = matrix->use; place <= (matrix->use == C ? RESULT : matrix->use); place++)
            if (fits(&gpu->products[i], place, matrix, true) || fits(&gpu->products[i], place, matrix, false))
                return SPVFORGE_OK;
    static const char *const uses[] = {"a left factor", "a right factor", "an accumulator"};
    return UNSUPPORTED("needs a cooperative matrix of %u by %u %c%u as %s", matrix->rows, matrix->columns,
                       matrix->is_float ? 'f' : 'i', matrix->bits, uses[matrix->use]);
}

/* `flags` has a bit for each place that is signed. */
static spvforge_status check_product(const vulkan_device *gpu, const meaning *const matrices[4], uint32_t flags) {
    for (uint32_t i = 0; i < gpu->product_count; i++) {
        bool is_listed = !gpu->products[i].saturatingAccumulation == !(flags & SATURATES);
        for (uint32_t place = A; place <= RESULT; place++)
            is_listed &= fits(&gpu->products[i], place, matrices[place], flags >> place & 1);
        if (is_listed) return SPVFORGE_OK;
    }
    return UNSUPPORTED("needs a product of cooperative matrices, %u by %u by %u, that the device lacks for its types",
                       matrices[A]->rows, matrices[B]->columns, matrices[A]->columns);
}

/* Of a size that is made from other constants. 0, which no device lists, if it is not known. */
static uint32_t computed(uint32_t opcode, uint32_t a, uint32_t b) {
    if (!a || !b) return 0;
    if (opcode == OP_UDIV || opcode == OP_SDIV) return a / b;
    return opcode == OP_ADD ? a + b : opcode == OP_SUBTRACT ? a - b : opcode == OP_MULTIPLY ? a * b : 0;
}

static spvforge_status check_code(const vulkan_device *gpu, const spvforge_code *code, meaning *ids) {
    const uint32_t bound = code->words[3], *end = code->words + code->size / 4;
#define ID(word) ids[op[word] < bound ? op[word] : 0]
    for (const uint32_t *op = code->words + HEADER_WORDS; op < end; op += *op >> 16) {
        uint32_t length = *op >> 16, opcode = *op & 0xffff;
        if (!length || length > (size_t)(end - op)) break;
        if (length < 3) continue;
        if (opcode == OP_TYPE_INT || opcode == OP_TYPE_FLOAT) {
            ID(1) = (meaning){.bits = op[2], .is_float = opcode == OP_TYPE_FLOAT};
        } else if ((opcode == OP_CONSTANT || opcode == OP_SPEC_CONSTANT) && length > 3) {
            ID(2).value = op[3];
        } else if (opcode == OP_SPEC_CONSTANT_OP && length == 6) {
            ID(2).value = computed(op[3], ID(4).value, ID(5).value);
        } else if (opcode == OP_TYPE_MATRIX && length == 7 && ID(6).value <= C) {
            ID(1) = (meaning){0, ID(2).bits, ID(4).value, ID(5).value, ID(6).value, ID(2).is_float, true};
            TRY(check_type(gpu, &ID(1)));
        } else if (ID(1).is_matrix_type) { /* an instruction whose result has such a type */
            ID(2) = ID(1);
            ID(2).is_matrix_type = false;
        }
        if (opcode == OP_MUL_ADD && length > 5)
            TRY(check_product(gpu, (const meaning *const[]){&ID(3), &ID(4), &ID(5), &ID(1)}, length > 6 ? op[6] : 0));
    }
#undef ID
    return SPVFORGE_OK;
}

spvforge_status spvforge_vulkan_check_matrices(const vulkan_device *gpu, const spvforge_call *call, uint32_t lanes) {
    if (lanes && call->block[0] % lanes)
        return UNSUPPORTED("has cooperative matrices, so its workgroup's width must be a multiple of %u", lanes);
    meaning *ids = calloc((size_t)call->code->words[3] + 1, sizeof *ids);
    if (!ids) return OUT_OF_MEMORY();
    spvforge_status status = check_code(gpu, call->code, ids);
    free(ids);
    return status;
}
