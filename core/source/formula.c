/* Expressing an event as kernel events: a generic one, or those that libpapi defines it by. */
#include "source.h"

#include <stdlib.h>

bool pk_event_formula(const pk_event *event, int attempt, pk_formula *formula) {
    if (attempt == 0) {
        formula->count = 1;
        formula->terms[0] =
            (struct pk_term){.type = event->type, .config = event->config, .weight = 1};
        return event->generic;
    }
    /* Initialising libpapi takes most of a short run, so skip it when there is no PMU for its
     * built-in presets to count on. */
    bool hopeless = event->generic && !pk_core_pmus() && !getenv("PAPI_CSV_EVENT_FILE");
    return !pk_is_software(event) && !hopeless && pk_papi_formula(event, formula);
}

struct perf_event_attr pk_term_attributes(const struct pk_term *term, int32_t modes) {
    struct perf_event_attr attributes = pk_perf_attributes(term->type, term->config, modes);
    attributes.config1 = term->config1;
    attributes.config2 = term->config2;
    return attributes;
}
