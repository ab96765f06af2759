/* Making sets, and choosing their events. */
#include "count.h"

#include <stdlib.h>
#include <string.h>

static const char default_events[] = "TOT_INS,TOT_CYC,BR_INS,BR_MSP,TASK_CLOCK,PAGE_FAULTS";
static const char simulated_events[] =
    "TOT_INS,TOT_CYC,REF_CYC,LD_INS,SR_INS,L1_DCM,L3_TCM,BR_INS,BR_MSP";

static int32_t reserve_members(pk_set *set, size_t count) {
    if (count <= set->capacity)
        return PAPIKIT_OK;
    pk_member *members = realloc(set->members, count * sizeof *members);
    if (!members)
        return pk_out_of_memory();
    set->members = members;
    set->capacity = count;
    return PAPIKIT_OK;
}

/* The set's events and those that are to join them. */
typedef struct candidates {
    pk_counter *counters;
    size_t count;
} candidates;

static int32_t add_candidate(candidates *list, const pk_set *set, const pk_event *event) {
    if (list->count == PK_MAX_EVENTS)
        return pk_fail(PAPIKIT_ECOUNT, "a set holds at most %d events", PK_MAX_EVENTS);
    for (size_t i = 0; i < list->count; i++)
        if (list->counters[i].event == event)
            return pk_fail(PAPIKIT_ECNFLCT, "%s is in the set already", event->name);
    pk_counter *counters = realloc(list->counters, (list->count + 1) * sizeof *counters);
    if (!counters)
        return pk_out_of_memory();
    list->counters = counters;
    pk_counter *request = &counters[list->count++];
    *request = pk_request(event, set->domain);
    if (set->flags & PK_SET_PREFERS_PERF && event->generic)
        request->preferred = PAPIKIT_SOURCE_PERF;
    return PAPIKIT_OK;
}

/* One line that names the missing default events. Consecutive events with the same reason share it.
 */
static const char *missing_note(const candidates *list) {
    pk_text note = {0};
    const char *reason = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const pk_counter *counter = &list->counters[i];
        if (counter->source)
            continue;
        if (reason && strcmp(reason, counter->reason) == 0)
            pk_text_add(&note, ", ");
        else if (reason)
            pk_text_printf(&note, " not counted: %s; ", reason);
        pk_text_add(&note, counter->event->name);
        reason = counter->reason;
    }
    if (!reason)
        return NULL;
    pk_text_printf(&note, " not counted: %s", reason);
    const char *line =
        note.failed ? "some default events do not count here" : pk_lasting("%s", note.bytes);
    free(note.bytes);
    return line;
}

/* Whether the set can do without an event that every source refused. */
static bool may_be_missing(const pk_set *set, const pk_counter *refused, bool defaults) {
    if (pk_is_skippable(refused->status))
        return defaults || set->flags & PAPIKIT_SKIP_UNAVAILABLE;
    return defaults && refused->status == PAPIKIT_ECNFLCT;
}

static int32_t check_answers(const pk_set *set, const candidates *list, bool defaults) {
    bool any_granted = false;
    for (size_t i = 0; i < list->count; i++) {
        const pk_counter *counter = &list->counters[i];
        if (counter->source)
            any_granted = true;
        else if (!may_be_missing(set, counter, defaults))
            return pk_fail_counter(counter);
    }
    if (defaults && !any_granted)
        return pk_fail_counter(&list->counters[list->count - 1]);
    return PAPIKIT_OK;
}

/* Tries the candidates together and, if they can be counted, makes them the set's events. */
static int32_t try_candidates(pk_set *set, candidates *list, bool defaults) {
    bool answered = pk_uses_process_meter(set->flags, set->target.scope) &&
                    pk_ask_process_meter(&set->target, list->counters, list->count);
    int32_t status =
        answered ? PAPIKIT_OK
                 : pk_meter_try(pk_this_thread(), &set->target, list->counters, list->count);
    if (status)
        return status;
    status = check_answers(set, list, defaults);
    if (status)
        return status;
    status = reserve_members(set, list->count);
    if (status)
        return status;
    if (defaults)
        set->note = missing_note(list);
    set->was_starved = false;
    for (size_t i = 0; i < list->count; i++)
        set->was_starved |= list->counters[i].status == PAPIKIT_EMFILE;
    set->count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->counters[i].source || !defaults)
            set->members[set->count++] = (pk_member){.counter = list->counters[i], .slot = -1};
    pk_set_zero(set);
    return PAPIKIT_OK;
}

/* Lists the set's present events, and then those in `names`. */
static int32_t list_candidates(candidates *list, const pk_set *set, const char *names) {
    for (size_t i = 0; i < set->count; i++) {
        int32_t status = add_candidate(list, set, set->members[i].counter.event);
        if (status)
            return status;
    }
    for (pk_span name; pk_next_item(&names, &name);) {
        const pk_event *event;
        int32_t status = pk_resolve_event(name, &event);
        if (status)
            return status;
        status = add_candidate(list, set, event);
        if (status)
            return status;
    }
    if (list->count <= set->count)
        return pk_fail(PAPIKIT_ENOEVNT, "the event's name is empty");
    return PAPIKIT_OK;
}

static int32_t add_events(pk_set *set, const char *names, bool defaults) {
    candidates list = {0};
    int32_t status = list_candidates(&list, set, names);
    if (!status)
        status = try_candidates(set, &list, defaults);
    free(list.counters);
    return status;
}

static int32_t create_claimed(const papikit_options *options, pk_set **set) {
    int32_t status = pk_set_allocate(options->flags & PK_SET_PRIVATE, set);
    if (status)
        return status;
    (*set)->flags = options->flags;
    (*set)->domain = options->domain;
    (*set)->target = pk_target_of(options);
    return PAPIKIT_OK;
}

int32_t papikit_set_create(const papikit_options *options, papikit_set *handle) {
    if (!handle)
        return pk_null_argument();
    *handle = 0;
    papikit_options checked;
    pk_set *set;
    int32_t status = pk_read_options(options, &checked);
    if (status)
        return status;
    status = create_claimed(&checked, &set);
    if (status)
        return status;
    *handle = set->last_handle;
    pk_set_release(set);
    return PAPIKIT_OK;
}

static int32_t copy_cached_set(pk_set *set, const pk_cached_set *cached) {
    int32_t status = reserve_members(set, cached->count);
    if (status)
        return status;
    memcpy(set->members, cached->members, cached->count * sizeof *set->members);
    set->count = cached->count;
    set->note = cached->note;
    return PAPIKIT_OK;
}

/* `chosen` is NULL for the default events. */
static int32_t add_chosen_events(pk_set *set, const char *chosen) {
    if (chosen)
        return add_events(set, chosen, false);
    return add_events(set, pk_is_simulated(&set->target) ? simulated_events : default_events, true);
}

static int32_t fill_set(pk_set *set, const char *events, const papikit_options *options) {
    const char *chosen = pk_chosen_events(events);
    if (!pk_is_own_thread(&set->target))
        return add_chosen_events(set, chosen);
    pk_thread *thread = pk_this_thread();
    const char *key = chosen ? chosen : "";
    const pk_cached_set *cached = pk_find_cached_set(thread, key, options);
    if (cached)
        return copy_cached_set(set, cached);
    int32_t status = add_chosen_events(set, chosen);
    if (status)
        return status;
    if (!set->was_starved)
        pk_cache_set(thread, key, options, set);
    return PAPIKIT_OK;
}

int32_t pk_set_open(const char *events, const papikit_options *checked, papikit_set *handle) {
    *handle = 0;
    pk_set *set;
    int32_t status = create_claimed(checked, &set);
    if (status)
        return status;
    status = fill_set(set, events, checked);
    papikit_set made = set->last_handle;
    pk_set_release(set);
    if (status) {
        papikit_set_destroy(made);
        return status;
    }
    *handle = made;
    return PAPIKIT_OK;
}

int32_t papikit_set_open(const char *events, const papikit_options *options, papikit_set *handle) {
    if (!handle)
        return pk_null_argument();
    *handle = 0;
    papikit_options checked;
    int32_t status = pk_read_options(options, &checked);
    if (status)
        return status;
    return pk_set_open(events, &checked, handle);
}

static int32_t claim_stopped(papikit_set handle, pk_set **set) {
    int32_t status = pk_set_claim(handle, set);
    if (!status && pk_set_is_running(*set))
        return pk_fail(PAPIKIT_EISRUN, "the set is running: stop it before changing its events");
    return status;
}

static int32_t fail_no_code(int32_t code) {
    return pk_fail(PAPIKIT_ENOEVNT, "no event has the number %d", code);
}

int32_t papikit_set_add_named(papikit_set handle, const char *events) {
    if (!events)
        return pk_null_argument();
    pk_set *set;
    int32_t status = claim_stopped(handle, &set);
    if (status)
        return status;
    status = add_events(set, events, false);
    pk_set_release(set);
    return status;
}

int32_t papikit_set_add(papikit_set handle, int32_t code) {
    const pk_event *event = pk_event_of(code);
    return event ? papikit_set_add_named(handle, event->name) : fail_no_code(code);
}

static size_t position_of(const pk_set *set, const char *spelling) {
    size_t index = 0;
    while (index < set->count && !pk_spells(spelling, set->members[index].counter.event->name))
        index++;
    return index;
}

int32_t papikit_set_remove_named(papikit_set handle, const char *event) {
    if (!event)
        return pk_null_argument();
    pk_set *set;
    int32_t status = claim_stopped(handle, &set);
    if (status)
        return status;
    size_t index = position_of(set, event);
    if (index == set->count)
        status = pk_fail(PAPIKIT_EINVAL, "%s is not in the set", pk_shown(event).text);
    else
        memmove(&set->members[index], &set->members[index + 1],
                (--set->count - index) * sizeof *set->members);
    pk_set_release(set);
    return status;
}

int32_t papikit_set_remove(papikit_set handle, int32_t code) {
    const pk_event *event = pk_event_of(code);
    return event ? papikit_set_remove_named(handle, event->name) : fail_no_code(code);
}

int32_t papikit_set_clear(papikit_set handle) {
    pk_set *set;
    int32_t status = claim_stopped(handle, &set);
    if (status)
        return status;
    set->count = 0;
    set->note = NULL;
    pk_set_zero(set);
    pk_set_release(set);
    return PAPIKIT_OK;
}

int32_t papikit_set_find(papikit_set handle, const char *event, uint64_t *index) {
    if (!event || !index)
        return pk_null_argument();
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (status)
        return status;
    *index = position_of(set, event);
    if (*index == set->count)
        status = pk_fail(PAPIKIT_ENOEVNT, "%s is not in the set", pk_shown(event).text);
    pk_set_release(set);
    return status;
}
