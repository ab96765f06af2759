/* Listing a process's threads and descendants from /proc. */
#include "family.h"
#include "../base/real_time.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int pk_append_id(pk_ids *list, pid_t id) {
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        pid_t *ids = realloc(list->ids, capacity * sizeof *ids);
        if (!ids)
            return ENOMEM;
        list->ids = ids;
        list->capacity = capacity;
    }
    list->ids[list->count++] = id;
    return 0;
}

static int compare_ids(const void *left, const void *right) {
    return *(const pid_t *)left - *(const pid_t *)right;
}

void pk_sort_ids(pk_ids *list) {
    if (!list->count)
        return;
    qsort(list->ids, list->count, sizeof(pid_t), compare_ids);
    size_t distinct = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->ids[i] != list->ids[distinct - 1])
            list->ids[distinct++] = list->ids[i];
    list->count = distinct;
}

bool pk_has_id(const pk_ids *sorted, pid_t id) {
    return sorted->count && bsearch(&id, sorted->ids, sorted->count, sizeof id, compare_ids);
}

static int append_numbered_entries(pk_ids *list, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    int error = 0;
    for (const struct dirent *entry; !error && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            error = pk_append_id(list, id);
    }
    closedir(folder);
    return error;
}

int pk_append_threads(pk_ids *list, pid_t process) {
    size_t before = list->count;
    int error = append_numbered_entries(list, pk_path_in_proc(process, 0, "task").text);
    bool is_gone = error ? error == ENOENT && process : list->count == before;
    return is_gone ? ESRCH : error;
}

int64_t pk_cpu_ns_of(pid_t process) {
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(process, &clock) != 0 || pk_real_clock(clock, &time) != 0)
        return -1;
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* A task that has ended, or is hidden, has no children to list. A shortage is a failure. */
static int unless_out_of_sight(int error) {
    return error == ENOENT || error == ESRCH || error == EACCES || error == EPERM ? 0 : error;
}

static int append_children_of_thread(pk_ids *list, pid_t process, pid_t thread) {
    FILE *file = fopen(pk_path_in_proc(process, thread, "children").text, "re");
    if (!file)
        return unless_out_of_sight(errno);
    int error = 0;
    for (char word[16]; !error && fscanf(file, "%15s", word) == 1;)
        error = pk_append_id(list, (pid_t)strtol(word, NULL, 10));
    fclose(file);
    return error;
}

static int append_children(pk_ids *list, pid_t process) {
    pk_ids threads = {0};
    int error = unless_out_of_sight(pk_append_threads(&threads, process));
    for (size_t i = 0; !error && i < threads.count; i++)
        error = append_children_of_thread(list, process, threads.ids[i]);
    free(threads.ids);
    return error;
}

static int walk_children(pk_ids *list, pid_t root) {
    int error = append_children(list, root);
    for (size_t next = 0; !error && next < list->count; next++)
        error = append_children(list, list->ids[next]);
    return error;
}

/* For a kernel without CONFIG_PROC_CHILDREN: reads the parent of every process on the machine. */
static int search_parents(pk_ids *list, pid_t root) {
    pk_ids all = {0}, parents = {0};
    int error = append_numbered_entries(&all, "/proc");
    for (size_t i = 0; !error && i < all.count; i++)
        error = pk_append_id(&parents, all.ids[i] != root ? pk_parent_of(all.ids[i]) : -1);
    for (size_t next = 0; !error && next <= list->count; next++) {
        pid_t parent = next ? list->ids[next - 1] : root;
        for (size_t i = 0; !error && i < parents.count; i++)
            if (parents.ids[i] == parent)
                error = pk_append_id(list, all.ids[i]);
    }
    free(all.ids);
    free(parents.ids);
    return error;
}

int pk_list_descendants(pk_ids *list, pid_t process) {
    siginfo_t child;
    if (!process && waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 &&
        errno == ECHILD)
        return 0;
    pid_t observer = getpid();
    bool kernel_lists_children = access("/proc/thread-self/children", F_OK) == 0;
    int error = kernel_lists_children ? walk_children(list, process)
                                      : search_parents(list, process ? process : observer);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->ids[i] != observer)
            list->ids[kept++] = list->ids[i];
    list->count = kept;
    pk_sort_ids(list);
    return error;
}
