/* ALLOC_BYTES: a Haskell thread's allocation counter.
 *
 * C cannot read it during an unsafe call, since the heap pointer is still in a register. So Haskell
 * passes it in as the binding's own work begins, and the total stands still until that ends. */
#include <stdatomic.h>

#include "papikit.h"
#include "runtime.h"

_Atomic int32_t papikit_hs_allocation_watchers;
static _Thread_local papikit_hs_allocations current;

papikit_hs_allocations *papikit_hs_current_allocations(void) {
    return &current;
}

/* The counter counts down. */
void papikit_hs_update_allocations(int64_t counter) {
    if (!current.is_in_own_work)
        current.total = -counter - current.own;
}

void papikit_hs_begin_own_work(int64_t counter) {
    current.total = -counter - current.own;
    current.is_in_own_work = true;
}

void papikit_hs_end_own_work(int64_t counter) {
    current.own = -counter - current.total;
    current.is_in_own_work = false;
}

static int32_t read_allocations(int32_t scope, int64_t *totals) {
    (void)scope;
    totals[0] = current.total;
    return PAPIKIT_READING_EXACT;
}

static void watch_allocations(int32_t change) {
    papikit_hs_allocation_watchers += change;
}

void papikit_hs_register_allocations(void) {
    papikit_allocations_register(read_allocations, watch_allocations, 0);
}
