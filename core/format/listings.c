/* A function's source with its counts, read from the files as they are now. */
#include "source.h"

/* Uncounted lines are listed beside counted ones, and between two that are this close. */
enum { CONTEXT_LINES = 1, LONGEST_FILLED_GAP = 40 };

pk_listed_file pk_read_listed_file(pk_lister *self, const char *path) {
    pk_entry *entry = pk_index_add(self->arena, &self->files, path);
    if (entry && entry->value)
        return *(const pk_listed_file *)entry->value;
    pk_listed_file *file = pk_arena_zeroed(self->arena, 1, sizeof *file);
    if (!entry || !file)
        return (pk_listed_file){.state = PK_SOURCE_IS_MISSING};
    entry->value = file;
    const char *saved = pk_setting_in(self->sources, path);
    pk_source_file now = saved ? pk_read_source_file(self->arena, path) : (pk_source_file){0};
    if (!now.hash)
        file->state = PK_SOURCE_IS_MISSING;
    else if (strcmp(now.hash, saved) != 0)
        file->state = PK_SOURCE_HAS_CHANGED;
    else
        file->lines = now.lines;
    return *file;
}

static int listed_by_line(const void *left, const void *right) {
    return PK_ORDER(((const pk_listed_line *)left)->line, ((const pk_listed_line *)right)->line);
}

static pk_listed_line *add_listed_line(pk_lister *self, pk_source_listing *listing,
                                       pk_listed_file file, int64_t line) {
    bool has_text = file.lines.items && line && line <= file.lines.count;
    PK_PUSH(self->arena, &listing->lines, pk_listed_line,
            {line, .text = has_text ? PK_AT(const char *, file.lines, line - 1) : NULL});
    return self->arena->failed ? NULL
                               : &PK_AT(pk_listed_line, listing->lines, listing->lines.count - 1);
}

/* Adds the uncounted lines after `previous` and before `next`, either of which may be 0. */
static void fill_gap(pk_lister *self, pk_source_listing *listing, pk_listed_file file,
                     int64_t previous, int64_t next) {
    bool is_short = previous && next && next - previous <= LONGEST_FILLED_GAP;
    int64_t last = next && next <= file.lines.count ? next - 1 : file.lines.count;
    for (int64_t before = previous; before < last; before++) {
        bool is_context = (previous && before - previous < CONTEXT_LINES) ||
                          (next && next - before <= CONTEXT_LINES + 1);
        if (is_short || is_context)
            add_listed_line(self, listing, file, before + 1);
    }
}

/* `counted` may have a line once for each event. */
static pk_source_listing list_file(pk_lister *self, const char *path, pk_list counted) {
    pk_listed_file file = pk_read_listed_file(self, path);
    pk_source_listing listing = {path, .state = file.state};
    pk_list_sort(counted, sizeof(pk_listed_line), listed_by_line);
    pk_listed_line *row = NULL;
    PK_EACH (const pk_listed_line, line, counted) {
        if (!row || row->line != line->line) {
            if (line->line)
                fill_gap(self, &listing, file, row ? row->line : 0, line->line);
            row = add_listed_line(self, &listing, file, line->line);
        }
        for (size_t i = 0; row && i < PK_MAX_JOINED; i++)
            row->counts[i] = pk_capped_sum(row->counts[i], line->counts[i]);
    }
    if (row && row->line)
        fill_gap(self, &listing, file, row->line, 0);
    return listing;
}

pk_list pk_list_source(pk_lister *self, const pk_joined_function *function) {
    pk_index files = {0};
    if (function->file)
        pk_index_add(self->arena, &files, function->file);
    for (size_t i = 0; i < self->joined.count; i++) {
        PK_EACH (const pk_line, line, function->lines[i]) {
            pk_listed_line counted = {.line = line->line};
            counted.counts[i] = line->count;
            pk_index_push(self->arena, &files, line->file, &counted, sizeof counted);
        }
    }
    pk_list listings = {0};
    PK_EACH (pk_entry, file, files.entries) {
        if (!file->items.count)
            continue;
        if (file->key == function->file && function->line > 0 &&
            pk_read_listed_file(self, file->key).state == PK_SOURCE_IS_SHOWN)
            PK_PUSH(self->arena, &file->items, pk_listed_line, {.line = function->line});
        PK_PUSH(self->arena, &listings, pk_source_listing, list_file(self, file->key, file->items));
    }
    return listings;
}

const char *pk_source_state_words(pk_source_state state) {
    static const char *const words[] = {
        [PK_SOURCE_IS_SHOWN] = "",
        [PK_SOURCE_HAS_CHANGED] = " has changed since the program was built, so it is not shown",
        [PK_SOURCE_IS_MISSING] = " cannot be read, or could not when the profile was made"};
    return words[state];
}
