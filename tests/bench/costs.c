/* The C interface's costs beside raw libpapi's. Prints NAME, papikit's ns and libpapi's ns. */
#include "check.h"

#include <dlfcn.h>

enum { BATCH = 300, BUDGET_MS = 4000, MAX_ROUNDS = 1000 };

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

static const struct cost {
    const char *name, *raw;
    void (*step)(void);
    double raw_calls;
    enum { ALONE, IN_A_SET, IN_A_REGION } place;
} costs[] = {
    {"read", "read", read_once, 1, IN_A_SET},
    {"accum", "accum", accum_once, 1, IN_A_SET},
    {"scope", "start-stop", whole_scope, 1, ALONE},
    {"nested scope", "read", whole_scope, 2, IN_A_SET},
    {"nested region", "read", region, 2, IN_A_REGION},
    {"region", "start-stop", region, 1, ALONE},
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

typedef struct pair {
    double ours, theirs;
} pair;

static int by_ratio(const void *left, const void *right) {
    const pair *a = left, *b = right;
    return (a->ours * b->theirs > b->ours * a->theirs) -
           (a->ours * b->theirs < b->ours * a->theirs);
}

/* The round with the median ratio, which a change in the machine's speed does not move. */
static void print_median(const char *name, pair *rounds, size_t count) {
    qsort(rounds, count, sizeof *rounds, by_ratio);
    printf("%s\t%.2f\t%.2f\n", name, rounds[count / 2].ours, rounds[count / 2].theirs);
}

/* Beside two calls into the library that do nothing. */
static int time_regions_off(void) {
    enum { TIMES = 100000 };
    pair best = {1e9, 1e9};
    for (int round = 0; round < 200; round++) {
        int64_t began = papikit_real_ns();
        for (int i = 0; i < TIMES; i++) {
            papikit_region_begin("region");
            papikit_region_end("region");
        }
        int64_t middle = papikit_real_ns();
        for (int i = 0; i < TIMES; i++) {
            papikit_version();
            papikit_version();
        }
        pair now = {(double)(middle - began) / TIMES, (double)(papikit_real_ns() - middle) / TIMES};
        best = now.ours < best.ours ? now : best;
    }
    print_median("off", &best, 1);
    return 0;
}

int main(int argc, char **argv) {
    enum { COSTS = sizeof costs / sizeof *costs };
    static pair rounds[COSTS][MAX_ROUNDS];
    if (argc < 3)
        return time_regions_off();
    double (*raw_papi_ns)(const char *, const char *, int64_t);
    *(void **)&raw_papi_ns = dlsym(dlopen(argv[2], RTLD_NOW), "raw_papi_ns");
    events = argv[1];
    outer = open_set(events);
    OK(papikit_regions_configure(events, NULL));
    size_t count = 0;
    for (int64_t end = papikit_real_ns() + BUDGET_MS * 1000000LL;
         count < MAX_ROUNDS && papikit_real_ns() < end; count++) {
        for (size_t i = 0; i < COSTS; i++) {
            rounds[i][count].theirs = costs[i].raw_calls * raw_papi_ns(events, costs[i].raw, BATCH);
            rounds[i][count].ours = time_batch(&costs[i]);
        }
    }
    for (size_t i = 0; i < COSTS; i++)
        print_median(costs[i].name, rounds[i], count);
    return 0;
}
