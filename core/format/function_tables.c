/* The tables of a profile's functions and of their changes, and the lines that head them. */
#include "format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A C++ function's name can fill a screen. The saved result has all of it. */
enum { LONGEST_NAME_SHOWN = 160 };

static void name_cell(pk_table *table, const char *name) {
    int length = (int)strnlen(name, LONGEST_NAME_SHOWN);
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    pk_cell(table, "%.*s%s", length, name, name[length] ? "..." : "");
}

static void place_cells(pk_table *table, const char *module, const char *file, int64_t line) {
    pk_cell(table, "%s", pk_last_part(module));
    if (file && line > 0)
        pk_cell(table, "%s:%" PRId64, pk_last_part(file), line);
    else
        pk_cell(table, "%s", pk_last_part(pk_or_empty(file)));
}

static void share_cells(pk_table *table, const char *event, int64_t count, int64_t total) {
    pk_cell(table, "%s", pk_amount(event, count).text);
    pk_cell(table, "%s%%", pk_fixed(total ? 100 * (double)count / (double)total : 0, 1).text);
}

void pk_add_profile_heading(pk_text *out, const pk_profile *profile) {
    bool sampled = strcmp(profile->method, PK_SAMPLED) == 0;
    pk_text_add_printable(out, profile->event);
    pk_text_add(out, ", ");
    if (sampled)
        pk_text_printf(out, "%s sample%s", pk_grouped(profile->samples).text,
                       profile->samples == 1 ? "" : "s");
    else
        pk_text_add_printable(out, profile->method);
    if (profile->period)
        pk_text_printf(out, sampled ? ", one every %s" : ", with callees from a stack every %s",
                       pk_amount(profile->event, profile->period).text);
    if (sampled || profile->lost_samples)
        pk_text_printf(out, ", %s lost", pk_grouped(profile->lost_samples).text);
    if (profile->throttled_samples)
        pk_text_printf(out, ", %s throttled", pk_grouped(profile->throttled_samples).text);
    if (!sampled && profile->quality == PAPIKIT_QUALITY_ESTIMATED)
        pk_text_add(out, ", estimated");
    if (profile->runs > 1)
        pk_text_printf(out, ", the mean of %s runs", pk_grouped(profile->runs).text);
}

pk_table pk_functions_table(const pk_node *node, size_t hottest, size_t callers, size_t *listed) {
    pk_list functions = pk_facts_of(node)->functions;
    const char *event = pk_profile_of(node).event;
    int64_t total = 0;
    PK_EACH (const pk_function, function, functions)
        total = pk_capped_sum(total, function->self_count);
    pk_table table = {.alignment = "rrrrrlll"};
    pk_cells(&table, "self|share|with callees|share|calls|function|module|source");
    *listed = 0;
    PK_EACH (const pk_function, function, functions) {
        bool is_large_caller = function->count > total / 200 && *listed < hottest + callers;
        if (*listed >= hottest && !is_large_caller)
            continue;
        ++*listed;
        share_cells(&table, event, function->self_count, total);
        share_cells(&table, event, function->count, total);
        pk_cell(&table, "%s", function->calls == PK_ABSENT ? "" : pk_grouped(function->calls).text);
        name_cell(&table, function->name);
        place_cells(&table, function->module, function->file, function->line);
    }
    return table;
}

size_t pk_notable_changes(const pk_profile_change *profile, size_t limit) {
    pk_function_change *const *changed = profile->changed.items;
    size_t count = 0;
    while (count < profile->changed.count && count < limit &&
           llabs(changed[count]->difference) >= llabs(changed[0]->difference) / 1000)
        count++;
    return count;
}

static void calls_change_cell(pk_table *table, int64_t before, int64_t after) {
    if (before == PK_ABSENT && after == PK_ABSENT)
        pk_cell(table, "%s", "");
    else if (before == after)
        pk_cell(table, "%s", pk_grouped(after).text);
    else
        pk_cell(table, "%s to %s", pk_grouped(pk_or(before, 0)).text,
                pk_grouped(pk_or(after, 0)).text);
}

pk_table pk_function_changes_table(const pk_profile_change *profile, size_t count) {
    const char *event = profile->profiles[PK_NEW].event;
    pk_table table = {.alignment = "lllrrrrrrl"};
    pk_cells(&table, "function|module|source|old|new|change|noise|percent|calls|verdict");
    for (size_t i = 0; i < count; i++) {
        const pk_function_change *change = PK_AT(pk_function_change *, profile->changed, i);
        const pk_function_side *old = &change->sides[PK_OLD], *new = &change->sides[PK_NEW];
        name_cell(&table, change->name);
        place_cells(&table, change->module, change->file, change->line);
        pk_cell(&table, "%s", pk_amount(event, old->self_count).text);
        pk_cell(&table, "%s", pk_amount(event, new->self_count).text);
        pk_cell(&table, "%s", pk_signed_amount(event, change->difference).text);
        pk_cell(&table, "%s", change->margin > 0 ? pk_mean_amount(event, change->margin).text : "");
        pk_cell(&table, "%s", pk_signed_percent(pk_function_percent(change)).text);
        calls_change_cell(&table, old->calls, new->calls);
        pk_cell(&table, "%s", change->statement);
    }
    return table;
}

const char *pk_function_changes_heading(pk_arena *arena, const pk_profile_change *profile,
                                        size_t listed) {
    const pk_profile *new = &profile->profiles[PK_NEW];
    size_t changed = profile->changed.count;
    if (!changed)
        return pk_intern_printf(arena, "no function's own count of %s changed", new->event);
    bool any_real = PK_AT(pk_function_change *, profile->changed, 0)->is_real;
    return pk_intern_printf(arena, "%s, by their own %s (%s%s)",
                            any_real ? "the functions that changed most"
                                     : "no function changed beyond noise; these moved most",
                            new->event, new->method,
                            listed < changed ? pk_intern_printf(arena, "; %zu of %s", listed,
                                                                pk_grouped((int64_t)changed).text)
                                             : "");
}
