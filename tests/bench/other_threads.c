/* What watching the other threads adds to an outermost block. Prints NAME, the block's ns in a
 * process with idle threads, and its ns in a process that never had one. The two take turns. */
#include "check.h"

#include <sched.h>

enum { THREADS = 8, ROUNDS = 31, BLOCKS = 11 };

static int by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}

static double time_blocks(int64_t apart_ns) {
    double each[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        for (int64_t due = papikit_real_ns() + apart_ns; papikit_real_ns() < due;) {
        }
        int64_t began = papikit_real_ns();
        papikit_set set;
        OK(papikit_set_open("TASK_CLOCK,PAGE_FAULTS", NULL, &set) | papikit_set_start(set) |
           papikit_set_stop(set, NULL, 0) | papikit_set_destroy(set));
        each[i] = (double)(papikit_real_ns() - began);
    }
    return median(each, BLOCKS);
}

static void *idle(void *unused) {
    pause();
    return unused;
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    int orders[2], replies[2];
    CHECK(pipe(orders) == 0 && pipe(replies) == 0);
    if (fork() == 0) {
        close(orders[1]);
        for (int64_t apart_ns; read(orders[0], &apart_ns, sizeof apart_ns) > 0;)
            CHECK(write(replies[1], &(double){time_blocks(apart_ns)}, sizeof(double)) > 0);
        return 0;
    }
    for (int i = 0; i < THREADS; i++)
        spawn(idle, NULL);
    static const int64_t gaps_ns[] = {0, 250000, 1250000, 10000000};
    for (size_t gap = 0; gap < sizeof gaps_ns / sizeof *gaps_ns; gap++) {
        int64_t apart_ns = gaps_ns[gap];
        double threaded[ROUNDS], alone[ROUNDS];
        for (int i = 0; i < ROUNDS; i++) {
            threaded[i] = time_blocks(apart_ns);
            CHECK(write(orders[1], &apart_ns, sizeof apart_ns) > 0);
            CHECK(read(replies[0], &alone[i], sizeof *alone) > 0);
        }
        printf("scope every %g ms\t%.1f\t%.1f\n", (double)apart_ns / 1e6, median(threaded, ROUNDS),
               median(alone, ROUNDS));
    }
    return 0;
}
