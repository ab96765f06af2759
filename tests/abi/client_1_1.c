/* A program of release 1.1 that uses every struct that is new or longer there, as client_1_0.c does
 * those of 1.0. Its second argument is that release's sample file. */
#include "guarded_structs.h"

static void touch(void *pages) {
    touch_pages(*(int64_t *)pages);
}

static papikit_result *sample(const papikit_sampling *sampling, int64_t pages) {
    papikit_result *result;
    OK(papikit_sample(touch, &pages, "PAGE_FAULTS", NULL, sampling, &result));
    return result;
}

static void read_a_saved_job(const char *path) {
    papikit_result *job;
    const papikit_result *interval;
    OK(papikit_result_load(path, &job));
    papikit_result_info *info = NEW(papikit_result_info);
    OK(papikit_result_describe(job, info));
    CHECK(!info->complete && info->gaps == 1 && info->functions > 1 && info->intervals > 1);
    OK(papikit_result_interval(job, 0, &interval));
    OK(papikit_result_describe(interval, info));
    CHECK(info->end_ns > 0 && info->end_ns == info->elapsed_ns);

    papikit_value *value = NEW(papikit_value);
    OK(papikit_result_value(job, 0, value));
    CHECK(value->amount == (double)value->count && !*value->unit && !value->traits);

    papikit_function *function = NEW(papikit_function);
    OK(papikit_result_function(job, 0, function));
    SAME(function->event, "PAGE_FAULTS");

    papikit_gap *gap = NEW(papikit_gap);
    OK(papikit_result_gap(job, 0, gap));
    SAME(gap->region, "hang");

    papikit_setting *setting = NEW(papikit_setting);
    OK(papikit_result_environment(job, 0, setting));
    CHECK(*setting->name && *setting->value);

    papikit_rows *rows;
    uint64_t count;
    papikit_row *row = NEW(papikit_row);
    OK(papikit_result_rows(job, &rows, &count));
    OK(papikit_rows_next(rows, row));
    CHECK(row->value == value->count && !row->traits);
    papikit_rows_free(rows);
    papikit_result_free(job);
}

static void compare(const papikit_result *once, const papikit_result *twice) {
    papikit_comparison *comparison;
    papikit_compare_options *options = NEW(papikit_compare_options);
    options->fail_over = "PAGE_FAULTS=2";
    options->flags = PAPIKIT_COMPARE_WITHOUT_GC;
    CHECK(papikit_compare(once, twice, options, &comparison) == PAPIKIT_EMISMATCH);
    options->flags = 0;
    OK(papikit_compare(once, twice, options, &comparison));
    papikit_comparison_info *info = NEW(papikit_comparison_info);
    OK(papikit_comparison_describe(comparison, info));
    CHECK(info->failures == 1 && !info->inconclusive);
    papikit_change *change = NEW(papikit_change);
    OK(papikit_comparison_change(comparison, 0, change));
    CHECK(change->shift == 100);
    papikit_comparison_free(comparison);
}

static void check_a_baseline(const papikit_result *once, const papikit_result *twice) {
    papikit_baseline_options *options = NEW(papikit_baseline_options);
    papikit_verdict_info *info = NEW(papikit_verdict_info);
    options->flags = PAPIKIT_BASELINE_NO_ENVIRONMENT;
    options->file = "job.json";
    for (int grown = 0; grown < 2; grown++) {
        papikit_verdict *verdict;
        OK(papikit_baseline_check("job", grown ? twice : once, NULL, options, &verdict));
        OK(papikit_verdict_describe(verdict, info));
        CHECK(info->outcome == (grown ? PAPIKIT_OUTCOME_FAILED : PAPIKIT_OUTCOME_SAVED));
        CHECK(strstr(info->message, "baselines/job.json") || grown);
        papikit_verdict_free(verdict);
    }
}

static void use_the_rest(void) {
    papikit_hotspots_options *options = NEW(papikit_hotspots_options);
    options->scope = PAPIKIT_SCOPE_COMMAND;
    CHECK(papikit_hotspots_start(NULL, options) == PAPIKIT_EINVAL);
    CHECK(strstr(papikit_error_message(), "scope"));
    papikit_event_info *event = NEW(papikit_event_info);
    OK(papikit_event_describe("PAGE_FAULTS", NULL, event));
    SAME(event->caveat, "");
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    SAME(PAPIKIT_VERSION, "1.1.0");
    guard_bytes = strtoul(argv[1], NULL, 10);
    papikit_sampling *sampling = NEW(papikit_sampling);
    sampling->runs = 3;
    sampling->flags = PAPIKIT_SETTLE;
    papikit_result *once = sample(sampling, 1000), *twice = sample(sampling, 2000);
    read_a_saved_job(argv[2]);
    compare(once, twice);
    check_a_baseline(once, twice);
    use_the_rest();
    check_guards();
    papikit_result_free(once);
    papikit_result_free(twice);
    return 0;
}
