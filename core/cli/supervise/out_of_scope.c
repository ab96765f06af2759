/* The child processes that a process had before --pid attached to it, if they are not counted. */
#include "../../count/out_of_scope.h"
#include "../../source/source.h"
#include "supervise.h"

pk_out_of_scope *watch_children_left_out(const session *self) {
    const run_options *options = self->options;
    if (!options->pid || self->driverless)
        return NULL;
    return pk_out_of_scope_watch(
        &(pk_target){.scope = PAPIKIT_SCOPE_PROCESS,
                     .pid = (pid_t)options->pid,
                     .descendants = options->counting.flags & PAPIKIT_DESCENDANTS});
}

/* Looking takes at most a hundredth of the time, however many children there are. */
void poll_children_left_out(pk_out_of_scope *children) {
    static int64_t due_ns;
    if (!pk_out_of_scope_has_children(children) || papikit_real_ns() < due_ns)
        return;
    int64_t before_ns = papikit_thread_cpu_ns();
    pk_out_of_scope_poll(children);
    due_ns = papikit_real_ns() + 100 * (papikit_thread_cpu_ns() - before_ns);
}

/* A child that ends between two looks takes its latest work with it. */
void note_children_left_out(pk_node *whole, pk_out_of_scope *children) {
    pk_out_of_scope_poll(children);
    pk_out_of_scope_note(whole, children, whole->elapsed_ns,
                         &(pk_out_of_scope_words){.when = "or more meanwhile",
                                                  .descendants_option = "--descendants"});
    pk_out_of_scope_free(children);
}
