/* The process meter is one counter list on all threads, which keeps running for the regions in the
 * scope `process`. A running set has a view of it: a list whose only group copies its readings. */
#include "count.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* In memory that forked children share, since the meter counts them too. */
typedef struct meter_activity {
    atomic_uint open_views, views_begun;
} meter_activity;

typedef struct process_meter {
    pk_counter_list *list;
    pk_target target;
    meter_activity *activity;
    size_t holders;
    pk_counter as_opened[];
} process_meter;

typedef struct meter_view {
    pk_group group;
    process_meter *meter;
    pk_counter_list *list;
    unsigned begun_by_ancestors; /* as of its start */
} meter_view;

/* Guarded by PK_LOCK_PROCESS_METER, as is every meter. */
static process_meter *current_meter;
static size_t views_in_process;
static _Thread_local size_t views_on_thread;

/* The meters of the nearest processes that this one was forked from. Only a fork changes these. */
enum { MAX_ANCESTORS = 8 };
static const meter_activity *ancestor_meters[MAX_ANCESTORS];
static size_t ancestor_count;

static void let_go_of_meter(process_meter *meter) {
    if (!meter || --meter->holders)
        return;
    pk_counter_list_close(meter->list, false);
    munmap(meter->activity, sizeof *meter->activity);
    free(meter);
}

static void retire_current_meter(void) {
    let_go_of_meter(current_meter);
    current_meter = NULL;
}

void pk_close_process_meter(void) {
    pk_lock(PK_LOCK_PROCESS_METER);
    if (!views_in_process)
        retire_current_meter();
    pk_unlock(PK_LOCK_PROCESS_METER);
}

/* Takes ownership of the list, and starts it. */
static int32_t install_meter(pk_counter_list *list, const pk_target *target) {
    process_meter *meter = malloc(sizeof *meter + list->count * sizeof(pk_counter));
    meter_activity *activity = mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (!meter || activity == MAP_FAILED) {
        if (activity != MAP_FAILED)
            munmap(activity, sizeof *activity);
        free(meter);
        pk_counter_list_close(list, false);
        return pk_out_of_memory();
    }
    *meter = (process_meter){list, *target, activity, 1};
    memcpy(meter->as_opened, list->counters, list->count * sizeof(pk_counter));
    current_meter = meter;
    if (!pk_counter_list_start(list) && !pk_counter_list_read(list))
        return PAPIKIT_OK;
    retire_current_meter();
    return PAPIKIT_ECLOST;
}

static bool meter_serves(const process_meter *meter, const pk_target *target,
                         const pk_counter *requests, size_t count) {
    if (!meter || meter->list->count != count || meter->target.multiplex != target->multiplex ||
        meter->target.descendants != target->descendants)
        return false;
    for (size_t i = 0; i < count; i++)
        if (meter->as_opened[i].event != requests[i].event ||
            meter->as_opened[i].asked != requests[i].asked)
            return false;
    return true;
}

/* Adding up two views that overlap in time would count the same work twice. */
static void mark_as_overlapping(const meter_view *view) {
    for (size_t i = 0; i < view->list->count; i++) {
        pk_counter *counter = &view->list->counters[i];
        if (counter->quality != PAPIKIT_QUALITY_EXACT)
            continue;
        counter->quality = PAPIKIT_QUALITY_ESTIMATED;
        counter->reason = "a region in the scope process was open on another thread or in a parent "
                          "process, and has counted the same work";
    }
}

static unsigned views_begun_by_ancestors(void) {
    unsigned begun = 0;
    for (size_t i = 0; i < ancestor_count; i++)
        begun += ancestor_meters[i]->views_begun;
    return begun;
}

static bool an_ancestor_is_counting(void) {
    for (size_t i = 0; i < ancestor_count; i++)
        if (ancestor_meters[i]->open_views)
            return true;
    return false;
}

static void copy_from_meter(const meter_view *view, pk_reading *readings) {
    pk_counter_list *real = view->meter->list;
    for (size_t i = 0; i < real->count; i++) {
        readings[i] = real->readings[i];
        if (real->counters[i].quality != PAPIKIT_QUALITY_EXACT)
            view->list->counters[i] = real->counters[i];
        /* rusage marks single readings as estimated, so that must not outlast the call. */
        if (real->counters[i].source == PAPIKIT_SOURCE_RUSAGE)
            real->counters[i] = view->meter->as_opened[i];
    }
}

static int32_t view_read(pk_group *group, pk_reading *readings) {
    const meter_view *view = (const meter_view *)group;
    pk_lock(PK_LOCK_PROCESS_METER);
    int32_t status = pk_counter_list_read(view->meter->list);
    if (!status)
        copy_from_meter(view, readings);
    else if (view->meter == current_meter)
        retire_current_meter();
    pk_unlock(PK_LOCK_PROCESS_METER);
    if (views_begun_by_ancestors() != view->begun_by_ancestors)
        mark_as_overlapping(view);
    return status;
}

static void view_close(pk_group *group, bool inherited) {
    meter_view *view = (meter_view *)group;
    if (!inherited) {
        pk_lock(PK_LOCK_PROCESS_METER);
        view->meter->activity->open_views--;
        views_in_process--;
        views_on_thread--;
        let_go_of_meter(view->meter);
        pk_unlock(PK_LOCK_PROCESS_METER);
    }
    free(view);
}

static int32_t view_current_meter(pk_counter_list **opened) {
    static const pk_source copying = {
        .start = view_read, .read = view_read, .stop = view_read, .close = view_close};
    process_meter *meter = current_meter;
    pk_counter_list *list = pk_counter_list_allocate(meter->list->count);
    meter_view *view = malloc(sizeof *view);
    if (!list || !view) {
        free(list);
        free(view);
        return pk_out_of_memory();
    }
    *view = (meter_view){{.source = &copying}, meter, list, views_begun_by_ancestors()};
    memcpy(list->counters, meter->as_opened, list->count * sizeof(pk_counter));
    list->groups[list->group_count++] = &view->group;
    list->granted = meter->list->granted;
    /* The call that began first is the process's exact count, and stays so. */
    if (views_in_process > views_on_thread || an_ancestor_is_counting())
        mark_as_overlapping(view);
    meter->holders++;
    meter->activity->open_views++;
    meter->activity->views_begun++;
    views_in_process++;
    views_on_thread++;
    *opened = list;
    return PAPIKIT_OK;
}

/* The start will fail on any other refusal, and the next one should try again. */
static bool is_worth_keeping(const pk_counter_list *list) {
    for (size_t i = 0; i < list->count; i++)
        if (list->counters[i].status && !pk_is_skippable(list->counters[i].status))
            return false;
    return true;
}

static int32_t open_view(const pk_target *target, const pk_counter *requests, size_t count,
                         pk_counter_list **opened) {
    if (meter_serves(current_meter, target, requests, count))
        return view_current_meter(opened);
    retire_current_meter();
    pk_counter_list *list;
    int32_t status = pk_counter_list_open(target, requests, count, &list);
    if (status)
        return status;
    if (!is_worth_keeping(list)) {
        *opened = list;
        return PAPIKIT_OK;
    }
    status = install_meter(list, target);
    return status ? status : view_current_meter(opened);
}

int32_t pk_view_process_meter(const pk_target *target, const pk_counter *requests, size_t count,
                              pk_counter_list **opened) {
    pk_lock(PK_LOCK_PROCESS_METER);
    int32_t status = open_view(target, requests, count, opened);
    pk_unlock(PK_LOCK_PROCESS_METER);
    return status;
}

bool pk_ask_process_meter(const pk_target *target, pk_counter *counters, size_t count) {
    pk_lock(PK_LOCK_PROCESS_METER);
    const process_meter *meter = current_meter;
    bool serves = meter_serves(meter, target, counters, count);
    if (serves)
        memcpy(counters, meter->as_opened, count * sizeof *counters);
    pk_unlock(PK_LOCK_PROCESS_METER);
    return serves;
}

pk_losses pk_process_meter_losses(void) {
    pk_lock(PK_LOCK_PROCESS_METER);
    pk_losses losses = pk_counter_list_losses(current_meter ? current_meter->list : NULL);
    pk_unlock(PK_LOCK_PROCESS_METER);
    return losses;
}

void pk_process_meter_forked(void) {
    process_meter *meter = current_meter;
    current_meter = NULL;
    views_in_process = views_on_thread = 0;
    if (!meter)
        return;
    if (ancestor_count == MAX_ANCESTORS)
        memmove(ancestor_meters, ancestor_meters + 1, --ancestor_count * sizeof(void *));
    ancestor_meters[ancestor_count++] = meter->activity;
    pk_counter_list_close(meter->list, true);
    free(meter);
}
