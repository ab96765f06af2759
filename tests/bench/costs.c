/* The C interface's costs beside raw libpapi's. Prints NAME, papikit's ns and libpapi's ns. */
#include "check.h"

#include <dlfcn.h>

enum { BATCH = 300, BUDGET_MS = 4000 };

static const char *events;
static int64_t counts[8];
static papikit_set outer;

static void read_once(void) {
    papikit_set_read(outer, counts, 8);
}

static void accum_once(void) {
    papikit_set_accum(outer, counts, 8);
}

static void whole_scope(void) {
    papikit_set set;
    OK(papikit_set_open(events, NULL, &set) | papikit_set_start(set) |
       papikit_set_stop(set, counts, 8) | papikit_set_destroy(set));
}

static void region(void) {
    papikit_region_begin("region");
    papikit_region_end("region");
}

static struct cost {
    const char *name, *raw;
    void (*step)(void);
    double raw_calls;
    enum { ALONE, IN_A_SET, IN_A_REGION } place;
    double ours, theirs;
} costs[] = {
    {"read", "read", read_once, 1, IN_A_SET, 1e9, 1e9},
    {"accum", "accum", accum_once, 1, IN_A_SET, 1e9, 1e9},
    {"scope", "start-stop", whole_scope, 1, ALONE, 1e9, 1e9},
    {"nested scope", "read", whole_scope, 2, IN_A_SET, 1e9, 1e9},
    {"nested region", "read", region, 2, IN_A_REGION, 1e9, 1e9},
    {"region", "start-stop", region, 1, ALONE, 1e9, 1e9},
};

static double time_batch(const struct cost *cost) {
    if (cost->place != ALONE)
        OK(cost->place == IN_A_SET ? papikit_set_start(outer) : papikit_region_begin("outer"));
    cost->step();
    int64_t began = papikit_real_ns();
    for (int i = 0; i < BATCH; i++)
        cost->step();
    double each = (double)(papikit_real_ns() - began) / BATCH;
    if (cost->place != ALONE)
        OK(cost->place == IN_A_SET ? papikit_set_stop(outer, NULL, 0)
                                   : papikit_region_end("outer"));
    return each;
}

static int time_regions_off(void) {
    double best = 1e9;
    for (int round = 0; round < 50; round++) {
        int64_t began = papikit_real_ns();
        for (int i = 0; i < 100000; i++) {
            papikit_region_begin("region");
            papikit_region_end("region");
        }
        double each = (double)(papikit_real_ns() - began) / 100000;
        best = each < best ? each : best;
    }
    printf("%.2f\n", best);
    return 0;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return time_regions_off();
    double (*raw_papi_ns)(const char *, const char *, int64_t);
    *(void **)&raw_papi_ns = dlsym(dlopen(argv[2], RTLD_NOW), "raw_papi_ns");
    events = argv[1];
    outer = open_set(events);
    OK(papikit_regions_configure(events, NULL));
    const struct cost *end = costs + sizeof costs / sizeof *costs;
    for (int64_t stop_at = papikit_real_ns() + BUDGET_MS * 1000000LL;
         papikit_real_ns() < stop_at;) {
        for (struct cost *cost = costs; cost < end; cost++) {
            double theirs = cost->raw_calls * raw_papi_ns(events, cost->raw, BATCH),
                   ours = time_batch(cost);
            cost->theirs = theirs < cost->theirs ? theirs : cost->theirs;
            cost->ours = ours < cost->ours ? ours : cost->ours;
        }
    }
    for (const struct cost *cost = costs; cost < end; cost++)
        printf("%s\t%.1f\t%.1f\n", cost->name, cost->ours, cost->theirs);
    return 0;
}
