/* Regions when memory has run out and stays so. It is linked as allocation.c is. */
#include "region_checks.h"
#include "wrappers.h"

enum { PLENTY = -1, WORKERS = 3, REGIONS = 20 };

static _Thread_local long allocations_left = PLENTY;

static bool must_fail(void) {
    if (allocations_left <= 0)
        return allocations_left != PLENTY;
    allocations_left--;
    return false;
}

static int64_t calls_in(const papikit_result *node) {
    int64_t calls = 0;
    for (uint64_t i = 0; i < info_of(node).regions; i++)
        calls += info_of(region_of(node, i)).calls + calls_in(region_of(node, i));
    return calls;
}

static pthread_barrier_t recorded, may_exit;

static void *work_inside_an_open_region(void *unused) {
    OK(papikit_region_begin("open"));
    pass_many("step", REGIONS);
    pthread_barrier_wait(&recorded);
    pthread_barrier_wait(&may_exit);
    OK(papikit_region_end("open"));
    return unused;
}

static void *work_and_exit(void *unused) {
    pass_many("step", REGIONS);
    return unused;
}

/* Fails a reset at this allocation, twice. False if the reset needed no more than that. */
static bool a_failed_reset_loses_nothing(long allocations, bool threads_exit_first) {
    pthread_t workers[WORKERS];
    pass("main", 100);
    join(spawn(work_and_exit, NULL));
    for (size_t i = 0; i < WORKERS; i++)
        workers[i] = spawn(work_inside_an_open_region, NULL);
    pthread_barrier_wait(&recorded);

    int64_t calls = 0, failures = 0;
    for (int attempt = 0; attempt < 2; attempt++) {
        papikit_result *result;
        allocations_left = allocations;
        int32_t status = papikit_regions_result(1, &result);
        allocations_left = PLENTY;
        CHECK(status == PAPIKIT_OK || status == PAPIKIT_ENOMEM);
        failures += status != PAPIKIT_OK;
        calls += result ? calls_in(result) : 0;
        papikit_result_free(result);
        pass("main", 100);
    }
    if (!threads_exit_first) {
        papikit_result *result = take_regions();
        GAPS(result, 0);
        calls += calls_in(result);
        EQUAL(info_of(result).threads, failures == 2 ? 2 + WORKERS : 1 + WORKERS);
        if (failures == 2)
            BETWEEN(result_value(region_named(result, "main"), 0).count, 300, 399);
        papikit_result_free(result);
    }
    pthread_barrier_wait(&may_exit);
    for (size_t i = 0; i < WORKERS; i++)
        join(workers[i]);
    papikit_result *result = take_regions();
    GAPS(result, 0);
    EQUAL(calls + calls_in(result), 3 + REGIONS + WORKERS * (REGIONS + 1));
    papikit_result_free(result);
    return failures > 0;
}

static void *lose_a_first_call(void *unused) {
    allocations_left = 0;
    pass("work", 10);
    allocations_left = PLENTY;
    pass("work", 10);
    return unused;
}

static void a_call_with_no_memory_is_a_gap(void) {
    OK(papikit_region_begin("outer"));
    pass("known", 10);
    allocations_left = 0;
    pass("known", 10);
    pass("new", 10);
    pass("new", 10);
    allocations_left = PLENTY;
    pass("new", 10);
    OK(papikit_region_end("outer"));
    join(spawn(lose_a_first_call, NULL));
    papikit_result *result = take_regions();
    const papikit_result *outer = region_named(result, "outer");
    GAPS(result, 2);
    EQUAL(missing_calls(result, "outer/*", "no memory"), 2);
    EQUAL(missing_calls(result, "", "no memory"), 1);
    EXACT(outer);
    EXACT(region_named(outer, "known"));
    LACKING(region_named(outer, "new"));
    EXACT(thread_of(result, 0));
    LACKING(thread_of(result, 1));
    LACKING(region_named(thread_of(result, 1), "work"));
    papikit_result_free(result);
}

static void *exit_with_no_memory(void *unused) {
    pass_many("step", REGIONS);
    allocations_left = 0;
    return unused;
}

static void an_exited_threads_calls_with_no_memory_are_a_gap(void) {
    for (int i = 0; i < 65; i++)
        join(spawn(work_and_exit, NULL));
    join(spawn(exit_with_no_memory, NULL));
    papikit_result *result = take_regions();
    GAPS(result, 1);
    EQUAL(missing_calls(result, "", "no memory"), REGIONS);
    EQUAL(calls_in(result), 65 * REGIONS);
    LACKING(region_named(result, "step 0"));
    papikit_result_free(result);
}

int main(void) {
    touch_pages(1);
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    a_call_with_no_memory_is_a_gap();
    an_exited_threads_calls_with_no_memory_are_a_gap();

    pthread_barrier_init(&recorded, NULL, WORKERS + 1);
    pthread_barrier_init(&may_exit, NULL, WORKERS + 1);
    long allocations = 0;
    while (a_failed_reset_loses_nothing(allocations, false)) {
        a_failed_reset_loses_nothing(allocations, true);
        allocations++;
    }
    /* The sum alone allocates each of its regions, so failures did reach every stage. */
    BETWEEN(allocations, 2 * REGIONS, 10000);
    return 0;
}
