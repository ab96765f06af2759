/* The library that is preloaded to count ALLOC_BYTES and ALLOC_COUNT. Each file calls only those
 * above it. */
#ifndef PRELOAD_ALLOCATIONS_H
#define PRELOAD_ALLOCATIONS_H

#include "table.h"

#include <stdbool.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

/* Unlike the default model, this one never calls malloc. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

/* ---- modules.c ---- */

typedef struct code_range {
    uintptr_t start, size;
} code_range;

static inline bool is_within(code_range range, const void *address) {
    return (uintptr_t)address - range.start < range.size;
}

/* The code of the loaded library whose path contains `name`. It is empty if there is none. */
code_range code_of_library(const char *name);

code_range range_around(code_range one, code_range other);

/* The table_flag bits for the allocations that will not come through `next_malloc`. */
uint32_t find_other_allocators(const void *next_malloc);

/* ---- bypasses.c ---- */

void watch_bypasses(allocation_table *table, const void *next_malloc, code_range papikit_code);

/* ---- stacks.c ---- */

void prepare_stacks(void); /* It loads the unwinder, so it must not run inside malloc. */
void restart_stacks(void); /* in a forked child */

/* Takes an allocation that has been added to the thread's record. */
void sample_allocation(allocation_table *table, uint64_t thread, size_t bytes, void *caller);

/* ---- launches.c ---- */

/* Records each launch in the table from now on. */
void watch_launches(allocation_table *table, bool is_counted);

#endif
