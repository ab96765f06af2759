/* Which of the kernel's events an event is made of. Every source counts the same formula. */
#ifndef PK_FORMULA_H
#define PK_FORMULA_H

#include "perf/perf.h"

/* An event as a weighted sum of the kernel's. */
enum { PK_MAX_TERMS = 12 };
typedef struct pk_formula {
    size_t count;
    struct pk_term {
        uint32_t type;
        uint64_t config, config1, config2;
        int64_t weight;
    } terms[PK_MAX_TERMS];
    bool is_libpapis;
    const char *pmu;  /* the one that the event's name asks for, or NULL */
    const char *text; /* libpapi's definition, in words */
    const char *flaw; /* a reason, if it is known to count something other than its preset */
} pk_formula;

/* The ways to ask the kernel for an event, best first: `attempt` counts up from 0. */
enum { PK_FORMULA_ATTEMPTS = 2 };
PK_INTERNAL bool pk_event_formula(const pk_event *event, int attempt, pk_formula *formula);
PK_INTERNAL struct perf_event_attr pk_term_attributes(const struct pk_term *term, int32_t modes);

/* The formula as one kind of core takes it, for `kind` from 0 to below pk_core_pmus(). False if
 * that kind cannot count it. On a hybrid processor an event of the cores must be opened on every
 * kind. Any other event, and any on another processor, is left as it is and has only kind 0. */
PK_INTERNAL bool pk_formula_on_kind(const pk_formula *formula, size_t kind, pk_formula *placed);

/* The first of the ways that the kernel has. Every source counts that one. */
PK_INTERNAL bool pk_chosen_formula(const pk_event *event, pk_formula *formula);
PK_INTERNAL const char *pk_definition_of(const pk_event *event); /* of a preset; else "" */

/* Whether it is defined by an event that this CPU's PMU lacks, or that is filtered. */
PK_INTERNAL bool pk_is_unimplemented(const pk_event *event);

/* Whether it is defined by an event that a hypervisor filters, so that it would run and read 0. */
PK_INTERNAL bool pk_has_filtered_formula(const pk_event *event);
PK_INTERNAL bool pk_is_filtered(const pk_event *event, const pk_formula *formula); /* filtered.c */

/* audit.c: the `flaw` of the kernel's definition of a preset here, and of one of libpapi's. */
PK_INTERNAL const char *pk_generic_flaw(const pk_event *event);
PK_INTERNAL const char *pk_libpapi_flaw(const pk_event *event, const char *definition);

/* The number of Arm's common event to count in place of the kernel's choice for a preset; or 0. */
PK_INTERNAL uint64_t pk_arm_retired_event(const pk_event *event);

#endif
