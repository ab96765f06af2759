/* Summaries of samples, and the uncertainty of a difference between two. */
#include "report.h"

#include <math.h>
#include <stdlib.h>

static int compare_counts(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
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

size_t pk_entry_runs(const json_t *entry) {
    size_t sampled = pk_length(entry, "samples");
    return !json_is_integer(pk_get(entry, "value")) ? 0 : sampled ? sampled : 1;
}

void pk_entry_samples(const json_t *entry, int64_t *counts) {
    if (!pk_entry_runs(entry))
        return;
    counts[0] = pk_integer(entry, "value", 0);
    PK_EACH (sample, entry, "samples")
        counts[sample_index] = json_integer_value(sample);
}

static papikit_statistics summarise_and_free(bool *ok, int64_t *values, size_t count) {
    *ok &= !!values;
    papikit_statistics summary = pk_statistics_of(values, values ? count : 0);
    free(values);
    return summary;
}

papikit_statistics pk_entry_statistics(bool *ok, const json_t *entry) {
    size_t count = pk_entry_runs(entry);
    int64_t *values = calloc(count + 1, sizeof *values);
    if (values)
        pk_entry_samples(entry, values);
    return summarise_and_free(ok, values, count);
}

papikit_statistics pk_spread_over(bool *ok, const json_t *nodes, const char *event) {
    size_t count = 0;
    int64_t *values = calloc(json_array_size(nodes) + 1, sizeof *values);
    for (size_t i = 0; values && i < json_array_size(nodes); i++) {
        values[count] = pk_count_in(json_array_get(nodes, i), event);
        count += values[count] != PAPIKIT_NOT_COUNTED;
    }
    return summarise_and_free(ok, values, count);
}

/* The area under cos^(freedom - 1) from 0 to `angle`, by Simpson's rule. With t = sqrt(freedom) *
 * tan(angle), that is Student's density on a finite range. */
static double student_area(double angle, double freedom) {
    enum { STEPS = 128 };
    double sum = 0, step = angle / STEPS;
    for (int i = 0; i <= STEPS; i++)
        sum += (i == 0 || i == STEPS ? 1 : i % 2 ? 4 : 2) * pow(cos(i * step), freedom - 1);
    return sum * step / 3;
}

/* The t that holds `confidence` of the distribution between -t and t. The area is concave, so
 * Newton's method climbs to it from zero without overshooting. */
static double student_quantile(double confidence, double freedom) {
    int sign;
    double whole =
        sqrt(M_PI) / 2 * exp(lgamma_r(freedom / 2, &sign) - lgamma_r((freedom + 1) / 2, &sign));
    double angle = 0, area = 0;
    for (int i = 0; i < 100 && confidence * whole - area > 1e-13 * whole; i++) {
        angle += (confidence * whole - area) / pow(cos(angle), freedom - 1);
        angle = fmin(angle, M_PI_2 - 1e-9);
        area = student_area(angle, freedom);
    }
    return sqrt(freedom) * tan(angle);
}

double pk_welch_margin(const papikit_statistics *a, const papikit_statistics *b,
                       double confidence) {
    double left = a->stddev * a->stddev / (double)a->runs;
    double right = b->stddev * b->stddev / (double)b->runs;
    if (left + right == 0)
        return 0;
    double freedom = pow(left + right, 2) /
                     (left * left / (double)(a->runs - 1) + right * right / (double)(b->runs - 1));
    return student_quantile(confidence, freedom) * sqrt(left + right);
}
