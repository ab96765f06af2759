/* For programs of a release: structs that have guard bytes after them, and then an unreadable page.
 */
#ifndef GUARDED_STRUCTS_H
#define GUARDED_STRUCTS_H

#include "workload.h"

#include <papikit.h>
#include <stdio.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == PAPIKIT_OK)
#define SAME(text, expected) CHECK(strcmp(text, expected) == 0)

enum { GUARD = 0xa5 };

static inline void fail(int line, const char *condition) {
    fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, papikit_error_message());
    exit(1);
}

static size_t guard_bytes;
static struct {
    const unsigned char *start;
    uint32_t size;
} placed[32];
static size_t placed_count;

static inline void *place(const char *name, uint32_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char *memory =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + page, page, PROT_NONE) == 0);
    unsigned char *start = memory + page - guard_bytes - size;
    memset(start + size, GUARD, guard_bytes);
    memcpy(start, &size, sizeof size);
    placed[placed_count].start = start;
    placed[placed_count++].size = size;
    printf("%s %u\n", name, size);
    return start;
}

#define NEW(type) ((type *)place(#type, sizeof(type)))

static inline void check_guards(void) {
    for (size_t i = 0; i < placed_count; i++) {
        CHECK(memcmp(placed[i].start, &placed[i].size, sizeof placed[i].size) == 0);
        for (size_t at = 0; at < guard_bytes; at++)
            CHECK(placed[i].start[placed[i].size + at] == GUARD);
    }
}

#endif
