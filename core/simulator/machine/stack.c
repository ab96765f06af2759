/* Starting a program's stack at a fixed address.
 *
 * It lies below the arguments and the environment, so their length would otherwise decide which
 * lines and sets its frames fall in, and with that the misses and the cycles. */
#include "machine.h"

#include <pub_tool_machine.h>

enum { STACK_STEP = 64 << 10, USUAL_STACK = 8 << 20 };

/* argc, and the lists of arguments, of variables and of the kernel's pairs, each ending in 0. */
static SizeT size_of_vectors(const UWord *first) {
    const UWord *next = first + 1 + first[0] + 1;
    while (*next++)
        continue;
    while (*next)
        next += 2;
    return (SizeT)(next + 2 - first) * sizeof *first;
}

/* The strings stay where they are, and so do the old vectors, which valgrind still reads. */
void place_stack(ThreadId thread) {
    static bool is_placed;
    if (is_placed)
        return;
    is_placed = true;
    Addr old = VG_(get_SP)(thread), top = VG_(thread_get_stack_max)(thread) + 1;
    SizeT size = size_of_vectors((const UWord *)old);
    SizeT depth = VG_ROUNDUP(top - old + size, STACK_STEP);
    /* Valgrind grows a stack at each SIGSEGV below it, and that would stop a traced program. */
    SizeT room = VG_MIN(VG_(thread_get_stack_size)(thread), USUAL_STACK) - 2 * VKI_PAGE_SIZE;
    if (depth > VG_(thread_get_stack_size)(thread) / 4 ||
        !VG_(extend_stack)(thread, top - VG_MAX(room, depth + VKI_PAGE_SIZE)))
        return;
    VG_(memcpy)((void *)(top - depth), (const void *)old, size);
    VG_(set_SP)(thread, top - depth);
}
