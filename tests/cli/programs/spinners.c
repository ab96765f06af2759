/* A team of threads that spin while they wait for each other, in the way that the argument names.
 * Their useful work is 10,000,000 instructions. */
#include "workload.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum { THREADS = 4, PASSES = 50 };

static atomic_int arrivals;
static int yields, sleeps;

static void relax(void) {
    if (yields)
        sched_yield();
#if defined(__x86_64__)
    __asm__ volatile("pause");
#else
    __asm__ volatile("yield");
#endif
}

static void *work(void *is_leader) {
    for (int pass = 1; pass <= PASSES; pass++) {
        run_loop(5000000 / THREADS / PASSES);
        /* As on a busy machine, it is slow to come back from the kernel. */
        if (is_leader && sleeps)
            usleep(2000);
        arrivals++;
        while (arrivals < pass * THREADS)
            relax();
    }
    return NULL;
}

static void *spin_for_ever(void *unused) {
    for (;;)
        relax();
    return unused;
}

int main(int count, char **words) {
    pthread_t threads[THREADS];
    yields = count > 1 && strcmp(words[1], "yield") == 0;
    sleeps = count > 1 && strcmp(words[1], "sleep") == 0;
    for (int i = 1; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(threads);
    for (int i = 1; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    /* Ending must not wait for these. */
    for (int i = 1; i < THREADS; i++)
        pthread_create(&threads[i], NULL, spin_for_ever, NULL);
    relax();
    return 0;
}
