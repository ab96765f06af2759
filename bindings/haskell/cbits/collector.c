/* Tells the core when an OS thread works for the garbage collector. */
#include <stdatomic.h>

#include "papikit.h"
#include "runtime.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */

/* Weak, since a shared runtime hides them all and only a threaded one has the last two. */
__attribute__((weak)) void __real_stat_startGC(void *capability, void *collector);
__attribute__((weak)) void __real_stat_endGCWorker(void *capability, void *collector);
__attribute__((weak)) void __real_waitForGcThreads(void *capability, void *idle);
__attribute__((weak)) void __real_gcWorkerThread(void *capability);

static _Atomic uint64_t collections;
static _Thread_local bool leading;

uint64_t papikit_hs_collections(void) {
    return collections;
}

void __wrap_stat_startGC(void *capability, void *collector) {
    leading = true;
    papikit_gc_begin();
    __real_stat_startGC(capability, collector);
}

/* The leader calls this just before stat_endGC, whose arguments change with each release. */
void __wrap_stat_endGCWorker(void *capability, void *collector) {
    __real_stat_endGCWorker(capability, collector);
    if (leading) {
        leading = false;
        papikit_gc_end();
        collections++;
    }
}

/* Before a parallel collection, its leader spins until the others have stopped. */
void __wrap_waitForGcThreads(void *capability, void *idle) {
    papikit_gc_begin();
    __real_waitForGcThreads(capability, idle);
    papikit_gc_end();
}

/* A thread's part in a parallel collection that another leads. */
void __wrap_gcWorkerThread(void *capability) {
    papikit_gc_begin();
    __real_gcWorkerThread(capability);
    papikit_gc_end();
}

/* NOLINTEND(bugprone-reserved-identifier) */
