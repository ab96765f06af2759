/* Go times a benchmark's whole function, unless that calls ResetTimer. Natively the setup is spread
 * over a second's iterations, but in our short run it can be most of the time. The slope between
 * two iteration counts is free of it. */
#include "bench.h"

enum { ENOUGH_ITERATIONS = 10 }; /* between the runs. Over fewer, the slope magnifies noise */

/* Shares of a time. */
static const double least_work = 0.2, most_setup = 0.05;

static bool has_count(const timings *found, long long count) {
    PK_EACH (const pk_entry, entry, found->by_name.entries)
        if (fabs(PK_AT(timing, entry->items, 0).iterations - (double)count) < 1)
            return true;
    return false;
}

long long unused_iteration_count(const timings *found) {
    long long count = 2; /* With 1, Go would report the call that warms the benchmark up. */
    while (has_count(found, count))
        count++;
    return count;
}

static void take_slope(timing *full, const timing *brief) {
    double many = full->iterations, few = brief->iterations, more = many - few;
    double slope = more ? (full->ns * many - brief->ns * few) / more : 0;
    if (more >= ENOUGH_ITERATIONS)
        full->bytes = (full->bytes * many - brief->bytes * few) / more;
    if (more >= ENOUGH_ITERATIONS && slope >= least_work * full->ns)
        full->ns = slope;
    else if (slope < (1 - most_setup) * full->ns)
        full->doubt = "its count includes setup that hides its iterations: call b.ResetTimer() "
                      "after the setup, or give more iterations, as with -benchtime=10000x";
}

void take_out_setup(timings *found, const timings *brief) {
    PK_EACH (pk_entry, entry, found->by_name.entries)
        take_slope(entry->items.items, timing_of(brief, entry->key));
}
