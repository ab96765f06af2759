/* Gaps for regions that are not in a process's own trees, whether its result comes from its journal
 * or from its memory at exit. */
#include "../base/environment.h"
#include "journal_reader.h"

#include <dirent.h>
#include <fcntl.h>

void pk_add_lost_processes(pk_node *whole, int64_t count, const char *reason) {
    if (count)
        pk_add_gap(whole,
                   (pk_gap){"process", PK_TOUCHES_EVERYTHING, .reason = reason, .count = count}, 0);
}

void pk_add_gaps_of_header(pk_node *whole, const pk_journal_header *header) {
    pk_add_lost_processes(whole, header->lost_children,
                          "a forked child could not make a journal: it may have dropped privilege "
                          "or cleared its environment");
    pk_add_lost_processes(whole, header->has_older_core != 0,
                          "it also has release 1.0 of papikit loaded, whose regions do not nest "
                          "with these and may be missing");
}

/* Whether `name` is "out.pid12.json" for the owner's "out.json". */
static bool is_descendants_name(const char *name, const char *owners) {
    const char *tag = NULL;
    for (const char *at = name; (at = strstr(at, ".pid")); at++)
        tag = at;
    char *expected =
        tag ? pk_tagged_path(owners, "pid", strtol(tag + strlen(".pid"), NULL, 10)) : NULL;
    bool matches = expected && strcmp(expected, name) == 0;
    free(expected);
    return matches;
}

static int64_t count_descendants_files(DIR *folder, const char *owners, int64_t since_ns) {
    int64_t count = 0;
    struct stat about;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += is_descendants_name(entry->d_name, owners) &&
                 fstatat(dirfd(folder), entry->d_name, &about, 0) == 0 &&
                 pk_file_time_ns(about.st_mtim) >= since_ns;
    return count;
}

void pk_add_gap_of_descendants(pk_node *whole, const char *path, int64_t since_ns) {
    const char *slash = strrchr(path, '/');
    char *parent = slash ? strndup(path, (size_t)(slash + 1 - path)) : strdup(".");
    pk_arena_of(whole)->failed |= !parent;
    DIR *folder = parent ? opendir(parent) : NULL;
    free(parent);
    if (!folder)
        return;
    pk_add_lost_processes(whole,
                          count_descendants_files(folder, slash ? slash + 1 : path, since_ns),
                          "its regions are in a file beside this one, with .pid in its name: "
                          "PAPIKIT_OUTPUT=DIR/ gathers all processes");
    closedir(folder);
}
