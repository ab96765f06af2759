/* Every family of public calls, each as the first use of the library, on a stack of 32 KiB. */
#include "check.h"

#include <papiex.h>
#include <ucontext.h>

enum { SMALL = 32 * 1024, DEEPEST = 128 };

static char text[1 << 22];

static void *call_body(void *body) {
    (*(void (**)(void))body)();
    return NULL;
}

/* The guard is larger than any frame, so that an overflow cannot step over it. */
static void on_small_stack(void (*body)(void)) {
    pthread_attr_t small;
    pthread_t thread;
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN); /* 128 KiB on arm64 */
    pthread_attr_init(&small);
    EQUAL(pthread_attr_setstacksize(&small, least > SMALL ? least : SMALL), 0);
    EQUAL(pthread_attr_setguardsize(&small, 1 << 20), 0);
    EQUAL(pthread_create(&thread, &small, call_body, &body), 0);
    join(thread);
}

static void touch_some(void *unused) {
    (void)unused;
    touch_pages(100);
}

static void write_every_way(const papikit_result *result) {
    static const int32_t formats[] = {PAPIKIT_FORMAT_TEXT, PAPIKIT_FORMAT_CSV, PAPIKIT_FORMAT_HTML,
                                      PAPIKIT_FORMAT_JSON};
    uint64_t length, count;
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        OK(papikit_result_format(result, formats[i], 0, text, sizeof text, &length));
    papikit_result *copies[2], *merged;
    OK(papikit_result_parse(text, length, &copies[0]));
    OK(papikit_result_save(result, PAPIKIT_FORMAT_JSON, "saved.json"));
    OK(papikit_result_load("saved.json", &copies[1]));
    OK(papikit_result_merge((const papikit_result *const *)copies, 2, PAPIKIT_MERGE_RUNS, &merged));
    papikit_rows *rows;
    OK(papikit_result_rows(result, &rows, &count));
    while (count--)
        OK(papikit_rows_next(rows, &(papikit_row){.size = sizeof(papikit_row)}));
    papikit_rows_free(rows);
    papikit_comparison *comparison;
    OK(papikit_compare(copies[0], copies[1], NULL, &comparison));
    OK(papikit_comparison_format(comparison, PAPIKIT_FORMAT_TEXT, 0, text, sizeof text, NULL));
    OK(papikit_comparison_save(comparison, PAPIKIT_FORMAT_HTML, "comparison.html"));
    papikit_comparison_free(comparison);
    papikit_result_free(merged);
    papikit_result_free(copies[0]);
    papikit_result_free(copies[1]);
}

static void use_sets(void) {
    for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_PROCESS; scope++) {
        papikit_options options = {.flags = PAPIKIT_SKIP_UNAVAILABLE, .scope = scope};
        papikit_set set = open_with("PAGE_FAULTS,TOT_INS,FP_OPS", options);
        int64_t faults = count_touching(set, 1000);
        if (scope == PAPIKIT_SCOPE_THREAD)
            FAULTS(faults, 1000);
        papikit_result *result;
        OK(papikit_set_result(set, &result));
        write_every_way(result);
        papikit_result_free(result);
    }
    papikit_shutdown();
}

static void resolve_names(void) {
    static const char *const unknown[] = {"NO_SUCH:EVENT", "no:such", "no/such/", "TOT_INZ"};
    papikit_set set;
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
        EQUAL(papikit_set_open(unknown[i], NULL, &set), PAPIKIT_ENOEVNT);
    papikit_event_info info = {.size = sizeof info};
    OK(papikit_event_describe("L2_DCM", NULL, &info));
}

static void describe_machine(void) {
    papikit_machine_info machine = {.size = sizeof machine};
    OK(papikit_machine_describe(&machine));
    for (uint64_t i = 0; i < (uint64_t)machine.components; i++) {
        papikit_component_info component = {.size = sizeof component};
        OK(papikit_component_describe(i, &component));
        OK(papikit_component_events(i, text, sizeof text, NULL));
    }
    OK(papikit_doctor(PAPIKIT_FORMAT_TEXT, text, sizeof text, NULL));
}

static void nest_regions(void) {
    for (int depth = 0; depth < DEEPEST; depth++)
        OK(papikit_region_begin("deeper"));
    for (int depth = 0; depth < DEEPEST; depth++)
        OK(papikit_region_end("deeper"));
}

static void use_regions(void) {
    nest_regions();
    papikit_task *task;
    OK(papikit_task_create(1, &task));
    papikit_task_resume(task);
    OK(papikit_region_begin("in a task"));
    papikit_task_suspend(task);
    papikit_task_resume(task);
    OK(papikit_region_end("in a task"));
    papikit_task_suspend(task);
    papikit_task_free(task);
    PAPIEX_START();
    PAPIEX_STOP();
    papikit_result *result;
    OK(papikit_regions_result(1, &result));
    CHECK(info_of(result).regions >= 2);
    write_every_way(result);
    papikit_result_free(result);
    nest_regions(); /* These are left for the thread's exit. */
}

static void measure_calls(void) {
    papikit_result *result;
    OK(papikit_profile(touch_some, NULL, "PAGE_FAULTS", NULL, &result));
    FAULTS(result_value(result, 0).count, 100);
    papikit_result_free(result);
    setenv("PAPIKIT_BASELINES", "baselines", 1);
    unsetenv("CI");
    for (int saves_then_checks = 0; saves_then_checks < 2; saves_then_checks++)
        OK(papikit_check("touch", touch_some, NULL, "PAGE_FAULTS", NULL));
}

static void sample_stacks(void) {
    for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_PROCESS; scope += 2) {
        papikit_hotspots_options options = {.size = sizeof options, .period = 10, .scope = scope};
        papikit_function function = {.size = sizeof function};
        papikit_result *result;
        OK(papikit_hotspots_start("PAGE_FAULTS", &options));
        touch_pages(2000);
        OK(papikit_hotspots_stop(&result));
        OK(papikit_result_function(result, 0, &function));
        CHECK(strstr(function.name, "write_pages") && strstr(function.file, "workload.h"));
        write_every_way(result);
        papikit_result_free(result);
    }
}

static void trace_calls(void) {
    OK(papikit_trace_start("PAGE_FAULTS", NULL));
    uint32_t function = papikit_trace_function("recurse", "module", "file", 1);
    for (int depth = 0; depth < 1000; depth++)
        papikit_trace_enter(function, 0);
    touch_pages(10);
    for (int depth = 0; depth < 1000; depth++)
        papikit_trace_leave(function);
    papikit_result *result;
    OK(papikit_trace_stop(&result));
    write_every_way(result);
    papikit_result_free(result);
}

static void exit_with_regions(void) {
    nest_regions();
    exit(0);
}

static void exit_from_small_stack(void) {
    setenv("PAPIKIT_OUTPUT", "at-exit/", 1);
    on_small_stack(exit_with_regions);
}

TEST(small_stack_counts_with_sets) {
    need_perf();
    on_small_stack(use_sets);
}

TEST(small_stack_resolves_names) {
    on_small_stack(resolve_names);
}

TEST(small_stack_describes_the_machine) {
    on_small_stack(describe_machine);
}

TEST(small_stack_nests_regions) {
    setenv("PAPIKIT_OUTPUT", "journals/", 1);
    on_small_stack(use_regions);
}

TEST(small_stack_saves_regions_at_exit) {
    in_child(exit_from_small_stack);
    papikit_result *result;
    OK(papikit_result_load("at-exit/", &result));
    EQUAL(info_of(result).regions, 1);
    papikit_result_free(result);
}

TEST(small_stack_profiles_and_checks_a_baseline) {
    on_small_stack(measure_calls);
}

TEST(small_stack_samples_and_names_functions) {
    need_perf();
    on_small_stack(sample_stacks);
}

TEST(small_stack_traces) {
    on_small_stack(trace_calls);
}

/* The thread's own stack is large, and says nothing of this one. */
TEST(small_stack_of_a_coroutine_counts) {
    enum { GUARD = 1 << 20 };
    need_perf();
    char *memory = mmap(NULL, GUARD + SMALL, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EQUAL(mprotect(memory + GUARD, SMALL, PROT_READ | PROT_WRITE), 0);
    static ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + GUARD, .ss_size = SMALL};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, use_sets, 0);
    EQUAL(swapcontext(&caller, &coroutine), 0);
}
