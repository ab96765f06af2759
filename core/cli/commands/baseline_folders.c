/* `papikit compare` on two folders of baselines: one comparison, with each baseline as a part. */
#include "../../format/format.h"
#include "../../gate/baseline/baseline.h"
#include "commands.h"

#include <dirent.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ENDING_LENGTH = PK_DIGEST_DIGITS + sizeof ".json" - 1, SKIPPED_NAMED = 5 };

static int is_baseline_file(const struct dirent *entry) {
    size_t length = strlen(entry->d_name);
    const char *ending = entry->d_name + (length < ENDING_LENGTH ? 0 : length - ENDING_LENGTH);
    return *entry->d_name != '.' && strspn(ending, "0123456789abcdef") == PK_DIGEST_DIGITS &&
           strcmp(ending + PK_DIGEST_DIGITS, ".json") == 0;
}

static bool is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static pk_list baselines_in(pk_arena *arena, const char *folder) {
    pk_list paths = {0};
    if (is_folder(folder))
        must(pk_list_folder(arena, folder, is_baseline_file, &paths));
    return paths;
}

char *only_baseline_in(const char *path) {
    pk_arena arena = {0};
    pk_list paths = baselines_in(&arena, path);
    char *only = allocated(strdup(paths.count == 1 ? PK_AT(const char *, paths, 0) : path));
    pk_arena_free(&arena);
    return only;
}

/* A result with no name goes by that of its file. */
static const char *name_of(pk_arena *arena, papikit_result *const sides[PK_SIDES],
                           const char *file) {
    for (int side = PK_SIDES; side-- > 0;)
        if (sides[side] && sides[side]->name)
            return pk_intern(arena, sides[side]->name);
    int length = (int)strlen(file) - ENDING_LENGTH - 1;
    return pk_intern_printf(arena, "%.*s", length > 0 ? length : (int)strlen(file), file);
}

static void add_change(papikit_comparison *suite, const char *name, pk_change change) {
    const char *region = change.figures.region;
    change.figures.region =
        *region ? pk_intern_printf(&suite->arena, "%s: %s", name, region) : name;
    pk_list_push(&suite->arena, &suite->changes, &change, sizeof change);
}

static void add_uncompared(papikit_comparison *suite, const char *name,
                           papikit_result *const sides[PK_SIDES], const char *statement) {
    bool is_old = !sides[PK_NEW];
    const papikit_result *shown = sides[is_old ? PK_OLD : PK_NEW];
    if (!shown)
        return;
    PK_EACH_VALUE (value, shown) {
        if (value.secondary > 0)
            continue;
        pk_change change = pk_blank_change(suite, "", value.event);
        change.figures.statement = pk_intern(&suite->arena, statement);
        change.is_refused = sides[PK_OLD] && sides[PK_NEW];
        pk_judge(suite, &change, is_old ? &value : NULL, is_old ? NULL : &value);
        add_change(suite, name, change);
    }
}

static void accept_failures(papikit_comparison *part) {
    PK_EACH (pk_change, change, part->changes) {
        if (change->figures.failed)
            change->figures.statement = "past its limit, and accepted";
        change->figures.failed = false;
    }
    part->failures = 0;
}

static bool is_accepted(const gate_options *options, const char *name) {
    bool found = false;
    for (size_t i = 0; i < options->accepted_count; i++)
        found |= pk_name_matches(options->accepted[i], name);
    return found;
}

static void add_pair(papikit_comparison *suite, const char *name,
                     papikit_result *const sides[PK_SIDES], const gate_options *options) {
    papikit_comparison *part;
    int32_t status = papikit_compare(sides[PK_OLD], sides[PK_NEW], &options->comparing, &part);
    if (status == PAPIKIT_EMISMATCH) {
        suite->refused++;
        add_uncompared(suite, name, sides,
                       pk_intern_printf(&suite->arena, "REFUSED: %s", papikit_error_message()));
        return;
    }
    must(status);
    if (is_accepted(options, name))
        accept_failures(part);
    PK_PUSH(&suite->arena, &suite->parts, pk_compared_part, {name, part});
    PK_EACH (const pk_change, change, part->changes)
        add_change(suite, name, *change);
    suite->failures += part->failures;
    suite->inconclusive += part->inconclusive;
    suite->checked_in_part += part->checked_in_part;
    suite->without_gc |= part->without_gc;
}

/* Gives each distinct note once. Most are about the two machines, so every part has them. */
static void gather_notes(papikit_comparison *suite) {
    pk_index notes = {0};
    PK_EACH (const pk_compared_part, part, suite->parts)
        PK_EACH (const char *, note, part->comparison->notes)
            pk_index_push(&suite->arena, &notes, *note, &part->name, sizeof part->name);
    PK_EACH (const pk_entry, note, notes.entries) {
        const char *first = PK_AT(const char *, note->items, 0);
        if (note->items.count == suite->parts.count)
            pk_add_comparison_note(suite, "%s", note->key);
        else if (note->items.count == 1)
            pk_add_comparison_note(suite, "%s (%s)", note->key, first);
        else
            pk_add_comparison_note(suite, "%s (%s and %u more)", note->key, first,
                                   note->items.count - 1);
    }
}

static int worst_first(const void *left, const void *right) {
    const papikit_change *a = &((const pk_change *)left)->figures;
    const papikit_change *b = &((const pk_change *)right)->figures;
    int by_verdict = PK_ORDER(b->failed, a->failed) ?: PK_ORDER(b->inconclusive, a->inconclusive);
    return by_verdict ?: strcmp(a->region, b->region) ?: strcmp(a->event, b->event);
}

static void compare_files(papikit_comparison *suite, const pk_list paths[PK_SIDES],
                          const gate_options *options) {
    pk_index files = {0};
    for (int side = 0; side < PK_SIDES; side++) {
        PK_EACH (const char *, path, paths[side]) {
            pk_entry *file = allocated(pk_index_add(&suite->arena, &files, base_name(*path)));
            if (!file->value)
                file->value = allocated(pk_arena_zeroed(&suite->arena, PK_SIDES, sizeof(char *)));
            ((const char **)file->value)[side] = *path;
        }
    }
    PK_EACH (const pk_entry, file, files.entries) {
        const char *const *pair = file->value;
        papikit_result *sides[PK_SIDES] = {0};
        if (pair[PK_OLD])
            must(papikit_result_load(pair[PK_OLD], &sides[PK_OLD]));
        if (pair[PK_NEW])
            must(pk_load_new_side(pair[PK_NEW], &sides[PK_NEW]));
        const char *name = name_of(&suite->arena, sides, file->key);
        if (sides[PK_OLD] && sides[PK_NEW])
            add_pair(suite, name, sides, options);
        else
            add_uncompared(suite, name, sides, sides[PK_OLD] ? "it is gone" : "it is new");
        papikit_result_free(sides[PK_OLD]);
        papikit_result_free(sides[PK_NEW]);
    }
}

static int is_other_entry(const struct dirent *entry) {
    return *entry->d_name != '.' && !is_baseline_file(entry);
}

/* Adds the names of what may hold a result, and is not compared. */
static void find_skipped(pk_arena *arena, const char *folder, pk_index *names) {
    pk_list paths = {0};
    must(pk_list_folder(arena, folder, is_other_entry, &paths));
    PK_EACH (const char *, path, paths) {
        const char *name = base_name(*path), *dot = strrchr(name, '.');
        if (is_folder(*path))
            pk_index_add(arena, names, pk_intern_printf(arena, "%s/", name));
        else if (dot && strcasecmp(dot, ".json") == 0)
            pk_index_add(arena, names, name);
    }
}

static void note_skipped(papikit_comparison *suite, char *const *folders) {
    pk_index names = {0};
    for (int side = 0; side < PK_SIDES; side++)
        find_skipped(&suite->arena, folders[side], &names);
    suite->skipped = names.entries.count;
    if (!suite->skipped)
        return;
    pk_text list = {0};
    for (size_t i = 0; i < suite->skipped && i < SKIPPED_NAMED; i++)
        pk_text_printf(&list, "%s%s", i ? ", " : "",
                       pk_shown(PK_AT(pk_entry, names.entries, i).key).text);
    if (suite->skipped > SKIPPED_NAMED)
        pk_text_printf(&list, " and %u more", names.entries.count - SKIPPED_NAMED);
    pk_add_comparison_note(suite, "warning: only baselines are compared, so these were skipped: %s",
                           pk_intern_text(&suite->arena, &list));
    /* Any of them may have grown past a limit. */
    if (suite->has_limits)
        suite->inconclusive += suite->skipped;
}

static void note_unused_patterns(papikit_comparison *suite, const gate_options *options) {
    for (size_t i = 0; i < options->accepted_count; i++) {
        bool is_used = false;
        PK_EACH (const pk_compared_part, part, suite->parts)
            is_used |= pk_name_matches(options->accepted[i], part->name);
        if (!is_used)
            pk_add_comparison_note(suite,
                                   "warning: --accept %s matches no baseline: a pattern covers a "
                                   "whole name, so use * for the rest",
                                   pk_shown(options->accepted[i]).text);
    }
}

/* A single baseline can be compared with any result, but several only with their like. */
static void require_both_sides(char *const *folders, const pk_list paths[PK_SIDES]) {
    for (int side = 0; side < PK_SIDES; side++)
        if (!paths[side].count && paths[!side].count > 1)
            die("%s is a folder of baselines, but %s %s", folders[!side], folders[side],
                is_folder(folders[side])      ? "has none"
                : access(folders[side], F_OK) ? "does not exist"
                                              : "is not a folder");
}

papikit_comparison *compare_baseline_folders(char *const *folders, const gate_options *options) {
    papikit_comparison *suite = allocated(calloc(1, sizeof *suite));
    const pk_list paths[PK_SIDES] = {baselines_in(&suite->arena, folders[PK_OLD]),
                                     baselines_in(&suite->arena, folders[PK_NEW])};
    require_both_sides(folders, paths);
    if (!paths[PK_OLD].count || !paths[PK_NEW].count) {
        papikit_comparison_free(suite);
        return NULL;
    }
    suite->confidence = options->comparing.confidence ? options->comparing.confidence : 0.95;
    suite->is_of_folders = true;
    suite->has_limits = options->comparing.fail_over;
    compare_files(suite, paths, options);
    if (suite->has_limits && !suite->parts.count && !suite->refused)
        die("the limits cannot be checked: no baseline is in both folders");
    note_skipped(suite, folders);
    note_unused_patterns(suite, options);
    gather_notes(suite);
    must(suite->arena.failed ? pk_out_of_memory() : PAPIKIT_OK);
    pk_list_sort(suite->changes, sizeof(pk_change), worst_first);
    return suite;
}
