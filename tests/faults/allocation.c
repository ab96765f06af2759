/* Fails each of the core's and jansson's allocations in turn. It is linked with --wrap, under
 * AddressSanitizer, which also finds what a failure leaks. */
#include "check.h"
#include "wrappers.h"

#include <errno.h>
#include <jansson.h>

static long countdown;

static bool must_fail(void) {
    bool fails = --countdown == 0;
    if (fails)
        errno = ENOMEM;
    return fails;
}

/* Whether the call worked. It may fail only for want of memory. */
#define WORKS(call) works(call, #call)

static bool works(int32_t status, const char *call) {
    check_range(status ? status : PAPIKIT_ENOMEM, PAPIKIT_ENOMEM, PAPIKIT_ENOMEM, call, __FILE__,
                0);
    return !status;
}

static void touch_ten(void *unused) {
    (void)unused;
    touch_pages(10);
}

static void use_sets(void) {
    papikit_set outer = 0, inner = 0, wide = 0;
    papikit_result *result = NULL;
    const papikit_options process = {.size = sizeof process, .scope = PAPIKIT_SCOPE_PROCESS};
    if (WORKS(papikit_set_open("PAGE_FAULTS", NULL, &outer)) && WORKS(papikit_set_start(outer))) {
        touch_pages(1000);
        if (WORKS(papikit_set_open(NULL, NULL, &inner)))
            (void)(WORKS(papikit_set_add_named(inner, "minor-faults:u")) &&
                   WORKS(papikit_set_start(inner)));
        BETWEEN(stop(outer), 1000, 2000);
        WORKS(papikit_set_result(outer, &result));
    }
    (void)(WORKS(papikit_set_open("TASK_CLOCK", &process, &wide)) &&
           WORKS(papikit_set_start(wide)));
    papikit_result_free(result);
    papikit_shutdown();
}

static void use_regions_and_samplers(void) {
    papikit_result *results[3] = {0};
    WORKS(papikit_regions_configure("PAGE_FAULTS", NULL));
    papikit_region_begin("outer");
    papikit_region_begin("inner");
    OK(papikit_region_end("inner"));
    OK(papikit_region_end("outer"));
    WORKS(papikit_regions_result(1, &results[0]));
    const papikit_sampling thrice = {.size = sizeof thrice, .runs = 3};
    WORKS(papikit_sample(touch_ten, NULL, "PAGE_FAULTS", NULL, &thrice, &results[1]));
    const papikit_hotspots_options few = {.size = sizeof few, .period = 100000, .capacity = 4};
    if (WORKS(papikit_hotspots_start(NULL, &few))) {
        spin(1000);
        WORKS(papikit_hotspots_stop(&results[2]));
    }
    for (size_t i = 0; i < 3; i++)
        papikit_result_free(results[i]);
    papikit_release();
}

static void trace_calls(void) {
    papikit_result *result = NULL;
    if (!WORKS(papikit_trace_start("PAGE_FAULTS", NULL)))
        return;
    for (int64_t line = 1; line <= 40; line++)
        papikit_trace_enter(papikit_trace_function("f", "m", "m.py", line), 1);
    papikit_trace_caveat(1, "a reason");
    if (WORKS(papikit_trace_stop(&result)))
        EQUAL(info_of(result).functions, 40);
    papikit_result_free(result);
}

static const char *sample_path;
static papikit_result *sample;

static void present(void) {
    static char texts[PAPIKIT_FORMAT_HTML + 1][1 << 16], text[1 << 16];
    for (int32_t format = 0; format <= PAPIKIT_FORMAT_HTML; format++) {
        if (!WORKS(papikit_result_format(sample, format, 0, text, sizeof text, NULL)))
            continue;
        if (!*texts[format])
            memcpy(texts[format], text, sizeof text);
        CHECK(strcmp(texts[format], text) == 0);
    }
}

static void load_merge_and_compare(void) {
    papikit_result *loaded = NULL, *merged = NULL;
    papikit_comparison *comparison = NULL;
    if (WORKS(papikit_result_load(sample_path, &loaded)) &&
        WORKS(papikit_result_merge((const papikit_result *[]){loaded, sample}, 2,
                                   PAPIKIT_MERGE_RUNS, &merged)) &&
        WORKS(papikit_compare(loaded, merged, NULL, &comparison)))
        WORKS(papikit_comparison_save(comparison, PAPIKIT_FORMAT_MARKDOWN, "comparison.md"));
    papikit_comparison_free(comparison);
    papikit_result_free(merged);
    papikit_result_free(loaded);
}

static void use_profiles(void) {
    static const char *const modules[] = {"/a/old", "/b/new"};
    static char text[1 << 16];
    papikit_result *sides[2] = {0}, *merged = NULL;
    papikit_comparison *comparison = NULL;
    bool loaded = true;
    for (int i = 0; i < 2; i++) {
        int length = snprintf(
            text, sizeof text,
            "{\"format\": \"papikit\", \"version\": 1, \"scope\": \"thread\", \"totals\": {}, "
            "\"functions\": [{\"name\": \"f\", \"module\": \"%s\", \"self_count\": %d, \"count\": "
            "9}], "
            "\"stacks\": {\"parents\": [-1], \"functions\": [0], \"counts\": [1]}}",
            modules[i], i + 1);
        loaded &= WORKS(papikit_result_parse(text, (uint64_t)length, &sides[i]));
    }
    if (loaded && WORKS(papikit_result_merge((const papikit_result *const *)sides, 2,
                                             PAPIKIT_MERGE_RUNS, &merged))) {
        WORKS(papikit_result_format(merged, PAPIKIT_FORMAT_HTML, 0, text, sizeof text, NULL));
        WORKS(papikit_result_format(merged, PAPIKIT_FORMAT_CSV, 0, text, sizeof text, NULL));
        WORKS(papikit_result_format(merged, PAPIKIT_FORMAT_FOLDED, 0, text, sizeof text, NULL));
    }
    if (loaded && WORKS(papikit_compare(sides[0], sides[1], NULL, &comparison))) {
        WORKS(papikit_comparison_save(comparison, PAPIKIT_FORMAT_HTML, "comparison.html"));
        WORKS(papikit_comparison_save(comparison, PAPIKIT_FORMAT_JSON, "comparison.json"));
    }
    papikit_comparison_free(comparison);
    papikit_result_free(merged);
    papikit_result_free(sides[0]);
    papikit_result_free(sides[1]);
}

static void check_a_baseline(void) {
    static const uint64_t turns[] = {PAPIKIT_BASELINE_ACCEPT, PAPIKIT_BASELINE_READ_ONLY};
    for (size_t i = 0; i < 2; i++) {
        papikit_baseline_options options = {
            .size = sizeof options, .flags = turns[i], .fail_over = ""};
        papikit_verdict *verdict = NULL;
        papikit_verdict_info info = {.size = sizeof info};
        if (WORKS(papikit_baseline_check("job", sample, sample, &options, &verdict))) {
            OK(papikit_verdict_describe(verdict, &info));
            CHECK(info.outcome != PAPIKIT_OUTCOME_FAILED);
        }
        papikit_verdict_free(verdict);
    }
}

static void *run_job(void *job) {
    (*(void (**)(void))job)();
    return NULL;
}

int main(int argc, char **argv) {
    void (*jobs[])(void) = {
        use_sets,    use_regions_and_samplers, present, load_merge_and_compare, use_profiles,
        trace_calls, check_a_baseline};
    json_set_alloc_funcs(__wrap_malloc, free);
    sample_path = argv[argc - 1];
    OK(papikit_result_load(sample_path, &sample));
    present();
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        long failures = 0;
        do {
            countdown = ++failures;
            join(spawn(run_job, &jobs[i])); /* A new thread has nothing cached. */
        } while (countdown <= 0);
        printf("%ld\n", failures - 1);
    }
    countdown = 0;
    papikit_result_free(sample);
    return 0;
}
