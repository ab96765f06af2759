/* Giving each counter to the first source that really counts it. */
#include "../result/result.h"
#include "../source/simulation.h"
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
static bool is_offered(const pk_bank *bank, const pk_counter *counter, const pk_route *route,
                       size_t turn) {
    if (!is_undecided(counter) && !falls_back_to(counter, route->sources[turn]))
        return false;
    if (route->sources[turn]->id == PAPIKIT_SOURCE_VALGRIND)
        return true;
    if (pk_is_machine_event(counter->event) != (route->sources[turn]->id == PK_SOURCE_MACHINE))
        return false;
    if (bank->simulated && !pk_is_software(counter->event))
        return false;
    return !prefers_a_later_source(counter, route, turn);
}

static void offer_around(pk_bank *bank, const pk_target *target, const pk_route *route) {
    for (size_t turn = 0; turn < route->count; turn++) {
        const pk_source *source = route->sources[turn];
        bool any = false;
        for (size_t i = 0; i < bank->count; i++) {
            pk_counter *counter = &bank->counters[i];
            counter->offered = is_offered(bank, counter, route, turn);
            bank->is_starved |= counter->status == PAPIKIT_EMFILE;
            any |= counter->offered;
        }
        pk_group *group = any ? source->open(target, bank->counters, bank->count) : NULL;
        if (group) {
            bank->groups[bank->group_count++] = group;
            bank->descriptors += group->descriptors;
        }
    }
    pk_hold_descriptors(bank->descriptors);
}

static void close_groups(pk_bank *bank, bool inherited) {
    while (bank->group_count) {
        pk_group *group = bank->groups[--bank->group_count];
        group->source->close(group, inherited);
    }
    pk_return_descriptors(bank->descriptors);
    bank->descriptors = 0;
}

/* The counter to give up, if the kernel would never run the perf source's. A set's events are tried
 * when they are added, so a wider scope's starts do not repeat this. */
static pk_counter *unschedulable_counter(pk_bank *bank, const pk_target *target) {
    pk_group *perf = pk_perf_group_in(bank), *papi = NULL;
    if (!perf || !(target->trial || pk_is_own_thread(target)))
        return NULL;
    bool on_perf = false, on_papi = false;
    for (const pk_counter *counter = bank->counters; counter < bank->counters + bank->count;
         counter++) {
        on_perf |= counter->hardware && counter->source == PAPIKIT_SOURCE_PERF;
        on_papi |= counter->hardware && counter->source == PAPIKIT_SOURCE_PAPI;
    }
    for (size_t i = 0; on_perf && on_papi && i < bank->group_count; i++)
        if (bank->groups[i]->source->id == PAPIKIT_SOURCE_PAPI)
            papi = bank->groups[i];
    bool started = papi && !pk_papi_start(papi, bank->origin);
    pk_counter *excess = pk_perf_excess(perf);
    if (started)
        pk_papi_stop(papi, bank->readings);
    return excess;
}

static void clear_answer(pk_counter *counter) {
    *counter = (pk_counter){.event = counter->event,
                            .asked = counter->asked,
                            .preferred = counter->preferred,
                            .carries_on = counter->carries_on};
}

pk_bank *pk_bank_allocate(size_t count) {
    pk_bank *bank = calloc(1, sizeof *bank + count * (sizeof(pk_counter) + 2 * sizeof(pk_reading)));
    if (!bank)
        return NULL;
    bank->count = count;
    bank->readings = (pk_reading *)(bank->counters + count);
    bank->origin = bank->readings + count;
    return bank;
}

int32_t pk_bank_open(const pk_target *target, const pk_counter *requests, size_t count,
                     pk_bank **opened) {
    PK_DEFER_CANCEL;
    pk_route route;
    int32_t status = pk_read_route(&route);
    if (status)
        return status;
    if (pk_route_has(&route, PAPIKIT_SOURCE_PERF))
        route.sources[route.count++] = pk_machine_source();
    bool simulated = pk_is_simulated(target);
    if (simulated) {
        for (size_t i = route.count++; i > 0; i--)
            route.sources[i] = route.sources[i - 1];
        route.sources[0] = pk_valgrind_source();
        status = papikit_environment_record(PK_SIMULATOR_SETTING, SIM_MODEL_NAME);
        if (status == PAPIKIT_ENOMEM)
            return status;
    }
    pk_bank *bank = pk_bank_allocate(count);
    if (!bank)
        return pk_out_of_memory();
    bank->simulated = simulated;
    for (size_t i = 0; i < count; i++) {
        bank->counters[i] = requests[i];
        clear_answer(&bank->counters[i]);
    }

    offer_around(bank, target, &route);
    for (pk_counter *excess; (excess = unschedulable_counter(bank, target));) {
        close_groups(bank, false);
        memset(bank->readings, 0, 2 * count * sizeof(pk_reading));
        for (size_t i = 0; i < count; i++)
            if (bank->counters[i].status != PAPIKIT_ECNFLCT)
                clear_answer(&bank->counters[i]);
        excess->status = PAPIKIT_ECNFLCT;
        excess->is_shut_out = true;
        offer_around(bank, target, &route);
    }

    for (size_t i = 0; i < count; i++) {
        bank->granted += !!bank->counters[i].source;
        bank->by_kind |= bank->counters[i].by_kind;
        bank->is_starved |= bank->counters[i].status == PAPIKIT_EMFILE;
    }
    pk_kernel_probe probe = bank->granted < count ? pk_probe_kernel() : (pk_kernel_probe){0};
    for (size_t i = 0; i < count; i++) {
        pk_counter *counter = &bank->counters[i];
        if (!counter->source) {
            pk_diagnose(counter, target, &probe);
        } else if (simulated && counter->source != PAPIKIT_SOURCE_VALGRIND) {
            counter->quality = PAPIKIT_QUALITY_ESTIMATED;
            counter->reason =
                "it includes the simulator's own work, which far outweighs the code's";
        }
    }
    *opened = bank;
    return PAPIKIT_OK;
}

void pk_bank_close(pk_bank *bank, bool inherited) {
    PK_DEFER_CANCEL;
    if (bank)
        close_groups(bank, inherited);
    free(bank);
}
