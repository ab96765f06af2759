/* --clock: the events that drive a simulated program's clocks. See simulator/machine/clock.c. */
#include "../../format/format.h"
#include "../../result/notes.h"
#include "simulate.h"

#include <stdlib.h>
#include <time.h>

enum { SECOND_NS = 1000000000, MOST_NS_AN_EVENT = 1000000, MOST_WAITING_WEIGHT = 1000 };

static sim_clock chosen;
static char *clock_name; /* as results record it */

const char *simulated_event_called(const char *flag, pk_span name) {
    pk_parsed_name parsed;
    pk_parse_name((pk_span){name.start, name.length > PK_MAX_EVENT_NAME ? 0 : name.length},
                  &parsed);
    const pk_event *event = parsed.row ? parsed.row : parsed.generic;
    if (!pk_modelled_event(event).formula.plus || memchr(name.start, ':', name.length))
        die("%s takes an event that the simulator counts, such as TOT_INS or TOT_CYC, and \"%.*s\" "
            "is none",
            flag, (int)name.length, name.start);
    return event->name;
}

static long weight_of(const char *text, long most) {
    long weight = 1;
    if (text && !parse_number(text, 1, most, &weight))
        die("--clock takes a whole number from 1 to %ld after its \"=\", not \"%s\"", most, text);
    return weight;
}

static void add_clock_event(size_t position, const char *event, const char *weight) {
    if (position == SIM_CLOCK_EVENTS)
        die("--clock takes at most %d events", SIM_CLOCK_EVENTS);
    chosen.events[position] = formula_of(event);
    chosen.weights[position] = (uint64_t)weight_of(weight, MOST_NS_AN_EVENT);
    bool is_time = !position && !weight && chosen.events[0].plus == SIM_BIT(SIM_CYCLES);
    chosen.ticks_a_second = is_time ? SIM_CYCLES_A_SECOND : SECOND_NS;
}

void choose_clock(const char *list) {
    size_t count = 0;
    for (pk_span item; pk_next_item(&list, &item);) {
        char *name = text_of("%.*s", (int)item.length, item.start), *weight = name;
        strsep(&weight, "=");
        const char *event = name;
        if (strcmp(name, "waiting") == 0) {
            chosen.extra_waiting = weight_of(weight, MOST_WAITING_WEIGHT) - 1;
        } else if (strcmp(name, "tickless") == 0 && !weight) {
            chosen.holds_ticks = true;
        } else {
            event = simulated_event_called("--clock", pk_trim(name, strlen(name)));
            add_clock_event(count++, event, weight);
        }
        append(&clock_name, weight ? "%s%s=%s" : "%s%s", clock_name ? "," : "", event, weight);
        free(name);
    }
    if (!count)
        die("--clock needs the name of an event");
}

void start_clock(sim_table *table) {
    table->clock = chosen;
    for (size_t i = 0; i < SIM_CLOCK_EVENTS; i++)
        table->models |= sim_models_for(chosen.events[i].plus | chosen.events[i].minus);
    for (clockid_t clock = 0; clock_name && clock < SIM_CLOCK_IDS; clock++) {
        /* Those that are variants of another must agree with it. */
        bool is_date = clock == CLOCK_REALTIME_COARSE || clock == CLOCK_REALTIME_ALARM;
        struct timespec now;
        if (clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID ||
            clock_gettime(clock, &now) != 0)
            continue;
        int64_t *origins = table->clock.origins_ns;
        /* Beginning on a whole second makes a program's arithmetic on times repeat too. */
        origins[clock] = clock == CLOCK_REALTIME || clock == CLOCK_TAI
                             ? now.tv_sec * SECOND_NS + now.tv_nsec
                         : is_date                         ? origins[CLOCK_REALTIME]
                         : clock == CLOCK_MONOTONIC_COARSE ? origins[CLOCK_MONOTONIC]
                                                           : (now.tv_sec + 1) * SECOND_NS;
    }
}

static int64_t ns_of(uint64_t ticks) {
    return (int64_t)(ticks / (chosen.ticks_a_second / SECOND_NS));
}

static void report_drift(pk_node *whole, const sim_clock *clock) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double drift_ns = (double)clock->origins_ns[CLOCK_REALTIME] + (double)ns_of(clock->ticks) +
                      (double)sim_waiting_as_read(clock) -
                      (double)(now.tv_sec * SECOND_NS + now.tv_nsec);
    if (fabs(drift_ns) < SIM_MOST_DRIFT_NS)
        return;
    pk_add_note(whole, PK_NOTE_CLOCK_DRIFTED,
                "the program's dates advance with %s too, and ended %s %s the real ones",
                clock_name, pk_duration(fabs(drift_ns)).text, drift_ns > 0 ? "ahead of" : "behind");
    pk_set_note_figure(whole, "drift_ns", llround(drift_ns));
}

/* A harness that reads its threads' CPU clocks misses the work that they hand to others. */
static void report_unread_threads(pk_node *whole, pk_simulation run) {
    enum { IDLE_TICKS = 10000 }; /* enough for a thread to start and fall asleep */
    uint64_t read = 0, unread = 0;
    for (size_t i = 0; i < pk_simulated_threads(run); i++) {
        const sim_ticks *ticks = &run.table->threads[i].ticks;
        *(ticks->was_read ? &read : &unread) += ticks->thread;
    }
    if (!read || unread <= IDLE_TICKS)
        return;
    pk_add_note(whole, PK_NOTE_CLOCK_UNREAD,
                "the threads' CPU clocks that the program read lack %s of work by other threads",
                pk_duration((double)ns_of(unread)).text);
    pk_set_note_figure(whole, "work_ns", ns_of(unread));
}

void report_clock(pk_node *whole, pk_simulation run) {
    const sim_table *table = run.table;
    if (!clock_name)
        return;
    PK_PUSH(pk_arena_of(whole), &pk_edit_facts(whole)->environment, pk_setting,
            {pk_name(whole, "clock"), pk_name(whole, clock_name)});
    int64_t waited_ns = sim_waiting_as_read(&table->clock);
    if (waited_ns > 0) {
        pk_add_note(whole, PK_NOTE_CLOCK_WAITED,
                    "the program's wall clocks also have the %s for which it waited; its CPU "
                    "clocks have only its work",
                    pk_duration((double)waited_ns).text);
        pk_set_note_figure(whole, "waited_ns", waited_ns);
    }
    if (table->clock.has_stalled)
        pk_add_note(whole, PK_NOTE_CLOCK_STALLED,
                    "the program's times are not all counts of %s: that was so rare that its "
                    "clocks went on by instructions, lest it never end",
                    clock_name);
    report_drift(whole, &table->clock);
    report_unread_threads(whole, run);
}
