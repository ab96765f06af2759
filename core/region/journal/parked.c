/* Counts the open calls of suspended tasks. They are on no thread's stack, so the journal needs
 * this count to report them as a gap if the process dies. */
#include "journal.h"

static _Atomic uint32_t parked_calls, journaled_parked_calls;

uint32_t pk_parked_calls(void) {
    return parked_calls;
}

void pk_count_parked_call(void) {
    parked_calls++;
}

/* A forked child may resume a call that only its parent counted. */
void pk_count_resumed_call(void) {
    uint32_t count = parked_calls;
    while (count && !atomic_compare_exchange_weak(&parked_calls, &count, count - 1))
        continue;
}

void pk_forget_parked_calls(void) {
    parked_calls = journaled_parked_calls = 0;
}

/* Threads race to store, so each repeats until the number that it stored is still current. */
static PK_COLD void store_parked_calls(void) {
    uint32_t count;
    do {
        count = parked_calls;
        pk_journal_store(offsetof(pk_journal_header, parked_calls), count);
        journaled_parked_calls = count;
    } while (count != parked_calls);
}

void pk_journal_parked_calls(void) {
    if (PK_UNLIKELY(parked_calls != journaled_parked_calls) && pk_journal_is_open())
        store_parked_calls();
}
