/* Touches the pages that a measurement will use, so that their first faults fall outside it. */
#include "count.h"

static uintptr_t hot_code[16];
static size_t hot_code_count;

void pk_register_hot_code(uintptr_t function) {
    if (hot_code_count < PK_COUNT(hot_code))
        hot_code[hot_code_count++] = function;
}

void pk_touch_own_pages(void) {
    volatile char stack[12 * 1024];
    for (size_t at = 0; at < sizeof stack; at += 1024)
        stack[at] = 0;
    for (size_t i = 0; i < hot_code_count; i++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        stack[0] = *(const volatile char *)hot_code[i];
}
