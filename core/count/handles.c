/* The table of sets: finding one by its handle without a lock, and deciding who may touch it.
 * Its memory is never freed, so that any handle, however stale, can be checked. */
#include "count.h"

#include <sched.h>
#include <stdlib.h>

/* A handle's low bits index the table. Its high bits are a generation, which grows each time that
 * the entry is reused. */
enum { CHUNK_SETS = 64, CHUNKS = 1 << 14, INDEX_BITS = 20 };

static _Atomic(pk_set *) set_chunks[CHUNKS];
static size_t chunks_used;
static pk_set *free_sets;

/* The number of orphans: sets that were destroyed while running on another thread, which has yet to
 * stop them. */
static atomic_size_t orphans;

PK_INLINE pk_set *set_of(papikit_set handle) {
    pk_set *chunk =
        atomic_load_explicit(&set_chunks[handle / CHUNK_SETS % CHUNKS], memory_order_acquire);
    if (PK_UNLIKELY(!chunk))
        return NULL;
    pk_set *set = &chunk[handle % CHUNK_SETS];
    return atomic_load_explicit(&set->handle, memory_order_relaxed) == handle ? set : NULL;
}

/* What a free entry holds in place of `handle`. It has the neighbouring entry's index, so no lookup
 * that arrives at this entry can match it. */
static papikit_set dead_handle(papikit_set handle) {
    return handle ^ 1;
}

static int32_t fail_no_set(papikit_set handle) {
    return pk_fail(PAPIKIT_ENOEVST,
                   handle ? "the set was destroyed, or never existed" : "the set's handle is zero");
}

static int32_t add_chunk(void) {
    if (chunks_used == CHUNKS)
        return pk_fail(PAPIKIT_ELIMIT, "%d sets exist already: destroy some", CHUNKS * CHUNK_SETS);
    pk_set *chunk = calloc(CHUNK_SETS, sizeof *chunk);
    if (!chunk)
        return pk_out_of_memory();
    for (size_t i = CHUNK_SETS; i-- > 0;) {
        /* Generations start far apart, so a handle from another copy of the core finds nothing. */
        uint64_t generation = (uintptr_t)&chunk[i] * 0x9e3779b97f4a7c15U >> 24;
        chunk[i].last_handle = generation << INDEX_BITS | (chunks_used * CHUNK_SETS + i);
        chunk[i].handle = dead_handle(chunk[i].last_handle);
        chunk[i].next = free_sets;
        free_sets = &chunk[i];
    }
    set_chunks[chunks_used++] = chunk;
    return PAPIKIT_OK;
}

/* Claims the set if it is stopped, and returns the owner that it had. Another thread's claim is
 * brief, so this waits for it to end. */
static uintptr_t take_if_stopped(pk_set *set) {
    for (;;) {
        uintptr_t owner = PK_STOPPED;
        if (atomic_compare_exchange_strong(&set->owner, &owner, PK_BUSY) || owner != PK_BUSY)
            return owner;
        sched_yield();
    }
}

int32_t pk_set_allocate(bool is_private, pk_set **allocated) {
    pk_lock(PK_LOCK_SETS);
    int32_t status = free_sets ? PAPIKIT_OK : add_chunk();
    pk_set *set = free_sets;
    if (set)
        free_sets = set->next;
    pk_unlock(PK_LOCK_SETS);
    if (!set)
        return status;
    take_if_stopped(set);
    atomic_store_explicit(&set->is_private, is_private, memory_order_relaxed);
    set->count = 0;
    set->note = NULL;
    set->lost = false;
    set->left_out = (pk_left_out){0};
    set->losses = (pk_losses){0};
    set->collections_began = set->collections_ended = 0;
    pk_set_zero(set);
    set->last_handle += (papikit_set)1 << INDEX_BITS;
    atomic_store_explicit(&set->handle, set->last_handle, memory_order_release);
    *allocated = set;
    return PAPIKIT_OK;
}

/* A small set's entry keeps the members' memory: a measured block that runs again reuses it. */
static __attribute__((noinline)) void free_claimed(pk_set *set) {
    if (set->capacity > 8) {
        free(set->members);
        set->members = NULL;
        set->capacity = 0;
    }
    pk_lock(PK_LOCK_SETS);
    set->next = free_sets;
    free_sets = set;
    atomic_store_explicit(&set->owner, PK_STOPPED, memory_order_release);
    pk_unlock(PK_LOCK_SETS);
}

pk_set *pk_set_if_running_here(papikit_set handle) {
    pk_set *set = set_of(handle);
    return set && atomic_load_explicit(&set->owner, memory_order_relaxed) == pk_self() ? set : NULL;
}

int32_t pk_set_claim(papikit_set handle, pk_set **claimed) {
    pk_set *set = *claimed = set_of(handle);
    if (!set)
        return fail_no_set(handle);
    uintptr_t owner = take_if_stopped(set);
    if (set_of(handle) != set) {
        if (owner == PK_STOPPED)
            pk_set_release(set);
        return fail_no_set(handle);
    }
    if (owner == PK_STOPPED || owner == pk_self())
        return PAPIKIT_OK;
    if (owner == PK_FORKED)
        return pk_fail(PAPIKIT_EFORKED, "the set was running in the parent when this process was "
                                        "forked: make a new one");
    return pk_fail(PAPIKIT_ETHREAD, "the set is running on another thread, and only that thread "
                                    "may use it until it stops");
}

void pk_set_release(pk_set *set) {
    if (!pk_set_is_running(set))
        atomic_store_explicit(&set->owner, PK_STOPPED, memory_order_release);
}

void pk_set_hand_back(pk_set *set) {
    uintptr_t owner = pk_self();
    if (!atomic_compare_exchange_strong(&set->owner, &owner, PK_STOPPED)) {
        orphans--;
        free_claimed(set);
    }
}

bool pk_orphans_exist(void) {
    return atomic_load_explicit(&orphans, memory_order_relaxed) != 0;
}

int32_t pk_set_revoke(papikit_set handle, pk_set **running_here) {
    *running_here = NULL;
    pk_set *set = set_of(handle);
    papikit_set expected = handle;
    if (!set || !atomic_compare_exchange_strong(&set->handle, &expected, dead_handle(handle)))
        return fail_no_set(handle);
    for (;;) {
        uintptr_t owner = take_if_stopped(set);
        if (owner == PK_STOPPED || owner == PK_FORKED) {
            free_claimed(set);
            return PAPIKIT_OK;
        }
        orphans++;
        if (atomic_compare_exchange_strong(&set->owner, &owner, owner | PK_ORPHANED)) {
            *running_here = owner == pk_self() ? set : NULL;
            return PAPIKIT_OK;
        }
        orphans--;
    }
}

void pk_each_public_set(int32_t (*visit)(papikit_set handle)) {
    for (size_t chunk = 0; chunk < CHUNKS && set_chunks[chunk]; chunk++) {
        for (pk_set *set = set_chunks[chunk]; set < set_chunks[chunk] + CHUNK_SETS; set++) {
            papikit_set handle = set->handle;
            if (set_of(handle) == set && !atomic_load(&set->is_private))
                visit(handle);
        }
    }
}

/* A set that another thread had claimed may be half changed, so its members are abandoned. */
void pk_handles_forked(void) {
    for (size_t chunk = 0; chunk < chunks_used; chunk++) {
        for (pk_set *set = set_chunks[chunk]; set < set_chunks[chunk] + CHUNK_SETS; set++) {
            if (set->owner == PK_STOPPED)
                continue;
            if (set->owner == PK_BUSY) {
                set->members = NULL;
                set->capacity = 0;
            }
            set->list = NULL;
            set->watch = NULL;
            set->owner = set_of(set->handle) == set ? PK_FORKED : PK_STOPPED;
        }
    }
    orphans = 0;
}
