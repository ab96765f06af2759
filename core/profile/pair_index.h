/* Numbers each distinct pair of words, from 0 up, in the order of first use. */
#ifndef PK_PAIR_INDEX_H
#define PK_PAIR_INDEX_H

#include "../base/arena.h"

#include <string.h>

#define PK_NO_PAIR UINT32_MAX

typedef struct pk_pair_slot {
    uint64_t first, second;
    uint32_t number_plus_one; /* zero if the slot is free */
} pk_pair_slot;

/* Zero is empty. */
typedef struct pk_pair_index {
    pk_pair_slot *slots;
    uint32_t size, count;
} pk_pair_index;

static inline pk_pair_slot *pk_pair_slot_of(const pk_pair_index *self, uint64_t first,
                                            uint64_t second) {
    const uint64_t golden = 0x9e3779b97f4a7c15;
    for (uint64_t at = (first * golden + second) * golden >> 32;; at++) {
        pk_pair_slot *slot = &self->slots[at & (self->size - 1)];
        if (!slot->number_plus_one || (slot->first == first && slot->second == second))
            return slot;
    }
}

static inline uint32_t pk_find_pair(const pk_pair_index *self, uint64_t first, uint64_t second) {
    return self->size ? pk_pair_slot_of(self, first, second)->number_plus_one - 1 : PK_NO_PAIR;
}

/* For a pair that is not there yet. PK_NO_PAIR if the arena has failed. */
static inline uint32_t pk_add_pair(pk_arena *arena, pk_pair_index *self, uint64_t first,
                                   uint64_t second) {
    if (self->count >= self->size / 4 * 3) {
        pk_pair_index grown = {.size = self->size ? 2 * self->size : 256, .count = self->count};
        grown.slots = pk_arena_take(arena, grown.size * sizeof *grown.slots);
        if (!grown.slots)
            return PK_NO_PAIR;
        memset(grown.slots, 0, grown.size * sizeof *grown.slots);
        for (uint32_t i = 0; i < self->size; i++)
            if (self->slots[i].number_plus_one)
                *pk_pair_slot_of(&grown, self->slots[i].first, self->slots[i].second) =
                    self->slots[i];
        *self = grown;
    }
    if (arena->failed)
        return PK_NO_PAIR;
    *pk_pair_slot_of(self, first, second) = (pk_pair_slot){first, second, ++self->count};
    return self->count - 1;
}

#endif
