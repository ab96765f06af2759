/* Adding one tree of regions to another. */
#include "tree.h"

#include <stdlib.h>

/* Fills in the usual origins that `sum` lacks. True if the two trees then agree on all of them, so
 * that compact calls stay compact. */
static bool adopt_usual_origins(pk_tree *sum, const pk_tree *part) {
    bool same = true;
    for (size_t i = 0; i < sum->width; i++) {
        if (!sum->usual[i].known)
            sum->usual[i] = part->usual[i];
        same &= pk_same_origin(&sum->usual[i], &part->usual[i]);
    }
    return same;
}

/* Finds or adds each region of `part` in `sum`. A region that is past the limit has no match. */
static bool find_matches(pk_tree *sum, const pk_tree *part, size_t limit, pk_region **matches) {
    for (size_t i = 0; i < part->count; i++) {
        const pk_region *region = part->regions[i];
        pk_region *parent = region->parent ? matches[region->parent->index] : NULL;
        if (region->parent && !parent)
            continue;
        matches[i] = pk_tree_region(sum, parent, region->name, limit);
        if (!matches[i] && sum->count < limit)
            return false;
    }
    return true;
}

static bool make_room_in_matches(const pk_tree *part, pk_region **matches, bool stay_compact) {
    for (size_t i = 0; i < part->count; i++) {
        const pk_region *region = part->regions[i];
        bool brings_other_calls =
            region->other_calls || (region->has_compact_calls && !stay_compact);
        if (matches[i] && brings_other_calls && !pk_region_allow_other_calls(part, matches[i]))
            return false;
    }
    return true;
}

static void add_counts(pk_counts *sum, pk_counts part) {
    *sum =
        (pk_counts){pk_wrapping_sum(sum->total, part.total), pk_wrapping_sum(sum->self, part.self)};
}

static void add_compact_calls(pk_region *match, const pk_region *region, size_t width) {
    for (size_t i = 0; i < width; i++)
        add_counts(&match->compact[i], region->compact[i]);
    add_counts(&match->compact_enabled, region->compact_enabled);
    match->has_compact_calls |= region->has_compact_calls;
}

static void add_to_match(pk_region *match, const pk_tree *part, const pk_region *region,
                         bool stay_compact) {
    match->calls += region->calls;
    match->elapsed_ns += region->elapsed_ns;
    if (region->last_end > match->last_end)
        match->last_end = region->last_end;
    match->kept_by += region->kept_by;
    pk_loss_add(&match->discarded, region->discarded);
    pk_loss_add(&match->refused, region->refused);
    if (stay_compact)
        add_compact_calls(match, region, part->width);
    for (size_t i = 0; i < part->width; i++) {
        if (region->has_compact_calls && !stay_compact) {
            pk_accumulator compact = pk_compact_accumulator(part, region, i);
            pk_accumulator_add(&match->other_calls[i], &compact);
        }
        if (region->other_calls)
            pk_accumulator_add(&match->other_calls[i], &region->other_calls[i]);
    }
}

/* All that is missing when a region is dropped: its calls, and those that it had lost already. */
static pk_loss loss_of_dropping(const pk_region *region, pk_cause cause) {
    pk_loss loss = {region->calls, cause};
    pk_loss_add(&loss, region->discarded);
    pk_loss_add(&loss, region->refused);
    return loss;
}

static pk_region *match_of_nearest_ancestor(const pk_region *region, pk_region **matches) {
    for (region = region->parent; region; region = region->parent)
        if (matches[region->index])
            return matches[region->index];
    return NULL;
}

static bool add_regions(pk_tree *sum, const pk_tree *part, size_t limit, pk_region **matches) {
    if (!find_matches(sum, part, limit, matches))
        return false;
    bool stay_compact = adopt_usual_origins(sum, part);
    if (!make_room_in_matches(part, matches, stay_compact))
        return false;
    for (size_t i = 0; i < part->count; i++) {
        const pk_region *region = part->regions[i];
        if (matches[i])
            add_to_match(matches[i], part, region, stay_compact);
        else
            pk_tree_refuse(sum, match_of_nearest_ancestor(region, matches), region->hash,
                           loss_of_dropping(region, PK_LOST_TOO_MANY_EXITED));
    }
    return true;
}

static void add_outermost_losses(pk_tree *sum, const pk_tree *part) {
    pk_loss_add(&sum->refused, part->refused);
    pk_refusals_add(&sum->refusals, &part->refusals);
}

bool pk_tree_add(pk_tree *sum, const pk_tree *part, size_t limit) {
    if (part->count) {
        pk_region **matches = calloc(part->count, sizeof(pk_region *));
        bool added = matches && add_regions(sum, part, limit, matches);
        free(matches);
        if (!added)
            return false;
    }
    add_outermost_losses(sum, part);
    return true;
}

void pk_tree_add_as_lost(pk_tree *sum, const pk_tree *part) {
    for (size_t i = 0; i < part->count; i++) {
        const pk_region *region = part->regions[i];
        pk_tree_refuse(sum, NULL, region->hash, loss_of_dropping(region, PK_LOST_NO_MEMORY));
    }
    add_outermost_losses(sum, part);
}
