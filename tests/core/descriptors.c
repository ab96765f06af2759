/* Counters leave the program descriptors of its own. */
#include "crew.h"
#include "region_checks.h"

#include <sys/resource.h>

enum { CROWD = 600, LIMIT = 1024 };

static pthread_barrier_t all_inside, may_leave;

static void limit_descriptors(rlim_t wanted) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    skip_unless(limit.rlim_max >= wanted, "the descriptor limit is too low");
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, limit.rlim_max}), 0);
}

static void *wait_in_region(void *unused) {
    OK(papikit_region_begin("wait"));
    touch_pages(10);
    pthread_barrier_wait(&all_inside);
    pthread_barrier_wait(&may_leave);
    OK(papikit_region_end("wait"));
    return unused;
}

static void *wait_in_set(void *unused) {
    papikit_set set = open_set("PAGE_FAULTS,TASK_CLOCK");
    OK(papikit_set_start(set));
    touch_pages(10);
    pthread_barrier_wait(&all_inside);
    pthread_barrier_wait(&may_leave);
    BETWEEN(stop(set), 10, 14 + SLACK);
    OK(papikit_set_destroy(set));
    return unused;
}

static void open_files_beside_a_crowd(void *(*body)(void *)) {
    static pthread_t threads[CROWD];
    int files[200];
    pthread_barrier_init(&all_inside, NULL, CROWD + 1);
    pthread_barrier_init(&may_leave, NULL, CROWD + 1);
    for (size_t i = 0; i < CROWD; i++)
        threads[i] = spawn(body, NULL);
    pthread_barrier_wait(&all_inside);
    BETWEEN(open_descriptors(), LIMIT / 2, LIMIT - 200);
    for (size_t i = 0; i < 200; i++)
        CHECK((files[i] = open("/dev/null", O_RDONLY)) >= 0);
    for (size_t i = 0; i < 200; i++)
        close(files[i]);
    pthread_barrier_wait(&may_leave);
    for (size_t i = 0; i < CROWD; i++)
        join(threads[i]);
}

TEST(a_crowd_inside_regions_leaves_the_program_descriptors) {
    need_perf();
    limit_descriptors(LIMIT);
    OK(papikit_regions_configure("PAGE_FAULTS,MINOR_FAULTS:u", NULL));
    open_files_beside_a_crowd(wait_in_region);
    papikit_result *result = take_regions();
    const papikit_result *region = region_named(result, "wait");
    EQUAL(info_of(region).calls, CROWD);
    BETWEEN(result_value(region, 0).count, 10 * CROWD, (14 + SLACK) * CROWD);
    EQUAL(result_value(region, 0).source, PAPIKIT_SOURCE_MIXED);
    EQUAL(result_value(region, 1).quality, PAPIKIT_QUALITY_NOT_COUNTED);
    CHECK(strstr(result_value(region, 1).reason, "ulimit -n"));
    papikit_result_free(result);
}

TEST(a_crowd_inside_sets_of_perf_leaves_the_program_descriptors) {
    need_perf();
    limit_descriptors(LIMIT);
    setenv("PAPIKIT_SOURCES", "perf,rusage", 1);
    open_files_beside_a_crowd(wait_in_set);
}

/* Takes all but `left` descriptors, and returns the first that it took. */
static int hoard_descriptors(int left) {
    int first = dup(0), last = first;
    for (int taken; (taken = dup(0)) >= 0;)
        last = taken;
    for (int i = 0; i < left; i++)
        close(last - i);
    return first;
}

static void stop_hoarding(int first) {
    for (int descriptor = first; descriptor < 64; descriptor++)
        close(descriptor);
}

TEST(a_shortage_of_descriptors_lasts_no_longer_than_it_must) {
    need_perf();
    limit_descriptors(64);
    OK(papikit_event_describe("PAGE_FAULTS", NULL,
                              &(papikit_event_info){.size = sizeof(papikit_event_info)}));
    papikit_release();
    int first = hoard_descriptors(1);
    papikit_set set = open_with("PAGE_FAULTS,MINOR_FAULTS:u",
                                (papikit_options){.flags = PAPIKIT_SKIP_UNAVAILABLE});
    FAULTS(count_touching(set, 100), 100);
    EQUAL(value_in(set, 0).source, PAPIKIT_SOURCE_RUSAGE);
    CHECK(strstr(value_in(set, 1).reason, "out of file descriptors"));
    stop_hoarding(first);
    FAULTS(count_touching(set, 100), 100);
    CHECK(value_in(set, 0).source != PAPIKIT_SOURCE_RUSAGE);
    FAULTS(value_in(set, 1).count, 100);
}

TEST(a_running_set_keeps_its_source_when_the_reserve_is_reached) {
    need_perf();
    limit_descriptors(64);
    papikit_set running = open_set("PAGE_FAULTS:u,MINOR_FAULTS:u,MAJOR_FAULTS:u");
    OK(papikit_set_start(running));
    touch_pages(1000);
    hoard_descriptors(3);
    papikit_set late = open_set("PAGE_FAULTS");
    FAULTS(count_touching(late, 100), 100);
    EQUAL(value_in(late, 0).source, PAPIKIT_SOURCE_RUSAGE);
    BETWEEN(stop(running), 1100, 1130 + SLACK);
}

TEST(the_scope_process_keeps_the_reserve_too) {
    need_perf();
    limit_descriptors(64);
    worker team[8];
    for (size_t i = 0; i < 8; i++)
        hire_thread(&team[i]);
    hoard_descriptors(20);
    int before = open_descriptors();
    papikit_set set =
        open_with("PAGE_FAULTS,TASK_CLOCK", (papikit_options){.scope = PAPIKIT_SCOPE_PROCESS});
    OK(papikit_set_start(set));
    EQUAL(open_descriptors(), before);
    have_done(&team[0], (order){.pages = 1000});
    BETWEEN(stop(set), 1000, 1010 + SLACK);
    EQUAL(value_in(set, 0).source, PAPIKIT_SOURCE_RUSAGE);
    for (size_t i = 0; i < 8; i++)
        dismiss(&team[i]);
}
