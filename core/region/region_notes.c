/* The messages of what went wrong with regions, kept for the notes of the next result. */
#include "regions.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_REGION_NOTES = 16 };

/* Guarded by PK_LOCK_REGIONS. */
static char *region_notes[MAX_REGION_NOTES];
static bool notes_were_dropped;

static bool keep_note(const char *note) {
    for (size_t i = 0; i < MAX_REGION_NOTES; i++) {
        if (!region_notes[i])
            region_notes[i] = strdup(note);
        if (!region_notes[i])
            return false;
        if (strcmp(region_notes[i], note) == 0)
            return true;
    }
    return false;
}

int32_t pk_regions_complain(int32_t status) {
    pk_lock(PK_LOCK_REGIONS);
    if (!keep_note(papikit_error_message()))
        notes_were_dropped = true;
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}

const char *pk_region_note(size_t index) {
    size_t count = 0;
    while (count < MAX_REGION_NOTES && region_notes[count])
        count++;
    if (index < count)
        return region_notes[index];
    if (index == count && notes_were_dropped)
        return "there were more problems than these notes have room for";
    return NULL;
}

void pk_forget_region_notes(void) {
    for (size_t i = 0; i < MAX_REGION_NOTES; i++) {
        free(region_notes[i]);
        region_notes[i] = NULL;
    }
    notes_were_dropped = false;
}
