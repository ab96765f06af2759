/* Adding to a keyed list. */
#include "keyed_list.h"

enum { FIRST_KEYED_ITEMS = 16, MOST_KEYED_ITEMS = 1 << 30 };

static void grow_keyed_list(pk_arena *arena, pk_keyed_list *self, pk_item_shape shape) {
    uint32_t capacity = self->capacity ? 2 * self->capacity : FIRST_KEYED_ITEMS;
    arena->failed |= capacity > MOST_KEYED_ITEMS;
    char *items = pk_arena_take(arena, capacity * shape.size);
    uint32_t *slots = pk_arena_zeroed(arena, 2 * (size_t)capacity, sizeof *slots);
    if (!items || !slots)
        return;
    if (self->count)
        memcpy(items, self->items, self->count * shape.size);
    *self = (pk_keyed_list){items, self->count, capacity, slots};
    for (uint32_t i = 0; i < self->count; i++)
        *pk_keyed_slot(self, shape, items + i * shape.size) = i + 1;
}

uint32_t pk_keyed_add(pk_arena *arena, pk_keyed_list *self, pk_item_shape shape, const void *item) {
    if (self->count == self->capacity)
        grow_keyed_list(arena, self, shape);
    if (arena->failed)
        return PK_NO_ITEM;
    uint32_t *slot = pk_keyed_slot(self, shape, item);
    if (!*slot) {
        memcpy((char *)self->items + self->count * shape.size, item, shape.size);
        *slot = ++self->count;
    }
    return *slot - 1;
}
