/* The names by which a function of one build is found in another. */
#include "compare.h"

#include <ctype.h>

const char *pk_plain_function_name(pk_arena *arena, const char *name) {
    static const char *const marks[] = {".constprop.", ".isra.",     ".part.",
                                        ".cold.",      ".lto_priv.", ".llvm."};
    const char *clone = strstr(name, " [clone ");
    size_t length = clone ? (size_t)(clone - name) : strlen(name);
    for (size_t i = 0; i < PK_COUNT(marks); i++) {
        const char *mark = strstr(name, marks[i]);
        if (mark && isdigit((unsigned char)mark[strlen(marks[i])]) && mark < name + length)
            length = (size_t)(mark - name);
    }
    return name[length] ? pk_intern_printf(arena, "%.*s", (int)length, name) : name;
}

/* For each module's file name, the plain names of its functions. */
static pk_index modules_of(pk_arena *arena, const pk_node *node) {
    pk_index modules = {0};
    PK_EACH (const pk_function, function, pk_facts_of(node)->functions) {
        const char *name = pk_plain_function_name(arena, function->name);
        if (strchr(function->module, '/') && strcmp(name, "?") != 0)
            pk_index_push(arena, &modules, pk_last_part(function->module), &name, sizeof name);
    }
    return modules;
}

/* For each function of the modules that only `ours` has, the first such module with it. */
static pk_index homes_in_lone_modules(pk_arena *arena, const pk_index *ours,
                                      const pk_index *theirs) {
    pk_index homes = {0};
    PK_EACH (const pk_entry, module, ours->entries) {
        if (pk_index_find(theirs, module->key))
            continue;
        PK_EACH (const char *, name, module->items) {
            pk_entry *home = pk_index_add(arena, &homes, *name);
            if (home && !home->value)
                home->value = module;
        }
    }
    return homes;
}

/* The module that has most of the functions of the smaller of the two, or NULL. */
static const pk_entry *successor_of(pk_arena *arena, const pk_entry *old, const pk_index *homes) {
    pk_index votes = {0};
    PK_EACH (const char *, name, old->items) {
        const pk_entry *home = pk_index_find(homes, *name);
        if (!home)
            continue;
        const pk_entry *new = home->value;
        pk_index_push(arena, &votes, new->key, name, sizeof *name);
        const pk_entry *shared = pk_index_find(&votes, new->key);
        size_t smaller = old->items.count < new->items.count ? old->items.count : new->items.count;
        if (shared && shared->items.count > smaller / 2)
            return new;
    }
    return NULL;
}

pk_index pk_renamed_modules(pk_arena *arena, const pk_node *before, const pk_node *after) {
    pk_index old_modules = modules_of(arena, before), new_modules = modules_of(arena, after);
    pk_index homes = homes_in_lone_modules(arena, &new_modules, &old_modules), renamed = {0};
    PK_EACH (const pk_entry, old, old_modules.entries) {
        if (arena->failed || pk_index_find(&new_modules, old->key))
            continue;
        const pk_entry *new = successor_of(arena, old, &homes);
        pk_entry *entry = new ? pk_index_add(arena, &renamed, old->key) : NULL;
        if (entry)
            entry->value = new->key;
    }
    return renamed;
}
