/* Counting the requests to the interpreter's allocators, and leaving out papikit's own. */
#ifndef ALLOCATIONS_H
#define ALLOCATIONS_H

#include "glue.h"

#include <stdatomic.h>

typedef struct allocation_totals {
    int64_t bytes, count;
} allocation_totals;

enum { RECENT_BLOCKS = 8 };

/* Only its thread writes it. It is never freed, and passes to the next thread at that address. */
typedef struct thread_allocations {
    uintptr_t thread;
    allocation_totals all, own;
    int64_t count_when_read;
    struct recent_block {
        uintptr_t start;
        size_t bytes;
    } recent[RECENT_BLOCKS]; /* by their number */
    struct thread_allocations *next;
} thread_allocations;

/* ---- allocators.c ---- */

extern _Atomic int32_t allocator_watchers;

void watch_allocators(int32_t change);
bool allocators_are_wrapped(void); /* with nothing in front of the wrappers */
void unlock_allocators_in_child(void);

/* ---- allocations.c ---- */

/* Finding thread-local storage from an extension takes a call, which costs more than counting. */
extern PER_RUNNING_THREAD thread_allocations *_Atomic latest_allocator;
thread_allocations *find_allocations_of_thread(void);

static inline uintptr_t thread_pointer(void) {
    uintptr_t pointer;
#if defined(__x86_64__)
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}

static inline thread_allocations *allocations_of_thread(void) {
    thread_allocations *latest = atomic_load_explicit(&latest_allocator, memory_order_acquire);
    return __builtin_expect(latest->thread == thread_pointer(), 1) ? latest
                                                                   : find_allocations_of_thread();
}

static inline void *record_allocation(thread_allocations *mine, allocation_totals before,
                                      void *block, size_t bytes) {
    if (!block)
        return NULL;
    mine->recent[(uint64_t)before.count % RECENT_BLOCKS] =
        (struct recent_block){(uintptr_t)block, bytes};
    mine->all = (allocation_totals){before.bytes + (int64_t)bytes, before.count + 1};
    return block;
}

static inline bool allocations_are_watched(void) {
    return __builtin_expect(atomic_load_explicit(&allocator_watchers, memory_order_relaxed), 0);
}

/* What the thread allocates between these two is left out. No counter may be read meanwhile. */
static inline allocation_totals begin_own_work(void) {
    return allocations_are_watched() ? allocations_of_thread()->all : (allocation_totals){-1, -1};
}

static inline void end_own_work(allocation_totals began) {
    if (began.count < 0)
        return;
    thread_allocations *mine = allocations_of_thread();
    mine->own.bytes += mine->all.bytes - began.bytes;
    mine->own.count += mine->all.count - began.count;
}

/* Leaves out an object that the interpreter made for papikit, if it has done so just now. */
void leave_out_object(const void *object);

/* Before a `with` block's count starts: leaves out its manager and the methods bound to that. */
void leave_out_manager(const PyObject *manager, const void *state);

/* After it starts: puts a tuple in the free list, for the arguments of __exit__. */
void reserve_exit_arguments(void);

#endif
