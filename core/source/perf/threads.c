/* The threads of a target, and attaching to all of them while more may be starting. */
#include "../../os/family.h"
#include "perf.h"

#include <errno.h>
#include <stdlib.h>

enum { ATTACH_ATTEMPTS = 8 };

/* Returns 0 if the task takes events, or else the errno. */
static int try_task(pid_t task) {
    struct perf_event_attr attributes =
        pk_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, PAPIKIT_DOMAIN_USER);
    return pk_trial_error(&attributes, task);
}

/* A zombie does no more work, so nothing is lost with it. */
static bool forbids_counting(pid_t process) {
    int error = try_task(process);
    if (error != EACCES && error != EPERM)
        return false;
    pk_proc_stat stat;
    return !pk_read_proc_stat(process, 0, &stat) || stat.state != 'Z' || stat.threads > 1;
}

typedef struct task_list {
    pk_ids threads;
    uint32_t forbidden;
} task_list;

static int add_descendants(task_list *list, pid_t root) {
    pk_ids processes = {0};
    int error = pk_list_descendants(&processes, root);
    for (size_t i = 0; !error && i < processes.count; i++) {
        if (forbids_counting(processes.ids[i]))
            list->forbidden++;
        else
            error = pk_append_threads(&list->threads, processes.ids[i]);
        if (error == ESRCH)
            error = 0;
    }
    free(processes.ids);
    return error;
}

/* Fills an empty list with the target's threads, sorted. Returns 0 or an errno. */
static int list_tasks(const pk_target *target, task_list *list) {
    int error = pk_append_threads(&list->threads, target->pid);
    if (!error && target->descendants)
        error = add_descendants(list, target->pid);
    pk_sort_ids(&list->threads);
    return error;
}

static bool has_all_tasks(const task_list *tasks, const task_list *wanted) {
    for (size_t i = 0; i < wanted->threads.count; i++)
        if (!pk_has_id(&tasks->threads, wanted->threads.ids[i]))
            return false;
    return true;
}

/* A thread that starts while we attach may or may not inherit the events, so we attach again until
 * the list has gained none. */
int pk_attach_to_tasks(const pk_target *target, pk_attacher attach, void *context, bool *settled) {
    *settled = target->scope != PAPIKIT_SCOPE_PROCESS;
    if (*settled)
        return attach(context, &(pk_tasks){&(pid_t){target->pid}, 1, 0});
    task_list listed = {0};
    int error = list_tasks(target, &listed);
    for (int attempt = 0; !error && !*settled && attempt < ATTACH_ATTEMPTS; attempt++) {
        error = attach(context,
                       &(pk_tasks){listed.threads.ids, listed.threads.count, listed.forbidden});
        if (error)
            break;
        task_list attached = listed;
        listed = (task_list){0};
        error = list_tasks(target, &listed);
        *settled = has_all_tasks(&attached, &listed);
        free(attached.threads.ids);
    }
    free(listed.threads.ids);
    return error;
}

/* A process can outlive its first thread, and then only the others take counters. */
pid_t pk_live_task(const pk_target *target) {
    if (!target->pid || target->scope != PAPIKIT_SCOPE_PROCESS || try_task(target->pid) != ESRCH)
        return target->pid;
    pk_ids threads = {0};
    pid_t task = target->pid;
    pk_append_threads(&threads, target->pid);
    for (size_t i = 0; i < threads.count && task == target->pid; i++)
        task = threads.ids[i];
    free(threads.ids);
    return task;
}
