/* What the per-thread figures lack, and what taking them adds to the counts. */
#include "../../os/family.h"
#include "../../result/notes.h"
#include "../../result/units.h"
#include "supervise.h"

#include <inttypes.h>

void add_cost_of_loading(coverage *self, pid_t process) {
    pk_proc_stat stat;
    int64_t cpu_ns = pk_cpu_ns_of(process);
    if (cpu_ns < 0 || !pk_read_proc_stat(process, 0, &stat))
        return;
    self->loading_ns += cpu_ns;
    self->loading_faults += stat.own.minor_faults + stat.own.major_faults;
}

void add_failed_thread(coverage *self, pid_t thread, const char *reason) {
    if (!self->first_failure)
        self->first_failure = pk_intern(&self->arena, reason);
    PK_PUSH(&self->arena, &self->failed, pid_t, thread);
}

void forget_failed_thread(coverage *self, pid_t thread) {
    PK_EACH (pid_t, failed, self->failed)
        if (*failed == thread)
            *failed = PK_AT(pid_t, self->failed, --self->failed.count);
}

/* The most of an event that the loading can have had, or NaN if that cannot be told. */
static double allowance_for(const char *event, const coverage *self) {
    enum { MOST_CYCLES_A_NS = 6, MOST_INSTRUCTIONS_A_NS = 12 };
    switch (papikit_event_find(event)) {
    case PAPIKIT_TASK_CLOCK:
    case PAPIKIT_CPU_CLOCK:
        return (double)self->loading_ns;
    case PAPIKIT_PAGE_FAULTS:
    case PAPIKIT_MINOR_FAULTS:
        return (double)self->loading_faults;
    case PAPIKIT_TOT_CYC:
        return MOST_CYCLES_A_NS * (double)self->loading_ns;
    case PAPIKIT_TOT_INS:
        return MOST_INSTRUCTIONS_A_NS * (double)self->loading_ns;
    default:
        return NAN;
    }
}

/* For when the kernel's count of threads is not known, as with rusage. A program's loading is in no
 * thread, and can be most of a build's work, so it is allowed for. */
static void note_poor_coverage(pk_node *whole, const coverage *self) {
    /* The kernel's work at exit is in no thread either, and is much of a very short run. */
    if (whole->elapsed_ns <= 100000000)
        return;
    PK_EACH_VALUE (total, whole) {
        double sum = allowance_for(total.event, self);
        PK_EACH_NODE (thread, pk_facts_of(whole)->threads)
            sum += fmax(pk_amount_in(thread, total.event), 0);
        if (sum < 0.9 * pk_amount_of(&total, total.count)) {
            pk_add_note(whole, PK_NOTE_THREADS_SHORT,
                        "the threads and the loading of programs add up to less than 90%% of %s: "
                        "the totals may have threads that preloading did not reach",
                        total.event);
            return;
        }
    }
}

void note_missing_threads(pk_node *whole, const coverage *self, int64_t threads_seen) {
    int64_t shown = pk_facts_of(whole)->threads.count, failed = self->failed.count;
    int64_t missing = threads_seen - shown > failed ? threads_seen - shown : failed;
    if (!shown && !failed)
        pk_add_note(whole, PK_NOTE_THREADS_MISSING,
                    "there are no per-thread figures, only totals: preloading did not reach "
                    "the program, which may be static or set-user-id");
    else if (missing)
        pk_add_note(whole, PK_NOTE_THREADS_MISSING,
                    "%" PRId64 " of the %" PRId64 " threads %s only in the totals: %s", missing,
                    shown + missing, missing == 1 ? "is" : "are",
                    failed ? self->first_failure
                           : "preloading does not reach a program that is static, changes user, "
                             "clears its environment, is in a sandbox or is out of descriptors");
    else if (!threads_seen)
        note_poor_coverage(whole, self);
    if (missing)
        pk_set_note_figure(whole, "threads", missing);
}

void doubt_context_switches(pk_node *whole) {
    const pk_node counted = *whole;
    whole->values = (pk_list){0};
    PK_EACH_VALUE (value, &counted) {
        if (strncmp(value.event, "CONTEXT_SWITCHES", strlen("CONTEXT_SWITCHES")) == 0)
            pk_doubt(&value,
                     "it includes each thread's wait for the command as it begins and ends");
        pk_add_value(whole, &value);
    }
    PK_EACH_NODE (thread, pk_facts_of(whole)->threads)
        doubt_context_switches(thread);
    PK_EACH_NODE (process, pk_facts_of(whole)->processes)
        doubt_context_switches(process);
}
