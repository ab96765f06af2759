/* papiex's calipers. Each is a set, since they may overlap, and is reported as a region. */
#include "../base/run.h"
#include "../include/papiex.h"
#include "regions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALIPER_POINTS = 256 };

typedef struct caliper {
    papikit_set set; /* 0 unless it is running */
    char *label;
} caliper;

static _Thread_local caliper *calipers;

static caliper *caliper_at(int point) {
    if (!calipers && !pk_is_supervised())
        return NULL;
    if (!calipers && pk_watch_thread() == PAPIKIT_OK)
        calipers = calloc(CALIPER_POINTS, sizeof *calipers);
    if (calipers && point >= 1 && point <= CALIPER_POINTS)
        return &calipers[point - 1];
    pk_regions_complain(calipers ? pk_fail(PAPIKIT_EINVAL,
                                           "caliper %d was ignored: points go from "
                                           "1 to %d",
                                           point, CALIPER_POINTS)
                                 : pk_out_of_memory());
    return NULL;
}

static void retire_caliper(caliper *self) {
    if (self->set)
        papikit_set_destroy(self->set);
    self->set = 0;
    pk_recorder_release(pk_recorder_here());
}

/* Two points with one label may overlap, so they must not be summed as one region. */
static char *label_for(int point, const char *label) {
    bool given = label && *label, taken = false;
    for (size_t i = 0; given && i < CALIPER_POINTS; i++)
        taken |= calipers[i].label && strcmp(calipers[i].label, label) == 0;
    char *name;
    if (given && !taken)
        return strndup(label, PK_MAX_REGION_NAME);
    return asprintf(&name, "%.1000s%spoint %d", given ? label : "", given ? ", " : "", point) < 0
               ? NULL
               : name;
}

static int32_t start_caliper(caliper *self, const pk_recorder *recorder) {
    if (!self->label)
        return pk_out_of_memory();
    if (!recorder->tree.width)
        return pk_fail(PAPIKIT_ENOSUPP, "calipers have no event to count");
    int32_t status = pk_regions_open_set(&self->set);
    if (status)
        return status;
    return papikit_set_start(self->set);
}

void papiex_start(int point, const char *label) {
    caliper *self = caliper_at(point);
    if (!self)
        return;
    pk_recorder *recorder;
    int32_t status = self->set ? pk_fail(PAPIKIT_EISRUN, "caliper %d was started twice", point)
                               : pk_recorder_acquire(&recorder);
    if (status) {
        pk_regions_complain(status);
        return;
    }
    free(self->label);
    self->label = NULL;
    self->label = label_for(point, label);
    status = start_caliper(self, recorder);
    if (status) {
        pk_regions_complain(status);
        retire_caliper(self);
    }
}

static void record_pass(int point, bool stops) {
    caliper *self = caliper_at(point);
    pk_set *set = self ? pk_set_if_running_here(self->set) : NULL;
    if (self && !set)
        pk_regions_complain(pk_fail(PAPIKIT_ENOTRUN, "caliper %d was not running", point));
    if (!set)
        return;
    bool lost = pk_meter_read(set->thread, set);
    pk_recorder *recorder = pk_recorder_here();
    pthread_mutex_lock(&recorder->lock);
    pk_region *region = pk_tree_region(&recorder->tree, NULL, self->label, PK_MAX_REGIONS);
    for (size_t i = 0; region && !lost && i < set->count; i++) {
        const pk_member *member = &set->members[i];
        pk_tally_add(&region->tallies[i], &member->counter, member->counted, member->counted);
    }
    if (region) {
        region->calls += !lost && stops;
        region->discarded += lost;
        region->elapsed_ns += lost ? 0 : pk_set_elapsed(set);
    }
    pthread_mutex_unlock(&recorder->lock);
    if (lost || !region)
        pk_regions_complain(lost ? pk_fail_lost()
                                 : pk_fail(PAPIKIT_ELIMIT, "there was no room for a caliper"));
    pk_set_zero(set);
    set->began_ns = papikit_real_ns();
    if (stops)
        retire_caliper(self);
}

void papiex_stop(int point) {
    record_pass(point, true);
}

void papiex_accum(int point) {
    record_pass(point, false);
}

static void forget_calipers(void) {
    for (size_t i = 0; calipers && i < CALIPER_POINTS; i++) {
        if (calipers[i].set)
            papikit_set_destroy(calipers[i].set);
        free(calipers[i].label);
    }
    free(calipers);
    calipers = NULL;
}

void pk_calipers_thread_exits(void) {
    for (int point = 1; calipers && point <= CALIPER_POINTS; point++)
        if (calipers[point - 1].set)
            papiex_stop(point);
    forget_calipers();
}

PK_AT_LOAD void register_caliper_handlers(void) {
    pk_register_handlers(PK_PART_CALIPERS, (pk_handlers){.thread_exits = pk_calipers_thread_exits,
                                                         .forked = forget_calipers});
}
