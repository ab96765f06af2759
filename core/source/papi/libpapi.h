/* libpapi's process-wide state, shared by the files of the papi source. */
#ifndef PK_PAPI_LIBRARY_H
#define PK_PAPI_LIBRARY_H

#include "../../base/large_stack.h"
#include "catalog.h"

#if !__has_include(<papi.h>)
#error "papi.h is missing: install libpapi-dev (Debian), papi-devel (Fedora) or papi (conda-forge)"
#endif
#include <papi.h>

/* Takes libpapi's lock, with the library initialised and this thread registered. On failure the
 * lock is not held, and the status says why; no message is set. Callers need a large stack. */
PK_INTERNAL int32_t pk_papi_enter(void);
PK_INTERNAL void pk_papi_leave(void);

/* Tells whether libpapi's handles are still valid: a shutdown or an unregistering frees them. */
typedef struct pk_papi_ticket {
    const int *mark; /* in libpapi's own memory, which a shutdown or a new init wipes */
    int generation;  /* what the mark read then */
    void *registration;
} pk_papi_ticket;

/* Call this between enter and leave. */
PK_INTERNAL pk_papi_ticket pk_papi_current_ticket(void);

/* Whether libpapi has not been shut down since the ticket was taken. */
PK_INLINE bool pk_papi_still_alive(const pk_papi_ticket *ticket) {
    return *ticket->mark == ticket->generation;
}

/* Whether, as well, this thread has not been unregistered, which would free its sets. */
PK_INTERNAL bool pk_papi_still_registered(const pk_papi_ticket *ticket);

/* How many more sets fit before libpapi would move its table under readers that hold no lock. */
PK_INTERNAL int *pk_papi_spare_sets(void);

/* These are for between enter and leave. `modes` 0 leaves a native event's name as it is. */
PK_INTERNAL int pk_papi_event_code(const pk_event *event, int32_t modes, int *code);
PK_INTERNAL bool pk_papi_is_cpu(int component);
PK_INTERNAL const char *pk_papi_disabled_component(const char *native);

/* Returns static storage, valid until the next call: the struct would overflow a small stack. */
PK_INTERNAL const PAPI_event_info_t *pk_papi_event_info(int code);

/* ---- Components other than the CPU's ---- */

/* components.c. The first fills in an event's `nature` and `component`; `info` may be NULL. The
 * second is NULL if the counter can be tried. The third takes libpapi's value, and also sets the
 * counter's quality. */
PK_INTERNAL void pk_describe_component_event(pk_event *event, const PAPI_event_info_t *info,
                                             int component);
PK_INTERNAL const char *pk_component_refusal(const pk_counter *counter, const pk_target *target);
PK_INTERNAL int64_t pk_component_reading(pk_counter *counter, long long raw);

/* sde.c. Returns whether the event's value is a double. */
PK_INTERNAL bool pk_describe_sde_event(pk_event *event);

#endif
