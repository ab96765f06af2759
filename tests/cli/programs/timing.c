/* Work whose misses and cycles follow from the model, for test_simulate_cycles.py. */
#include "check.h"

#include <stdlib.h>
#include <valgrind/valgrind.h>

enum { LINE = 64, PAGE = 4096, MEGABYTE = 1 << 20, SIDE = 256 };

#define OPAQUE(value) __asm__ volatile("" : "+r"(value) : : "memory")
#define JOB(name) __attribute__((noinline)) static void name(size_t size)

static _Alignas(PAGE) char arena[24 * MEGABYTE];
static volatile size_t one = 1;

JOB(multiply_in_one_chain) {
    for (size_t i = 0, x = one, factor = one; i < size; i++) {
        x *= factor;
        OPAQUE(x);
    }
}

JOB(multiply_in_three_chains) {
    for (size_t i = 0, x = one, y = one, z = one, factor = one; i < size; i += 3) {
        x *= factor, y *= factor, z *= factor;
        __asm__ volatile("" : "+r"(x), "+r"(y), "+r"(z));
    }
}

JOB(divide_in_one_chain) {
    for (size_t i = 0, x = one, divisor = one; i < size; i++) {
        x /= divisor;
        OPAQUE(x);
    }
}

JOB(multiply_through_memory) {
    volatile size_t *x = (size_t *)arena;
    for (size_t i = 0, factor = one; i < size; i++)
        *x = *x * factor;
}

JOB(load_wider_than_stored) {
    for (size_t i = 0, x = one; i < size; i++) {
        *(volatile uint32_t *)arena = (uint32_t)x;
        x = *(volatile size_t *)arena;
    }
}

/* Each load takes half of the last store, as in a bubble sort that swaps with one store. */
JOB(load_across_stored) {
    typedef float pair __attribute__((vector_size(8), aligned(4)));
    for (volatile float *at = (float *)arena; at < (float *)arena + size; at++)
        *(volatile pair *)at = *(volatile pair *)at + 1;
}

/* Two sums, at the same place in their pages. */
JOB(add_in_two_pages) {
    volatile double *x = (double *)arena, *y = (double *)(arena + PAGE);
    for (size_t i = 0; i < size; i++)
        *x = *x + 1, *y = *y + 1;
}

JOB(loop_in_a_loop) {
    for (int outer = 0; outer < 200; outer++)
        for (size_t i = 0; i < size; i++)
            OPAQUE(i);
}

JOB(add_through_memory) {
    volatile double *x = (double *)arena;
    for (size_t i = 0; i < size; i++)
        *x = *x + 1;
}

JOB(encrypt_in_one_chain) {
    for (size_t i = 0; i < size; i++)
#if defined(__x86_64__)
        __asm__ volatile("aesenc %%xmm1, %%xmm0" : : : "xmm0");
#else
        __asm__ volatile(".arch_extension aes; aese v0.16b, v1.16b" : : : "v0");
#endif
}

/* On x86-64 each of these keeps some of the flags, but waits for none. */
JOB(rotate_in_four_chains) {
    size_t a = one, b = one, c = one, d = one;
#if defined(__x86_64__)
    __asm__ volatile("1: rol $5, %0; rol $5, %1; rol $5, %2; rol $5, %3; dec %4; jnz 1b"
#else
    __asm__ volatile("1: ror %0, %0, 5; ror %1, %1, 5; ror %2, %2, 5; ror %3, %3, 5;"
                     "subs %4, %4, 1; bne 1b"
#endif
                     : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(size)
                     :
                     : "cc");
}

/* Each turn has three jumps and a branch that is taken, and little else. */
JOB(jump) {
    for (size_t i = 0; i < size; i++)
#if defined(__x86_64__)
        __asm__ volatile(".rept 3\njmp 1f\nnop\n1:\n.endr");
#else
        __asm__ volatile(".rept 3\nb 1f\nnop\n1:\n.endr");
#endif
}

/* A ring through every line of `size` bytes, in an order that no prefetcher follows. */
static void link_lines(size_t size) {
    for (size_t line = 0; line < size / LINE; line++)
        *(char **)(arena + line * LINE) = arena + (line * 69069 + 1) % (size / LINE) * LINE;
}

JOB(chase) {
    char *at = arena;
    for (size_t i = 0; i < size / LINE; i++)
        at = *(char *volatile *)at;
}

JOB(read_lines) {
    for (size_t at = 0; at < size; at += LINE)
        *(volatile char *)(arena + at);
}

JOB(read_pages) {
    for (size_t at = 0; at < size; at += PAGE)
        *(volatile char *)(arena + at);
}

JOB(read_across_pages) {
    typedef uint64_t word __attribute__((aligned(4)));
    for (size_t at = PAGE - 4; at < size; at += 2 * PAGE)
        *(volatile word *)(arena + at);
}

JOB(prefetch_lines) {
    size_t *words = (size_t *)arena;
    OPAQUE(words);
    for (size_t at = 0; at < size / 8; at += 16) {
        OPAQUE(at);
        __builtin_prefetch(&words[at]);
        __builtin_prefetch(&words[at + 8], 1);
    }
}

/* It leaves out the start of the first line. */
JOB(stream_lines) {
    for (char *at = arena + 16; at < arena + size; at += 16)
#if defined(__x86_64__)
        __asm__ volatile("movntps %%xmm0, (%0)" : : "r"(at) : "memory");
#else
        __asm__ volatile("stnp d0, d0, [%0]" : : "r"(at) : "memory");
#endif
}

/* One instruction that reads two lines. */
JOB(read_line_pairs) {
    for (char *at = arena; at < arena + size; at += 2 * LINE) {
#if defined(__x86_64__)
        char *first = at, *second = at + LINE;
        size_t turns = 1;
        __asm__ volatile("repe cmpsq" : "+S"(first), "+D"(second), "+c"(turns) : : "cc", "memory");
#else
        __asm__ volatile("ldp x9, x10, [%0]" : : "r"(at + LINE - 8) : "x9", "x10", "memory");
#endif
    }
}

/* `size` is the inner loop's stride, so rows and columns run the same instructions. */
JOB(sweep) {
    volatile double *matrix = (double *)arena;
    for (size_t i = 0, outer = SIDE / size; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++)
            matrix[i * outer + j * size] += 1;
}

/* Branches on bit `size` of a generator whose bit 1 has a period of 4, and whose top is random. */
JOB(branch) {
    static uint64_t state;
    for (int i = 0; i < 20000; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        if (state >> size & 1)
            OPAQUE(size);
    }
}

JOB(triad) {
    double *a = (double *)arena, *b = a + size, *c = b + size;
    for (size_t i = 0; i < size; i++)
        a[i] = b[i] + 3 * c[i];
}

JOB(polynomials) {
    double *a = (double *)arena, *b = a + size, *c = b + size;
    for (size_t i = 0; i < size; i++)
        a[i] = (b[i] * c[i] + 1.5) * b[i] + 2.5;
}

JOB(product) {
    double *a = (double *)arena, *b = a + size * size, *c = b + size * size;
    for (size_t i = 0; i < size; i++)
        for (size_t k = 0; k < size; k++)
            for (size_t j = 0; j < size; j++)
                c[i * size + j] += a[i * size + k] * b[k * size + j];
}

static papikit_set set;
static uint64_t event_count;

static void show(const char *label, void (*job)(size_t), size_t size) {
    int64_t before[16], after[16];
    OK(papikit_set_read(set, before, 16));
    job(size);
    OK(papikit_set_read(set, after, 16));
    printf("%s", label);
    for (uint64_t i = 0; i < event_count; i++)
        printf("\t%" PRId64, after[i] - before[i]);
    printf("\n");
}

static void show_warm(const char *label, void (*job)(size_t), size_t size) {
    for (int run = 0; run < 3; run++)
        show(label, job, size);
}

static void show_all(const char *events) {
    set = open_set(events);
    event_count = 1;
    for (const char *letter = events; *letter; letter++)
        event_count += *letter == ',';
    OK(papikit_set_start(set));
    show_warm("chain", multiply_in_one_chain, 30000);
    show_warm("three chains", multiply_in_three_chains, 30000);
    show_warm("divisions", divide_in_one_chain, 30000);
    for (int run = 0; run < 50; run++)
        show("10 divisions", divide_in_one_chain, 10);
    for (int run = 0; run < 100; run++)
        show(run < 50 ? "20 divisions" : "20 divisions again", divide_in_one_chain, 20);
    show_warm("chain through memory", multiply_through_memory, 30000);
    show_warm("wider loads", load_wider_than_stored, 3000);
    show_warm("sum in memory", add_through_memory, 3000);
    show_warm("sums in two pages", add_in_two_pages, 3000);
    show_warm("straddling loads", load_across_stored, 3000);
    show_warm("loops of 100", loop_in_a_loop, 100);
    show_warm("encryption", encrypt_in_one_chain, 3000);
    show_warm("rotations", rotate_in_four_chains, 3000);
    show_warm("jumps", jump, 3000);
    show_warm("rows", sweep, 1);
    show_warm("columns", sweep, SIDE);
    show_warm("regular branches", branch, 1);
    show_warm("random branches", branch, 63);
    for (size_t kib = 16; kib <= 1024; kib *= 8) {
        char label[32];
        link_lines(kib << 10);
        snprintf(label, sizeof label, "chase %zuK", kib);
        show_warm(label, chase, kib << 10);
    }
    link_lines(2 * MEGABYTE);
    show_warm("chase 2048K", chase, 2 * MEGABYTE);
    show_warm("read 1024K", read_lines, MEGABYTE);
    show_warm("read 16M", read_lines, 16 * MEGABYTE);
    show_warm("pages", read_pages, 1000 * PAGE);
    show_warm("across pages", read_across_pages, 1000 * PAGE);
    show_warm("pairs", read_line_pairs, MEGABYTE);
    show("prefetch", prefetch_lines, 16 << 10);
    show("read prefetched", read_lines, 16 << 10);
    show("stream", stream_lines, 16 << 10);
    show("read streamed", read_lines, 16 << 10);
}

int main(int count, char **words) {
    CHECK(count >= 2);
    if (strcmp(words[1], "triad") == 0) {
        triad(one * MEGABYTE);
    } else if (strcmp(words[1], "polynomials") == 0) {
        polynomials(one * MEGABYTE);
    } else if (strcmp(words[1], "product") == 0) {
        product(one * 100);
    } else if (strcmp(words[1], "stack") == 0) {
        printf("%p\n", (void *)&count);
    } else if (strcmp(words[1], "old-core") == 0) {
        enum { OPEN_OF_1_1 = ('P' << 24 | 'K' << 16) + 1, BAD_REQUEST = 3 };
        uint32_t watch[16] = {0};
        EQUAL(VALGRIND_DO_CLIENT_REQUEST_EXPR(0, OPEN_OF_1_1, watch, 0, 0, 0, 0), BAD_REQUEST);
    } else {
        show_all(words[1]);
    }
    return 0;
}
