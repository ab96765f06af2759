/* What valgrind leaves out of floating point. On x86-64 that is extended precision, rounding modes,
 * traps, flushing to zero, and the exception flags. We supply the flags, and report the rest.
 *
 * Translated code does its arithmetic with the host's instructions, so the host's MXCSR gets the
 * flags. Valgrind clears them as a time slice begins, and splices.c stops it clearing them later.
 */
#include "machine.h"

#include <pub_tool_machine.h>

#if defined(VGA_amd64)
#include <pub_tool_mallocfree.h>

enum { FLAGS = 0x003f, ROUNDING = 0x6000, DEFAULT_CONTROLS = 0x1f80 }; /* parts of MXCSR */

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
    return state_of(thread)->flags |= __builtin_ia32_stmxcsr() & FLAGS;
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

/* Every processor with AVX2 has FMA, which valgrind 3.19 does not ask about. */
static bool host_fuses(void) {
    static VexArchInfo host;
    if (!host.hwcaps)
        VG_(machine_get_VexArchInfo)(NULL, &host);
    return host.hwcaps & VEX_HWCAPS_AMD64_AVX2;
}

/* The linker sends the program's stmxcsr, ldmxcsr, fldenv and fused multiply-adds here.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
ULong __real_amd64g_create_mxcsr(ULong rounding);
ULong __real_amd64g_check_ldmxcsr(ULong mxcsr);
UInt __real_amd64g_dirtyhelper_FLDENV(void *registers, const UShort *environment);
void __real_h_generic_calc_MAddF32(float *result, const float *x, const float *y, const float *z);
void __real_h_generic_calc_MAddF64(double *result, const double *x, const double *y,
                                   const double *z);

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

/* glibc's feraiseexcept sets some flags in the x87's status word, and fetestexcept reads both. */
UInt __wrap_amd64g_dirtyhelper_FLDENV(void *registers, const UShort *environment) {
    state_of(VG_(get_running_tid)())->flags |= environment[2] & FLAGS;
    return __real_amd64g_dirtyhelper_FLDENV(registers, environment);
}

/* Valgrind's own take many steps, which raise flags that the one instruction would not. */
__attribute__((target("fma"))) static float fuse_floats(float x, float y, float z) {
    return __builtin_fmaf(x, y, z);
}

__attribute__((target("fma"))) static double fuse_doubles(double x, double y, double z) {
    return __builtin_fma(x, y, z);
}

void __wrap_h_generic_calc_MAddF32(float *result, const float *x, const float *y, const float *z) {
    if (host_fuses())
        *result = fuse_floats(*x, *y, *z);
    else
        __real_h_generic_calc_MAddF32(result, x, y, z);
}

void __wrap_h_generic_calc_MAddF64(double *result, const double *x, const double *y,
                                   const double *z) {
    if (host_fuses())
        *result = fuse_doubles(*x, *y, *z);
    else
        __real_h_generic_calc_MAddF64(result, x, y, z);
}
/* NOLINTEND(bugprone-reserved-identifier) */
#else
#include <pub_tool_guest.h>

/* On arm64 it obeys the rounding mode, and keeps the other controls without obeying them. */
void watch_floating_point(ThreadId thread) {
    enum { FLUSHES_OR_TRAPS = 0x1009f00 };
    UInt controls;
    VG_(get_shadow_regs_area)
    (thread, (UChar *)&controls, 0, offsetof(VexGuestArchState, guest_FPCR), sizeof controls);
    set_lasting_trouble(SIM_FLOAT_CONTROLS_IGNORED, controls & FLUSHES_OR_TRAPS);
}
#endif
