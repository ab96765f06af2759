/* A program of release 1.2 that uses every struct that is new or longer there, as client_1_0.c does
 * those of 1.0. Its second argument is that release's sample file. */
#include "guarded_structs.h"

static void touch(void *pages) {
    touch_pages(*(int64_t *)pages);
}

static void read_a_saved_profile(const char *path) {
    papikit_result *profile;
    OK(papikit_result_load(path, &profile));
    papikit_result_info *info = NEW(papikit_result_info);
    OK(papikit_result_describe(profile, info));
    CHECK(info->lines > 1);

    papikit_line *line = NEW(papikit_line);
    OK(papikit_result_line(profile, 0, line));
    CHECK(line->line > 0 && line->count > 0 && strstr(line->file, ".c"));
    SAME(line->event, "TOT_INS");
    papikit_result_free(profile);
}

/* Twice the work passes only if the suite's limit takes the place of the default. */
static void check_a_baseline(void) {
    papikit_baseline_options *options = NEW(papikit_baseline_options);
    papikit_verdict_info *info = NEW(papikit_verdict_info);
    options->flags = PAPIKIT_BASELINE_NO_ENVIRONMENT | PAPIKIT_BASELINE_RERUN;
    options->suite_fail_over = "PAGE_FAULTS=150";
    for (int64_t pages = 1000; pages <= 2000; pages += 1000) {
        papikit_result *result;
        papikit_verdict *verdict;
        const papikit_sampling sampling = {.size = sizeof sampling, .runs = 3};
        OK(papikit_sample(touch, &pages, "PAGE_FAULTS", NULL, &sampling, &result));
        OK(papikit_baseline_check("pages", result, NULL, options, &verdict));
        OK(papikit_verdict_describe(verdict, info));
        CHECK(info->outcome == (pages == 1000 ? PAPIKIT_OUTCOME_SAVED : PAPIKIT_OUTCOME_PASSED));
        CHECK(info->is_news == (pages == 1000));
        papikit_verdict_free(verdict);
        papikit_result_free(result);
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    SAME(PAPIKIT_VERSION, "1.2.0");
    guard_bytes = strtoul(argv[1], NULL, 10);
    read_a_saved_profile(argv[2]);
    check_a_baseline();
    check_guards();
    return 0;
}
