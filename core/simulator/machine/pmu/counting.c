/* A counter's count: what its threads have cost while it and its leader were enabled. */
#include "pmu.h"

/* Whether the record is of the counter's thread, or of one that inherited the counter. If so,
 * `last_exec` is the latest exec on the way to it, or 0. */
static bool descends_from_root(const counter *self, uint32_t number, uint32_t *last_exec) {
    *last_exec = 0;
    while (number != self->root) {
        const sim_thread *record = &table->threads[number];
        bool inherits = self->inherits && number >= self->first_new &&
                        (record->origin == SIM_BY_CLONE || !self->inherits_only_threads);
        if (record->parent >= number || record->parent < self->root ||
            (record->origin == SIM_BY_EXEC ? self->ends_at_exec : !inherits))
            return false;
        if (record->origin == SIM_BY_EXEC && !*last_exec)
            *last_exec = number;
        number = record->parent;
    }
    return true;
}

bool has_executed(const counter *self) {
    return table->threads[self->root].state == SIM_ENDED;
}

static void add_costs(reading *sum, const counter *self, uint32_t number) {
    sum->events += sim_evaluate(self->formula, table->threads[number].costs);
    sum->cycles += table->threads[number].costs[self->clock];
}

static reading total_of_threads(const counter *self) {
    reading sum = {0};
    if (self->start == NEVER || self->root == NO_RECORD)
        return sum;
    if (self->start == ALWAYS)
        add_costs(&sum, self, self->root);
    if (!self->inherits && !has_executed(self))
        return sum;
    uint32_t first = has_executed(self) ? self->root + 1 : self->first_new, last_exec;
    for (uint32_t number = records_in_use(); number-- > first;)
        if (descends_from_root(self, number, &last_exec) && last_exec >= self->start)
            add_costs(&sum, self, number);
    return sum;
}

reading lifetime_count(const counter *self) {
    reading total = total_of_threads(self);
    return (reading){self->banked.events + total.events - self->base.events,
                     self->banked.cycles + total.cycles - self->base.cycles};
}

void update_start(counter *self) {
    uint32_t start = VG_MAX(self->own_start, counter_at(self->leader)->own_start);
    if (start == self->start)
        return;
    self->banked = lifetime_count(self);
    self->start = start;
    self->base = total_of_threads(self);
    if (start != NEVER && self->was_refused_mapping)
        refuse_counter(self, SIM_NO_MAPPING, 0);
}

/* The kernel's events begin at an exec by themselves, and follow a leader that it knows. */
static void update_group(counter *changed) {
    EACH_MEMBER(member, changed) {
        if (member != changed && changed->leader != slot_of(changed))
            continue;
        update_start(member);
        uint32_t start = member->is_in_kernels_group ? member->own_start : member->start;
        bool is_on = start == ALWAYS || (start != NEVER && has_executed(member));
        if (member->is_kernels && member->is_answered)
            control_kernel_event(member, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

void enable_counter(counter *self) {
    self->own_start = ALWAYS;
    update_group(self);
}

/* As in the kernel, this does not call off an enable_on_exec that is still to come. */
void disable_counter(counter *self) {
    self->own_start = self->begins_at_exec && !has_executed(self) ? records_in_use() : NEVER;
    update_group(self);
}

void reset_counter(counter *self) {
    if (self->is_kernels)
        control_kernel_event(self, PERF_EVENT_IOC_RESET, 0);
    self->reset_at = lifetime_count(self).events;
}
