/* Calls that got no region, and which sums may lack them. */
#include "tree.h"

enum { FILTER_PROBES = 3, FILTER_BITS = 8 * sizeof((pk_refusals){0}).filter };

static size_t filter_bit(uint64_t hash, int probe) {
    /* FNV's bits are poorly mixed for names that differ only at their end. */
    uint64_t mixed = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    return (mixed >> (48 - 16 * probe)) % FILTER_BITS;
}

static bool filter_has(const pk_refusals *refusals, uint64_t hash) {
    for (int probe = 0; probe < FILTER_PROBES; probe++) {
        size_t bit = filter_bit(hash, probe);
        if (!(refusals->filter[bit / 64] >> bit % 64 & 1))
            return false;
    }
    return true;
}

/* A region that exists before the tree's first refusal was never refused, even if the Bloom filter
 * matches it. */
static void begin_refusing(pk_tree *tree) {
    tree->refusals.own = true;
    tree->refusals.trees++;
    for (size_t i = 0; i < tree->count; i++)
        tree->regions[i]->kept_by++;
}

void pk_tree_refuse(pk_tree *tree, pk_region *parent, uint64_t hash, pk_loss loss) {
    pk_loss_add(parent ? &parent->refused : &tree->refused, loss);
    if (!tree->refusals.own)
        begin_refusing(tree);
    tree->refusals.causes |= loss.causes;
    for (int probe = 0; probe < FILTER_PROBES; probe++) {
        size_t bit = filter_bit(hash, probe);
        tree->refusals.filter[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    /* A call can be refused though its region exists, as when a caliper is started twice. */
    pk_region *region = pk_tree_bucket(tree, hash);
    for (; region; region = region->same_bucket)
        if (region->hash == hash)
            region->kept_by = 0;
}

void pk_refusals_add(pk_refusals *sum, const pk_refusals *part) {
    if (!part->causes)
        return;
    sum->causes |= part->causes;
    sum->trees += part->trees;
    for (size_t i = 0; i < PK_COUNT(sum->filter); i++)
        sum->filter[i] |= part->filter[i];
}

bool pk_may_lack_refused_calls(const pk_tree *tree, const pk_region *region) {
    /* Whatever ran inside a refused call was refused too. */
    for (; tree->refusals.trees && region; region = region->parent)
        if (region->kept_by < tree->refusals.trees && filter_has(&tree->refusals, region->hash))
            return true;
    return false;
}
