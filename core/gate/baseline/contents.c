/* What a baseline keeps of a result. It is made to be committed: small, with nothing that changes
 * while the counts stay, and nothing that names the machine or its folders. */
#include "baseline.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_LINES_KEPT = 200 };

/* Secondary costs repeat less well. */
static const double same_within_percent = 0.1, same_secondary_within_percent = 5;

/* An absolute path becomes relative to `here`, or outside it a file's name. */
static const char *portable_path(const char *path, const char *here) {
    if (!path || *path != '/')
        return path;
    size_t length = here ? strlen(here) : 0;
    bool is_inside = length > 1 && strncmp(path, here, length) == 0 && path[length] == '/';
    return is_inside ? path + length + 1 : strrchr(path, '/') + 1;
}

static const char *without_folders(pk_arena *arena, const char *words) {
    pk_text kept = {0};
    while (*words) {
        size_t length = strcspn(words, ":= ");
        const char *end = words + length + (words[length] != '\0');
        if (*words == '/')
            words = (const char *)memrchr(words, '/', length) + 1;
        pk_text_append(&kept, words, (size_t)(end - words));
        words = end;
    }
    return pk_intern_text(arena, &kept);
}

static pk_list portable_settings(pk_arena *arena, pk_list settings) {
    pk_list kept = {0};
    PK_EACH (const pk_setting, setting, settings)
        if (strcmp(setting->name, "LD_LIBRARY_PATH") != 0)
            PK_PUSH(arena, &kept, pk_setting,
                    {setting->name, without_folders(arena, setting->value)});
    return kept;
}

static pk_list portable_lines(pk_arena *arena, pk_list lines, const char *here) {
    pk_list kept = {0};
    /* All or none, since a comparison matches a function's lines as a sequence. */
    for (size_t i = 0; i < lines.count && lines.count <= MOST_LINES_KEPT; i++) {
        pk_line copy = PK_AT(pk_line, lines, i);
        copy.file = portable_path(copy.file, here);
        PK_PUSH(arena, &kept, pk_line, copy);
    }
    return kept;
}

static pk_list portable_functions(pk_arena *arena, pk_list functions, const char *here) {
    pk_list kept = {0};
    PK_EACH (const pk_function, function, functions) {
        pk_function copy = *function;
        copy.module = portable_path(copy.module, NULL);
        copy.file = portable_path(copy.file, here);
        PK_PUSH(arena, &kept, pk_function, copy);
    }
    return kept;
}

static pk_list heavy_stacks(pk_arena *arena, pk_stack_view all) {
    const int64_t *totals = pk_stack_totals(arena, all);
    int64_t *places = pk_arena_zeroed(arena, all.length + 1, sizeof *places);
    pk_list record = {0};
    if (!totals || !places || !all.length)
        return record;
    int64_t whole = totals[all.length];
    pk_stacks kept = {0};
    for (size_t i = 0; i < all.length && !arena->failed; i++) {
        int64_t parent = all.parents[i] < 0 ? -1 : places[all.parents[i]];
        if (parent >= 0 && kept.counts.items && totals[i] < whole / PK_FINEST_BASELINE_STACK) {
            places[i] = parent;
            PK_AT(int64_t, kept.counts, parent) += all.counts[i];
            continue;
        }
        places[i] = kept.counts.count;
        PK_PUSH(arena, &kept.parents, int64_t, parent);
        PK_PUSH(arena, &kept.functions, int64_t, all.functions[i]);
        PK_PUSH(arena, &kept.counts, int64_t, all.counts[i]);
    }
    PK_PUSH(arena, &record, pk_stacks, kept);
    return record;
}

static pk_list without_shares_of_collector(pk_arena *arena, const pk_node *result) {
    pk_list values = {0};
    PK_EACH_VALUE (value, result) {
        pk_value *whole = pk_arena_take(arena, sizeof *whole);
        if (!whole)
            break;
        *whole = value;
        whole->gc = PK_ABSENT;
        whole->gc_samples = (pk_list){0};
        PK_PUSH(arena, &values, pk_stored_value, {whole, value.count, value.self});
    }
    return values;
}

const pk_node *pk_baseline_of(pk_arena *arena, const pk_baseline_rules *rules,
                              const pk_node *result, const pk_node *profile) {
    pk_node *kept = pk_arena_take(arena, sizeof *kept);
    pk_facts *facts = pk_arena_take(arena, sizeof *facts);
    if (!kept || !facts)
        return result;
    *kept = *result;
    *facts = *pk_facts_of(result);
    kept->facts = facts;
    kept->name = rules->name;
    kept->elapsed_ns = kept->pid = kept->tid = PK_ABSENT;
    if (rules->options.flags & PAPIKIT_BASELINE_WITH_GC)
        kept->values = without_shares_of_collector(arena, result);
    facts->scope = pk_facts_of(pk_whole_of(result))->scope;
    facts->host = NULL;
    facts->fail_over = *pk_or_empty(rules->options.fail_over) ? rules->options.fail_over : NULL;
    facts->environment = portable_settings(arena, facts->environment);
    profile = profile ? profile : result;
    facts->hotspots = facts->sources = (pk_list){0};
    facts->profile = pk_facts_of(profile)->profile;
    char *here = getcwd(NULL, 0);
    facts->functions = portable_functions(arena, pk_facts_of(profile)->functions, here);
    facts->lines = portable_lines(arena, pk_facts_of(profile)->lines, here);
    free(here);
    facts->stacks = heavy_stacks(arena, pk_stacks_of(profile));
    return kept;
}

static bool has_same_extras(const pk_facts *old, const pk_facts *new) {
    bool same = strcmp(pk_or_empty(old->fail_over), pk_or_empty(new->fail_over)) == 0 &&
                old->scope == new->scope && old->notes.count == new->notes.count &&
                old->profile.count == new->profile.count &&
                old->unknown.count == new->unknown.count;
    PK_EACH (const pk_setting, key, old->unknown)
        same &= strcmp(key->value, pk_or_empty(pk_setting_in(new->unknown, key->name))) == 0;
    return same;
}

bool pk_is_same_baseline(pk_arena *arena, const pk_node *saved, const pk_node *measured) {
    if (!saved->name || saved->values.count != measured->values.count || !saved->values.count ||
        (pk_value_at(saved, 0).gc == PK_ABSENT) != (pk_value_at(measured, 0).gc == PK_ABSENT) ||
        !has_same_extras(pk_facts_of(saved), pk_facts_of(measured)))
        return false;
    const char *limits =
        pk_intern_printf(arena, "%s=1,collector=10,waiting=50", pk_value_at(saved, 0).event);
    papikit_compare_options options = {.size = sizeof options, .fail_over = limits};
    papikit_comparison *comparison;
    if (papikit_compare(saved, measured, &options, &comparison))
        return false;
    size_t events = 0;
    bool same = true;
    PK_EACH (const pk_change, row, comparison->changes) {
        pk_value value = pk_value_called(measured, row->figures.event);
        events += value.event != NULL;
        double room = value.secondary > 0 ? same_secondary_within_percent : same_within_percent;
        same &= !value.event ? !row->figures.failed
                             : fabs(row->figures.percent) <= room ||
                                   row->figures.before == row->figures.after;
    }
    papikit_comparison_free(comparison);
    return same && events >= measured->values.count;
}
