/* Valgrind runs vfork as fork, so a child cannot write to its parent's memory. That is how glibc's
 * posix_spawn learns that an exec has failed: the child stores the error in the caller's frame, and
 * exits. So a child sends back that end of the stack, through a pipe.
 *
 * A child that exits may have left its error in a variable instead. It sends a hash of those, by
 * which the parent can tell that it has missed something.
 *
 * The kernel would suspend the parent while it holds valgrind's lock, and the child may be waiting
 * for another of its threads. So a parent that has others waits for the pipe to close instead. */
#include "machine.h"

#include <pub_tool_aspacehl.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

#define VFORK_FLAGS ((UWord)(VKI_CLONE_VM | VKI_CLONE_VFORK))

enum { FRAMES_BYTES = 2048 }; /* A pipe holds at least twice that. */

/* Each parent that lets others run holds one of valgrind's few descriptors meanwhile. */
enum { MOST_WAITING = 2, PATIENCE_NS = 200000000, LOOK_NS = 10000000 };

static Int parents_waiting;

typedef struct returned {
    UWord hash; /* or 0 */
    UChar frames[FRAMES_BYTES];
} returned;

static struct loan {
    Int ends[2];
    Word child; /* its pid, in the child */
    bool shares_stack, waits_itself;
    Addr frames;
    SizeT size;
    UChar before[FRAMES_BYTES];
} lent;

/* Binding a function at its first call changes one pointer to code into another. */
static UWord hash_words(UWord hash, Addr start, Addr end, bool skips_code) {
    for (const UWord *word = (const UWord *)start; word < (const UWord *)end; word++) {
        const NSegment *target = skips_code ? VG_(am_find_nsegment)(*word) : NULL;
        hash = hash * 0x9e3779b97f4a7c15 + (target && target->hasX ? 0 : *word);
    }
    return hash;
}

/* The program's own data, the zeroed data that follows it, and the heap. */
static UWord hash_variables(void) {
    struct vg_stat program = {0};
    VG_(fstat)(VG_(cl_exec_fd), &program);
    UWord hash = hash_words(0, VG_(brk_base), VG_(brk_limit), false);
    Int count;
    Addr *starts = VG_(get_segment_starts)(SkFileC, &count);
    for (Int i = 0; i < count; i++) {
        const NSegment *data = VG_(am_find_nsegment)(starts[i]);
        if (!data->hasW || data->dev != program.dev || data->ino != program.ino)
            continue;
        hash = hash_words(hash, data->start, data->end, true);
        const NSegment *zeroed = VG_(am_find_nsegment)(data->end + 1);
        if (zeroed && zeroed->kind == SkAnonC && zeroed->hasR)
            hash = hash_words(hash, zeroed->start, zeroed->end, false);
    }
    VG_(free)(starts);
    return hash;
}

static bool is_vfork(const system_call *call) {
    return call->number == VFORK || (call->arguments[0] & VFORK_FLAGS) == VFORK_FLAGS;
}

handling lend_frames(system_call *call) {
    if (!is_vfork(call))
        return BY_VALGRIND;
    if (lent.child)
        VG_(close)(lent.ends[1]);
    lent.child = 0;
    lent.shares_stack = call->number == VFORK || !call->arguments[1];
    lent.frames = VG_(get_SP)(call->thread);
    lent.size = is_writable(lent.frames, FRAMES_BYTES) ? FRAMES_BYTES
                                                       : VG_PGROUNDUP(lent.frames) - lent.frames;
    if (lent.size && ASK_KERNEL(__NR_pipe2, (UWord)lent.ends, VKI_O_NONBLOCK) != 0)
        lent.size = 0;
    for (int i = 0; lent.size && i < 2; i++)
        lent.ends[i] = VG_(safe_fd)(lent.ends[i]);
    VG_(memcpy)(lent.before, (const void *)lent.frames, lent.size);
    UWord flags = call->number == VFORK ? VKI_SIGCHLD : call->arguments[0] & ~VFORK_FLAGS;
    lent.waits_itself =
        lent.size && thread_id_end > 2 && parents_waiting < MOST_WAITING && flags == VKI_SIGCHLD;
    call->clone_flags = lent.waits_itself ? flags : flags | VFORK_FLAGS;
    return BY_VALGRIND;
}

/* A child with a stack of its own is posix_spawn's, which needs only the frames. */
void return_frames(bool with_hash) {
    if (!lent.child || lent.child != ASK_KERNEL(__NR_getpid))
        return;
    returned sent = {with_hash && lent.shares_stack ? hash_variables() : 0, {0}};
    VG_(memcpy)(sent.frames, (const void *)lent.frames, lent.size);
    VG_(write)(lent.ends[1], &sent, sizeof sent);
}

/* One that has just written, as dash's and Python's do, has reported its error that way. */
handling return_frames_at_exit(system_call *exit) {
    return_frames(exit->previous != __NR_write && exit->previous != __NR_writev);
    return BY_VALGRIND;
}

static bool has_closed(Int pipe, Long timeout_ns) {
    struct vki_pollfd watched = {.fd = pipe};
    return ASK_KERNEL(__NR_ppoll, (UWord)&watched, 1,
                      (UWord) & (struct vki_timespec){0, timeout_ns}) > 0;
}

/* Returns whether other threads ran. They do only if the child is slow, so that counts repeat. */
static bool wait_for_child(ThreadId thread, Int pipe) {
    if (has_closed(pipe, PATIENCE_NS))
        return false;
    parents_waiting++;
    for (bool is_done = false; !is_done && !VG_(is_exiting)(thread);) {
        VG_(release_BigLock)(thread, YIELDING, "papikit");
        is_done = has_closed(pipe, LOOK_NS);
        VG_(acquire_BigLock)(thread, "papikit");
    }
    parents_waiting--;
    return true;
}

/* Other threads may have written there meanwhile, so take only what has changed. */
static void take_changes(const struct loan *loan, bool others_ran) {
    returned after;
    if (VG_(read)(loan->ends[0], &after, sizeof after) != sizeof after)
        return;
    if (after.hash && !others_ran && after.hash != hash_variables())
        report_trouble(SIM_VFORK_WRITES_LOST);
    for (SizeT i = 0; i < loan->size; i++)
        if (after.frames[i] != loan->before[i])
            ((UChar *)loan->frames)[i] = after.frames[i];
}

void take_frames_back(system_call *call) {
    /* A child's own child must not keep the pipe open. */
    if (call->result == 0 && lent.child) {
        VG_(close)(lent.ends[1]);
        lent.child = 0;
    }
    if (!is_vfork(call) || !lent.size)
        return;
    const struct loan loan = lent; /* Another thread may make the next. */
    if (call->result == 0) {
        lent.child = ASK_KERNEL(__NR_getpid);
    } else {
        VG_(close)(loan.ends[1]);
        take_changes(&loan, loan.waits_itself && wait_for_child(call->thread, loan.ends[0]));
    }
    VG_(close)(loan.ends[0]);
}
