/* A tree of regions and their sums. */
#include "regions.h"

#include <stdlib.h>
#include <string.h>

static void file_region(pk_tree *tree, pk_region *region) {
    pk_region **bucket = &tree->buckets[region->hash & (tree->capacity - 1)];
    region->same_hash = *bucket;
    *bucket = region;
    region->index = tree->count;
    tree->regions[tree->count++] = region;
}

static bool grow_tree(pk_tree *tree) {
    size_t capacity = tree->capacity ? 2 * tree->capacity : 16, count = tree->count;
    pk_region **old = tree->regions, **both = calloc(2 * capacity, sizeof(pk_region *));
    if (!both)
        return false;
    tree->regions = both;
    tree->buckets = both + capacity;
    tree->capacity = capacity;
    tree->count = 0;
    for (size_t i = 0; i < count; i++)
        file_region(tree, old[i]);
    free(old);
    return true;
}

pk_region *pk_tree_region(pk_tree *tree, pk_region *parent, const char *name, size_t limit) {
    size_t length = strlen(name);
    uint64_t hash = pk_hash(name, length) + (parent ? parent->hash * 31 : 0);
    pk_region *region = tree->capacity ? tree->buckets[hash & (tree->capacity - 1)] : NULL;
    for (; region; region = region->same_hash)
        if (region->hash == hash && region->parent == parent && strcmp(region->name, name) == 0)
            return region;
    if (tree->count >= limit || (tree->count == tree->capacity && !grow_tree(tree)))
        return NULL;
    region = calloc(1, sizeof *region + tree->width * sizeof(pk_tally) + length + 1);
    if (!region)
        return NULL;
    region->parent = parent;
    region->hash = hash;
    region->name = memcpy(region->tallies + tree->width, name, length + 1);
    file_region(tree, region);
    return region;
}

static PK_COLD void blend_origins(pk_counter *sum, const pk_counter *part) {
    if (sum->quality == PAPIKIT_QUALITY_NOT_COUNTED)
        return;
    if (part->quality == PAPIKIT_QUALITY_NOT_COUNTED) {
        *sum = *part;
        return;
    }
    if (sum->source != part->source)
        sum->source = PAPIKIT_SOURCE_MIXED;
    if (sum->domain != part->domain) {
        sum->domain |= part->domain;
        sum->quality = PAPIKIT_QUALITY_ESTIMATED;
        sum->reason = "its parts were counted in different domains";
    } else if (part->quality == PAPIKIT_QUALITY_ESTIMATED) {
        sum->quality = part->quality;
        sum->reason = part->reason;
    }
}

void pk_tally_add(pk_tally *tally, const pk_counter *counter, pk_reading total, pk_reading self) {
    pk_counter *sum = &tally->counter;
    if (PK_UNLIKELY(!sum->event || counter->level)) {
        *tally = (pk_tally){*counter, total, self};
        return;
    }
    if (PK_UNLIKELY(sum->source != counter->source || sum->domain != counter->domain ||
                    sum->quality != counter->quality))
        blend_origins(sum, counter);
    tally->total = pk_plus(tally->total, total);
    tally->self = pk_plus(tally->self, self);
}

bool pk_tree_add(pk_tree *sum, const pk_tree *part, size_t limit) {
    pk_region **twins = calloc(part->count + 1, sizeof(pk_region *));
    bool complete = twins;
    for (size_t i = 0; twins && i < part->count; i++) {
        const pk_region *region = part->regions[i];
        pk_region *parent = region->parent ? twins[region->parent->index] : NULL;
        pk_region *twin = twins[i] =
            parent || !region->parent ? pk_tree_region(sum, parent, region->name, limit) : NULL;
        complete &= !!twin;
        if (!twin)
            continue;
        twin->calls += region->calls;
        twin->discarded += region->discarded;
        twin->elapsed_ns += region->elapsed_ns;
        for (size_t j = 0; j < sum->width; j++) {
            const pk_tally *tally = &region->tallies[j];
            if (tally->counter.event)
                pk_tally_add(&twin->tallies[j], &tally->counter, tally->total, tally->self);
        }
    }
    free(twins);
    return complete;
}

void pk_tree_reset(pk_tree *tree) {
    size_t count = tree->count;
    tree->count = 0;
    if (count)
        memset(tree->buckets, 0, tree->capacity * sizeof(pk_region *));
    for (size_t i = 0; i < count; i++) {
        pk_region *region = tree->regions[i];
        if (!region->open) {
            free(region);
            continue;
        }
        region->calls = region->discarded = region->elapsed_ns = 0;
        memset(region->tallies, 0, tree->width * sizeof(pk_tally));
        file_region(tree, region);
    }
}

void pk_tree_free(pk_tree *tree) {
    for (size_t i = 0; i < tree->count; i++)
        free(tree->regions[i]);
    free(tree->regions);
    tree->regions = tree->buckets = NULL;
    tree->count = tree->capacity = 0;
}
