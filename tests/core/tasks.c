/* Tasks that take turns on a thread. */
#include "region_checks.h"

static papikit_task *new_task(bool owns_sets) {
    papikit_task *task = NULL;
    OK(papikit_task_create(owns_sets, &task));
    return task;
}

static void count_in_regions(const char *events) {
    OK(papikit_regions_configure(events, NULL));
    pass("warm", 1);
    papikit_result_free(take_regions());
}

static void take_turn(papikit_task *task, int64_t pages) {
    papikit_task_resume(task);
    touch_pages(pages);
    EQUAL(papikit_task_suspend(task), 1);
}

#define CALLS(region, counted, lost)                                                               \
    (EQUAL(info_of(region).calls, counted), EQUAL(info_of(region).discarded, lost))

/* Parking a name allocates, which can touch a fresh page inside an enclosing measurement. */
#define ABOUT(value, expected) BETWEEN(value, expected, (expected) + SLACK + 5)

TEST(tasks_count_their_own_turns_and_their_caller_counts_all) {
    count_in_regions("PAGE_FAULTS");
    papikit_task *tasks[] = {new_task(true), new_task(true)};
    papikit_set whole = open_set("PAGE_FAULTS");
    papikit_set own[] = {open_set("PAGE_FAULTS"), open_set("PAGE_FAULTS")};
    const char *names[] = {"small", "large"};
    OK(papikit_region_begin("loop"));
    OK(papikit_set_start(whole));
    for (int i = 0; i < 2; i++) {
        papikit_task_resume(tasks[i]);
        OK(papikit_region_begin(names[i]));
        OK(papikit_region_begin("inner"));
        OK(papikit_set_start(own[i]));
        EQUAL(papikit_task_suspend(tasks[i]), 1);
    }
    EQUAL(papikit_region_depth(), 1);
    for (int round = 0; round < 2; round++) {
        take_turn(tasks[0], 100);
        take_turn(tasks[1], 300);
    }
    for (int i = 0; i < 2; i++) {
        papikit_task_resume(tasks[i]);
        FAULTS(stop(own[i]), i ? 600 : 200);
        OK(papikit_region_end("inner"));
        OK(papikit_region_end(names[i]));
        EQUAL(papikit_task_suspend(tasks[i]), 0);
        papikit_task_free(tasks[i]);
    }
    ABOUT(stop(whole), 800);
    OK(papikit_region_end("loop"));

    papikit_result *result = take_regions();
    GAPS(result, 0);
    for (int i = 0; i < 2; i++) {
        const papikit_result *outer = region_named(region_named(result, "loop"), names[i]);
        CALLS(outer, 1, 0);
        ABOUT(result_value(region_named(outer, "inner"), 0).count, i ? 600 : 200);
    }
    papikit_result_free(result);
}

TEST(a_freed_task_hands_over_or_discards_what_it_has_open) {
    count_in_regions("PAGE_FAULTS");
    papikit_set set = open_set("PAGE_FAULTS");
    papikit_task *outer = new_task(true), *inner = new_task(true);
    papikit_task_resume(outer);
    papikit_task_resume(inner);
    OK(papikit_region_begin("handed over"));
    OK(papikit_set_start(set));
    papikit_task_free(inner);
    EQUAL(papikit_task_suspend(outer), 1);
    touch_pages(1000);
    take_turn(outer, 100);
    FAULTS(stop(set), 100);
    papikit_task_free(outer);

    papikit_result *result = take_regions();
    CALLS(region_named(result, "handed over"), 0, 1);
    CHECK(strstr(text_of(result), "its task ended first"));
    papikit_result_free(result);
}

static void *finish_elsewhere(void *task) {
    pass("warm", 1);
    papikit_task_resume(task);
    touch_pages(300);
    OK(papikit_region_end("moved"));
    papikit_task_free(task);
    return NULL;
}

TEST(a_task_takes_its_regions_to_another_thread) {
    count_in_regions("PAGE_FAULTS");
    papikit_task *task = new_task(false);
    papikit_task_resume(task);
    OK(papikit_region_begin("moved"));
    touch_pages(200);
    papikit_task_suspend(task);
    join(spawn(finish_elsewhere, task));
    papikit_result *result = take_regions();
    CALLS(region_named(result, "moved"), 1, 0);
    ABOUT(result_value(region_named(result, "moved"), 0).count, 500);
    papikit_result_free(result);
}

TEST(many_switches_label_a_clock_and_nothing_else) {
    count_in_regions("TASK_CLOCK,PAGE_FAULTS");
    papikit_set set = open_set("TASK_CLOCK,PAGE_FAULTS");
    papikit_task *task = new_task(true);
    const int turns[] = {1000, 3};
    OK(papikit_region_begin("loop"));
    for (int i = 0; i < 2; i++) {
        papikit_task_resume(task);
        OK(papikit_region_begin(i ? "calm" : "chatty"));
        OK(papikit_set_start(set));
        for (int turn = 0; turn < turns[i]; turn++) {
            papikit_task_suspend(task);
            papikit_task_resume(task);
        }
        stop(set);
        OK(papikit_region_end(i ? "calm" : "chatty"));
        papikit_task_suspend(task);
        EQUAL(value_in(set, 0).quality, i ? PAPIKIT_QUALITY_EXACT : PAPIKIT_QUALITY_ESTIMATED);
        EQUAL(value_in(set, 1).quality, PAPIKIT_QUALITY_EXACT);
    }
    papikit_task_free(task);
    OK(papikit_region_end("loop"));

    papikit_result *result = take_regions();
    const papikit_result *chatty = region_named(region_named(result, "loop"), "chatty");
    LACKING(chatty);
    CHECK(strstr(result_value(chatty, 0).reason, "switches"));
    EQUAL(result_value(chatty, 1).quality, PAPIKIT_QUALITY_EXACT);
    EXACT(region_named(region_named(result, "loop"), "calm"));
    papikit_result_free(result);
}

TEST(a_process_region_says_that_it_missed_the_work_between_turns) {
    need_perf();
    papikit_options process = {.size = sizeof process, .scope = PAPIKIT_SCOPE_PROCESS};
    OK(papikit_regions_configure("PAGE_FAULTS", &process));
    papikit_task *task = new_task(false);
    papikit_task_resume(task);
    OK(papikit_region_begin("waits"));
    papikit_task_suspend(task);
    papikit_task_resume(task);
    OK(papikit_region_end("waits"));
    pass("does not wait", 0);
    papikit_task_free(task);
    papikit_result *result = take_regions();
    LACKING(region_named(result, "waits"));
    CHECK(strstr(result_value(region_named(result, "waits"), 0).reason, "task waited"));
    EXACT(region_named(result, "does not wait"));
    papikit_result_free(result);
}

TEST(calls_that_unseen_tasks_interleave_are_discarded_in_any_order) {
    count_in_regions("PAGE_FAULTS");
    const uint64_t orders[][3] = {{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}};
    for (int i = 0; i < 12; i++) {
        bool unknown = i >= 6;
        OK(papikit_task_region_begin("loop", 0, 0));
        for (uint64_t task = 1; task <= 3; task++)
            OK(papikit_task_region_begin("job", unknown ? PAPIKIT_UNKNOWN_TASK : task, 0));
        for (int ended = 0; ended < 3; ended++)
            papikit_task_region_end("job", unknown ? PAPIKIT_UNKNOWN_TASK : orders[i][ended], 1);
        OK(papikit_task_region_end("loop", 0, 1));

        papikit_result *result = take_regions();
        const papikit_result *region = region_named(result, "loop");
        CALLS(region, 1, 0);
        for (int depth = 0; depth < 3; depth++) {
            region = region_named(region, "job");
            CALLS(region, 0, 1);
        }
        papikit_result_free(result);
    }
}

TEST(a_call_that_never_waits_nests_in_another_tasks) {
    count_in_regions("PAGE_FAULTS");
    OK(papikit_task_region_begin("parent", 1, 0));
    OK(papikit_task_region_begin("child", 2, 1));
    touch_pages(100);
    OK(papikit_task_region_end("child", 2, 1));
    OK(papikit_task_region_end("parent", 1, 2));
    papikit_result *result = take_regions();
    GAPS(result, 0);
    FAULTS(result_value(region_named(region_named(result, "parent"), "child"), 0).count, 100);
    LACKING(region_named(result, "parent"));
    EXACT(region_named(region_named(result, "parent"), "child"));
    papikit_result_free(result);
}
