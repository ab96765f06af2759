/* Finding a frame's caller in a copy of the stack, from DWARF's call frame information. */
#ifndef PK_UNWIND_H
#define PK_UNWIND_H

#include "symbols.h"

/* DWARF's numbers for the registers. The program counter comes last. */
#if defined(__x86_64__)
enum { PK_FRAME_POINTER = 6, PK_STACK_POINTER = 7, PK_PROGRAM_COUNTER = 16 };
#else
enum { PK_FRAME_POINTER = 29, PK_STACK_POINTER = 31, PK_PROGRAM_COUNTER = 32 };
#endif

typedef struct pk_registers {
    uint64_t of[PK_PROGRAM_COUNTER + 1];
} pk_registers;

/* The most that is copied of a stack. */
enum { PK_STACK_WINDOW = 32 << 10 };

/* A thread at one moment: its registers, and its stack from the stack pointer up. */
typedef struct pk_stack_copy {
    pk_registers registers;
    const char *stack;
    size_t stack_size;
} pk_stack_copy;

/* How to find the caller from one instruction. libdw takes microseconds to work one out, and using
 * it takes nanoseconds, so callers keep them. */
typedef struct pk_unwind_rule pk_unwind_rule;

/* NULL if the module does not say. It lives as long as the module. */
PK_INTERNAL const pk_unwind_rule *pk_unwind_rule_at(pk_module *module, uint64_t offset);

typedef enum pk_step {
    PK_STEP_TO_CALLER,
    PK_STEP_TO_INTERRUPTED, /* out of a signal handler, so the address is not a return address */
    PK_STEP_OUTERMOST,      /* the thread began in this frame */
    PK_STEP_FAILED
} pk_step;

/* Turns a frame's registers into its caller's. With no rule it follows the frame pointer. */
PK_INTERNAL pk_step pk_unwind_step(const pk_unwind_rule *rule, const pk_stack_copy *copy,
                                   pk_registers *registers);

/* Likewise from the call in one of Python's perf trampolines, which have no unwind tables. */
PK_INTERNAL pk_step pk_unwind_trampoline(const pk_stack_copy *copy, pk_registers *registers);

#endif
