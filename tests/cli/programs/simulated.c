/* Run under --simulate. It checks its own counts, in the way that its argument names. */
#include "known_instructions.h"

#include <signal.h>
#include <spawn.h>
#include <stdbool.h>

enum { TURNS = 5000000, LOOP = 2 * TURNS, STARTING = 2000000 };

static char *own_path;

__attribute__((noinline)) static int64_t count_loop(papikit_set set, uint64_t n) {
    OK(papikit_set_start(set));
    run_loop(n);
    return stop(set);
}

static void *check_loops(void *unused) {
    papikit_set set = open_set("TOT_INS,BR_INS");
    count_loop(set, 1);
    int64_t constant = count_loop(set, 1000) - 2000;
    BETWEEN(constant, 0, 1000);
    EQUAL(count_loop(set, 3000000), 6000000 + constant);
    BETWEEN(value_in(set, 1).count, 3000000, 3000200);
    CHECK(value_in(set, 0).source == PAPIKIT_SOURCE_VALGRIND);
    CHECK(value_in(set, 0).quality == PAPIKIT_QUALITY_SIMULATED);
    return unused;
}

static void short_loop(void *unused) {
    (void)unused;
    run_loop(50000);
}

/* Prints the counts that must repeat. */
static void sets(void) {
    papikit_set outer = open_set("TOT_INS"), misses = open_set("L1_DCM,LD_INS"), refused;
    OK(papikit_set_start(outer));
    pthread_t first = spawn(check_loops, NULL), second = spawn(check_loops, NULL);
    check_loops(NULL);
    join(first);
    join(second);
    BETWEEN(stop(outer), 6002002, 6200000);

    OK(papikit_set_start(misses));
    walk(4 << 20);
    BETWEEN(stop(misses), 65536, 65536 + 655);
    CHECK(!*value_in(misses, 0).reason);

    papikit_result *result;
    OK(papikit_profile(short_loop, NULL, "TOT_INS", NULL, &result));
    BETWEEN(result_value(result, 0).count, 100000, 100010);
    FAILS(papikit_set_open("CA_SNP", NULL, &refused), ENOSUPP, "models only");
    EQUAL(value_in(open_set("TASK_CLOCK"), 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    papikit_region_begin("loop");
    short_loop(NULL);
    papikit_region_end("loop");
    printf("%" PRId64 " %" PRId64 "\n", value_in(misses, 1).count, result_value(result, 0).count);
}

static void loop(void) {
    run_loop(TURNS);
}

static void *loop_on_thread(void *gate) {
    if (gate)
        pthread_barrier_wait(gate);
    loop();
    return NULL;
}

static void run_self(char *job) {
    pid_t child;
    int status;
    CHECK(!posix_spawn(&child, own_path, NULL, NULL, (char *[]){own_path, job, NULL}, environ));
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* A child that loops once `*gate` is closed. */
static pid_t fork_waiting(int *gate) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        close(ends[1]);
        CHECK(read(ends[0], &(char){0}, 1) == 0);
        loop();
        _exit(0);
    }
    *gate = ends[1];
    return child;
}

static papikit_set started(const char *events, papikit_options options) {
    papikit_set set = open_with(events, options);
    OK(papikit_set_start(set));
    return set;
}

/* One loop each: an earlier process and thread, this thread, and a new thread, fork and program. */
static void scopes(void) {
    int gate;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pid_t stranger = fork_waiting(&gate);
    pthread_t earlier = spawn(loop_on_thread, &barrier);
    papikit_set other = started("TOT_INS", (papikit_options){.pid = stranger});
    papikit_set family = started(
        "TOT_INS", (papikit_options){.scope = PAPIKIT_SCOPE_PROCESS, .flags = PAPIKIT_DESCENDANTS});
    papikit_set sets[PAPIKIT_SCOPE_COMMAND + 1];
    for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_COMMAND; scope++)
        sets[scope] = started("TOT_INS", (papikit_options){.scope = scope});

    close(gate);
    CHECK(waitpid(stranger, NULL, 0) == stranger);
    pthread_barrier_wait(&barrier);
    join(earlier);
    loop();
    join(spawn(loop_on_thread, NULL));
    in_child(loop);
    run_self("loop");

    BETWEEN(stop(family), 6 * LOOP, 6 * LOOP + 2 * STARTING);
    BETWEEN(stop(other), LOOP, LOOP + STARTING);
    BETWEEN(stop(sets[PAPIKIT_SCOPE_THREAD]), LOOP, LOOP + STARTING);
    BETWEEN(stop(sets[PAPIKIT_SCOPE_CHILDREN]), 4 * LOOP, 4 * LOOP + 2 * STARTING);
    BETWEEN(stop(sets[PAPIKIT_SCOPE_PROCESS]), 5 * LOOP, 5 * LOOP + 2 * STARTING);
    BETWEEN(stop(sets[PAPIKIT_SCOPE_COMMAND]), LOOP, LOOP + 2 * STARTING);
    EQUAL(value_in(sets[PAPIKIT_SCOPE_PROCESS], 0).quality, PAPIKIT_QUALITY_SIMULATED);
    papikit_options outside = {.size = sizeof outside, .pid = getppid()};
    FAILS(papikit_set_open("TOT_INS", &outside, &other), ENOSUPP, "of this simulation");
}

static void *fork_a_family(void *gate) {
    int *ends = gate, ready[2];
    CHECK(pipe(ready) == 0);
    if (fork() == 0) {
        close(ends[1]);
        bool is_grandchild = fork() == 0;
        loop();
        close(ready[1]);
        CHECK(read(ends[0], &(char){0}, 1) == 0);
        if (is_grandchild)
            execl(own_path, own_path, "loop", NULL);
        loop();
        wait(NULL);
        _exit(0);
    }
    close(ready[1]);
    CHECK(read(ready[0], &(char){0}, 1) == 0);
    return NULL;
}

/* Another thread's child, and its child, loop once before the start and once after it. */
static void descendants(void) {
    int gate[2];
    CHECK(pipe(gate) == 0);
    in_child(loop);
    join(spawn(fork_a_family, gate));
    papikit_options options = {sizeof options, .scope = PAPIKIT_SCOPE_PROCESS};
    papikit_set alone = started("TOT_INS", options);
    options.flags = PAPIKIT_DESCENDANTS;
    papikit_set family = started("TOT_INS", options);
    OK(papikit_regions_configure("TOT_INS", &options));
    OK(papikit_region_begin("family"));
    close(gate[1]);
    wait(NULL);
    OK(papikit_region_end("family"));
    BETWEEN(stop(family), 2 * LOOP, 2 * LOOP + 2 * STARTING);
    EQUAL(value_in(family, 0).quality, PAPIKIT_QUALITY_SIMULATED);
    BETWEEN(stop(alone), 0, STARTING);
}

static void reads(void) {
    papikit_set outer = started("BR_CN", (papikit_options){0});
    papikit_set set = started("TOT_INS,BR_CN", (papikit_options){0});
    int64_t counts[5][2];
    for (volatile int i = 0; i < 5; i++) {
        run_loop(1000);
        papikit_set_read(set, counts[i], 2);
    }
    EQUAL(counts[4][0] - counts[3][0], counts[3][0] - counts[2][0]);
    BETWEEN(counts[4][0] - counts[3][0], 2000, 2250);
    BETWEEN(counts[4][1], 5000, 5250);
    EQUAL(value_in(set, 1).count, counts[4][1]);
    CHECK(stop(outer) > counts[4][1]);
}

static void walk_all(void) {
    walk(4 << 20);
}

/* The command has asked for no model. The code has run before, so it must be translated again. */
static void late_models(void) {
    int gate;
    papikit_set refused;
    void (*volatile work)(void) = walk_all;
    papikit_options earlier = {.size = sizeof earlier, .pid = fork_waiting(&gate)};
    FAILS(papikit_set_open("L1_DCM", &earlier, &refused), ENOSUPP, "without the model");
    close(gate);
    wait(NULL);
    work();
    papikit_set set = started("L3_DCM,BR_MSP,BR_TKN", (papikit_options){0});
    work();
    BETWEEN(stop(set), 65536, 65536 + 655);
    BETWEEN(value_in(set, 1).count, 1, 200);
    BETWEEN(value_in(set, 2).count, 65535, 65536 + 655);
    CHECK(strstr(value_in(set, 0).reason, "caches began cold"));
    CHECK(strstr(value_in(set, 1).reason, "predictor began cold"));
    CHECK(!*value_in(set, 2).reason);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_SIMULATED);

    set = started("L3_DCM", (papikit_options){.scope = PAPIKIT_SCOPE_COMMAND});
    run_self("walk");
    BETWEEN(stop(set), 65536, 2 * 65536); /* Loading libpapi misses too. */
}

static void lose_a_child(void) {
    papikit_set set = started("TOT_INS", (papikit_options){.scope = PAPIKIT_SCOPE_CHILDREN});
    if (fork() == 0)
        run_unsimulated_instruction();
    wait(NULL);
    stop(set);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    papikit_result *result;
    OK(papikit_set_result(set, &result));
    papikit_gap gap = {.size = sizeof gap};
    OK(papikit_result_gap(result, 0, &gap));
    CHECK(strstr(gap.reason, "could not follow"));
}

static _Alignas(1 << 16) char guarded[1 << 16];

static void lift_guard(int number) {
    (void)number;
    syscall(SYS_mprotect, guarded, sizeof guarded, PROT_READ | PROT_WRITE);
}

/* The first sum is in a register at the store, and is overwritten after it. */
__attribute__((noinline)) static long add_around_a_store(long sum) {
#if defined(__aarch64__)
    __asm__ volatile("add %0, %0, 1; str %0, [%1]; add %0, %0, 1"
                     : "+&r"(sum)
                     : "r"(guarded)
                     : "memory");
#else
    __asm__ volatile("inc %0; mov %0, (%1); inc %0" : "+&r"(sum) : "r"(guarded) : "cc", "memory");
#endif
    return sum;
}

static void resume_after_a_fault(void) {
    EQUAL(add_around_a_store(10), 12);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = lift_guard}, NULL);
    CHECK(mprotect(guarded, sizeof guarded, PROT_NONE) == 0);
    EQUAL(add_around_a_store(20), 22);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {{"sets", sets},
                {"scopes", scopes},
                {"descendants", descendants},
                {"forward-branches", check_forward_branches},
                {"reads", reads},
                {"late-models", late_models},
                {"instructions", check_known_instructions},
                {"lose-a-child", lose_a_child},
                {"resume", resume_after_a_fault},
                {"loop", loop},
                {"walk", walk_all}};
    own_path = words[0];
    for (size_t i = 0; count == 2 && i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(words[1], jobs[i].name) == 0) {
            jobs[i].run();
            return 0;
        }
    }
    return 2;
}
