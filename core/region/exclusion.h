/* Keeping the journal's page faults out of the counts.
 *
 * After the kernel writes a file's page back, the next store to it faults. An inner region is
 * recorded while its parent counts, so each write to the journal comes straight after a reading of
 * the counters, and is timed. If it took long enough to have faulted, the counters are read again,
 * and the difference is taken out of every set that they serve. */
#ifndef PK_REGION_EXCLUSION_H
#define PK_REGION_EXCLUSION_H

#include "../count/count.h"

/* Above what a write takes, and below what any fault on a file's page does. */
enum { PK_SHORTEST_FAULT_NS = 300 };

typedef struct pk_exclusion {
    pk_counter_list *list; /* read just before it began; NULL if there is nothing to correct */
    int64_t began_ns;
} pk_exclusion;

/* The counter list of a running set, if it can be corrected. Other threads' work must stay in a
 * wider scope, and a simulated count has no faults and must not depend on a clock. */
PK_INLINE pk_counter_list *pk_correctable_counters(const pk_set *set) {
    bool is_correctable =
        set && set->list && set->target.scope == PAPIKIT_SCOPE_THREAD && !set->list->simulated;
    return is_correctable ? set->list : NULL;
}

/* Reads the counters of `regions`, or with NULL those of the thread's other sets, if any run. */
PK_INTERNAL pk_exclusion pk_begin_exclusion(const pk_set *regions);

PK_INTERNAL PK_COLD void pk_leave_out_since_reading(pk_counter_list *list);

PK_INLINE void pk_end_exclusion(pk_exclusion exclusion) {
    if (exclusion.list &&
        PK_UNLIKELY(papikit_real_ns() - exclusion.began_ns > PK_SHORTEST_FAULT_NS))
        pk_leave_out_since_reading(exclusion.list);
}

#endif
