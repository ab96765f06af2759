/* Joining the PMU as a program starts, with the counters that have come through its exec. */
#include "pmu.h"

#include <pub_tool_libcproc.h>

void start_pmu(void) {
    find_pmu();
    VG_(atfork)(NULL, NULL, forget_overflows);
    VG_(atfork)(NULL, NULL, notice_fork_for_hl);
    if (!pmu || !slots_in_use() || (uint32_t)options.previous >= records_in_use())
        return;
    /* A counter may have been opened for this process while it was in its exec. */
    record_late_models(table->threads[options.previous].wanted_models);
    LOCK_COUNTERS;
    find_descriptors();
    EACH_COUNTER(each)
    if (each->opener == own_pid() && descriptor_of(each) < 0)
        each->may_be_closed = true;
}
