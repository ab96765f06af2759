/* The table of events, and the ways to spell their names. Nothing here needs libpapi. */
#ifndef PK_EVENTS_H
#define PK_EVENTS_H

#include "base.h"

/* ---- The table ---- */

/* Each event has one of these, which is never freed, so events are compared by address. */
typedef struct pk_event {
    int32_t code;   /* its papikit_event, or 0 for a native event */
    int32_t domain; /* from a :u or :k in its name; else 0 */
    bool generic;   /* the kernel has it as `type` and `config` */
    uint32_t type;
    uint64_t config;
    const char *name, *description;
    const char *native; /* a native event's name without :u and :k */
} pk_event;

PK_INTERNAL const pk_event *pk_event_of(int32_t code);  /* NULL if the table lacks it */
PK_INTERNAL const pk_event *pk_event_row(size_t index); /* NULL past the end */

static inline bool pk_is_software(const pk_event *event) {
    return event->code >= PAPIKIT_TASK_CLOCK;
}

static inline bool pk_is_clock(const pk_event *event) {
    return event->code == PAPIKIT_TASK_CLOCK || event->code == PAPIKIT_CPU_CLOCK;
}

static inline bool pk_is_scheduler_event(const pk_event *event) {
    return event->code == PAPIKIT_CONTEXT_SWITCHES || event->code == PAPIKIT_CPU_MIGRATIONS;
}

/* ---- Spelling ---- */

enum { PK_NO_DOMAIN = -1 };

/* An event's name, taken apart. */
typedef struct pk_parsed_name {
    char bare[PK_MAX_EVENT_NAME + 1]; /* the name without :u and :k */
    char key[PK_MAX_EVENT_NAME + 1];  /* `bare` as the table spells it: upper case, no prefix */
    int32_t domain;      /* 0 if it names none; PK_NO_DOMAIN if it rules out both modes */
    bool samples;        /* it has a modifier that would make the kernel send signals */
    const pk_event *row; /* NULL if the table lacks it */
} pk_parsed_name;

/* `name` has at most PK_MAX_EVENT_NAME bytes. */
PK_INTERNAL void pk_parse_name(pk_span name, pk_parsed_name *parsed);

/* The event that a misspelt key probably means; NULL if none is close. */
PK_INTERNAL const pk_event *pk_nearest_event(const char *key);

/* Whether `spelling` means the event that a result calls `name`. */
PK_INTERNAL bool pk_spells(const char *spelling, const char *name);

#endif
