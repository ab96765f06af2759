/* Running a program under callgrind, and keeping its dumps whole across fork and exec. */
#include "cli.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The cache geometry is fixed, so that counts are the same on every machine. A dump before a new
 * process keeps it from reporting its parent's costs again; one before exec keeps them at all. */
char **under_simulator(char **command, const char *folder) {
    static char *const simulator[] = {"valgrind",
                                      "--tool=callgrind",
                                      "--quiet",
                                      "--command-line-only=yes",
                                      "--vgdb=no",
                                      "--trace-children=yes",
                                      "--separate-threads=yes",
                                      "--fair-sched=try",
                                      "--cache-sim=yes",
                                      "--branch-sim=yes",
                                      "--I1=32768,8,64",
                                      "--D1=32768,8,64",
                                      "--LL=8388608,16,64",
                                      "--dump-line=no",
                                      "--dump-before=_Fork",
                                      "--dump-before=fork",
                                      "--dump-before=vfork",
                                      "--dump-before=posix_spawn@*",
                                      "--dump-before=posix_spawnp@*",
                                      "--dump-before=execve",
                                      "--dump-before=execveat",
                                      "--dump-before=fexecve"};
    size_t count = 0;
    while (command[count])
        count++;
    char **words = allocated(calloc(COUNT(simulator) + 3 + count + 1, sizeof *words));
    char **rest = mempcpy(words, simulator, sizeof simulator);
    *rest++ = text_of("--callgrind-out-file=%s/out.%%p", folder);
    *rest++ = text_of("--log-file=%s/log", folder);
    *rest++ = "--";
    memcpy(rest, command, count * sizeof *words);
    return words;
}

int watch_dumps(const char *folder) {
    int watcher = folder ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1;
    if (folder && (watcher < 0 || inotify_add_watch(watcher, folder, IN_CLOSE_WRITE) < 0))
        die("cannot watch %s: %s", folder, strerror(errno));
    return watcher;
}

/* Dumps are called out.PID.PART-THREAD, and the new program will number its parts from 1 again.
 * It takes callgrind far longer to start than it takes us to move these out of its way. */
static void set_dumps_aside(const char *path, long pid) {
    static unsigned serial;
    char *pattern = text_of("out.%ld.[0-9]*-*", pid);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (fnmatch(pattern, entry->d_name, 0) != 0)
            continue;
        char *aside = text_of("out.%ld.exec%u%s", pid, serial++, strrchr(entry->d_name, '-'));
        renameat(dirfd(folder), entry->d_name, dirfd(folder), aside);
        free(aside);
    }
    if (folder)
        closedir(folder);
    free(pattern);
}

void keep_dumps(int watcher, const char *folder) {
    _Alignas(struct inotify_event) char events[4096];
    ssize_t length = read(watcher, events, sizeof events);
    for (const char *at = events; at < events + (length > 0 ? length : 0);) {
        const struct inotify_event *event = (const void *)at;
        at += sizeof *event + event->len;
        if (!event->len || fnmatch("out.*.[0-9]*-*", event->name, 0) != 0)
            continue;
        char *path = text_of("%s/%s", folder, event->name), *head = file_contents(path, NULL);
        if (head && (strstr(head, "Trigger: --dump-before=exec") ||
                     strstr(head, "Trigger: --dump-before=fexec")))
            set_dumps_aside(folder, strtol(event->name + strlen("out."), NULL, 10));
        free(head);
        free(path);
    }
}

/* Only the forking thread can be dumped before a fork, so a child that goes on without exec, and
 * ends with a second thread's dump, may be reporting that thread's past as its own. */
static bool has_forked_threads(const char *path, pid_t root) {
    pk_arena arena = {0};
    pk_index with_threads = {0}, with_exec = {0};
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *tail = NULL;
        long pid =
            strncmp(entry->d_name, "out.", 4) == 0 ? strtol(entry->d_name + 4, &tail, 10) : root;
        if (pid != root && strncmp(tail, ".exec", 5) == 0)
            pk_index_add(&arena, &with_exec, pk_intern_printf(&arena, "%ld", pid));
        else if (pid != root && strcmp(tail, "-02") == 0)
            pk_index_add(&arena, &with_threads, pk_intern_printf(&arena, "%ld", pid));
    }
    if (folder)
        closedir(folder);
    bool found = arena.failed;
    PK_EACH (const pk_entry, suspect, with_threads.entries)
        found |= !pk_index_find(&with_exec, suspect->key);
    pk_arena_free(&arena);
    return found;
}

void finish_simulation(pk_node *whole, const session *self, pid_t root, bool lost) {
    const char *folder = self->setting->simulation;
    char *path = text_of("%s/log", folder), *log = file_contents(path, NULL);
    if (lost && log && *log)
        pk_add_note(whole, "valgrind said: %.1000s", log);
    if (self->options->per_thread)
        pk_add_note(whole, "there are no per-thread figures under --simulate");
    if (has_forked_threads(folder, root))
        pk_lower_quality(
            whole, PAPIKIT_SOURCE_VALGRIND, PAPIKIT_QUALITY_ESTIMATED,
            "a process with threads forked, and the simulator may have counted the earlier "
            "work of its other threads again in each child");
    empty_folder(folder);
    free(path);
    free(log);
}
