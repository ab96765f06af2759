/* What the tests of regions share. */
#ifndef REGION_CHECKS_H
#define REGION_CHECKS_H

#include "check.h"

static inline void pass(const char *name, int64_t pages) {
    papikit_region_begin(name);
    touch_pages(pages);
    papikit_region_end(name);
}

/* One empty call each of "PREFIX 0", "PREFIX 1" and so on. */
static inline void pass_many(const char *prefix, int count) {
    for (int i = 0; i < count; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s %d", prefix, i);
        pass(name, 0);
    }
}

static inline papikit_result *take_regions(void) {
    papikit_result *result = NULL;
    OK(papikit_regions_result(1, &result));
    return result;
}

static inline const papikit_result *region_named(const papikit_result *parent, const char *name) {
    uint64_t index = 0;
    while (strcmp(info_of(region_of(parent, index)).name, name) != 0)
        index++;
    return region_of(parent, index);
}

static inline const papikit_result *thread_of(const papikit_result *result, uint64_t index) {
    const papikit_result *thread = NULL;
    OK(papikit_result_thread(result, index, &thread));
    return thread;
}

#define EXACT(node) EQUAL(result_value(node, 0).quality, PAPIKIT_QUALITY_EXACT)
#define LACKING(node) EQUAL(result_value(node, 0).quality, PAPIKIT_QUALITY_ESTIMATED)

/* The calls that are missing from a region's path, or for "" from the totals, for this reason. */
static inline int64_t missing_calls(const papikit_result *result, const char *region,
                                    const char *reason) {
    int64_t calls = 0;
    for (uint64_t i = 0; i < info_of(result).gaps; i++) {
        papikit_gap gap = {.size = sizeof gap};
        OK(papikit_result_gap(result, i, &gap));
        CHECK(strcmp(gap.what, "call") == 0);
        CHECK(strcmp(gap.where, *gap.region ? "regions" : "totals") == 0);
        if (strcmp(gap.region, region) == 0 && strstr(gap.reason, reason))
            calls += gap.count;
    }
    return calls;
}

#define GAPS(result, count)                                                                        \
    (EQUAL(info_of(result).gaps, count), EQUAL(info_of(result).complete, (count) == 0))

#endif
