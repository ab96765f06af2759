/* The work that `papikit doctor --verify` counts, and what each iteration of it costs. The numbers
 * of each kind of instruction differ, so that one event cannot pass for another. */
#include "commands.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* clang-format off */
#define TIMES(count, instruction) ".rept " #count "; " instruction "; .endr;"

#if defined(__x86_64__)
#define ONES "mov $1, %%r8d; cvtsi2sd %%r8d, %%xmm2; xorpd %%xmm0, %%xmm0; xorpd %%xmm1, %%xmm1;"
#define COUNT_DOWN "sub $1, %0; jnz 1b"
#define CLOBBERED "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "cc", "memory"
#define SCALAR_LOOP ONES \
    "1: mov (%1), %%r8; mov 8(%1), %%r9; mov 16(%1), %%r10; mov 24(%1), %%r11;" \
    "mov %%r8, 32(%1); mov %%r9, 40(%1);" \
    TIMES(4, "addsd %%xmm0, %%xmm0") TIMES(3, "subsd %%xmm0, %%xmm0") \
    TIMES(3, "mulsd %%xmm1, %%xmm1") TIMES(2, "divsd %%xmm2, %%xmm2") "sqrtsd %%xmm2, %%xmm2;" \
    "jmp 2f; nop; 2: jmp 3f; nop; 3: sub $1, %0;" TIMES(3, "js 4f") "jnz 1b; 4:"
#define VECTOR_LOOP ONES "1:" \
    TIMES(3, "addpd %%xmm0, %%xmm0") TIMES(2, "mulps %%xmm1, %%xmm1") "addsd %%xmm0, %%xmm0;" COUNT_DOWN
#define FUSED_LOOP ONES "1:" \
    TIMES(3, "vfmadd231sd %%xmm0, %%xmm0, %%xmm0") TIMES(2, "vfmadd231pd %%xmm1, %%xmm1, %%xmm1") COUNT_DOWN
#define CHAIN_LOOP "mov %0, %%r8; 1:" TIMES(64, "add %0, %%r8") COUNT_DOWN
#define RANDOM_LOOP "mov $1, %%r8d; movabs $6364136223846793005, %%r9;" \
    "1: imul %%r9, %%r8; add $1, %%r8; js 2f; nop; 2:" COUNT_DOWN
#else
#define ONES "fmov d2, 1.0; movi v0.2d, #0; movi v1.2d, #0;"
#define COUNT_DOWN "subs %0, %0, 1; b.ne 1b"
#define CLOBBERED "x9", "x10", "x11", "x12", "v0", "v1", "v2", "cc", "memory"
#define SCALAR_LOOP ONES \
    "1: ldr x9, [%1]; ldr x10, [%1, 8]; ldr x11, [%1, 16]; ldr x12, [%1, 24];" \
    "str x9, [%1, 32]; str x10, [%1, 40];" \
    TIMES(4, "fadd d0, d0, d0") TIMES(3, "fsub d0, d0, d0") \
    TIMES(3, "fmul d1, d1, d1") TIMES(2, "fdiv d2, d2, d2") "fsqrt d2, d2;" \
    "b 2f; nop; 2: b 3f; nop; 3: subs %0, %0, 1;" TIMES(3, "b.mi 4f") "b.ne 1b; 4:"
#define VECTOR_LOOP ONES "1:" \
    TIMES(3, "fadd v0.2d, v0.2d, v0.2d") TIMES(2, "fmul v1.4s, v1.4s, v1.4s") "fadd d0, d0, d0;" COUNT_DOWN
#define FUSED_LOOP ONES "1:" \
    TIMES(3, "fmadd d0, d0, d0, d0") TIMES(2, "fmla v1.2d, v1.2d, v1.2d") COUNT_DOWN
#define CHAIN_LOOP "mov x9, %0; 1:" TIMES(64, "add x9, x9, %0") COUNT_DOWN
#define RANDOM_LOOP "mov x9, 1; mov x10, 0x7f2d; movk x10, 0x4c95, lsl 16; movk x10, 0xf42d, lsl 32;" \
    "1: mul x9, x9, x10; adds x9, x9, 1; b.mi 2f; nop; 2:" COUNT_DOWN
#endif
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): an assembler's template cannot go in parentheses. */
#define LOOP(name, instructions)                                                                   \
    static void name(int64_t iterations) {                                                         \
        int64_t cells[6] = {0};                                                                    \
        __asm__ volatile(instructions : "+&r"(iterations) : "r"(cells) : CLOBBERED);               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

LOOP(run_scalars, SCALAR_LOOP)
LOOP(run_vectors, VECTOR_LOOP)
LOOP(run_fused, FUSED_LOOP)
LOOP(run_chain, CHAIN_LOOP)
LOOP(run_random_branches, RANDOM_LOOP)

static void touch_fresh_pages(int64_t pages) {
    size_t page = (size_t)getpagesize(), bytes = (size_t)pages * page;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        die("cannot map pages to touch: %s", strerror(errno));
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += page)
        ((volatile char *)memory)[at] = 1;
    munmap(memory, bytes);
}

/* clang-format off */
const known_work known_works[] = {
    {"scalar", run_scalars, 200000, 1,
     {{"TOT_INS", 26}, {"BR_INS", 6}, {"BR_CN", 4}, {"BR_TKN", 1}, {"BR_NTK", 3}, {"BR_UCN", 2},
      {"LD_INS", 4}, {"SR_INS", 2}, {"LST_INS", 6}, {"FP_OPS", 13}, {"DP_OPS", 13}, {"FP_INS", 13},
      {"FAD_INS", 7}, {"FML_INS", 3}, {"FDV_INS", 2}, {"FSQ_INS", 1}}},
    {"vector", run_vectors, 200000, 1,
     {{"VEC_INS", 5}, {"VEC_DP", 3}, {"VEC_SP", 2}, {"FP_INS", 6}, {"FP_OPS", 15}, {"DP_OPS", 7},
      {"SP_OPS", 8}}},
    {"fused", run_fused, 200000, 1,
     {{"FMA_INS", 5}, {"FP_INS", 5}, {"VEC_INS", 2}, {"FP_OPS", 14}}},
    /* Each addition waits a cycle for the one before. A busy sibling thread adds a little. */
    {"dependent", run_chain, 50000, 25, {{"TOT_CYC", 64}}},
    {"random", run_random_branches, 200000, 25, {{"BR_MSP", 0.5}}},
    {"pages", touch_fresh_pages, 2000, 1, {{"PAGE_FAULTS", 1}, {"MINOR_FAULTS", 1}}},
    {0},
};
/* clang-format on */

bool can_run_here(const known_work *work) {
#if defined(__x86_64__)
    return work->run != run_fused || __builtin_cpu_supports("fma");
#else
    return work;
#endif
}
