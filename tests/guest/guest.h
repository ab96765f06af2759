/* For programs in the emulated guest, where a loop's instructions are counted exactly. */
#ifndef GUEST_H
#define GUEST_H

#include "../support/check.h"

/* Never inlined, so that every n runs the same instructions around the loop. */
__attribute__((noinline, unused)) static int64_t count_loop(papikit_set set, uint64_t n) {
    int64_t counts[16];
    int32_t status = papikit_set_start(set);
    run_loop(n);
    status |= papikit_set_stop(set, counts, 16);
    OK(status);
    return counts[0];
}

static inline void check_loops_are_exact(int32_t source) {
    papikit_set set = open_set("TOT_INS");
    int64_t constant = count_loop(set, 1000) - 2000;
    BETWEEN(constant, 1, 300);
    for (uint64_t n = 1000; n <= 100000000; n *= 10)
        EQUAL(count_loop(set, n), 2 * (int64_t)n + constant);
    EQUAL(value_in(set, 0).source, source);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_EXACT);
    OK(papikit_set_destroy(set));
}

/* Takes one of a CPU's counters away, as the kernel's watchdog does on most x86 machines. */
static inline int hold_a_counter(uint32_t type, uint64_t config, int cpu) {
    struct perf_event_attr held = {
        .size = sizeof held, .type = type, .config = config, .pinned = true};
    int counter = (int)syscall(SYS_perf_event_open, &held, -1, cpu, -1, 0UL);
    CHECK(counter >= 0);
    return counter;
}

static inline papikit_result *stat_of(const char *arguments) {
    char command[300];
    papikit_result *result;
    snprintf(command, sizeof command, "papikit stat -w --json /tmp/stat.json %s", arguments);
    EQUAL(system(command), 0);
    OK(papikit_result_load("/tmp/stat.json", &result));
    return result;
}

#endif
