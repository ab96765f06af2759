/* Whether two samples differ by more than noise: Welch's test on their means, and the Mann-Whitney
 * test on their ranks, which a few outliers cannot sway. */
#include "compare.h"

/* The area under cos^(freedom - 1) from 0 to `angle`, by Simpson's rule. With t = sqrt(freedom) *
 * tan(angle), that is Student's density on a finite range. */
static double student_area(double angle, double freedom) {
    enum { STEPS = 128 };
    double sum = 1 + pow(cos(angle), freedom - 1), step = angle / STEPS;
    for (int i = 1; i < STEPS; i++)
        sum += (i % 2 ? 4 : 2) * pow(cos(i * step), freedom - 1);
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

/* By Newton's method too, which cannot overshoot, since erf is concave above zero. */
double pk_normal_quantile(double confidence) {
    double z = 0;
    for (int i = 0; i < 100 && confidence - erf(z * M_SQRT1_2) > 1e-13; i++)
        z += (confidence - erf(z * M_SQRT1_2)) / (sqrt(M_2_PI) * exp(-z * z / 2));
    return z;
}

/* Steps over the runs that equal `count`, and returns how many there were. */
static double take_equal(const pk_runs *side, size_t *at, int64_t count) {
    size_t first = *at;
    while (*at < side->summary.runs && side->sorted[*at] == count)
        ++*at;
    return (double)(*at - first);
}

pk_rank_test pk_mann_whitney(const pk_runs *old, const pk_runs *new) {
    size_t old_runs = old->summary.runs, new_runs = new->summary.runs;
    double wins = 0, ties = 0;
    for (size_t i = 0, j = 0; i < old_runs || j < new_runs;) {
        bool old_is_next = j == new_runs || (i < old_runs && old->sorted[i] < new->sorted[j]);
        int64_t count = old_is_next ? old->sorted[i] : new->sorted[j];
        double below = (double)i;
        double equal_old = take_equal(old, &i, count), equal_new = take_equal(new, &j, count);
        wins += equal_new * (below + equal_old / 2);
        ties += pow(equal_old + equal_new, 3) - (equal_old + equal_new);
    }
    double pairs = (double)old_runs * (double)new_runs, all = (double)(old_runs + new_runs);
    double variance = pairs / 12 * (all + 1 - ties / (all * (all - 1)));
    double excess = fabs(wins - pairs / 2) - 0.5;
    double p_value = excess > 0 && variance > 0 ? erfc(excess / sqrt(2 * variance)) : 1;
    return (pk_rank_test){p_value, wins / pairs};
}

/* The difference of two counts takes 65 bits. */
__extension__ typedef __int128 wide_count;

/* How many pairs of a new run and an old one differ by at most `bound`. */
static uint64_t pairs_within(const pk_runs *old, const pk_runs *new, wide_count bound) {
    uint64_t pairs = 0;
    for (size_t i = 0, j = 0; i < old->summary.runs; i++) {
        while (j < new->summary.runs &&new->sorted[j] <= old->sorted[i] + bound)
            j++;
        pairs += j;
    }
    return pairs;
}

/* By bisection, since a million runs a side have too many differences to list. */
static double nth_difference(const pk_runs *old, const pk_runs *new, uint64_t position) {
    wide_count low = (wide_count) new->summary.min - old->summary.max;
    wide_count high = (wide_count) new->summary.max - old->summary.min;
    while (low < high) {
        wide_count middle = low + (high - low) / 2;
        if (pairs_within(old, new, middle) > position)
            high = middle;
        else
            low = middle + 1;
    }
    return (double)low;
}

double pk_shift_between(const pk_runs *old, const pk_runs *new) {
    uint64_t pairs = old->summary.runs * new->summary.runs;
    return (nth_difference(old, new, (pairs - 1) / 2) + nth_difference(old, new, pairs / 2)) / 2;
}
