/* Functions whose counts are known, reached in the way that the first argument names. */
#include "check.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>

#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif
#define FUNCTION(name, code)                                                                       \
    ".globl " #name "; .type " #name ", %function; " #name ": " code "; .size " #name              \
    ", . - " #name "\n"

/* leaf(n) is 2n + 1 instructions. `upper` is 3, and then runs on into `lower`, which is 2. */
#if defined(__aarch64__)
#define LEAF "1: subs x0, x0, 1; b.ne 1b; ret"
#else
#define LEAF "1: dec %rdi; jnz 1b; ret"
#endif
__asm__(".text\n" FUNCTION(leaf, LEAF) "leaf_end:\n" FUNCTION(upper, "nop; nop; nop")
            FUNCTION(lower, "nop; ret"));
void leaf(long turns), upper(void);
extern const char leaf_end[];

static long extra;

/* Keeps the call before it from being a tail call. */
static inline void return_here(void) {
    __asm__ volatile("");
}

APART static void heavy_caller(void) {
    leaf(3000);
    return_here();
}

APART static void light_caller(void) {
    leaf(1000);
    return_here();
}

APART static void missing(void) {
    walk(4 << 20);
}

APART static void multiplying(void) {
    static volatile double number = 1;
    for (int i = 0; i < 5000; i++)
        number *= number;
}

APART static void changing(void) {
    run_loop(1000 + (uint64_t)extra);
}

APART static void callers(void) {
    for (int i = 0; i < 500; i++) {
        heavy_caller();
        light_caller();
        upper();
    }
    missing();
    multiplying();
    changing();
    return_here();
}

static jmp_buf escape;

/* NOLINTNEXTLINE(misc-no-recursion) */
APART static void descend(int depth, bool escapes) {
    if (depth)
        descend(depth - 1, escapes);
    else if (escapes)
        longjmp(escape, 1);
    else
        leaf(100000);
    return_here();
}

APART static void handle(int number) {
    leaf(number == SIGUSR1 ? 1000 : 1);
    return_here();
}

/* The handler's stack lies above the thread's own. */
APART static void *jump_about(void *high_memory) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = high_memory, .ss_size = 1 << 16}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    for (volatile int i = 0; i < 200; i++) {
        if (!setjmp(escape))
            descend(20, true);
        raise(SIGUSR1);
        light_caller();
    }
    return NULL;
}

static void jumps(void) {
    char high_memory[1 << 16];
    join(spawn(jump_about, high_memory));
}

static sigjmp_buf after_fault;

static void escape_fault(int number) {
    siglongjmp(after_fault, number);
}

/* What it loads is used only as its block ends, so valgrind puts the load off as long as it may. */
APART static void jump_through(void (**pointer)(void)) {
    (*pointer)();
}

static void faults(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = escape_fault}, NULL);
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (volatile int i = 0; i < 100; i++) {
        if (!sigsetjmp(after_fault, true))
            jump_through(unreadable);
        light_caller();
    }
}

static void recursion(void) {
    descend(5000, false);
}

/* Each library is unloaded before the next is loaded, and so has its address. */
static void libraries(char **paths) {
    for (long turns = 1000; *paths; paths++, turns *= 2) {
        void *library = dlopen(*paths, RTLD_NOW);
        CHECK(library);
        void (*work)(long) = *(void (**)(long))dlsym(library, "work");
        work(turns);
        printf("%p\n", (void *)work);
        dlclose(library);
    }
}

static void generated(void) {
    size_t size = (size_t)(leaf_end - (const char *)leaf);
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                      -1, 0),
         path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *names = fopen(path, "w");
    CHECK(code != MAP_FAILED && names);
    fprintf(names, "%lx %zx compiled\n", (long)code, size);
    fclose(names);
    puts(path);
    memcpy(code, (const void *)leaf, size);
    memcpy(code + 64, (const void *)leaf, size);
    __builtin___clear_cache(code, code + 4096);
    ((void (*)(long))code)(5000);
    ((void (*)(long))(code + 64))(7000);
}

static void *call_leaf(void *unused) {
    leaf(500000);
    return unused;
}

static void child(void) {
    call_leaf(NULL);
}

static void family(char *own_path) {
    pthread_t thread = spawn(call_leaf, NULL);
    in_child(child);
    join(thread);
    execl(own_path, own_path, "crash", NULL);
}

static void crash(void) {
    child();
    raise(SIGTERM);
}

/* ---- A program's own hotspots, which it saves ---- */

static void start(const char *event, int64_t scope) {
    papikit_hotspots_options options = {.size = sizeof options, .scope = scope};
    OK(papikit_hotspots_start(event, &options));
}

static void save(const char *path) {
    papikit_result *result;
    OK(papikit_hotspots_stop(&result));
    OK(papikit_result_save(result, PAPIKIT_FORMAT_JSON, path));
    papikit_result_free(result);
}

static pthread_barrier_t barrier;

static void *record_beside(void *unused) {
    start("L1_DCM", PAPIKIT_SCOPE_THREAD);
    pthread_barrier_wait(&barrier);
    missing();
    call_leaf(NULL);
    pthread_barrier_wait(&barrier);
    save("beside.json");
    return unused;
}

static void *work_beside(void *unused) {
    pthread_barrier_wait(&barrier);
    return call_leaf(unused);
}

static void *leave_recording(void *unused) {
    start("TOT_INS", PAPIKIT_SCOPE_THREAD);
    return unused;
}

static void record_anew(void) {
    CHECK(papikit_hotspots_stop(NULL) == PAPIKIT_ENOTRUN);
    start("TOT_INS", PAPIKIT_SCOPE_THREAD);
    OK(papikit_hotspots_stop(NULL));
}

static void never_called(void *context, uint64_t address) {
    CHECK(!context && !address);
}

static void inside(void) {
    pthread_barrier_init(&barrier, NULL, 2);
    child();
    pthread_t thread = spawn(record_beside, NULL);
    start(NULL, PAPIKIT_SCOPE_THREAD);
    FAILS(papikit_hotspots_start(NULL, NULL), EISRUN, "already");
    pthread_barrier_wait(&barrier);
    callers();
    pthread_barrier_wait(&barrier);
    save("thread.json");
    join(thread);

    join(spawn(leave_recording, NULL));
    thread = spawn(work_beside, NULL);
    start("TASK_CLOCK", PAPIKIT_SCOPE_PROCESS);
    pthread_barrier_wait(&barrier);
    join(spawn(call_leaf, NULL));
    join(thread);
    child();
    save("process.json");

    start("TOT_INS", PAPIKIT_SCOPE_PROCESS);
    in_child(record_anew);
    save("forked.json");

    papikit_hotspots_options options = {.size = sizeof options, .callback = never_called};
    FAILS(papikit_hotspots_start("TOT_INS", &options), ENOSUPP, "no callback");
    FAILS(papikit_hotspots_start("PAGE_FAULTS", NULL), ENOSUPP, "such as TOT_INS");
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {{"callers", callers},     {"jumps", jumps}, {"recursion", recursion},
                {"generated", generated}, {"crash", crash}, {"inside", inside},
                {"faults", faults}};
    CHECK(count > 1);
    extra = count > 2 ? strtol(words[2], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(words[1], jobs[i].name) == 0)
            jobs[i].run();
    if (strcmp(words[1], "libraries") == 0)
        libraries(words + 2);
    if (strcmp(words[1], "family") == 0)
        family(words[0]);
    return 0;
}
