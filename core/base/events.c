/* The event table. */
#include "events.h"

#include <linux/perf_event.h>
#include <stdlib.h>

static const pk_event event_rows[] = {
#include "event_rows.inc"
};

const pk_event *pk_event_row(size_t index) {
    return index < PK_COUNT(event_rows) ? &event_rows[index] : NULL;
}

static int compare_code(const void *code, const void *row) {
    return PK_ORDER(*(const int32_t *)code, ((const pk_event *)row)->code);
}

const pk_event *pk_event_of(int32_t code) {
    return bsearch(&code, event_rows, PK_COUNT(event_rows), sizeof *event_rows, compare_code);
}

int32_t papikit_event_at(uint64_t index) {
    const pk_event *event = pk_event_row(index);
    return event ? event->code : 0;
}

const char *papikit_event_name(int32_t event) {
    const pk_event *row = pk_event_of(event);
    return row ? row->name : "";
}

const char *papikit_event_description(int32_t event) {
    const pk_event *row = pk_event_of(event);
    return row ? row->description : "";
}
