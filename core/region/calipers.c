/* papiex's calipers. Each is a set, since they may overlap, and is reported as a region. */
#include "../include/papiex.h"
#include "../os/run.h"
#include "exclusion.h"
#include "journal/journal.h"
#include "regions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(PAPIEX_MAX_CALIPERS == PK_CALIPER_POINTS, "papiex.h gives the limit");

typedef struct caliper {
    papikit_set set; /* 0 unless it is running */
    char *label;
    pk_region *open; /* its region while it runs, if there was room for one */
} caliper;

static _Thread_local caliper *calipers;

static bool calipers_are_on(void) {
    return calipers || pk_is_supervised();
}

/* A program that cleared its environment has turned its calipers off without meaning to. */
static PK_COLD void look_for_lost_run(void) {
    static atomic_bool has_looked;
    if (!has_looked && !atomic_exchange(&has_looked, true))
        pk_tell_command_of_lost_regions();
}

static int32_t find_caliper(int point, caliper **found) {
    if (point < 1 || point > PK_CALIPER_POINTS)
        return pk_fail(PAPIKIT_EINVAL, "caliper %d was ignored: points go from 1 to %d", point,
                       PK_CALIPER_POINTS);
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    if (!calipers)
        calipers = calloc(PK_CALIPER_POINTS, sizeof *calipers);
    if (!calipers)
        return pk_out_of_memory();
    *found = &calipers[point - 1];
    return PAPIKIT_OK;
}

/* Marks the caliper's region, so that a death leaves a gap. */
static void mark_running(caliper *self, pk_region_thread *thread, bool running) {
    pk_exclusion exclusion = pk_begin_exclusion(thread->set);
    pthread_mutex_lock(&thread->lock);
    pk_region *region =
        running ? pk_tree_region(&thread->tree, NULL, self->label, PK_MAX_REGIONS) : self->open;
    if (region) {
        region->open += running ? 1 : -1;
        pk_journal_region(&thread->tree, region);
    }
    self->open = running ? region : NULL;
    pthread_mutex_unlock(&thread->lock);
    pk_end_exclusion(exclusion);
}

static void retire_caliper(caliper *self) {
    if (self->set)
        papikit_set_destroy(self->set);
    self->set = 0;
    if (self->open)
        mark_running(self, pk_region_thread_here(), false);
    pk_region_thread_release(pk_region_thread_here());
}

static bool another_point_has(int point, const char *label) {
    for (int i = 0; calipers && i < PK_CALIPER_POINTS; i++)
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

static int32_t start_counters(caliper *self, pk_region_thread *thread, const char *name) {
    free(self->label);
    self->label = strdup(name);
    if (!self->label)
        return pk_out_of_memory();
    if (!thread->tree.width)
        return pk_fail(PAPIKIT_ENOSUPP, "calipers have no event to count");
    int32_t status = pk_regions_open_set(&self->set);
    if (status)
        return status;
    mark_running(self, thread, true);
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
    pk_region_thread *thread;
    status = pk_region_thread_acquire(&thread);
    if (status)
        return pk_cause_of(status);
    status = start_counters(self, thread, name);
    if (status) {
        retire_caliper(self);
        return pk_cause_of(status);
    }
    return PK_NOT_LOST;
}

void papiex_start(int point, const char *label) {
    if (pk_leader()) {
        pk_leader()->caliper_start(point, label);
        return;
    }
    if (!calipers_are_on()) {
        look_for_lost_run();
        return;
    }
    caliper_name name = name_caliper(point, label);
    pk_cause cause = start_caliper(point, name.text);
    if (!cause)
        return;
    pk_regions_complain(PAPIKIT_OK);
    pk_regions_refuse(NULL, pk_region_hash(NULL, name.text), (pk_loss){1, cause});
}

static bool add_pass_counts(pk_region_thread *thread, pk_region *region, const pk_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        const pk_member *member = &set->members[i];
        thread->call[i] =
            (pk_accumulator){pk_origin_of(&member->counter), member->counted, member->counted};
    }
    return pk_region_add(&thread->tree, region, thread->call);
}

static int32_t add_to_region(pk_region_thread *thread, pk_region *region, const pk_set *set,
                             bool stops) {
    if (set->lost) {
        pk_loss_add(&region->discarded, (pk_loss){stops, PK_LOST_COUNTERS});
        return pk_fail_lost();
    }
    if (!add_pass_counts(thread, region, set)) {
        pk_loss_add(&region->discarded, (pk_loss){stops, PK_LOST_NO_MEMORY});
        return pk_out_of_memory();
    }
    region->calls += stops;
    region->elapsed_ns += pk_set_elapsed(set);
    return PAPIKIT_OK;
}

/* Adds the pass to the caliper's region, or records its loss, under the thread's lock. */
static int32_t add_pass(pk_region_thread *thread, caliper *self, const pk_set *set, bool stops) {
    pk_tree *tree = &thread->tree;
    pk_region *region = pk_tree_region(tree, NULL, self->label, PK_MAX_REGIONS);
    if (!region) {
        pk_cause cause = tree->count >= PK_MAX_REGIONS ? PK_LOST_TOO_MANY : PK_LOST_NO_MEMORY;
        uint64_t hash = pk_region_hash(NULL, self->label);
        pk_tree_refuse(tree, NULL, hash, (pk_loss){stops, cause});
        pk_journal_refusal(tree, NULL, hash);
        return pk_fail(PAPIKIT_ELIMIT, "there was no room for a caliper");
    }
    int32_t status = add_to_region(thread, region, set, stops);
    if (stops && self->open) {
        region->open--;
        self->open = NULL;
    }
    pk_journal_region(tree, region);
    return status;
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
    pk_exclusion exclusion = {pk_correctable_counters(set), papikit_real_ns()};
    pk_region_thread *thread = pk_region_thread_here();
    pthread_mutex_lock(&thread->lock);
    status = add_pass(thread, self, set, stops);
    pthread_mutex_unlock(&thread->lock);
    pk_end_exclusion(exclusion);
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
    if (pk_leader())
        pk_leader()->caliper_stop(point);
    else
        end_pass(point, true);
}

void papiex_accum(int point) {
    if (pk_leader())
        pk_leader()->caliper_accum(point);
    else
        end_pass(point, false);
}

static void forget_calipers(void) {
    for (size_t i = 0; calipers && i < PK_CALIPER_POINTS; i++) {
        if (calipers[i].set)
            papikit_set_destroy(calipers[i].set);
        free(calipers[i].label);
    }
    free(calipers);
    calipers = NULL;
}

void pk_calipers_thread_exits(void) {
    for (int point = 1; calipers && point <= PK_CALIPER_POINTS; point++)
        if (calipers[point - 1].set)
            papiex_stop(point);
    forget_calipers();
}

PK_AT_LOAD void register_caliper_handlers(void) {
    pk_register_handlers(PK_PART_CALIPERS, (pk_handlers){.thread_exits = pk_calipers_thread_exits,
                                                         .forked = forget_calipers});
}
