/* The kernel takes the counters off a program that gains privilege, and says nothing. */
#include "cli.h"

static int64_t nanoseconds(struct timeval time) {
    return time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

static bool counts_through_perf(const pk_node *whole) {
    PK_EACH_VALUE (value, whole)
        if (value.source == PAPIKIT_SOURCE_PERF)
            return true;
    return false;
}

/* If it happened to a descendant, it shows as processor time that the counters did not see. */
void check_for_privilege(pk_node *whole, const session *self, const struct rusage *usage) {
    static const char reason[] =
        "the kernel stops counting a program that is set-user-id, set-group-id, has capabilities "
        "or cannot be read: run as its owner, or set PAPIKIT_SOURCES=rusage";
    int64_t watched = PAPIKIT_NOT_COUNTED;
    if (self->witness)
        papikit_set_stop(self->witness, &watched, 1);
    int64_t used = nanoseconds(usage->ru_utime) + nanoseconds(usage->ru_stime);
    bool escaped = self->privileged || (watched >= 0 && used > 4 * watched + 10000000);
    if (!escaped || !counts_through_perf(whole))
        return;
    pk_lower_quality(whole, PAPIKIT_SOURCE_PERF, PAPIKIT_QUALITY_NOT_COUNTED, reason);
    pk_record_gap(whole, (pk_gap){"process", PK_TOUCHES_TOTALS, .reason = reason, .count = 1});
}
