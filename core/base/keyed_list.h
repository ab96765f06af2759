/* A list in an arena whose items are also found by their key, through a hash table. An item begins
 * with its key, which is whole 64-bit words with no padding. Items keep their positions. */
#ifndef PK_KEYED_LIST_H
#define PK_KEYED_LIST_H

#include "arena.h"

#include <string.h>

#define PK_NO_ITEM UINT32_MAX

/* Zero is empty. PK_AT and PK_EACH work on it. */
typedef struct pk_keyed_list {
    void *items;
    uint32_t count, capacity;
    uint32_t *slots; /* twice `capacity` of them, each a position plus one, or zero */
} pk_keyed_list;

typedef struct pk_item_shape {
    size_t size, key_size;
} pk_item_shape;

/* The key is all that comes before `first_value`. */
#define PK_SHAPE(type, first_value) ((pk_item_shape){sizeof(type), offsetof(type, first_value)})

PK_INLINE uint32_t *pk_keyed_slot(const pk_keyed_list *self, pk_item_shape shape, const void *key) {
    uint64_t hash = 0, word;
    for (size_t at = 0; at < shape.key_size; at += sizeof word) {
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash = hash >> 32 ^ hash >> 48 ^ hash << 32;
    }
    for (;; hash++) {
        uint32_t *slot = &self->slots[hash & (2 * self->capacity - 1)];
        if (!*slot ||
            memcmp((char *)self->items + (*slot - 1) * shape.size, key, shape.key_size) == 0)
            return slot;
    }
}

/* The position of the item with that key, or PK_NO_ITEM. */
PK_INLINE uint32_t pk_keyed_find(const pk_keyed_list *self, pk_item_shape shape, const void *key) {
    return self->count ? *pk_keyed_slot(self, shape, key) - 1 : PK_NO_ITEM;
}

/* Likewise, but adds a copy of `item` if its key is new. PK_NO_ITEM if the arena has failed. */
PK_INTERNAL uint32_t pk_keyed_add(pk_arena *arena, pk_keyed_list *self, pk_item_shape shape,
                                  const void *item);

#endif
