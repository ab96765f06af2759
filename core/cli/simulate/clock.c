/* --clock: the events that drive a simulated program's clocks. See simulator/machine/clock.c. */
#include "../../format/format.h"
#include "../../result/notes.h"
#include "simulate.h"

#include <stdlib.h>
#include <time.h>

enum { SECOND_NS = 1000000000, MOST_NS_AN_EVENT = 1000000 };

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

void choose_clock(const char *list) {
    size_t count = 0;
    for (pk_span item; pk_next_item(&list, &item); count++) {
        if (count == SIM_CLOCK_EVENTS)
            die("--clock takes at most %d events", SIM_CLOCK_EVENTS);
        char *name = text_of("%.*s", (int)item.length, item.start), *weight = name;
        strsep(&weight, "=");
        const char *event = simulated_event_called("--clock", pk_trim(name, strlen(name)));
        long ns = 1;
        if (weight && !parse_number(weight, 1, MOST_NS_AN_EVENT, &ns))
            die("--clock EVENT=N takes a whole number of nanoseconds from 1 to %d, not \"%s\"",
                MOST_NS_AN_EVENT, weight);
        chosen.events[count] = formula_of(event);
        chosen.weights[count] = (uint64_t)ns;
        bool is_time = !count && !weight && chosen.events[0].plus == SIM_BIT(SIM_CYCLES);
        chosen.ticks_a_second = is_time ? SIM_CYCLES_A_SECOND : SECOND_NS;
        append(&clock_name, weight ? "%s%s=%ld" : "%s%s", count ? "," : "", event, ns);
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

void report_clock(pk_node *whole, const sim_table *table) {
    if (!clock_name)
        return;
    PK_PUSH(pk_arena_of(whole), &pk_edit_facts(whole)->environment, pk_setting,
            {pk_name(whole, "clock"), pk_name(whole, clock_name)});
    int64_t waited_ns = table->clock.waited_ns;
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
}
