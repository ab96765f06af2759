/* A program's first stack: without valgrind's preloaded library, and at a fixed address.
 *
 * It lies below the arguments and the environment, so their length would otherwise decide which
 * lines and sets its frames fall in, and with that the misses and the cycles. */
#include "machine.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>

#define PRELOAD "LD_PRELOAD="

enum { STACK_STEP = 64 << 10, USUAL_STACK = 8 << 20, LARGEST_FRAME = 1 << 30 };

/* Valgrind reserves the whole stack at the start, so it cannot follow a limit that rises. */
static Addr stack_floor;
static SizeT stack_bytes;

/* The vectors are argc, and the lists of arguments, of variables and of the kernel's pairs, each
 * ending in 0. */
static HChar **variables_in(UWord *vectors) {
    return (HChar **)(vectors + 1 + vectors[0] + 1);
}

static SizeT size_from(const void *start, HChar *const *variable) {
    const UWord *next = (const UWord *)variable;
    while (*next++)
        continue;
    while (*next)
        next += 2;
    return (Addr)(next + 2) - (Addr)start;
}

/* Valgrind puts a library first in LD_PRELOAD, which serves only tools that replace functions. */
static void remove_preload(HChar **variable) {
    const SizeT start = sizeof PRELOAD - 1;
    for (; *variable; variable++) {
        if (VG_(strncmp)(*variable, PRELOAD, start) != 0)
            continue;
        HChar *own = VG_(strstr)(*variable + start + VG_(strlen)(VG_(libdir)), ":");
        if (!own) {
            VG_(memmove)(variable, variable + 1, size_from(variable + 1, variable + 1));
            VG_(client_auxv)--;
            return;
        }
        VG_(memmove)(*variable + start, own + 1, VG_(strlen)(own));
    }
}

/* The strings stay where they are, and so do the old vectors, which valgrind still reads. */
void place_stack(ThreadId thread) {
    if (stack_floor)
        return;
    Addr old = VG_(get_SP)(thread), top = VG_(thread_get_stack_max)(thread) + 1;
    stack_bytes = VG_(thread_get_stack_size)(thread);
    stack_floor = top - stack_bytes;
    remove_preload(variables_in((UWord *)old));
    SizeT size = size_from((void *)old, variables_in((UWord *)old));
    SizeT depth = VG_ROUNDUP(top - old + size, STACK_STEP);
    /* Valgrind grows a stack at each SIGSEGV below it, and that would stop a traced program. */
    SizeT room = VG_MIN(stack_bytes, USUAL_STACK) - 2 * VKI_PAGE_SIZE;
    if (depth > stack_bytes / 4 ||
        !VG_(extend_stack)(thread, top - VG_MAX(room, depth + VKI_PAGE_SIZE)))
        return;
    VG_(memcpy)((void *)(top - depth), (const void *)old, size);
    VG_(set_SP)(thread, top - depth);
}

/* A fault ends the slice, with the stack pointer near the floor or some way below it. */
void watch_stack(ThreadId thread) {
    UWord limit = VG_(client_rlimit_stack).rlim_cur;
    if (limit <= stack_bytes + STACK_STEP)
        return;
    Addr pointer = VG_(get_SP)(thread);
    if (pointer < stack_floor + STACK_STEP && pointer > stack_floor - LARGEST_FRAME &&
        stack_floor + stack_bytes - pointer < limit)
        report_trouble(SIM_ADDRESSES_REFUSED);
}
