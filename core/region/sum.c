/* Adding one tree of regions to another. */
#include "tree.h"

#include <stdlib.h>

/* Whether the plain calls of `part` are plain in `sum` too, which takes the origins that it lacks.
 */
static bool adopt_usual_origins(pk_tree *sum, const pk_tree *part) {
    bool same = true;
    for (size_t i = 0; i < sum->width; i++) {
        if (!sum->usual[i].known)
            sum->usual[i] = part->usual[i];
        same &= pk_same_origin(&sum->usual[i], &part->usual[i]);
    }
    return same;
}

/* Finds or adds each region of `part` in `sum`. A region that is past the limit has no twin. */
static bool find_twins(pk_tree *sum, const pk_tree *part, size_t limit, pk_region **twins) {
    for (size_t i = 0; i < part->count; i++) {
        const pk_region *region = part->regions[i];
        pk_region *parent = region->parent ? twins[region->parent->index] : NULL;
        if (region->parent && !parent)
            continue;
        twins[i] = pk_tree_region(sum, parent, region->name, limit);
        if (!twins[i] && sum->count < limit)
            return false;
    }
    return true;
}

static bool make_room_in_twins(const pk_tree *part, pk_region **twins, bool stay_plain) {
    for (size_t i = 0; i < part->count; i++) {
        const pk_region *region = part->regions[i];
        bool brings_other_calls = region->other_calls || (region->has_plain_calls && !stay_plain);
        if (twins[i] && brings_other_calls && !pk_region_allow_other_calls(part, twins[i]))
            return false;
    }
    return true;
}

static void add_counts(pk_counts *sum, pk_counts part) {
    *sum =
        (pk_counts){pk_wrapping_sum(sum->total, part.total), pk_wrapping_sum(sum->self, part.self)};
}

static void add_plain_calls(pk_region *twin, const pk_region *region, size_t width) {
    for (size_t i = 0; i < width; i++)
        add_counts(&twin->plain[i], region->plain[i]);
    add_counts(&twin->plain_enabled, region->plain_enabled);
    twin->has_plain_calls |= region->has_plain_calls;
}

static void add_to_twin(pk_region *twin, const pk_tree *part, const pk_region *region,
                        bool stay_plain) {
    twin->calls += region->calls;
    twin->elapsed_ns += region->elapsed_ns;
    twin->kept_by += region->kept_by;
    pk_loss_add(&twin->discarded, region->discarded);
    pk_loss_add(&twin->refused, region->refused);
    if (stay_plain)
        add_plain_calls(twin, region, part->width);
    for (size_t i = 0; i < part->width; i++) {
        if (region->has_plain_calls && !stay_plain) {
            pk_tally plain = pk_plain_tally(part, region, i);
            pk_tally_add(&twin->other_calls[i], &plain);
        }
        if (region->other_calls)
            pk_tally_add(&twin->other_calls[i], &region->other_calls[i]);
    }
}

/* All that is missing when a region is dropped: its calls, and those that it had lost already. */
static pk_loss loss_of_dropping(const pk_region *region, pk_cause cause) {
    pk_loss loss = {region->calls, cause};
    pk_loss_add(&loss, region->discarded);
    pk_loss_add(&loss, region->refused);
    return loss;
}

static pk_region *twin_of_nearest_ancestor(const pk_region *region, pk_region **twins) {
    for (region = region->parent; region; region = region->parent)
        if (twins[region->index])
            return twins[region->index];
    return NULL;
}

static bool add_regions(pk_tree *sum, const pk_tree *part, size_t limit, pk_region **twins) {
    if (!find_twins(sum, part, limit, twins))
        return false;
    bool stay_plain = adopt_usual_origins(sum, part);
    if (!make_room_in_twins(part, twins, stay_plain))
        return false;
    for (size_t i = 0; i < part->count; i++) {
        const pk_region *region = part->regions[i];
        if (twins[i])
            add_to_twin(twins[i], part, region, stay_plain);
        else
            pk_tree_refuse(sum, twin_of_nearest_ancestor(region, twins), region->hash,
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
        pk_region **twins = calloc(part->count, sizeof(pk_region *));
        bool added = twins && add_regions(sum, part, limit, twins);
        free(twins);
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
