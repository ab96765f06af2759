/* Exact counts, and what the meter does underneath them. */
#include "check.h"

#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>

TEST(a_thousand_pages_are_a_thousand_faults) {
    papikit_set set = open_set("PAGE_FAULTS,TASK_CLOCK");
    for (int round = 0; round < 5; round++)
        FAULTS(count_touching(set, 1000), 1000);
    FAULTS(count_touching(set, 0), 0);
}

TEST(every_source_counts_exactly_behind_a_clock) {
    need_libpapi();
    for (int32_t source = PAPIKIT_SOURCE_PAPI; source <= PAPIKIT_SOURCE_RUSAGE; source++) {
        setenv("PAPIKIT_SOURCES", papikit_source_name(source), 1);
        papikit_release();
        papikit_set set = open_set("TASK_CLOCK,PAGE_FAULTS,MINOR_FAULTS");
        for (int round = 0; round < 3; round++) {
            BETWEEN(count_touching(set, 1000), 10000, 5000000000);
            FAULTS(value_in(set, 1).count, 1000);
            FAULTS(value_in(set, 2).count, 1000);
        }
        EQUAL(value_in(set, 1).source, source);
        EQUAL(value_in(set, 1).quality, PAPIKIT_QUALITY_EXACT);
    }
}

TEST(nested_in_a_set_with_other_events) {
    papikit_set outer = open_set("MINOR_FAULTS,TASK_CLOCK");
    OK(papikit_set_start(outer));
    touch_pages(300);
    FAULTS(count_touching(open_set("PAGE_FAULTS,CONTEXT_SWITCHES"), 1000), 1000);
    touch_pages(200);
    BETWEEN(stop(outer), 1501, 1520 + 4 * SLACK);
}

TEST(a_thousand_sets_nest) {
    static papikit_set sets[1000];
    for (size_t i = 0; i < 1000; i++)
        sets[i] = open_set("PAGE_FAULTS");
    for (size_t i = 0; i < 1000; i++) {
        OK(papikit_set_start(sets[i]));
        touch_pages(1);
    }
    for (size_t i = 0; i < 1000; i++)
        FAULTS(stop(sets[i]), 1000 - (int64_t)i);
}

TEST(a_failed_add_changes_nothing) {
    papikit_set set = open_set("PAGE_FAULTS");
    uint64_t size = 0;
    FAILS(papikit_set_add_named(set, "TASK_CLOCK,NO_SUCH_EVENT"), ENOEVNT, "NO_SUCH_EVENT");
    FAILS(papikit_set_add_named(set, "TASK_CLOCK,faults"), ECNFLCT, "PAGE_FAULTS");
    OK(papikit_set_size(set, &size));
    EQUAL(size, 1);
    FAULTS(count_touching(set, 100), 100);
}

TEST(a_short_buffer_leaves_the_set_running) {
    papikit_set set = open_set("PAGE_FAULTS,MINOR_FAULTS");
    int64_t one = 7;
    OK(papikit_set_start(set));
    FAILS(papikit_set_stop(set, &one, 1), EBUF, "2 events");
    EQUAL(one, 7);
    OK(papikit_set_reset(set));
    touch_pages(100);
    OK(papikit_set_stop(set, NULL, 0));
    FAULTS(value_in(set, 1).count, 100);
}

TEST(the_idle_meter_stays_open_until_released) {
    need_perf();
    papikit_release();
    int before = open_descriptors();
    papikit_set set = open_set("PAGE_FAULTS,TASK_CLOCK");
    count_touching(set, 1);
    OK(papikit_set_destroy(set));
    EQUAL(open_descriptors(), before + 2);
    papikit_release();
    EQUAL(open_descriptors(), before);
}

/* In strict mode, any system call but read, write and exit is fatal. */
static void read_in_strict_mode(void) {
    papikit_set set = open_set("PAGE_FAULTS,TASK_CLOCK");
    int64_t counts[2];
    OK(papikit_set_start(set));
    size_t heap = mallinfo2().uordblks;
    EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), 0);
    for (int i = 0; i < 1000; i++)
        OK(papikit_set_read(set, counts, 2));
    EQUAL(mallinfo2().uordblks, heap);
    syscall(SYS_exit, 0);
}

TEST(a_read_allocates_nothing_and_only_reads) {
    need_perf();
    skip_unless(prctl(PR_GET_SECCOMP) == 0, "a seccomp filter is in place already");
    in_child(read_in_strict_mode);
}

TEST(counters_do_not_survive_exec) {
    need_perf();
    OK(papikit_set_start(open_set("PAGE_FAULTS,TASK_CLOCK")));
    EQUAL(system("! ls -l /proc/self/fd | grep -q perf_event"), 0);
}

TEST(shutdown_destroys_sets_and_leaves_the_library_usable) {
    papikit_set stopped = open_set("PAGE_FAULTS"), running = open_set("PAGE_FAULTS");
    OK(papikit_set_start(running));
    OK(papikit_region_begin("kept"));
    papikit_shutdown();
    EQUAL(papikit_set_start(stopped), PAPIKIT_ENOEVST);
    EQUAL(papikit_set_stop(running, NULL, 0), PAPIKIT_ENOEVST);
    OK(papikit_region_end("kept"));
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 100), 100);
}

TEST(the_collectors_share_is_kept_apart) {
    papikit_set set = open_with("PAGE_FAULTS", (papikit_options){.flags = PAPIKIT_SPLIT_GC});
    papikit_gc_end();
    OK(papikit_set_start(set));
    touch_pages(100);
    papikit_gc_begin();
    papikit_gc_begin();
    touch_pages(300);
    papikit_gc_end();
    touch_pages(600);
    papikit_gc_end();
    BETWEEN(stop(set), 1000, 1001 + SLACK);
    FAULTS(value_in(set, 0).gc, 900);
    EQUAL(value_in(open_set("PAGE_FAULTS"), 0).gc, PAPIKIT_NOT_COUNTED);
}

static void *collect(void *unused) {
    papikit_gc_begin();
    papikit_gc_end();
    return unused;
}

static bool notes_other_collectors(papikit_set set) {
    papikit_result *result;
    OK(papikit_set_result(set, &result));
    bool noted = strstr(text_of(result), "also ran on other threads");
    papikit_result_free(result);
    return noted;
}

TEST(a_share_that_lacks_another_threads_collection_says_so) {
    papikit_options options = {.flags = PAPIKIT_SPLIT_GC};
    papikit_set narrow = open_with("PAGE_FAULTS", options);
    options.scope = PAPIKIT_SCOPE_PROCESS;
    papikit_set wide = open_with("PAGE_FAULTS", options);
    OK(papikit_set_start(wide));
    collect(NULL);
    stop(wide);
    join(spawn(collect, NULL));
    CHECK(!notes_other_collectors(wide));

    OK(papikit_set_start(narrow));
    OK(papikit_set_start(wide));
    join(spawn(collect, NULL));
    CHECK(notes_other_collectors(wide));
    stop(wide);
    stop(narrow);
    CHECK(notes_other_collectors(wide) && !notes_other_collectors(narrow));
}

TEST(a_set_counts_only_its_own_task) {
    papikit_set first = open_set("PAGE_FAULTS"), second = open_set("PAGE_FAULTS");
    papikit_task_switch(0);
    OK(papikit_set_start(first));
    touch_pages(100);
    papikit_task_switch(7);
    OK(papikit_set_start(second));
    touch_pages(2000);
    papikit_task_switch(0);
    touch_pages(400);
    FAULTS(stop(second), 2000);
    FAULTS(stop(first), 500);
}

TEST(running_out_of_descriptors_is_named) {
    need_perf();
    papikit_set set;
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
    int last = -1;
    for (int taken; (taken = dup(0)) >= 0;)
        last = taken;
    FAILS(papikit_set_open("TASK_CLOCK,MINOR_FAULTS:u", NULL, &set), EMFILE, "ulimit -n");
    for (int i = 0; i < 10; i++)
        close(last - i);
    FAULTS(count_touching(open_set("MINOR_FAULTS:u,TASK_CLOCK"), 100), 100);
}

TEST(an_idle_meter_never_closes_the_programs_files) {
    count_touching(open_set("PAGE_FAULTS"), 1);
    closefrom(3);
    int file = open("/dev/zero", O_RDONLY);
    FAULTS(count_touching(open_set("MINOR_FAULTS"), 100), 100);
    char byte = 1;
    CHECK(read(file, &byte, 1) == 1 && byte == 0);
}

TEST(closed_descriptors_are_an_error_and_then_forgotten) {
    need_perf();
    for (int round = 0; round < 2; round++) {
        papikit_set set = open_set("PAGE_FAULTS");
        int64_t count = 0;
        OK(papikit_set_start(set));
        closefrom(3);
        FAILS(papikit_set_read(set, &count, 1), ECLOST, "closed");
        EQUAL(count, PAPIKIT_NOT_COUNTED);
        EQUAL(papikit_set_stop(set, NULL, 0), PAPIKIT_ECLOST);
        FAULTS(count_touching(set, 100), 100);
    }
    /* While idle, and with the program's own file now in the counter's place. */
    closefrom(3);
    int file = open("/dev/zero", O_RDONLY);
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 100), 100);
    papikit_release();
    char byte = 1;
    CHECK(read(file, &byte, 1) == 1 && byte == 0);
}
