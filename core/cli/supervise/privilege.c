/* The kernel takes the counters off a program that gains privilege. The totals notice that from its
 * log of execs. This keeps the log drained, and falls back on other signs where it is incomplete.
 */
#include "../../count/count.h"
#include "supervise.h"

int exec_log_descriptor(papikit_set totals) {
    return pk_set_drain_descriptor(pk_set_if_running_here(totals));
}

void drain_exec_log(papikit_set totals) {
    pk_set_drain(pk_set_if_running_here(totals));
}

int64_t threads_in_exec_log(const session *self) {
    pk_set *totals;
    must(pk_set_claim(self->totals, &totals));
    pk_losses losses = pk_set_losses(totals);
    pk_set_release(totals);
    /* An attached process writes no records until it calls exec. */
    bool is_whole =
        losses.source == PAPIKIT_SOURCE_PERF && !losses.unchecked && !self->options->pid;
    return is_whole ? 1 + (int64_t)losses.forks : 0;
}

static int64_t nanoseconds(struct timeval time) {
    return time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

/* Whether the program did much more than perf's counters saw. Neither sign is enough alone but by a
 * wide margin: the kernel detaches the counters before it frees an exiting process's memory, and
 * rusage also has the faults that the kernel takes for the program. */
static bool ran_uncounted(const pk_set *totals, const struct rusage *usage) {
    int64_t used = nanoseconds(usage->ru_utime) + nanoseconds(usage->ru_stime), seen = -1;
    bool lacks_faults = false;
    for (const pk_member *member = totals->members; member < totals->members + totals->count;
         member++) {
        if (member->counter.source != PAPIKIT_SOURCE_PERF)
            continue;
        seen = member->counted.enabled;
        if (member->counter.event->code == PAPIKIT_PAGE_FAULTS)
            lacks_faults = usage->ru_minflt > 2 * member->counted.count + 1000;
    }
    return seen >= 0 && used > (lacks_faults ? seen * 7 / 4 : seen * 4) + 10000000;
}

void check_for_privilege(pk_node *whole, const session *self, const struct rusage *usage) {
    static const char reason[] =
        "the kernel stops counting a program that is set-user-id, set-group-id, has capabilities "
        "or cannot be read: run as its owner, or set PAPIKIT_SOURCES=rusage";
    pk_set *totals;
    must(pk_set_claim(self->totals, &totals));
    pk_losses losses = pk_set_losses(totals);
    bool suspected = losses.unchecked && !losses.processes && !self->options->pid &&
                     (self->privileged || ran_uncounted(totals, usage));
    pk_set_release(totals);
    if (suspected)
        pk_record_gap(whole, (pk_gap){"process", PK_TOUCHES_TOTALS, .reason = reason, .count = 1});
    /* Little or nothing was counted, which is no estimate. */
    if (suspected || (self->privileged && losses.processes))
        pk_lower_quality(whole, PAPIKIT_SOURCE_PERF, PAPIKIT_QUALITY_NOT_COUNTED, reason);
}
