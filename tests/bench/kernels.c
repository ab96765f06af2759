/* Kernels for bench/cycles.py. With no argument, prints their names. With a name, prints the least
 * processor nanoseconds of several runs; with events too, their counts for one warm run. */
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { MILLION = 1 << 20, NATIVE_RUNS = 15 };

typedef struct kernel {
    const char *name;
    void (*prepare)(size_t size);
    uint64_t (*work)(size_t size);
    size_t size;
} kernel;

#define WORK(name) __attribute__((noinline, aligned(64))) static uint64_t name(size_t size)
#define OPAQUE(value) __asm__ volatile("" : "+r"(value) : : "memory")
#define REPEAT(times) for (size_t turn = 0, turns = (times); turn < turns; turn++)
#if defined(__clang__)
#define VECTORISED
#else
#define VECTORISED __attribute__((optimize("O3")))
#endif

static double *a, *b, *c;
static uint32_t *words, *spare;
static uint8_t *bytes;
static uint64_t seed = 1;

static uint32_t chance(void) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(seed >> 33);
}

static void *zeroes(size_t size) {
    void *memory = malloc(size);
    CHECK(memory);
    __asm__ volatile("" : : "r"(memory) : "memory"); /* or this becomes calloc, and has no pages */
    memset(memory, 0, size);
    return memory;
}

static void nothing(size_t size) {
    (void)size;
}

/* ---- Numerical ---- */

static void vectors(size_t size) {
    a = zeroes(8 * size), b = zeroes(8 * size), c = zeroes(8 * size);
    for (size_t i = 0; i < size; i++)
        a[i] = 1.0 + (double)(i & 7), b[i] = 0.5, c[i] = 2;
}

static void matrices(size_t size) {
    vectors(size * size);
}

VECTORISED WORK(triad) {
    REPEAT(1 + 2 * MILLION / size)
    for (size_t i = 0; i < size; i++)
        a[i] = b[i] + 3 * c[i];
    return (uint64_t)a[1];
}

WORK(dot) {
    double sum = 0;
    REPEAT(2 * MILLION / size)
    for (size_t i = 0; i < size; i++)
        sum += a[i] * b[i];
    return (uint64_t)sum;
}

WORK(dot_of_four_chains) {
    double sums[4] = {0};
    REPEAT(2 * MILLION / size)
    for (size_t i = 0; i < size; i += 4) {
        sums[0] += a[i] * b[i], sums[1] += a[i + 1] * b[i + 1];
        sums[2] += a[i + 2] * b[i + 2], sums[3] += a[i + 3] * b[i + 3];
    }
    return (uint64_t)(sums[0] + sums[1] + sums[2] + sums[3]);
}

WORK(product_by_dots) {
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++) {
            double sum = 0;
            for (size_t k = 0; k < size; k++)
                sum += a[i * size + k] * b[k * size + j];
            c[i * size + j] = sum;
        }
    return (uint64_t)c[1];
}

VECTORISED WORK(product_by_rows) {
    for (size_t i = 0; i < size; i++)
        for (size_t k = 0; k < size; k++) {
            double factor = a[i * size + k];
            for (size_t j = 0; j < size; j++)
                c[i * size + j] += factor * b[k * size + j];
        }
    return (uint64_t)c[1];
}

static uint64_t sweep(size_t size, size_t outer, size_t inner) {
    OPAQUE(outer);
    OPAQUE(inner);
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++)
            a[i * outer + j * inner] += 1;
    return (uint64_t)a[1];
}

WORK(rows) {
    return sweep(size, size, 1);
}

WORK(columns) {
    return sweep(size, 1, size);
}

WORK(read_columns) {
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++)
            sum += a[j * size + i];
    return (uint64_t)sum;
}

WORK(transposition) {
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++)
            b[j * size + i] = a[i * size + j];
    return (uint64_t)b[1];
}

WORK(stencil) {
    REPEAT(12)
    for (size_t i = 1; i < size - 1; i++)
        for (size_t at = i * size + 1; at < (i + 1) * size - 1; at++)
            b[at] = (a[at - 1] + a[at + 1] + a[at - size] + a[at + size]) / 4;
    return (uint64_t)b[size + 1];
}

WORK(relaxation) {
    REPEAT(1000)
    for (size_t i = 1; i < size - 1; i++)
        a[i] = (a[i - 1] + a[i + 1] + b[i]) * 0.4;
    return (uint64_t)a[1];
}

WORK(float_division) {
    REPEAT(1000)
    for (size_t i = 0; i < size; i++)
        b[i] = a[i] / c[i];
    return (uint64_t)b[1];
}

WORK(float_multiplication) {
    REPEAT(1000)
    for (size_t i = 0; i < size; i++)
        b[i] = a[i] * c[i] * 0.25;
    return (uint64_t)b[1];
}

WORK(gravity) {
    for (size_t i = 0; i < size; i++) {
        double force = 0;
        for (size_t j = 0; j < size; j++) {
            double x = a[i] - a[j], y = b[i] - b[j], square = x * x + y * y + 0.01;
            force += x / (square * sqrt(square));
        }
        c[i] = force;
    }
    return (uint64_t)fabs(c[1]);
}

WORK(mandelbrot) {
    uint64_t steps = 0;
    for (size_t row = 0; row < size; row++)
        for (size_t column = 0; column < size; column++) {
            double u = 3.0 * (double)column / (double)size - 2, x = 0;
            double v = 2.0 * (double)row / (double)size - 1, y = 0;
            for (int step = 0; step < 100 && x * x + y * y < 4; step++, steps++) {
                double next = x * x - y * y + u;
                y = 2 * x * y + v, x = next;
            }
        }
    return steps;
}

WORK(libm) {
    double sum = 0;
    for (size_t i = 1; i < size; i++)
        sum += exp(-1e-5 * (double)i) * log((double)i) + sin(1e-3 * (double)i);
    return (uint64_t)sum;
}

/* ---- Integers and branches ---- */

static void random_words(size_t size) {
    words = zeroes(4 * size), spare = zeroes(4 * size);
    for (size_t i = 0; i < size; i++)
        words[i] = chance();
}

static void rising_words(size_t size) {
    words = zeroes(4 * size);
    for (size_t i = 0; i < size; i++)
        words[i] = (uint32_t)((i << 31) / size);
}

WORK(branches) {
    uint64_t sum = 0;
    REPEAT(4)
    for (size_t i = 0; i < size; i++)
        if (words[i] >> 30) {
            sum += words[i];
            OPAQUE(sum);
        }
    return sum;
}

WORK(integer_division) {
    uint64_t value = 12345, divisor = 1000;
    OPAQUE(divisor);
    REPEAT(size)
    value = (value * 31 + turn + (1UL << 40)) / divisor;
    return value;
}

WORK(integer_multiplication) {
    uint64_t value = 12345;
    REPEAT(size)
    value = (value * 31 + turn + (1UL << 40)) / 1000;
    return value;
}

WORK(collatz) {
    uint64_t steps = 0;
    for (uint64_t first = 1; first < size; first++)
        for (uint64_t n = first; n != 1; steps++)
            n = n & 1 ? 3 * n + 1 : n / 2;
    return steps;
}

WORK(sieve) {
    uint64_t primes = 0;
    memset(bytes, 1, size);
    for (size_t i = 2; i < size; i++) {
        primes += bytes[i];
        for (size_t multiple = i * i; bytes[i] && multiple < size; multiple += i)
            bytes[multiple] = 0;
    }
    return primes;
}

WORK(fibonacci) {
    if (size < 2)
        return size;
    uint64_t sum = fibonacci(size - 1) + fibonacci(size - 2);
    OPAQUE(sum);
    return sum;
}

static uint64_t queens_from(uint32_t all, uint32_t left, uint32_t down, uint32_t right) {
    uint64_t ways = down == all;
    for (uint32_t open = all & ~(left | down | right); open; open &= open - 1) {
        uint32_t bit = open & -open;
        ways += queens_from(all, (left | bit) << 1, down | bit, (right | bit) >> 1);
    }
    return ways;
}

WORK(queens) {
    return queens_from((1U << size) - 1, 0, 0, 0);
}

/* ---- Sorting and searching ---- */

static int by_value(const void *left, const void *right) {
    uint32_t x = *(const uint32_t *)left, y = *(const uint32_t *)right;
    return (x > y) - (x < y);
}

WORK(library_sort) {
    qsort(memcpy(spare, words, 4 * size), size, 4, by_value);
    return spare[0];
}

WORK(heap_sort) {
    memcpy(spare, words, 4 * size);
    for (size_t start = size / 2, end = size; end > 1;) {
        uint32_t moved = start ? spare[--start] : spare[--end];
        size_t at = start;
        if (end < size)
            spare[end] = spare[0];
        for (size_t child; (child = 2 * at + 1) < end; at = child) {
            child += child + 1 < end && spare[child + 1] > spare[child];
            if (spare[child] <= moved)
                break;
            spare[at] = spare[child];
        }
        spare[at] = moved;
    }
    return spare[0];
}

WORK(insertion_sort) {
    for (size_t i = 0, at; i < size; i++) {
        for (at = i; at && spare[at - 1] > words[i]; at--)
            spare[at] = spare[at - 1];
        spare[at] = words[i];
    }
    return spare[0];
}

WORK(radix_pass) {
    for (int shift = 0; shift < 24; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < size; i++)
            starts[1 + (words[i] >> shift & 255)]++;
        for (size_t i = 1; i < 257; i++)
            starts[i] += starts[i - 1];
        for (size_t i = 0; i < size; i++)
            spare[starts[words[i] >> shift & 255]++] = words[i];
    }
    return spare[0];
}

WORK(binary_search) {
    uint64_t sum = 0;
    REPEAT(60000) {
        size_t low = 0, high = size;
        for (uint32_t wanted = chance(); low < high;) {
            size_t middle = (low + high) / 2;
            if (words[middle] < wanted)
                low = middle + 1;
            else
                high = middle;
        }
        sum += low;
    }
    return sum;
}

WORK(hash_table) {
    uint64_t probes = 0;
    memset(spare, 0, 4 * size);
    REPEAT(8)
    for (size_t i = 0; i < size / 2; i++) {
        size_t at = words[i] * 2654435761U >> 8 & (size - 1);
        for (; spare[at] && spare[at] != words[i]; at = (at + 1) & (size - 1))
            probes++;
        spare[at] = words[i];
    }
    return probes;
}

/* ---- Pointers and memory ---- */

typedef struct node {
    struct node *next;
    uint64_t value;
} node;

static node *nodes;

static void ordered_list(size_t size) {
    nodes = zeroes(size * sizeof *nodes);
    for (size_t i = 0; i < size; i++)
        nodes[i] = (node){&nodes[(i + 1) % size], i};
}

/* Sattolo's shuffle gives a single cycle. */
static void shuffled_list(size_t size) {
    nodes = zeroes(size * sizeof *nodes);
    for (size_t i = 0; i < size; i++)
        nodes[i] = (node){&nodes[i], i};
    for (size_t i = size - 1; i > 0; i--) {
        node *other = &nodes[chance() % i], *next = other->next;
        other->next = nodes[i].next;
        nodes[i].next = next;
    }
}

WORK(list) {
    static const node *each;
    const node *at = each ? each : nodes;
    uint64_t sum = 0;
    REPEAT(size > MILLION ? 100000 : MILLION) {
        sum += at->value;
        at = at->next;
    }
    each = at;
    return sum;
}

WORK(array) {
    uint64_t sum = 0;
    REPEAT(MILLION)
    sum += nodes[turn & (size - 1)].value;
    return sum;
}

static void empty_bytes(size_t size) {
    bytes = zeroes(size);
}

WORK(random_updates) {
    REPEAT(400000)
    bytes[chance() & (size - 1)]++;
    return bytes[0];
}

WORK(library_copy) {
    REPEAT(1 + 64 * MILLION / size) {
        memcpy(bytes, bytes + size / 2, size / 2);
        OPAQUE(bytes);
    }
    return bytes[0];
}

WORK(allocation) {
    static void *held[1024];
    REPEAT(size) {
        uint32_t drawn = chance();
        free(held[drawn % 1024]);
        held[drawn % 1024] = malloc(16 + (drawn >> 10) % 200);
    }
    return 0;
}

#if defined(__x86_64__)
WORK(string_copy) {
    REPEAT(2000) {
        void *to = bytes, *from = bytes + 8192;
        size_t left = size;
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(left) : : "memory");
    }
    return bytes[0];
}

static void two_buffers(size_t size) {
    empty_bytes(8192 + size);
}
#endif

/* ---- Hashing and text ---- */

static uint32_t crc_tables[8][256];

static void text(size_t size) {
    empty_bytes(size);
    spare = zeroes(4 * size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t) "etaoin shrdlu e "[chance() % 16];
    for (size_t i = 0; i < 8 * 256; i++)
        crc_tables[i / 256][i % 256] = chance();
}

WORK(fnv) {
    uint64_t hash = 14695981039346656037U;
    REPEAT(16)
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 1099511628211U;
    return hash;
}

static inline uint32_t crc_of_four(uint32_t word, int first) {
    return crc_tables[first + 3][word & 255] ^ crc_tables[first + 2][word >> 8 & 255] ^
           crc_tables[first + 1][word >> 16 & 255] ^ crc_tables[first][word >> 24];
}

/* The shape of zlib's crc32 before its commit f8719f5: one chain, four bytes at a time. */
WORK(crc_in_one_chain) {
    const uint32_t *data = (const void *)bytes;
    uint32_t crc = 0;
    REPEAT(32)
    for (size_t i = 0; i < size / 4; i += 8)
#pragma GCC unroll 8
        for (size_t k = 0; k < 8; k++)
            crc = crc_of_four(crc ^ data[i + k], 0);
    return crc;
}

/* And after: five braided chains of eight bytes, with more instructions. */
WORK(crc_in_braids) {
    const uint64_t *data = (const void *)bytes;
    uint32_t crcs[5] = {0};
    REPEAT(32)
    for (size_t i = 0; i + 5 <= size / 8; i += 5) {
        uint64_t word[5];
#pragma GCC unroll 5
        for (size_t braid = 0; braid < 5; braid++) {
            word[braid] = crcs[braid] ^ data[i + braid];
            crcs[braid] = crc_tables[0][word[braid] & 255];
        }
#pragma GCC unroll 1
        for (int k = 1; k < 8; k++)
#pragma GCC unroll 5
            for (size_t braid = 0; braid < 5; braid++)
                crcs[braid] ^= crc_tables[k][word[braid] >> 8 * k & 255];
    }
    return crcs[0] ^ crcs[1] ^ crcs[2] ^ crcs[3] ^ crcs[4];
}

WORK(histogram) {
    REPEAT(16)
    for (size_t i = 0; i < size; i++)
        spare[bytes[i]]++;
    return spare['e'];
}

WORK(edit_distance) {
    for (uint32_t j = 0; j <= size / 2; j++)
        spare[j] = j;
    for (size_t i = 1; i <= size / 2; i++) {
        uint32_t diagonal = spare[0]++;
        for (size_t j = 1; j <= size / 2; j++) {
            uint32_t best = diagonal + (bytes[i] != bytes[size - j]), above = spare[j];
            best = above + 1 < best ? above + 1 : best;
            spare[j] = spare[j - 1] + 1 < best ? spare[j - 1] + 1 : best;
            diagonal = above;
        }
    }
    return spare[size / 2];
}

WORK(formatting) {
    uint64_t sum = 0;
    char line[64];
    REPEAT(size) {
        snprintf(line, sizeof line, "%zu %.3f %s", turn, (double)turn / 7, "word");
        sum += (uint64_t)strtod(strchr(line, ' '), NULL);
    }
    return sum;
}

/* A stack machine that runs a loop. */
WORK(bytecode) {
    enum { PUSH, GET, SET, ADD, TIMES, MASK, LOOP };
    static const uint8_t code[] = {GET, 0,   PUSH, 31,   TIMES, GET, 1,   ADD, MASK, SET,
                                   0,   GET, 1,    PUSH, 1,     ADD, SET, 1,   GET,  0,
                                   GET, 2,   ADD,  MASK, SET,   2,   GET, 1,   LOOP};
    const uint8_t *start = code;
    OPAQUE(start);
    uint64_t stack[8] = {0}, *top = stack + 2, variables[3] = {0};
    for (const uint8_t *next = start;;) {
        switch (*next++) {
        case PUSH:
            *++top = *next++;
            break;
        case GET:
            *++top = variables[*next++];
            break;
        case SET:
            variables[*next++] = *top--;
            break;
        case ADD:
            top--, top[0] += top[1];
            break;
        case TIMES:
            top--, top[0] *= top[1];
            break;
        case MASK:
            *top &= 0xffff;
            break;
        case LOOP:
            if (*top-- >= size)
                return variables[2];
            next = start;
        }
    }
}

static const kernel kernels[] = {
    {"triad in L1", vectors, triad, 1000},
    {"triad in memory", vectors, triad, 3 * MILLION},
    {"dot, one chain", vectors, dot, 1024},
    {"dot, four chains", vectors, dot_of_four_chains, 1024},
    {"product by dots", matrices, product_by_dots, 140},
    {"product by rows", matrices, product_by_rows, 140},
    {"rows", matrices, rows, 1024},
    {"columns", matrices, columns, 1024},
    {"columns of 1000", matrices, columns, 1000},
    {"columns, read", matrices, read_columns, 1024},
    {"columns, transposed", matrices, transposition, 1024},
    {"stencil", matrices, stencil, 300},
    {"relaxation", vectors, relaxation, 1000},
    {"float division", vectors, float_division, 1000},
    {"float multiplication", vectors, float_multiplication, 1000},
    {"gravity", vectors, gravity, 800},
    {"mandelbrot", nothing, mandelbrot, 160},
    {"libm", nothing, libm, 60000},
    {"sorted branches", rising_words, branches, MILLION / 4},
    {"random branches", random_words, branches, MILLION / 4},
    {"integer division", nothing, integer_division, 500000},
    {"integer multiplication", nothing, integer_multiplication, 500000},
    {"collatz", nothing, collatz, 15000},
    {"sieve", empty_bytes, sieve, 600000},
    {"fibonacci", nothing, fibonacci, 28},
    {"queens", nothing, queens, 11},
    {"qsort", random_words, library_sort, 30000},
    {"heap sort", random_words, heap_sort, 40000},
    {"insertion sort", random_words, insertion_sort, 2500},
    {"radix pass", random_words, radix_pass, 200000},
    {"binary search", rising_words, binary_search, 1 << 15},
    {"hash table", random_words, hash_table, 1 << 17},
    {"list in order", ordered_list, list, 1 << 13},
    {"list in L2", shuffled_list, list, 1 << 13},
    {"list in memory", shuffled_list, list, 6 * MILLION},
    {"array", ordered_list, array, 1 << 13},
    {"random updates", empty_bytes, random_updates, 128 * MILLION},
    {"memcpy", empty_bytes, library_copy, 1 << 17},
    {"malloc", nothing, allocation, 100000},
#if defined(__x86_64__)
    {"rep movsb, 256", two_buffers, string_copy, 256},
    {"rep movsb, 4096", two_buffers, string_copy, 4096},
#endif
    {"fnv", text, fnv, 100000},
    {"crc, one chain", text, crc_in_one_chain, 1 << 17},
    {"crc, braided", text, crc_in_braids, 1 << 17},
    {"histogram", text, histogram, 100000},
    {"edit distance", text, edit_distance, 2000},
    {"formatting", nothing, formatting, 4000},
    {"bytecode", nothing, bytecode, 60000},
};

static int64_t processor_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_once(const kernel *self) {
    uint64_t result = self->work(self->size);
    OPAQUE(result);
}

static void print_time(const kernel *self) {
    int64_t least = INT64_MAX;
    for (int run = 0; run < NATIVE_RUNS; run++) {
        int64_t began = processor_ns();
        run_once(self);
        int64_t taken = processor_ns() - began;
        least = taken < least ? taken : least;
    }
    printf("%" PRId64 "\n", least);
}

static void print_counts(const kernel *self, const char *events) {
    papikit_set set = open_set(events);
    int64_t counts[16];
    uint64_t count = 1;
    for (const char *letter = events; *letter; letter++)
        count += *letter == ',';
    run_once(self);
    OK(papikit_set_start(set));
    run_once(self);
    OK(papikit_set_stop(set, counts, 16));
    for (uint64_t i = 0; i < count; i++)
        printf("%" PRId64 "\n", counts[i]);
}

int main(int count, char **arguments) {
    for (const kernel *each = kernels; each < kernels + sizeof kernels / sizeof *kernels; each++) {
        if (count == 1)
            puts(each->name);
        if (count == 1 || strcmp(each->name, arguments[1]) != 0)
            continue;
        each->prepare(each->size);
        if (count == 2)
            print_time(each);
        else
            print_counts(each, arguments[2]);
    }
    return 0;
}
