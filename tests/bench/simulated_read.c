/* Under --simulate, prints the processor nanoseconds of a read of the given events, and those of
 * the cheapest request that valgrind answers. Each is the mean of its best batch. */
#include "check.h"

#include <valgrind/valgrind.h>

enum { BATCHES = 25, READS = 20000 };

int main(int count, char **words) {
    CHECK(count == 2);
    papikit_set set = open_set(words[1]);
    int64_t counts[16];
    OK(papikit_set_start(set));
    int64_t reads_us = INT64_MAX, requests_us = INT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t began = thread_cpu_us();
        for (int i = 0; i < READS; i++)
            OK(papikit_set_read(set, counts, 16));
        int64_t between = thread_cpu_us();
        for (int i = 0; i < READS; i++)
            CHECK(RUNNING_ON_VALGRIND);
        int64_t ended = thread_cpu_us();
        if (between - began < reads_us)
            reads_us = between - began;
        if (ended - between < requests_us)
            requests_us = ended - between;
    }
    printf("%f %f\n", 1e3 * (double)reads_us / READS, 1e3 * (double)requests_us / READS);
    return 0;
}
