/* The meter is the one list of open counters that all of a thread's sets read. It is rebuilt when a
 * set needs an event that it lacks, stops with its last set, and stays open for the next. A set
 * that multiplexes or counts beyond its thread opens a list of its own instead. */
#include "count.h"

#include <stdlib.h>

static const char lost_reason[] = "the counters were lost: libpapi was shut down, their "
                                  "descriptors were closed, or the process they watched is gone";

int32_t pk_fail_lost(void) {
    return pk_fail(PAPIKIT_ECLOST, "%s", lost_reason);
}

static PK_COLD void follow_counter(const pk_set *set, pk_member *member) {
    const pk_counter_list *list = set->list;
    if (member->counter.by_kind)
        pk_take_parts(set, member);
    if (member->switched && list->counters[member->slot].quality == PAPIKIT_QUALITY_EXACT)
        return;
    member->counter = list->counters[member->slot];
    if (member->counter.level)
        member->counted = list->readings[member->slot];
}

/* Brings the set's counts up to its list's latest readings. */
PK_INLINE void take_readings(pk_set *set) {
    const pk_counter_list *list = set->list;
    for (pk_member *member = set->members; member < set->members + set->count; member++) {
        if (member->slot < 0)
            continue;
        if (set->at_origin)
            member->base = list->origin[member->slot];
        if (PK_UNLIKELY(set->away))
            member->base = pk_minus(list->readings[member->slot], member->counted);
        member->counted = pk_minus(list->readings[member->slot], member->base);
        const pk_counter *counter = &list->counters[member->slot];
        if (PK_UNLIKELY(counter->level || counter->by_kind ||
                        counter->quality != member->counter.quality))
            follow_counter(set, member);
    }
    set->at_origin = false;
}

/* Closes a list that failed. Its sets count nothing more, but run until they are stopped. */
static PK_COLD int32_t lose_list(pk_thread *thread, pk_counter_list *list) {
    for (pk_set *set = thread->running; set; set = set->next) {
        if (set->list != list)
            continue;
        set->list = NULL;
        set->lost = true;
        for (pk_member *member = set->members; member < set->members + set->count; member++) {
            if (member->slot >= 0) {
                member->counter.quality = PAPIKIT_QUALITY_NOT_COUNTED;
                member->counter.reason = lost_reason;
            }
        }
    }
    if (list == thread->meter) {
        thread->meter = NULL;
        thread->meter_users = 0;
    }
    pk_counter_list_close(list, false);
    return PAPIKIT_ECLOST;
}

static int32_t slot_of(const pk_counter_list *list, const pk_counter *wanted) {
    for (size_t i = 0; list && i < list->count; i++) {
        const pk_counter *counter = &list->counters[i];
        if (counter->event == wanted->event && counter->asked == wanted->asked && counter->source)
            return (int32_t)i;
    }
    return -1;
}

/* Stops the meter while other events are tried, since the trial may need its hardware counters, or
 * libpapi's one running set. The running sets miss only papikit's own work. */
static void pause_meter(pk_thread *thread) {
    if (thread->meter_users && pk_counter_list_stop(thread->meter))
        lose_list(thread, thread->meter);
    for (pk_set *set = thread->running; thread->meter && set; set = set->next)
        if (set->list == thread->meter)
            take_readings(set);
}

/* Carries the running sets over to `list`, which has all their events, and starts it. */
static void resume_meter(pk_thread *thread, pk_counter_list *list) {
    pk_counter_list *old = thread->meter;
    for (pk_set *set = thread->running; old && set; set = set->next)
        if (set->list == old)
            set->list = list;
    thread->meter = list;
    if (old != list) {
        pk_counter_list_close(old, false);
        thread->warm = false;
    }
    if (!list || !thread->meter_users)
        return;
    if (pk_counter_list_start(list)) {
        lose_list(thread, list);
        return;
    }
    for (pk_set *set = thread->running; set; set = set->next) {
        for (size_t i = 0; set->list == list && i < set->count; i++) {
            pk_member *member = &set->members[i];
            member->slot = member->slot < 0 ? -1 : slot_of(list, &member->counter);
            if (member->slot >= 0)
                member->base = pk_minus(list->origin[member->slot], member->counted);
        }
        if (set->list == list && list->by_kind)
            pk_mark_parts(set);
    }
}

void pk_meter_close_if_idle(pk_thread *thread) {
    if (thread->meter_users)
        return;
    pk_counter_list_close(thread->meter, false);
    thread->meter = NULL;
}

static bool meter_has_all(const pk_thread *thread, const pk_counter *counters, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slot_of(thread->meter, &counters[i]) < 0)
            return false;
    return true;
}

static bool meter_has_hardware(const pk_thread *thread) {
    for (size_t i = 0; i < thread->meter->count; i++)
        if (thread->meter->counters[i].hardware)
            return true;
    return false;
}

int32_t pk_meter_try(pk_thread *thread, const pk_target *target, pk_counter *counters,
                     size_t count) {
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    bool on_meter = pk_is_own_thread(target);
    if (on_meter && meter_has_all(thread, counters, count)) {
        for (size_t i = 0; i < count; i++)
            counters[i] = thread->meter->counters[slot_of(thread->meter, &counters[i])];
        return PAPIKIT_OK;
    }

    PK_DEFER_CANCEL;
    /* Another process's counters need not fit beside this thread's. */
    bool pauses = on_meter || (thread->meter_users && meter_has_hardware(thread) &&
                               (target->pid || target->scope == PAPIKIT_SCOPE_COMMAND));
    if (pauses) {
        pause_meter(thread);
        pk_meter_close_if_idle(thread);
    }
    pk_counter_list *trial = NULL;
    pk_target tried = *target;
    tried.trial = !on_meter;
    status = pk_counter_list_open(&tried, counters, count, &trial);
    for (size_t i = 0; !status && i < count; i++)
        counters[i] = trial->counters[i];
    /* If no set is running, the trial becomes the meter, since a start usually follows. */
    bool keep =
        !status && on_meter && !thread->meter_users && !pk_counter_list_is_unfit_to_keep(trial);
    if (!keep)
        pk_counter_list_close(trial, false);
    if (pauses)
        resume_meter(thread, keep ? trial : thread->meter);
    return status;
}

/* Points the set's members at their counters in the list. False if it lacks any. */
PK_INLINE bool bind_members(pk_set *set, const pk_counter_list *list, bool exclusive) {
    size_t bound = 0;
    bool hardware = false;
    for (pk_member *member = set->members; member < set->members + set->count; member++) {
        member->slot = member->counter.status ? -1 : slot_of(list, &member->counter);
        if (member->slot < 0 && !member->counter.status)
            return false;
        if (member->slot >= 0) {
            member->counter = list->counters[member->slot];
            member->switched = false;
            hardware |= member->counter.hardware;
            bound++;
        }
    }
    /* A set that runs alone refuses a list with extra events if it counts hardware: reading
     * them would add to its counts, and could switch off libpapi's fast read. */
    return list && !(exclusive && hardware && bound < list->granted);
}

static void add_requests(pk_counter *requests, size_t *count, const pk_set *set, bool running) {
    for (const pk_member *member = set->members; member < set->members + set->count; member++) {
        size_t i = 0;
        while (i < *count && (requests[i].event != member->counter.event ||
                              requests[i].asked != member->counter.asked))
            i++;
        if (i < *count || member->counter.status)
            continue;
        requests[(*count)++] = member->counter;
        requests[i].carries_on = running;
        /* Two sources can count one event differently, so a running count keeps its source. */
        if (running)
            requests[i].preferred = member->counter.source;
    }
}

static int32_t fail_clash(const pk_counter *counter, const pk_counter *running, size_t count) {
    pk_text others = {0};
    for (size_t i = 0; i < count; i++)
        pk_text_printf(&others, "%s%s", i ? ", " : "", running[i].event->name);
    int32_t status = pk_fail(
        PAPIKIT_ECNFLCT, "cannot count %s beside this thread's running sets (%s): %s",
        counter->event->name, pk_shown(others.bytes && !others.failed ? others.bytes : "").text,
        counter->status == PAPIKIT_ECNFLCT ? counter->reason : "their source would have to change");
    free(others.bytes);
    return status;
}

/* Whether the list serves the first `kept` requests as before, and the set's as well. */
static int32_t check_list(const pk_counter_list *list, const pk_counter *requests, size_t kept,
                          pk_set *set) {
    for (size_t i = 0; i < list->count; i++) {
        const pk_counter *counter = &list->counters[i];
        bool skipped =
            i >= kept && set->flags & PAPIKIT_SKIP_UNAVAILABLE && pk_is_skippable(counter->status);
        if (kept && counter->status == PAPIKIT_ECNFLCT)
            return fail_clash(counter, requests, kept);
        if (counter->status && !skipped)
            return pk_fail_counter(counter);
        if (i < kept && counter->source != requests[i].source)
            return fail_clash(&requests[list->count - 1], requests, kept);
        for (size_t j = 0; skipped && j < set->count; j++)
            if (set->members[j].counter.event == counter->event)
                set->members[j].counter = *counter;
    }
    return PAPIKIT_OK;
}

/* Retries the events that were refused for lack of descriptors. Views of the process meter retry
 * all refused events, so that every view makes the same request. */
static void reconsider_skipped_members(pk_set *set) {
    bool shares = pk_uses_process_meter(set->flags, set->target.scope);
    for (pk_member *member = set->members; member < set->members + set->count; member++)
        if (shares || member->counter.status == PAPIKIT_EMFILE)
            member->counter.status = PAPIKIT_OK;
}

/* Opens a list for the set and for those running on `shared`, and binds the set to it. */
static int32_t open_list_for(const pk_thread *thread, pk_set *set, const pk_counter_list *shared,
                             pk_counter_list **list) {
    pk_counter *requests = calloc(set->count + (shared ? shared->count : 0), sizeof *requests);
    if (!requests)
        return pk_out_of_memory();
    size_t count = 0;
    for (const pk_set *other = thread->running; shared && other; other = other->next)
        if (other->list == shared)
            add_requests(requests, &count, other, true);
    size_t kept = count;
    reconsider_skipped_members(set);
    add_requests(requests, &count, set, false);
    *list = NULL;
    int32_t status = pk_uses_process_meter(set->flags, set->target.scope)
                         ? pk_view_process_meter(&set->target, requests, count, list)
                         : pk_counter_list_open(&set->target, requests, count, list);
    if (!status)
        status = check_list(*list, requests, kept, set);
    free(requests);
    if (status) {
        pk_counter_list_close(*list, false);
        return status;
    }
    bind_members(set, *list, false);
    return PAPIKIT_OK;
}

static PK_COLD int32_t rebuild_meter(pk_thread *thread, pk_set *set) {
    PK_DEFER_CANCEL;
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    pause_meter(thread);
    pk_meter_close_if_idle(thread);
    pk_counter_list *list;
    status = open_list_for(thread, set, thread->meter, &list);
    if (status) {
        resume_meter(thread, thread->meter);
        return status;
    }
    resume_meter(thread, list);
    return thread->meter ? PAPIKIT_OK : pk_fail_lost();
}

/* Runs the meter's code once, so that its first page faults fall outside the measurement. */
static PK_COLD int32_t warm_meter(pk_thread *thread) {
    PK_DEFER_CANCEL;
    pk_counter_list *meter = thread->meter;
    pk_touch_own_pages();
    thread->warm = true;
    thread->forks_seen = pk_forks();
    pk_read_work_of_threads(thread, meter->simulated);
    if (meter->simulated)
        return PAPIKIT_OK;
    if (thread->meter_users)
        return pk_counter_list_read(meter);
    bool lost =
        pk_counter_list_start(meter) || pk_counter_list_read(meter) || pk_counter_list_stop(meter);
    return lost ? PAPIKIT_ECLOST : PAPIKIT_OK;
}

PK_INLINE void link_set(pk_thread *thread, pk_set *set, pk_counter_list *list, bool at_origin) {
    set->list = list;
    set->at_origin = at_origin;
    set->previous = NULL;
    set->next = thread->running;
    if (set->next)
        set->next->previous = set;
    thread->running = set;
    set->began_ns = papikit_real_ns();
}

PK_INLINE void unlink_set(pk_thread *thread, pk_set *set) {
    *(set->previous ? &set->previous->next : &thread->running) = set->next;
    if (set->next)
        set->next->previous = set->previous;
    set->list = NULL;
}

static PK_COLD int32_t abandon_start(pk_thread *thread, pk_set *set) {
    pk_counter_list *list = set->list;
    unlink_set(thread, set);
    pk_end_watch_of_set(set);
    return lose_list(thread, list);
}

static PK_COLD int32_t start_own_list(pk_thread *thread, pk_set *set) {
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    pk_counter_list *list;
    status = open_list_for(thread, set, NULL, &list);
    if (status)
        return status;
    set->losses = (pk_losses){0};
    pk_watch_beyond_own_list(thread, set, list->simulated);
    pk_touch_own_pages();
    link_set(thread, set, list, true);
    pk_mark_parts(set);
    return pk_counter_list_start(list) ? abandon_start(thread, set) : PAPIKIT_OK;
}

PK_INLINE int32_t start_on_meter(pk_thread *thread, pk_set *set) {
    if (PK_UNLIKELY(!bind_members(set, thread->meter, !thread->meter_users))) {
        int32_t status = rebuild_meter(thread, set);
        if (status)
            return status;
    }
    pk_counter_list *meter = thread->meter;
    if (PK_UNLIKELY(!thread->warm || thread->forks_seen != pk_forks()) && warm_meter(thread))
        return lose_list(thread, meter);
    pk_watch_other_threads(thread, set, meter->simulated);
    bool first = thread->meter_users++ == 0;
    link_set(thread, set, meter, first);
    if (!first && PK_UNLIKELY(pk_counter_list_read(meter)))
        return abandon_start(thread, set);
    if (PK_UNLIKELY(meter->by_kind))
        pk_mark_parts(set);
    if (first)
        return PK_UNLIKELY(pk_counter_list_start(meter)) ? abandon_start(thread, set) : PAPIKIT_OK;
    for (pk_member *member = set->members; member < set->members + set->count; member++)
        if (member->slot >= 0)
            member->base = meter->readings[member->slot];
    return PAPIKIT_OK;
}

/* An idle meter stops working if libpapi is shut down, or the program starts a libpapi set of its
 * own. The failed start has closed it, so a second try builds a new one. */
static PK_COLD int32_t start_again(pk_thread *thread, pk_set *set) {
    int32_t status = pk_is_own_thread(&set->target) ? start_on_meter(thread, set) : PAPIKIT_ECLOST;
    return status == PAPIKIT_ECLOST ? pk_fail_lost() : status;
}

int32_t pk_meter_start(pk_thread *thread, pk_set *set) {
    int32_t status =
        pk_is_own_thread(&set->target) ? start_on_meter(thread, set) : start_own_list(thread, set);
    return PK_UNLIKELY(status == PAPIKIT_ECLOST) ? start_again(thread, set) : status;
}

int32_t pk_meter_read(pk_thread *thread, pk_set *set) {
    if (PK_UNLIKELY(!set->list))
        return PAPIKIT_ECLOST;
    if (PK_UNLIKELY(pk_counter_list_read(set->list)))
        return lose_list(thread, set->list);
    take_readings(set);
    return PAPIKIT_OK;
}

static PK_COLD void finish_own_list(pk_set *set) {
    if (!set->list)
        return;
    set->losses = pk_set_losses(set);
    take_readings(set);
    pk_counter_list_close(set->list, false);
}

int32_t pk_meter_stop(pk_thread *thread, pk_set *set) {
    pk_counter_list *list = set->list;
    bool shared = thread->meter_users > 1 && list == thread->meter;
    bool failed =
        !PK_UNLIKELY(!list) && (shared ? pk_counter_list_read(list) : pk_counter_list_stop(list));
    /* Before any closing, which takes tens of milliseconds for a tracepoint. */
    set->elapsed_ns = papikit_real_ns() - set->began_ns;
    if (PK_UNLIKELY(failed)) {
        lose_list(thread, list);
    } else if (PK_UNLIKELY(!list || list != thread->meter)) {
        finish_own_list(set);
    } else {
        take_readings(set);
        if (--thread->meter_users == 0 && PK_UNLIKELY(pk_counter_list_is_unfit_to_keep(list)))
            pk_meter_close_if_idle(thread);
    }
    if (PK_UNLIKELY(set->watch || !pk_is_single_threaded())) {
        pk_update_left_out(set, set->elapsed_ns);
        pk_end_watch_of_set(set);
    }
    unlink_set(thread, set);
    return set->lost ? PAPIKIT_ECLOST : PAPIKIT_OK;
}

void pk_meter_forked(pk_thread *thread) {
    for (pk_set *set = thread->running; set; set = set->next) {
        pk_end_watch_of_set(set);
        if (set->list != thread->meter)
            pk_counter_list_close(set->list, true);
    }
    pk_counter_list_close(thread->meter, true);
    thread->meter = NULL;
    thread->meter_users = 0;
    thread->running = NULL;
}
