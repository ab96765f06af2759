/* Valgrind runs vfork as fork, so a child cannot write to its parent's memory. That is how glibc's
 * posix_spawn learns that an exec has failed: the child stores the error in the caller's frame, and
 * exits. So a child sends back that end of the stack, through a pipe.
 *
 * A child that exits may have left its error in a variable instead. It sends a hash of those, by
 * which the parent can tell that it has missed something. */
#include "machine.h"

#include <pub_tool_aspacehl.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

enum { FRAMES_BYTES = 2048 }; /* A pipe holds at least twice that. */

typedef struct returned {
    UWord hash; /* or 0 */
    UChar frames[FRAMES_BYTES];
} returned;

static struct {
    Int ends[2];
    Word child; /* its pid, in the child */
    bool shares_stack;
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
    const UWord both = VKI_CLONE_VM | VKI_CLONE_VFORK;
    return call->number == VFORK || (call->arguments[0] & both) == both;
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

/* Other threads' system calls may have written there meanwhile, so take only what has changed. */
static void take_changes(void) {
    returned after;
    if (VG_(read)(lent.ends[0], &after, sizeof after) != sizeof after)
        return;
    if (after.hash && after.hash != hash_variables())
        report_trouble(SIM_VFORK_WRITES_LOST);
    for (SizeT i = 0; i < lent.size; i++)
        if (after.frames[i] != lent.before[i])
            ((UChar *)lent.frames)[i] = after.frames[i];
}

void take_frames_back(system_call *call) {
    if (!is_vfork(call) || !lent.size)
        return;
    if (call->result == 0) {
        lent.child = ASK_KERNEL(__NR_getpid);
    } else {
        take_changes();
        VG_(close)(lent.ends[1]);
    }
    VG_(close)(lent.ends[0]);
}
