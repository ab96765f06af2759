/* Keeps apart the counts and the regions of Haskell threads that share an OS thread.
 *
 * Without -threaded they all do, so each is a task of the core and every switch is passed on.
 * With -threaded a measurement has an OS thread to itself, and is one task while it borrows it. */
#include <Rts.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "papikit.h"
#include "runtime.h"

/* ---- Regions of tasks that are not running --------------------------------------------------- */

typedef struct parked_region {
    struct parked_region *next;
    uint64_t task;
    char name[];
} parked_region;

enum { PARKING_LISTS = 4096 };

/* Hashed by task. A task's outer regions come before its inner ones. */
static parked_region *parked[PARKING_LISTS];

static void park_regions(uint64_t task) {
    parked_region **list = &parked[task % PARKING_LISTS];
    for (uint64_t open = papikit_region_depth(); open > 0; open--) {
        const char *name = papikit_region_name();
        size_t bytes = strlen(name) + 1;
        parked_region *region = malloc(sizeof *region + bytes);
        if (region == NULL) {
            papikit_region_discard(name, "memory ran out at a switch of Haskell threads");
            continue;
        }
        region->next = *list;
        region->task = task;
        *list = region;
        papikit_region_pause(memcpy(region->name, name, bytes));
    }
}

static void resume_regions(uint64_t task) {
    for (parked_region **link = &parked[task % PARKING_LISTS]; *link != NULL;) {
        parked_region *region = *link;
        if (region->task == task) {
            *link = region->next;
            papikit_region_begin(region->name);
            free(region);
        } else {
            link = &region->next;
        }
    }
}

static void discard_open_regions(void) {
    for (uint64_t open = papikit_region_depth(); open > 0; open--)
        papikit_region_discard(papikit_region_name(), "its Haskell thread ended first");
}

void papikit_hs_skip_region(const char *name, const char *reason) {
    papikit_region_begin(name);
    papikit_region_discard(name, reason);
}

/* ---- With -threaded -------------------------------------------------------------------------- */

void papikit_hs_borrow_thread(void) {
    static _Atomic uint64_t loans;
    papikit_task_switch(++loans);
}

void papikit_hs_return_thread(void) {
    discard_open_regions();
    papikit_task_switch(0);
}

/* ---- Without -threaded ----------------------------------------------------------------------- */

/* C calls Haskell on a new Haskell thread, which carries on the task that called C. So does main,
 * which is task 0. */
typedef struct callback {
    const struct callback *outer;
    uint64_t thread;
    uint64_t task;
} callback;

static const callback *callbacks;
static uint64_t current_task;

static uint64_t thread_number(StgTSO *thread) {
    return (uint64_t)rts_getThreadId((StgPtr)thread);
}

static const callback *callback_on(uint64_t thread) {
    const callback *call = callbacks;
    while (call != NULL && call->thread != thread)
        call = call->outer;
    return call;
}

static void switch_to(uint64_t task) {
    if (task == current_task)
        return;
    park_regions(current_task);
    current_task = task;
    papikit_task_switch(task);
    resume_regions(task);
}

bool papikit_hs_follows_switches(void) {
    return callbacks != NULL;
}

bool papikit_hs_has_other_threads(void) {
    int alive = 0;
    for (uint32_t age = 0; age < RtsFlags.GcFlags.generations; age++)
        for (StgTSO *at = generations[age].threads; at != END_TSO_QUEUE; at = at->global_link)
            if (at->what_next != ThreadComplete && at->what_next != ThreadKilled && ++alive > 1)
                return true;
    return false;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */

/* Weak, since a shared runtime hides StgRun. */
__attribute__((weak)) StgRegTable *__real_StgRun(StgFunPtr code, StgRegTable *registers);
__attribute__((weak)) void __real_scheduleWaitThread(StgTSO *thread, HaskellObj *value,
                                                     Capability **capability);

/* The scheduler runs every time slice through this. */
StgRegTable *__wrap_StgRun(StgFunPtr code, StgRegTable *registers) {
    if (!papikit_hs_follows_switches())
        return __real_StgRun(code, registers);
    uint64_t thread = thread_number(registers->rCurrentTSO);
    const callback *call = callback_on(thread);
    switch_to(call != NULL ? call->task : thread);
    registers = __real_StgRun(code, registers);
    if (call == NULL && registers->rRet == ThreadFinished)
        discard_open_regions();
    return registers;
}

/* And every call from C through this. */
void __wrap_scheduleWaitThread(StgTSO *thread, HaskellObj *value, Capability **capability) {
    if (rtsSupportsBoundThreads()) {
        __real_scheduleWaitThread(thread, value, capability);
        return;
    }
    const callback call = {callbacks, thread_number(thread), current_task};
    callbacks = &call;
    __real_scheduleWaitThread(thread, value, capability);
    callbacks = call.outer;
    switch_to(call.task);
}

/* NOLINTEND(bugprone-reserved-identifier) */
