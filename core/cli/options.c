/* What a run's options imply. */
#include "cli.h"

int32_t profiled_allocations(const run_options *options) {
    int32_t event = options->hotspots_events ? papikit_event_find(options->hotspots_events) : 0;
    return event == PAPIKIT_ALLOC_BYTES || event == PAPIKIT_ALLOC_COUNT ? event : 0;
}

bool asks_for_python_frames(const run_options *options) {
    return options->hotspots && !profiled_allocations(options) && !options->pid &&
           !getenv("PYTHONPERFSUPPORT");
}
