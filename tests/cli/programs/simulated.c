/* Run under --simulate. It checks its own counts, and prints those that must repeat. */
#include "check.h"

#include <dirent.h>

__attribute__((noinline)) static int64_t count_loop(papikit_set set, uint64_t n) {
    OK(papikit_set_start(set));
    run_loop(n);
    return stop(set);
}

static void *check_loops(void *unused) {
    papikit_set set = open_set("TOT_INS,BR_INS");
    count_loop(set, 1);
    int64_t constant = count_loop(set, 1000) - 2000;
    BETWEEN(constant, 0, 1000);
    EQUAL(count_loop(set, 3000000), 6000000 + constant);
    BETWEEN(value_in(set, 1).count, 3000000, 3000200);
    CHECK(value_in(set, 0).source == PAPIKIT_SOURCE_VALGRIND);
    CHECK(value_in(set, 0).quality == PAPIKIT_QUALITY_SIMULATED);
    return unused;
}

static void loop(void *unused) {
    (void)unused;
    run_loop(50000);
}

static int files_in(const char *path) {
    int count = 0;
    DIR *folder = opendir(path ? path : "");
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

int main(void) {
    papikit_set outer = open_set("TOT_INS"), misses = open_set("L1_DCM,LD_INS"), refused;
    OK(papikit_set_start(outer));
    pthread_t first = spawn(check_loops, NULL), second = spawn(check_loops, NULL);
    check_loops(NULL);
    join(first);
    join(second);
    BETWEEN(stop(outer), 6002002, 6200000);

    OK(papikit_set_start(misses));
    walk(4 << 20);
    BETWEEN(stop(misses), 65536, 65536 + 655);

    papikit_result *result;
    OK(papikit_profile(loop, NULL, "TOT_INS", NULL, &result));
    BETWEEN(result_value(result, 0).count, 100000, 100010);
    FAILS(papikit_set_open("TOT_CYC", NULL, &refused), ENOSUPP, "models only");
    EQUAL(value_in(open_set("TASK_CLOCK"), 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    papikit_region_begin("loop");
    loop(NULL);
    papikit_region_end("loop");
    BETWEEN(files_in(getenv("PAPIKIT_RUN_SIMULATION")), 2, 8);
    printf("%" PRId64 " %" PRId64 "\n", value_in(misses, 1).count, result_value(result, 0).count);
    return 0;
}
