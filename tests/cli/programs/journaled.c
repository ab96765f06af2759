/* Records regions and calipers as its arguments say, one step after another. See `steps`. */
#include "region_checks.h"

#include <fcntl.h>
#include <papiex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

static char **words;

static char *next_word(void) {
    CHECK(*words);
    return *words++;
}

static int next_number(void) {
    return (int)strtol(next_word(), NULL, 10);
}

/* NAME CALLS, of 10 faults each. */
static void calls(void) {
    const char *name = next_word();
    for (int left = next_number(); left > 0; left--)
        pass(name, 10);
}

static void many(void) {
    pass_many("step", next_number());
}

static void begin(void) {
    papikit_region_begin(next_word());
}

static void end(void) {
    papikit_region_end(next_word());
}

static void start_caliper(void) {
    papiex_start(1, next_word());
    touch_pages(10);
}

static void stop_caliper(void) {
    papiex_stop(1);
}

static void discard(void) {
    const char *name = next_word();
    papikit_region_begin(name);
    papikit_region_discard(name, "it was asked to");
}

static papikit_task *task;

static void resume(void) {
    if (!task)
        OK(papikit_task_create(0, &task));
    papikit_task_resume(task);
}

static void suspend(void) {
    papikit_task_suspend(task);
}

static void waited_call(void) {
    const char *name = next_word();
    papikit_task_region_begin(name, 1, 0);
    touch_pages(10);
    papikit_task_region_end(name, 1, 1);
}

static void *one_call(void *unused) {
    pass("request", 10);
    return unused;
}

static void threads(void) {
    for (int left = next_number(); left > 0; left--)
        join(spawn(one_call, NULL));
}

static void reset(void) {
    papikit_result_free(take_regions());
}

static void configure(void) {
    OK(papikit_regions_configure(next_word(), NULL));
}

static void count_whole_process(void) {
    papikit_options options = {.size = sizeof options, .scope = PAPIKIT_SCOPE_PROCESS};
    OK(papikit_regions_configure("PAGE_FAULTS", &options));
}

static void save(void) {
    papikit_result *result;
    OK(papikit_regions_result(0, &result));
    OK(papikit_result_save(result, PAPIKIT_FORMAT_JSON, next_word()));
    papikit_result_free(result);
}

/* The child takes the steps up to its end, which is `exit` or another ending. The parent waits for
 * it, and carries on after the word `parent`. */
static void fork_child(void) {
    pid_t child = fork();
    if (!child)
        return;
    EQUAL(waitpid(child, NULL, 0), child);
    while (strcmp(next_word(), "parent") != 0)
        continue;
}

static void run_program(void) {
    execv(words[0], words);
    abort();
}

static void drop_privilege(void) {
    EQUAL(setuid(65534), 0);
}

static void clear_environment(void) {
    clearenv();
}

static void close_descriptors(void) {
    closefrom(3);
}

/* Prints a line, and waits for one. */
static void wait_for_line(void) {
    puts("waiting");
    fflush(stdout);
    getchar();
}

static void shell(void) {
    EQUAL(system(next_word()), 0); /* NOLINT(cert-env33-c) */
}

static void exit_cleanly(void) {
    exit(0);
}

static void exit_at_once(void) {
    _exit(0);
}

static void die_of_sigkill(void) {
    raise(SIGKILL);
}

static void die_of_sigterm(void) {
    raise(SIGTERM);
}

static void crash(void) {
    raise(SIGSEGV);
}

/* ---- Write-back ---- */

static void write_back(int file) {
    EQUAL(fdatasync(file), 0);
}

/* Prints the faults of a store to a mapped page of FILE after each of ROUNDS write-backs. */
static void fault_plainly(void) {
    int file = open(next_word(), O_RDWR | O_CREAT, 0600), rounds = next_number();
    EQUAL(ftruncate(file, 1), 0);
    volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, file, 0);
    struct rusage before, after;
    *page = 1;
    getrusage(RUSAGE_THREAD, &before);
    for (int round = 0; round < rounds; round++) {
        write_back(file);
        *page = 1;
    }
    getrusage(RUSAGE_THREAD, &after);
    printf("%ld\n", after.ru_minflt - before.ru_minflt);
}

/* Writes PAPIKIT_OUTPUT back before every begin and end, and prints what a set around them read. */
static void record_between_write_backs(void) {
    const char *journal = getenv("PAPIKIT_OUTPUT");
    int file = journal ? open(journal, O_RDONLY) : -1, rounds = next_number();
    papikit_set around = open_set("PAGE_FAULTS");
    OK(papikit_set_start(around));
    for (int round = 0; round < rounds; round++) {
        write_back(file);
        papikit_region_begin("outer");
        write_back(file);
        papikit_region_begin("inner");
        touch_pages(10);
        write_back(file);
        papikit_region_end("inner");
        write_back(file);
        papikit_region_end("outer");
    }
    OK(papikit_set_stop(around, NULL, 0));
    printf("%" PRId64 "\n", value_in(around, 0).count);
    fflush(stdout);
}

static const struct step {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"calls", calls},
    {"many", many},
    {"begin", begin},
    {"end", end},
    {"start-caliper", start_caliper},
    {"stop-caliper", stop_caliper},
    {"discard", discard},
    {"resume", resume},
    {"suspend", suspend},
    {"waited-call", waited_call},
    {"threads", threads},
    {"reset", reset},
    {"configure", configure},
    {"whole-process", count_whole_process},
    {"save", save},
    {"fork", fork_child},
    {"exec", run_program},
    {"setuid", drop_privilege},
    {"clearenv", clear_environment},
    {"closefrom", close_descriptors},
    {"wait", wait_for_line},
    {"shell", shell},
    {"exit", exit_cleanly},
    {"_exit", exit_at_once},
    {"sigkill", die_of_sigkill},
    {"sigterm", die_of_sigterm},
    {"crash", crash},
    {"fault-plainly", fault_plainly},
    {"write-backs", record_between_write_backs},
};

int main(int argc, char **argv) {
    (void)argc;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    touch_pages(1);
    for (words = argv + 1; *words;) {
        const char *name = next_word();
        const struct step *step = steps;
        while (strcmp(step->name, name) != 0)
            CHECK(++step < steps + sizeof steps / sizeof *steps);
        step->take();
    }
    return 0;
}
