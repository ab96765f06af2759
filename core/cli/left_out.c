/* The child processes that a process had before --pid attached to it, if they are not counted. */
#include "../count/bystanders.h"
#include "../source/source.h"
#include "cli.h"

pk_bystanders *watch_children_left_out(const session *self) {
    const run_options *options = self->options;
    if (!options->pid || self->driverless)
        return NULL;
    return pk_watch_bystanders(
        &(pk_target){.scope = PAPIKIT_SCOPE_PROCESS,
                     .pid = (pid_t)options->pid,
                     .descendants = options->counting.flags & PAPIKIT_DESCENDANTS});
}

/* Looking takes at most a hundredth of the time, however many children there are. */
void glance_at_children(pk_bystanders *children) {
    static int64_t due_ns;
    if (!pk_has_live_bystanders(children) || papikit_real_ns() < due_ns)
        return;
    int64_t before_ns = papikit_thread_cpu_ns();
    pk_look_at_bystanders(children);
    due_ns = papikit_real_ns() + 100 * (papikit_thread_cpu_ns() - before_ns);
}

void note_children_left_out(pk_node *whole, pk_bystanders *children) {
    pk_look_at_bystanders(children);
    pk_note_bystanders(
        whole, children, whole->elapsed_ns,
        &(pk_bystander_words){.when = "meanwhile", .descendants_option = "--descendants"});
    pk_free_bystanders(children);
}
