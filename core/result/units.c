/* Between a value's steps and its amounts. */
#include "units.h"

#include <float.h>
#include <math.h>

double pk_amount_of(const pk_value *value, int64_t steps) {
    return steps == PK_ABSENT ? NAN : pk_scaled((double)steps, value->scale);
}

double pk_amount_in(const pk_node *node, const char *event) {
    pk_value value = pk_value_called(node, event);
    return pk_amount_of(&value, value.count);
}

int64_t pk_whole_amount(const pk_value *value, int64_t steps) {
    return value->scale ? pk_nearest_count(pk_amount_of(value, steps)) : steps;
}

double pk_scale_for(double largest) {
    int exponent;
    frexp(largest, &exponent);
    return fmax(ldexp(1, exponent - DBL_MANT_DIG), DBL_MIN);
}

double pk_steps_from_doubles(int64_t *numbers, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(pk_double_from(numbers[i])))
            largest = fmax(largest, fabs(pk_double_from(numbers[i])));
    double scale = pk_scale_for(largest);
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != PK_ABSENT)
            numbers[i] = pk_or(pk_nearest_count(pk_double_from(numbers[i]) / scale), 0);
    return scale;
}

static double largest_amount(const pk_value *value) {
    const int64_t singles[] = {value->count, value->self, value->gc, value->overhead};
    const pk_list lists[] = {
        {(void *)singles, PK_COUNT(singles), 0}, value->samples, value->gc_samples};
    double largest = 0;
    for (size_t i = 0; i < PK_COUNT(lists); i++)
        PK_EACH (const int64_t, steps, lists[i])
            largest = fmax(largest, fabs(pk_amount_of(value, *steps)));
    return largest;
}

static int64_t steps_in(double scale, const pk_value *value, int64_t steps) {
    return pk_nearest_count(pk_amount_of(value, steps) / scale);
}

static pk_list series_in(pk_arena *scratch, double scale, const pk_value *value, pk_list series) {
    pk_list converted = {0};
    PK_EACH (const int64_t, steps, series)
        PK_PUSH(scratch, &converted, int64_t, steps_in(scale, value, *steps));
    return converted;
}

static void rescale(pk_arena *scratch, pk_value *value, double scale) {
    const pk_value old = *value;
    value->count = steps_in(scale, &old, old.count);
    value->self = steps_in(scale, &old, old.self);
    value->gc = steps_in(scale, &old, old.gc);
    value->overhead = steps_in(scale, &old, old.overhead);
    value->samples = series_in(scratch, scale, &old, old.samples);
    value->gc_samples = series_in(scratch, scale, &old, old.gc_samples);
    value->scale = scale;
}

void pk_align_scales(pk_arena *scratch, pk_value *const *values, size_t count) {
    bool has_fractions = false;
    for (size_t i = 0; i < count; i++)
        has_fractions |= values[i] && values[i]->scale;
    if (!has_fractions)
        return;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] ? largest_amount(values[i]) : 0;
    double scale = pk_scale_for(fmin(sum, DBL_MAX));
    for (size_t i = 0; i < count; i++)
        if (values[i])
            rescale(scratch, values[i], scale);
}

bool pk_same_unit(const pk_value *a, const pk_value *b) {
    return strcmp(pk_or_empty(a->unit), pk_or_empty(b->unit)) == 0;
}

double pk_joules_a_unit(const pk_value *value) {
    static const struct {
        const char *unit;
        double joules;
    } energies[] = {{"Joules", 1}, {"J", 1}, {"mJ", 1e-3}, {"uJ", 1e-6}, {"nJ", 1e-9}};
    for (size_t i = 0; value->unit && i < PK_COUNT(energies); i++)
        if (strcmp(value->unit, energies[i].unit) == 0)
            return energies[i].joules;
    return 0;
}

void pk_doubt_brief_energy(pk_value *value, int64_t elapsed_ns) {
    if (value->whole_machine > 0 && elapsed_ns < 10000000 && pk_joules_a_unit(value))
        pk_doubt(value, "energy counters advance about once a millisecond: measure for at least "
                        "10 ms");
}

papikit_value pk_public_value(const pk_value *value) {
    return (papikit_value){.source = value->source,
                           .domain = value->domain,
                           .quality = value->quality,
                           .count = pk_whole_amount(value, value->count),
                           .self = pk_whole_amount(value, value->self),
                           .gc = pk_whole_amount(value, value->gc),
                           .overhead = pk_whole_amount(value, value->overhead),
                           .share = value->share,
                           .event = value->event,
                           .reason = pk_or_empty(value->reason),
                           .amount = pk_amount_of(value, value->count),
                           .self_amount = pk_amount_of(value, value->self),
                           .gc_amount = pk_amount_of(value, value->gc),
                           .unit = pk_or_empty(value->unit),
                           .traits = (value->scale ? PAPIKIT_TRAIT_FRACTIONAL : 0) |
                                     (value->level > 0 ? PAPIKIT_TRAIT_LEVEL : 0) |
                                     (value->whole_process > 0 ? PAPIKIT_TRAIT_WHOLE_PROCESS : 0) |
                                     (value->whole_machine > 0 ? PAPIKIT_TRAIT_WHOLE_MACHINE : 0)};
}
