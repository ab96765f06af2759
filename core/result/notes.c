/* Adding and reading notes. A file has their sentences under `notes` and the rest under
 * `note_kinds`, in the same order, and a node keeps the two lists in step. */
#include "notes.h"

pk_note pk_note_at(const pk_node *node, size_t index) {
    const pk_facts *facts = pk_facts_of(node);
    pk_note note = {.kind = PK_NOTE_OTHER, .text = PK_AT(const char *, facts->notes, index)};
    if (index < facts->note_kinds.count) { /* It is shorter only after memory ran out. */
        note.kind = PK_AT(pk_note_kind, facts->note_kinds, index).kind;
        note.figures = PK_AT(pk_note_kind, facts->note_kinds, index).figures;
    }
    return note;
}

pk_note pk_find_note(const pk_node *node, const char *kind) {
    PK_EACH_NOTE (note, node)
        if (pk_note_is(&note, kind))
            return note;
    return (pk_note){0};
}

int64_t pk_note_figure(const pk_note *note, const char *name) {
    PK_EACH (const pk_figure, figure, note->figures)
        if (strcmp(figure->name, name) == 0)
            return figure->number;
    return PK_ABSENT;
}

void pk_add_note(pk_node *node, const char *kind, const char *format, ...) {
    pk_arena *arena = pk_arena_of(node);
    va_list arguments;
    va_start(arguments, format);
    const char *text = pk_intern_list(arena, format, arguments);
    va_end(arguments);
    pk_facts *facts = pk_edit_facts(node);
    PK_PUSH(arena, &facts->notes, const char *, text);
    PK_PUSH(arena, &facts->note_kinds, pk_note_kind, {.kind = pk_name(node, kind)});
}

void pk_set_note_figure(pk_node *node, const char *name, int64_t number) {
    pk_list kinds = pk_facts_of(node)->note_kinds;
    if (!kinds.count)
        return;
    pk_list *figures = &PK_AT(pk_note_kind, kinds, kinds.count - 1).figures;
    PK_EACH (pk_figure, figure, *figures) {
        if (strcmp(figure->name, name) == 0) {
            figure->number = number;
            return;
        }
    }
    pk_add_figure(node, figures, name, number);
}

void pk_copy_note(pk_node *node, const pk_note *note) {
    pk_add_note(node, note->kind, "%s", note->text);
    PK_EACH (const pk_figure, figure, note->figures)
        pk_set_note_figure(node, figure->name, figure->number);
}

void pk_remove_notes(pk_node *node, const char *kind) {
    pk_facts *facts = pk_edit_facts(node);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < facts->note_kinds.count; i++) {
        pk_note_kind typed = PK_AT(pk_note_kind, facts->note_kinds, i);
        if (strcmp(typed.kind, kind) == 0)
            continue;
        PK_AT(const char *, facts->notes, kept) = PK_AT(const char *, facts->notes, i);
        PK_AT(pk_note_kind, facts->note_kinds, kept++) = typed;
    }
    facts->notes.count = facts->note_kinds.count = kept;
}

int32_t papikit_result_note(const papikit_result *result, uint64_t index, const char **note) {
    if (!result || !note)
        return pk_null_argument();
    if (index >= pk_facts_of(result)->notes.count)
        return pk_past_end(index, pk_facts_of(result)->notes.count);
    *note = pk_note_at(result, index).text;
    return PAPIKIT_OK;
}

int32_t papikit_result_note_kind(const papikit_result *result, uint64_t index, const char **kind) {
    if (!result || !kind)
        return pk_null_argument();
    if (index >= pk_facts_of(result)->notes.count)
        return pk_past_end(index, pk_facts_of(result)->notes.count);
    *kind = pk_note_at(result, index).kind;
    return PAPIKIT_OK;
}

int32_t papikit_result_note_figure(const papikit_result *result, uint64_t index, const char *name,
                                   int64_t *figure) {
    if (!result || !name || !figure)
        return pk_null_argument();
    if (index >= pk_facts_of(result)->notes.count)
        return pk_past_end(index, pk_facts_of(result)->notes.count);
    pk_note note = pk_note_at(result, index);
    *figure = pk_note_figure(&note, name);
    return PAPIKIT_OK;
}

int32_t papikit_result_note_figure_name(const papikit_result *result, uint64_t index,
                                        uint64_t position, const char **name) {
    if (!result || !name)
        return pk_null_argument();
    if (index >= pk_facts_of(result)->notes.count)
        return pk_past_end(index, pk_facts_of(result)->notes.count);
    pk_list figures = pk_note_at(result, index).figures;
    *name = position < figures.count ? PK_AT(pk_figure, figures, position).name : "";
    return PAPIKIT_OK;
}

int32_t papikit_result_add_note(papikit_result *result, const char *kind, const char *text) {
    if (!result || !kind || !text)
        return pk_null_argument();
    if (!*kind || strcmp(kind, PK_NOTE_GAP) == 0)
        return pk_fail(PAPIKIT_EINVAL, "a note needs a kind, other than \"" PK_NOTE_GAP "\"");
    pk_add_note(result, kind, "%s", text);
    return pk_arena_of(result)->failed ? pk_out_of_memory() : PAPIKIT_OK;
}

int32_t papikit_result_add_figure(papikit_result *result, const char *name, int64_t figure) {
    if (!result || !name)
        return pk_null_argument();
    if (!pk_facts_of(result)->notes.count)
        return pk_fail(PAPIKIT_EORDER, "a figure belongs to a note, and the result has none");
    if (figure == PAPIKIT_NOT_COUNTED)
        return pk_fail(PAPIKIT_EINVAL, "a note's figure must be a number");
    pk_set_note_figure(result, name, figure);
    return pk_arena_of(result)->failed ? pk_out_of_memory() : PAPIKIT_OK;
}
