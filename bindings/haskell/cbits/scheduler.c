/* Keeps apart the counts and the regions of Haskell threads that share an OS thread.
 *
 * Without -threaded they all do, so each is a task of the core and every switch is passed on.
 * With -threaded a measurement has an OS thread to itself, and is one task while it borrows it. */
#include <Rts.h>
#include <stdlib.h>

#include "papikit.h"
#include "runtime.h"

void papikit_hs_skip_region(const char *name, const char *reason) {
    papikit_region_begin(name);
    papikit_region_discard(name, reason);
}

/* ---- With -threaded -------------------------------------------------------------------------- */

static _Thread_local papikit_task *borrower;

void papikit_hs_borrow_thread(void) {
    papikit_task_create(true, &borrower);
    papikit_task_resume(borrower);
}

void papikit_hs_return_thread(void) {
    papikit_task_suspend(borrower);
    papikit_task_free(borrower);
    borrower = NULL;
}

/* ---- Without -threaded ----------------------------------------------------------------------- */

/* Only threads that wait with a region or a set open keep a record. The rest share one. */
typedef struct task_record {
    struct task_record *next;
    uint64_t number; /* while it waits */
    papikit_task *task;
    papikit_hs_allocations allocations; /* while it waits */
    bool is_busy;
} task_record;

enum { WAITING_LISTS = 4096 };

static task_record *waiting[WAITING_LISTS], *running, *spare;
static uint64_t current_task;
static bool expects_sets;
static uint64_t busy_records; /* those that wait, and `running` if it has waited */

void papikit_hs_expect_sets(void) {
    if (!rtsSupportsBoundThreads())
        expects_sets = true;
}

/* Then there is nothing to pause or to resume, and the running task can stand for any thread. The
 * core is asked about regions, since C code may begin them too. */
static inline bool nothing_is_measured(void) {
    return !expects_sets && busy_records == 0 && running != NULL && papikit_region_depth() == 0;
}

static task_record *take_record(uint64_t number) {
    for (task_record **link = &waiting[number % WAITING_LISTS]; *link; link = &(*link)->next) {
        task_record *record = *link;
        if (record->number == number) {
            *link = record->next;
            return record;
        }
    }
    task_record *record = spare;
    spare = NULL;
    if (record == NULL) {
        record = malloc(sizeof *record);
        /* As the runtime itself does when malloc fails. */
        if (record == NULL || papikit_task_create(true, &record->task) != PAPIKIT_OK)
            barf("papikit: out of memory at a switch of threads");
        record->is_busy = false;
    }
    /* The thread may be about to start a count. Its total stands still until it has done so. */
    record->allocations = (papikit_hs_allocations){.is_in_own_work = true};
    return record;
}

static void end_turn(bool thread_finished) {
    task_record *record = running;
    if (record == NULL)
        return;
    running = NULL;
    bool measuring = papikit_task_suspend(record->task);
    record->allocations = *papikit_hs_current_allocations();
    busy_records -= record->is_busy;
    record->is_busy = measuring && !thread_finished;
    busy_records += record->is_busy;
    if (record->is_busy) {
        record->number = current_task;
        record->next = waiting[record->number % WAITING_LISTS];
        waiting[record->number % WAITING_LISTS] = record;
    } else if (!measuring && spare == NULL) {
        spare = record;
    } else {
        papikit_task_free(record->task);
        free(record);
    }
}

__attribute__((noinline)) static void change_turn(uint64_t task) {
    end_turn(false);
    running = take_record(task);
    *papikit_hs_current_allocations() = running->allocations;
    papikit_task_resume(running->task);
}

static inline void switch_to(uint64_t task) {
    if (task == current_task && running != NULL)
        return;
    if (!nothing_is_measured())
        change_turn(task);
    current_task = task;
}

/* C calls Haskell on a new Haskell thread, which carries on the task that called C. So does main,
 * which is task 0. */
typedef struct callback {
    const struct callback *outer;
    uint64_t thread;
    uint64_t task;
} callback;

static const callback *callbacks;

static const callback *callback_on(uint64_t thread) {
    const callback *call = callbacks;
    while (call != NULL && call->thread != thread)
        call = call->outer;
    return call;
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
    uint64_t thread = registers->rCurrentTSO->id;
    const callback *call = callback_on(thread);
    switch_to(call != NULL ? call->task : thread);
    registers = __real_StgRun(code, registers);
    /* For another thread that reads this one's sets. A callback's counter is not its task's. */
    if (papikit_hs_allocation_watchers && (call == NULL || call->outer == NULL))
        papikit_hs_update_allocations(registers->rCurrentTSO->alloc_limit);
    if (call == NULL && registers->rRet == ThreadFinished && !nothing_is_measured())
        end_turn(true);
    return registers;
}

/* And every call from C through this. */
void __wrap_scheduleWaitThread(StgTSO *thread, HaskellObj *value, Capability **capability) {
    if (rtsSupportsBoundThreads()) {
        __real_scheduleWaitThread(thread, value, capability);
        return;
    }
    const callback call = {callbacks, thread->id, current_task};
    callbacks = &call;
    __real_scheduleWaitThread(thread, value, capability);
    callbacks = call.outer;
    switch_to(call.task);
}

/* NOLINTEND(bugprone-reserved-identifier) */
