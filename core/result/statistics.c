/* Summaries of samples. */
#include "statistics.h"

#include "units.h"

#include <math.h>
#include <stdlib.h>

static int compare_counts(const void *left, const void *right) {
    return PK_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

int64_t pk_median_of(int64_t *values, size_t count) {
    qsort(values, count, sizeof *values, compare_counts);
    uint64_t low = (uint64_t)values[(count - 1) / 2], high = (uint64_t)values[count / 2];
    return (int64_t)(low + (high - low) / 2);
}

papikit_statistics pk_statistics_of(int64_t *values, size_t count) {
    papikit_statistics summary = {
        sizeof summary, count, PAPIKIT_NOT_COUNTED, PAPIKIT_NOT_COUNTED, NAN, NAN, NAN};
    if (!count)
        return summary;
    qsort(values, count, sizeof *values, compare_counts);
    size_t below = (count - 1) / 2, above = count / 2;
    summary.min = values[0];
    summary.max = values[count - 1];
    summary.median = ((double)values[below] + (double)values[above]) / 2;
    /* Measured from the minimum, so that large counts with a small spread keep their precision. */
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)((uint64_t)values[i] - (uint64_t)summary.min);
    double offset = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow((double)((uint64_t)values[i] - (uint64_t)summary.min) - offset, 2);
    summary.mean = (double)summary.min + offset;
    summary.stddev = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
    return summary;
}

size_t pk_index_of_largest(const double *values, size_t count) {
    size_t largest = 0;
    for (size_t i = 1; i < count; i++)
        largest = values[i] > values[largest] ? i : largest;
    return largest;
}

size_t pk_runs_of(const pk_value *value) {
    if (value->count == PK_ABSENT)
        return 0;
    return value->samples.count ? value->samples.count : 1;
}

int64_t pk_sample_of(const pk_value *value, size_t run) {
    return value->samples.count ? PK_AT(const int64_t, value->samples, run) : value->count;
}

papikit_statistics pk_value_statistics(const pk_value *value, bool *failed) {
    size_t count = pk_runs_of(value);
    int64_t *values = calloc(count + 1, sizeof *values);
    for (size_t run = 0; values && run < count; run++)
        values[run] = pk_sample_of(value, run);
    *failed |= !values;
    papikit_statistics summary = pk_statistics_of(values, values ? count : 0);
    free(values);
    return summary;
}

pk_value pk_value_over(pk_arena *arena, pk_list nodes, const pk_value *model) {
    pk_value over = *model;
    pk_list values = {0}, addresses = {0}, apart = {0};
    PK_EACH_NODE (node, nodes) {
        pk_value value = pk_value_called(node, model->event);
        if (value.count == PK_ABSENT)
            continue;
        PK_PUSH(arena, &values, pk_value, value);
        PK_PUSH(arena, &apart, bool, !pk_is_shared_row(node));
    }
    PK_EACH (pk_value, value, values)
        PK_PUSH(arena, &addresses, pk_value *, value);
    pk_align_scales(arena, addresses.items, addresses.count);
    over.samples = (pk_list){0};
    over.count = 0;
    bool overflowed = false;
    for (size_t i = 0; !arena->failed && i < values.count; i++) {
        const pk_value *value = &PK_AT(const pk_value, values, i);
        over.scale = value->scale;
        overflowed |= __builtin_add_overflow(over.count, value->count, &over.count);
        if (PK_AT(bool, apart, i))
            PK_PUSH(arena, &over.samples, int64_t, value->count);
    }
    if (overflowed || !over.samples.count)
        over.count = PK_ABSENT;
    return over;
}
