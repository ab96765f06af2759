/* The library's hotspots. In the scope `thread` each overflow sends a signal, which needs no other
 * thread and works with a plain timer too. The scope `process` uses a stack sampler. */
#include "../base/large_stack.h"
#include "profile.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEFAULT_CAPACITY = 1 << 18, MAX_CAPACITY = 1 << 27 };

/* The signal does not queue, so a slow handler loses samples rather than the process. The handler
 * finds its session by thread id, because reaching thread-local storage can allocate. */
static struct session {
    _Atomic pid_t thread;
    bool was_blocked, varies;
    pk_overflows overflows; /* if none is open, `timer` ticks instead */
    timer_t timer;
    papikit_hotspots_options options;
    pk_counter counter;
    int64_t began_ns, began_cpu_ns;
    pk_recording recording; /* what has been allocated for it */
    volatile size_t signals;
} sessions[256];

/* Changed only under PK_LOCK_SIGNAL. */
static atomic_size_t session_count;
static size_t signal_borrowers;
static int borrowed_signal;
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

static bool take_own_signal(struct session *session, const siginfo_t *info) {
    if (session->overflows.count)
        return info->si_code == POLL_IN && pk_take_overflow(&session->overflows, info->si_fd);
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
    int saved = errno;
    if (!session || !take_own_signal(session, info)) {
        call_previous_handler(number, info, context);
        return;
    }
#if defined(__x86_64__)
    uintptr_t address = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    uintptr_t address = ((ucontext_t *)context)->uc_mcontext.pc;
#endif
    if (session->signals < session->options.capacity) {
        session->recording.addresses[session->signals] = address;
        pk_copy_stack(&session->recording.stack_copies, context, session->signals);
    }
    session->signals++;
    if (session->options.callback)
        session->options.callback(session->options.context, address);
    errno = saved;
}

static bool start_cpu_timer(struct session *session) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = borrowed_signal};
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
    for (int attempt = 0; attempt < PK_FORMULA_ATTEMPTS; attempt++) {
        pk_formula formula;
        if (pk_event_formula(counter->event, attempt, &formula) && formula.count == 1 &&
            formula.terms[0].weight == 1 &&
            pk_start_overflows(&session->overflows, counter, formula.terms, session->options.period,
                               session->varies, borrowed_signal))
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
    if (!status)
        status = pk_check_profiled_event(event);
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
    if (counter->source == PAPIKIT_SOURCE_RUNTIME)
        return pk_fail(PAPIKIT_ENOSUPP,
                       "%s cannot overflow: use `papikit stat --hotspots=%s`, or in Python `trace`",
                       event->name, event->name);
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
    return is_frequent ? PK_USUAL_PERIOD : 17;
}

/* A callback, or a short period that was asked for, gets exactly that period. */
static bool period_may_vary(const papikit_hotspots_options *options) {
    return !options->callback && (!options->period || options->period >= 10000);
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
    sigaddset(&signals, borrowed_signal);
    pthread_sigmask(how, &signals, &before);
    return sigismember(&before, borrowed_signal) == 1;
}

static bool borrows_signal(const struct session *session) {
    return session->options.scope == PAPIKIT_SCOPE_THREAD && !session->recording.is_simulated;
}

/* An event whose descriptor the program closed goes on signalling until its ring is unmapped. A
 * signal that is still pending is taken now, while the handler is ours. */
static void end_signals(struct session *session) {
    bool is_blocked = mask_signal(SIG_BLOCK);
    pk_close_overflows(&session->overflows, false);
    mask_signal(SIG_UNBLOCK);
    if (is_blocked || session->was_blocked)
        mask_signal(SIG_BLOCK);
}

/* SIGURG is ignored by default, so it cannot kill a program that execs or resets its handlers. But
 * a program that handles it, as Go does, must not have its own merged with a pending one of ours.
 */
static int choose_signal(void) {
    struct sigaction action;
    sigaction(SIGURG, NULL, &action);
    return action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ? SIGURG : SIGPROF;
}

static void end_session(struct session *session) {
    if (borrows_signal(session) && session->thread == thread_id())
        end_signals(session);
    pk_lock(PK_LOCK_SIGNAL);
    if (borrows_signal(session) && --signal_borrowers == 0)
        sigaction(borrowed_signal, &previous_handler, NULL);
    session->thread = 0;
    session_count--;
    pk_unlock(PK_LOCK_SIGNAL);
}

static struct session *begin_session(const papikit_hotspots_options *options) {
    struct sigaction handler = {.sa_sigaction = on_overflow,
                                .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    pk_lock(PK_LOCK_SIGNAL);
    struct session *session = session_of(0);
    if (session) {
        session->overflows = (pk_overflows){0};
        session->varies = period_may_vary(options);
        session->was_blocked = false;
        session->options = *options;
        session->recording = (pk_recording){.is_simulated = pk_hotspots_are_simulated(),
                                            .symbolizer = options->symbolizer,
                                            .context = options->context};
        session->signals = 0;
        session->thread = thread_id();
        session_count++;
        if (borrows_signal(session) && signal_borrowers++ == 0) {
            borrowed_signal = choose_signal();
            sigaction(borrowed_signal, &handler, &previous_handler);
        }
    }
    pk_unlock(PK_LOCK_SIGNAL);
    return session;
}

void pk_free_recording(pk_recording *recording) {
    pk_free_simulated_hotspots(&recording->simulated);
    pk_stack_sampler_free(recording->sampler);
    pk_symbols_close(recording->symbols, &(bool){false});
    pk_stack_copies_close(&recording->stack_copies);
    free(recording->addresses);
}

static int32_t record_thread(struct session *session, const char *event) {
    int32_t status = choose_counter(event ? event : "TASK_CLOCK", &session->counter);
    if (!status)
        status = complete_options(&session->options, &session->counter);
    if (status)
        return status;
    pk_recording *recording = &session->recording;
    size_t capacity = session->options.capacity;
    recording->addresses = malloc(capacity * sizeof *recording->addresses);
    if (!recording->addresses || !pk_stack_copies_open(&recording->stack_copies, capacity))
        return pk_out_of_memory();
    /* Touch the buffer now, or the handler's writes would count as the program's page faults. */
    explicit_bzero(recording->addresses, capacity * sizeof *recording->addresses);
    session->was_blocked = mask_signal(SIG_UNBLOCK);
    session->began_ns = papikit_real_ns();
    return arm_session(session);
}

static int32_t record_process(struct session *session, const char *event) {
    papikit_hotspots_options *options = &session->options;
    if (options->callback)
        return pk_fail(PAPIKIT_ECOMBO, "the scope process sends no signals, so it has no callback");
    pk_sampling_plan plan = {.target.scope = PAPIKIT_SCOPE_PROCESS,
                             .period = options->period,
                             .varies = session->varies};
    int32_t status = pk_choose_sampled_event(&plan, event, PAPIKIT_DOMAIN_DEFAULT);
    if (!status)
        status = complete_options(options, &plan.counter);
    if (status)
        return status;
    if (!plan.period)
        plan.period = pk_usual_period(&plan);
    status = pk_stack_sampler_start(&plan, session->recording.symbols, options->symbolizer,
                                    options->context, &session->recording.sampler);
    session->began_ns = papikit_real_ns();
    return status;
}

static int32_t record_simulation(struct session *session, const char *event) {
    session->began_ns = papikit_real_ns();
    return pk_start_simulated_hotspots(&session->recording.simulated, event, &session->options);
}

int32_t papikit_hotspots_start(const char *event, const papikit_hotspots_options *given) {
    PK_NEED_LARGE_STACK(papikit_hotspots_start, event, given);
    if (session_of(thread_id()))
        return pk_fail(PAPIKIT_EISRUN, "this thread is recording hotspots already");
    papikit_hotspots_options options;
    int32_t status = pk_struct_in(&options, sizeof options, given);
    if (status)
        return status;
    if (!options.scope)
        options.scope = PAPIKIT_SCOPE_THREAD;
    if (options.scope != PAPIKIT_SCOPE_THREAD && options.scope != PAPIKIT_SCOPE_PROCESS)
        return pk_fail(PAPIKIT_EINVAL, "hotspots take the scope thread or process");
    struct session *session = begin_session(&options);
    if (!session)
        return pk_fail(PAPIKIT_ELIMIT, "at most %zu threads can record hotspots at once",
                       PK_COUNT(sessions));
    session->recording.symbols = pk_symbols_open();
    if (!session->recording.symbols)
        status = pk_out_of_memory();
    else if (session->recording.is_simulated)
        status = record_simulation(session, event);
    else
        status = (borrows_signal(session) ? record_thread : record_process)(session, event);
    if (status) {
        pk_recording unused = session->recording;
        end_session(session);
        pk_free_recording(&unused);
    }
    return status;
}

void pk_hotspots_leave_out_collector(void) {
    struct session *session = session_of(thread_id());
    if (session && session->recording.is_simulated)
        pk_this_thread()->recording_without_gc = &session->recording.simulated.recording;
}

static void stop_thread(struct session *session) {
    pk_reading total = {0};
    bool has_total = true;
    int64_t due;
    if (!session->overflows.count) {
        timer_delete(session->timer);
        total.count = papikit_thread_cpu_ns() - session->began_cpu_ns;
        due = total.count / session->options.period;
    } else {
        has_total = pk_stop_overflows(&session->overflows, &total, &due);
    }
    pk_recording *recording = &session->recording;
    size_t capacity = session->options.capacity;
    int64_t signals = (int64_t)session->signals;
    recording->period = session->options.period;
    recording->count = session->signals < capacity ? session->signals : capacity;
    recording->lost = (due > signals ? due : signals) - (int64_t)recording->count;
    recording->throttled = session->overflows.throttles;
    recording->total =
        pk_sampled_total(session->counter, has_total ? &total : NULL, recording->throttled);
}

int32_t pk_hotspots_finish(pk_recording *recording) {
    struct session *session = session_of(thread_id());
    if (!session)
        return pk_fail(PAPIKIT_ENOTRUN, "this thread is not recording hotspots");
    pk_recording *own = &session->recording;
    own->elapsed_ns = papikit_real_ns() - session->began_ns;
    int32_t status = PAPIKIT_OK;
    if (own->is_simulated)
        status = pk_stop_simulated_hotspots(&own->simulated);
    else if (own->sampler)
        own->total = pk_stack_sampler_stop(own->sampler);
    else
        stop_thread(session);
    *recording = *own;
    end_session(session);
    if (status)
        pk_free_recording(recording);
    return status;
}

static void hotspots_thread_exits(void) {
    /* A first search of the table faults in its pages, which running sets would count. */
    if (!session_count)
        return;
    pk_recording recording;
    if (session_of(thread_id()) && pk_hotspots_finish(&recording) == PAPIKIT_OK)
        pk_free_recording(&recording);
}

static void hotspots_forked(void) {
    for (size_t i = 0; session_count && i < PK_COUNT(sessions); i++) {
        struct session *session = &sessions[i];
        if (!session->thread)
            continue;
        pk_close_overflows(&session->overflows, true);
        if (session->recording.sampler)
            pk_stack_sampler_forked(session->recording.sampler);
        end_session(session);
    }
}

PK_AT_LOAD void register_hotspots_handlers(void) {
    pk_register_handlers(PK_PART_HOTSPOTS, (pk_handlers){.thread_exits = hotspots_thread_exits,
                                                         .forked = hotspots_forked});
}
