/* What each kind of core added to a set's counts, on a hybrid processor. */
#include "../result/result.h"
#include "../source/perf/pmu.h"
#include "count.h"

static pk_parts parts_in_list(const pk_counter_list *list, const pk_member *member) {
    const pk_group *group = pk_perf_group_in(list);
    return group ? pk_perf_parts(group, (size_t)member->slot) : (pk_parts){0};
}

void pk_mark_parts(pk_set *set) {
    for (pk_member *member = set->members; member < set->members + set->count; member++)
        if (member->slot >= 0 && member->counter.by_kind)
            member->parts_seen = parts_in_list(set->list, member);
}

void pk_take_parts(const pk_set *set, pk_member *member) {
    pk_parts now = parts_in_list(set->list, member);
    for (size_t kind = 0; !set->away && kind < PK_MAX_CORE_KINDS; kind++)
        member->parts.counts[kind] += now.counts[kind] - member->parts_seen.counts[kind];
    member->parts_seen = now;
}

/* The count may have been scaled up, or had the cost of measuring taken off. The parts then keep
 * their proportions, and the largest takes what rounding leaves. */
static bool fit_parts(pk_parts *parts, int64_t count) {
    int64_t sum = 0, left = count, *largest = parts->counts;
    for (int64_t *part = parts->counts; part < parts->counts + PK_MAX_CORE_KINDS; part++) {
        if (*part < 0)
            return false;
        sum += *part;
        largest = *part > *largest ? part : largest;
    }
    if (!sum || sum == count)
        return sum;
    for (int64_t *part = parts->counts; part < parts->counts + PK_MAX_CORE_KINDS; part++) {
        *part = (int64_t)((double)*part / (double)sum * (double)count);
        left -= *part;
    }
    *largest += left;
    return true;
}

void pk_split_value(papikit_result *node, struct pk_value *value, pk_parts parts) {
    if (value->count <= 0 || !fit_parts(&parts, value->count))
        return;
    const pk_core_kind *kind;
    for (size_t i = 0; (kind = pk_core_kind_at(i)); i++)
        pk_add_figure(node, &value->cores, kind->name, parts.counts[i]);
}
