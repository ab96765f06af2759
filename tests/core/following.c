/* Counts that follow work to other threads and processes. */
#include "crew.h"
#include "deny_perf.h"
#include "region_checks.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

/* Starting a thread or a process, or reading /proc, has some faults of its own. */
#define ABOUT(value, pages) BETWEEN(value, pages, (pages) + 250 + 10 * SLACK)

static const papikit_options whole_process = {sizeof whole_process, .scope = PAPIKIT_SCOPE_PROCESS};
static const papikit_options whole_family = {sizeof whole_family, PAPIKIT_DESCENDANTS,
                                             .scope = PAPIKIT_SCOPE_PROCESS};

static papikit_value value_of_region(const papikit_result *result, const char *name) {
    return result_value(region_named(result, name), 0);
}

static void count_a_team(void) {
    worker team[3];
    hire_thread(&team[0]);
    hire_thread(&team[1]);
    OK(papikit_regions_configure("PAGE_FAULTS", &whole_process));
    pass("first", 1);
    hire_thread(&team[2]);
    have_done(&team[0], (order){.pages = 3000});

    OK(papikit_region_begin("team"));
    touch_pages(5000);
    for (int i = 0; i < 3; i++)
        have_done(&team[i], (order){.pages = 5000});
    OK(papikit_region_end("team"));

    OK(papikit_region_begin("turnover"));
    have_done(&team[0], (order){.pages = 1000});
    dismiss(&team[0]);
    OK(papikit_region_begin("newcomer"));
    touch_pages_on_a_thread(2000);
    OK(papikit_region_end("newcomer"));
    OK(papikit_region_end("turnover"));

    papikit_result *result = take_regions();
    EQUAL(info_of(result).scope, PAPIKIT_SCOPE_PROCESS);
    BETWEEN(value_of_region(result, "team").count, 20000, 20002 + SLACK);
    ABOUT(value_of_region(result, "turnover").count, 3000);
    ABOUT(value_of_region(result, "turnover").self, 1000);
    EXACT(result);
    papikit_result_free(result);
    dismiss(&team[1]);
    dismiss(&team[2]);
}

TEST(regions_in_process_scope_count_every_thread) {
    count_a_team();
}

TEST(regions_in_process_scope_count_every_thread_with_no_permission) {
    CHECK(deny_perf(EPERM));
    count_a_team();
}

static void *pass_on_thread(void *name) {
    pass(name, 1000);
    return NULL;
}

TEST(regions_in_process_scope_open_their_counters_once) {
    need_perf();
    int before = open_descriptors();
    OK(papikit_regions_configure("PAGE_FAULTS", &whole_process));
    pass("call", 1000);
    CHECK(deny_perf(EPERM));
    pass("call", 1000);
    join(spawn(pass_on_thread, "call"));
    pass("call", 1000);
    papikit_result *result = take_regions();
    ABOUT(value_of_region(result, "call").count, 4000);
    EQUAL(value_of_region(result, "call").source, PAPIKIT_SOURCE_PERF);
    EXACT(result);
    papikit_result_free(result);
    CHECK(open_descriptors() > before);
    papikit_release();
    EQUAL(open_descriptors(), before);
}

TEST(work_that_two_threads_regions_both_count_is_not_exact) {
    OK(papikit_regions_configure("PAGE_FAULTS", &whole_process));
    OK(papikit_region_begin("outer"));
    join(spawn(pass_on_thread, "meanwhile"));
    OK(papikit_region_end("outer"));
    join(spawn(pass_on_thread, "afterwards"));
    papikit_result *result = take_regions();
    ABOUT(value_of_region(result, "outer").count, 1000);
    EXACT(region_named(result, "outer"));
    EXACT(region_named(result, "afterwards"));
    LACKING(region_named(result, "meanwhile"));
    LACKING(result);
    CHECK(strstr(result_value(result, 0).reason, "counted the same work"));
    papikit_result_free(result);
}

static int32_t quality_in_child;

static void pass_in_child(void) {
    pass("child", 1000);
    papikit_result *result = take_regions();
    ABOUT(result_value(result, 0).count, 1000);
    EQUAL(result_value(result, 0).quality, quality_in_child);
}

TEST(a_forked_child_knows_when_its_parents_region_counts_it) {
    OK(papikit_regions_configure("PAGE_FAULTS", &whole_process));
    OK(papikit_region_begin("parent"));
    quality_in_child = PAPIKIT_QUALITY_ESTIMATED;
    in_child(pass_in_child);
    OK(papikit_region_end("parent"));
    quality_in_child = PAPIKIT_QUALITY_EXACT;
    in_child(pass_in_child);
    papikit_result *result = take_regions();
    BETWEEN(result_value(result, 0).count, 1000, 1900 + 20 * SLACK);
    EXACT(result);
    papikit_result_free(result);
}

static papikit_value count_two_workers(const worker *pool, papikit_options options) {
    papikit_set set = open_with("PAGE_FAULTS", options);
    OK(papikit_set_start(set));
    have_done(&pool[0], (order){.pages = 3000});
    have_done(&pool[1], (order){.pages = 4000});
    stop(set);
    papikit_value value = value_in(set, 0);
    OK(papikit_set_destroy(set));
    return value;
}

static void count_a_pool(void) {
    worker pool[2];
    hire_process(&pool[0], 1, NULL);
    hire_process(&pool[1], 2, NULL);
    ABOUT(count_two_workers(pool, whole_process).count, 0);
    papikit_value value = count_two_workers(pool, whole_family);
    ABOUT(value.count, 7000);
    EQUAL(value.quality, PAPIKIT_QUALITY_EXACT);
    papikit_options by_pid = {.flags = PAPIKIT_DESCENDANTS, .pid = pool[1].process};
    ABOUT(count_two_workers(pool, by_pid).count, 4000);

    OK(papikit_regions_configure("PAGE_FAULTS", &whole_family));
    for (int call = 0; call < 2; call++) {
        OK(papikit_region_begin("pool"));
        have_done(&pool[call], (order){.pages = 1000});
        OK(papikit_region_end("pool"));
        have_done(&pool[call], (order){.pages = 3000});
    }
    papikit_result *result = take_regions();
    ABOUT(result_value(result, 0).count, 2000);
    EXACT(result);
    papikit_result_free(result);
    dismiss(&pool[1]);
    dismiss(&pool[0]);
}

TEST(descendants_add_the_processes_that_exist) {
    count_a_pool();
}

TEST(descendants_add_the_processes_that_exist_with_no_permission) {
    CHECK(deny_perf(EPERM));
    count_a_pool();
}

static void count_a_worker_that_ends(void) {
    worker one;
    hire_process(&one, 1, NULL);
    have_done(&one, (order){.pages = 5000});
    papikit_set set = open_with("PAGE_FAULTS", whole_family);
    int64_t so_far;
    OK(papikit_set_start(set));
    have_done(&one, (order){.pages = 1000});
    OK(papikit_set_read(set, &so_far, 1));
    dismiss(&one);
    while (kill(one.process, 0) == 0)
        usleep(100);
    ABOUT(stop(set), 1000);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    OK(papikit_set_destroy(set));
}

TEST(rusage_keeps_the_work_of_a_descendant_that_ends) {
    CHECK(deny_perf(EPERM));
    count_a_worker_that_ends();
    signal(SIGCHLD, SIG_IGN); /* Now its cost never reaches our account. */
    count_a_worker_that_ends();
}

static void forbid_tracing(void) {
    EQUAL(prctl(PR_SET_DUMPABLE, 0), 0);
}

TEST(a_descendant_that_cannot_be_attached_is_a_gap) {
    drop_root();
    EQUAL(prctl(PR_SET_DUMPABLE, 1), 0);
    need_perf();
    worker pool[2];
    hire_process(&pool[0], 1, NULL);
    hire_process(&pool[1], 1, forbid_tracing);
    papikit_set set = open_with("PAGE_FAULTS", whole_family);
    OK(papikit_set_start(set));
    have_done(&pool[0], (order){.pages = 3000});
    have_done(&pool[1], (order){.pages = 4000});
    ABOUT(stop(set), 3000);
    papikit_result *result;
    OK(papikit_set_result(set, &result));
    LACKING(result);
    GAPS(result, 1);
    CHECK(strstr(text_of(result), "1 process is missing"));
    papikit_result_free(result);

    OK(papikit_regions_configure("PAGE_FAULTS", &whole_family));
    pass("pool", 1);
    result = take_regions();
    LACKING(region_named(result, "pool"));
    GAPS(result, 1);
    papikit_result_free(result);
    dismiss(&pool[1]);
    dismiss(&pool[0]);
}

TEST(descendants_need_the_scope_process) {
    papikit_set set;
    papikit_options options = whole_family;
    for (options.scope = 0; options.scope <= PAPIKIT_SCOPE_COMMAND; options.scope++) {
        if (options.scope == PAPIKIT_SCOPE_PROCESS)
            continue;
        FAILS(papikit_set_create(&options, &set), ECOMBO, "need the scope process");
        FAILS(papikit_regions_configure(NULL, &options), ECOMBO, "need the scope process");
    }
    options = (papikit_options){sizeof options, .pid = getpid()};
    FAILS(papikit_regions_configure(NULL, &options), ECOMBO, "own thread or process");
}
