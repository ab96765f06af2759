/* In a virtual machine, perf's clocks run on while the hypervisor has taken the processor away. The
 * kernel tells only the whole machine's stolen time, and reading it is too slow for a block's
 * start. So the note goes by its share since the process first opened such a clock. */
#include "../os/proc.h"
#include "../result/notes.h"
#include "count.h"

enum { LEAST_PERCENT = 5, LEAST_STOLEN_NS = 50000000 };

static _Atomic int64_t first_busy_ns, first_stolen_ns;

static bool includes_stolen_time(int32_t source) {
    return source == PAPIKIT_SOURCE_PAPI || source == PAPIKIT_SOURCE_PERF;
}

void pk_watch_stolen_time(const pk_counter *counter) {
    if (first_busy_ns || !pk_is_clock(counter->event) || !includes_stolen_time(counter->source))
        return;
    pk_machine_time now = pk_read_machine_time();
    first_stolen_ns = now.stolen_ns;
    first_busy_ns = now.busy_ns;
}

static void note_share_stolen(pk_node *whole, const pk_value *clock) {
    PK_DEFER_CANCEL;
    pk_machine_time now = pk_read_machine_time();
    int64_t stolen_ns = now.stolen_ns - first_stolen_ns;
    if (stolen_ns < LEAST_STOLEN_NS || now.busy_ns <= first_busy_ns)
        return;
    int64_t percent = 100 * stolen_ns / (now.busy_ns - first_busy_ns);
    if (percent < LEAST_PERCENT || clock->count / 100 * percent < LEAST_STOLEN_NS)
        return;
    pk_add_note(whole, PK_NOTE_STOLEN_TIME,
                "the hypervisor has been taking %d%% of this machine's processor time, which %s "
                "includes: PAPIKIT_SOURCES=rusage leaves it out",
                (int)percent, clock->event);
    pk_set_note_figure(whole, "percent", percent);
}

void pk_note_stolen_time(pk_node *whole) {
    if (!first_busy_ns)
        return;
    PK_EACH_VALUE (value, whole) {
        if (value.count < LEAST_STOLEN_NS || !includes_stolen_time(value.source))
            continue;
        int32_t code = papikit_event_find(value.event);
        if (code == PAPIKIT_TASK_CLOCK || code == PAPIKIT_CPU_CLOCK) {
            note_share_stolen(whole, &value);
            return;
        }
    }
}
