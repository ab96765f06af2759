/* The table of a profile's functions, and the line that heads it. */
#include "source.h"

#include <inttypes.h>

void pk_function_name_cell(pk_table *table, pk_labeller *labeller, const char *name) {
    pk_cells(table, pk_label_of(labeller, name, PK_LONGEST_NAME_IN_A_TABLE));
}

static pk_labeller labeller_of_profile(pk_arena *arena, const pk_node *node) {
    pk_labeller labeller = {.arena = arena};
    PK_EACH (const pk_function, function, pk_facts_of(node)->functions)
        pk_labeller_add(&labeller, function->name);
    return labeller;
}

void pk_function_place_cells(pk_table *table, const char *module, const char *file, int64_t line) {
    pk_cells(table, pk_last_part(module));
    if (file && line > 0)
        pk_cell(table, "%s:%" PRId64, pk_last_part(file), line);
    else
        pk_cells(table, pk_last_part(pk_or_empty(file)));
}

pk_table pk_table_of_shares(const pk_joined_profiles *joined) {
    pk_table table = {0};
    for (size_t i = 0; i < joined->count; i++) {
        pk_column(&table, 'r', joined->events[i]);
        pk_column(&table, 'r', "share");
    }
    return table;
}

void pk_share_cells(pk_table *table, const char *event, int64_t count, int64_t total) {
    pk_cells(table, pk_amount(event, count).text);
    pk_cells(table, pk_percent(total ? 100 * (double)count / (double)total : 0, 1).text);
}

const char *pk_profile_heading(pk_arena *arena, const pk_profile *profile) {
    bool sampled = strcmp(profile->method, PK_SAMPLED) == 0;
    pk_text heading = {0};
    pk_text_printf(&heading, "%s, ", profile->event);
    if (sampled)
        pk_text_printf(&heading, "%s sample%s", pk_grouped(profile->samples).text,
                       profile->samples == 1 ? "" : "s");
    else
        pk_text_add(&heading, profile->method);
    if (profile->period)
        pk_text_printf(&heading,
                       sampled ? ", one every %s" : ", with callees from a stack every %s",
                       pk_amount(profile->event, profile->period).text);
    else if (strcmp(profile->method, PK_SIMULATED) == 0)
        pk_text_add(&heading, ", with callees from sampled stacks");
    if (sampled || profile->lost_samples)
        pk_text_printf(&heading, ", %s lost", pk_grouped(profile->lost_samples).text);
    if (profile->throttled_samples)
        pk_text_printf(&heading, ", %s throttled", pk_grouped(profile->throttled_samples).text);
    if (!sampled && profile->quality == PAPIKIT_QUALITY_ESTIMATED)
        pk_text_add(&heading, ", estimated");
    if (profile->runs > 1)
        pk_text_printf(&heading, ", the mean of %s runs", pk_grouped(profile->runs).text);
    return pk_intern_text(arena, &heading);
}

pk_list pk_listed_functions(pk_arena *arena, const pk_node *node, size_t hottest, size_t callers) {
    pk_list functions = pk_facts_of(node)->functions, listed = {0};
    int64_t total = pk_profile_total(node);
    for (uint32_t i = 0; i < functions.count && listed.count < hottest + callers; i++)
        if (i < hottest || PK_AT(pk_function, functions, i).count > total / 200)
            PK_PUSH(arena, &listed, uint32_t, i);
    return listed;
}

pk_table pk_functions_table(pk_arena *arena, const pk_node *node, pk_list listed) {
    const char *event = pk_profile_of(node).event;
    int64_t total = pk_profile_total(node);
    pk_labeller labeller = labeller_of_profile(arena, node);
    pk_table table = {.alignment = "rrrrrlll"};
    pk_cells(&table, "self", "share", "with callees", "share", "calls", "function", "module",
             "source");
    PK_EACH (const uint32_t, position, listed) {
        const pk_function *function = &PK_AT(pk_function, pk_facts_of(node)->functions, *position);
        pk_share_cells(&table, event, function->self_count, total);
        pk_share_cells(&table, event, function->count, total);
        pk_cells(&table, function->calls == PK_ABSENT ? "" : pk_grouped(function->calls).text);
        pk_function_name_cell(&table, &labeller, function->name);
        pk_function_place_cells(&table, function->module, function->file, function->line);
    }
    return table;
}

pk_table pk_joined_functions_table(pk_arena *arena, const pk_joined_profiles *joined,
                                   size_t hottest) {
    pk_labeller labeller = {.arena = arena};
    PK_EACH (const pk_joined_function, function, joined->functions)
        pk_labeller_add(&labeller, function->name);
    pk_table table = pk_table_of_shares(joined);
    pk_column(&table, 'l', "function");
    pk_column(&table, 'l', "module");
    pk_column(&table, 'l', "source");
    for (size_t row = 0; row < hottest && row < joined->hottest.count; row++) {
        const pk_joined_function *function = PK_AT(pk_joined_function *, joined->hottest, row);
        for (size_t i = 0; i < joined->count; i++)
            pk_share_cells(&table, joined->events[i], function->self_counts[i], joined->totals[i]);
        pk_function_name_cell(&table, &labeller, function->name);
        pk_function_place_cells(&table, function->module, function->file, function->line);
    }
    return table;
}

static void add_hottest_lines(pk_arena *arena, pk_table *table, pk_list lines,
                              const pk_node *profiled, size_t hottest, bool names_event) {
    const char *event = pk_profile_of(profiled).event;
    int64_t total = pk_profile_total(profiled);
    pk_labeller labeller = labeller_of_profile(arena, profiled);
    PK_EACH (const pk_line, line, lines) {
        if (!hottest || !line->line || line->count < total / 100 || strcmp(line->event, event) != 0)
            continue;
        hottest--;
        if (!table->count)
            pk_cells(table, "event", "self", "share", "source", "function");
        pk_cells(table, names_event ? event : "");
        pk_share_cells(table, event, line->count, total);
        pk_cell(table, "%s:%" PRId64, pk_last_part(line->file), line->line);
        pk_function_name_cell(table, &labeller, line->function);
    }
}

pk_table pk_hottest_lines_table(pk_arena *arena, const pk_node *node, size_t hottest) {
    pk_table table = {.alignment = "lrrll"};
    const pk_node *nodes[PK_MAX_JOINED];
    size_t count = pk_sibling_profiles(node, nodes);
    for (size_t i = 0; i < count; i++)
        add_hottest_lines(arena, &table, pk_facts_of(node)->lines, nodes[i], hottest, count > 1);
    return table;
}
