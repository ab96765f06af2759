/* Scenes for --clock TOT_INS. Each exits 1 with a message if a clock is wrong. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_PAPIKIT
#include <papikit.h>
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MS INT64_C(1000000)
#define SECOND (1000 * MS)
#define BETWEEN(value, least, most) between(value, least, most, #value, __LINE__)
#define EQUAL(value, expected) BETWEEN(value, expected, expected)

enum { SLACK = 20000 }; /* the instructions around a piece of work */

static size_t way; /* the turn of a scene's loop, for messages */

static void between(int64_t value, int64_t least, int64_t most, const char *what, int line) {
    if (value >= least && value <= most)
        return;
    fprintf(stderr, "line %d, way %zu: %s is %ld, not from %ld to %ld\n", line, way, what, value,
            least, most);
    _exit(1);
}

static void work(int64_t instructions) {
    int64_t turns = instructions / 2;
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    EQUAL(clock_gettime(clock, &time), 0);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec timespec_of(int64_t ns) {
    return (struct timespec){ns / SECOND, ns % SECOND};
}

static int64_t ns_of(struct timeval time) {
    return time.tv_sec * SECOND + time.tv_usec * 1000;
}

static int64_t usage(int whose) {
    struct rusage used;
    getrusage(whose, &used);
    return ns_of(used.ru_utime) + ns_of(used.ru_stime);
}

static int64_t counter(void) {
#if defined(__x86_64__)
    return (int64_t)__builtin_ia32_rdtsc();
#else
    int64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#endif
}

static int64_t ordered_counter(void) {
#if defined(__x86_64__)
    return (int64_t)__builtin_ia32_rdtscp(&(unsigned){0});
#else
    int64_t frequency;
    __asm__ volatile("isb; mrs %0, cntfrq_el0" : "=r"(frequency));
    return counter() * (SECOND / frequency);
#endif
}

enum { READINGS = 16, COARSE_READINGS = 2 };

static void read_all(int64_t readings[READINGS + COARSE_READINGS]) {
    clockid_t of_thread, of_process;
    pthread_getcpuclockid(pthread_self(), &of_thread);
    clock_getcpuclockid(getpid(), &of_process);
    struct timeval date;
    gettimeofday(&date, NULL);
    struct tms spent;
    int64_t uptime = times(&spent);
    const int64_t all[READINGS + COARSE_READINGS] = {now(CLOCK_REALTIME),
                                                     now(CLOCK_MONOTONIC),
                                                     now(CLOCK_PROCESS_CPUTIME_ID),
                                                     now(CLOCK_THREAD_CPUTIME_ID),
                                                     now(CLOCK_MONOTONIC_RAW),
                                                     now(CLOCK_REALTIME_COARSE),
                                                     now(CLOCK_MONOTONIC_COARSE),
                                                     now(CLOCK_BOOTTIME),
                                                     now(CLOCK_TAI),
                                                     now(of_thread),
                                                     now(of_process),
                                                     ns_of(date),
                                                     usage(RUSAGE_SELF),
                                                     usage(RUSAGE_THREAD),
                                                     counter(),
                                                     ordered_counter(),
                                                     uptime * 10 * MS,
                                                     (spent.tms_utime + spent.tms_stime) * 10 * MS};
    memcpy(readings, all, sizeof all);
}

static void reads(void) {
    int64_t before[READINGS + COARSE_READINGS], after[READINGS + COARSE_READINGS];
    read_all(before);
    work(10 * MS);
    read_all(after);
    for (way = 0; way < COUNT(after); way++)
        BETWEEN(after[way] - before[way], 10 * MS - 1000,
                way < READINGS ? 10 * MS + SLACK : 20 * MS);
    BETWEEN(now(CLOCK_REALTIME) / SECOND - time(NULL), -1, 1);
    EQUAL(clock_gettime(99, &(struct timespec){0}), -1);
    printf("%ld\n", time(NULL));
}

/* ---- Waits, each of which gives whether it timed out ---- */

enum { WAIT_MS = 10, WAIT = WAIT_MS * MS };

static int silent[2]; /* a pipe */

static int sleep_until(clockid_t clock) {
    struct timespec deadline = timespec_of(now(clock) + WAIT);
    return clock_nanosleep(clock, TIMER_ABSTIME, &deadline, NULL) == 0;
}

static int wait_for_semaphore(clockid_t clock) {
    sem_t never;
    sem_init(&never, 0, 0);
    struct timespec deadline = timespec_of(now(clock) + WAIT);
    return sem_clockwait(&never, clock, &deadline) == -1 && errno == ETIMEDOUT;
}

static int select_silent(struct timeval timeout) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(silent[0], &set);
    return select(silent[0] + 1, &set, NULL, NULL, &timeout) == 0;
}

static int read_timer(clockid_t clock, int flags) {
    int timer = timerfd_create(clock, 0);
    struct itimerspec when = {.it_value = timespec_of((flags ? now(clock) : 0) + WAIT)};
    uint64_t ticks = 0;
    return timerfd_settime(timer, flags, &when, NULL) == 0 && read(timer, &ticks, 8) == 8 &&
           ticks == 1 && close(timer) == 0;
}

static sigset_t alarms;

static int wait_for_alarm(int is_posix) {
    timer_t timer;
    struct itimerspec when = {.it_value = timespec_of(now(CLOCK_REALTIME) + WAIT)};
    if (is_posix && timer_create(CLOCK_REALTIME, NULL, &timer) == 0)
        timer_settime(timer, TIMER_ABSTIME, &when, NULL);
    else
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = WAIT / 1000}, NULL);
    return sigwaitinfo(&alarms, NULL) == SIGALRM;
}

enum { TIMEOUTS = 10, WAITS = 15 };

static int wait_once(size_t kind) {
    struct timespec length = timespec_of(WAIT);
    struct pollfd polled = {silent[0], POLLIN, 0};
    switch (kind) {
    case 0:
        return nanosleep(&length, NULL) == 0;
    case 1:
    case 2:
        return sleep_until(kind == 1 ? CLOCK_MONOTONIC : CLOCK_REALTIME);
    case 3:
    case 4:
        return wait_for_semaphore(kind == 3 ? CLOCK_MONOTONIC : CLOCK_REALTIME);
    case 5:
        return poll(&polled, 1, WAIT_MS) == 0;
    case 6:
        return ppoll(&polled, 1, &length, &alarms) == 0;
    case 7:
        return select_silent((struct timeval){0, WAIT / 1000});
    case 8:
        return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, WAIT_MS) == 0;
    case 9:
        return sigtimedwait(&alarms, NULL, &length) == -1 && errno == EAGAIN;
    case 10:
        return read_timer(CLOCK_MONOTONIC, 0);
    case 11:
    case 12:
        return read_timer(kind == 11 ? CLOCK_MONOTONIC : CLOCK_REALTIME, TFD_TIMER_ABSTIME);
    default:
        return wait_for_alarm(kind == 13);
    }
}

static void waits(void) {
    work(4 * MS); /* One test makes that take over a minute. */
    for (way = 0; way < WAITS; way++) {
        int64_t began = now(CLOCK_MONOTONIC), used = now(CLOCK_PROCESS_CPUTIME_ID);
        EQUAL(wait_once(way), 1);
        int64_t waited = now(CLOCK_MONOTONIC) - began;
        used = now(CLOCK_PROCESS_CPUTIME_ID) - used;
        /* A wait that no timeout ends lasts as long as it really does. */
        BETWEEN(waited, WAIT, used + (way < TIMEOUTS ? WAIT + used + SLACK : 60 * SECOND));
        printf("%ld\n", used);
    }
}

static atomic_int is_done;

static void *keep_waiting(void *kind) {
    do {
        int64_t began = now(CLOCK_MONOTONIC);
        EQUAL(wait_once(*(const size_t *)kind), 1);
        BETWEEN(now(CLOCK_MONOTONIC) - began, WAIT, 60 * SECOND);
    } while (!is_done);
    return NULL;
}

static void measure_work(void) {
    int64_t began = now(CLOCK_MONOTONIC);
    work(20 * MS);
    BETWEEN(now(CLOCK_MONOTONIC) - began, 20 * MS, 20 * MS + 10 * SLACK);
}

static void sleeping_threads(void) {
    pthread_t threads[TIMEOUTS];
    size_t kinds[TIMEOUTS];
    for (size_t kind = 0; kind < TIMEOUTS; kind++) {
        kinds[kind] = kind;
        pthread_create(&threads[kind], NULL, keep_waiting, &kinds[kind]);
    }
    measure_work();
    is_done = 1;
    for (size_t kind = 0; kind < TIMEOUTS; kind++)
        pthread_join(threads[kind], NULL);
}

/* The other thread's longer sleeps often end first in real time. */
static void sleeps_in_order(void) {
    pthread_t sleeper;
    static size_t kind;
    pthread_create(&sleeper, NULL, keep_waiting, &kind);
    for (way = 0; way < 40; way++) {
        int64_t began = now(CLOCK_MONOTONIC);
        usleep(3000);
        BETWEEN(now(CLOCK_MONOTONIC) - began, 3 * MS, 3 * MS + SLACK);
    }
}

static void *keep_napping(void *unused) {
    for (;;)
        usleep(200);
    return unused;
}

static void one_sleep(void) {
    int64_t began = now(CLOCK_MONOTONIC);
    usleep(3000);
    printf("%ld\n", now(CLOCK_MONOTONIC) - began);
}

static void sleep_beside_naps(void) {
    pthread_t napper;
    pthread_create(&napper, NULL, keep_napping, NULL);
    one_sleep();
}

/* A lock spins for a while before it sleeps, and a loop may yield as it works. Neither is a time to
 * end another thread's sleep. */
static void brief_spins(void) {
    pthread_t napper;
    pthread_create(&napper, NULL, keep_napping, NULL);
    for (way = 0; way < 5; way++) {
        int64_t began = now(CLOCK_MONOTONIC);
        work(SLACK);
        for (int i = 0; i < 1000; i++)
            sched_yield();
        BETWEEN(now(CLOCK_MONOTONIC) - began, SLACK, 2 * SLACK);
    }
    int64_t began = now(CLOCK_MONOTONIC);
    for (int i = 0; i < 10000; i++) {
        work(200);
        sched_yield();
    }
    BETWEEN(now(CLOCK_MONOTONIC) - began, 2 * MS, 2200000);
}

static void *work_and_write(void *unused) {
    work(10 * MS);
    EQUAL(write(silent[1], "", 1), 1);
    return unused;
}

/* With the model of time on, the work takes far longer than that in real time. */
static void timeout_outlasts_work(void) {
    pthread_t worker;
    pthread_create(&worker, NULL, work_and_write, NULL);
    EQUAL(select_silent((struct timeval){0, 11000}), 0);
}

static void children(void) {
    int64_t began = now(CLOCK_MONOTONIC);
    pid_t child = fork();
    if (!child) {
        BETWEEN(now(CLOCK_PROCESS_CPUTIME_ID), 0, SLACK);
        measure_work();
        execl("/proc/self/exe", "clocks", "after-exec", NULL);
    }
    struct rusage used;
    int status;
    while (wait4(child, &status, WNOHANG, &used) == 0)
        usleep(2000);
    EQUAL(status, 0);
    BETWEEN(ns_of(used.ru_utime), 20 * MS, 21 * MS);
    EQUAL(usage(RUSAGE_CHILDREN), ns_of(used.ru_utime));
    BETWEEN(usage(RUSAGE_SELF), 0, MS);
    BETWEEN(now(CLOCK_MONOTONIC) - began, 20 * MS, 60 * SECOND);
}

static void after_exec(void) {
    BETWEEN(now(CLOCK_PROCESS_CPUTIME_ID), 20 * MS, 21 * MS);
    BETWEEN(now(CLOCK_THREAD_CPUTIME_ID), 20 * MS, 21 * MS);
}

static void notice_alarm(int number) {
    is_done = number;
}

static void alarm_ends_work(void) {
    signal(SIGALRM, notice_alarm);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    int64_t began = now(CLOCK_MONOTONIC);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    while (!is_done)
        work(MS);
    BETWEEN(now(CLOCK_MONOTONIC) - began, 50 * MS, 60 * SECOND);
}

static void repeating_timer(void) {
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    int64_t began = now(CLOCK_MONOTONIC);
    timerfd_settime(timer, 0, &(struct itimerspec){timespec_of(WAIT), timespec_of(WAIT)}, NULL);
    for (uint64_t ticks; now(CLOCK_MONOTONIC) - began < 5 * WAIT;)
        EQUAL(read(timer, &ticks, 8), 8);
    BETWEEN(now(CLOCK_PROCESS_CPUTIME_ID), 0, MS);
}

static void closed_timer(void) {
    pid_t napper = fork();
    if (!napper)
        keep_napping(NULL);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    int64_t began = now(CLOCK_MONOTONIC), ticks;
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = timespec_of(30 * MS)}, NULL);
    EQUAL(read(timer, &ticks, 8), 8);
    close(timer);
    kill(napper, SIGKILL);
    BETWEEN(now(CLOCK_MONOTONIC) - began, 30 * MS, 60 * SECOND);
}

static void *check_order(void *unused) {
    static _Atomic int64_t latest;
    for (int i = 0; i < 300; i++) {
        int64_t seen = latest, time = now(CLOCK_MONOTONIC);
        BETWEEN(time, seen, INT64_MAX);
        latest = time;
        i % 30 ? work(10000) : (void)usleep(100);
    }
    return unused;
}

static void never_backwards(void) {
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_create(&threads[i], NULL, check_order, NULL);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

static void polls(void) {
    for (int64_t began = now(CLOCK_MONOTONIC); now(CLOCK_MONOTONIC) - began < MS;) {
    }
}

static void one_piece(void) {
    int64_t began = now(CLOCK_THREAD_CPUTIME_ID), count = counter();
    work(6 * MS);
    count = counter() - count;
    printf("%ld %ld\n", now(CLOCK_THREAD_CPUTIME_ID) - began, count);
}

static void seed(void) {
    printf("%lx\n", *(const uint64_t *)getauxval(AT_RANDOM)); /* NOLINT(*-int-to-ptr) */
}

/* It is stopped for a while, and then waits for its input. */
static void dates(void) {
    printf("%d\n", getpid());
    fflush(stdout);
    raise(SIGSTOP);
    int64_t began = now(CLOCK_MONOTONIC);
    EQUAL(getchar(), '\n');
    BETWEEN(now(CLOCK_MONOTONIC) - began, 0, 50 * SECOND);
    printf("%ld %ld\n", time(NULL), now(CLOCK_REALTIME_COARSE) / SECOND);
}

#ifdef WITH_PAPIKIT
static void own_times(void) {
    int64_t real = papikit_real_ns(), used = papikit_thread_cpu_ns(), began = now(CLOCK_MONOTONIC);
    work(4 * MS);
    BETWEEN(now(CLOCK_MONOTONIC) - began, 4000 * SECOND, 4020 * SECOND);
    BETWEEN(papikit_real_ns() - real, 1, 600 * SECOND);
    BETWEEN(papikit_thread_cpu_ns() - used, 1, 600 * SECOND);
}
#endif

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"reads", reads},
        {"waits", waits},
        {"sleeping-threads", sleeping_threads},
        {"sleeps-in-order", sleeps_in_order},
        {"one-sleep", one_sleep},
        {"sleep-beside-naps", sleep_beside_naps},
        {"brief-spins", brief_spins},
        {"timeout-outlasts-work", timeout_outlasts_work},
        {"children", children},
        {"after-exec", after_exec},
        {"alarm-ends-work", alarm_ends_work},
        {"repeating-timer", repeating_timer},
        {"closed-timer", closed_timer},
        {"never-backwards", never_backwards},
        {"polls", polls},
        {"one-piece", one_piece},
        {"seed", seed},
        {"dates", dates},
#ifdef WITH_PAPIKIT
        {"own-times", own_times},
#endif
    };
    sigaddset(&alarms, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarms, NULL);
    EQUAL(pipe(silent), 0);
    for (size_t i = 0; count > 1 && i < COUNT(scenes); i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
