/* Giving each counter to the first source that really counts it. */
#include "../base/large_stack.h"
#include "../result/result.h"
#include "../source/simulator/simulation.h"
#include "count.h"

#include <stdlib.h>
#include <string.h>

/* Whether to try the next source. Running out of counters, descriptors or memory is final, since
 * falling back to a coarser source would hide the problem. But see falls_back_to(). */
static bool is_undecided(const pk_counter *counter) {
    return !counter->source && counter->status != PAPIKIT_ECNFLCT &&
           counter->status != PAPIKIT_EMFILE && counter->status != PAPIKIT_ENOMEM &&
           counter->status != PAPIKIT_EINVAL;
}

/* rusage needs no descriptor. A running count cannot change its source, though. */
static bool falls_back_to(const pk_counter *counter, const pk_source *source) {
    return counter->status == PAPIKIT_EMFILE && source->id == PAPIKIT_SOURCE_RUSAGE &&
           !counter->carries_on && pk_keeps_descriptor_reserve();
}

static bool prefers_a_later_source(const pk_counter *counter, const pk_route *route, size_t turn) {
    for (size_t later = turn + 1; later < route->count; later++)
        if (route->sources[later]->id == counter->preferred)
            return true;
    return false;
}

/* Under simulation the simulator is offered everything, and the other sources only the software
 * events, since hardware counters would count the simulator. */
static bool is_offered(const pk_counter_list *list, const pk_counter *counter,
                       const pk_route *route, size_t turn) {
    if (!is_undecided(counter) && !falls_back_to(counter, route->sources[turn]))
        return false;
    if (pk_is_allocation_event(counter->event) !=
        (route->sources[turn]->id == PAPIKIT_SOURCE_RUNTIME))
        return false;
    if (route->sources[turn]->id == PAPIKIT_SOURCE_VALGRIND)
        return true;
    if (pk_is_machine_event(counter->event) != (route->sources[turn]->id == PK_SOURCE_MACHINE))
        return false;
    if (list->simulated && !pk_is_software(counter->event))
        return false;
    return !prefers_a_later_source(counter, route, turn);
}

static void offer_around(pk_counter_list *list, const pk_target *target, const pk_route *route) {
    for (size_t turn = 0; turn < route->count; turn++) {
        const pk_source *source = route->sources[turn];
        bool any = false;
        for (size_t i = 0; i < list->count; i++) {
            pk_counter *counter = &list->counters[i];
            counter->offered = is_offered(list, counter, route, turn);
            list->is_starved |= counter->status == PAPIKIT_EMFILE;
            any |= counter->offered;
        }
        pk_group *group = any ? source->open(target, list->counters, list->count) : NULL;
        if (group) {
            list->groups[list->group_count++] = group;
            list->descriptors += group->descriptors;
        }
    }
    pk_hold_descriptors(list->descriptors);
}

static void close_groups(pk_counter_list *list, bool inherited) {
    while (list->group_count) {
        pk_group *group = list->groups[--list->group_count];
        group->source->close(group, inherited);
    }
    pk_return_descriptors(list->descriptors);
    list->descriptors = 0;
}

/* The counter to give up, if the kernel would never run the perf source's. A set's events are tried
 * when they are added, so a wider scope's starts do not repeat this. */
static pk_counter *unschedulable_counter(pk_counter_list *list, const pk_target *target) {
    pk_group *perf = pk_perf_group_in(list);
    if (!perf || !(target->trial || pk_is_own_thread(target)))
        return NULL;
    bool on_perf = false, on_papi = false;
    for (const pk_counter *counter = list->counters; counter < list->counters + list->count;
         counter++) {
        on_perf |= counter->hardware && counter->source == PAPIKIT_SOURCE_PERF;
        on_papi |= counter->hardware && counter->source == PAPIKIT_SOURCE_PAPI;
    }
    pk_group *papi = on_perf && on_papi ? pk_group_in(list, PAPIKIT_SOURCE_PAPI) : NULL;
    bool started = papi && !pk_papi_start(papi, list->origin);
    pk_counter *excess = pk_perf_excess(perf);
    if (started)
        pk_papi_stop(papi, list->readings);
    return excess;
}

static void clear_answer(pk_counter *counter) {
    *counter = (pk_counter){.event = counter->event,
                            .asked = counter->asked,
                            .preferred = counter->preferred,
                            .carries_on = counter->carries_on};
}

pk_counter_list *pk_counter_list_allocate(size_t count) {
    pk_counter_list *list =
        calloc(1, sizeof *list + count * (sizeof(pk_counter) + 2 * sizeof(pk_reading)));
    if (!list)
        return NULL;
    list->count = count;
    list->readings = (pk_reading *)(list->counters + count);
    list->origin = list->readings + count;
    return list;
}

int32_t pk_counter_list_open(const pk_target *target, const pk_counter *requests, size_t count,
                             pk_counter_list **opened) {
    PK_NEED_LARGE_STACK(pk_counter_list_open, target, requests, count, opened);
    PK_DEFER_CANCEL;
    pk_route route;
    int32_t status = pk_read_route(&route);
    if (status)
        return status;
    if (pk_route_has(&route, PAPIKIT_SOURCE_PERF))
        route.sources[route.count++] = pk_machine_source();
    route.sources[route.count++] = pk_runtime_source();
    bool simulated = pk_is_simulated(target);
    if (simulated) {
        for (size_t i = route.count++; i > 0; i--)
            route.sources[i] = route.sources[i - 1];
        route.sources[0] = pk_valgrind_source();
        sim_model_name model;
        pk_name_simulator_model(model);
        status = papikit_environment_record(PK_SIMULATOR_SETTING, model);
        if (status == PAPIKIT_ENOMEM)
            return status;
    }
    pk_counter_list *list = pk_counter_list_allocate(count);
    if (!list)
        return pk_out_of_memory();
    list->simulated = simulated;
    for (size_t i = 0; i < count; i++) {
        list->counters[i] = requests[i];
        clear_answer(&list->counters[i]);
    }

    offer_around(list, target, &route);
    for (pk_counter *excess; (excess = unschedulable_counter(list, target));) {
        close_groups(list, false);
        memset(list->readings, 0, 2 * count * sizeof(pk_reading));
        for (size_t i = 0; i < count; i++)
            if (list->counters[i].status != PAPIKIT_ECNFLCT)
                clear_answer(&list->counters[i]);
        excess->status = PAPIKIT_ECNFLCT;
        excess->is_shut_out = true;
        offer_around(list, target, &route);
    }

    for (size_t i = 0; i < count; i++) {
        list->granted += !!list->counters[i].source;
        list->by_kind |= list->counters[i].by_kind;
        list->is_starved |= list->counters[i].status == PAPIKIT_EMFILE;
    }
    pk_kernel_probe probe = list->granted < count ? pk_probe_kernel() : (pk_kernel_probe){0};
    for (size_t i = 0; i < count; i++) {
        pk_counter *counter = &list->counters[i];
        if (!counter->source) {
            pk_diagnose(counter, target, &probe);
        } else if (simulated && counter->source != PAPIKIT_SOURCE_VALGRIND &&
                   counter->source != PAPIKIT_SOURCE_RUNTIME) {
            counter->quality = PAPIKIT_QUALITY_ESTIMATED;
            counter->reason = PK_INCLUDES_SIMULATOR;
        } else {
            pk_watch_stolen_time(counter);
        }
    }
    *opened = list;
    return PAPIKIT_OK;
}

void pk_counter_list_close(pk_counter_list *list, bool inherited) {
    PK_DEFER_CANCEL;
    if (list)
        close_groups(list, inherited);
    free(list);
}
