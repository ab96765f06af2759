/* Arenas, and their lists, indexes and texts. */
#include "arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CHUNK = 2048, LARGEST_CHUNK = 1 << 20 };

struct pk_chunk {
    struct pk_chunk *next;
    char bytes[];
};

/* Chunks grow with the arena, slowly, since a job may have thousands of small results loaded. */
static bool add_arena_chunk(pk_arena *arena, size_t needed) {
    size_t size = SMALLEST_CHUNK + arena->total / 4;
    if (size > LARGEST_CHUNK)
        size = LARGEST_CHUNK;
    if (size < needed)
        size = needed;
    struct pk_chunk *chunk = malloc(sizeof *chunk + size);
    if (!chunk)
        return false;
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->unused = chunk->bytes;
    arena->left = size;
    arena->total += size;
    return true;
}

void *pk_arena_take(pk_arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (!arena->failed && (size > arena->left || !arena->unused))
        arena->failed = !add_arena_chunk(arena, size);
    if (arena->failed)
        return NULL;
    void *taken = arena->unused;
    arena->unused += size;
    arena->left -= size;
    return taken;
}

void *pk_arena_zeroed(pk_arena *arena, size_t count, size_t size) {
    void *taken = pk_arena_take(arena, count * size);
    return taken ? memset(taken, 0, count * size) : NULL;
}

void pk_arena_free(pk_arena *arena) {
    /* The arena itself may be in one of its chunks. */
    for (struct pk_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
}

void pk_arena_end(pk_arena *scratch, bool *failed) {
    *failed |= scratch->failed;
    pk_arena_free(scratch);
}

bool pk_list_reserve(pk_arena *arena, pk_list *list, size_t capacity, size_t size) {
    arena->failed |= capacity > UINT32_MAX;
    if (list->items && capacity <= list->capacity)
        return !arena->failed;
    void *items = pk_arena_take(arena, capacity * size);
    if (!items)
        return false;
    if (list->items)
        memcpy(items, list->items, list->count * size);
    list->items = items;
    list->capacity = (uint32_t)capacity;
    return true;
}

void pk_list_push(pk_arena *arena, pk_list *list, const void *item, size_t size) {
    size_t needed = list->count < list->capacity ? list->capacity : 2 * (size_t)list->count + 1;
    if (pk_list_reserve(arena, list, needed, size))
        memcpy((char *)list->items + size * list->count++, item, size);
}

void pk_list_sort(pk_list list, size_t size, int (*order)(const void *, const void *)) {
    if (list.count)
        qsort(list.items, list.count, size, order);
}

/* A slot holds its entry's position plus one, or zero if it is free. */
static uint32_t *slot_for(const pk_index *index, const char *key) {
    uint64_t hash = pk_hash(key, strlen(key));
    for (size_t at = hash ^ hash >> 32;; at++) {
        uint32_t *slot = &index->slots[at & (index->slot_count - 1)];
        if (!*slot || strcmp(PK_AT(pk_entry, index->entries, *slot - 1).key, key) == 0)
            return slot;
    }
}

pk_entry *pk_index_find(const pk_index *index, const char *key) {
    uint32_t position = index->slots ? *slot_for(index, key) : 0;
    return position ? &PK_AT(pk_entry, index->entries, position - 1) : NULL;
}

static bool grow_index(pk_arena *arena, pk_index *index) {
    size_t slot_count = index->slot_count ? 2 * (size_t)index->slot_count : 32;
    uint32_t *slots = pk_arena_take(arena, slot_count * sizeof *slots);
    if (!slots || !pk_list_reserve(arena, &index->entries, slot_count / 4 * 3, sizeof(pk_entry)))
        return false;
    index->slots = memset(slots, 0, slot_count * sizeof *slots);
    index->slot_count = (uint32_t)slot_count;
    for (uint32_t i = 0; i < index->entries.count; i++)
        *slot_for(index, PK_AT(pk_entry, index->entries, i).key) = i + 1;
    return true;
}

pk_entry *pk_index_add(pk_arena *arena, pk_index *index, const char *key) {
    pk_entry *entry = pk_index_find(index, key);
    if (entry)
        return entry;
    bool full = !index->slots || index->entries.count == index->entries.capacity;
    if (full && !grow_index(arena, index))
        return NULL;
    uint32_t *slot = slot_for(index, key);
    PK_PUSH(arena, &index->entries, pk_entry, {.key = key});
    if (arena->failed)
        return NULL;
    *slot = index->entries.count;
    return &PK_AT(pk_entry, index->entries, *slot - 1);
}

void pk_index_push(pk_arena *arena, pk_index *index, const char *key, const void *item,
                   size_t size) {
    pk_entry *entry = pk_index_add(arena, index, key);
    if (entry)
        pk_list_push(arena, &entry->items, item, size);
}

const char *pk_intern(pk_arena *arena, const char *text) {
    if (!text)
        return NULL;
    const pk_entry *entry = pk_index_find(&arena->texts, text);
    if (entry)
        return entry->key;
    pk_text valid = {0};
    pk_text_add_valid(&valid, text);
    arena->failed |= valid.failed;
    char *copy = pk_arena_take(arena, valid.length + 1);
    if (copy)
        entry = pk_index_add(arena, &arena->texts, memcpy(copy, valid.bytes, valid.length + 1));
    free(valid.bytes);
    return entry ? entry->key : "";
}

const char *pk_intern_text(pk_arena *arena, pk_text *text) {
    arena->failed |= text->failed;
    const char *interned = pk_intern(arena, text->bytes ? text->bytes : "");
    free(text->bytes);
    *text = (pk_text){0};
    return interned;
}

const char *pk_intern_joined(pk_arena *arena, pk_list texts, const char *separator) {
    pk_text joined = {0};
    PK_EACH (const char *, text, texts)
        pk_text_printf(&joined, "%s%s", text == texts.items ? "" : separator, *text);
    return pk_intern_text(arena, &joined);
}

const char *pk_intern_list(pk_arena *arena, const char *format, va_list arguments) {
    pk_text text = {0};
    if (vasprintf(&text.bytes, format, arguments) < 0)
        text = (pk_text){.failed = true};
    return pk_intern_text(arena, &text);
}

const char *pk_intern_printf(pk_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *interned = pk_intern_list(arena, format, arguments);
    va_end(arguments);
    return interned;
}
