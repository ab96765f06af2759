/* Clocks. */
#include "base.h"
#include "real_time.h"

#include <time.h>

static int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    pk_real_clock(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t papikit_real_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

int64_t papikit_thread_cpu_ns(void) {
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

int64_t papikit_process_cpu_ns(void) {
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}
