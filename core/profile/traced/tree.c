/* The tree of the stacks that a traced thread has had. */
#include "trace.h"

#include <stdlib.h>

enum { FIRST_CALL_SITES = 16, MOST_CALL_SITES = 1 << 30 };

PK_INLINE uint32_t *slot_of_site(const pk_site_tree *self, uint32_t parent, uint32_t callee) {
    uint64_t hash = ((uint64_t)parent << 32 | callee) * 0x9e3779b97f4a7c15;
    for (uint32_t at = (uint32_t)(hash >> 32 ^ hash >> 48);; at++) {
        uint32_t *slot = &self->slots[at & (2 * self->capacity - 1)];
        const pk_call_site *site = &self->sites[*slot];
        if (*slot == PK_ROOT_SITE || (site->parent == parent && site->callee == callee))
            return slot;
    }
}

static bool resize_call_tree(pk_site_tree *self, uint32_t capacity) {
    pk_call_site *sites = realloc(self->sites, capacity * sizeof *sites);
    if (!sites)
        return false;
    self->sites = sites;
    uint32_t *slots = calloc(2 * (size_t)capacity, sizeof *slots);
    if (!slots)
        return false;
    free(self->slots);
    self->slots = slots;
    self->capacity = capacity;
    for (uint32_t i = 1; i < self->count; i++)
        *slot_of_site(self, sites[i].parent, sites[i].callee) = i;
    return true;
}

bool pk_begin_site_tree(pk_site_tree *self) {
    *self = (pk_site_tree){.count = 1};
    if (!resize_call_tree(self, FIRST_CALL_SITES)) {
        pk_free_site_tree(self);
        return false;
    }
    self->sites[PK_ROOT_SITE] = (pk_call_site){0};
    return true;
}

void pk_free_site_tree(pk_site_tree *self) {
    free(self->sites);
    free(self->slots);
    *self = (pk_site_tree){0};
}

static PK_COLD uint32_t add_call_site(pk_site_tree *self, uint32_t parent, uint32_t callee) {
    if (!self->failed && self->count == self->capacity)
        self->failed = self->count == MOST_CALL_SITES || !resize_call_tree(self, 2 * self->count);
    if (self->failed)
        return parent;
    self->sites[self->count] = (pk_call_site){.parent = parent, .callee = callee};
    *slot_of_site(self, parent, callee) = self->count;
    return self->count++;
}

uint32_t pk_call_site_of(pk_site_tree *self, uint32_t parent, uint32_t callee) {
    uint32_t site = *slot_of_site(self, parent, callee);
    return PK_UNLIKELY(site == PK_ROOT_SITE) ? add_call_site(self, parent, callee) : site;
}

void pk_absorb_site_tree(pk_site_tree *self, pk_site_tree *other) {
    /* Once a site of `other` is added, its `parent` holds its position in `self`. */
    for (uint32_t i = 1; i < other->count; i++) {
        pk_call_site *theirs = &other->sites[i];
        uint32_t parent = other->sites[theirs->parent].parent;
        theirs->parent = pk_call_site_of(self, parent, theirs->callee);
        pk_call_site *ours = &self->sites[theirs->parent];
        ours->calls += theirs->calls;
        ours->passes += theirs->passes;
        ours->count += theirs->count;
    }
    self->failed |= other->failed;
    pk_free_site_tree(other);
}

void pk_zero_site_tree(pk_site_tree *self) {
    for (pk_call_site *site = self->sites; site < self->sites + self->count; site++)
        site->calls = site->passes = site->count = 0;
}
