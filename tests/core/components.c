/* A second libpapi component: software-defined events. */
#include "check.h"

#include <dlfcn.h>

/* From sde_lib.h, which only some builds of libpapi have. */
enum { SDE_DELTA = 0, SDE_INSTANT = 0x10, SDE_LONG_LONG = 0, SDE_DOUBLE = 2 };

static long long steps = 5000, gauge = 42;
static double ratio = 0.25;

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

TEST(a_double_is_not_passed_off_as_a_count) {
    define_events();
    papikit_set set = open_set("sde:::app::ratio");
    OK(papikit_set_start(set));
    EQUAL(stop(set), PAPIKIT_NOT_COUNTED);
    CHECK(strstr(value_in(set, 0).reason, "floating-point"));
}
