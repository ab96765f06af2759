/* The event table. */
#include "events.h"

#include <linux/perf_event.h>
#include <string.h>

static const pk_event event_rows[] = {
#include "event_rows.inc"
};

const pk_event *pk_event_row(size_t index) {
    return index < PK_COUNT(event_rows) ? &event_rows[index] : NULL;
}

const pk_event *pk_event_of(int32_t code) {
    size_t low = 0, high = PK_COUNT(event_rows);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (event_rows[middle].code == code)
            return &event_rows[middle];
        if (event_rows[middle].code < code)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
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
