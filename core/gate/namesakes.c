/* Pairing the functions of two profiles where several share a name, as static functions and lambdas
 * do. They are told apart by file name. Inside a file they can change places, so neither line nor
 * order says which is which: two are paired only by something that no other one has. */
#include "../result/lines.h"
#include "compare.h"

/* What can pair two functions, the strongest first. */
enum { CLUE_SOURCE_TEXT, CLUE_EXACT_COUNT, CLUE_CALLER, KINDS_OF_CLUE };

/* Its texts are interned, so equal ones have one address. */
typedef struct namesake {
    pk_function_key *key;
    const char *file;
    int64_t line;
    int side;
    bool is_copy; /* a compiler's, such as f.part.0, which goes with the original before it */
    pk_list clues[KINDS_OF_CLUE]; /* of int64_t */
    struct namesake *original;    /* itself, unless it is a copy */
    struct namesake *candidate;   /* the one that its clues point to */
    bool has_rival_candidates;
} namesake;

/* Who has a clue. */
typedef struct clue_holders {
    int64_t clue;
    namesake *holders[PK_SIDES];
    bool is_shared; /* by two of one side */
} clue_holders;

/* ---- Pairing those of one file ---- */

static bool is_unpaired(const namesake *each) {
    return each->original == each && !each->key->order;
}

static pk_keyed_list holders_of_clues(pk_arena *arena, namesake *first, const namesake *end,
                                      int kind) {
    pk_keyed_list all = {0};
    for (namesake *each = first; each < end; each++) {
        if (!is_unpaired(each->original))
            continue;
        /* A profile can lack a stack, and that could be the one with another's caller. */
        if (kind == CLUE_CALLER && !each->clues[kind].count)
            return (pk_keyed_list){0};
        PK_EACH (const int64_t, clue, each->clues[kind]) {
            uint32_t at = pk_keyed_add(arena, &all, PK_SHAPE(clue_holders, holders),
                                       &(clue_holders){.clue = *clue});
            if (at == PK_NO_ITEM)
                return all;
            clue_holders *found = &PK_AT(clue_holders, all, at);
            namesake **holder = &found->holders[each->side];
            found->is_shared |= *holder && *holder != each->original;
            *holder = each->original;
        }
    }
    return all;
}

static void suggest_partner(namesake *self, namesake *other) {
    self->has_rival_candidates |= self->candidate && self->candidate != other;
    self->candidate = other;
}

static void pair_by_clue(pk_arena *arena, namesake *first, const namesake *end, int kind,
                         int64_t *numbered) {
    for (namesake *each = first; each < end; each++) {
        each->candidate = NULL;
        each->has_rival_candidates = false;
    }
    pk_keyed_list clues = holders_of_clues(arena, first, end, kind);
    PK_EACH (const clue_holders, clue, clues) {
        if (clue->is_shared || !clue->holders[PK_OLD] || !clue->holders[PK_NEW])
            continue;
        suggest_partner(clue->holders[PK_OLD], clue->holders[PK_NEW]);
        suggest_partner(clue->holders[PK_NEW], clue->holders[PK_OLD]);
    }
    for (namesake *each = first; each < end; each++)
        if (each->side == PK_OLD && each->candidate && !each->has_rival_candidates &&
            !each->candidate->has_rival_candidates)
            each->key->order = each->candidate->key->order = ++*numbered;
}

/* If only one side has any left, each is new or gone. Otherwise they share a row. */
static void number_the_unpaired(namesake *first, const namesake *end, int64_t numbered) {
    size_t left[PK_SIDES] = {0};
    for (namesake *each = first; each < end; each++)
        left[each->side] += is_unpaired(each);
    bool share_a_row = left[PK_OLD] && left[PK_NEW];
    for (namesake *each = first; each < end; each++) {
        if (!is_unpaired(each))
            continue;
        each->key->order = share_a_row ? numbered + 1 : ++numbered;
        each->key->lacks_line = share_a_row && left[PK_OLD] + left[PK_NEW] > 2;
    }
}

static void pair_in_file(pk_arena *arena, namesake *first, const namesake *end) {
    for (namesake *each = first; each < end; each++) {
        bool follows_original = each->is_copy && each > first && each[-1].side == each->side;
        each->original = follows_original ? each[-1].original : each;
        each->key->file = each->file;
    }
    int64_t numbered = 0;
    for (int kind = 0; kind < KINDS_OF_CLUE; kind++)
        pair_by_clue(arena, first, end, kind, &numbered);
    number_the_unpaired(first, end, numbered);
    for (namesake *each = first; each < end; each++)
        *each->key = *each->original->key;
}

/* ---- Those of one name ---- */

static size_t originals_among(const namesake *first, const namesake *end, int side) {
    size_t count = 0;
    for (; first < end; first++)
        count += !first->is_copy && first->side == side;
    return count;
}

static void tell_apart(pk_arena *arena, namesake *first, const namesake *end) {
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
        pair_in_file(arena, first, next);
    }
}

/* ---- The whole ---- */

/* `all` are the node's functions, in its order. */
static void gather_clues(pk_arena *arena, namesake *all, const pk_node *node) {
    pk_list functions = pk_facts_of(node)->functions;
    const pk_list *lines = pk_lines_by_function(arena, node);
    bool is_exact = strcmp(pk_profile_of(node).method, PK_SAMPLED) != 0;
    for (size_t i = 0; lines && i < functions.count; i++) {
        PK_EACH (const pk_line, line, lines[i])
            if (line->hash != PK_ABSENT)
                PK_PUSH(arena, &all[i].clues[CLUE_SOURCE_TEXT], int64_t, line->hash);
        int64_t count = PK_AT(pk_function, functions, i).self_count;
        if (is_exact && count)
            PK_PUSH(arena, &all[i].clues[CLUE_EXACT_COUNT], int64_t, count);
    }
    pk_stack_view stacks = pk_stacks_of(node);
    for (size_t i = 0; i < stacks.length; i++) {
        if (stacks.parents[i] < 0)
            continue;
        const char *caller = all[stacks.functions[stacks.parents[i]]].key->name;
        PK_PUSH(arena, &all[stacks.functions[i]].clues[CLUE_CALLER], int64_t, (intptr_t)caller);
    }
}

static pk_function_key *list_side(pk_arena *arena, pk_list *all, const pk_node *node, int side,
                                  const pk_index *renamed) {
    pk_list functions = pk_facts_of(node)->functions;
    pk_function_key *keys = pk_arena_zeroed(arena, functions.count, sizeof *keys);
    for (size_t i = 0; !arena->failed && i < functions.count; i++) {
        const pk_function *function = &PK_AT(const pk_function, functions, i);
        const char *module = pk_last_part(function->module);
        const pk_entry *other = side == PK_OLD ? pk_index_find(renamed, module) : NULL;
        keys[i].name = pk_intern(arena, pk_plain_function_name(arena, function->name));
        keys[i].module = pk_intern(arena, other ? other->value : module);
        PK_PUSH(arena, all, namesake,
                {&keys[i], pk_intern(arena, pk_last_part(pk_or_empty(function->file))),
                 function->line, side, .is_copy = strcmp(keys[i].name, function->name) != 0});
    }
    if (!arena->failed && functions.count)
        gather_clues(arena, &PK_AT(namesake, *all, all->count - functions.count), node);
    return keys;
}

static int by_name_and_place(const void *left, const void *right) {
    const namesake *a = left, *b = right;
    int by_name = strcmp(a->key->name, b->key->name) ?: strcmp(a->key->module, b->key->module);
    int by_line = PK_ORDER(a->line, b->line) ?: PK_ORDER(a->is_copy, b->is_copy);
    return by_name ?: strcmp(a->file, b->file) ?: PK_ORDER(a->side, b->side) ?: by_line;
}

void pk_key_functions(pk_arena *arena, const pk_node *const nodes[PK_SIDES],
                      const pk_index *renamed, pk_function_key *keys[PK_SIDES]) {
    pk_list all = {0};
    for (int side = 0; side < PK_SIDES; side++)
        keys[side] = list_side(arena, &all, nodes[side], side, renamed);
    if (arena->failed || !all.count)
        return;
    pk_list_sort(all, sizeof(namesake), by_name_and_place);
    namesake *first = all.items, *end = first + all.count;
    for (namesake *next = first; first < end; first = next) {
        while (next < end && next->key->name == first->key->name &&
               next->key->module == first->key->module)
            next++;
        tell_apart(arena, first, next);
    }
}
