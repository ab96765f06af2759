/* --hotspots: logging the stacks of allocations.
 *
 * A stack costs as much as a hundred allocations. So the period between samples is a fixed share of
 * the thread's total so far: a short program is logged whole, and a long one adds little more. */
#include "allocations.h"

#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { PERIODS_IN_TOTAL = 4096, MOST_FRAMES = 128 };

static bool can_unwind;
static code_range unwinder;

static PER_THREAD struct {
    double until_sample; /* as a share of a period */
    uint64_t random;
    unsigned long long loads_logged;
} sampler;

void prepare_stacks(void) {
    void *frame;
    backtrace(&frame, 1);
    unwinder = code_of_library("/libgcc_s.so");
    can_unwind = true;
}

void restart_stacks(void) {
    sampler.loads_logged = 0;
}

/* NULL if the log is full. */
static log_entry *begin_entry(allocation_table *table, uint64_t thread, size_t data_words) {
    size_t words = sizeof(log_entry) / sizeof(uint64_t) + data_words;
    uint64_t position = atomic_fetch_add(&table->log_words, words);
    if (position + words > TABLE_LOG_WORDS)
        return NULL;
    log_entry *entry = (log_entry *)&table->log[position];
    entry->words = (uint32_t)words;
    entry->thread = thread;
    return entry;
}

typedef struct log_writer {
    allocation_table *table;
    uint64_t thread;
    unsigned long long loads;
} log_writer;

static int log_module(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    log_writer *writer = context;
    writer->loads = module->dlpi_adds;
    if (writer->loads == sampler.loads_logged)
        return 1;
    char path[PATH_MAX];
    struct stat file;
    if (!realpath(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", path) ||
        stat(path, &file) != 0)
        return 0;
    size_t words = (sizeof(logged_mapping) + strlen(path)) / sizeof(uint64_t) + 1;
    for (const Elf64_Phdr *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++) {
        if (at->p_type != PT_LOAD || !(at->p_flags & PF_X))
            continue;
        log_entry *entry = begin_entry(writer->table, writer->thread, words);
        if (!entry)
            return 1;
        logged_mapping *mapping = (logged_mapping *)entry->data;
        uint64_t start = module->dlpi_addr + at->p_vaddr;
        *mapping = (logged_mapping){start, start + at->p_memsz, at->p_offset, file.st_ino,
                                    file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec};
        memcpy(mapping->path, path, strlen(path) + 1);
        entry->kind = LOG_MAPPING;
    }
    return 0;
}

static void log_stack(allocation_table *table, uint64_t thread, int64_t weight, void *caller) {
    log_writer writer = {table, thread, 0};
    dl_iterate_phdr(log_module, &writer);
    sampler.loads_logged = writer.loads;

    /* The unwinder calls malloc with its own lock held. */
    void *frames[MOST_FRAMES];
    int end = can_unwind && !is_within(unwinder, caller) ? backtrace(frames, MOST_FRAMES) : 0;
    int first = 0;
    while (first < end && frames[first] != caller)
        first++;
    size_t depth = first < end ? (size_t)(end - first) : 1;
    log_entry *entry = begin_entry(table, thread, 1 + depth);
    if (!entry)
        return;
    entry->data[0] = (uint64_t)weight;
    memcpy(&entry->data[1], first < end ? &frames[first] : &caller, depth * sizeof *frames);
    entry->kind = LOG_STACK;
}

/* From 0.5 to 1.5, so that samples do not keep step with a loop. */
static double next_gap(void) {
    sampler.random = sampler.random * 6364136223846793005U + 1442695040888963407U;
    return 0.5 + (double)(sampler.random >> 40) / (1 << 24);
}

void sample_allocation(allocation_table *table, uint64_t thread, size_t bytes, void *caller) {
    int64_t amount = table->profiled == TOTAL_BYTES ? (int64_t)bytes : 1;
    int64_t period = table->threads[thread].totals[table->profiled] / PERIODS_IN_TOTAL;
    if (!amount)
        return;
    if (amount >= period) {
        log_stack(table, thread, amount, caller);
        return;
    }
    if (!(table->flags & TABLE_IS_SAMPLED))
        table->flags |= TABLE_IS_SAMPLED;
    sampler.until_sample -= (double)amount / (double)period;
    int64_t weight = 0;
    for (; sampler.until_sample < -0.5; weight += period)
        sampler.until_sample += next_gap();
    if (weight)
        log_stack(table, thread, weight, caller);
}
