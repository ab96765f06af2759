/* Turning a site's runs into each recording's own event. */
#include "profile.h"

enum { LONGEST_INTERVAL = 1 << 29 };

#define OPERATION_COSTS                                                                            \
    (1U << SIM_DOUBLE_OPERATIONS | 1U << SIM_SINGLE_OPERATIONS | 1U << SIM_OTHER_OPERATIONS)

recording *recordings;
ThreadId profiled_thread;

static bool covers_the_thread(const recording *self) {
    return !self->is_paused &&
           (self->thread == VG_INVALID_THREADID || self->thread == profiled_thread);
}

static int64_t sum_of(const step *self, uint64_t costs) {
    int64_t sum = 0;
    for (uint64_t bits = self->costs & costs; bits; bits &= bits - 1)
        sum += bits & -bits & OPERATION_COSTS ? (int64_t)self->operations : 1;
    return sum;
}

static int64_t weight_of(const step *self, sim_formula formula) {
    return sum_of(self, formula.plus) - sum_of(self, formula.minus);
}

static location location_in(const site_code *code, uint32_t index) {
    return (location){.mapping = code->mapping, .address = code->steps[index].address};
}

/* By instruction, since a stretch can run on from one function into the next. */
static void record_runs_in(const recording *self, site_code *code, uint64_t runs) {
    for (uint32_t i = 0; i < code->length; i++) {
        int64_t weight = weight_of(&code->steps[i], self->profile->formula);
        if (!weight)
            continue;
        if (code->recording != self->id)
            code->places[i] = place_of(self, SIM_OWN_COUNT, location_in(code, i));
        add_to_place(self, code->places[i], weight * (int64_t)runs);
    }
    code->recording = self->id;
}

void record_runs(site_code *code, uint64_t runs) {
    for (const recording *each = recordings; each; each = each->next)
        if (covers_the_thread(each))
            record_runs_in(each, code, runs);
}

/* By instruction too, since each may be of another inlined function. */
static void add_sample(const recording *self, const site_code *code, uint64_t runs) {
    uint32_t caller = place_of_calls(self);
    for (uint32_t i = 0; i < code->length; i++) {
        int64_t weight = weight_of(&code->steps[i], self->profile->formula);
        if (!weight)
            continue;
        uint32_t place =
            caller == NO_ROOM ? NO_PLACE : place_of(self, caller, location_in(code, i));
        if (place == NO_PLACE)
            self->profile->lacks_stacks = true;
        else
            add_to_place(self, place, weight * (int64_t)runs);
    }
}

uint64_t record_sample(const site_code *code, uint64_t runs) {
    uint64_t interval = LONGEST_INTERVAL;
    for (recording *each = recordings; each; each = each->next) {
        int64_t weight = 0;
        for (uint32_t i = 0; i < code->length; i++)
            weight += weight_of(&code->steps[i], each->profile->formula);
        if (!weight)
            continue;
        if (covers_the_thread(each))
            add_sample(each, code, runs);
        /* All threads share a site's interval, so all must lengthen it. */
        uint64_t size = (uint64_t)(weight < 0 ? -weight : weight);
        each->progress += size * runs;
        uint64_t period = each->period ? each->period : each->progress / SIM_SAMPLES_PER_TOTAL;
        if (period / size < interval)
            interval = period / size;
    }
    return interval;
}
