/* Assertions for the programs that test the runtime. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == SPVFORGE_OK)
#define FAILS(call, status, text) CHECK((call) == SPVFORGE_##status && strstr(spvforge_error(), text))
#define GRID(x) ((const uint32_t[3]){x, 1, 1})

static void fail(int line, const char *condition) {
    printf("line %d: %s; last error: %s\n", line, condition, spvforge_error());
    exit(1);
}
