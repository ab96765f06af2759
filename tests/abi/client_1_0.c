/* A program of release 1.0 that uses every struct, and prints each one's name and size.
 * Its argument is how many guard bytes follow each struct. After those comes an unreadable page. */
#include "guarded_structs.h"

#include <math.h>

enum { PAGES = 1000, RUNS = 3 };

/* The call must refuse the struct while its size would cut a field in half, then take it. */
#define PASS(object, call)                                                                         \
    do {                                                                                           \
        (object)->size -= 2;                                                                       \
        CHECK((call) == PAPIKIT_EINVAL && strstr(papikit_error_message(), "sizeof"));              \
        (object)->size += 2;                                                                       \
        OK(call);                                                                                  \
    } while (0)

static void count_with_a_set(void) {
    papikit_options *options = NEW(papikit_options);
    options->flags = PAPIKIT_SPLIT_GC;
    papikit_set set;
    PASS(options, papikit_set_open("PAGE_FAULTS", options, &set));
    touch_pages(1);
    OK(papikit_set_start(set));
    touch_pages(PAGES);
    OK(papikit_set_stop(set, NULL, 0));

    papikit_value *value = NEW(papikit_value);
    PASS(value, papikit_set_value(set, 0, value));
    CHECK(value->count == PAGES && value->gc == 0 && value->quality == PAPIKIT_QUALITY_EXACT);
    SAME(value->event, "PAGE_FAULTS");
    SAME(value->reason, "");
    OK(papikit_set_destroy(set));
}

static void touch(void *pages) {
    touch_pages(*(int64_t *)pages);
}

static papikit_result *sample(int64_t pages) {
    papikit_sampling *sampling = NEW(papikit_sampling);
    sampling->runs = RUNS;
    sampling->warmup = 1;
    papikit_result *result;
    PASS(sampling, papikit_sample(touch, &pages, "PAGE_FAULTS", NULL, sampling, &result));
    return result;
}

static void read_a_sample(const papikit_result *result) {
    papikit_result_info *info = NEW(papikit_result_info);
    PASS(info, papikit_result_describe(result, info));
    CHECK(info->runs == RUNS && info->values == 1 && info->hotspots == 0);

    papikit_value *value = NEW(papikit_value);
    PASS(value, papikit_result_value(result, 0, value));
    CHECK(value->count == PAGES);

    papikit_statistics *statistics = NEW(papikit_statistics);
    PASS(statistics, papikit_result_statistics(result, 0, statistics));
    CHECK(statistics->runs == RUNS && statistics->median == PAGES && isfinite(statistics->stddev));
}

static void read_a_metric(void) {
    papikit_result *result;
    int64_t pages = PAGES;
    OK(papikit_profile(touch, &pages, "PAGE_FAULTS,TASK_CLOCK", NULL, &result));
    papikit_metric *metric = NEW(papikit_metric);
    PASS(metric, papikit_result_metric(result, 0, metric));
    SAME(metric->name, "PAGE_FAULTS_per_second");
    SAME(metric->event, "PAGE_FAULTS");
    papikit_result_free(result);
}

static void compare(const papikit_result *once, const papikit_result *twice) {
    papikit_compare_options *options = NEW(papikit_compare_options);
    options->fail_over = "PAGE_FAULTS=10";
    papikit_comparison *comparison;
    PASS(options, papikit_compare(once, twice, options, &comparison));

    papikit_change *change = NEW(papikit_change);
    PASS(change, papikit_comparison_change(comparison, 0, change));
    CHECK(change->failed == 1 && fabs(change->percent - 100) < 1 && change->limit == 10);
    papikit_comparison_free(comparison);
}

static int32_t name_everything(void *name, uint64_t address, const char **function,
                               const char **module) {
    (void)address;
    *function = *module = name;
    return 1;
}

static void find_hotspots(void) {
    papikit_hotspots_options *options = NEW(papikit_hotspots_options);
    options->context = "everything";
    options->symbolizer = name_everything;
    PASS(options, papikit_hotspots_start(NULL, options));
    spin(100000);
    papikit_result *result;
    OK(papikit_hotspots_stop(&result));

    papikit_hotspot *hotspot = NEW(papikit_hotspot);
    PASS(hotspot, papikit_result_hotspot(result, 0, hotspot));
    SAME(hotspot->function, "everything");
    CHECK(hotspot->share == 1);
    papikit_result_free(result);
}

static void describe_the_machine(void) {
    papikit_event_info *event = NEW(papikit_event_info);
    PASS(event, papikit_event_describe("page-faults", NULL, event));
    CHECK(event->event == PAPIKIT_PAGE_FAULTS && event->status == PAPIKIT_OK);
    SAME(event->reason, "");

    papikit_component_info *component = NEW(papikit_component_info);
    PASS(component, papikit_component_describe(0, component));
    SAME(component->name, "perf_event");
    CHECK(component->disabled_reason);

    papikit_machine_info *machine = NEW(papikit_machine_info);
    PASS(machine, papikit_machine_describe(machine));
    CHECK(machine->cpus >= sysconf(_SC_NPROCESSORS_ONLN) && strchr(machine->libpapi_version, '.'));
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    SAME(PAPIKIT_VERSION, "1.0.0");
    guard_bytes = strtoul(argv[1], NULL, 10);
    count_with_a_set();
    papikit_result *once = sample(PAGES), *twice = sample(2 * PAGES);
    read_a_sample(once);
    read_a_metric();
    compare(once, twice);
    find_hotspots();
    describe_the_machine();
    check_guards();
    papikit_result_free(once);
    papikit_result_free(twice);
    return 0;
}
