/* Giving each counter to the first source that really counts it. */
#include "../base/environment.h"
#include "count.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static atomic_size_t open_descriptors, descriptor_limit;

bool pk_route_has(const pk_route *route, int32_t source) {
    for (size_t i = 0; i < route->count; i++)
        if (route->sources[i]->id == source)
            return true;
    return false;
}

int32_t pk_read_route(pk_route *route) {
    const pk_route all = {3, {pk_papi_source(), pk_perf_source(), pk_rusage_source()}, false};
    const char *list = getenv("PAPIKIT_SOURCES");
    *route = (pk_route){.restricted = true};
    for (pk_span item; pk_next_item(&list, &item);) {
        size_t i = 0;
        while (i < all.count && !pk_span_is(item, papikit_source_name(all.sources[i]->id)))
            i++;
        if (i == all.count)
            return pk_fail(PAPIKIT_EINVAL,
                           "PAPIKIT_SOURCES is \"%s\": it takes papi, perf and rusage, separated "
                           "by commas (for valgrind, use `papikit stat --simulate`)",
                           pk_shown(getenv("PAPIKIT_SOURCES")).text);
        if (!pk_route_has(route, all.sources[i]->id))
            route->sources[route->count++] = all.sources[i];
    }
    if (!route->count)
        *route = all;
    return PAPIKIT_OK;
}

/* A shortage is final: the next source would only hide it. */
static bool is_undecided(const pk_counter *counter) {
    return !counter->source && counter->status != PAPIKIT_ECNFLCT &&
           counter->status != PAPIKIT_EMFILE && counter->status != PAPIKIT_ENOMEM &&
           counter->status != PAPIKIT_EINVAL;
}

static bool waits_for_another(const pk_counter *counter, const pk_route *route, size_t turn) {
    for (size_t later = turn + 1; later < route->count; later++)
        if (route->sources[later]->id == counter->preferred)
            return true;
    return false;
}

static void offer_around(pk_bank *bank, const pk_target *target, const pk_route *route,
                         bool simulated) {
    for (size_t turn = 0; turn < route->count; turn++) {
        const pk_source *source = route->sources[turn];
        bool any = false;
        for (size_t i = 0; i < bank->count; i++) {
            pk_counter *counter = &bank->counters[i];
            counter->offered =
                is_undecided(counter) &&
                (simulated && turn == 0 ? true
                                        : !waits_for_another(counter, route, turn) &&
                                              (!simulated || pk_is_software(counter->event)));
            any |= counter->offered;
        }
        pk_group *group = any ? source->open(target, bank->counters, bank->count) : NULL;
        if (group) {
            bank->groups[bank->group_count++] = group;
            bank->descriptors += group->descriptors;
        }
    }
    open_descriptors += bank->descriptors;
}

static void close_groups(pk_bank *bank, bool inherited) {
    while (bank->group_count) {
        pk_group *group = bank->groups[--bank->group_count];
        group->source->close(group, inherited);
    }
    open_descriptors -= bank->descriptors;
    bank->descriptors = 0;
}

/* The kernel accepts groups that it then cannot schedule, when libpapi or its own watchdog holds
 * some of the counters. Returns the counter to give up, if so. */
static pk_counter *unschedulable_counter(pk_bank *bank, const pk_target *target) {
    pk_counter *last = NULL;
    for (size_t i = 0; i < bank->count; i++)
        if (bank->counters[i].source == PAPIKIT_SOURCE_PERF && bank->counters[i].hardware)
            last = &bank->counters[i];
    /* Under `papikit stat` the group may only be waiting for its turn behind the totals. */
    if (!last || !pk_is_own_thread(target) || getenv(PK_ENV_SPOOL) || pk_is_hybrid() ||
        pk_bank_start(bank) || pk_bank_stop(bank))
        return NULL;
    const pk_reading *reading = &bank->readings[last - bank->counters];
    return reading->enabled && !reading->running ? last : NULL;
}

static void clear_answer(pk_counter *counter) {
    *counter = (pk_counter){
        .event = counter->event, .asked = counter->asked, .preferred = counter->preferred};
}

static int32_t open_bank(const pk_target *target, const pk_counter *requests, size_t count,
                         pk_bank **opened) {
    pk_route route;
    int32_t status = pk_read_route(&route);
    if (status)
        return status;
    bool simulated = pk_is_simulated(target);
    if (simulated) {
        for (size_t i = route.count++; i > 0; i--)
            route.sources[i] = route.sources[i - 1];
        route.sources[0] = pk_valgrind_source();
    }
    pk_bank *bank = calloc(1, sizeof *bank + count * (sizeof(pk_counter) + 2 * sizeof(pk_reading)));
    if (!bank)
        return pk_out_of_memory();
    bank->count = count;
    bank->simulated = simulated;
    bank->readings = (pk_reading *)(bank->counters + count);
    bank->origin = bank->readings + count;
    for (size_t i = 0; i < count; i++) {
        bank->counters[i] = requests[i];
        clear_answer(&bank->counters[i]);
    }

    offer_around(bank, target, &route, simulated);
    for (pk_counter *excess; (excess = unschedulable_counter(bank, target));) {
        close_groups(bank, false);
        memset(bank->readings, 0, 2 * count * sizeof(pk_reading));
        for (size_t i = 0; i < count; i++)
            if (bank->counters[i].status != PAPIKIT_ECNFLCT)
                clear_answer(&bank->counters[i]);
        excess->status = PAPIKIT_ECNFLCT;
        offer_around(bank, target, &route, simulated);
    }

    for (size_t i = 0; i < count; i++)
        bank->granted += !!bank->counters[i].source;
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
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        descriptor_limit = limit.rlim_cur;
    *opened = bank;
    return PAPIKIT_OK;
}

/* Opening and closing pass cancellation points, where a set would be left half changed. */
int32_t pk_bank_open(const pk_target *target, const pk_counter *requests, size_t count,
                     pk_bank **bank) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int32_t status = open_bank(target, requests, count, bank);
    pthread_setcancelstate(cancel_state, NULL);
    return status;
}

void pk_bank_close(pk_bank *bank, bool inherited) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (bank)
        close_groups(bank, inherited);
    pthread_setcancelstate(cancel_state, NULL);
    free(bank);
}

bool pk_descriptors_are_scarce(void) {
    return atomic_load_explicit(&open_descriptors, memory_order_relaxed) >
           atomic_load_explicit(&descriptor_limit, memory_order_relaxed) / 4;
}

void pk_banks_forked(void) {
    open_descriptors = 0;
}
