/* Valgrind runs vfork as fork, so a child cannot write to its parent's memory. That is how glibc's
 * posix_spawn learns that an exec has failed: the child stores the error in the caller's frame, and
 * exits. So a child that exits sends back that end of the stack, through a pipe. */
#include "machine.h"

#include <pub_tool_libcfile.h>
#include <pub_tool_machine.h>

enum { FRAMES_BYTES = 2048 }; /* A pipe holds at least twice that. */

static struct {
    Int ends[2];
    Word child; /* its pid, in the child */
    Addr frames;
    SizeT size;
    UChar before[FRAMES_BYTES];
} lent;

static bool is_vfork(const system_call *clone) {
    const UWord both = VKI_CLONE_VM | VKI_CLONE_VFORK;
    return (clone->arguments[0] & both) == both;
}

handling lend_frames(system_call *clone) {
    if (!is_vfork(clone))
        return BY_VALGRIND;
    if (lent.child)
        VG_(close)(lent.ends[1]);
    lent.child = 0;
    lent.frames = VG_(get_SP)(clone->thread);
    lent.size = is_writable(lent.frames, FRAMES_BYTES) ? FRAMES_BYTES
                                                       : VG_PGROUNDUP(lent.frames) - lent.frames;
    if (lent.size && ASK_KERNEL(__NR_pipe2, (UWord)lent.ends, VKI_O_NONBLOCK) != 0)
        lent.size = 0;
    for (int i = 0; lent.size && i < 2; i++)
        lent.ends[i] = VG_(safe_fd)(lent.ends[i]);
    VG_(memcpy)(lent.before, (const void *)lent.frames, lent.size);
    return BY_VALGRIND;
}

handling return_frames(system_call *exit) {
    if (lent.child && lent.child == ASK_KERNEL(__NR_getpid))
        VG_(write)(lent.ends[1], (const void *)lent.frames, (Int)lent.size);
    return BY_VALGRIND;
}

/* Other threads' system calls may have written there meanwhile, so take only what has changed. */
void take_frames_back(system_call *clone) {
    if (!is_vfork(clone) || !lent.size)
        return;
    if (clone->result == 0) {
        lent.child = ASK_KERNEL(__NR_getpid);
    } else {
        UChar after[FRAMES_BYTES];
        for (Int i = VG_(read)(lent.ends[0], after, (Int)lent.size); i-- > 0;)
            if (after[i] != lent.before[i])
                ((UChar *)lent.frames)[i] = after[i];
        VG_(close)(lent.ends[1]);
    }
    VG_(close)(lent.ends[0]);
}
