/* The interface for a runtime's call hook. tests/python/test_trace.py has a real runtime. */
#include "check.h"

#include <stdatomic.h>

enum { PLAIN_CALL = 1, HOOK_FAULTS = 7 };

static uint32_t named(const char *name) {
    papikit_trace_pause();
    return papikit_trace_function(name, "tracing", NULL, 0);
}

/* A hook that costs faults on both sides of each report. */
static void call(uint32_t function, int64_t pages, bool hooked) {
    touch_pages(hooked ? HOOK_FAULTS : 0);
    if (hooked)
        papikit_trace_enter(function, PLAIN_CALL);
    touch_pages(pages + (hooked ? HOOK_FAULTS : 0));
    if (hooked)
        papikit_trace_leave(function);
}

static void rehearse(void *hooked) {
    uint32_t loop = papikit_trace_function("loop", NULL, NULL, 0);
    uint32_t empty = papikit_trace_function("empty", NULL, NULL, 0);
    if (hooked)
        papikit_trace_enter(loop, 0);
    for (int i = 0; i < 10; i++)
        call(empty, 0, hooked);
    if (hooked)
        papikit_trace_leave(loop);
}

static papikit_function function_of(const papikit_result *result, uint64_t index) {
    papikit_function function = {.size = sizeof function};
    OK(papikit_result_function(result, index, &function));
    return function;
}

TEST(a_hooks_known_cost_is_taken_off_callee_and_caller) {
    papikit_result *result;
    OK(papikit_trace_start("PAGE_FAULTS", "a made-up bias"));
    FAILS(papikit_trace_start(NULL, NULL), EISRUN, "already");
    FAILS(papikit_trace_calibrate(PAPIKIT_TRACE_KINDS, 0, rehearse, NULL), EINVAL, "kind");
    OK(papikit_trace_calibrate(PLAIN_CALL, 0, rehearse, NULL));
    OK(papikit_trace_calibrate(PLAIN_CALL, 1, rehearse, &result));
    uint32_t outer = named("outer"), inner = named("inner");
    papikit_trace_enter(outer, 0);
    FAILS(papikit_trace_calibrate(PLAIN_CALL, 1, rehearse, NULL), EORDER, "inside");
    touch_pages(200);
    for (int i = 0; i < 100; i++)
        call(inner, 5, true);
    papikit_trace_enter(inner, 0);
    EQUAL(papikit_trace_leave(named("never entered")), 0);
    EQUAL(papikit_trace_leave(outer), 1);
    touch_pages(1000);
    OK(papikit_trace_stop(&result));
    FAILS(papikit_trace_stop(NULL), ENOTRUN, "no trace");
    EQUAL(info_of(result).functions, 2);
    EQUAL(function_of(result, 0).calls, 100);
    BETWEEN(function_of(result, 0).self_count, 500 - SLACK, 505 + SLACK);
    BETWEEN(function_of(result, 1).self_count, 200 - SLACK, 205 + SLACK);
    BETWEEN(result_value(result, 0).overhead, 1400, 1400 + 2 * SLACK);
    EQUAL(result_value(result, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    CHECK(strcmp(result_value(result, 0).reason, "a made-up bias") == 0);
    papikit_result_free(result);
}

static atomic_bool finished;
static atomic_int turns;

static void *report_calls(void *briefly) {
    do {
        uint32_t function = named("busy");
        papikit_trace_enter(function, PLAIN_CALL);
        papikit_trace_pass();
        papikit_trace_switch(papikit_trace_switch(0));
        papikit_trace_leave(function);
        turns += !briefly;
        sched_yield();
    } while (!briefly && !finished);
    return NULL;
}

TEST(a_trace_starts_and_stops_while_threads_report) {
    pthread_t first = spawn(report_calls, NULL), second = spawn(report_calls, NULL);
    for (int64_t i = 0; i < stress_size(10, 1000); i++) {
        papikit_result *result;
        OK(papikit_trace_start("TASK_CLOCK", NULL));
        join(spawn(report_calls, &result));
        for (int before = turns; turns < before + 4;)
            sched_yield();
        OK(papikit_trace_stop(&result));
        CHECK(function_of(result, 0).calls >= 1);
        papikit_result_free(result);
    }
    finished = true;
    join(first);
    join(second);
}

static void trace_in_child(void) {
    FAILS(papikit_trace_stop(NULL), EFORKED, "forked");
    OK(papikit_trace_start("PAGE_FAULTS", NULL));
    OK(papikit_trace_stop(NULL));
}

TEST(a_trace_stays_with_the_parent_of_a_fork) {
    papikit_result *result;
    OK(papikit_trace_start("PAGE_FAULTS", NULL));
    in_child(trace_in_child);
    papikit_trace_enter(named("open at the end"), PLAIN_CALL);
    touch_pages(500);
    papikit_trace_caveat(2, "a made-up reason");
    OK(papikit_trace_stop(&result));
    BETWEEN(function_of(result, 0).self_count, 500, 520 + SLACK);
    CHECK(!info_of(result).complete && strstr(text_of(result), "2 threads are missing"));
    papikit_result_free(result);
}
