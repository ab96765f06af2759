/* What the rest of the core asks libpapi, beyond counting. This does not include papi.h. */
#ifndef PK_PAPI_CATALOG_H
#define PK_PAPI_CATALOG_H

#include "../formula.h"

/* Describes the event that `native` names, which may be one of a disabled component. */
PK_INTERNAL int32_t pk_papi_find_native(pk_event *event);
PK_INTERNAL bool pk_papi_formula(const pk_event *event, pk_formula *formula);
PK_INTERNAL bool pk_papi_defines_preset(const pk_event *event);

/* Why libpapi's CPU component is unusable; NULL if it works. */
PK_INTERNAL const char *pk_papi_cpu_trouble(void);

PK_INTERNAL int32_t pk_papi_component(size_t index, papikit_component_info *info);
PK_INTERNAL int32_t pk_papi_component_events(size_t index, pk_text *names);
PK_INTERNAL int32_t pk_papi_machine(papikit_machine_info *info);

PK_INTERNAL void pk_papi_thread_exits(void);
PK_INTERNAL void pk_papi_forked(void);

#endif
