/* Things that x86 programs may do, and valgrind alone gets wrong. Run under --simulate. */
#include "check.h"

#include <fenv.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#if defined(__x86_64__)
enum { PAGE = 4096 };

typedef int (*generated)(void);

static void write_code(unsigned char *page, unsigned char answer) {
    memcpy(page, (unsigned char[]){0xb8, answer, 0, 0, 0, 0xc3}, 6); /* mov $answer, %eax; ret */
}

static int run_code(void *page) {
    return ((generated)page)();
}

static void *map(int file, int protection, int sharing) {
    void *page = mmap(NULL, PAGE, protection, sharing, file, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

static int file_with_code(unsigned char answer) {
    unsigned char code[PAGE] = {0};
    int file = memfd_create("code", 0);
    write_code(code, answer);
    EQUAL(write(file, code, PAGE), PAGE);
    return file;
}

static void check_rewriting(void *runs, void *is_written) {
    for (unsigned char answer = 2; answer < 5; answer++) {
        write_code(is_written, answer);
        EQUAL(run_code(runs), answer);
    }
}

static void rewrite_code(void) {
    int file = file_with_code(1);
    void *page = map(file, PROT_READ | PROT_EXEC, MAP_SHARED);
    check_rewriting(page, map(file, PROT_READ | PROT_WRITE, MAP_SHARED));

    file = file_with_code(1);
    page = map(file, PROT_READ | PROT_EXEC, MAP_PRIVATE);
    EQUAL(run_code(page), 1);
    check_rewriting(page, map(file, PROT_READ | PROT_WRITE, MAP_SHARED));

    page = map(file_with_code(1), PROT_READ | PROT_EXEC, MAP_PRIVATE);
    EQUAL(run_code(page), 1);
    CHECK(!mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
    check_rewriting(page, page);
}

static void supply_a_divisor(int number, siginfo_t *about, void *context) {
    (void)number;
    (void)about;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RCX] = 2;
}

static void resume_a_division(void) {
    sigaction(SIGFPE, &(struct sigaction){.sa_sigaction = supply_a_divisor, .sa_flags = SA_SIGINFO},
              NULL);
    static volatile long zero;
    long sum = 0, quotient = 10, divisor = zero;
    __asm__ volatile("inc %0; xor %%edx, %%edx; div %2; inc %0"
                     : "+&r"(sum), "+a"(quotient), "+c"(divisor)
                     :
                     : "rdx", "cc");
    EQUAL(sum, 2);
    EQUAL(quotient, 5);
}

/* With fast strings, glibc would copy and fill all of these sizes in one instruction. */
static void copy_and_fill(void) {
    static char from[1 << 20], to[1 << 20];
    papikit_set set = open_set("TOT_INS");
    for (volatile size_t size = 1 << 14; size <= sizeof to; size *= 8) {
        OK(papikit_set_start(set));
        memcpy(to, from, size);
        BETWEEN(stop(set), (int64_t)size / 32, (int64_t)size / 4);
        OK(papikit_set_start(set));
        memset(to, 1, size);
        BETWEEN(stop(set), (int64_t)size / 32, (int64_t)size / 4);
        __asm__ volatile("" : : "r"(from), "r"(to) : "memory");
    }
}

__attribute__((target("fma"))) static double fused(double x, double y, double z) {
    return __builtin_fma(x, y, z);
}

static int take_flags(void) {
    int flags = fetestexcept(FE_ALL_EXCEPT);
    feclearexcept(FE_ALL_EXCEPT);
    return flags;
}

static void raise_flags(void) {
    static volatile double zero, huge = 1e308, tiny = 1e-308, third = 1.0 / 3, result;
    static volatile long whole;
    take_flags();
    result = huge / zero;
    usleep(1);
    whole = (long)zero;
    EQUAL(take_flags(), FE_DIVBYZERO);
    result = huge * huge;
    result = result * zero;
    EQUAL(take_flags(), FE_OVERFLOW | FE_INVALID | FE_INEXACT);
    result = tiny * tiny;
    EQUAL(take_flags(), FE_UNDERFLOW | FE_INEXACT);
    whole = (long)third + whole;
    EQUAL(take_flags(), FE_INEXACT);
    feraiseexcept(FE_UNDERFLOW);
    EQUAL(take_flags(), FE_UNDERFLOW);
    if (__builtin_cpu_supports("avx2"))
        result = fused(third, 3, -1);
    EQUAL(take_flags(), 0);
}

int main(int count, char **words) {
    static volatile long double third = 1;
    CHECK(count == 2);
    if (strcmp(words[1], "rewrite") == 0)
        rewrite_code();
    else if (strcmp(words[1], "divide") == 0)
        resume_a_division();
    else if (strcmp(words[1], "copy") == 0)
        copy_and_fill();
    else if (strcmp(words[1], "flags") == 0)
        raise_flags();
    else if (strcmp(words[1], "flush") == 0)
        __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8000);
    else if (strcmp(words[1], "round") == 0)
        fesetround(FE_UPWARD);
    else
        third = third / 3;
    return 0;
}
#endif
