/* A second libpapi component: software-defined events. */
#include "check.h"

#include <dlfcn.h>

/* From sde_lib.h, which only some builds of libpapi have. */
enum { SDE_DELTA = 0, SDE_INSTANT = 0x10, SDE_LONG_LONG = 0, SDE_DOUBLE = 2 };

static long long steps = 5000, gauge = 42;
static double ratio = 0.25, seconds = 100.5;

static long long next_tick(void *unused) {
    (void)unused;
    static long long ticks = 1000;
    return ++ticks;
}

static void define_events(void) {
    void *library = dlopen("libsde.so.1", RTLD_NOW | RTLD_GLOBAL);
    CHECK(library);
    void *(*init)(const char *);
    int (*define)(void *, const char *, int, int, void *);
    *(void **)&init = dlsym(library, "papi_sde_init");
    *(void **)&define = dlsym(library, "papi_sde_register_counter");
    void *handle = init("app");
    define(handle, "steps", SDE_DELTA, SDE_LONG_LONG, &steps);
    define(handle, "gauge", SDE_INSTANT, SDE_LONG_LONG, &gauge);
    define(handle, "ratio", SDE_INSTANT, SDE_DOUBLE, &ratio);
    define(handle, "seconds", SDE_DELTA, SDE_DOUBLE, &seconds);
    int (*define_callback)(void *, const char *, int, int, long long (*)(void *), void *);
    int (*group)(void *, const char *, const char *, uint32_t);
    int (*recorder)(void *, const char *, size_t, void *, void **);
    *(void **)&define_callback = dlsym(library, "papi_sde_register_counter_cb");
    *(void **)&group = dlsym(library, "papi_sde_add_counter_to_group");
    *(void **)&recorder = dlsym(library, "papi_sde_create_recorder");
    define_callback(handle, "ticks", SDE_DELTA, SDE_LONG_LONG, next_tick, NULL);
    group(handle, "gauge", "group", 0);
    recorder(handle, "history", 8, dlsym(library, "papi_sde_compare_long_long"), &(void *){0});
}

TEST(one_set_spans_components_and_nests) {
    define_events();
    papikit_set outer = open_set("sde:::app::steps,PAGE_FAULTS,sde:::app::gauge");
    papikit_set inner = open_set("sde:::app::steps,sde:::app::gauge,MINOR_FAULTS");
    for (int round = 0; round < 2; round++) {
        gauge = 42;
        OK(papikit_set_start(outer));
        steps += 10;
        touch_pages(1000);
        OK(papikit_set_start(inner));
        steps += 7;
        EQUAL(stop(inner), 7);
        EQUAL(value_in(inner, 1).count, 42);
        steps += 100;
        gauge = 40;
        EQUAL(stop(outer), 117);
        BETWEEN(value_in(outer, 1).count, 1000, 1020 + 4 * SLACK);
        EQUAL(value_in(outer, 2).count, 40);
    }
}

TEST(a_level_that_starts_at_zero_passes_through) {
    define_events();
    papikit_set outer = open_set("sde:::app::gauge"), inner = open_set("sde:::app::gauge");
    gauge = 0;
    OK(papikit_set_start(outer));
    gauge = 42;
    OK(papikit_set_start(inner));
    EQUAL(stop(inner), 42);
    EQUAL(stop(outer), 42);
}

TEST(a_counter_that_advances_when_read_is_a_count) {
    define_events();
    papikit_set set = open_set("sde:::app::ticks");
    OK(papikit_set_start(set));
    for (int64_t i = 1, count; i < 8; i++) {
        OK(papikit_set_read(set, &count, 1));
        EQUAL(count, i);
    }
    EQUAL(stop(set), 8);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_EXACT);
}

TEST(doubles_reach_buffers_and_results_whole) {
    define_events();
    papikit_set outer = open_set("sde:::app::ratio,sde:::app::seconds");
    papikit_set inner = open_set("sde:::app::seconds");
    OK(papikit_set_start(outer));
    seconds += 0.5;
    OK(papikit_set_start(inner));
    seconds += 2.25;
    ratio = -1.0 / 3e20;
    EQUAL(stop(inner), 2);
    CHECK(value_in(inner, 0).amount == 2.25);
    double amounts[2] = {0, 1};
    OK(papikit_set_accum_f64(outer, amounts, 2));
    CHECK(amounts[0] == ratio && amounts[1] == 3.75);
    int64_t sums[2] = {0};
    OK(papikit_set_accum(outer, sums, 2));
    EQUAL(sums[1], PAPIKIT_NOT_COUNTED);

    papikit_result *result, *loaded;
    char json[8192];
    uint64_t length;
    OK(papikit_set_result(outer, &result));
    OK(papikit_result_format(result, PAPIKIT_FORMAT_JSON, 0, json, sizeof json, &length));
    OK(papikit_result_parse(json, length, &loaded));
    papikit_value value = {.size = sizeof value};
    OK(papikit_result_value(loaded, 0, &value));
    CHECK(value.amount == ratio);
    EQUAL(value.traits,
          PAPIKIT_TRAIT_FRACTIONAL | PAPIKIT_TRAIT_LEVEL | PAPIKIT_TRAIT_WHOLE_PROCESS);
    papikit_result_free(result);
    papikit_result_free(loaded);
}

TEST(a_double_that_cannot_be_kept_says_so) {
    define_events();
    papikit_set set = open_set("sde:::app::seconds,sde:::app::ratio");
    seconds = 0;
    OK(papikit_set_start(set));
    seconds = 1e-12;
    ratio = __builtin_nan("");
    stop(set);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    CHECK(strstr(value_in(set, 1).reason, "not a finite number"));
    OK(papikit_set_start(set));
    seconds = 1e15;
    ratio = 2;
    EQUAL(stop(set), PAPIKIT_NOT_COUNTED);
    EQUAL(value_in(set, 1).count, 2);
}

TEST(what_a_component_does_not_declare_is_an_estimate) {
    define_events();
    papikit_set set = open_set("sde:::app::group");
    OK(papikit_set_start(set));
    EQUAL(stop(set), 42);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    CHECK(strstr(value_in(set, 0).reason, "count or a level"));
    FAILS(papikit_set_open("sde:::app::history", NULL, &set), ENOSUPP, "address");
    FAILS(papikit_set_open("sde:::app::history:MED", NULL, &set), ENOSUPP, "address");
    papikit_options other = {.size = sizeof other, .pid = getppid()};
    FAILS(papikit_set_open("sde:::app::steps", &other, &set), ENOSUPP, "only inside the process");
}

static void *count_steps(void *unused) {
    papikit_set set = open_set("sde:::app::steps");
    OK(papikit_set_start(set));
    steps += 3;
    EQUAL(stop(set), 3);
    return unused;
}

TEST(a_count_that_another_thread_restarts_is_not_exact) {
    define_events();
    papikit_set set = open_set("sde:::app::steps");
    OK(papikit_set_start(set));
    steps += 10;
    join(spawn(count_steps, NULL));
    stop(set);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    OK(papikit_set_start(set));
    steps += 10;
    EQUAL(stop(set), 10);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_EXACT);
}
