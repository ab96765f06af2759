/* Single instructions, and what the simulator must count for each. Run under --simulate. */
#ifndef KNOWN_INSTRUCTIONS_H
#define KNOWN_INSTRUCTIONS_H

#include "check.h"

/* clang-format off */
#define KNOWN_EVENTS                                                                               \
    "TOT_INS,LD_INS,SR_INS,BR_CN,BR_TKN,BR_UCN,DP_OPS,SP_OPS,FP_OPS,VEC_DP,VEC_SP,"                \
    "FAD_INS,FML_INS,FMA_INS,FDV_INS,FSQ_INS,FP_INS,VEC_INS,BR_INS,BR_NTK,LST_INS"
enum { INS, LD, SR, CN, TKN, UCN, DP, SP, FP, VDP, VSP, ADD, MUL, FMA, DIV, SQRT,
       ALL_FP, VEC, BR, NTK, LST, KNOWN_COUNT };

/* A row has a name, its code, and its counts. Left out, INS is 1 and FP is DP + SP. %0 is memory. */
#if defined(__x86_64__)
#define CLOBBERS "rax", "rcx", "rdi", "xmm0", "xmm1", "xmm2", "st"
#define BASELINE_ROWS(ROW)                                                                         \
    ROW(addsd, "addsd %%xmm1, %%xmm0", [DP] = 1, [ADD] = 1)                                        \
    ROW(subps, "subps (%0), %%xmm0", [SP] = 4, [VSP] = 1, [ADD] = 1, [LD] = 1)                     \
    ROW(mulpd, "mulpd %%xmm9, %%xmm0", [DP] = 2, [VDP] = 1, [MUL] = 1)                             \
    ROW(divss, "divss %%xmm1, %%xmm0", [SP] = 1, [DIV] = 1)                                        \
    ROW(sqrtpd, "sqrtpd %%xmm1, %%xmm0", [DP] = 2, [VDP] = 1, [SQRT] = 1)                          \
    ROW(haddps, "haddps %%xmm1, %%xmm0", [SP] = 4, [VSP] = 1, [ADD] = 1)                           \
    ROW(x87, "fld1; fmul %%st(0); fsqrt; fstp %%st(0)", [INS] = 4, [FP] = 2, [MUL] = 1, [SQRT] = 1)\
    ROW(no_arithmetic, "xorps %%xmm0, %%xmm0; paddd %%xmm1, %%xmm0; ucomisd %%xmm1, %%xmm0;"       \
        "maxsd %%xmm1, %%xmm0; cvtsd2ss %%xmm1, %%xmm0", [INS] = 5)                                \
    ROW(unused_loads, "mov (%0), %%eax; mov 8(%0), %%eax; mov $1, %%eax", [INS] = 3, [LD] = 2)     \
    ROW(needless_load, "andl $0, (%0)", [LD] = 1, [SR] = 1)                                        \
    ROW(bit_in_register, "mov $3, %%ecx; bt %%ecx, %%eax; bts %%rcx, %%rax", [INS] = 3)            \
    ROW(bit_in_memory, "mov $3, %%ecx; bts %%ecx, (%0)", [INS] = 2, [LD] = 1, [SR] = 1)            \
    ROW(masked_store, "mov %0, %%rdi; maskmovdqu %%xmm1, %%xmm0", [INS] = 2, [SR] = 1)             \
    ROW(update, "lock addl $1, (%0)", [LD] = 1, [SR] = 1)                                          \
    ROW(store, "movaps %%xmm0, (%0)", [SR] = 1)                                                    \
    ROW(jump, "jmp 1f; ud2; 1:", [UCN] = 1)                                                        \
    ROW(indirect, "lea 1f(%%rip), %%rax; jmp *%%rax; 1:", [INS] = 2, [UCN] = 1)                    \
    ROW(taken, "test %0, %0; jnz 1f; ud2; 1:", [INS] = 2, [CN] = 1, [TKN] = 1)                     \
    ROW(not_taken, "test %0, %0; jz 1f; nop; 1:", [INS] = 3, [CN] = 1)                             \
    ROW(foreseen, "xor %%eax, %%eax; jz 1f; ud2; 1:", [INS] = 2, [CN] = 1, [TKN] = 1)              \
    ROW(string, "mov %0, %%rdi; mov $4, %%ecx; rep stosb", [INS] = 3, [SR] = 4)                    \
    ROW(empty_string, "xor %%ecx, %%ecx; rep movsq", [INS] = 2)                                    \
    ROW(string_that_stops, "mov %0, %%rdi; mov $4, %%ecx; mov (%0), %%al; repne scasb",            \
        [INS] = 4, [LD] = 2)
#define EXTENDED_ROWS(ROW)                                                                         \
    ROW(vaddpd, "vaddpd %%ymm1, %%ymm2, %%ymm0", [DP] = 4, [VDP] = 1, [ADD] = 1)                   \
    ROW(vdivps, "vdivps %%ymm9, %%ymm2, %%ymm0", [SP] = 8, [VSP] = 1, [DIV] = 1)                   \
    ROW(equal_products, "vmulsd %%xmm2, %%xmm2, %%xmm0; vmulsd %%xmm2, %%xmm2, %%xmm1",            \
        [INS] = 2, [DP] = 2, [MUL] = 2)                                                            \
    ROW(vfmaddpd, "vfmadd231pd (%0), %%ymm2, %%ymm0", [DP] = 8, [VDP] = 1, [FMA] = 1, [LD] = 1)    \
    ROW(vfnmsubss, "vfnmsub213ss %%xmm1, %%xmm2, %%xmm0", [SP] = 2, [FMA] = 1)                     \
    ROW(vfmsubaddps, "vfmsubadd132ps %%xmm1, %%xmm2, %%xmm0", [SP] = 8, [VSP] = 1, [FMA] = 1)
#define HAS_EXTENSIONS (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#define CLOBBERS "x9", "x10", "v0", "v1", "v2"
#define BASELINE_ROWS(ROW)                                                                         \
    ROW(fadd, "fadd d0, d1, d2", [DP] = 1, [ADD] = 1)                                              \
    ROW(fsub, "fsub s0, s1, s2", [SP] = 1, [ADD] = 1)                                              \
    ROW(fnmul, "fnmul d0, d1, d2", [DP] = 1, [MUL] = 1)                                            \
    ROW(fmadd, "fmadd d0, d1, d2, d0", [DP] = 2, [FMA] = 1)                                        \
    ROW(fdiv, "fdiv s0, s1, s2", [SP] = 1, [DIV] = 1)                                              \
    ROW(fsqrt, "fsqrt d0, d1", [DP] = 1, [SQRT] = 1)                                               \
    ROW(vector_fsub, "fsub v0.4s, v1.4s, v2.4s", [SP] = 4, [VSP] = 1, [ADD] = 1)                   \
    ROW(vector_fmul, "fmul v0.2s, v1.2s, v2.2s", [SP] = 2, [VSP] = 1, [MUL] = 1)                   \
    ROW(vector_fmla, "fmla v0.2d, v1.2d, v2.2d", [DP] = 4, [VDP] = 1, [FMA] = 1)                   \
    ROW(vector_fdiv, "fdiv v0.2d, v1.2d, v2.2d", [DP] = 2, [VDP] = 1, [DIV] = 1)                   \
    ROW(vector_fsqrt, "fsqrt v0.4s, v1.4s", [SP] = 4, [VSP] = 1, [SQRT] = 1)                       \
    ROW(element_fmls, "fmls v0.4s, v1.4s, v2.s[3]", [SP] = 8, [VSP] = 1, [FMA] = 1)                \
    ROW(element_fmul, "fmul d0, d1, v2.d[1]", [DP] = 1, [MUL] = 1)                                 \
    ROW(faddp, "faddp d0, v1.2d", [DP] = 1, [ADD] = 1)                                             \
    ROW(no_arithmetic, "add v0.4s, v1.4s, v2.4s; fcmp d0, d1; fmax d0, d1, d2; fneg d0, d1;"       \
        "fcvt s0, d1", [INS] = 5)                                                                  \
    ROW(equal_products, "fmul d0, d2, d2; fmul d1, d2, d2", [INS] = 2, [DP] = 2, [MUL] = 2)        \
    ROW(unused_loads, "ldr x9, [%0]; ldr x9, [%0, 8]; mov x9, 1", [INS] = 3, [LD] = 2)             \
    ROW(needless_load, "ldr xzr, [%0]", [LD] = 1)                                                  \
    ROW(pairs, "ldp x9, x10, [%0]; stp x9, x10, [%0, 16]", [INS] = 2, [LD] = 1, [SR] = 1)          \
    ROW(jump, "b 1f; udf 0; 1:", [UCN] = 1)                                                        \
    ROW(call, "mov x9, x30; bl 1f; b 2f; 1: ret; 2: mov x30, x9", [INS] = 5, [UCN] = 3)            \
    ROW(taken, "cbnz %0, 1f; udf 0; 1:", [CN] = 1, [TKN] = 1)                                      \
    ROW(not_taken, "cmp %0, 0; b.eq 1f; nop; 1:", [INS] = 3, [CN] = 1)
#define EXTENDED_ROWS(ROW)
#define HAS_EXTENSIONS false
#endif
/* clang-format on */

enum { KNOWN_TURNS = 1000 };

#define DEFINE_ROW(name, code, ...)                                                                \
    __attribute__((noinline)) static void known_##name(void *memory) {                             \
        __asm__ volatile(code : : "r"(memory) : CLOBBERS, "cc", "memory");                         \
    }
BASELINE_ROWS(DEFINE_ROW)
EXTENDED_ROWS(DEFINE_ROW)
DEFINE_ROW(nothing, "", 0)

__attribute__((noinline)) static void count_turns(papikit_set set, void (*volatile body)(void *),
                                                  int64_t counts[KNOWN_COUNT]) {
    static _Alignas(64) char memory[64];
    int32_t status = papikit_set_start(set);
    for (int i = 0; i < KNOWN_TURNS; i++)
        body(memory);
    status |= papikit_set_stop(set, counts, KNOWN_COUNT);
    OK(status);
}

static inline void check_row(papikit_set set, const char *name, void (*body)(void *),
                             int64_t each[KNOWN_COUNT]) {
    each[INS] += !each[INS];
    each[FP] += each[DP] + each[SP];
    each[ALL_FP] = each[ADD] + each[MUL] + each[FMA] + each[DIV] + each[SQRT];
    each[VEC] = each[VDP] + each[VSP];
    each[BR] = each[CN] + each[UCN];
    each[NTK] = each[CN] - each[TKN];
    each[LST] = each[LD] + each[SR];
    int64_t with[KNOWN_COUNT], without[KNOWN_COUNT];
    count_turns(set, body, with);
    count_turns(set, known_nothing, without);
    for (int i = 0; i < KNOWN_COUNT; i++) {
        if (with[i] - without[i] != KNOWN_TURNS * each[i]) {
            fprintf(stderr, "%s: %s is %" PRId64 "\n", name, value_in(set, (uint64_t)i).event,
                    with[i] - without[i]);
            exit(1);
        }
    }
}

static inline void check_known_instructions(void) {
    papikit_set set = open_set(KNOWN_EVENTS);
    int64_t warm_up[KNOWN_COUNT];
    count_turns(set, known_nothing, warm_up);
#define CHECK_ROW(name, code, ...)                                                                 \
    check_row(set, #name, known_##name, (int64_t[KNOWN_COUNT]){__VA_ARGS__});
    BASELINE_ROWS(CHECK_ROW)
    if (HAS_EXTENSIONS) {
        EXTENDED_ROWS(CHECK_ROW)
    }
    OK(papikit_set_destroy(set));
}

enum { FORWARD_TURNS = 120000 };

/* Left alone, valgrind counts a chain of forward branches as one block of a time slice. */
__attribute__((noinline)) static int64_t count_forward_branches(papikit_set set, uint64_t turns) {
    OK(papikit_set_start(set));
    while (turns--) {
#if defined(__aarch64__)
        __asm__ volatile(".rept 40; ldr x9, [sp]; cbz %0, 1f; 1:; .endr" : : "r"(turns) : "x9");
#else
        __asm__ volatile(".rept 40; cmp %0, (%%rsp); jz 1f; 1:; .endr" : : "r"(turns) : "cc");
#endif
    }
    return stop(set);
}

static inline void check_forward_branches(void) {
    papikit_set set = open_set("LD_INS,SR_INS,BR_CN");
    BETWEEN(count_forward_branches(set, FORWARD_TURNS), 40 * FORWARD_TURNS,
            40 * FORWARD_TURNS + 200);
    BETWEEN(value_in(set, 1).count, 0, 200);
    BETWEEN(value_in(set, 2).count, 41 * FORWARD_TURNS, 41 * FORWARD_TURNS + 200);
}

#endif
