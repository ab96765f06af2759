/* The functions that changed, as a table and as a flame graph. */
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>

enum { GROWN_LINES_LISTED = 5 };

size_t pk_notable_changes(const pk_profile_change *profile, size_t limit) {
    pk_function_change *const *changed = profile->changed.items;
    size_t count = 0;
    while (count < profile->changed.count && count < limit &&
           llabs(changed[count]->difference) >= llabs(changed[0]->difference) / 1000)
        count++;
    return count;
}

pk_labeller pk_labeller_of_changes(pk_arena *arena, const pk_profile_change *profile) {
    pk_labeller labeller = {.arena = arena};
    PK_EACH (const pk_function_change, change, profile->functions)
        pk_labeller_add(&labeller, change->name);
    return labeller;
}

const char *pk_function_change_label(pk_labeller *labeller, const pk_function_change *change) {
    const char *label = pk_label_of(labeller, change->name, PK_LONGEST_NAME_IN_A_TABLE);
    return pk_frame_name(labeller->arena, label, change->module);
}

const char *pk_caller_label(pk_labeller *labeller, const pk_function_change *change) {
    if (!change->caller)
        return "";
    return pk_intern_printf(labeller->arena, "%s%s",
                            pk_function_change_label(labeller, change->caller),
                            change->has_other_callers ? " and others" : "");
}

static void calls_change_cell(pk_table *table, int64_t before, int64_t after) {
    if (before == PK_ABSENT && after == PK_ABSENT)
        pk_cells(table, "");
    else if (before == after)
        pk_cells(table, pk_grouped(after).text);
    else
        pk_cell(table, "%s to %s", pk_grouped(pk_or(before, 0)).text,
                pk_grouped(pk_or(after, 0)).text);
}

pk_table pk_function_changes_table(pk_arena *arena, const pk_profile_change *profile,
                                   size_t count) {
    const char *event = profile->profiles[PK_NEW].event;
    pk_labeller labeller = pk_labeller_of_changes(arena, profile);
    pk_table table = {.alignment = "llllrrrrrrl"};
    pk_cells(&table, "function", "module", "source", "called from", "old", "new", "change", "noise",
             "percent", "calls", "verdict");
    for (size_t i = 0; i < count; i++) {
        const pk_function_change *change = PK_AT(pk_function_change *, profile->changed, i);
        const pk_function_side *old = &change->sides[PK_OLD], *new = &change->sides[PK_NEW];
        pk_function_name_cell(&table, &labeller, change->name);
        pk_function_place_cells(&table, change->module, change->file, change->line);
        pk_cells(&table, pk_caller_label(&labeller, change), pk_amount(event, old->self_count).text,
                 pk_amount(event, new->self_count).text,
                 pk_signed_amount(event, change->difference).text);
        pk_cells(&table, change->margin > 0 ? pk_mean_amount(event, change->margin).text : "");
        pk_cells(&table, pk_signed_percent(pk_function_percent(change)).text);
        calls_change_cell(&table, old->calls, new->calls);
        pk_cells(&table, change->statement);
    }
    return table;
}

void pk_write_functions_heading(pk_output *out, const pk_profile_change *profile, size_t listed) {
    const pk_profile *new = &profile->profiles[PK_NEW];
    uint32_t changed = profile->changed.count;
    if (!changed) {
        pk_write_line(out, PK_LINE_NOTE, "no function's own count of %s changed", new->event);
        return;
    }
    bool any_real = PK_AT(pk_function_change *, profile->changed, 0)->is_real;
    const char *part = listed < changed ? pk_intern_printf(&out->arena, "; %zu of %s", listed,
                                                           pk_grouped(changed).text)
                                        : "";
    pk_write_line(out, PK_LINE_NOTE, "%s, by their own %s (%s%s)",
                  any_real ? "the functions that changed most"
                           : "no function changed beyond noise; these moved most",
                  new->event, new->method, part);
}

pk_digits pk_grown_range(const pk_line_change *change) {
    if (change->last_line == change->line)
        return pk_digits_of("%" PRId64, change->line);
    return pk_digits_of("%" PRId64 "-%" PRId64, change->line, change->last_line);
}

void pk_write_grown_lines(pk_output *out, const pk_profile_change *profile) {
    size_t limit = GROWN_LINES_LISTED;
    const char *event = profile->profiles[PK_NEW].event;
    const pk_line_change *first = profile->lines.items;
    pk_labeller labeller = pk_labeller_of_changes(&out->arena, profile);
    pk_table table = {.alignment = "llrrrl"};
    PK_EACH (const pk_line_change, line, profile->lines) {
        const pk_function_change *caller = line->function->caller;
        if (caller && strcmp(caller->module, line->function->module) != 0)
            continue; /* The C library's lines would crowd out the user's. */
        if (!limit-- || line->after - line->before < (first->after - first->before) / 100)
            break;
        if (!table.count)
            pk_cells(&table, "source", "function", "old", "new", "change", "verdict");
        pk_cell(&table, "%s:%s", pk_last_part(line->file), pk_grown_range(line).text);
        pk_function_name_cell(&table, &labeller, line->function->name);
        pk_cells(&table, pk_amount(event, line->before).text, pk_amount(event, line->after).text,
                 pk_signed_amount(event, line->after - line->before).text);
        if (line->old_line == PK_ABSENT || line->old_line == line->line)
            pk_cells(&table, line->statement);
        else
            pk_cell(&table, "%s; was line %" PRId64, line->statement, line->old_line);
    }
    if (table.count) {
        pk_write_line(out, PK_LINE_NOTE, "the lines that grew most");
        pk_write(out, out->format == PAPIKIT_FORMAT_MARKDOWN ? "\n" : "");
    }
    pk_write_table(out, table, 2);
}

/* From 0 to 100. A function that multiplied shows plainly, even beside a far larger change. */
static int strength_of_change(const pk_function_change *change, double largest) {
    if (!change->is_real)
        return 0;
    double size = fabs((double)change->difference);
    double own =
        fmax((double)change->sides[PK_OLD].self_count, (double)change->sides[PK_NEW].self_count);
    return (int)lround(fmax(100 * sqrt(size / largest), 75 * sqrt(size / own)));
}

/* The colour is the function's, not the stack's: how a count splits among stacks is often only
 * sampled, and would colour what did not change. */
void pk_draw_changed_flame(pk_output *out, const pk_profile_change *profile) {
    enum { RED = 4, BLUE = 212 };
    pk_flame self = {out, .event = profile->profiles[PK_NEW].event,
                     .stacks = profile->stacks[PK_NEW],
                     .old_counts = profile->stacks[PK_OLD].counts};
    double largest =
        profile->changed.count
            ? fabs((double)PK_AT(pk_function_change *, profile->changed, 0)->difference)
            : 1;
    PK_EACH (const pk_function_change, change, profile->functions) {
        const char *words = pk_intern_printf(&out->arena, "its own count in all stacks: %s, %s",
                                             pk_signed_amount(self.event, change->difference).text,
                                             change->statement);
        const char *place = pk_place_text(&out->arena, change->module, change->file, change->line);
        pk_flame_add_look(&self, change->name, change->module,
                          (pk_frame_look){.place = place,
                                          .change = words,
                                          .hue = change->difference > 0 ? RED : BLUE,
                                          .strength = strength_of_change(change, largest)});
    }
    pk_write_flame(
        &self, "A function is above those that it calls. It is <span class=\"more\">red</span> if "
               "its own count grew beyond noise, and <span class=\"less\">blue</span> if it fell.");
}
