/* How long a thread waits: for a timer, a lock, a file or a socket. No count of instructions shows
 * that. It is wall time, less the time on a processor and the time in the queue for one. */
#include "../base/real_time.h"
#include "sampler.h"

#include <stdlib.h>
#include <sys/resource.h>

/* The thread's clock and the process's are not read at one instant. */
enum { LEAST_WORK_NS = 3000 };

int64_t pk_sleeps_so_far(void) {
    struct rusage usage = {0};
    pk_real_usage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static int64_t children_cpu_ns(void) {
    struct rusage usage = {0};
    pk_real_usage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

/* The second number in schedstat. */
static int64_t runnable_ns(void) {
    char line[96] = "", *after_first;
    pk_read_small_file("/proc/thread-self/schedstat", line, sizeof line);
    strtoll(line, &after_first, 10);
    return strtoll(after_first, NULL, 10);
}

pk_thread_times pk_thread_times_now(void) {
    pk_thread_times now = {.sleeps = pk_sleeps_so_far(), .runnable_ns = runnable_ns()};
    /* Again if the thread lost its processor meanwhile, or that time would pass for waiting. */
    for (int64_t before = -1; before != now.runnable_ns; now.runnable_ns = runnable_ns()) {
        before = now.runnable_ns;
        now.cpu_ns = papikit_thread_cpu_ns();
        now.others_cpu_ns = papikit_process_cpu_ns() - now.cpu_ns + children_cpu_ns();
        now.real_ns = papikit_real_ns();
    }
    return now;
}

pk_waiting pk_waiting_between(const pk_thread_times *origin, const pk_thread_times *began,
                              const pk_thread_times *ended) {
    int64_t blocked = ended->real_ns - began->real_ns - (ended->cpu_ns - began->cpu_ns) -
                      (ended->runnable_ns - began->runnable_ns);
    if (ended->sleeps == began->sleeps || blocked < 0)
        return (pk_waiting){0};
    int64_t others = ended->others_cpu_ns - began->others_cpu_ns;
    if (others < LEAST_WORK_NS)
        return (pk_waiting){blocked, blocked};
    /* The others queue for a processor too: allow twice as much as this thread has had to. */
    double slowdown = 1 + (double)(ended->runnable_ns - origin->runnable_ns) /
                              (double)(ended->cpu_ns - origin->cpu_ns + 1);
    int64_t explained = (int64_t)(2 * slowdown * (double)others);
    return (pk_waiting){blocked > explained ? blocked - explained : 0, blocked};
}
