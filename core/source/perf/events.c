/* Turning a counter into perf events, and placing those in kernel groups. */
#include "events.h"
#include "pmu.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>

static bool has_one_clock_a_task(void) {
    struct utsname system = {0};
    uname(&system);
    return strverscmp(system.release, "6.2") >= 0;
}

/* Before Linux 6.2, a task's software and hardware events are timed by separate clocks. A software
 * event changes clocks when a hardware event joins its group, and stays after that has closed. */
static int move_to_hardware_clock(const pk_perf_group *self, pid_t task, pk_descriptor time_base) {
    if (has_one_clock_a_task())
        return 0;
    const pk_perf_event *hardware = self->events;
    while (hardware->place < 0)
        hardware++;
    struct perf_event_attr attributes = hardware->attributes;
    attributes.disabled = attributes.enable_on_exec = 0;
    int mover = pk_perf_open(&attributes, task, time_base.number);
    return mover < 0 ? errno : close(mover);
}

int pk_open_perf_events(const pk_perf_group *self, pid_t task, pk_descriptor *row, size_t from,
                        size_t to) {
    for (size_t i = from; i < to; i++) {
        const pk_perf_event *event = &self->events[i];
        int leader = event->leader == i ? -1 : row[event->leader].number;
        row[i] = pk_perf_descriptor(&event->attributes, task, PK_ANY_CPU, leader);
        int error = row[i].number < 0 ? errno : 0;
        if (!error && event->place == PK_TIME_BASE)
            error = move_to_hardware_clock(self, task, row[i]);
        if (error) {
            pk_close_descriptors(row + from, i - from + (row[i].number >= 0));
            return error;
        }
    }
    return 0;
}

/* A counter's formula in each place where it is counted. */
typedef struct placement {
    size_t count, events;
    int places[PK_MAX_CORE_KINDS];
    pk_formula formulas[PK_MAX_CORE_KINDS];
    const pk_core_kind *lacking; /* a kind of core that cannot count it */
} placement;

/* An event of one kind of core's PMU does not run while the code is on another kind. A perf event
 * of weight 0 there accounts for that time, so that it is not taken for multiplexing. */
static bool timing_event_on(size_t kind, pk_formula *placed) {
    const pk_formula cycles = {
        .count = 1, .terms = {{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, .weight = 0}}};
    return pk_formula_on_kind(&cycles, kind, placed);
}

static bool place_formula(const pk_formula *formula, placement *placed) {
    uint32_t type = formula->terms[0].type;
    if (!pk_is_core_type(type)) {
        bool is_software = type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT;
        *placed = (placement){
            1, formula->count, {is_software ? PK_WITH_SOFTWARE : PK_BY_ITSELF}, {*formula}, NULL};
        return true;
    }
    *placed = (placement){0};
    bool counts = false;
    for (size_t kind = 0; kind == 0 || kind < pk_core_pmus(); kind++) {
        pk_formula *own = &placed->formulas[placed->count];
        if (pk_formula_on_kind(formula, kind, own)) {
            counts = true;
        } else if (!formula->pmu || !timing_event_on(kind, own)) {
            placed->lacking = pk_core_kind_at(kind);
            continue;
        }
        placed->places[placed->count++] = (int)kind;
        placed->events += own->count;
    }
    return counts;
}

/* Software events share one kernel group, and each kind of core has another, so that a busy PMU
 * costs the software events nothing. Multiplexed hardware events each head their own. */
static size_t choose_leader(const pk_perf_group *self, int place, bool alone) {
    bool shares = place == PK_WITH_SOFTWARE || (place >= 0 && !self->target.multiplex);
    for (size_t i = 0; shares && !alone && i < self->event_count; i++)
        if (self->events[i].place == place)
            return self->events[i].leader;
    return self->event_count;
}

static void append_perf_events(pk_perf_group *self, pk_perf_event model, const pk_formula *formula,
                               int32_t modes, bool alone) {
    static const struct pk_term dummy = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, .weight = 0};
    model.leader = choose_leader(self, model.place, alone);
    for (size_t i = 0; i < formula->count; i++) {
        bool leads = self->event_count == model.leader;
        pk_perf_event *event = &self->events[self->event_count++];
        *event = model;
        event->weight = formula->terms[i].weight;
        event->gives_times = i == 0 && model.place != PK_TIME_BASE;
        /* A perf event that only keeps time needs no counter, unless it leads its group. */
        event->attributes =
            pk_term_attributes(event->weight || leads ? &formula->terms[i] : &dummy, modes);
        event->attributes.disabled = leads;
        event->attributes.pinned = model.place == PK_TIME_BASE;
        event->attributes.inherit = pk_perf_inherits(&self->target);
        event->attributes.enable_on_exec = leads && self->target.scope == PAPIKIT_SCOPE_COMMAND;
        /* Reading an inherited group as one fails while a child is starting or exiting. */
        event->attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                        PERF_FORMAT_TOTAL_TIME_RUNNING |
                                        (event->attributes.inherit ? 0 : PERF_FORMAT_GROUP);
    }
}

/* Appends the events and opens them on one task. With `alone`, only tests whether they would open
 * in kernel groups of their own. Returns 0 or an errno. */
static int try_placement(pk_perf_group *self, pid_t task, size_t counter, const placement *placed,
                         int32_t modes, bool alone) {
    size_t first = self->event_count, end = first + placed->events;
    pk_perf_event *events = realloc(self->events, (end + 1) * sizeof *events);
    if (events)
        self->events = events;
    pk_descriptor *descriptors = realloc(self->descriptors, (end + 1) * sizeof *descriptors);
    if (descriptors)
        self->descriptors = descriptors;
    if (!events || !descriptors)
        return ENOMEM;
    for (size_t i = 0; i < placed->count; i++)
        append_perf_events(self, (pk_perf_event){.counter = counter, .place = placed->places[i]},
                           &placed->formulas[i], modes, alone);
    int error = pk_open_perf_events(self, task, descriptors, first, end);
    if (!error && alone)
        pk_close_descriptors(descriptors + first, placed->events);
    if (error || alone)
        self->event_count = first;
    return error;
}

static void grant_placed(pk_counter *counter, int32_t domain, const pk_formula *formula,
                         const placement *placed) {
    pk_grant(counter, PAPIKIT_SOURCE_PERF, domain);
    counter->hardware = placed->places[0] >= 0;
    counter->by_kind = counter->hardware && pk_is_hybrid() && !formula->pmu;
    if (placed->lacking)
        counter->reason = pk_lasting("the code ran on %s cores, which cannot count it: keep it off "
                                     "the CPUs in " PK_PMU_FOLDER "/%s/cpus, with taskset",
                                     placed->lacking->name, placed->lacking->name);
    pk_admit_flaw(counter, formula->flaw);
    counter->misdefined = formula->flaw;
}

void pk_add_perf_events(pk_perf_group *self, pid_t task, size_t index) {
    pk_counter *counter = &self->counters[index];
    int32_t modes, domain = pk_kernel_domain(counter, &modes), status = PAPIKIT_ENOSUPP;
    for (int attempt = 0; domain && status == PAPIKIT_ENOSUPP && attempt < PK_FORMULA_ATTEMPTS;
         attempt++) {
        pk_formula formula;
        placement placed;
        if (!pk_event_formula(counter->event, attempt, &formula) ||
            !place_formula(&formula, &placed))
            continue;
        bool affordable = counter->carries_on || pk_can_spare_descriptors(placed.events);
        int error = affordable ? try_placement(self, task, index, &placed, modes, false) : EMFILE;
        if (!error) {
            grant_placed(counter, domain, &formula, &placed);
            return;
        }
        status = pk_status_of_errno(error);
        /* A full group and an unknown event give the same errno, so try the event alone. */
        if (status == PAPIKIT_ENOSUPP && error != ENOENT &&
            !try_placement(self, task, index, &placed, modes, true))
            status = PAPIKIT_ECNFLCT;
    }
    pk_refuse(counter, status, NULL);
}

int pk_add_time_base(pk_perf_group *self, pid_t task) {
    bool has_hardware = false;
    for (size_t i = 0; i < self->event_count; i++)
        has_hardware |= self->events[i].place >= 0;
    if (!has_hardware || !pk_perf_inherits(&self->target))
        return 0;
    const placement time_base = {
        .count = 1,
        .events = 1,
        .places = {PK_TIME_BASE},
        .formulas = {
            {.count = 1, .terms = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, .weight = 0}}}}};
    return try_placement(self, task, self->events[self->event_count - 1].counter, &time_base,
                         PAPIKIT_DOMAIN_USER, false);
}

/* ---- Whether the kernel groups would ever run ---- */

/* Opens a pinned copy of the group on the calling thread. Pinned groups are scheduled before
 * multiplexed ones, and if one does not fit, read() on it returns 0. */
static bool is_shut_out(const pk_perf_group *self, size_t leader) {
    pk_descriptor copies[64];
    size_t count = 0;
    bool opened = true;
    for (size_t i = leader; opened && i < self->event_count && count < PK_COUNT(copies); i++) {
        if (self->events[i].leader != leader)
            continue;
        struct perf_event_attr attributes = self->events[i].attributes;
        attributes.inherit = attributes.enable_on_exec = 0;
        attributes.read_format = 0;
        attributes.pinned = i == leader;
        copies[count] =
            pk_perf_descriptor(&attributes, 0, PK_ANY_CPU, count ? copies[0].number : -1);
        opened = copies[count].number >= 0;
        count += opened;
    }
    uint64_t reading;
    bool shut_out = opened && count && ioctl(copies[0].number, PERF_EVENT_IOC_ENABLE, 0) == 0 &&
                    read(copies[0].number, &reading, sizeof reading) == 0;
    pk_close_descriptors(copies, count);
    return shut_out;
}

/* A group runs only on its own kind of core, so the thread moves there for the trial. A small group
 * fits beside the NMI watchdog on any hybrid processor, and needs no move. */
static bool is_shut_out_on_its_kind(const pk_perf_group *self, size_t leader, size_t members) {
    enum { ALWAYS_FIT = 4 };
    cpu_set_t allowed;
    bool moved = pk_is_hybrid() && members > ALWAYS_FIT &&
                 pk_move_to_kind(pk_core_kind_at((size_t)self->events[leader].place), &allowed);
    bool shut_out = is_shut_out(self, leader);
    if (moved)
        sched_setaffinity(0, sizeof allowed, &allowed);
    return shut_out;
}

pk_counter *pk_perf_excess(pk_group *group) {
    const pk_perf_group *self = (const pk_perf_group *)group;
    for (size_t leader = 0; leader < self->event_count; leader++) {
        if (self->events[leader].leader != leader || self->events[leader].place < 0)
            continue;
        size_t members = 0, last = leader;
        for (size_t i = leader; i < self->event_count; i++) {
            if (self->events[i].leader == leader && self->events[i].weight) {
                members++;
                last = i;
            }
        }
        bool takes_turns_alone = self->target.multiplex && members == 1;
        if (members && !takes_turns_alone && is_shut_out_on_its_kind(self, leader, members))
            return &self->counters[self->events[last].counter];
    }
    return NULL;
}
