/* The note on threads and processes that worked, and were left out. */
#include "crew.h"
#include "notes.h"
#include "region_checks.h"

/* The milliseconds in the note of this kind, which must advise `option`; 0 if there is none. */
static int64_t left_out_ms(const papikit_result *result, const char *kind, const char *option) {
    int64_t index = note_of_kind(result, kind);
    if (index < 0)
        return 0;
    const char *note;
    OK(papikit_result_note(result, (uint64_t)index, &note));
    CHECK(strcmp(note + strlen(note) - strlen(option), option) == 0);
    return figure_of_note(result, kind, "cpu_ns") / 1000000;
}

static void have_worker_spin(void *worker) {
    have_done(worker, (order){.microseconds = 30000});
}

static void spin_briefly(void *unused) {
    (void)unused;
    spin(10000);
}

static void spin_in_child(void) {
    spin(30000);
}

static void fork_and_spin(void *unused) {
    (void)unused;
    in_child(spin_in_child);
}

static papikit_result *profiled(papikit_work work, void *context, int32_t scope, uint32_t flags) {
    static papikit_result *result;
    papikit_result_free(result);
    papikit_options options = {sizeof options, flags, .scope = scope};
    OK(papikit_profile(work, context, "PAGE_FAULTS", &options, &result));
    return result;
}

TEST(a_profile_notes_the_threads_that_it_leaves_out) {
    need_perf();
    worker helper;
    hire_thread(&helper);
    have_worker_spin(&helper);
    EQUAL(info_of(profiled(spin_briefly, NULL, PAPIKIT_SCOPE_THREAD, 0)).notes, 0);
    for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_CHILDREN; scope++) {
        const papikit_result *result = profiled(have_worker_spin, &helper, scope, 0);
        BETWEEN(left_out_ms(result, "other-threads", "the scope process"), 29, 55);
    }
    EQUAL(info_of(profiled(have_worker_spin, &helper, PAPIKIT_SCOPE_PROCESS, 0)).notes, 0);
    dismiss(&helper);
}

TEST(a_profile_notes_the_children_that_it_leaves_out) {
    const papikit_result *result = profiled(fork_and_spin, NULL, PAPIKIT_SCOPE_THREAD, 0);
    BETWEEN(left_out_ms(result, "other-processes", "the scope process"), 29, 55 + SLACK);
    worker helper;
    hire_process(&helper, 2, NULL);
    have_worker_spin(&helper);
    EQUAL(info_of(profiled(fork_and_spin, NULL, PAPIKIT_SCOPE_PROCESS, 0)).notes, 0);
    for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_PROCESS; scope += 2) {
        result = profiled(have_worker_spin, &helper, scope, 0);
        BETWEEN(left_out_ms(result, "other-processes", "the scope process, with descendants"), 25,
                55);
    }
    result = profiled(have_worker_spin, &helper, PAPIKIT_SCOPE_PROCESS, PAPIKIT_DESCENDANTS);
    EQUAL(info_of(result).notes, 0);
    dismiss(&helper);
}

static int64_t left_out_of_set_ms(papikit_set set, const char *kind, const char *option) {
    papikit_result *result;
    OK(papikit_set_result(set, &result));
    int64_t milliseconds = left_out_ms(result, kind, option);
    papikit_result_free(result);
    return milliseconds;
}

static int64_t other_threads_ms(papikit_set set) {
    return left_out_of_set_ms(set, "other-threads", "the scope process");
}

TEST(a_set_notes_the_first_other_thread_of_a_process) {
    papikit_set set = open_set("PAGE_FAULTS");
    count_touching(set, 1);
    spin(700000); /* Twenty times the other's work, but before the start. */
    OK(papikit_set_start(set));
    worker helper;
    hire_thread(&helper);
    have_worker_spin(&helper);
    dismiss(&helper);
    stop(set);
    BETWEEN(other_threads_ms(set), 29, 55 + SLACK);
}

TEST(a_set_notes_only_the_work_between_its_start_and_its_stop) {
    need_perf();
    worker helper;
    hire_thread(&helper);
    const papikit_options ways[] = {
        {0}, {.flags = PAPIKIT_MULTIPLEX}, {.scope = PAPIKIT_SCOPE_CHILDREN}};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        papikit_set set = open_with("PAGE_FAULTS", ways[i]), inner = open_set("PAGE_FAULTS");
        have_worker_spin(&helper);
        OK(papikit_set_start(set));
        spin(10000);
        EQUAL(other_threads_ms(set), 0);
        have_worker_spin(&helper);
        BETWEEN(other_threads_ms(set), 25, 55);
        OK(papikit_set_reset(set));
        OK(papikit_set_start(inner));
        have_worker_spin(&helper);
        stop(inner);
        stop(set);
        have_worker_spin(&helper);
        BETWEEN(other_threads_ms(set), 25, 55);
        BETWEEN(other_threads_ms(inner), 25, 55);
        count_touching(set, 1);
        EQUAL(other_threads_ms(set), 0);
    }
    dismiss(&helper);
}

TEST(a_long_block_after_many_brief_ones_notes_the_other_threads) {
    worker helper;
    hire_thread(&helper);
    papikit_set set = open_set("PAGE_FAULTS");
    for (int works = 0; works < 2; works++) {
        for (int brief = 0; brief < 100; brief++)
            count_touching(set, 1);
        spin(3000);
        OK(papikit_set_start(set));
        works ? have_worker_spin(&helper) : spin(30000);
        stop(set);
        BETWEEN(other_threads_ms(set), 25 * works, 55 * works);
    }
    dismiss(&helper);
}

TEST(a_set_of_the_process_notes_a_pool_of_children) {
    need_perf();
    worker helper;
    hire_process(&helper, 1, NULL);
    papikit_set set = open_with("PAGE_FAULTS", (papikit_options){.scope = PAPIKIT_SCOPE_PROCESS});
    OK(papikit_set_start(set));
    have_worker_spin(&helper);
    stop(set);
    BETWEEN(left_out_of_set_ms(set, "other-processes", "with descendants"), 25, 55);
    dismiss(&helper);
}

TEST(work_between_a_samplers_runs_gets_no_note) {
    worker helper;
    hire_thread(&helper);
    papikit_sampler *sampler;
    OK(papikit_sampler_open("PAGE_FAULTS", NULL,
                            &(papikit_sampling){sizeof(papikit_sampling), .runs = 2}, &sampler));
    for (int32_t step; papikit_sampler_next(sampler, &step) == PAPIKIT_OK && step;) {
        if (step == PAPIKIT_STEP_WORK)
            have_worker_spin(&helper);
        OK(papikit_sampler_begin(sampler));
        spin(step == PAPIKIT_STEP_WORK ? 10000 : 0);
        OK(papikit_sampler_end(sampler));
    }
    papikit_result *result;
    OK(papikit_sampler_result(sampler, &result));
    EQUAL(info_of(result).notes, 0);
    papikit_result_free(result);
    papikit_sampler_free(sampler);
    dismiss(&helper);
}

static void *spin_in_region(void *microseconds) {
    OK(papikit_region_begin("own"));
    spin(*(int64_t *)microseconds);
    OK(papikit_region_end("own"));
    return NULL;
}

static int64_t left_out_of_regions_ms(void) {
    papikit_result *result = take_regions();
    int64_t milliseconds = left_out_ms(result, "other-threads", "regions in the scope process");
    papikit_result_free(result);
    return milliseconds;
}

TEST(regions_note_only_the_threads_that_have_none) {
    worker helper;
    hire_thread(&helper);
    have_worker_spin(&helper);
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    OK(papikit_region_begin("delegating"));
    have_worker_spin(&helper);
    join(spawn(spin_in_region, &(int64_t){30000}));
    OK(papikit_region_end("delegating"));
    BETWEEN(left_out_of_regions_ms(), 25, 55);
    join(spawn(spin_in_region, &(int64_t){30000}));
    EQUAL(left_out_of_regions_ms(), 0);
    dismiss(&helper);
}

TEST(three_hundred_equal_threads_show_no_outlier) {
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    for (int i = 0; i < 300; i++)
        join(spawn(spin_in_region, &(int64_t){1}));
    papikit_result *result = take_regions();
    CHECK(strstr(text_of(result), "across 64 threads; the sum also has 236 exited threads"));
    CHECK(strstr(text_of(result), " over 64 threads"));
    EQUAL(info_of(result).notes, 0);
    papikit_result_free(result);
}
