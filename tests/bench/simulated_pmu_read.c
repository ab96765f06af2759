/* Under --simulate, prints the processor nanoseconds of a read of a group of two perf events, and
 * those of the cheapest system call. Each is the mean of its best batch. */
#include "check.h"

enum { BATCHES = 25, READS = 20000 };

static int open_counter(uint64_t config, int leader) {
    struct perf_event_attr event = {.size = sizeof event,
                                    .config = config,
                                    .read_format = PERF_FORMAT_GROUP,
                                    .exclude_kernel = 1};
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, leader, 0UL);
}

int main(void) {
    int leader = open_counter(PERF_COUNT_HW_INSTRUCTIONS, -1);
    CHECK(open_counter(PERF_COUNT_HW_BRANCH_INSTRUCTIONS, leader) >= 0);
    uint64_t counts[3];
    int64_t reads_us = INT64_MAX, calls_us = INT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t began = thread_cpu_us();
        for (int i = 0; i < READS; i++)
            EQUAL(read(leader, counts, sizeof counts), sizeof counts);
        int64_t between = thread_cpu_us();
        for (int i = 0; i < READS; i++)
            syscall(SYS_getuid);
        int64_t ended = thread_cpu_us();
        if (between - began < reads_us)
            reads_us = between - began;
        if (ended - between < calls_us)
            calls_us = ended - between;
    }
    printf("%f %f\n", 1e3 * (double)reads_us / READS, 1e3 * (double)calls_us / READS);
    return 0;
}
