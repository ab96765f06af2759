/* The threads of a target, and attaching to all of them while more may be starting. */
#include "source.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ATTACH_ATTEMPTS = 8 };

static int compare_tasks(const void *left, const void *right) {
    return *(const pid_t *)left - *(const pid_t *)right;
}

/* Replaces `tasks` with the threads of the target's process, sorted. Returns 0 or an errno. */
static int list_tasks(const pk_target *target, pk_tasks *tasks) {
    char path[48] = "/proc/self/task";
    if (target->pid)
        snprintf(path, sizeof path, "/proc/%d/task", target->pid);
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT && target->pid ? ESRCH : errno;
    pk_text ids = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            pk_text_append(&ids, (const char *)&id, sizeof id);
    }
    closedir(folder);
    free(tasks->ids);
    *tasks = (pk_tasks){(pid_t *)(void *)ids.bytes, ids.length / sizeof(pid_t)};
    if (ids.failed)
        return ENOMEM;
    if (!tasks->count)
        return ESRCH;
    qsort(tasks->ids, tasks->count, sizeof(pid_t), compare_tasks);
    return 0;
}

static bool has_all_tasks(const pk_tasks *tasks, const pk_tasks *wanted) {
    for (size_t i = 0; i < wanted->count; i++)
        if (!tasks->count ||
            !bsearch(&wanted->ids[i], tasks->ids, tasks->count, sizeof(pid_t), compare_tasks))
            return false;
    return true;
}

/* A thread that starts while we attach may or may not inherit the events, so we attach again until
 * the list has gained none. */
int pk_attach_to_tasks(const pk_target *target, pk_attacher attach, void *context, bool *settled) {
    *settled = target->scope != PAPIKIT_SCOPE_PROCESS;
    if (*settled)
        return attach(context, &(pk_tasks){&(pid_t){target->pid}, 1});
    pk_tasks listed = {0};
    int error = list_tasks(target, &listed);
    for (int attempt = 0; !error && !*settled && attempt < ATTACH_ATTEMPTS; attempt++) {
        error = attach(context, &listed);
        if (error)
            break;
        pk_tasks attached = listed;
        listed = (pk_tasks){0};
        error = list_tasks(target, &listed);
        *settled = has_all_tasks(&attached, &listed);
        free(attached.ids);
    }
    free(listed.ids);
    return error;
}

/* A process can outlive its first thread, and then only the others take counters. */
pid_t pk_live_task(const pk_target *target) {
    if (!target->pid || target->scope != PAPIKIT_SCOPE_PROCESS)
        return target->pid;
    struct perf_event_attr attributes =
        pk_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, PAPIKIT_DOMAIN_USER);
    int trial = pk_perf_open(&attributes, target->pid, -1);
    pk_tasks tasks = {0};
    pid_t task = target->pid;
    if (trial >= 0)
        close(trial);
    else if (errno == ESRCH && list_tasks(target, &tasks) == 0 && tasks.ids)
        task = tasks.ids[tasks.ids[0] == target->pid ? tasks.count - 1 : 0];
    free(tasks.ids);
    return task;
}
