/* Things that programs may do, and valgrind alone gets wrong. Each job passes natively too. */
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char **words;

static void become(char *name, char *job) {
    execv(words[0], (char *[]){name, job, NULL});
    CHECK(!"exec failed");
}

static int open_all(void) {
    int highest = -1;
    for (int next; (next = dup(0)) >= 0;)
        highest = next;
    EQUAL(errno, EMFILE);
    for (int each = 3; each <= highest; each++)
        close(each);
    return highest;
}

/* It starts with limits of 100 and 1,000. */
static void change_limits(void) {
    struct rlimit limit;
    CHECK(!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur == 100 && limit.rlim_max == 1000);
    EQUAL(open_all(), 99);
    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){900, 1000}));
    EQUAL(open_all(), 899);
    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){50, 50}));
    CHECK(!getrlimit(RLIMIT_STACK, &limit));
    CHECK(!setrlimit(RLIMIT_STACK, &(struct rlimit){64 << 20, limit.rlim_max}));
    become(words[0], "inherit-limits");
}

static void inherit_limits(void) {
    struct rlimit limit;
    CHECK(!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur == 50 && limit.rlim_max == 50);
    EQUAL(open_all(), 49);
    volatile char *deep = __builtin_alloca(40 << 20);
    for (size_t at = 40 << 20; at > 0; at -= 4096)
        deep[at - 1] = 1;
}

static void exhaust_descriptors(void) {
    open_all();
}

static void print_file(const char *path) {
    char text[4096];
    for (ssize_t i = 0, size = read(open(path, O_RDONLY), text, sizeof text); i < size; i++)
        putchar(text[i] ? text[i] : '|');
}

static void print_names(void) {
    puts(words[0]);
    print_file("/proc/self/comm");
    print_file("/proc/self/cmdline");
}

static void take_a_short_name(void) {
    become("-sh", "names");
}

static void take_a_long_name(void) {
    static char name[2000];
    become(memset(name, 'x', sizeof name - 1), "names");
}

static void say_hello(void) {
    puts("hello");
}

static void run_from_proc(void) {
    execv("/proc/self/exe", (char *[]){"again", "hello", NULL});
}

static void run_from_memory(void) {
    int memory = memfd_create("program", MFD_CLOEXEC);
    CHECK(sendfile(memory, open(words[0], O_RDONLY), NULL, 1 << 30) > 0);
    CHECK(!fexecve(memory, (char *[]){"copy", "from-proc", NULL}, environ));
}

static void run_without_a_slash(void) {
    CHECK(!symlink(words[0], "true"));
    execv("true", (char *[]){"true", "hello", NULL});
}

static void grow_heap(void) {
    char *start = sbrk(64 << 20);
    CHECK((intptr_t)start != -1);
    start[(64 << 20) - 1] = 1;
}

static void spawn_what_is_missing(void) {
    pid_t child;
    int status;
    EQUAL(posix_spawn(&child, "/no/such/program", NULL, NULL, words, environ), ENOENT);
    EQUAL(posix_spawn(&child, words[0], NULL, NULL, (char *[]){"a", "hello", NULL}, environ), 0);
    CHECK(wait(&status) == child && status == 0);
}

/* Valgrind 3.19 knows neither. A kernel may refuse them too. */
static void make_new_calls(void) {
    int process = (int)syscall(SYS_pidfd_open, getpid(), 0);
    printf("%d %ld\n", process > 0, syscall(SYS_pidfd_send_signal, process, 0, NULL, 0));
}

static void *unlock_soon(void *file) {
    usleep(50000);
    close(*(int *)file);
    return NULL;
}

static void wait_for_a_threads_lock(void) {
    int first = open("lock", O_RDWR | O_CREAT, 0600), second = open("lock", O_RDWR);
    pthread_t thread;
    CHECK(!fcntl(first, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    CHECK(!pthread_create(&thread, NULL, unlock_soon, &first));
    CHECK(!fcntl(second, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    pthread_join(thread, NULL);
}

static void look_at_own_file(void) {
    struct stat named, own;
    struct statx extended;
    CHECK(!stat(words[0], &named) && !stat("/proc/self/exe", &own) && own.st_ino == named.st_ino);
    CHECK(!statx(AT_FDCWD, "/proc/thread-self/exe", 0, STATX_INO, &extended));
    CHECK(extended.stx_ino == named.st_ino);
}

static void print_preload(void) {
    printf("%s %lu\n", getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "unset", getauxval(AT_PAGESZ));
    fflush(stdout);
    if (!getenv("LD_PRELOAD") && setenv("LD_PRELOAD", "libm.so.6:libc.so.6", 1) == 0)
        become(words[0], "preload");
}

/* NOLINTBEGIN(clang-analyzer-unix.Vfork, clang-analyzer-security.insecureAPI.vfork) */
static void hear_from_vfork(volatile int *error, const char *program) {
    if (vfork() == 0) {
        *error = -1;
        execl(program, program, NULL);
        *error = errno;
        _exit(0);
    }
    printf("%d\n", *error);
    wait(NULL);
}
/* NOLINTEND(clang-analyzer-unix.Vfork, clang-analyzer-security.insecureAPI.vfork) */

static void share_a_frame(void) {
    hear_from_vfork(&(int){0}, "/no/such/program");
    hear_from_vfork(&(int){0}, "/bin/true");
}

static void share_a_variable(void) {
    static int error;
    hear_from_vfork(&error, "/no/such/program");
}

static void limit_data(void) {
    CHECK(!setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 30, 1 << 30}));
}

static void run_out_of_addresses(void) {
    CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){1UL << 31, 1UL << 31}));
    CHECK(mmap(NULL, 1UL << 31, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

static void insist_on_clone3(void) {
    syscall(SYS_clone3, NULL, 0);
}

static void register_a_sequence(void) {
    syscall(SYS_rseq, NULL, 0, 0, 0);
}

static void send_the_last_signal(void) {
    kill(getpid(), SIGRTMAX);
}

static void reserve_a_terabyte(void) {
    CHECK(mmap(NULL, 1UL << 40, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void grow_heap_far(void) {
    for (int i = 0; i < 5; i++)
        CHECK((intptr_t)sbrk(1 << 30) != -1);
}

static void fill_stack(void) {
    for (int i = 0; i < 256; i++)
        *(volatile char *)__builtin_alloca(128 << 10) = 1;
}

static void raise_and_fill_stack(void) {
    EQUAL(setrlimit(RLIMIT_STACK, &(struct rlimit){64 << 20, 64 << 20}), 0);
    fill_stack();
}

static void *open_fifo_late(void *unused) {
    usleep(100000);
    CHECK(open("fifo", O_RDONLY) >= 0);
    return unused;
}

static void spawn_what_waits_for_a_thread(void) {
    EQUAL(mkfifo("fifo", 0600), 0);
    pthread_t opener = spawn(open_fifo_late, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 9, "fifo", O_WRONLY, 0);
    EQUAL(posix_spawn(&(pid_t){0}, "/no/such/program", &actions, NULL, words, environ), ENOENT);
    pthread_join(opener, NULL);
    unlink("fifo");
}

static void *wait_for_ever(void *unused) {
    pause();
    return unused;
}

static void spawn_beside_a_thread(void) {
    spawn(wait_for_ever, NULL);
    spawn_what_is_missing();
}

static void do_nothing(int signal) {
    (void)signal;
}

/* The first child is stopped as it computes, and the second as it reads, which must then go on. */
static void stop_children(void) {
    for (int reads = 0; reads < 2; reads++) {
        int ready[2], input[2], status;
        char byte;
        CHECK(pipe(ready) == 0 && pipe(input) == 0);
        pid_t child = fork();
        if (child == 0) {
            setpgid(0, 0);
            signal(SIGTSTP, SIG_IGN);
            signal(SIGTSTP, do_nothing);
            raise(SIGTSTP);
            signal(SIGTSTP, SIG_DFL);
            alarm(120);
            EQUAL(write(ready[1], "", 1), 1);
            for (volatile bool spins = !reads; spins;)
                continue;
            _exit(read(input[0], &byte, 1) != 1);
        }
        EQUAL(read(ready[0], &byte, 1), 1);
        usleep(20000);
        kill(child, SIGTSTP);
        CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        EQUAL(WSTOPSIG(status), SIGTSTP);
        kill(child, SIGCONT);
        CHECK(reads ? write(input[1], "", 1) == 1 : kill(child, SIGTERM) == 0);
        CHECK(waitpid(child, &status, 0) == child && status == (reads ? 0 : SIGTERM));
    }
}

static void *map_page(void *place, int protection, int flags) {
    return mmap(place, 1, protection, flags | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void map_without_replacing(void) {
    void *taken = map_page(NULL, PROT_READ, 0);
    CHECK(map_page(taken, PROT_READ, MAP_FIXED_NOREPLACE) == MAP_FAILED && errno == EEXIST);
    munmap(taken, 1);
    CHECK(map_page(taken, PROT_READ, MAP_FIXED_NOREPLACE) == taken);
}

static void map_over_the_simulator(void) {
    map_page((void *)0x58000000, PROT_READ, MAP_FIXED); /* NOLINT(performance-no-int-to-ptr) */
}

static void map_many_pages(void) {
    for (int i = 0; i < 40000; i++)
        CHECK(map_page(NULL, i % 2 ? PROT_READ : PROT_NONE, 0) != MAP_FAILED);
}

static void remap_and_keep(void) {
    size_t size = (size_t)getpagesize();
    syscall(SYS_mremap, map_page(NULL, PROT_READ, 0), size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP,
            0L);
}

static void disarm_signal_stack(void) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_flags = INT32_MIN, .ss_size = sizeof stack}, NULL);
}

static void catch_the_last_signal(void) {
    signal(SIGRTMAX, do_nothing);
}

static void lock_with_a_monotonic_deadline(void) {
    enum { LOCK_PI2 = 13 };
    printf("%ld\n", syscall(SYS_futex, &(uint32_t){0}, LOCK_PI2, 0, NULL, NULL, 0));
}

static void run_without_following(void) {
    char *hello[] = {"a", "hello", NULL};
    EQUAL(symlink(words[0], "link"), 0);
    syscall(SYS_execveat, AT_FDCWD, "link", hello, environ, AT_SYMLINK_NOFOLLOW);
    EQUAL(errno, ELOOP);
    syscall(SYS_execveat, AT_FDCWD, realpath(words[0], NULL), hello, environ, AT_SYMLINK_NOFOLLOW);
    CHECK(!"exec failed");
}

static void leave_at_once(int signal) {
    _exit(signal != SIGSEGV);
}

/* As Go checks for a null pointer. */
static void probe_memory(void) {
    signal(SIGSEGV, leave_at_once);
    volatile char *page = map_page(NULL, PROT_NONE, 0);
#if defined(__x86_64__)
    __asm__ volatile("movb (%0), %%al; xor %%eax, %%eax" : : "r"(page) : "rax");
#else
    (void)*page;
#endif
    _exit(1);
}

/* These two print their parent's pid when they are ready, and end once it has. */
static void poll_parent(void) {
    pid_t parent = getppid();
    dprintf(STDOUT_FILENO, "%d\n", parent);
    while (getppid() == parent)
        usleep(10000);
    say_hello();
}

static void await_parent(void) {
    sigset_t wanted;
    int number;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    CHECK(!prctl(PR_GET_PDEATHSIG, &number) && !number && !prctl(PR_SET_PDEATHSIG, SIGUSR1));
    dprintf(STDOUT_FILENO, "%d\n", getppid());
    CHECK(!sigwait(&wanted, &number));
    say_hello();
}

int main(int count, char **given) {
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {{"limits", change_limits},
                {"inherit-limits", inherit_limits},
                {"all-descriptors", exhaust_descriptors},
                {"names", print_names},
                {"short-name", take_a_short_name},
                {"long-name", take_a_long_name},
                {"hello", say_hello},
                {"from-proc", run_from_proc},
                {"from-memory", run_from_memory},
                {"no-slash", run_without_a_slash},
                {"sbrk", grow_heap},
                {"spawn", spawn_what_is_missing},
                {"new-calls", make_new_calls},
                {"file-lock", wait_for_a_threads_lock},
                {"own-file", look_at_own_file},
                {"preload", print_preload},
                {"vfork-frame", share_a_frame},
                {"vfork-variable", share_a_variable},
                {"data-limit", limit_data},
                {"address-limit", run_out_of_addresses},
                {"clone3", insist_on_clone3},
                {"rseq", register_a_sequence},
                {"last-signal", send_the_last_signal},
                {"terabyte", reserve_a_terabyte},
                {"far-sbrk", grow_heap_far},
                {"deep-stack", fill_stack},
                {"raised-stack", raise_and_fill_stack},
                {"spawn-fifo", spawn_what_waits_for_a_thread},
                {"spawn-threaded", spawn_beside_a_thread},
                {"stop", stop_children},
                {"no-replace", map_without_replacing},
                {"over-simulator", map_over_the_simulator},
                {"many-mappings", map_many_pages},
                {"remap", remap_and_keep},
                {"disarm", disarm_signal_stack},
                {"last-handler", catch_the_last_signal},
                {"lock-pi2", lock_with_a_monotonic_deadline},
                {"no-follow", run_without_following},
                {"probe", probe_memory},
                {"poll-parent", poll_parent},
                {"await-parent", await_parent}};
    words = given;
    alarm(120);
    for (size_t i = 0; count == 2 && i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(words[1], jobs[i].name) == 0) {
            jobs[i].run();
            return 0;
        }
    }
    return 2;
}
