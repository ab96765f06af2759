/* Keeps apart the regions of tasks that share a thread. Where a runtime reports each
 * switch, a task's regions are parked while it waits. Where it cannot, calls that overlap are
 * discarded, and a lone one that waits is an estimate. Both use only calls that are forwarded to
 * the leader. */
#include "regions.h"

#include <stdlib.h>
#include <string.h>

/* Who began each open region, by depth. All zero for one that no task began. */
typedef struct call_owner {
    uint64_t task, turn;
    uint64_t name_hash; /* for PAPIKIT_UNKNOWN_TASK only */
    bool overlapped;
} call_owner;

static _Thread_local struct {
    uint64_t floor; /* the regions below this depth are outside the running papikit_task */
    call_owner at[PK_MAX_DEPTH];
} call_owners;

static void forget_owners(uint64_t from_depth, uint64_t to_depth) {
    for (uint64_t depth = from_depth; depth < to_depth && depth < PK_MAX_DEPTH; depth++)
        call_owners.at[depth] = (call_owner){0};
}

/* ---- Where every switch is reported ---- */

struct papikit_task {
    uint64_t number; /* what its sets know it by; 0 if it owns none */
    bool running, holds_sets;
    uint64_t floor, outer_floor, outer_number;
    int64_t resumed_ns;
    uint64_t outermost;    /* the hash of the name that was last parked there */
    uint64_t short_slices; /* inside that region */
    pk_text parked;        /* names, innermost first, each with its NUL */
};

int32_t papikit_task_create(int32_t owns_sets, papikit_task **task) {
    /* The top bit keeps these clear of the numbers given to papikit_task_switch(). */
    static _Atomic uint64_t last_number = UINT64_C(1) << 63;
    if (!task)
        return pk_null_argument();
    *task = malloc(sizeof **task);
    if (!*task)
        return pk_out_of_memory();
    **task = (papikit_task){.number = owns_sets ? ++last_number : 0};
    return PAPIKIT_OK;
}

static bool holds_something(const papikit_task *task) {
    return task->holds_sets || task->parked.length;
}

static void reopen_parked(pk_text *parked) {
    while (parked->length) {
        size_t start = parked->length - 1;
        while (start && parked->bytes[start - 1])
            start--;
        parked->length = start;
        pk_resume_call(parked->bytes + start);
    }
}

/* The library's own copy of the name lasts only until the region ends. */
static void copy_innermost_name(char name[PK_MAX_REGION_NAME + 1]) {
    const char *open_name = papikit_region_name();
    memcpy(name, open_name, strlen(open_name) + 1);
}

static void park_innermost(pk_text *parked, bool switches_show) {
    char name[PK_MAX_REGION_NAME + 1];
    copy_innermost_name(name);
    pk_park_call(name, switches_show);
    pk_text_append(parked, name, strlen(name) + 1);
    if (PK_UNLIKELY(parked->failed)) {
        parked->failed = false;
        pk_resume_call(name);
        papikit_region_discard(name, "memory ran out at a switch of tasks");
    }
}

/* One region's short time slices say nothing about the next that the task enters. */
static void note_outermost(papikit_task *task, bool short_slice) {
    const char *name = papikit_region_name();
    uint64_t hash = pk_hash(name, strlen(name));
    if (hash != task->outermost)
        task->short_slices = short_slice;
    task->outermost = hash;
}

static void park_regions(papikit_task *task, uint64_t depth, bool short_slice) {
    task->short_slices += short_slice;
    for (uint64_t open = depth; open > task->floor; open--) {
        if (open == task->floor + 1)
            note_outermost(task, short_slice);
        park_innermost(&task->parked, task->short_slices >= PK_MANY_SHORT_TURNS);
    }
    forget_owners(task->floor, depth);
}

void papikit_task_resume(papikit_task *task) {
    if (!task || task->running)
        return;
    task->running = true;
    task->outer_floor = call_owners.floor;
    call_owners.floor = task->floor = papikit_region_depth();
    /* Most tasks measure nothing, and should not pay for a clock at every switch. */
    task->resumed_ns = holds_something(task) ? papikit_real_ns() : 0;
    reopen_parked(&task->parked);
    if (task->number)
        task->outer_number = pk_resume_sets_of(task->number);
}

int32_t papikit_task_suspend(papikit_task *task) {
    if (!task)
        return 0;
    if (!task->running)
        return holds_something(task);
    bool short_slice = task->resumed_ns && papikit_real_ns() - task->resumed_ns < PK_SHORT_TURN_NS;
    if (task->number)
        task->holds_sets = pk_suspend_sets_of(task->number, task->outer_number, short_slice);
    uint64_t depth = papikit_region_depth();
    if (depth > task->floor)
        park_regions(task, depth, short_slice);
    else
        task->short_slices = 0;
    call_owners.floor = task->outer_floor;
    task->running = false;
    return holds_something(task);
}

static void discard_parked(pk_text *parked) {
    uint64_t outside = papikit_region_depth();
    reopen_parked(parked);
    for (uint64_t open = papikit_region_depth(); open > outside; open--) {
        char name[PK_MAX_REGION_NAME + 1];
        copy_innermost_name(name);
        papikit_region_discard(name, "its task ended first");
    }
}

void papikit_task_free(papikit_task *task) {
    if (!task)
        return;
    if (task->running) {
        call_owners.floor = task->outer_floor;
        if (task->number)
            pk_hand_over_sets(task->number, task->outer_number);
    } else if (task->parked.length) {
        discard_parked(&task->parked);
    }
    free(task->parked.bytes);
    free(task);
}

/* ---- Where switches cannot be seen ---- */

/* With no way to tell tasks apart, a name that is open twice may be two tasks' or a recursion. */
static PK_COLD void mark_repeated_name(const char *name, uint64_t depth) {
    call_owner *call = &call_owners.at[depth];
    call->name_hash = name ? pk_hash(name, strlen(name)) : 0;
    for (uint64_t outer = depth; outer-- > call_owners.floor;) {
        call_owner *other = &call_owners.at[outer];
        call->overlapped |=
            other->task == PAPIKIT_UNKNOWN_TASK && other->name_hash == call->name_hash;
        if (!call->overlapped)
            continue;
        for (uint64_t inner = outer; inner < depth; inner++)
            call_owners.at[inner].overlapped = true;
        return;
    }
}

int32_t papikit_task_region_begin(const char *name, uint64_t task, uint64_t turn) {
    uint64_t depth = papikit_region_depth();
    if (depth < PK_MAX_DEPTH) {
        call_owners.at[depth] = (call_owner){.task = task, .turn = turn};
        if (PK_UNLIKELY(task == PAPIKIT_UNKNOWN_TASK))
            mark_repeated_name(name, depth);
    }
    return papikit_region_begin(name);
}

/* Marks the open calls that `task` has interleaved with, as it ends the one at `innermost`. */
static PK_COLD void mark_overlaps(uint64_t task, uint64_t innermost) {
    uint64_t beginner = call_owners.at[innermost].task;
    bool ends_another_tasks = beginner && beginner != task;
    bool inside_another_tasks = false;
    for (uint64_t depth = call_owners.floor; depth < innermost; depth++) {
        uint64_t other = call_owners.at[depth].task;
        ends_another_tasks |= other && other == task && beginner != task;
        inside_another_tasks |= other && other != task && beginner == task;
    }
    if (!ends_another_tasks && !inside_another_tasks)
        return;
    call_owners.at[innermost].overlapped = true;
    for (uint64_t depth = call_owners.floor; depth < innermost; depth++)
        call_owners.at[depth].overlapped |= call_owners.at[depth].task != 0;
}

static PK_COLD int32_t discard_overlapped(const char *name, uint64_t depth) {
    int32_t status = papikit_region_discard(
        name, "it overlapped a region of another task on its thread: see \"Tasks\" in the guide");
    forget_owners(papikit_region_depth(), depth);
    return status;
}

int32_t papikit_task_region_end(const char *name, uint64_t task, uint64_t turn) {
    uint64_t depth = papikit_region_depth();
    if (!depth || depth > PK_MAX_DEPTH)
        return papikit_region_end(name);
    call_owner *call = &call_owners.at[depth - 1];
    if (PK_UNLIKELY(call->task != task || call->turn != turn))
        mark_overlaps(task, depth - 1);
    if (PK_UNLIKELY(call->overlapped))
        return discard_overlapped(name, depth);
    bool waited = call->task && call->turn != turn;
    int32_t status = PK_UNLIKELY(waited) ? pk_end_waited_call(name) : papikit_region_end(name);
    forget_owners(PK_UNLIKELY(status) ? papikit_region_depth() : depth - 1, depth);
    return status;
}
