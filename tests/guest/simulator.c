/* The arm64 simulator, with the emulated PMU as a second witness. */
#include "../support/known_instructions.h"

/* The linters also read this file on x86-64. */
#if defined(__aarch64__)
#define FLOAT_REGISTER "+w"
#else
#define FLOAT_REGISTER "+x"
#endif

enum { SIDE = 40 };

static double left[SIDE][SIDE], right[SIDE][SIDE];
double product[SIDE][SIDE];

/* Not the C library's code, which chooses its routines by the processor that it finds. */
__attribute__((noinline)) static void work(int size) {
    static volatile int numbers[2000];
    for (int i = 0; i < size; i++) {
        int number = i * 7919 % 2003, at = i;
        for (; at > 0 && numbers[at - 1] > number; at--)
            numbers[at] = numbers[at - 1];
        numbers[at] = number;
    }
    run_loop(1 + 500 * (uint64_t)size);
}

__attribute__((noinline)) static int64_t count_work(papikit_set set, int size) {
    OK(papikit_set_start(set));
    work(size);
    return stop(set);
}

/* The difference leaves out each source's own cost of starting and stopping. */
static int64_t instructions_of_work(int32_t quality) {
    papikit_set set = open_set("TOT_INS");
    count_work(set, 2000);
    EQUAL(value_in(set, 0).quality, quality);
    return count_work(set, 2000) - count_work(set, 1000);
}

static void check_matrix_product(void) {
    papikit_set set = open_set("DP_OPS,L1_DCM");
    __asm__ volatile("" : : "r"(left), "r"(right) : "memory");
    OK(papikit_set_start(set));
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            for (int j = 0; j < SIDE; j++)
                product[i][j] += left[i][k] * right[k][j];
    EQUAL(stop(set), 2 * SIDE * SIDE * SIDE);
    BETWEEN(value_in(set, 1).count, 3 * sizeof left / 64, 3 * sizeof left / 64 + 100);
}

/* Chains through an integer register, a vector register and memory. */
static void check_cycles(void) {
    papikit_set set = open_set("TOT_CYC");
    uint64_t integer = 1;
    double real = 1;
    void *ring = &ring, *at = ring;
    int64_t counts[4];
    OK(papikit_set_start(set));
    for (int run = 0; run < 2; run++) {
        OK(papikit_set_read(set, &counts[0], 1));
        for (int i = 0; i < 10000; i++)
            __asm__ volatile("mul %0, %0, %0" : "+r"(integer));
        OK(papikit_set_read(set, &counts[1], 1));
        for (int i = 0; i < 10000; i++)
            __asm__ volatile("fdiv %d0, %d0, %d0" : FLOAT_REGISTER(real));
        OK(papikit_set_read(set, &counts[2], 1));
        for (int i = 0; i < 10000; i++)
            __asm__ volatile("ldr %0, [%0]" : "+r"(at) : : "memory");
        OK(papikit_set_read(set, &counts[3], 1));
    }
    stop(set);
    BETWEEN(counts[1] - counts[0], 30000, 30500);
    BETWEEN(counts[2] - counts[1], 130000, 130500);
    BETWEEN(counts[3] - counts[2], 40000, 40500);
}

static void check_cache_hints(void) {
    static _Alignas(64) char lines[300][64];
    papikit_set set = open_set("PRF_DM,L1_LDM");
    OK(papikit_set_start(set));
    for (uint64_t i = 0; i < 300; i += 3)
        __asm__ volatile("prfum pldl1keep, [%0, 1]; prfm pldl1keep, [%1, %2, lsl 3];"
                         "prfm pstl1keep, [%0, 128]"
                         :
                         : "r"(lines[i]), "r"(lines), "r"(8 * (i + 1)));
    for (int i = 0; i < 300; i++)
        *(volatile char *)lines[i];
    EQUAL(stop(set), 300);
    BETWEEN(value_in(set, 1).count, 0, 50);
    OK(papikit_set_start(set));
    for (int i = 0; i < 300; i++)
        __asm__ volatile("stnp d0, d0, [%0]; ldr xzr, [%0]" : : "r"(lines[i]) : "memory");
    stop(set);
    BETWEEN(value_in(set, 1).count, 300, 350);
}

static void *loop_on_thread(void *unused) {
    run_loop(1000000);
    return unused;
}

static void check_inside(int64_t on_the_pmu) {
    EQUAL(instructions_of_work(PAPIKIT_QUALITY_SIMULATED), on_the_pmu);
    check_known_instructions();
    check_forward_branches();
    papikit_set set = open_with("TOT_INS", (papikit_options){.scope = PAPIKIT_SCOPE_CHILDREN});
    OK(papikit_set_start(set));
    join(spawn(loop_on_thread, NULL));
    BETWEEN(stop(set), 2000000, 2100000);
    check_matrix_product();
    check_cycles();
    check_cache_hints();
    puts("checked");
    fflush(stdout);
    run_unsimulated_instruction();
}

int main(int count, char **words) {
    if (count > 1) {
        check_inside(strtoll(words[1], NULL, 10));
        return 1;
    }
    char line[128];
    snprintf(line, sizeof line, "papikit stat --simulate -e TOT_INS sh -c 'program %" PRId64 "; :'",
             instructions_of_work(PAPIKIT_QUALITY_EXACT));
    return system(line) != 0;
}
