/* Programs whose profiles are known. Build it with -O2, so that it has no frame pointers. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Each of these stays a frame of its own: it is not inlined, merged, or left by a tail call. */
#define FRAME __attribute__((noinline))
#define STAY(tag) __asm__ volatile("" ::"r"(tag) : "memory")

static const char *unit = "ms";

static long thread_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* By the clock, since a loop's speed depends on what else the machine is doing. */
static inline __attribute__((always_inline)) void spin(long milliseconds) {
    for (long end = thread_us() + 1000 * milliseconds; thread_us() < end;)
        for (long i = 0; i < 200000; i++)
            STAY(i);
}

/* Milliseconds or page faults. */
FRAME void work(long amount) {
    if (strcmp(unit, "ms") == 0) {
        spin(amount);
        return;
    }
    size_t page = (size_t)getpagesize(), size = (size_t)amount * page;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        pages[at] = 1;
    munmap(pages, size);
}

FRAME void heavy(long amount) {
    work(3 * amount);
    STAY(1);
}

FRAME void light(long amount) {
    work(amount);
    STAY(2);
}

static void split(long amount) {
    heavy(amount);
    light(amount);
}

FRAME void *in_thread(void *amount) {
    heavy(*(long *)amount);
    return NULL;
}

FRAME void in_fork(long amount) {
    light(amount);
    _exit(0);
}

static void family(long amount) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, &amount);
    pthread_join(thread, NULL);
    if (fork() == 0)
        in_fork(amount);
    wait(NULL);
}

/* ---- Stacks that are hard to unwind ---- */

static long amount_for_callback;

FRAME int compare_slowly(const void *left, const void *right) {
    work(amount_for_callback);
    return left != right;
}

FRAME void on_signal(int number) {
    work(amount_for_callback);
    STAY(number);
}

/* Its frame's address is an expression, since the stack is aligned and its size varies. */
FRAME void realigned(long amount) {
    _Alignas(128) char aligned[128];
    char varying[amount % 64 + 1];
    STAY(aligned);
    STAY(varying);
    work(amount);
    STAY(3);
}

FRAME void descend(long depth, long amount) {
    char filler[1024];
    memset(filler, 0, sizeof filler);
    STAY(filler);
    if (depth)
        descend(depth - 1, amount);
    else
        work(amount);
    STAY(4);
}

static void awkward(long amount) {
    amount_for_callback = amount;
    qsort((int[]){1, 2}, 2, sizeof(int), compare_slowly);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    realigned(amount);
    descend(2, amount);
    descend(100, amount);
}

FRAME void read_clock(long amount) {
    struct timespec now;
    for (long end = thread_us() + 1000 * amount; thread_us() < end;)
        for (int i = 0; i < 5000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Two calls in one function make ever new chains of addresses, but few chains of functions. */
FRAME void branch(long depth) {
    if (!depth)
        return;
    branch(depth - 1);
    STAY(5);
    branch(depth - 1);
    STAY(6);
}

/* ---- Code that comes and goes ---- */

/* Each library's `plugin` runs where the one before was. `path` is reused for them all. */
static void plugins(long amount, char **libraries) {
    for (; *libraries; libraries++) {
        void (*plugin)(void (*)(long), long);
        void *library = rename(*libraries, "plugin.so") ? NULL : dlopen("./plugin.so", RTLD_NOW);
        if (!library)
            exit(1);
        *(void **)&plugin = dlsym(library, "plugin");
        printf("%p\n", *(void **)&plugin);
        plugin(work, amount);
        dlclose(library);
    }
}

/* Generates a function that keeps a frame pointer, and calls its second argument. */
static void generated(long amount) {
#if defined(__x86_64__)
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *room =
        mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(room, code, sizeof code);
    mprotect(room, sizeof code, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(room, room + sizeof code);
    char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%p 4 replaced\nnonsense\n%p %zx JS:*compiled at run time\r\n", room, room,
            sizeof code);
    fclose(map);
    puts(path);
    void (*function)(long, void (*)(long));
    *(void **)&function = room;
    function(amount, work);
}

/* ---- Being sampled ---- */

/* Returns once the reader of the samples has stopped, which on a busy machine takes a while. */
static void stop_process(long process) {
    char path[64], line[256] = "";
    kill((pid_t)process, SIGSTOP);
    snprintf(path, sizeof path, "/proc/%ld/stat", process);
    while (!strstr(line, ") T ")) {
        FILE *file = fopen(path, "r");
        if (!file || !fgets(line, sizeof line, file))
            exit(1);
        fclose(file);
        usleep(1000);
    }
}

static void unread(long amount) {
    stop_process(getppid());
    heavy(amount);
    kill(getppid(), SIGCONT);
}

FRAME void *when_told(void *amount) {
    if (getchar() != EOF)
        heavy(*(long *)amount);
    return NULL;
}

/* A thread and a child that exist already, and each work after one byte of input. */
static void waiting(long amount) {
    setvbuf(stdin, NULL, _IONBF, 0);
    if (fork() == 0 && getchar() != EOF)
        in_fork(amount);
    pthread_t thread;
    pthread_create(&thread, NULL, when_told, &amount);
    puts("ready");
    fflush(stdout);
    pthread_join(thread, NULL);
    wait(NULL);
    puts("done");
    fflush(stdout);
    getchar();
}

FRAME void first_quarter(long began_us) {
    while (thread_us() < began_us + 250)
        STAY(1);
}

FRAME void rest_of_period(long began_us) {
    while (thread_us() < began_us + 1000)
        STAY(2);
}

/* Repeats exactly every millisecond. */
static void paced(long periods) {
    for (long i = 0, began_us = thread_us(); i < periods; i++, began_us += 1000) {
        first_quarter(began_us);
        rest_of_period(began_us);
    }
}

static inline __attribute__((always_inline)) char *touch(char *page, long count) {
    for (size_t size = (size_t)getpagesize(); count--; page += size)
        *(volatile char *)page = 1;
    return page;
}

FRAME char *first_third(char *page, long count) {
    return touch(page, count);
}

FRAME char *other_thirds(char *page, long count) {
    STAY(7);
    return touch(page, count);
}

/* Each turn takes exactly `length` page faults. */
static void in_step(long length) {
    enum { FAULTS = 14000 };
    size_t size = FAULTS * (size_t)getpagesize();
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(page, size, MADV_NOHUGEPAGE);
    for (long turn = 0; turn < FAULTS / length; turn++)
        page = other_thirds(first_third(page, length / 3), length - length / 3);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(long);
    } scenes[] = {{"stop", stop_process},   {"in-step", in_step}, {"split", split},
                  {"family", family},       {"awkward", awkward}, {"clock", read_clock},
                  {"generated", generated}, {"unread", unread},   {"waiting", waiting},
                  {"branch", branch},       {"paced", paced}};
    if (count < 4)
        return 2;
    long amount = atol(words[2]);
    unit = words[3];
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(scenes[i].name, words[1]) == 0)
            scenes[i].run(amount);
    if (strcmp(words[1], "plugins") == 0)
        plugins(amount, words + 4);
    return 0;
}
