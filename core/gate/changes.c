/* A comparison's lists of changes and notes: adding to them, and handing them out. */
#include "compare.h"

#include <stdlib.h>

pk_change pk_blank_change(papikit_comparison *self, const char *path, const char *event) {
    event = pk_intern(&self->arena, event);
    return (pk_change){.counted = event,
                       .figures = {.region = pk_intern(&self->arena, path),
                                   .event = event,
                                   .percent = NAN,
                                   .low = NAN,
                                   .high = NAN,
                                   .limit = NAN,
                                   .shift = NAN,
                                   .p_value = NAN,
                                   .gc_before = NAN,
                                   .gc_after = NAN},
                       .exact_before = PK_ABSENT,
                       .exact_after = PK_ABSENT};
}

void pk_add_change(papikit_comparison *self, const pk_change *change) {
    self->failures += (uint64_t)change->figures.failed;
    self->inconclusive += (uint64_t)change->figures.inconclusive;
    pk_list_push(&self->arena, &self->changes, change, sizeof *change);
}

papikit_change *pk_total_change(const papikit_comparison *self, const char *event) {
    PK_EACH (pk_change, change, self->changes)
        if (!*change->figures.region && strcmp(change->figures.event, event) == 0)
            return &change->figures;
    return NULL;
}

void pk_add_comparison_note(papikit_comparison *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *note = pk_intern_list(&self->arena, format, arguments);
    va_end(arguments);
    PK_PUSH(&self->arena, &self->notes, const char *, note);
}

void papikit_comparison_free(papikit_comparison *comparison) {
    if (!comparison)
        return;
    PK_EACH (pk_compared_part, part, comparison->parts)
        papikit_comparison_free(part->comparison);
    pk_arena_free(&comparison->arena);
    free(comparison);
}

int32_t papikit_comparison_size(const papikit_comparison *comparison, uint64_t *changes,
                                uint64_t *failures) {
    if (!comparison || !changes || !failures)
        return pk_null_argument();
    *changes = comparison->changes.count;
    *failures = comparison->failures;
    return PAPIKIT_OK;
}

int32_t papikit_comparison_describe(const papikit_comparison *comparison,
                                    papikit_comparison_info *info) {
    if (!comparison)
        return pk_null_argument();
    papikit_comparison_info ours = {.changes = comparison->changes.count,
                                    .failures = comparison->failures,
                                    .inconclusive = comparison->inconclusive,
                                    .notes = comparison->notes.count};
    return pk_struct_out(info, &ours, sizeof ours);
}

int32_t papikit_comparison_change(const papikit_comparison *comparison, uint64_t index,
                                  papikit_change *change) {
    if (!comparison)
        return pk_null_argument();
    if (index >= comparison->changes.count)
        return pk_past_end(index, comparison->changes.count);
    papikit_change ours = PK_AT(const pk_change, comparison->changes, index).figures;
    return pk_struct_out(change, &ours, sizeof ours);
}

int32_t papikit_comparison_note(const papikit_comparison *comparison, uint64_t index,
                                const char **note) {
    if (!comparison || !note)
        return pk_null_argument();
    if (index >= comparison->notes.count)
        return pk_past_end(index, comparison->notes.count);
    *note = PK_AT(const char *, comparison->notes, index);
    return PAPIKIT_OK;
}
