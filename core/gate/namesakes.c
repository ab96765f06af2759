/* Pairing the functions of two profiles where several share a name, as static functions and lambdas
 * do. Lines move between builds, so they are told apart by file name and by order in the file. */
#include "compare.h"

#include <stdlib.h>
#include <string.h>

/* Its texts are interned, so equal ones have one address. */
typedef struct namesake {
    pk_function_key *key;
    const char *file;
    int64_t line;
    int side;
    bool is_original; /* and not a compiler's copy, which goes with the original before it */
} namesake;

static int by_name_and_place(const void *left, const void *right) {
    const namesake *a = left, *b = right;
    int order = strcmp(a->key->name, b->key->name);
    order = order ? order : strcmp(a->key->module, b->key->module);
    order = order ? order : strcmp(a->file, b->file);
    if (order || a->side != b->side)
        return order ? order : a->side - b->side;
    return a->line != b->line ? (a->line > b->line) - (a->line < b->line)
                              : b->is_original - a->is_original;
}

static size_t originals_among(const namesake *first, const namesake *end, int side) {
    size_t count = 0;
    for (; first < end; first++)
        count += first->is_original && first->side == side;
    return count;
}

/* A profile has only the functions that ran, so order tells only if both have as many. */
static void number_in_file(namesake *first, const namesake *end) {
    size_t before = originals_among(first, end, PK_OLD);
    size_t after = originals_among(first, end, PK_NEW);
    bool is_sum = before && after && before != after;
    int64_t seen[PK_SIDES] = {0};
    for (namesake *each = first; each < end; each++) {
        seen[each->side] += each->is_original;
        each->key->file = each->file;
        each->key->order = is_sum || !seen[each->side] ? 1 : seen[each->side];
        each->key->lacks_line = is_sum;
    }
}

static void tell_apart(namesake *first, const namesake *end) {
    if (originals_among(first, end, PK_OLD) < 2 && originals_among(first, end, PK_NEW) < 2)
        return;
    /* One with no file sorts first, and could be any of the others. */
    if (!*first->file) {
        for (; first < end; first++)
            first->key->lacks_line = first->key->lacks_file = true;
        return;
    }
    for (namesake *next = first; first < end; first = next) {
        while (next < end && next->file == first->file)
            next++;
        number_in_file(first, next);
    }
}

static pk_function_key *list_side(pk_arena *arena, pk_list *all, pk_list functions, int side,
                                  const pk_index *renamed) {
    pk_function_key *keys = pk_arena_zeroed(arena, functions.count, sizeof *keys);
    for (size_t i = 0; !arena->failed && i < functions.count; i++) {
        const pk_function *function = &PK_AT(const pk_function, functions, i);
        const char *module = pk_last_part(function->module);
        const pk_entry *other = side == PK_OLD ? pk_index_find(renamed, module) : NULL;
        keys[i].name = pk_intern(arena, pk_plain_function_name(arena, function->name));
        keys[i].module = pk_intern(arena, other ? other->value : module);
        PK_PUSH(arena, all, namesake,
                {&keys[i], pk_intern(arena, pk_last_part(pk_or_empty(function->file))),
                 function->line, side, strcmp(keys[i].name, function->name) == 0});
    }
    return keys;
}

void pk_key_functions(pk_arena *arena, const pk_node *const nodes[PK_SIDES],
                      const pk_index *renamed, pk_function_key *keys[PK_SIDES]) {
    pk_list all = {0};
    for (int side = 0; side < PK_SIDES; side++)
        keys[side] = list_side(arena, &all, pk_facts_of(nodes[side])->functions, side, renamed);
    if (arena->failed || !all.count)
        return;
    qsort(all.items, all.count, sizeof(namesake), by_name_and_place);
    namesake *first = all.items, *end = first + all.count;
    for (namesake *next = first; first < end; first = next) {
        while (next < end && next->key->name == first->key->name &&
               next->key->module == first->key->module)
            next++;
        tell_apart(first, next);
    }
}
