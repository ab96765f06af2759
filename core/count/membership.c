/* Making sets, and choosing their events. */
#include "count.h"

#include <stdlib.h>
#include <string.h>

static const char default_events[] = "TOT_INS,TOT_CYC,BR_INS,BR_MSP,TASK_CLOCK,PAGE_FAULTS";
static const char simulated_events[] = "TOT_INS,LD_INS,SR_INS,L1_DCM,L3_TCM,BR_INS,BR_MSP";

int32_t pk_read_options(const papikit_options *given, papikit_options *options) {
    int32_t status = pk_struct_in(options, sizeof *options, given);
    if (status)
        return status;
    options->size = sizeof *options;
    if (options->flags &
        ~(uint32_t)(PAPIKIT_SKIP_UNAVAILABLE | PAPIKIT_MULTIPLEX | PAPIKIT_SPLIT_GC))
        return pk_fail(PAPIKIT_EINVAL, "the options have unknown flags: %#x", options->flags);
    if (!*papikit_scope_name(options->scope))
        return pk_fail(PAPIKIT_EINVAL, "%d is not a scope", options->scope);
    if (!*papikit_domain_name(options->domain))
        return pk_fail(PAPIKIT_EINVAL_DOM, "%d is not a domain", options->domain);
    if (options->pid < 0 || options->pid > INT32_MAX)
        return pk_fail(PAPIKIT_EINVAL, "%lld is not a pid", (long long)options->pid);
    bool elsewhere = options->pid || options->scope == PAPIKIT_SCOPE_COMMAND;
    if (options->pid && options->scope == PAPIKIT_SCOPE_COMMAND)
        return pk_fail(PAPIKIT_ECOMBO, "the command scope takes no pid");
    if (elsewhere && options->flags & PAPIKIT_SPLIT_GC)
        return pk_fail(PAPIKIT_ECOMBO, "another process's collector cannot be told apart");
    if (!options->scope)
        options->scope = options->pid ? PAPIKIT_SCOPE_PROCESS : PAPIKIT_SCOPE_THREAD;
    return PAPIKIT_OK;
}

pk_target pk_target_of(const papikit_options *options) {
    return (pk_target){options->scope, (pid_t)options->pid, options->flags & PAPIKIT_MULTIPLEX};
}

pk_counter pk_request(const pk_event *event, int32_t domain) {
    return (pk_counter){.event = event, .asked = event->domain ? event->domain : domain};
}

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

static int32_t nominate(candidates *list, const pk_set *set, const pk_event *event) {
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

/* One line that names the missing default events, in runs that share a reason. */
static const char *missing_note(const candidates *list) {
    pk_text note = {0};
    const char *reason = NULL;
    for (size_t i = 0; i <= list->count; i++) {
        const pk_counter *counter = i < list->count ? &list->counters[i] : NULL;
        if (counter && counter->source)
            continue;
        bool same = counter && reason && strcmp(reason, counter->reason) == 0;
        if (reason && !same)
            pk_text_printf(&note, " not counted: %s", reason);
        if (counter)
            pk_text_printf(&note, "%s%s", same ? ", " : reason ? "; " : "", counter->event->name);
        reason = counter ? counter->reason : NULL;
    }
    const char *line = note.failed   ? "some default events do not count here"
                       : note.length ? pk_lasting("%s", note.bytes)
                                     : NULL;
    free(note.bytes);
    return line;
}

/* Tries the candidates together and, if they will do, makes them the set's events. */
static int32_t admit(pk_set *set, candidates *list, bool defaults) {
    int32_t status = pk_meter_try(pk_this_thread(), &set->target, list->counters, list->count);
    size_t granted = 0;
    for (size_t i = 0; !status && i < list->count; i++) {
        const pk_counter *counter = &list->counters[i];
        bool excused = pk_is_unavailable(counter->status)
                           ? defaults || set->flags & PAPIKIT_SKIP_UNAVAILABLE
                           : defaults && counter->status == PAPIKIT_ECNFLCT;
        granted += !!counter->source;
        if (!counter->source && !excused)
            status = pk_fail_counter(counter);
    }
    if (!status && defaults && !granted)
        status = pk_fail_counter(&list->counters[list->count - 1]);
    status = status ? status : reserve_members(set, list->count);
    if (status)
        return status;
    if (defaults)
        set->note = missing_note(list);
    set->count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->counters[i].source || !defaults)
            set->members[set->count++] = (pk_member){.counter = list->counters[i], .slot = -1};
    pk_set_zero(set);
    return PAPIKIT_OK;
}

static int32_t add_events(pk_set *set, const char *names, bool defaults) {
    candidates list = {0};
    int32_t status = PAPIKIT_OK;
    for (size_t i = 0; !status && i < set->count; i++)
        status = nominate(&list, set, set->members[i].counter.event);
    for (pk_span name; !status && pk_next_item(&names, &name);) {
        const pk_event *event;
        status = pk_resolve_event(name, &event);
        status = status ? status : nominate(&list, set, event);
    }
    if (!status && list.count <= set->count)
        status = pk_fail(PAPIKIT_ENOEVNT, "the event's name is empty");
    status = status ? status : admit(set, &list, defaults);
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
    status = status ? status : create_claimed(&checked, &set);
    if (status)
        return status;
    *handle = set->last_handle;
    pk_set_release(set);
    return PAPIKIT_OK;
}

static void forget_plan(pk_plan *plan) {
    free(plan->events);
    free(plan->members);
    *plan = (pk_plan){0};
}

void pk_forget_plans(pk_thread *thread) {
    for (size_t i = 0; i < PK_COUNT(thread->plans); i++)
        forget_plan(&thread->plans[i]);
}

static const pk_plan *find_plan(const pk_thread *thread, const char *events,
                                const papikit_options *options) {
    for (const pk_plan *plan = thread->plans; plan < thread->plans + PK_COUNT(thread->plans);
         plan++)
        if (plan->events && plan->options.flags == options->flags &&
            plan->options.domain == options->domain && strcmp(plan->events, events) == 0)
            return plan;
    return NULL;
}

static void remember_plan(pk_thread *thread, const char *events, const papikit_options *options,
                          const pk_set *set) {
    pk_plan *plan = &thread->plans[thread->next_plan++ % PK_COUNT(thread->plans)];
    size_t bytes = set->count * sizeof *set->members;
    forget_plan(plan);
    *plan = (pk_plan){strdup(events), *options, malloc(bytes), set->count, set->note};
    if (plan->events && plan->members)
        memcpy(plan->members, set->members, bytes);
    else
        forget_plan(plan);
}

static bool names_any(const char *events) {
    pk_span first;
    return pk_next_item(&events, &first);
}

const char *pk_chosen_events(const char *events) {
    if (names_any(events))
        return events;
    events = getenv("PAPIKIT_EVENTS");
    return names_any(events) ? events : NULL;
}

static int32_t fill_set(pk_set *set, const char *events, const papikit_options *options) {
    events = pk_chosen_events(events);
    bool defaults = !events, repeatable = pk_is_own_thread(&set->target);
    pk_thread *thread = pk_this_thread();
    const pk_plan *plan = repeatable ? find_plan(thread, defaults ? "" : events, options) : NULL;
    if (plan) {
        int32_t status = reserve_members(set, plan->count);
        if (status)
            return status;
        memcpy(set->members, plan->members, plan->count * sizeof *set->members);
        set->count = plan->count;
        set->note = plan->note;
        return PAPIKIT_OK;
    }
    const char *list = !defaults                       ? events
                       : pk_is_simulated(&set->target) ? simulated_events
                                                       : default_events;
    int32_t status = add_events(set, list, defaults);
    if (!status && repeatable)
        remember_plan(thread, defaults ? "" : events, options, set);
    return status;
}

int32_t pk_set_open(const char *events, const papikit_options *checked, papikit_set *handle) {
    pk_set *set;
    int32_t status = create_claimed(checked, &set);
    if (status)
        return status;
    status = fill_set(set, events, checked);
    papikit_set made = set->last_handle;
    pk_set_release(set);
    if (status)
        papikit_set_destroy(made);
    *handle = status ? 0 : made;
    return status;
}

int32_t papikit_set_open(const char *events, const papikit_options *options, papikit_set *handle) {
    if (!handle)
        return pk_null_argument();
    *handle = 0;
    papikit_options checked;
    int32_t status = pk_read_options(options, &checked);
    return status ? status : pk_set_open(events, &checked, handle);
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
