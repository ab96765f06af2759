/* The costs that instructions leave out. Whoever limits TOT_INS means "no slower", so each of these
 * then has a limit too. They repeat less well, so it is generous, and can only add a failure. */
#include "../result/statistics.h"
#include "../result/units.h"
#include "compare.h"

enum { INSTRUCTIONS_A_NANOSECOND = 3 };

typedef struct secondary_cost {
    const char *name;
    double percent;      /* the default limit */
    double least_growth; /* in the cost's own unit. Less than this never fails by default */
    const char *failure;
} secondary_cost;

enum { COLLECTOR, WAITING, FIRST_SECONDARY_EVENT };

static const secondary_cost secondary_costs[] = {
    [COLLECTOR] = {PK_COLLECTOR_COST, 100, 0, "more work for the collector"},
    [WAITING] = {PK_WAITING_COST, 100, 1e5, "more waiting"},
    {"TOT_CYC", 25, 100, "more cycles"},
    {"ALLOC_BYTES", 100, 1024, "more bytes allocated"},
};

/* NaN if there is none. */
static double default_limit(const papikit_comparison *self, const secondary_cost *cost) {
    double instructions = pk_limit_on(self, "TOT_INS");
    if (isnan(instructions) || pk_find_limit(self, cost->name))
        return NAN;
    return fmax(cost->percent, 2 * instructions);
}

static const char *failure_of(papikit_comparison *self, const secondary_cost *cost) {
    return pk_intern_printf(&self->arena, "%s; to allow it, set the limit %s=PERCENT or %s=off",
                            cost->failure, cost->name, cost->name);
}

bool pk_judge_secondary_event(papikit_comparison *self, pk_change *change, const pk_value *before,
                              const pk_value *after) {
    const secondary_cost *cost = secondary_costs + FIRST_SECONDARY_EVENT;
    const secondary_cost *end = secondary_costs + PK_COUNT(secondary_costs);
    while (cost < end && strcmp(cost->name, before->event) != 0)
        cost++;
    /* A processor's own cycles are as noisy as time. */
    bool repeats = before->quality == PAPIKIT_QUALITY_SIMULATED ||
                   papikit_event_find(before->event) != PAPIKIT_TOT_CYC;
    if (cost == end || !before->quality || !repeats || isnan(default_limit(self, cost)))
        return false;
    papikit_change *figures = &change->figures;
    figures->limit = default_limit(self, cost);
    change->is_secondary = true;
    pk_judge(self, change, before, after);
    if (figures->failed && figures->after - figures->before >= cost->least_growth) {
        figures->statement = failure_of(self, cost);
    } else if (figures->failed || figures->inconclusive) {
        figures->failed = figures->inconclusive = figures->runs_needed = 0;
        figures->statement = "more, but too little or too unsteady to fail";
    } else if (figures->after >= figures->before) {
        figures->statement = "within its limit";
    }
    return true;
}

/* A cost that is no event gets a row only if it fails, or its limit was asked for. */
static void add_secondary_cost(papikit_comparison *self, const secondary_cost *cost,
                               pk_change *change, double growth, double whole) {
    papikit_change *figures = &change->figures;
    bool was_asked = !isnan(pk_limit_on(self, cost->name));
    figures->limit = was_asked ? pk_limit_on(self, cost->name) : default_limit(self, cost);
    figures->percent = whole > 0 ? 100 * growth / whole : NAN;
    figures->failed = growth > cost->least_growth && 100 * growth > figures->limit * whole;
    figures->statement = figures->failed ? failure_of(self, cost) : "within its limit";
    change->is_secondary = !was_asked;
    if (figures->failed || was_asked)
        pk_add_change(self, change);
}

static double mean_count(papikit_comparison *self, const pk_value *value) {
    if (!value->quality)
        return 0;
    return pk_scaled(pk_value_statistics(value, &self->arena.failed).mean, value->scale);
}

static double mean_share_of_collector(papikit_comparison *self, pk_value value) {
    value.count = value.gc;
    value.samples = value.gc_samples;
    return mean_count(self, &value);
}

static void add_collector(papikit_comparison *self, const pk_value *old, const pk_value *new) {
    const secondary_cost *cost = &secondary_costs[COLLECTOR];
    if (!self->without_gc || !old->quality || !new->quality || old->gc == PK_ABSENT ||
        new->gc == PK_ABSENT)
        return;
    /* Someone who asked to leave the collector out of two plain results meant it. */
    if (!self->is_of_baselines && !pk_find_limit(self, cost->name))
        return;
    pk_change change = pk_blank_change(self, "", cost->name);
    change.counted = "TOT_INS";
    change.figures.before = mean_share_of_collector(self, *old);
    change.figures.after = mean_share_of_collector(self, *new);
    /* It must show in the typical run too, since one large collection may fall in any run or in
     * none. And work that only moved into the collector is no loss. */
    double typical = pk_amount_of(new, new->gc) - pk_amount_of(old, old->gc);
    double mean = change.figures.after - change.figures.before;
    double net = mean_count(self, new) - mean_count(self, old);
    /* Growth from next to nothing must be large beside the function's own work. */
    double base = change.figures.before + (mean_count(self, old) - change.figures.before) / 3;
    add_secondary_cost(self, cost, &change, fmin(fmin(typical, mean), net), base);
}

static void add_waiting(papikit_comparison *self, int64_t old, int64_t new, double instructions) {
    if (old == PK_ABSENT || new == PK_ABSENT)
        return;
    pk_change change = pk_blank_change(self, "", PK_WAITING_COST);
    change.counted = "TASK_CLOCK"; /* which is in nanoseconds too */
    change.figures.before = (double)old;
    change.figures.after = (double)new;
    add_secondary_cost(self, &secondary_costs[WAITING], &change, (double)(new - old),
                       (double)old + instructions / INSTRUCTIONS_A_NANOSECOND);
}

/* More instructions can take less time, when they wait less for each other or for memory. */
static void mention_fewer_cycles(papikit_comparison *self) {
    papikit_change *instructions = pk_total_change(self, "TOT_INS");
    const papikit_change *cycles = pk_total_change(self, "TOT_CYC");
    if (!instructions || !instructions->failed || !cycles || !(cycles->percent < -1) ||
        cycles->high >= 0)
        return;
    instructions->statement =
        pk_intern_printf(&self->arena, "%s, but fewer cycles", instructions->statement);
    pk_add_comparison_note(self,
                           "note: instructions grew and cycles fell by %s%%, so it may be faster. "
                           "To accept that, take a new baseline, or limit TOT_CYC and not TOT_INS",
                           pk_fixed(-cycles->percent, 0).text);
}

void pk_add_secondary_changes(papikit_comparison *self, const pk_node *before,
                              const pk_node *after) {
    pk_value old = pk_value_called(before, "TOT_INS"), new = pk_value_called(after, "TOT_INS");
    mention_fewer_cycles(self);
    add_collector(self, &old, &new);
    /* The most that the old side can have waited, against the least that the new one did. */
    add_waiting(self, pk_or(pk_facts_of(before)->blocked_ns, pk_facts_of(before)->waiting_ns),
                pk_facts_of(after)->waiting_ns, mean_count(self, &old));
    for (size_t i = 0; i < FIRST_SECONDARY_EVENT; i++) {
        const char *name = secondary_costs[i].name;
        if (!pk_total_change(self, name) && !isnan(pk_limit_on(self, name)))
            pk_add_comparison_note(self, "%s has a limit, but the results do not both record it",
                                   name);
    }
}
