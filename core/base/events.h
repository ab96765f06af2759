/* The table of events, and the ways to spell their names. Nothing here needs libpapi. */
#ifndef PK_EVENTS_H
#define PK_EVENTS_H

#include "nature.h"

/* ---- The table ---- */

/* Who defines an event. The last four are perf's ways to name one. */
typedef enum pk_family {
    PK_TABLE_OR_NATIVE, /* papikit's table, or else libpapi */
    PK_GENERIC_EVENT,   /* cache-misses */
    PK_RAW_EVENT,       /* r00c0 */
    PK_TRACEPOINT,      /* syscalls:sys_enter_write */
    PK_PMU_EVENT        /* msr/tsc/ */
} pk_family;

/* Each event has one of these, which is never freed, so events are compared by address. */
typedef struct pk_event {
    int32_t code;   /* its papikit_event, or 0 outside the table */
    int32_t domain; /* from a :u or :k in its name; else 0 */
    bool generic;   /* the kernel has it as `type` and `config` */
    pk_family family;
    uint32_t type;
    uint64_t config;
    const char *name, *description;
    const char *native; /* one of libpapi's native events: its name without :u and :k */
    struct pk_pmu_event *of_pmu;
    pk_nature nature;
    struct {
        const char *doubt;   /* why its values are estimates, or NULL */
        const char *refusal; /* why it is never counted, or NULL */
        bool is_of_caller;   /* it cannot be read for another process */
        bool is_proc_io; /* no start resets it, and it gains a child's total when that is reaped */
        bool shares_its_start; /* a start on any thread resets it for all */
    } component;               /* for an event of a libpapi component other than the CPU's */
} pk_event;

PK_INTERNAL const pk_event *pk_event_of(int32_t code);  /* NULL if the table lacks it */
PK_INTERNAL const pk_event *pk_event_row(size_t index); /* NULL past the end */

/* The kernel's generic events, those that the table has too included. These give NULL if none. */
PK_INTERNAL const pk_event *pk_generic_row(size_t index);
PK_INTERNAL const pk_event *pk_generic_of(uint32_t type, uint64_t config);

enum { PK_CGROUP_SWITCHES = 11 }; /* The kernel's headers have it only from 5.13. */

/* Whether it is one of the table's software events. */
static inline bool pk_is_software(const pk_event *event) {
    return event->code >= PAPIKIT_TASK_CLOCK;
}

static inline bool pk_is_preset(const pk_event *event) {
    return event->code && !pk_is_software(event);
}

static inline bool pk_is_clock(const pk_event *event) {
    return event->code == PAPIKIT_TASK_CLOCK || event->code == PAPIKIT_CPU_CLOCK;
}

static inline bool pk_is_allocation_event(const pk_event *event) {
    return event->code == PAPIKIT_ALLOC_BYTES || event->code == PAPIKIT_ALLOC_COUNT;
}

static inline bool pk_is_scheduler_event(const pk_event *event) {
    return event->code == PAPIKIT_CONTEXT_SWITCHES || event->code == PAPIKIT_CPU_MIGRATIONS;
}

/* Among the `traits` of a papikit_value inside the core: its preset's definition is known to be
 * off. */
enum { PK_TRAIT_MISDEFINED = 1 << 30 };

/* Why an event that the simulator does not model is an estimate there. */
#define PK_INCLUDES_SIMULATOR "it includes the simulator's own work, which far outweighs the code's"

/* ---- Spelling ---- */

enum { PK_NO_DOMAIN = -1 };

/* An event's name, taken apart. */
typedef struct pk_parsed_name {
    char bare[PK_MAX_EVENT_NAME + 1]; /* the name without :u and :k */
    char key[PK_MAX_EVENT_NAME + 1];  /* `bare` as the table spells it: upper case, no prefix */
    int32_t domain;          /* 0 if it names none; PK_NO_DOMAIN if it rules out both modes */
    bool samples;            /* it has a modifier that would make the kernel send signals */
    const pk_event *row;     /* NULL if the table lacks it */
    const pk_event *generic; /* NULL unless it is a generic event that the table lacks */
} pk_parsed_name;

/* `name` has at most PK_MAX_EVENT_NAME bytes. */
PK_INTERNAL void pk_parse_name(pk_span name, pk_parsed_name *parsed);

/* The generic event that perf calls this, in any letter case; or NULL. */
PK_INTERNAL const pk_event *pk_generic_called(pk_span name);

/* Reads a raw code such as r00c0. */
PK_INTERNAL bool pk_read_raw_code(pk_span name, uint64_t *code);

/* The event that a misspelt key probably means; NULL if none is close. */
PK_INTERNAL const pk_event *pk_nearest_event(const char *key);

/* Whether `spelling` means the event that a result calls `name`. */
PK_INTERNAL bool pk_spells(const char *spelling, const char *name);

#endif
