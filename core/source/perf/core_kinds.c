/* The PMUs of the processor's cores, and the events that they implement. */
#include "pmu.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Arm numbers its common events below 0x40, and every core with a cache has L1D_CACHE. */
enum { ARM_L1D_CACHE = 0x04, ARM_CPU_CYCLES = 0x11, ARM_COMMON_EVENTS = 0x40 };

typedef struct kind_table {
    size_t count;
    bool visible; /* /sys is not hidden */
    bool starved; /* a file could not be read, for want of descriptors or memory */
    pk_core_kind kinds[PK_MAX_CORE_KINDS];
} kind_table;

static bool is_shortage(int error) {
    return error == EMFILE || error == ENFILE || error == ENOMEM;
}

static unsigned long event_number(const pk_core_kind *kind, const char *name) {
    char text[64];
    pk_path events = pk_path_of(pk_path_of(PK_PMU_FOLDER, kind->name).text, "events");
    bool plain =
        pk_read_below(events.text, name, text, sizeof text) && strncmp(text, "event=", 6) == 0;
    return plain ? strtoul(text + 6, NULL, 0) : ARM_COMMON_EVENTS;
}

static void note_listed_events(pk_core_kind *kind, const char *folder) {
    for (pk_folder event = pk_open_folder(folder); pk_next_name(&event);) {
        unsigned long number = event_number(kind, event.name);
        if (number < ARM_COMMON_EVENTS)
            kind->listed |= UINT64_C(1) << number;
    }
}

/* Each kind of core has a PMU with a `cpus` file, except x86's only kind, which is called cpu. */
static void consider_pmu(kind_table *table, const char *name) {
    if (table->count == PK_MAX_CORE_KINDS)
        return;
    pk_core_kind *kind = &table->kinds[table->count];
    pk_path folder = pk_path_of(PK_PMU_FOLDER, name);
    char type[32];
    errno = 0;
    if ((pk_read_cpus(name, "cpus", &kind->cpus) || strcmp(name, "cpu") == 0) &&
        pk_read_below(folder.text, "type", type, sizeof type)) {
        table->count++;
        snprintf(kind->name, sizeof kind->name, "%.63s", name);
        kind->type = (uint32_t)strtoul(type, NULL, 10);
        kind->is_arm = event_number(kind, "cpu_cycles") == ARM_CPU_CYCLES;
        if (kind->is_arm)
            note_listed_events(kind, pk_path_of(folder.text, "events").text);
    }
    table->starved |= is_shortage(errno);
}

static const kind_table *core_kinds(void) {
    static const kind_table hidden;
    static kind_table table;
    static atomic_bool known;
    if (known)
        return &table;
    pk_folder pmu = pk_open_folder(PK_PMU_FOLDER);
    kind_table found = {.visible = pmu.count > 0, .starved = pmu.count < 0 && is_shortage(errno)};
    while (pk_next_name(&pmu))
        consider_pmu(&found, pmu.name);
    if (found.starved)
        return &hidden;
    pk_lock(PK_LOCK_NAMES);
    if (!known)
        table = found;
    known = true;
    pk_unlock(PK_LOCK_NAMES);
    return &table;
}

/* Where /sys is hidden, one is assumed. */
size_t pk_core_pmus(void) {
    const kind_table *table = core_kinds();
    return table->visible ? table->count : 1;
}

bool pk_is_hybrid(void) {
    return pk_core_pmus() > 1;
}

const pk_core_kind *pk_core_kind_at(size_t kind) {
    const kind_table *table = core_kinds();
    return kind < table->count ? &table->kinds[kind] : NULL;
}

bool pk_is_core_type(uint32_t type) {
    if (type < PERF_TYPE_MAX)
        return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
    const pk_core_kind *kind;
    for (size_t i = 0; (kind = pk_core_kind_at(i)); i++)
        if (kind->type == type)
            return true;
    return false;
}

/* Arm's driver checks generic events against the PMU's list, but opens any raw number. The list
 * has only the common events. An emulator's PMU, which has no cache, has no others. */
bool pk_kind_implements(const pk_core_kind *kind, const struct pk_term *term) {
    if (!kind->is_arm || term->type == PERF_TYPE_HARDWARE || !pk_is_core_type(term->type))
        return true;
    uint64_t number = term->config & 0xffff;
    if (term->type != PERF_TYPE_HW_CACHE && number < ARM_COMMON_EVENTS)
        return kind->listed >> number & 1;
    return kind->listed >> ARM_L1D_CACHE & 1;
}

bool pk_move_to_kind(const pk_core_kind *kind, cpu_set_t *allowed) {
    cpu_set_t both;
    if (sched_getaffinity(0, sizeof *allowed, allowed) != 0)
        return false;
    CPU_AND(&both, allowed, &kind->cpus);
    return sched_setaffinity(0, sizeof both, &both) == 0;
}
