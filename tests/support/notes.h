/* Finding a result's notes by their kind. */
#ifndef NOTES_H
#define NOTES_H

#include <papikit.h>
#include <string.h>

/* The index of the first note of a kind, or -1. */
static inline int64_t note_of_kind(const papikit_result *result, const char *kind) {
    const char *found;
    for (uint64_t i = 0; papikit_result_note_kind(result, i, &found) == PAPIKIT_OK; i++)
        if (strcmp(found, kind) == 0)
            return (int64_t)i;
    return -1;
}

/* PAPIKIT_NOT_COUNTED if there is no such note, or it lacks the figure. */
static inline int64_t figure_of_note(const papikit_result *result, const char *kind,
                                     const char *name) {
    int64_t figure = PAPIKIT_NOT_COUNTED;
    papikit_result_note_figure(result, (uint64_t)note_of_kind(result, kind), name, &figure);
    return figure;
}

#endif
