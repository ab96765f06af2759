/* Regions as a service would use them. */
#include "region_checks.h"

#include <stdatomic.h>

TEST(inclusive_and_self_counts) {
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    for (int call = 0; call < 3; call++) {
        OK(papikit_region_begin("outer"));
        touch_pages(100);
        pass("inner", 10);
        pass("inner", 20);
        OK(papikit_region_end("outer"));
    }
    papikit_result *result = take_regions();
    const papikit_result *outer = region_of(result, 0), *inner = region_of(outer, 0);
    CHECK(info_of(outer).calls == 3 && info_of(inner).calls == 6);
    FAULTS(result_value(inner, 0).count, 90);
    BETWEEN(result_value(outer, 0).self, 300, 302 + SLACK);
    EQUAL(result_value(outer, 0).count, result_value(outer, 0).self + result_value(inner, 0).count);
    papikit_result_free(result);
}

TEST(a_paused_call_is_one_call) {
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    for (int step = 0; step < 3; step++) {
        OK(papikit_region_begin("task"));
        CHECK(papikit_region_depth() == 1 && strcmp(papikit_region_name(), "task") == 0);
        touch_pages(100);
        OK((step < 2 ? papikit_region_pause : papikit_region_end)("task"));
        touch_pages(1000);
    }
    OK(papikit_region_begin("task"));
    OK(papikit_region_discard("task", "it moved"));
    papikit_result *result = take_regions();
    CHECK(info_of(region_of(result, 0)).calls == 1 && info_of(region_of(result, 0)).discarded == 1);
    FAULTS(result_value(region_of(result, 0), 0).count, 300);
    CHECK(strstr(text_of(result), "it moved"));
    papikit_result_free(result);
}

TEST(limits_are_reported_and_leave_the_rest_right) {
    static char name[2000];
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    for (int i = 0; i < 200; i++)
        EQUAL(papikit_region_begin("deep"), i < 128 ? PAPIKIT_OK : PAPIKIT_ELIMIT);
    for (int i = 0; i < 200; i++)
        OK(papikit_region_end("deep"));
    for (int i = 0; i < 5000; i++) {
        snprintf(name, sizeof name, "request %d", i);
        pass(name, 0);
    }
    pass(memset(name, 'x', sizeof name - 1), 0);
    pass("request 0", 100);
    papikit_result *result = take_regions(), *loaded;
    EQUAL(info_of(result).regions, 4096 - 127);
    FAULTS(result_value(region_of(result, 1), 0).count, 100);
    const char *text = text_of(result);
    CHECK(strstr(text, "128 deep") && strstr(text, "4096 distinct") && strstr(text, "1024 bytes"));
    OK(papikit_result_save(result, PAPIKIT_FORMAT_JSON, "deep.json"));
    OK(papikit_result_load("deep.json", &loaded));
    OK(papikit_region_begin("room again after a reset"));
    papikit_result_free(result);
    papikit_result_free(loaded);
}

TEST(a_counter_failure_is_recorded) {
    need_perf();
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    pass("work", 100);
    OK(papikit_region_begin("work"));
    closefrom(3);
    EQUAL(papikit_region_end("work"), PAPIKIT_ECLOST);
    pass("work", 100);
    papikit_result *result = take_regions();
    CHECK(info_of(region_of(result, 0)).calls == 2 && info_of(region_of(result, 0)).discarded == 1);
    FAULTS(result_value(region_of(result, 0), 0).count, 200);
    CHECK(strstr(text_of(result), "counters were lost"));
    papikit_result_free(result);
}

TEST(a_bad_setting_is_recorded_and_calls_still_count) {
    setenv("PAPIKIT_EVENTS", "TOT_INZ", 1);
    pass("work", 1);
    pass("not \xff text", 1);
    papikit_result *result = take_regions();
    CHECK(info_of(region_of(result, 0)).calls == 1 && info_of(result).values == 0);
    CHECK(strstr(text_of(result), "did you mean TOT_INS") &&
          strstr(text_of(result), "not \\xff text"));
    papikit_result_free(result);
}

static void *pass_on_rusage(void *unused) {
    touch_pages(1);
    pass("work", 100);
    return unused;
}

TEST(a_sum_over_two_sources_says_so) {
    need_perf();
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    pass("work", 100);
    pass("alone", 100);
    setenv("PAPIKIT_SOURCES", "rusage", 1);
    join(spawn(pass_on_rusage, NULL));
    papikit_release(); /* This thread's next call opens its counters again. */
    pass("work", 100);
    papikit_result *result = take_regions();
    const papikit_result *tops[] = {thread_of(result, 0), result};
    for (int64_t i = 0; i < 2; i++) {
        papikit_value work = result_value(region_named(tops[i], "work"), 0);
        BETWEEN(work.count, 200 + 100 * i, 210 + 100 * i + SLACK);
        CHECK(work.source == PAPIKIT_SOURCE_MIXED && work.quality == PAPIKIT_QUALITY_ESTIMATED);
        EXACT(region_named(tops[i], "alone"));
    }
    EQUAL(result_value(thread_of(result, 1), 0).source, PAPIKIT_SOURCE_RUSAGE);
    papikit_result_free(result);
}

static atomic_int workers_left = 4;

static void *serve_requests(void *unused) {
    for (int i = 0; i < 2000; i++) {
        papikit_region_begin("request");
        pass("query", 1);
        papikit_region_end("request");
    }
    workers_left--;
    return unused;
}

TEST(resetting_while_threads_run_loses_no_call) {
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        threads[i] = spawn(serve_requests, NULL);
    int64_t requests = 0, queries = 0, faults = 0;
    for (bool last = false; !last;) {
        last = workers_left == 0;
        papikit_result *result = take_regions();
        const papikit_result *request = info_of(result).regions ? region_of(result, 0) : NULL;
        const papikit_result *query =
            request && info_of(request).regions ? region_of(request, 0) : NULL;
        requests += request ? info_of(request).calls : 0;
        queries += query ? info_of(query).calls : 0;
        faults += query && info_of(query).calls ? result_value(query, 0).count : 0;
        papikit_result_free(result);
    }
    for (size_t i = 0; i < 4; i++)
        join(threads[i]);
    CHECK(requests == 8000 && queries == 8000);
    BETWEEN(faults, 8000, 8010 + 100 * SLACK);
}

static void *one_request(void *unused) {
    touch_pages(1);
    pass("request", 3);
    return unused;
}

TEST(exited_threads_share_a_row_once_there_are_many) {
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    for (int i = 0; i < 200; i++)
        join(spawn(one_request, NULL));
    papikit_result *result = take_regions();
    CHECK(info_of(result).threads == 65 && info_of(region_of(result, 0)).calls == 200);
    BETWEEN(result_value(result, 0).count, 600, 600 + 20 * SLACK);
    papikit_result_free(result);
}

static void end_the_parents_region(void) {
    pass("own", 10);
    OK(papikit_region_end("parent"));
    papikit_result *result = take_regions();
    CHECK(info_of(result).regions == 1 && strcmp(info_of(region_of(result, 0)).name, "own") == 0);
    CHECK(!strstr(text_of(result), "out of order"));
}

TEST(a_child_forked_inside_a_region_starts_empty) {
    pass("earlier", 1);
    OK(papikit_region_begin("parent"));
    in_child(end_the_parents_region);
    OK(papikit_region_end("parent"));
}

static void record_then_exit(void) {
    setenv("PAPIKIT_OUTPUT", "regions.json", 1);
    setenv("PAPIKIT_EVENTS", "PAGE_FAULTS", 1);
    touch_pages(1);
    pass("saved", 100);
    char name[64];
    snprintf(name, sizeof name, "regions.pid%d.json", getpid());
    CHECK(symlink(name, "expected") == 0);
    CHECK(chdir("/") == 0);
    exit(0);
}

TEST(regions_are_saved_at_exit_where_they_were_asked_for) {
    papikit_result *result;
    in_child(record_then_exit);
    OK(papikit_result_load("expected", &result));
    FAULTS(result_value(region_of(result, 0), 0).count, 100);
    papikit_result_free(result);
}
