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

static bool calipers_are_on(void) {
    return calipers || pk_is_supervised();
}

static int32_t find_caliper(int point, caliper **found) {
    if (point < 1 || point > CALIPER_POINTS)
        return pk_fail(PAPIKIT_EINVAL, "caliper %d was ignored: points go from 1 to %d", point,
                       CALIPER_POINTS);
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    if (!calipers)
        calipers = calloc(CALIPER_POINTS, sizeof *calipers);
    if (!calipers)
        return pk_out_of_memory();
    *found = &calipers[point - 1];
    return PAPIKIT_OK;
}

static void retire_caliper(caliper *self) {
    if (self->set)
        papikit_set_destroy(self->set);
    self->set = 0;
    pk_recorder_release(pk_recorder_here());
}

static bool another_point_has(int point, const char *label) {
    for (int i = 0; calipers && i < CALIPER_POINTS; i++)
        if (i + 1 != point && calipers[i].label && strcmp(calipers[i].label, label) == 0)
            return true;
    return false;
}

typedef struct caliper_name {
    char text[PK_MAX_REGION_NAME + 1];
} caliper_name;

/* Two points with one label may overlap, so they must not be summed as one region. */
static caliper_name name_caliper(int point, const char *label) {
    caliper_name name;
    if (!label || !*label)
        snprintf(name.text, sizeof name.text, "point %d", point);
    else if (another_point_has(point, label))
        snprintf(name.text, sizeof name.text, "%.1000s, point %d", label, point);
    else
        snprintf(name.text, sizeof name.text, "%.*s", PK_MAX_REGION_NAME, label);
    return name;
}

static int32_t start_counters(caliper *self, const pk_recorder *recorder, const char *name) {
    free(self->label);
    self->label = strdup(name);
    if (!self->label)
        return pk_out_of_memory();
    if (!recorder->tree.width)
        return pk_fail(PAPIKIT_ENOSUPP, "calipers have no event to count");
    int32_t status = pk_regions_open_set(&self->set);
    if (status)
        return status;
    return papikit_set_start(self->set);
}

/* On a failure, sets the message and returns why the pass is lost. */
static pk_cause start_caliper(int point, const char *name) {
    caliper *self;
    int32_t status = find_caliper(point, &self);
    if (status)
        return status == PAPIKIT_EINVAL ? PK_LOST_CALIPER_MISUSED : PK_LOST_NO_MEMORY;
    if (self->set) {
        pk_set_message("caliper %d was started twice", point);
        return PK_LOST_CALIPER_MISUSED;
    }
    pk_recorder *recorder;
    status = pk_recorder_acquire(&recorder);
    if (status)
        return pk_cause_of(status);
    status = start_counters(self, recorder, name);
    if (status) {
        retire_caliper(self);
        return pk_cause_of(status);
    }
    return PK_NOT_LOST;
}

void papiex_start(int point, const char *label) {
    if (!calipers_are_on())
        return;
    caliper_name name = name_caliper(point, label);
    pk_cause cause = start_caliper(point, name.text);
    if (!cause)
        return;
    pk_regions_complain(PAPIKIT_OK);
    pk_regions_refuse(NULL, pk_region_hash(NULL, name.text), (pk_loss){1, cause});
}

static bool add_pass_counts(pk_recorder *recorder, pk_region *region, const pk_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        const pk_member *member = &set->members[i];
        recorder->call[i] =
            (pk_tally){pk_origin_of(&member->counter), member->counted, member->counted};
    }
    return pk_region_add(&recorder->tree, region, recorder->call);
}

/* Adds the pass to the caliper's region, or records its loss. The caller holds the recorder's lock.
 */
static int32_t add_pass(pk_recorder *recorder, const char *label, const pk_set *set, bool stops) {
    pk_tree *tree = &recorder->tree;
    pk_region *region = pk_tree_region(tree, NULL, label, PK_MAX_REGIONS);
    if (!region) {
        pk_cause cause = tree->count >= PK_MAX_REGIONS ? PK_LOST_TOO_MANY : PK_LOST_NO_MEMORY;
        pk_tree_refuse(tree, NULL, pk_region_hash(NULL, label), (pk_loss){stops, cause});
        return pk_fail(PAPIKIT_ELIMIT, "there was no room for a caliper");
    }
    if (set->lost) {
        pk_loss_add(&region->discarded, (pk_loss){stops, PK_LOST_COUNTERS});
        return pk_fail_lost();
    }
    if (!add_pass_counts(recorder, region, set)) {
        pk_loss_add(&region->discarded, (pk_loss){stops, PK_LOST_NO_MEMORY});
        return pk_out_of_memory();
    }
    region->calls += stops;
    region->elapsed_ns += pk_set_elapsed(set);
    return PAPIKIT_OK;
}

static int32_t record_pass(int point, bool stops) {
    caliper *self;
    int32_t status = find_caliper(point, &self);
    if (status)
        return status;
    pk_set *set = pk_set_if_running_here(self->set);
    if (!set)
        return pk_fail(PAPIKIT_ENOTRUN, "caliper %d was not running", point);
    pk_meter_read(set->thread, set);
    pk_recorder *recorder = pk_recorder_here();
    pthread_mutex_lock(&recorder->lock);
    status = add_pass(recorder, self->label, set, stops);
    pthread_mutex_unlock(&recorder->lock);
    pk_set_zero(set);
    set->began_ns = papikit_real_ns();
    if (stops)
        retire_caliper(self);
    return status;
}

static void end_pass(int point, bool stops) {
    int32_t status = calipers_are_on() ? record_pass(point, stops) : PAPIKIT_OK;
    if (status)
        pk_regions_complain(status);
}

void papiex_stop(int point) {
    end_pass(point, true);
}

void papiex_accum(int point) {
    end_pass(point, false);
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
