/* Sharing a process with raw libpapi code, and with another copy of the core. */
#include "check.h"

#include <dlfcn.h>
#include <papi.h>

/* With its uncore component on, libpapi by itself crashes in an init that follows a shutdown. */
static void init_raw_libpapi(void) {
    PAPI_disable_component_by_name("perf_event_uncore");
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
}

static int start_raw_set(void) {
    int set = PAPI_NULL;
    init_raw_libpapi();
    EQUAL(PAPI_create_eventset(&set), PAPI_OK);
    EQUAL(PAPI_add_named_event(set, "perf::PAGE-FAULTS"), PAPI_OK);
    EQUAL(PAPI_start(set), PAPI_OK);
    return set;
}

static int64_t stop_raw_set(int set) {
    long long count = 0;
    EQUAL(PAPI_stop(set, &count), PAPI_OK);
    return count;
}

TEST(raw_libpapi_keeps_its_one_running_set) {
    need_libpapi();
    papikit_set set = open_set("PAGE_FAULTS");
    FAULTS(count_touching(set, 100), 100);
    int raw = start_raw_set();
    FAULTS(count_touching(set, 1000), 1000);
    EQUAL(value_in(set, 0).source, PAPIKIT_SOURCE_PERF);
    BETWEEN(stop_raw_set(raw), 1000, 1100 + 4 * SLACK);
}

TEST(a_foreign_shutdown_loses_only_what_was_running) {
    need_libpapi();
    papikit_set set = open_set("PAGE_FAULTS");
    int64_t count = 0;
    OK(papikit_set_start(set));
    PAPI_shutdown();
    int raw = start_raw_set(); /* It gets the handle that ours had. */
    FAILS(papikit_set_stop(set, &count, 1), ECLOST, "shut down");
    EQUAL(count, PAPIKIT_NOT_COUNTED);
    touch_pages(200);
    BETWEEN(stop_raw_set(raw), 200, 220 + SLACK);
    for (int round = 0; round < 3; round++) {
        PAPI_shutdown();
        papikit_release();
        set = open_set("PAGE_FAULTS");
        PAPI_shutdown();
        FAULTS(count_touching(set, 100), 100);
        EQUAL(value_in(set, 0).source, PAPIKIT_SOURCE_PAPI);
    }
}

TEST(a_foreign_shutdown_before_the_first_count) {
    need_libpapi();
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    const PAPI_component_info_t *uncore =
        PAPI_get_component_info(PAPI_get_component_index("perf_event_uncore"));
    bool had_uncore = uncore && !uncore->disabled;
    PAPI_shutdown();
    papikit_set set = open_set("PAGE_FAULTS");
    FAULTS(count_touching(set, 100), 100);
    EQUAL(value_in(set, 0).source, PAPIKIT_SOURCE_PAPI);
    if (had_uncore)
        CHECK(uncore->disabled && strstr(uncore->disabled_reason, "after PAPI_shutdown"));
}

static void *restart_libpapi(void *unused) {
    EQUAL(PAPI_register_thread(), PAPI_OK);
    PAPI_shutdown();
    init_raw_libpapi();
    return unused;
}

TEST(a_shutdown_on_another_thread) {
    need_libpapi();
    papikit_set set = open_set("PAGE_FAULTS");
    OK(papikit_set_start(set));
    join(spawn(restart_libpapi, NULL));
    EQUAL(papikit_set_stop(set, NULL, 0), PAPIKIT_ECLOST);
    FAULTS(count_touching(set, 100), 100);
}

static void *count_around_unregistering(void *unused) {
    papikit_set set = open_set("PAGE_FAULTS");
    FAULTS(count_touching(set, 100), 100);
    EQUAL(PAPI_unregister_thread(), PAPI_OK);
    FAULTS(count_touching(set, 200), 200);
    return unused;
}

TEST(a_foreign_unregistering) {
    need_libpapi();
    join(spawn(count_around_unregistering, NULL));
}

static void *count_once(void *unused) {
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 100), 100);
    return unused;
}

TEST(a_foreign_init_with_pthread_self) {
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    EQUAL(PAPI_thread_init(pthread_self), PAPI_OK);
    int before = open_descriptors();
    for (int i = 0; i < 20; i++)
        join(spawn(count_once, NULL));
    EQUAL(open_descriptors(), before);
}

static struct {
    __typeof__(papikit_set_open) *open;
    __typeof__(papikit_set_start) *start;
    __typeof__(papikit_set_read) *read;
    papikit_set set;
} other;

static void *count_with_both(void *ours) {
    OK(other.open("PAGE_FAULTS", NULL, &other.set));
    EQUAL(other.start(*(papikit_set *)ours), PAPIKIT_ENOEVST);
    OK(papikit_set_start(*(papikit_set *)ours));
    OK(other.start(other.set));
    touch_pages(1000);
    return NULL;
}

TEST(another_copy_of_the_core) {
    void *copy = dlopen(getenv("OTHER_CORE"), RTLD_NOW | RTLD_LOCAL);
    CHECK(copy);
    *(void **)&other.open = dlsym(copy, "papikit_set_open");
    *(void **)&other.start = dlsym(copy, "papikit_set_start");
    *(void **)&other.read = dlsym(copy, "papikit_set_read");
    CHECK(other.open != papikit_set_open);
    papikit_set ours = open_set("PAGE_FAULTS");
    for (int round = 0; round < 5; round++) {
        int64_t count = 0;
        join(spawn(count_with_both, &ours));
        OK(other.read(other.set, &count, 1));
        BETWEEN(count, 1000, 1008 + SLACK);
        BETWEEN(value_in(ours, 0).count, 1000, 1100 + 4 * SLACK);
    }
}
