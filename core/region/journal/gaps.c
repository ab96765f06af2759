/* Gaps for regions that are not in a process's own trees, whether its result comes from its journal
 * or from its memory at exit. */
#include "reader.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

void pk_add_lost_processes(pk_node *whole, int64_t count, const char *reason) {
    if (count)
        pk_add_gap(whole,
                   (pk_gap){"process", PK_TOUCHES_EVERYTHING, .reason = reason, .count = count}, 0);
}

void pk_add_gaps_of_header(pk_node *whole, const pk_journal_header *header) {
    pk_add_lost_processes(whole, header->lost_children,
                          "a forked child could not make a journal: it may have dropped privilege "
                          "or cleared its environment");
}

/* Whether `name` is "out.pid12.json" or "out.pid12-2.json" for the owner's "out.json". */
static bool is_descendants_name(const char *name, const char *owners) {
    const char *dot = strrchr(owners, '.');
    size_t stem = dot && dot > owners ? (size_t)(dot - owners) : strlen(owners);
    if (strncmp(name, owners, stem) != 0 || strncmp(name + stem, ".pid", strlen(".pid")) != 0)
        return false;
    const char *number = name + stem + strlen(".pid");
    size_t digits = strspn(number, "0123456789-");
    return digits && strcmp(number + digits, owners + stem) == 0;
}

int64_t pk_count_descendants_files(const char *path, int64_t since_ns) {
    const char *name = pk_last_part(path);
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s.", (int)(name - path), path);
    DIR *folder = opendir(parent);
    if (!folder)
        return errno == ENOMEM ? -1 : 0;
    int64_t count = 0;
    struct stat about;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += is_descendants_name(entry->d_name, name) &&
                 fstatat(dirfd(folder), entry->d_name, &about, 0) == 0 &&
                 pk_file_time_ns(about.st_mtim) >= since_ns;
    closedir(folder);
    return count;
}

void pk_add_gap_of_descendants(pk_node *whole, const char *path, int64_t since_ns) {
    static const char reason[] = "its regions are in a file beside this one, with .pid in its "
                                 "name: PAPIKIT_OUTPUT=DIR/ gathers all processes";
    int64_t count = pk_count_descendants_files(path, since_ns);
    pk_arena_of(whole)->failed |= count < 0;
    pk_add_lost_processes(whole, count < 0 ? 0 : count, reason);
}
