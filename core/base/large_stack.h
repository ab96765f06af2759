/* Running deep work on a stack of our own, so that every public call works on a thread of 32 KiB.
 * libpapi has frames of 32 KiB and libdw of 150 KiB, and results are walked by recursion. */
#ifndef PK_LARGE_STACK_H
#define PK_LARGE_STACK_H

#include "base.h"

/* Begin a function with one of these, giving its own name and arguments: at most six, each an
 * integer or a pointer. If the stack is short, the function calls itself on a large one and returns
 * the result. Otherwise nothing changes, since profilers and conservative garbage collectors expect
 * a thread to stay on its stack. */
#define PK_NEED_LARGE_STACK(function, ...)                                                         \
    do {                                                                                           \
        if (PK_UNLIKELY(pk_stack_is_short())) {                                                    \
            union {                                                                                \
                uintptr_t word;                                                                    \
                __typeof__(function(__VA_ARGS__)) value;                                           \
            } returned = {PK_CALL_ON_LARGE_STACK(function, ##__VA_ARGS__)};                        \
            return returned.value;                                                                 \
        }                                                                                          \
    } while (0)

#define PK_NEED_LARGE_STACK_VOID(function, ...)                                                    \
    do {                                                                                           \
        if (PK_UNLIKELY(pk_stack_is_short())) {                                                    \
            PK_CALL_ON_LARGE_STACK(function, ##__VA_ARGS__);                                       \
            return;                                                                                \
        }                                                                                          \
    } while (0)

#define PK_CALL_ON_LARGE_STACK(function, ...)                                                      \
    pk_call_on_large_stack((void (*)(void))(function), ##__VA_ARGS__, 0L, 0L, 0L, 0L, 0L, 0L)

/* True also on a coroutine's stack, whose size is unknown. */
PK_INTERNAL bool pk_stack_is_short(void);

/* Passes six words on to the function, as syscall(2) does. */
PK_INTERNAL uintptr_t pk_call_on_large_stack(void (*function)(void), ...);

#endif
