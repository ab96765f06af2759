/* Under --simulate: perf_event_open as its manual page has it. The arguments name the scenes. */
#include "check.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* A loop is 2 * TURNS instructions. The calls around it add a few, and a thread or a fork more. */
enum { TURNS = 1000000, LOOP = 2 * TURNS, CALLS = 300, STARTING = 100000, PROGRAM = 1800000 };
enum { TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING, LOST = 1 << 4 };

#define LOOPS(value, loops, more)                                                                  \
    BETWEEN(value, (int64_t)(loops)*LOOP, (int64_t)(loops)*LOOP + (more))
#define EVENT(type_, config_, ...)                                                                 \
    (&(struct perf_event_attr){.size = sizeof(struct perf_event_attr),                             \
                               .type = (type_),                                                    \
                               .config = (config_),                                                \
                               .exclude_kernel = 1,                                                \
                               __VA_ARGS__})
#define HARDWARE(name, ...) EVENT(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name, __VA_ARGS__)
#define INSTRUCTIONS(...) HARDWARE(INSTRUCTIONS, __VA_ARGS__)
#define PAGE_FAULTS(...) EVENT(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, __VA_ARGS__)
#define CONTROL(counter, request, argument)                                                        \
    EQUAL(ioctl(counter, PERF_EVENT_IOC_##request, argument), 0)
#define REFUSED(call, error) (EQUAL(call, -1), EQUAL(errno, error))

static char *own_path;

/* For check.h. This program has no papikit, so that it can be static. */
const char *papikit_error_message(void) {
    return "none";
}

static int try_open(struct perf_event_attr *event, pid_t pid, int cpu, int leader) {
    return (int)syscall(SYS_perf_event_open, event, pid, cpu, leader, 0UL);
}

static int open_for(struct perf_event_attr *event, pid_t pid, int leader) {
    int counter = try_open(event, pid, -1, leader);
    EQUAL(counter < 0 ? errno : 0, 0);
    return counter;
}

static int open_own(struct perf_event_attr *event) {
    return open_for(event, 0, -1);
}

static uint64_t words[32];

static int64_t read_words(int counter) {
    return read(counter, words, sizeof words) / (int64_t)sizeof *words;
}

static int64_t count_of(int counter) {
    CHECK(read_words(counter) > 0);
    return (int64_t)words[0];
}

static uint64_t id_of(int counter) {
    uint64_t id;
    CONTROL(counter, ID, &id);
    return id;
}

static void await(pid_t child) {
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static void switching(void) {
    int counter = open_own(INSTRUCTIONS(.disabled = 1));
    run_loop(TURNS);
    EQUAL(count_of(counter), 0);
    CONTROL(counter, ENABLE, 0);
    run_loop(TURNS);
    CONTROL(counter, DISABLE, 0);
    run_loop(TURNS);
    LOOPS(count_of(counter), 1, CALLS);
    EQUAL(prctl(PR_TASK_PERF_EVENTS_ENABLE), 0);
    run_loop(TURNS);
    EQUAL(prctl(PR_TASK_PERF_EVENTS_DISABLE), 0);
    run_loop(TURNS);
    LOOPS(count_of(counter), 2, 5 * CALLS);
    CONTROL(counter, RESET, 0);
    EQUAL(count_of(counter), 0);
    REFUSED(read(counter, words, 4), ENOSPC);
    close(counter);
    REFUSED(read(counter, words, 8), EBADF);
}

static void check_format(uint64_t format) {
    int group[] = {open_own(INSTRUCTIONS(.disabled = 1, .read_format = format)), 0};
    group[1] = open_for(HARDWARE(BRANCH_INSTRUCTIONS), 0, group[0]);
    CONTROL(group[0], ENABLE, 0);
    run_loop(TURNS);
    CONTROL(group[0], DISABLE, 0);
    int64_t size = read_words(group[0]);
    const uint64_t *next = words;
    bool is_group = format & PERF_FORMAT_GROUP;
    if (is_group)
        EQUAL(*next++, 2);
    else
        LOOPS(*next++, 1, CALLS);
    const uint64_t *times = next;
    for (next += __builtin_popcountll(format & TIMES); times < next; times++)
        CHECK(*times > 0 && *times == next[-1]);
    for (int i = 0; i <= is_group; i++) {
        if (is_group)
            BETWEEN(*next++, LOOP / (i + 1), LOOP / (i + 1) + CALLS);
        if (format & PERF_FORMAT_ID)
            EQUAL(*next++, id_of(group[i]));
        if (format & LOST)
            EQUAL(*next++, 0);
    }
    EQUAL(size, next - words);
    close(group[0]);
    close(group[1]);
}

static void formats(void) {
    for (uint64_t format = 0; format < 2 * (uint64_t)LOST; format++)
        check_format(format);
}

static void groups(void) {
    int leader = open_own(INSTRUCTIONS(.disabled = 1, .read_format = PERF_FORMAT_GROUP));
    int member = open_for(INSTRUCTIONS(), 0, leader);
    int idle = open_for(INSTRUCTIONS(.disabled = 1), 0, leader);
    REFUSED(try_open(INSTRUCTIONS(), 0, -1, member), EINVAL);
    REFUSED(try_open(INSTRUCTIONS(), 0, -1, STDERR_FILENO), EBADF);
    run_loop(TURNS);
    CONTROL(leader, ENABLE, 0);
    run_loop(TURNS);
    CONTROL(member, ENABLE, PERF_IOC_FLAG_GROUP);
    run_loop(TURNS);
    CONTROL(leader, DISABLE, 0);
    EQUAL(read_words(leader), 4);
    LOOPS(words[1], 2, CALLS);
    EQUAL(words[2], words[1]);
    LOOPS(words[3], 1, CALLS);
    CONTROL(leader, RESET, 0);
    LOOPS(count_of(member), 2, CALLS);
    CONTROL(leader, RESET, PERF_IOC_FLAG_GROUP);
    EQUAL(count_of(member) + count_of(idle), 0);

    /* A member stays until the last of its descriptors is closed, in whichever process. */
    int copy = dup(member), hold[2];
    close(member);
    EQUAL(count_of(leader), 3);
    EQUAL(pipe(hold), 0);
    pid_t child = fork();
    if (!child)
        _exit(read(hold[0], words, 1) != 1);
    close(copy);
    EQUAL(count_of(leader), 3);
    EQUAL(write(hold[1], "", 1), 1);
    await(child);
    EQUAL(count_of(leader), 2);
    close(leader);
    run_loop(TURNS);
    LOOPS(count_of(idle), 1, CALLS);
    close(idle);
}

/* The simulator has faults of its own. */
static void check_mixed_group(const char *kinds) {
    enum { PAGES = 5000, FORMAT = PERF_FORMAT_GROUP | PERF_FORMAT_ID };
    int group[4], size = (int)strlen(kinds);
    for (int i = 0; i < size; i++)
        group[i] = open_for(kinds[i] == 'f' ? PAGE_FAULTS(.disabled = !i, .read_format = FORMAT)
                                            : INSTRUCTIONS(.disabled = !i, .read_format = FORMAT),
                            0, i ? group[0] : -1);
    for (int round = 0; round < 2; round++) {
        touch_pages(PAGES);
        CONTROL(group[0], ENABLE, 0);
        touch_pages(PAGES);
        run_loop(TURNS);
        CONTROL(group[0], DISABLE, 0);
        touch_pages(PAGES);
        EQUAL(read_words(group[0]), 1 + 2 * size);
        for (int i = 0; i < size; i++) {
            if (kinds[i] == 'f')
                BETWEEN(words[1 + 2 * i], PAGES, PAGES + 500);
            else
                LOOPS(words[1 + 2 * i], 1, 10 * PAGES);
            EQUAL(words[2 + 2 * i], id_of(group[i]));
        }
        CONTROL(group[0], RESET, PERF_IOC_FLAG_GROUP);
    }
    for (int i = size; i-- > 0;) {
        EQUAL(count_of(group[0]), i + 1);
        close(group[i]);
    }
}

static void software(void) {
    check_mixed_group("ifi");
    check_mixed_group("ffif");
}

static void *loop_as_thread(void *unused) {
    run_loop(TURNS);
    return unused;
}

static void inheritance(void) {
    int own = open_own(INSTRUCTIONS()), all = open_own(INSTRUCTIONS(.inherit = 1));
    pthread_t thread;
    EQUAL(pthread_create(&thread, NULL, loop_as_thread, NULL), 0);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (!child) {
        run_loop(TURNS);
        LOOPS(count_of(own), 0, STARTING); /* It is still the parent's. */
        _exit(0);
    }
    await(child);
    LOOPS(count_of(own), 0, STARTING);
    LOOPS(count_of(all), 2, STARTING);
    close(own);
    close(all);
}

static void loop(void) {
    run_loop(TURNS);
}

/* As perf stat does it. Only the child needs the model of time. */
static void at_exec(void) {
    int go[2];
    EQUAL(pipe(go), 0);
    pid_t child = fork();
    if (!child) {
        EQUAL(read(go[0], words, 1), 1);
        run_loop(TURNS);
        execl(own_path, own_path, "loop", NULL);
    }
    int leader = open_for(INSTRUCTIONS(.disabled = 1, .enable_on_exec = 1), child, -1);
    int cycles = open_for(HARDWARE(CPU_CYCLES), child, leader);
    int always = open_for(INSTRUCTIONS(), child, -1);
    EQUAL(write(go[1], "", 1), 1);
    await(child);
    LOOPS(count_of(leader), 1, PROGRAM);
    BETWEEN(count_of(cycles), TURNS, TURNS + 2 * PROGRAM);
    LOOPS(count_of(always), 2, PROGRAM);
    REFUSED(try_open(INSTRUCTIONS(), child, -1, -1), ESRCH);
    close(leader);
    close(cycles);
    close(always);
}

static void deep_loop(void) {
    volatile char frame[1 << 20];
    frame[0] = 0;
    run_loop(TURNS + frame[0]);
}

/* As libpapi's attach tests do it. The child stops once, at its exec. */
static void traced(void) {
    pid_t child = fork();
    if (!child) {
        EQUAL(ptrace(PTRACE_TRACEME, 0, NULL, NULL), 0);
        execl(own_path, own_path, "deep_loop", NULL);
    }
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, W_STOPCODE(SIGTRAP));
    int counter = open_for(INSTRUCTIONS(), child, -1);
    int cycles = open_for(HARDWARE(CPU_CYCLES), child, counter);
    EQUAL(ptrace(PTRACE_CONT, child, NULL, NULL), 0);
    await(child);
    LOOPS(count_of(counter), 1, PROGRAM);
    BETWEEN(count_of(cycles), TURNS / 2, TURNS + 2 * PROGRAM);
    close(counter);
    close(cycles);
}

enum { HANDED = 100 };

static void handed(void) {
    LOOPS(count_of(HANDED), 1, CALLS);
    REFUSED(read(HANDED + 1, words, 8), EBADF);
}

static int through_socket(int descriptor) {
    int ends[2];
    EQUAL(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    EQUAL(sendmsg(ends[0], &message, 0), 0);
    close(descriptor);
    EQUAL(recvmsg(ends[1], &message, 0), 0);
    memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    return descriptor;
}

static void descriptors(void) {
    int counter = open_own(INSTRUCTIONS());
    run_loop(TURNS);
    CONTROL(counter, DISABLE, 0);
    counter = through_socket(counter);
    EQUAL(dup2(counter, HANDED), HANDED);
    EQUAL(fcntl(counter, F_DUPFD_CLOEXEC, HANDED), HANDED + 1);
    LOOPS(count_of(HANDED + 1), 1, CALLS);
    pid_t child = fork();
    if (!child)
        execl(own_path, own_path, "handed", NULL);
    await(child);
    EQUAL(dup2(open("/dev/null", O_RDONLY), counter), counter);
    EQUAL(read_words(counter), 0);
    close(HANDED);
    close(HANDED + 1);
}

/* Reads into buffers of these sizes, which begin at words[0], words[2] and words[4]. */
static int64_t read_vector(int counter, size_t first, size_t second, size_t third) {
    return readv(counter, (struct iovec[]){{words, first}, {words + 2, second}, {words + 4, third}},
                 3);
}

static void check_readv_and_poll(int counter) {
    CONTROL(counter, DISABLE, 0);
    int64_t count = count_of(counter);
    CHECK(count > 0);
    memset(words, 0, sizeof words);
    EQUAL(read_vector(counter, 8, 0, 8), 16);
    EQUAL(words[0], count);
    EQUAL(words[2], 0);
    EQUAL(words[4], count);
    EQUAL(read_vector(counter, 16, 8, 8), 8);
    EQUAL(read_vector(counter, 8, 4, 8), 8);
    EQUAL(read_vector(counter, 0, 0, 0), 0);
    REFUSED(read_vector(counter, 4, 8, 8), ENOSPC);
    REFUSED(read_vector(counter, 0, 8, 8), ENOSPC);
    REFUSED(syscall(SYS_readv, counter, NULL, 1), EFAULT);
    REFUSED(syscall(SYS_readv, counter, words, 1025), EINVAL);

    struct pollfd polled[] = {{.fd = -1}, {.fd = counter, .events = POLLIN | POLLOUT}};
    EQUAL(poll(polled, 2, -1), 1);
    EQUAL(polled[1].revents, POLLHUP);
    polled[1].events = 0;
    EQUAL(ppoll(polled, 2, &(struct timespec){0}, NULL), 1);
    EQUAL(polled[1].revents, POLLHUP);
    close(counter);
}

/* The kernel answers for the first, which shows that the checks are right. */
static void readv_and_poll(void) {
    int faults = open_own(PAGE_FAULTS());
    touch_pages(1);
    check_readv_and_poll(faults);
    check_readv_and_poll(open_own(INSTRUCTIONS()));
}

static volatile int overflows, signalling;

static void on_overflow(int number, siginfo_t *signal, void *context) {
    (void)number, (void)context;
    overflows += signal->si_fd == signalling;
}

static void overflow(void) {
    enum { PERIOD = 10000 };
    sigaction(SIGIO, &(struct sigaction){.sa_sigaction = on_overflow, .sa_flags = SA_SIGINFO},
              NULL);
    signalling = open_own(INSTRUCTIONS(.disabled = 1, .sample_period = PERIOD));
    EQUAL(fcntl(signalling, F_SETFL, O_ASYNC) | fcntl(signalling, F_SETOWN, getpid()), 0);
    CONTROL(signalling, REFRESH, 3);
    run_loop(TURNS);
    EQUAL(overflows, 3);
    BETWEEN(count_of(signalling), 3 * (int64_t)PERIOD, 3 * PERIOD + 2);
    CONTROL(signalling, PERIOD, &(uint64_t){LOOP / 10});
    CONTROL(signalling, ENABLE, 0);
    run_loop(TURNS);
    close(signalling);
    run_loop(TURNS);
    EQUAL(overflows, 13);
}

static void check_presets_in(long file) {
    char text[16384] = "";
    CHECK(read((int)file, text, sizeof text - 1) > 0);
    CHECK(strstr(text, "PRESET,PAPI_TOT_INS,"));
    close((int)file);
}

/* As libpapi opens its table with glibc, and with musl. */
static void presets(void) {
    const char *path = getenv("PAPI_CSV_EVENT_FILE");
    check_presets_in(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY));
#ifdef SYS_open
    check_presets_in(syscall(SYS_open, path, O_RDONLY));
#endif
}

static void refusals(void) {
    REFUSED(try_open(HARDWARE(BUS_CYCLES), 0, -1, -1), ENOENT);
    REFUSED(try_open(EVENT(PERF_TYPE_RAW, 0x1234), 0, -1, -1), ENOENT);
    REFUSED(try_open(INSTRUCTIONS(.exclude_user = 1), 0, -1, -1), EACCES);
    REFUSED(try_open(INSTRUCTIONS(), -1, 0, -1), EACCES);
    REFUSED(try_open(INSTRUCTIONS(), 1, -1, -1), EACCES);
    REFUSED(try_open(INSTRUCTIONS(.sample_period = 1000, .sample_type = PERF_SAMPLE_CALLCHAIN), 0,
                     -1, -1),
            EOPNOTSUPP);
    REFUSED(try_open(INSTRUCTIONS(.sample_period = 1000, .inherit = 1), 0, -1, -1), EOPNOTSUPP);
    REFUSED(try_open(INSTRUCTIONS(.read_format = 1 << 20), 0, -1, -1), EINVAL);
    REFUSED(try_open(&(struct perf_event_attr){.size = 8}, 0, -1, -1), E2BIG);
    int counter = open_own(INSTRUCTIONS());
    REFUSED((intptr_t)mmap(NULL, 4096, PROT_READ, MAP_SHARED, counter, 0), ENODEV);
    close(counter);
}

int main(int count, char **names) {
#define SCENE(name)                                                                                \
    { #name, name }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(switching),   SCENE(formats),  SCENE(groups),        SCENE(software),
                  SCENE(inheritance), SCENE(loop),     SCENE(at_exec),       SCENE(handed),
                  SCENE(descriptors), SCENE(overflow), SCENE(refusals),      SCENE(deep_loop),
                  SCENE(traced),      SCENE(presets),  SCENE(readv_and_poll)};
    own_path = names[0];
    int played = 0;
    for (int i = 1; i < count; i++)
        for (size_t k = 0; k < sizeof scenes / sizeof *scenes; k++)
            if (strcmp(names[i], scenes[k].name) == 0 && ++played)
                scenes[k].play();
    EQUAL(played, count - 1);
    return 0;
}
