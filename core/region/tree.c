/* Finding a tree's regions, adding calls to them, and taking their counts away. */
#include "tree.h"

#include <stdlib.h>
#include <string.h>

static void file_region(pk_tree *tree, pk_region *region) {
    pk_region **bucket = &tree->buckets[region->hash & (tree->capacity - 1)];
    region->same_bucket = *bucket;
    *bucket = region;
    region->index = (uint32_t)tree->count;
    tree->regions[tree->count++] = region;
}

/* `capacity` is a power of two. The list of regions and the buckets share one allocation. */
static bool reserve_regions(pk_tree *tree, size_t capacity) {
    if (!tree->usual)
        tree->usual = calloc(tree->width + 1, sizeof *tree->usual);
    if (!tree->usual)
        return false;
    pk_region **old = tree->regions, **both = calloc(2 * capacity, sizeof(pk_region *));
    if (!both)
        return false;
    size_t count = tree->count;
    tree->regions = both;
    tree->buckets = both + capacity;
    tree->capacity = capacity;
    tree->count = 0;
    for (size_t i = 0; i < count; i++)
        file_region(tree, old[i]);
    free(old);
    return true;
}

/* The size of a region up to its name, which follows its counts. */
static size_t region_size(const pk_tree *tree) {
    return sizeof(pk_region) + tree->width * sizeof(pk_counts);
}

static pk_region *new_region(const pk_tree *tree, const char *name) {
    size_t name_size = strlen(name) + 1;
    pk_region *region = calloc(1, region_size(tree) + name_size);
    if (region)
        region->name = memcpy((char *)region + region_size(tree), name, name_size);
    return region;
}

uint64_t pk_region_hash(const pk_region *parent, const char *name) {
    return pk_hash(name, strlen(name)) + (parent ? parent->hash * 31 : 0);
}

pk_region *pk_tree_region(pk_tree *tree, pk_region *parent, const char *name, size_t limit) {
    uint64_t hash = pk_region_hash(parent, name);
    pk_region *region = pk_tree_bucket(tree, hash);
    for (; region; region = region->same_bucket)
        if (region->hash == hash && region->parent == parent && strcmp(region->name, name) == 0)
            return region;
    if (tree->count >= limit)
        return NULL;
    bool full = tree->count == tree->capacity;
    if (full && !reserve_regions(tree, tree->capacity ? 2 * tree->capacity : 16))
        return NULL;
    region = new_region(tree, name);
    if (!region)
        return NULL;
    region->parent = parent;
    region->hash = hash;
    file_region(tree, region);
    return region;
}

/* ---- Calls ---- */

static bool is_compact_call(pk_tree *tree, const pk_accumulator *call) {
    for (size_t i = 0; i < tree->width; i++) {
        if (PK_UNLIKELY(!tree->usual[i].known))
            tree->usual[i] = call[i].origin;
        bool was_multiplexed = call[i].total.running < call[i].total.enabled;
        if (call[i].origin.level || was_multiplexed ||
            !pk_same_origin(&tree->usual[i], &call[i].origin))
            return false;
    }
    return true;
}

bool pk_region_allow_other_calls(const pk_tree *tree, pk_region *region) {
    if (!region->other_calls)
        region->other_calls = calloc(tree->width, sizeof *region->other_calls);
    return region->other_calls;
}

static PK_COLD bool add_other_call(const pk_tree *tree, pk_region *region,
                                   const pk_accumulator *call) {
    if (!pk_region_allow_other_calls(tree, region))
        return false;
    for (size_t i = 0; i < tree->width; i++)
        pk_accumulator_add(&region->other_calls[i], &call[i]);
    return true;
}

bool pk_region_add(pk_tree *tree, pk_region *region, const pk_accumulator *call) {
    if (PK_UNLIKELY(!is_compact_call(tree, call)))
        return add_other_call(tree, region, call);
    /* The counters run together, so one time serves for all. Some sources report none. */
    pk_counts enabled = {0};
    for (size_t i = 0; i < tree->width; i++) {
        region->compact[i].total += call[i].total.count;
        region->compact[i].self += call[i].self.count;
        if (call[i].total.enabled > enabled.total)
            enabled = (pk_counts){call[i].total.enabled, call[i].self.enabled};
    }
    region->compact_enabled.total += enabled.total;
    region->compact_enabled.self += enabled.self;
    region->has_compact_calls = true;
    return true;
}

pk_accumulator pk_compact_accumulator(const pk_tree *tree, const pk_region *region, size_t event) {
    if (!region->has_compact_calls)
        return (pk_accumulator){0};
    pk_counts counts = region->compact[event], enabled = region->compact_enabled;
    return (pk_accumulator){tree->usual[event],
                            {counts.total, enabled.total, enabled.total},
                            {counts.self, enabled.self, enabled.self}};
}

pk_accumulator pk_region_accumulator(const pk_tree *tree, const pk_region *region, size_t event) {
    pk_accumulator accumulator = pk_compact_accumulator(tree, region, event);
    if (region->other_calls)
        pk_accumulator_add(&accumulator, &region->other_calls[event]);
    return accumulator;
}

/* ---- Emptying ---- */

static void forget_losses(pk_tree *tree) {
    tree->refused = (pk_loss){0};
    if (tree->refusals.causes)
        memset(&tree->refusals, 0, sizeof tree->refusals);
}

void pk_tree_free(pk_tree *tree) {
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->regions[i]->other_calls);
        free(tree->regions[i]);
    }
    free(tree->regions);
    free(tree->usual);
    tree->regions = tree->buckets = NULL;
    tree->usual = NULL;
    tree->count = tree->capacity = 0;
    forget_losses(tree);
}

/* Leaves alone the fields that the region's thread reads without a lock: its name and its hash. */
static void move_counts(const pk_tree *tree, pk_region *from, pk_region *to) {
    size_t start = offsetof(pk_region, calls), size = region_size(tree) - start;
    memcpy((char *)to + start, (char *)from + start, size);
    memset((char *)from + start, 0, size);
    to->has_compact_calls = from->has_compact_calls;
    from->has_compact_calls = false;
}

/* Open regions are one chain, and the running calipers. */
typedef struct open_copies {
    pk_region *regions[PK_MAX_DEPTH + PK_CALIPER_POINTS];
    size_t count;
} open_copies;

/* The parent of an open region is open too, and comes before it. */
static pk_region *copy_of_parent(const open_copies *copies, const pk_region *region) {
    for (size_t i = copies->count; region->parent && i-- > 0;)
        if (copies->regions[i]->hash == region->parent->hash)
            return copies->regions[i];
    return NULL;
}

/* An open region cannot leave its tree, so `taken` gets a copy of it. */
static bool copy_open_regions(const pk_tree *tree, pk_tree *taken, open_copies *copies) {
    for (size_t i = 0; i < tree->count; i++) {
        const pk_region *region = tree->regions[i];
        if (!region->open)
            continue;
        pk_region *copy =
            pk_tree_region(taken, copy_of_parent(copies, region), region->name, SIZE_MAX);
        if (!copy)
            return false;
        copies->regions[copies->count++] = copy;
    }
    return true;
}

static void move_regions(pk_tree *tree, pk_tree *taken, const open_copies *copies) {
    memset(taken->buckets, 0, taken->capacity * sizeof(pk_region *));
    taken->count = 0;
    /* Each region keeps its index, so a parent is found at the same place in `taken`. */
    for (size_t i = 0, next_copy = 0; i < tree->count; i++) {
        pk_region *region = tree->regions[i], *moved = region;
        if (next_copy < copies->count && region->open) {
            moved = copies->regions[next_copy++];
            move_counts(tree, region, moved);
        }
        moved->parent = region->parent ? taken->regions[region->parent->index] : NULL;
        file_region(taken, moved);
    }
    memset(tree->buckets, 0, tree->capacity * sizeof(pk_region *));
    tree->count = 0;
    for (size_t i = 0; i < taken->count; i++)
        if (tree->regions[i]->open)
            file_region(tree, tree->regions[i]);
    memcpy(taken->usual, tree->usual, tree->width * sizeof *tree->usual);
    memset(tree->usual, 0, tree->width * sizeof *tree->usual);
}

bool pk_tree_take(pk_tree *tree, pk_tree *taken) {
    taken->width = tree->width;
    taken->thread = tree->thread;
    memcpy(taken->thread_name, tree->thread_name, sizeof taken->thread_name);
    if (tree->count) {
        open_copies copies = {0};
        if (!reserve_regions(taken, tree->capacity) || !copy_open_regions(tree, taken, &copies)) {
            pk_tree_free(taken);
            return false;
        }
        move_regions(tree, taken, &copies);
    }
    taken->refused = tree->refused;
    if (tree->refusals.causes)
        taken->refusals = tree->refusals;
    forget_losses(tree);
    return true;
}
