/* What valgrind leaves out of x86-64's floating point: extended precision, rounding modes, traps,
 * flushing to zero, and the exception flags. We supply the flags, and report the rest.
 *
 * Translated code does its arithmetic with the host's instructions, so the host's MXCSR gets the
 * flags. Valgrind clears them as a time slice begins, and at conversions that round. */
#include "machine.h"

#if defined(VGA_amd64)
#include <pub_tool_mallocfree.h>

/* Parts of MXCSR. Valgrind's own helpers raise the other three flags, so those mean nothing. */
enum {
    INVALID_DIVIDE_OR_OVERFLOW = 0x000d,
    FLAGS = 0x003f,
    ROUNDING = 0x6000,
    DEFAULT_CONTROLS = 0x1f80
};

typedef struct thread_state {
    UInt flags;
    bool rounds_otherwise;
} thread_state;

static thread_state *state_of(ThreadId thread) {
    static thread_state *states;
    if (!states)
        states = VG_(calloc)("papikit.floating_point", VG_N_THREADS, sizeof *states);
    return &states[thread];
}

static UInt collect_flags(ThreadId thread) {
    return state_of(thread)->flags |= __builtin_ia32_stmxcsr() & INVALID_DIVIDE_OR_OVERFLOW;
}

void watch_floating_point(ThreadId thread) {
    collect_flags(thread);
    if (slice_costs[SIM_OTHER_OPERATIONS])
        report_trouble(SIM_LONG_DOUBLE);
}

static void note_rounding(ThreadId thread, bool rounds_otherwise) {
    static Int threads_that_do;
    threads_that_do += rounds_otherwise - state_of(thread)->rounds_otherwise;
    state_of(thread)->rounds_otherwise = rounds_otherwise;
    set_lasting_trouble(SIM_ROUNDING_IGNORED, threads_that_do > 0);
}

/* The linker sends the program's stmxcsr and ldmxcsr here.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
ULong __real_amd64g_create_mxcsr(ULong rounding);
ULong __real_amd64g_check_ldmxcsr(ULong mxcsr);

ULong __wrap_amd64g_create_mxcsr(ULong rounding) {
    return __real_amd64g_create_mxcsr(rounding) | collect_flags(VG_(get_running_tid)());
}

ULong __wrap_amd64g_check_ldmxcsr(ULong mxcsr) {
    ThreadId thread = VG_(get_running_tid)();
    state_of(thread)->flags = mxcsr & FLAGS;
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() & ~FLAGS);
    note_rounding(thread, mxcsr & ROUNDING);
    /* The program cannot read these back, so a later load does not show that it means them off. */
    if ((mxcsr & 0xffff & ~(FLAGS | ROUNDING)) != DEFAULT_CONTROLS)
        set_lasting_trouble(SIM_FLOAT_CONTROLS_IGNORED, true);
    return __real_amd64g_check_ldmxcsr(mxcsr);
}
/* NOLINTEND(bugprone-reserved-identifier) */
#else
void watch_floating_point(ThreadId thread) {}
#endif
