/* Each way to lose a call gives a gap, and makes inexact the values that lack it, and no others. */
#include "region_checks.h"

#include <papiex.h>

static void count_faults(void) {
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
}

static void discard(const char *name) {
    OK(papikit_region_begin(name));
    touch_pages(10);
    OK(papikit_region_discard(name, "it moved"));
}

static void *pass_work(void *unused) {
    pass("work", 10);
    return unused;
}

TEST(open_regions_and_stray_ends_are_no_gaps) {
    count_faults();
    pass("work", 10);
    EQUAL(papikit_region_end("never begun"), PAPIKIT_EORDER);
    EQUAL(papikit_region_discard("never begun", "a test"), PAPIKIT_EORDER);
    OK(papikit_region_begin("work"));
    papikit_result *result = take_regions();
    GAPS(result, 0);
    EXACT(result);
    EXACT(region_named(result, "work"));
    papikit_result_free(result);
    OK(papikit_region_end("work"));
}

TEST(a_discarded_inner_call_touches_only_its_region) {
    count_faults();
    OK(papikit_region_begin("outer"));
    pass("inner", 100);
    pass("sibling", 100);
    for (int i = 0; i < 3; i++)
        discard("inner");
    OK(papikit_region_end("outer"));
    papikit_result *result = take_regions();
    GAPS(result, 1);
    EQUAL(missing_calls(result, "outer/inner", "discarded"), 3);
    const papikit_result *tops[] = {result, thread_of(result, 0)};
    for (size_t i = 0; i < 2; i++) {
        const papikit_result *outer = region_named(tops[i], "outer");
        EXACT(tops[i]);
        EXACT(outer);
        BETWEEN(result_value(outer, 0).count, 230, 232 + SLACK);
        EXACT(region_named(outer, "sibling"));
        LACKING(region_named(outer, "inner"));
        FAULTS(result_value(region_named(outer, "inner"), 0).count, 100);
    }
    papikit_result_free(result);
}

TEST(a_discarded_outermost_call_touches_its_threads_totals_until_a_reset) {
    count_faults();
    pass("work", 10);
    pass("other", 10);
    discard("work");
    join(spawn(pass_work, NULL));
    papikit_result *result = take_regions();
    GAPS(result, 1);
    EQUAL(missing_calls(result, "work", "discarded"), 1);
    LACKING(result);
    LACKING(region_named(result, "work"));
    EXACT(region_named(result, "other"));
    LACKING(thread_of(result, 0));
    LACKING(region_named(thread_of(result, 0), "work"));
    EXACT(thread_of(result, 1));
    EXACT(region_named(thread_of(result, 1), "work"));
    papikit_result_free(result);

    pass("work", 10);
    result = take_regions();
    GAPS(result, 0);
    EXACT(result);
    papikit_result_free(result);
}

TEST(overlapping_calls_are_one_gap_each) {
    count_faults();
    OK(papikit_region_begin("a"));
    OK(papikit_region_begin("b"));
    pass("finished", 10);
    EQUAL(papikit_region_end("a"), PAPIKIT_EORDER);
    EQUAL(papikit_region_end("b"), PAPIKIT_EORDER);
    papikit_result *result = take_regions();
    GAPS(result, 2);
    EQUAL(missing_calls(result, "a", "out of order"), 1);
    EQUAL(missing_calls(result, "a/b", "out of order"), 1);
    EXACT(region_named(region_named(region_named(result, "a"), "b"), "finished"));
    papikit_result_free(result);
}

TEST(lost_counters_are_a_gap_in_each_call_that_they_span) {
    need_perf();
    count_faults();
    pass("outer", 100);
    OK(papikit_region_begin("outer"));
    pass("before", 10);
    closefrom(3);
    pass("after", 10);
    pass("after", 10);
    EQUAL(papikit_region_end("outer"), PAPIKIT_ECLOST);
    papikit_result *result = take_regions();
    GAPS(result, 2);
    EQUAL(missing_calls(result, "outer", "counters failed"), 1);
    EQUAL(missing_calls(result, "outer/after", "counters failed"), 2);
    LACKING(result);
    LACKING(region_named(result, "outer"));
    EXACT(region_named(region_named(result, "outer"), "before"));
    papikit_result_free(result);
}

TEST(calls_past_the_depth_are_a_gap_that_no_value_lacks) {
    count_faults();
    for (int i = 0; i < 200; i++)
        papikit_region_begin("d");
    for (int i = 0; i < 200; i++)
        OK(papikit_region_end("d"));
    papikit_result *result = take_regions();
    char path[2 * 128 + 2] = "";
    const papikit_result *region = result;
    for (size_t depth = 0; depth < 128; depth++) {
        memcpy(path + 2 * depth, "d/*", 4);
        region = region_of(region, 0);
        EXACT(region);
    }
    GAPS(result, 1);
    EQUAL(missing_calls(result, path, "too deep"), 72);
    EXACT(result);
    papikit_result_free(result);
}

TEST(a_bad_name_is_a_gap_with_the_calls_inside_it) {
    static char long_name[2000];
    memset(long_name, 'x', sizeof long_name - 1);
    count_faults();
    /* The first comes before this thread has recorded anything, and is one call in three parts. */
    for (int part = 0; part < 3; part++) {
        EQUAL(papikit_region_begin(long_name), PAPIKIT_ELIMIT);
        OK((part < 2 ? papikit_region_pause : papikit_region_end)(long_name));
    }
    OK(papikit_region_begin("outer"));
    EQUAL(papikit_region_begin(""), PAPIKIT_EINVAL);
    pass("inside", 10);
    OK(papikit_region_end(""));
    OK(papikit_region_end("outer"));
    papikit_result *result = take_regions();
    GAPS(result, 2);
    EQUAL(missing_calls(result, "", "name"), 1);
    EQUAL(missing_calls(result, "outer/*", "name"), 2);
    LACKING(result);
    LACKING(thread_of(result, 0));
    EXACT(region_named(result, "outer"));
    papikit_result_free(result);
}

static void *pass_late_and_own(void *unused) {
    OK(papikit_region_begin("late"));
    pass("inside", 10);
    OK(papikit_region_end("late"));
    pass("own", 10);
    pass("early 7", 10);
    return unused;
}

TEST(a_region_that_one_thread_had_no_room_for_is_lacking_in_the_sum) {
    count_faults();
    pass_many("early", 4096);
    for (int i = 0; i < 5; i++) {
        EQUAL(papikit_region_begin("late"), PAPIKIT_ELIMIT);
        pass("inside", 10);
        OK(papikit_region_end("late"));
    }
    join(spawn(pass_late_and_own, NULL));
    papikit_result *result = take_regions();
    GAPS(result, 1);
    EQUAL(missing_calls(result, "", "too many distinct"), 10);
    LACKING(result);
    LACKING(region_named(result, "late"));
    LACKING(region_named(region_named(result, "late"), "inside"));
    EXACT(region_named(result, "own"));
    EXACT(region_named(result, "early 7"));
    LACKING(thread_of(result, 0));
    EXACT(thread_of(result, 1));
    EXACT(region_named(thread_of(result, 1), "late"));
    papikit_result_free(result);
}

TEST(a_threads_own_regions_stay_exact_however_many_it_refused) {
    count_faults();
    pass_many("request", 4096 + 50000);
    papikit_result *result = take_regions();
    EQUAL(missing_calls(result, "", "too many distinct"), 50000);
    EQUAL(info_of(result).regions, 4096);
    for (uint64_t i = 0; i < 4096; i++)
        EXACT(region_of(result, i));
    papikit_result_free(result);
}

static void *exit_inside_regions(void *unused) {
    pass("work", 10);
    papikit_region_begin("work");
    papikit_region_begin("step");
    papikit_region_begin("");
    return unused;
}

static void *exit_inside_a_refused_region(void *unused) {
    papikit_region_begin(NULL);
    return unused;
}

TEST(a_thread_that_exits_inside_regions_leaves_gaps) {
    count_faults();
    pass("work", 10);
    for (int i = 0; i < 2; i++)
        join(spawn(exit_inside_regions, NULL));
    join(spawn(exit_inside_a_refused_region, NULL));
    papikit_result *result = take_regions();
    GAPS(result, 4);
    EQUAL(missing_calls(result, "work", "exited during"), 2);
    EQUAL(missing_calls(result, "work/step", "exited during"), 2);
    EQUAL(missing_calls(result, "work/step/*", "name"), 2);
    EQUAL(missing_calls(result, "", "name"), 1);
    EXACT(thread_of(result, 0));
    LACKING(thread_of(result, 1));
    LACKING(region_named(result, "work"));
    papikit_result_free(result);
}

static void *pass_4000(void *prefix) {
    pass_many(prefix, 4000);
    return NULL;
}

TEST(regions_that_exited_threads_have_no_room_for_are_a_gap) {
    count_faults();
    pass("e 3999", 10);
    pass("own", 10);
    for (int i = 0; i < 64; i++)
        join(spawn(pass_work, NULL));
    char *prefixes[] = {"a", "b", "c", "d", "e"};
    for (size_t i = 0; i < 5; i++)
        join(spawn(pass_4000, prefixes[i]));
    papikit_result *result = take_regions();
    GAPS(result, 1);
    EQUAL(missing_calls(result, "", "exited threads"), 5 * 4000 - 16384);
    LACKING(result);
    LACKING(region_named(result, "e 3999"));
    EXACT(region_named(result, "a 0"));
    EXACT(region_named(result, "own"));
    EXACT(thread_of(result, 64));
    LACKING(thread_of(result, 65));
    EXACT(region_named(thread_of(result, 65), "e 0"));
    papikit_result_free(result);
}

TEST(a_refused_caliper_is_a_gap) {
    setenv("PAPIKIT_RUN_SPOOL", ".", 1);
    count_faults();
    papiex_start(1, "right");
    papiex_stop(1);
    papiex_start(2, "twice");
    papiex_stop(2);
    papiex_stop(3);
    papikit_result *result;
    OK(papikit_regions_result(0, &result));
    GAPS(result, 0);
    papikit_result_free(result);

    papiex_start(2, "twice");
    papiex_start(2, "twice");
    papiex_stop(2);
    papiex_start(257, "past the last");
    papiex_stop(257);
    result = take_regions();
    GAPS(result, 1);
    EQUAL(missing_calls(result, "", "caliper"), 2);
    LACKING(result);
    LACKING(thread_of(result, 0));
    LACKING(region_named(result, "twice"));
    EXACT(region_named(result, "right"));
    papikit_result_free(result);
}

TEST(a_caliper_that_loses_its_counters_is_one_missing_call) {
    need_perf();
    setenv("PAPIKIT_RUN_SPOOL", ".", 1);
    count_faults();
    papiex_start(1, "work");
    touch_pages(100);
    papiex_accum(1);
    closefrom(3);
    papiex_accum(1);
    papiex_stop(1);
    papikit_result *result = take_regions();
    GAPS(result, 1);
    EQUAL(missing_calls(result, "work", "counters failed"), 1);
    LACKING(region_named(result, "work"));
    papikit_result_free(result);
}
