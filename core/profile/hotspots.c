/* Recording where a thread is each time that an event overflows. */
#include "profile.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEFAULT_CAPACITY = 1 << 18, MAX_CAPACITY = 1 << 27 };

/* SIGPROF does not queue, so a slow handler loses samples rather than the process. The handler
 * finds its session by thread id, because reaching thread-local storage can allocate. */
static struct session {
    _Atomic pid_t thread;
    int descriptor; /* or -1, and then `timer` ticks instead */
    timer_t timer;
    bool was_blocked;
    papikit_hotspots_options options;
    pk_counter counter;
    int64_t began_ns, began_cpu_ns;
    uintptr_t *addresses;
    volatile size_t signals;
} sessions[256];

/* Changed only under PK_LOCK_SIGNAL. */
static atomic_size_t session_count;
static struct sigaction previous_handler;

static struct session *session_of(pid_t thread) {
    for (size_t i = 0; i < PK_COUNT(sessions); i++)
        if (sessions[i].thread == thread)
            return &sessions[i];
    return NULL;
}

static pid_t thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

static bool is_own_signal(const struct session *session, const siginfo_t *info) {
    if (session->descriptor >= 0)
        return info->si_code == POLL_IN && info->si_fd == session->descriptor;
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == session;
}

static void call_previous_handler(int number, siginfo_t *info, void *context) {
    if (previous_handler.sa_handler == SIG_DFL || previous_handler.sa_handler == SIG_IGN)
        return;
    if (previous_handler.sa_flags & SA_SIGINFO)
        previous_handler.sa_sigaction(number, info, context);
    else
        previous_handler.sa_handler(number);
}

static void on_overflow(int number, siginfo_t *info, void *context) {
    struct session *session = session_of(thread_id());
    if (!session || !is_own_signal(session, info)) {
        call_previous_handler(number, info, context);
        return;
    }
#if defined(__x86_64__)
    uintptr_t address = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    uintptr_t address = ((ucontext_t *)context)->uc_mcontext.pc;
#endif
    if (session->signals < session->options.capacity)
        session->addresses[session->signals] = address;
    session->signals++;
    if (session->options.callback) {
        int saved = errno;
        session->options.callback(session->options.context, address);
        errno = saved;
    }
}

static bool open_overflow_counter(struct session *session, const struct pk_term *term) {
    /* Try a clock with the kernel included first, so that time in a system call is charged to its
     * caller. That needs permission, so fall back to the modes that were granted. */
    bool clock = pk_is_clock(session->counter.event);
    int32_t modes;
    pk_kernel_domain(&session->counter, &modes);
    for (int attempt = clock ? 0 : 1; session->descriptor < 0 && attempt < 2; attempt++) {
        struct perf_event_attr attributes =
            pk_term_attributes(term, attempt ? modes : PAPIKIT_DOMAIN_ALL);
        attributes.sample_period = (uint64_t)session->options.period;
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        session->descriptor = pk_perf_open(&attributes, 0, -1);
    }
    struct f_owner_ex owner = {F_OWNER_TID, session->thread};
    return session->descriptor >= 0 && fcntl(session->descriptor, F_SETSIG, SIGPROF) == 0 &&
           fcntl(session->descriptor, F_SETOWN_EX, &owner) == 0 &&
           fcntl(session->descriptor, F_SETFL, O_ASYNC) == 0 &&
           ioctl(session->descriptor, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

static bool start_cpu_timer(struct session *session) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event.sigev_value.sival_ptr = session;
    event._sigev_un._tid = session->thread;
    struct timespec period = {session->options.period / 1000000000,
                              session->options.period % 1000000000};
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &session->timer) != 0)
        return false;
    session->began_cpu_ns = papikit_thread_cpu_ns();
    timer_settime(session->timer, 0, &(struct itimerspec){period, period}, NULL);
    return true;
}

static int32_t arm_session(struct session *session) {
    pk_counter *counter = &session->counter;
    if (counter->source == PAPIKIT_SOURCE_RUSAGE)
        return start_cpu_timer(session) ? PAPIKIT_OK
                                        : pk_fail(PAPIKIT_ESYS, "no timer: %s", strerror(errno));
    counter->source = PAPIKIT_SOURCE_PERF;
    for (int attempt = 0; session->descriptor < 0 && attempt < PK_FORMULA_ATTEMPTS; attempt++) {
        pk_formula formula;
        if (pk_event_formula(counter->event, attempt, &formula) && formula.count == 1 &&
            formula.terms[0].weight == 1 && open_overflow_counter(session, formula.terms))
            return PAPIKIT_OK;
    }
    return pk_fail(PAPIKIT_ENOSUPP,
                   "%s cannot overflow: it is derived from several counters, or "
                   "is not the CPU's, or the CPU has no interrupt for it",
                   counter->event->name);
}

/* Finds the event's source, and checks that it can overflow there. */
static int32_t choose_counter(const char *name, pk_counter *counter) {
    const pk_event *event;
    int32_t status = pk_resolve_event((pk_span){name, strlen(name)}, &event);
    if (status)
        return status;
    *counter = pk_request(event, PAPIKIT_DOMAIN_DEFAULT);
    const pk_target target = {.scope = PAPIKIT_SCOPE_THREAD};
    status = pk_meter_try(pk_this_thread(), &target, counter, 1);
    if (status)
        return status;
    if (counter->status)
        return pk_fail_counter(counter);
    if (pk_is_scheduler_event(event))
        return pk_fail(PAPIKIT_ENOSUPP, "%s cannot overflow: the signal would cause more of them",
                       event->name);
    /* Without perf_event, a processor-time timer can stand in for a clock, but for nothing else. */
    bool can_signal = counter->source != PAPIKIT_SOURCE_RUSAGE || pk_is_clock(event);
    if (counter->quality != PAPIKIT_QUALITY_EXACT || !can_signal)
        return pk_fail(PAPIKIT_ENOSUPP, "%s cannot overflow: its source here is %s", event->name,
                       papikit_source_name(counter->source));
    return PAPIKIT_OK;
}

/* With a shorter period, the handler's own work would overflow the event again. */
static int64_t shortest_period(const pk_counter *counter) {
    if (pk_is_clock(counter->event))
        return 50000;
    return counter->hardware ? 10000 : 2;
}

static int64_t default_period(const pk_counter *counter) {
    if (counter->source == PAPIKIT_SOURCE_RUSAGE)
        return 4000000; /* A timer fires only on the scheduler's tick, commonly at 250 Hz. */
    bool is_frequent = pk_is_clock(counter->event) || counter->hardware;
    return is_frequent ? 1000003 : 16;
}

/* Fills in the defaults, and checks the limits. */
static int32_t complete_options(papikit_hotspots_options *options, const pk_counter *counter) {
    if (!options->period)
        options->period = default_period(counter);
    if (!options->capacity)
        options->capacity = DEFAULT_CAPACITY;
    if (options->period < shortest_period(counter))
        return pk_fail(PAPIKIT_EINVAL, "the period for %s must be at least %lld",
                       counter->event->name, (long long)shortest_period(counter));
    if (options->capacity > MAX_CAPACITY)
        return pk_fail(PAPIKIT_ELIMIT, "hotspots hold at most %d samples", MAX_CAPACITY);
    return PAPIKIT_OK;
}

/* Returns whether the signal was blocked before. */
static bool mask_signal(int how) {
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPROF);
    pthread_sigmask(how, &signals, &before);
    return sigismember(&before, SIGPROF) == 1;
}

static void end_session(struct session *session) {
    if (session->descriptor >= 0)
        close(session->descriptor);
    if (session->was_blocked)
        mask_signal(SIG_BLOCK);
    pk_lock(PK_LOCK_SIGNAL);
    session->thread = 0;
    if (--session_count == 0)
        sigaction(SIGPROF, &previous_handler, NULL);
    pk_unlock(PK_LOCK_SIGNAL);
}

static struct session *begin_session(void) {
    struct sigaction handler = {.sa_sigaction = on_overflow,
                                .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    pk_lock(PK_LOCK_SIGNAL);
    struct session *session = session_of(0);
    if (session) {
        session->descriptor = -1;
        session->signals = 0;
        session->thread = thread_id();
        if (session_count++ == 0)
            sigaction(SIGPROF, &handler, &previous_handler);
    }
    pk_unlock(PK_LOCK_SIGNAL);
    return session;
}

int32_t papikit_hotspots_start(const char *event, const papikit_hotspots_options *given) {
    if (session_of(thread_id()))
        return pk_fail(PAPIKIT_EISRUN, "this thread is recording hotspots already");
    papikit_hotspots_options options;
    pk_counter counter;
    int32_t status = pk_struct_in(&options, sizeof options, given);
    if (status)
        return status;
    status = choose_counter(event ? event : "TASK_CLOCK", &counter);
    if (status)
        return status;
    status = complete_options(&options, &counter);
    if (status)
        return status;
    uintptr_t *addresses = malloc(options.capacity * sizeof *addresses);
    if (!addresses)
        return pk_out_of_memory();
    /* Touch the buffer now, or the handler's writes would count as the program's page faults. */
    explicit_bzero(addresses, options.capacity * sizeof *addresses);
    struct session *session = begin_session();
    if (!session) {
        free(addresses);
        return pk_fail(PAPIKIT_ELIMIT, "at most %zu threads can record hotspots at once",
                       PK_COUNT(sessions));
    }
    session->options = options;
    session->counter = counter;
    session->addresses = addresses;
    session->was_blocked = mask_signal(SIG_UNBLOCK);
    session->began_ns = papikit_real_ns();
    status = arm_session(session);
    if (status) {
        end_session(session);
        free(addresses);
    }
    return status;
}

int32_t pk_hotspots_finish(pk_recording *recording) {
    struct session *session = session_of(thread_id());
    if (!session)
        return pk_fail(PAPIKIT_ENOTRUN, "this thread is not recording hotspots");
    pk_reading total = {0};
    bool lost = false;
    if (session->descriptor < 0) {
        timer_delete(session->timer);
        total.count = papikit_thread_cpu_ns() - session->began_cpu_ns;
    } else if (ioctl(session->descriptor, PERF_EVENT_IOC_DISABLE, 0) != 0 ||
               read(session->descriptor, &total, sizeof total) != sizeof total) {
        session->descriptor = -1;
        lost = true;
    }
    int64_t signals = (int64_t)session->signals, due = total.count / session->options.period;
    size_t kept =
        session->signals < session->options.capacity ? session->signals : session->options.capacity;
    *recording = (pk_recording){.counter = session->counter,
                                .total = total,
                                .period = session->options.period,
                                .lost = (due > signals ? due : signals) - (int64_t)kept,
                                .elapsed_ns = papikit_real_ns() - session->began_ns,
                                .addresses = session->addresses,
                                .count = kept,
                                .symbolizer = session->options.symbolizer,
                                .context = session->options.context};
    end_session(session);
    if (!lost)
        return PAPIKIT_OK;
    free(recording->addresses);
    recording->addresses = NULL;
    return pk_fail_lost();
}

static void hotspots_thread_exits(void) {
    /* A first search of the table faults in its pages, which running sets would count. */
    if (!session_count)
        return;
    pk_recording recording;
    if (session_of(thread_id()) && pk_hotspots_finish(&recording) == PAPIKIT_OK)
        free(recording.addresses);
}

static void hotspots_forked(void) {
    for (size_t i = 0; session_count && i < PK_COUNT(sessions); i++) {
        sessions[i].was_blocked = false;
        if (sessions[i].thread)
            end_session(&sessions[i]);
    }
}

PK_AT_LOAD void register_hotspots_handlers(void) {
    pk_register_handlers(PK_PART_HOTSPOTS, (pk_handlers){.thread_exits = hotspots_thread_exits,
                                                         .forked = hotspots_forked});
}
