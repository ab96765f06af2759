/* Reading time as the kernel keeps it, even in a program whose clocks count: see --clock. */
#ifndef PK_REAL_TIME_H
#define PK_REAL_TIME_H

#include "../simulator/protocol.h"

#include <sys/resource.h>
#include <time.h>

/* As clock_gettime(), but a failure leaves zero. */
static inline int pk_real_clock(clockid_t clock, struct timespec *time) {
    *time = (struct timespec){SIM_REAL_SECONDS, SIM_REAL_FRACTION};
    if (clock_gettime(clock, time) == 0)
        return 0;
    *time = (struct timespec){0};
    return -1;
}

/* Likewise, as getrusage(). */
static inline int pk_real_usage(int whose, struct rusage *usage) {
    usage->ru_utime = (struct timeval){SIM_REAL_SECONDS, SIM_REAL_FRACTION};
    if (getrusage(whose, usage) == 0)
        return 0;
    *usage = (struct rusage){0};
    return -1;
}

#endif
