/* A test program: `gated SCENE SIZE...` checks the scene once for each size, under its name. */
#include <fenv.h>
#include <papikit.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile blocks[100000];

static void *spin(void *turns) {
    for (volatile long i = 0; i < *(long *)turns; i++) {
    }
    return NULL;
}

static void allocating(void *count) {
    for (long i = 0; i < *(long *)count; i++)
        blocks[i] = realloc(malloc(64 + (size_t)i % 7 * 200), 2000);
    for (long i = 0; i < *(long *)count; i++)
        free(blocks[i]);
}

static void helped(void *turns) {
    pthread_t helper;
    pthread_create(&helper, NULL, spin, turns);
    pthread_join(helper, NULL);
}

static void sleeping(void *microseconds) {
    spin(&(long){30000});
    if (*(long *)microseconds)
        usleep((useconds_t) * (long *)microseconds);
}

/* Sleeps in one call of 70, so never in the warm-up. */
static void napping(void *microseconds) {
    static long calls;
    sleeping(++calls % 70 ? &(long){0} : microseconds);
}

static void flushing(void *turns) {
    static long calls;
    spin(++calls % 500 ? &(long){100} : turns);
}

static void empty(void *unused) {
    (void)unused;
}

static void rounding(void *turns) {
    fesetround(FE_UPWARD);
    spin(turns);
    fesetround(FE_TONEAREST);
}

/* The same instructions either way: only the order of the loads differs. */
static void sum_cells(long side, long by_columns) {
    static volatile long cells[512 * 512];
    long outer = by_columns ? 1 : side, inner = side / outer;
    for (long i = 0; i < side; i++)
        for (long j = 0; j < side; j++)
            cells[i * outer + j * inner]++;
}

static void summing(void *by_columns) {
    sum_cells(512, *(long *)by_columns);
}

static void summing_now_and_then(void *by_columns) {
    static long calls;
    spin(&(long){200});
    if (++calls % 16 == 0)
        sum_cells(256, *(long *)by_columns);
}

/* Follows a list of 4 MB in an order that no prefetcher knows, at about 30 instructions a step. */
static void walking(void *steps) {
    enum { NODES = 1 << 16 };
    static volatile struct { long next, padding[7]; } nodes[NODES];
    for (long i = 0; i < NODES && !nodes[NODES - 1].next; i++)
        nodes[i].next = (i * 20021 + 1) % NODES;
    for (long step = 0, at = 0; step < *(long *)steps; step++) {
        at = nodes[at].next;
        __asm__ volatile(".rept 26\n nop\n .endr");
    }
}

/* Table-driven checksums, as zlib's crc32 was before and after its commit f8719f5: one chain, or
 * four that overlap and take more instructions. */
static void checksum(void *braided) {
    enum { SIZE = 20000 };
    static volatile unsigned table[256];
    static volatile unsigned char data[SIZE];
    unsigned a = 0, b = 0, c = 0, d = 0;
#define STEP(sum, at) ((sum) = table[((sum) ^ data[at]) & 255] ^ (sum) >> 8)
    if (!*(long *)braided)
        for (int i = 0; i < SIZE; i += 4)
            STEP(a, i), STEP(a, i + 1), STEP(a, i + 2), STEP(a, i + 3);
    else
        for (int i = 0; i < SIZE; i += 4)
            STEP(a, i), STEP(b, i + 1), STEP(c, i + 2), STEP(d, i + 3), table[0] = a + b + c + d;
    table[1] = a;
}

/* Its branch repeats every 8,000 turns, which a predictor can learn. It touches no memory. */
static void branching(void *rounds) {
    for (long round = 0; round < *(long *)rounds; round++)
        for (unsigned turn = 0, bits = 12345; turn < 8000; turn++) {
            bits ^= bits << 13, bits ^= bits >> 17, bits ^= bits << 5;
            if (bits & 256)
                __asm__ volatile("nop");
        }
}

static void announcing(void *turns) {
    spin(turns);
    puts("called");
}

/* As a profiler or a runtime's preemption would, it looks at where the program was. */
static void check_place(int number, siginfo_t *about, void *context) {
    (void)number, (void)about;
#if defined(__x86_64__)
    unsigned long place = (unsigned long)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    unsigned long place = ((ucontext_t *)context)->uc_mcontext.pc;
#endif
    if (place >> 56)
        _exit(77);
}

static void interrupted(void *turns) {
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = check_place, .sa_flags = SA_SIGINFO},
              NULL);
    ualarm(1000, 1000);
    for (long i = 0; i < *(long *)turns; i++)
        spin(&(long){i % 7});
    ualarm(0, 0);
}

/* The start of its call warms nothing that the rest uses. */
static void two_parts(void *kind) {
    spin(&(long){1500000});
    if (*(long *)kind == 1)
        walking(&(long){70000});
    if (*(long *)kind == 2)
        branching(&(long){40});
}

static sigjmp_buf recovery;
static void *volatile fault;

static void recover(int number, siginfo_t *about, void *context) {
    (void)number, (void)context;
    fault = about->si_addr;
    siglongjmp(recovery, 1);
}

/* As through a pointer that text has overwritten. */
static void straying(void *turns) {
    void *wild = (void *)0x4141414141414140;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, NULL);
    spin(turns);
    if (!sigsetjmp(recovery, 1))
        ((void (*)(void))wild)();
    if (fault != wild)
        _exit(77);
}

static void aborting(void *turns) {
    if (!*(long *)turns)
        _exit(9);
    spin(turns);
}

/* Leaves holes of many sizes in the heap. */
static void fragment(void) {
    for (size_t i = 0; i < 20000; i++)
        blocks[i] = malloc(16 + i * 7919 % 3000);
    for (size_t i = 0; i < 20000; i += 2)
        free(blocks[i]);
}

static void forking(void *fragments) {
    static long calls;
    spin(&(long){30000});
    if (++calls == 3 && !fork()) {
        if (*(long *)fragments)
            fragment();
        _exit(0);
    }
    wait(NULL);
}

/* An allocator that does far more than allocate, as one that collects garbage. */
__attribute__((noinline)) static void *collect(long *by_columns) {
    for (int round = 0; round < 4; round++)
        summing(by_columns);
    return blocks[0];
}

static void collecting(void *by_columns) {
    __typeof__(collect) *volatile allocate = collect;
    papikit_allocator_declare((uintptr_t)collect, PAPIKIT_ALLOCATES);
    blocks[0] = allocate(by_columns);
}

static void store(volatile long *field) {
    *field = 1;
}

/* Stores through a write barrier. With a long stride they reach more lines than the caches hold. */
static void storing(void *stride) {
    enum { FIELDS = 1 << 21 };
    static long fields[FIELDS];
    __typeof__(store) *volatile barrier = store;
    papikit_allocator_declare((uintptr_t)store, PAPIKIT_WRITE_BARRIER);
    for (long i = 0; i < 400000; i++)
        barrier(&fields[i * *(long *)stride % FIELDS]);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        papikit_work work;
    } scenes[] = {{"allocating", allocating}, {"helped", helped},
                  {"sleeping", sleeping},     {"flushing", flushing},
                  {"empty", empty},           {"rounding", rounding},
                  {"summing", summing},       {"aborting", aborting},
                  {"napping", napping},       {"checksum", checksum},
                  {"walking", walking},       {"periodic", summing_now_and_then},
                  {"announcing", announcing}, {"interrupted", interrupted},
                  {"branching", branching},   {"straying", straying},
                  {"two parts", two_parts},   {"forking", forking},
                  {"collecting", collecting}, {"storing", storing}};
    const papikit_baseline_options options = {.size = sizeof options,
                                              .fail_over = getenv("LIMITS")};
    if (getenv("FRAGMENT"))
        fragment();
    int failures = 0;
    for (size_t scene = 0; scene < sizeof scenes / sizeof *scenes; scene++)
        for (int i = 2; i < argc && strcmp(argv[1], scenes[scene].name) == 0; i++)
            failures += papikit_check(argv[1], scenes[scene].work,
                                      &(long){strtol(argv[i], NULL, 10)}, NULL, &options) != 0;
    if (getenv("FRAGMENT_LAST"))
        fragment();
    return failures;
}
