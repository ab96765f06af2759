/* What an event of a libpapi component means. libpapi has fields for that, but few components fill
 * them in, and their default is a count. So the rest comes from reading each component's source, in
 * releases 7.0 to 7.2. */
#include "libpapi.h"

#include <stdlib.h>

enum { IS_LEVEL = 1, OF_PROCESS = 2, OF_MACHINE = 4, OF_THREAD = 8, AS_PROC_IO = 16 };

#define OWN_READS "it includes the reads that counting makes"

/* The first row wins whose component matches, and whose `part` is in the event's name. */
static const struct component_row {
    const char *component, *part;
    unsigned traits;
    const char *doubt, *unit;
} component_rows[] = {
    {"appio", "", OF_THREAD, NULL, NULL},
    {"coretemp", "", OF_MACHINE | IS_LEVEL, NULL, NULL},
    {"io", ":rchar", OF_PROCESS | AS_PROC_IO, OWN_READS, NULL},
    {"io", ":syscr", OF_PROCESS | AS_PROC_IO, OWN_READS, NULL},
    {"io", "", OF_PROCESS | AS_PROC_IO, NULL, NULL},
    {"lmsensors", "", OF_MACHINE | IS_LEVEL, NULL, NULL},
    {"net", "", OF_MACHINE,
     "libpapi's net component reads the kernel at most once a second, so it lacks up to the last "
     "second",
     NULL},
    {"nvml", "", OF_MACHINE | IS_LEVEL, NULL, NULL},
    {"pcp", "", OF_MACHINE, NULL, NULL},
    {"perf_event_uncore", "", OF_MACHINE, NULL, NULL},
    {"powercap", ":ENERGY_UJ", OF_MACHINE,
     "libpapi's powercap component gives the energy since boot if none was used meanwhile: "
     "power/energy-pkg/ does not",
     "uJ"},
    {"powercap", "", OF_MACHINE | IS_LEVEL, NULL, NULL},
    {"rapl", "_ENERGY", OF_MACHINE,
     "libpapi's rapl component misses a lap of its 32-bit register if it goes unread for minutes: "
     "power/energy-pkg/ does not",
     NULL},
    {"rapl", "", OF_MACHINE | IS_LEVEL, NULL, NULL},
    {"rocm_smi", "", OF_MACHINE | IS_LEVEL, NULL, NULL},
    {"stealtime", "", OF_MACHINE, NULL, NULL},
};

static const struct component_row *row_for(const char *component, const char *name) {
    for (const struct component_row *row = component_rows;
         row < component_rows + PK_COUNT(component_rows); row++)
        if (strcmp(row->component, component) == 0 && strstr(name, row->part))
            return row;
    return NULL;
}

static void follow_row(pk_event *event, const struct component_row *row) {
    event->nature.is_level |= (row->traits & IS_LEVEL) != 0;
    event->nature.whole_process = row->traits & OF_PROCESS;
    event->nature.whole_machine = row->traits & OF_MACHINE;
    if (row->unit)
        event->nature.unit = row->unit;
    event->component.is_of_caller = row->traits & (OF_PROCESS | OF_THREAD);
    event->component.is_proc_io = row->traits & AS_PROC_IO;
    event->component.doubt = row->doubt;
}

void pk_describe_component_event(pk_event *event, const PAPI_event_info_t *info, int component) {
    const char *name = PAPI_get_component_info(component)->name;
    const struct component_row *row = row_for(name, info ? info->symbol : event->native);
    bool is_double = info && info->data_type == PAPI_DATATYPE_FP64;
    event->nature.is_level = info && (info->timescope == PAPI_TIMESCOPE_POINT ||
                                      info->value_type == PAPI_VALUETYPE_ABSOLUTE);
    if (info && *info->units)
        event->nature.unit = pk_lasting("%.*s", PK_MAX_UNIT, pk_shown(info->units).text);
    if (row)
        follow_row(event, row);
    else if (strcmp(name, "sde") == 0)
        is_double = pk_describe_sde_event(event);
    else if (!event->nature.is_level)
        event->component.doubt =
            pk_lasting("libpapi's %s component does not say whether it is a count or a level, nor "
                       "whose: it is taken as a count",
                       name);
    event->nature.holds_double = is_double && event->nature.is_level;
    if (is_double && !event->nature.is_level)
        event->nature.scale = 1e-9;
}

const char *pk_component_refusal(const pk_counter *counter, const pk_target *target) {
    const pk_event *event = counter->event;
    if (counter->asked && counter->asked != PAPIKIT_DOMAIN_ALL)
        return "its libpapi component does not tell user mode from the kernel: ask for no domain";
    if (event->component.refusal || !event->component.is_of_caller)
        return event->component.refusal;
    if (target->pid || target->scope == PAPIKIT_SCOPE_COMMAND)
        return "its libpapi component can read it only inside the process that it counts";
    if (!event->nature.whole_process && target->scope != PAPIKIT_SCOPE_THREAD)
        return "its libpapi component counts only the calling thread: use the scope thread";
    return NULL;
}

static int64_t give_up_reading(pk_counter *counter, const char *reason) {
    counter->quality = PAPIKIT_QUALITY_NOT_COUNTED;
    counter->reason = reason;
    return 0;
}

static int64_t steps_of_sum(pk_counter *counter, double sum) {
    double scale = counter->event->nature.scale;
    int64_t steps = pk_nearest_count(sum / scale);
    if (steps == PAPIKIT_NOT_COUNTED)
        return give_up_reading(counter, "a floating-point sum is kept only up to 9e9");
    if (fabs(pk_scaled((double)steps, scale) - sum) > 1e-6 * fabs(sum))
        pk_admit_flaw(counter, "a floating-point sum is kept only to nine decimals");
    return steps;
}

int64_t pk_component_reading(pk_counter *counter, long long raw) {
    const pk_nature *nature = &counter->event->nature;
    counter->quality = PAPIKIT_QUALITY_EXACT;
    counter->reason = NULL;
    pk_admit_flaw(counter, counter->event->component.doubt);
    if (!pk_has_fractions(nature)) {
        /* libpapi returns a double's bits in a long long, and not every component says so. Those
         * bits read as a number that no count reaches. */
        bool is_suspect = counter->event->component.doubt && llabs(raw | 1) > 1LL << 61;
        return is_suspect ? give_up_reading(counter, "its value looks like a floating-point "
                                                     "number, though its component does not say so")
                          : raw;
    }
    double number = pk_double_from(raw);
    if (!isfinite(number))
        return give_up_reading(counter, "its value is not a finite number");
    /* The bits of minus zero stand for "not counted". */
    return nature->holds_double ? (number == 0 ? 0 : raw) : steps_of_sum(counter, number);
}
