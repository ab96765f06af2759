/* Misuse gives a typed error, and never a crash or a wrong number. */
#include "check.h"

static void check_is_dead(papikit_set set) {
    int64_t count = 7;
    double real = 7;
    uint64_t size;
    papikit_value value = {.size = sizeof value};
    papikit_result *result;
    const int32_t answers[] = {papikit_set_start(set),
                               papikit_set_stop(set, &count, 1),
                               papikit_set_read(set, &count, 1),
                               papikit_set_read_f64(set, &real, 1),
                               papikit_set_accum(set, &count, 1),
                               papikit_set_accum_f64(set, &real, 1),
                               papikit_set_reset(set),
                               papikit_set_add(set, PAPIKIT_PAGE_FAULTS),
                               papikit_set_remove(set, PAPIKIT_PAGE_FAULTS),
                               papikit_set_clear(set),
                               papikit_set_size(set, &size),
                               papikit_set_find(set, "cs", &size),
                               papikit_set_value(set, 0, &value),
                               papikit_set_elapsed_ns(set, &count),
                               papikit_set_result(set, &result),
                               papikit_set_destroy(set)};
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
        EQUAL(answers[i], PAPIKIT_ENOEVST);
    CHECK(count == 7 && real == 7);
}

TEST(stale_zero_and_random_handles) {
    check_is_dead(0);
    papikit_set stale = open_set("PAGE_FAULTS");
    OK(papikit_set_destroy(stale));
    papikit_set live = open_set("PAGE_FAULTS");
    check_is_dead(stale);
    for (int bit = 0; bit < 64; bit++)
        check_is_dead(live ^ 1ULL << bit);
    for (uint64_t i = 0; i < 5000; i++) {
        check_is_dead(i);
        check_is_dead(i * 0x9e3779b97f4a7c15U);
    }
    FAULTS(count_touching(live, 100), 100);
}

TEST(null_pointers) {
    papikit_set set = open_set("PAGE_FAULTS");
    papikit_result *result, *other;
    papikit_comparison *comparison;
    uint64_t index;
    OK(papikit_set_result(set, &result));
    const int32_t answers[] = {papikit_set_create(NULL, NULL),
                               papikit_set_open("cs", NULL, NULL),
                               papikit_set_add_named(set, NULL),
                               papikit_set_remove_named(set, NULL),
                               papikit_set_size(set, NULL),
                               papikit_set_find(set, NULL, &index),
                               papikit_set_value(set, 0, NULL),
                               papikit_set_elapsed_ns(set, NULL),
                               papikit_set_read(set, NULL, 1),
                               papikit_set_accum_f64(set, NULL, 1),
                               papikit_set_result(set, NULL),
                               papikit_result_describe(NULL, NULL),
                               papikit_result_describe(result, NULL),
                               papikit_result_value(NULL, 0, NULL),
                               papikit_result_find(result, NULL, &index),
                               papikit_result_statistics(result, 0, NULL),
                               papikit_result_samples(NULL, 0, NULL, 0),
                               papikit_result_metric(NULL, 0, NULL),
                               papikit_result_region(result, 0, NULL),
                               papikit_result_thread(NULL, 0, NULL),
                               papikit_result_hotspot(NULL, 0, NULL),
                               papikit_result_note(NULL, 0, NULL),
                               papikit_result_format(NULL, 0, 0, NULL, 0, NULL),
                               papikit_result_save(result, PAPIKIT_FORMAT_JSON, NULL),
                               papikit_result_load(NULL, &other),
                               papikit_result_parse(NULL, 5, &other),
                               papikit_result_merge(NULL, 1, 0, &other),
                               papikit_profile(NULL, NULL, NULL, NULL, &other),
                               papikit_sampler_open(NULL, NULL, NULL, NULL),
                               papikit_sampler_next(NULL, NULL),
                               papikit_sampler_begin(NULL),
                               papikit_sampler_end(NULL),
                               papikit_sampler_result(NULL, &other),
                               papikit_regions_result(0, NULL),
                               papikit_region_begin(NULL),
                               papikit_compare(result, NULL, NULL, &comparison),
                               papikit_comparison_size(NULL, NULL, NULL),
                               papikit_comparison_change(NULL, 0, NULL),
                               papikit_comparison_save(NULL, 0, "x"),
                               papikit_event_describe(NULL, NULL, NULL),
                               papikit_event_describe("cs", NULL, NULL),
                               papikit_machine_describe(NULL),
                               papikit_component_describe(0, NULL)};
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
        EQUAL(answers[i], PAPIKIT_EINVAL);
    EQUAL(papikit_event_find(NULL), 0);
    papikit_result_free(result);
}

TEST(bad_names) {
    static char huge[1 << 20];
    papikit_set set = open_set("PAGE_FAULTS");
    memset(huge, 'x', sizeof huge - 1);
    FAILS(papikit_set_add_named(set, huge), ENOEVNT, "the limit is 255");
    FAILS(papikit_set_remove_named(set, huge), EINVAL, "xxx... is not in the set");
    huge[255] = '\0';
    FAILS(papikit_set_add_named(set, huge), ENOEVNT, "no event is called");
    FAILS(papikit_set_add_named(set, ""), ENOEVNT, "empty");
    FAILS(papikit_set_add_named(set, " , "), ENOEVNT, "empty");
    FAILS(papikit_set_add_named(set, "TOT_INZ"), ENOEVNT, "did you mean TOT_INS?");
    FAILS(papikit_set_add_named(set, "\xff\033[2J"), ENOEVNT, "\\xff\\x1b[2J");
    FAILS(papikit_set_add_named(set, "perf::MINOR-FAULTS:period=10"), EATTR, "period");
    FAILS(papikit_set_add_named(set, "perf::MINOR-FAULTS.FREQ=10"), EATTR, "frequency");
    FAILS(papikit_set_add_named(set, "cs:u=0:k=0"), EATTR, "neither");
    FAILS(papikit_set_add(set, 109), ENOEVNT, "109");
    const char *const odd[] = {":", "::", ":::", "perf::", "sde:::", ":k", "PAPI_", "%n%s"};
    for (size_t i = 0; i < sizeof odd / sizeof *odd; i++)
        CHECK(papikit_set_add_named(set, odd[i]) < 0);
    FAULTS(count_touching(set, 100), 100);
}

TEST(bad_options) {
    papikit_set set = 1;
    const uint32_t size = sizeof(papikit_options);
    FAILS(papikit_set_create(&(papikit_options){0}, &set), EINVAL, "sizeof");
    EQUAL(set, 0);
    FAILS(papikit_set_create(&(papikit_options){size, .flags = 1 << 16}, &set), EINVAL, "flags");
    FAILS(papikit_set_create(&(papikit_options){size, .scope = -1}, &set), EINVAL, "scope");
    FAILS(papikit_set_create(&(papikit_options){size, .domain = 9}, &set), EINVAL_DOM, "domain");
    FAILS(papikit_set_create(&(papikit_options){size, .pid = -1}, &set), EINVAL, "pid");
    setenv("PAPIKIT_SOURCES", "papi,pref", 1);
    FAILS(papikit_init(), EINVAL, "PAPIKIT_SOURCES");
    FAILS(papikit_set_open("PAGE_FAULTS", NULL, &set), EINVAL, "pref");
}

TEST(structs_from_a_later_release) {
    struct {
        papikit_options known;
        int64_t later;
    } options = {{.size = sizeof options}, 0};
    struct {
        papikit_value known;
        int64_t later;
    } value = {{.size = sizeof value}, 7};
    papikit_set set;
    OK(papikit_set_open("PAGE_FAULTS", &options.known, &set));
    OK(papikit_set_value(set, 0, &value.known));
    CHECK(value.known.size == sizeof value && value.later == 0);
    options.later = 1;
    FAILS(papikit_set_create(&options.known, &set), ENOSUPP, "a later papikit");
}

TEST(text_is_never_cut_short) {
    papikit_result *result;
    uint64_t length = 0;
    char buffer[1024];
    OK(papikit_set_result(open_set("PAGE_FAULTS"), &result));
    EQUAL(papikit_result_format(result, PAPIKIT_FORMAT_JSON, 0, NULL, 0, &length), PAPIKIT_EBUF);
    EQUAL(papikit_result_format(result, PAPIKIT_FORMAT_JSON, 0, buffer, length, NULL),
          PAPIKIT_EBUF);
    OK(papikit_result_format(result, PAPIKIT_FORMAT_JSON, 0, buffer, length + 1, NULL));
    EQUAL(strlen(buffer), length);
    papikit_result_free(result);
}
