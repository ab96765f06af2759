/* The messages of what went wrong with regions, kept for the notes of the next result. */
#include "../result/notes.h"
#include "../base/large_stack.h"
#include "exclusion.h"
#include "journal/journal.h"
#include "outputs.h"
#include "regions.h"

#include <stdlib.h>
#include <string.h>

/* Guarded by PK_LOCK_REGIONS. */
static char *region_notes[PK_MAX_REGION_NOTES];
static size_t region_note_count;
static bool notes_were_dropped;

/* Whether that changed the notes. */
static bool keep_note(const char *note) {
    for (size_t i = 0; i < region_note_count; i++)
        if (strcmp(region_notes[i], note) == 0)
            return false;
    char *copy = region_note_count < PK_MAX_REGION_NOTES ? strdup(note) : NULL;
    bool is_news = copy || !notes_were_dropped;
    if (copy)
        region_notes[region_note_count++] = copy;
    else
        notes_were_dropped = true;
    return is_news;
}

void pk_journal_notes(void) {
    if (!pk_journal_is_open())
        return;
    pk_text notes = {0};
    for (size_t i = 0; pk_region_note(i); i++)
        pk_text_append(&notes, pk_region_note(i), strlen(pk_region_note(i)) + 1);
    pk_journal_put_text(PK_CHUNK_NOTES, &notes);
}

int32_t pk_regions_complain(int32_t status) {
    pk_lock(PK_LOCK_REGIONS);
    if (keep_note(papikit_error_message())) {
        pk_exclusion exclusion = pk_begin_exclusion(NULL);
        pk_journal_notes();
        pk_end_exclusion(exclusion);
    }
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}

const char *pk_region_note(size_t index) {
    if (index < region_note_count)
        return region_notes[index];
    if (index == region_note_count && notes_were_dropped)
        return "there were more problems than these notes have room for";
    return NULL;
}

void pk_forget_region_notes(void) {
    while (region_note_count)
        free(region_notes[--region_note_count]);
    notes_were_dropped = false;
    pk_forget_bindings_notes();
    pk_journal_notes();
}

int32_t papikit_regions_add_note(const char *kind, const char *text) {
    PK_NEED_LARGE_STACK(papikit_regions_add_note, kind, text);
    if (!kind || !text)
        return pk_null_argument();
    if (!*kind || strcmp(kind, PK_NOTE_GAP) == 0)
        return pk_fail(PAPIKIT_EINVAL, "a note needs a kind, other than \"" PK_NOTE_GAP "\"");
    if (pk_leader() && pk_leader()->size <= offsetof(pk_region_calls, add_note))
        return pk_fail(PAPIKIT_ENOSUPP, "an older copy of papikit keeps this process's regions");
    if (pk_leader())
        return pk_relayed(pk_leader()->add_note(kind, text));
    pk_lock(PK_LOCK_REGIONS);
    int32_t status = pk_keep_bindings_note(kind, text);
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}
