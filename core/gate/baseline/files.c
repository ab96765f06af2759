/* Where a baseline is kept. */
#include "../../format/format.h"
#include "../../result/notes.h"
#include "baseline.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READABLE_BYTES = 100 };

static bool is_plain_in_file_name(char byte) {
    return (byte >= '0' && byte <= '9') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= 'a' && byte <= 'z') || byte == '_';
}

static void add_file_name(pk_text *path, const char *name) {
    size_t length = strlen(name);
    bool is_in_word = false;
    for (size_t i = length > READABLE_BYTES ? length - READABLE_BYTES : 0; i < length; i++) {
        bool was_in_word = is_in_word;
        is_in_word = is_plain_in_file_name(name[i]);
        if (is_in_word || was_in_word)
            pk_text_append(path, is_in_word ? &name[i] : "-", 1);
    }
    uint64_t digest = pk_hash(name, length) & (((uint64_t)1 << 4 * PK_DIGEST_DIGITS) - 1);
    pk_text_printf(path, "%s%0*" PRIx64 ".json", is_in_word ? "-" : "", PK_DIGEST_DIGITS, digest);
}

/* Not interned, since a path need not be UTF-8. */
static char *path_in_arena(pk_arena *arena, const char *path) {
    char *copy = pk_arena_take(arena, strlen(path) + 1);
    return copy ? memcpy(copy, path, strlen(path) + 1) : NULL;
}

const char *pk_baseline_path(pk_arena *arena, const char *name,
                             const papikit_baseline_options *options) {
    const char *folder = getenv(PK_BASELINES_VARIABLE);
    if (!folder || !*folder || options->flags & PAPIKIT_BASELINE_NO_ENVIRONMENT)
        folder = *pk_or_empty(options->folder) ? options->folder : "baselines";
    pk_text path = {0};
    /* A test runner may change folder, so messages say where the file really is. */
    char *here = *folder == '/' ? NULL : getcwd(NULL, 0);
    pk_text_printf(&path, "%s%s%s/", pk_or_empty(here), here ? "/" : "", folder);
    free(here);
    if (options->file)
        pk_text_add(&path, options->file);
    else
        add_file_name(&path, name);
    arena->failed |= path.failed;
    const char *kept = path.failed ? NULL : path_in_arena(arena, path.bytes);
    free(path.bytes);
    return kept;
}

int32_t pk_save_baseline(pk_arena *arena, const pk_node *measured, const char *path) {
    char *folders = path_in_arena(arena, path);
    if (!folders)
        return pk_out_of_memory();
    for (char *slash = folders; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folders, 0777); /* A failure that matters shows when the file is saved. */
        *slash = '/';
    }
    return papikit_result_save(measured, PAPIKIT_FORMAT_JSON, path);
}

/* The caller frees it. NULL if out of memory. */
static char *mark_of(const char *path) {
    char *mark;
    return asprintf(&mark, "%s" PK_STALE_ENDING, path) < 0 ? NULL : mark;
}

void pk_mark_stale(const char *path, bool is_stale) {
    char *mark = mark_of(path);
    if (mark && !is_stale)
        unlink(mark);
    else if (mark && access(path, F_OK) == 0)
        close(open(mark, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    free(mark);
}

int32_t pk_load_new_side(const char *path, papikit_result **result) {
    char *mark = mark_of(path);
    int32_t status = mark ? papikit_result_load(path, result) : pk_out_of_memory();
    if (!status && access(mark, F_OK) == 0)
        status = papikit_result_add_note(
            *result, PK_NOTE_STALE,
            "it is from an earlier run: in the latest, its test failed or was skipped");
    free(mark);
    return status;
}
