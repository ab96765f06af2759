/* Work whose cost is known. Inline, so that a single-file program for the guest can use it. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* For other languages, in libworkload.so. Returns how many calls there have been, this one
 * included, or -1 for an unknown name. The names:
 *
 *   touch    n page faults              sleep   at least n context switches
 *   loop     2n instructions            spin    n microseconds of processor time
 *   thread   touch, on a new thread     walk    a read of each 64 bytes in n bytes (4 MiB at most)
 *   split    n microseconds: 75% in three_quarters() and 25% in one_quarter()
 *   split-pages  n page faults: 75% in touch_three_quarters() and 25% in touch_one_quarter()
 *   spin-elsewhere  spin, on a new thread
 *   worker   touch, on a thread that the first such call starts, and that stays
 *   child    likewise, in a child process
 *   falling  touches 4n pages in its first call, then 3n, 2n, and n from then on
 *   allocate  n calls of malloc, for 100,000 bytes each
 *   nothing  nothing
 */
int64_t workload_run(const char *name, int64_t n);

/* Uninstrumented, or a sanitizer's shadow pages would fault too. */
__attribute__((no_sanitize("address", "thread"), noinline, unused)) static void
write_pages(volatile char *memory, size_t bytes, size_t page) {
    for (size_t at = 0; at < bytes; at += page)
        memory[at] = 1;
}

static inline void touch_pages(int64_t pages) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = (size_t)pages * page;
    if (pages == 0)
        return;
    /* Past a sanitizer's wrapper, which has faults of its own. NOLINTNEXTLINE(performance-*) */
    char *memory = (char *)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    if (memory == MAP_FAILED)
        abort();
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    write_pages(memory, bytes, page);
    syscall(SYS_munmap, memory, bytes);
}

static inline void *touch_pages_as_thread(void *pages) {
    touch_pages(*(int64_t *)pages);
    return NULL;
}

static inline void touch_pages_on_a_thread(int64_t pages) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, touch_pages_as_thread, &pages) != 0)
        abort();
    pthread_join(thread, NULL);
}

static inline void sleep_briefly(int64_t times) {
    for (int64_t i = 0; i < times; i++)
        usleep(1000);
}

/* Exactly 2n instructions, for n above zero. */
__attribute__((always_inline)) static inline void run_loop(uint64_t n) {
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(n) : : "cc", "memory");
#else
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(n) : : "cc", "memory");
#endif
}

/* AVX-512 or SVE, as bytes, so that any assembler will do. */
static inline void run_unsimulated_instruction(void) {
#if defined(__aarch64__)
    __asm__ volatile(".inst 0x65c10000"); /* fadd z0.d, z0.d, z1.d */
#else
    __asm__ volatile(".byte 0x62, 0xf1, 0xfd, 0x48, 0x58, 0xc1"); /* vaddpd %zmm1, %zmm0, %zmm0 */
#endif
}

static inline int64_t thread_cpu_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((always_inline)) static inline void spin(int64_t microseconds) {
    for (int64_t end = thread_cpu_us() + microseconds; thread_cpu_us() < end;)
        run_loop(200000);
}

static inline void walk(int64_t bytes) {
    static volatile char memory[4 << 20];
    for (int64_t at = 0; at < bytes && at < (int64_t)sizeof memory; at += 64)
        (void)memory[at];
}

__attribute__((noinline, unused)) static void three_quarters(int64_t microseconds) {
    spin(microseconds / 4 * 3);
}

__attribute__((noinline, unused)) static void one_quarter(int64_t microseconds) {
    spin(microseconds / 4);
}

#endif
