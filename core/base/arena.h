/* Memory that is freed all at once, and the lists, indexes and texts that live in it. */
#ifndef PK_ARENA_H
#define PK_ARENA_H

#include "base.h"

/* A growable array. `items` is NULL until something is reserved or pushed. */
typedef struct pk_list {
    void *items;
    uint32_t count, capacity;
} pk_list;

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot go in parentheses. */
#define PK_AT(type, list, index) (((type *)(list).items)[index])
#define PK_EACH(type, item, list)                                                                  \
    for (type *item = (list).items; item && item < (type *)(list).items + (list).count; item++)
#define PK_PUSH(arena, list, type, ...)                                                            \
    pk_list_push(arena, list, (type[]){__VA_ARGS__}, sizeof(type))
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct pk_entry {
    const char *key;
    union {
        pk_list items;
        const void *value;
    };
} pk_entry;

/* Finds entries by text. `entries` has them in the order of their first use. */
typedef struct pk_index {
    pk_list entries;
    uint32_t *slots, slot_count;
} pk_index;

/* Zero is an empty arena. Once an allocation fails, `failed` is set and every later call does
 * nothing, so callers check once, at the end. */
typedef struct pk_arena {
    struct pk_chunk *chunks;
    char *unused;
    size_t left, total;
    bool failed;
    pk_index texts;
} pk_arena;

/* Uninitialised memory, or NULL. */
PK_INTERNAL void *pk_arena_take(pk_arena *arena, size_t size);

/* An array of zeros, or NULL. */
PK_INTERNAL void *pk_arena_zeroed(pk_arena *arena, size_t count, size_t size);
PK_INTERNAL void pk_arena_free(pk_arena *arena);

/* Frees a temporary arena, whose failure becomes its owner's. */
PK_INTERNAL void pk_arena_end(pk_arena *scratch, bool *failed);

PK_INTERNAL bool pk_list_reserve(pk_arena *arena, pk_list *list, size_t capacity, size_t size);
PK_INTERNAL void pk_list_push(pk_arena *arena, pk_list *list, const void *item, size_t size);
/* qsort(), which must not be given an empty list's NULL. */
PK_INTERNAL void pk_list_sort(pk_list list, size_t size, int (*order)(const void *, const void *));

/* NULL if there is no such entry. */
PK_INTERNAL pk_entry *pk_index_find(const pk_index *index, const char *key);

/* Finds or adds an entry, which is valid until the next is added. The key is not copied. NULL if
 * the arena has failed. */
PK_INTERNAL pk_entry *pk_index_add(pk_arena *arena, pk_index *index, const char *key);

/* Appends an item to the entry for `key`. */
PK_INTERNAL void pk_index_push(pk_arena *arena, pk_index *index, const char *key, const void *item,
                               size_t size);

/* The arena's one copy of a text, with invalid UTF-8 escaped, so equal texts have equal addresses.
 * NULL stays NULL, and a failed arena gives "". */
PK_INTERNAL const char *pk_intern(pk_arena *arena, const char *text);
PK_INTERNAL const char *pk_intern_list(pk_arena *arena, const char *format, va_list arguments);
PK_INTERNAL PK_PRINTF(2) const char *pk_intern_printf(pk_arena *arena, const char *format, ...);

/* Likewise for a list of texts, with `separator` between them. */
PK_INTERNAL const char *pk_intern_joined(pk_arena *arena, pk_list texts, const char *separator);
/* Likewise for a growing text, which it frees. */
PK_INTERNAL const char *pk_intern_text(pk_arena *arena, pk_text *text);

#endif
