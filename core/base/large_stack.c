/* Measuring the room on the calling thread's stack, and switching to a larger one. */
#include "large_stack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ENOUGH_STACK = 512 << 10, LARGE_STACK = 4 << 20, LARGE_STACK_GUARD = 256 << 10 };

typedef struct stack_bounds {
    uintptr_t low, high;
} stack_bounds;

static _Thread_local stack_bounds thread_stack; /* zero until it is first needed */
static _Thread_local bool is_on_large_stack;

/* One is kept, so that later calls take no page faults that a running set would count. */
static _Atomic(char *) spare_stack;

/* For the first thread, pthread_getattr_np() would read all of /proc/self/maps. Its stack ends just
 * after the program's name, and the kernel maps nothing else within 128 MiB of that. */
static stack_bounds find_stack_bounds(void) {
    enum { MOST_OF_FIRST_STACK = 64 << 20 };
    struct rlimit limit;
    if (syscall(SYS_gettid) == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
        uintptr_t top = getauxval(AT_EXECFN);
        size_t size = limit.rlim_cur < MOST_OF_FIRST_STACK ? limit.rlim_cur : MOST_OF_FIRST_STACK;
        return (stack_bounds){top - size, top};
    }
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    return (stack_bounds){(uintptr_t)low, (uintptr_t)low + size};
}

bool pk_stack_is_short(void) {
    if (is_on_large_stack)
        return false;
    if (!thread_stack.high)
        thread_stack = find_stack_bounds();
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here < thread_stack.low + ENOUGH_STACK || here > thread_stack.high;
}

/* Calls the function with the stack pointer at `top`, or where it is if that is NULL. It keeps the
 * old one in the frame pointer, which lets unwinders through. swapcontext() would make system
 * calls, and a warning in programs that are built with ASan. The symbol is global for the sake of
 * LTO. */
__attribute__((visibility("hidden"))) uintptr_t
papikit_switch_stack(const uintptr_t arguments[6], void (*function)(void), char *top);

__asm__(".pushsection .text\n.p2align 4\n.globl papikit_switch_stack\n.hidden "
        "papikit_switch_stack\n.type papikit_switch_stack, %function\n"
        "papikit_switch_stack:\n.cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
        "test %rdx, %rdx\ncmovnz %rdx, %rsp\n"
        "mov %rsi, %rax\n"
        "mov 40(%rdi), %r9\nmov 32(%rdi), %r8\nmov 24(%rdi), %rcx\n"
        "mov 16(%rdi), %rdx\nmov 8(%rdi), %rsi\nmov (%rdi), %rdi\n"
        "call *%rax\n"
        "leave\n.cfi_def_cfa %rsp, 8\n"
#else
        "stp x29, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 29, -16\n.cfi_offset 30, "
        "-8\n"
        "mov x29, sp\n.cfi_def_cfa_register 29\n"
        "cbz x2, 1f\nmov sp, x2\n"
        "1: mov x16, x1\n"
        "ldp x4, x5, [x0, 32]\nldp x2, x3, [x0, 16]\nldp x0, x1, [x0]\n"
        "blr x16\n"
        "mov sp, x29\nldp x29, x30, [sp], 16\n.cfi_def_cfa sp, 0\n.cfi_restore 29\n.cfi_restore "
        "30\n"
#endif
        "ret\n.cfi_endproc\n.size papikit_switch_stack, . - papikit_switch_stack\n.popsection");

static char *take_large_stack(void) {
    char *stack = atomic_exchange(&spare_stack, NULL);
    if (stack)
        return stack;
    stack = mmap(NULL, LARGE_STACK, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED)
        return NULL;
    madvise(stack, LARGE_STACK, MADV_NOHUGEPAGE);
    mprotect(stack, LARGE_STACK_GUARD, PROT_NONE);
    return stack;
}

uintptr_t pk_call_on_large_stack(void (*function)(void), ...) {
    PK_DEFER_CANCEL;
    uintptr_t arguments[6];
    va_list list;
    va_start(list, function);
    for (size_t i = 0; i < PK_COUNT(arguments); i++)
        arguments[i] = va_arg(list, uintptr_t);
    va_end(list);
    /* With no memory for a stack, the caller's own may still do. */
    char *stack = take_large_stack();
    is_on_large_stack = true;
    uintptr_t result =
        papikit_switch_stack(arguments, function, stack ? stack + LARGE_STACK : NULL);
    is_on_large_stack = false;
    stack = atomic_exchange(&spare_stack, stack);
    if (stack)
        munmap(stack, LARGE_STACK);
    return result;
}
