/* Two checks with one name would share a file, and so replace or pass each other.
 *
 * A function has no identity that a binding could give: closures share their code. So a name that
 * comes again is another function's if its count differs, or if it would be accepted twice. */
#include "../../result/statistics.h"
#include "baseline.h"

/* A check with limits of its own may be meant to allow a larger change. */
static const double same_function_within = 0.02, with_own_limits_within = 0.25;

/* For each path, a list of one double: the first event's mean. Guarded by PK_LOCK_NAMES. */
static struct {
    pk_arena arena;
    pk_index paths;
} checked;

/* NaN for an event that does not repeat. */
static double count_that_repeats(const pk_node *measured) {
    if (!measured->values.count)
        return NAN;
    pk_value value = pk_value_at(measured, 0);
    if (!value.quality || value.quality == PAPIKIT_QUALITY_ESTIMATED || pk_is_time(value.event))
        return NAN;
    papikit_statistics runs = pk_value_statistics(&value, &(bool){false});
    double gc = value.gc == PK_ABSENT ? 0 : (double)value.gc;
    return pk_scaled(runs.median - gc, value.scale);
}

bool pk_name_was_taken(const pk_baseline_rules *rules, const pk_node *measured) {
    if (rules->options.flags & PAPIKIT_BASELINE_RERUN)
        return false;
    double count = count_that_repeats(measured);
    bool is_replaced = rules->options.flags & PAPIKIT_BASELINE_ACCEPT && !rules->all_are_accepted;
    pk_lock(PK_LOCK_NAMES);
    const char *path = pk_intern(&checked.arena, rules->path);
    pk_entry *entry = pk_index_add(&checked.arena, &checked.paths, path);
    bool was_taken = false;
    if (entry && entry->items.count && !is_replaced) {
        double earlier = PK_AT(double, entry->items, 0);
        bool has_own_limits = *pk_or_empty(rules->options.fail_over);
        double room = has_own_limits ? with_own_limits_within : same_function_within;
        was_taken = rules->all_are_accepted || fabs(count - earlier) > room * fmax(count, earlier);
    } else if (entry) {
        entry->items.count = 0;
        PK_PUSH(&checked.arena, &entry->items, double, count);
    }
    pk_unlock(PK_LOCK_NAMES);
    return was_taken;
}
