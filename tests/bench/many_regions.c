/* Records 1,024 regions on each of 64 threads, and saves them.
 * Usage: many_regions EVENTS live|exited RESET FILE */
#include "../support/check.h"

enum { THREADS = 64, REGIONS = 1024 };

static pthread_barrier_t all_recorded, may_exit;

static void *record_regions(void *unused) {
    for (int i = 0; i < REGIONS; i++) {
        char name[32];
        snprintf(name, sizeof name, "region %d", i);
        OK(papikit_region_begin(name));
        OK(papikit_region_end(name));
    }
    pthread_barrier_wait(&all_recorded);
    pthread_barrier_wait(&may_exit);
    return unused;
}

static void end_threads(const pthread_t *threads) {
    pthread_barrier_wait(&may_exit);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
}

int main(int argc, char **argv) {
    EQUAL(argc, 5);
    bool stay_alive = strcmp(argv[2], "live") == 0, reset = strcmp(argv[3], "1") == 0;
    papikit_options options = {.size = sizeof options, .flags = PAPIKIT_SKIP_UNAVAILABLE};
    OK(papikit_regions_configure(argv[1], &options));

    pthread_t threads[THREADS];
    pthread_barrier_init(&all_recorded, NULL, THREADS + 1);
    pthread_barrier_init(&may_exit, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        threads[i] = spawn(record_regions, NULL);
    pthread_barrier_wait(&all_recorded);
    if (!stay_alive)
        end_threads(threads);

    papikit_result *result;
    OK(papikit_regions_result(reset, &result));
    CHECK(info_of(result).threads == THREADS && info_of(result).regions == REGIONS);
    OK(papikit_result_save(result, PAPIKIT_FORMAT_JSON, argv[4]));
    papikit_result_free(result);
    if (stay_alive)
        end_threads(threads);
    return 0;
}
