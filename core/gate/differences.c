/* What differs between the places where two results were measured, and the notes of each. */
#include "compare.h"

#include <stdlib.h>

/* The loader and the C library read each variable as a program starts. Runtimes take more. */
enum { INSTRUCTIONS_A_VARIABLE = 525, MOST_TIMES_THAT = 20 };

static void add_difference(papikit_comparison *self, const char *name, const char *before,
                           const char *after) {
    pk_arena *arena = &self->arena;
    if (before && after && strcmp(before, after) == 0)
        return;
    PK_PUSH(arena, &self->differences, pk_difference,
            {pk_intern(arena, name), pk_intern(arena, before), pk_intern(arena, after)});
    if (strcmp(name, PK_VARIABLES_SETTING) != 0)
        pk_add_comparison_note(self, "%s differs: it was %s, and is %s", name,
                               before ? before : "unset", after ? after : "unset");
}

static pk_index index_settings(pk_arena *scratch, pk_list settings) {
    pk_index index = {0};
    PK_EACH (const pk_setting, setting, settings) {
        pk_entry *entry = pk_index_add(scratch, &index, setting->name);
        if (entry)
            entry->value = setting->value;
    }
    return index;
}

static void note_environments(papikit_comparison *self, pk_list before, pk_list after) {
    /* A file that recorded nothing gets the simulator's name as it is loaded. */
    before.count -= before.count == 1 && pk_setting_in(before, PK_SIMULATOR_SETTING);
    after.count -= after.count == 1 && pk_setting_in(after, PK_SIMULATOR_SETTING);
    if (!before.count != !after.count)
        pk_add_comparison_note(self, "the %s result did not record its environment",
                               before.count ? "new" : "old");
    if (!before.count || !after.count)
        return;
    pk_arena scratch = {0};
    pk_index old = index_settings(&scratch, before), new = index_settings(&scratch, after);
    PK_EACH (const pk_setting, setting, before) {
        const pk_entry *other = pk_index_find(&new, setting->name);
        add_difference(self, setting->name, setting->value, other ? other->value : NULL);
    }
    PK_EACH (const pk_setting, setting, after)
        if (!pk_index_find(&old, setting->name))
            add_difference(self, setting->name, NULL, setting->value);
    pk_arena_end(&scratch, &self->arena.failed);
}

static const char *joined_command(pk_arena *arena, pk_list words) {
    return pk_intern_printf(arena, "`%s`", pk_shown(pk_intern_joined(arena, words, " ")).text);
}

static void index_notes(pk_arena *scratch, pk_index *notes, const pk_facts *facts,
                        const char *side) {
    pk_list lines = {0};
    PK_EACH (const pk_gap, gap, facts->gaps)
        PK_PUSH(scratch, &lines, const char *, pk_gap_line(scratch, gap));
    PK_EACH (const char *, note, facts->notes)
        PK_PUSH(scratch, &lines, const char *, *note);
    PK_EACH (const char *, line, lines) {
        pk_entry *entry = pk_index_add(scratch, notes, *line);
        if (entry)
            entry->value = !entry->value || entry->value == side ? side : "both";
    }
}

static void note_number_of_variables(papikit_comparison *self, pk_list before, pk_list after) {
    const char *old = pk_setting_in(before, PK_VARIABLES_SETTING);
    const char *new = pk_setting_in(after, PK_VARIABLES_SETTING);
    double added = old && new ? strtod(new, NULL) - strtod(old, NULL) : 0;
    const papikit_change *change = pk_total_change(self, "TOT_INS");
    if (!change || added == 0)
        return;
    double times = (change->after - change->before) / (added * INSTRUCTIONS_A_VARIABLE);
    if (times > 0 && times <= MOST_TIMES_THAT)
        pk_add_comparison_note(self,
                               "the program had %s environment variables, and has %s. Each "
                               "costs about %d instructions as it starts, or more in a runtime, "
                               "which could explain the change in TOT_INS",
                               pk_shown(old).text, pk_shown(new).text, INSTRUCTIONS_A_VARIABLE);
}

void pk_note_differences(papikit_comparison *self, const pk_node *before, const pk_node *after) {
    const pk_facts *old = pk_facts_of(pk_is_baseline(before) ? before : pk_whole_of(before));
    const pk_facts *new = pk_facts_of(pk_is_baseline(after) ? after : pk_whole_of(after));
    if (old->command.count && new->command.count)
        add_difference(self, "the command", joined_command(&self->arena, old->command),
                       joined_command(&self->arena, new->command));
    note_environments(self, old->environment, new->environment);
    note_number_of_variables(self, old->environment, new->environment);
    pk_arena scratch = {0};
    pk_index notes = {0};
    index_notes(&scratch, &notes, old, "old");
    index_notes(&scratch, &notes, new, "new");
    PK_EACH (const pk_entry, note, notes.entries)
        pk_add_comparison_note(self, "%s: %s", (const char *)note->value, note->key);
    pk_arena_end(&scratch, &self->arena.failed);
}
