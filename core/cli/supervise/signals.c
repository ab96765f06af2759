/* Forwarding signals to the program, and ending as it did. */
#include "supervise.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* A scheduler signals a job's processes one by one, so the sentinel may get its signal after we
 * do. We wait this long before we forward one. */
enum { GRACE_NS = 10000000 };

/* What we were started with, which the program gets back. */
static struct {
    sigset_t mask;
    struct sigaction on_child;
} inherited;

static int signals = -1;

/* The signals that are still within GRACE_NS, oldest first. */
static signal_batch waiting;

void catch_signals(void) {
    sigset_t all;
    sigfillset(&all);
    signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        die("cannot watch for signals: %s", strerror(errno));
    sigprocmask(SIG_BLOCK, &all, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
}

void restore_signals(void) {
    sigaction(SIGCHLD, &inherited.on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
}

int signal_descriptor(void) {
    return signals;
}

static bool is_among(int number, const int *numbers) {
    while (*numbers && *numbers != number)
        numbers++;
    return *numbers;
}

#define IS_ONE_OF(number, ...) is_among(number, (const int[]){__VA_ARGS__, 0})

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Such as SIGPIPE for a write of ours, and SIGCHLD for a child's end. */
static bool is_internal(const received_signal *signal) {
    return signal->sender == getpid() || is_sentinel(signal->sender) ||
           (signal->number == SIGCHLD && signal->code > 0);
}

static bool needs_forwarding(const received_signal *signal, pid_t program) {
    return !signal->is_shared && !is_internal(signal) && signal->sender != program;
}

static bool any_needs_forwarding(const signal_batch *batch, pid_t program) {
    for (size_t i = 0; i < batch->count; i++)
        if (needs_forwarding(&batch->items[i], program))
            return true;
    return false;
}

/* Real-time signals queue, so each of the sentinel's stands for one of ours, however much later we
 * read it. Several of any other kind may arrive as one. */
static void compare_with_sentinel(signal_batch *ours) {
    static size_t unmatched[NSIG];
    bool sentinel_got[NSIG] = {0};
    signal_batch theirs;
    do {
        theirs = ask_sentinel();
        for (size_t i = 0; i < theirs.count; i++) {
            int number = theirs.items[i].number;
            sentinel_got[number] = number < SIGRTMIN && theirs.items[i].sender != getpid();
            unmatched[number] += number >= SIGRTMIN;
        }
    } while (theirs.count == COUNT(theirs.items));
    read_signals(signals, ours); /* The sentinel may have had more than we have read. */
    for (received_signal *own = ours->items; own < ours->items + ours->count; own++) {
        if (own->is_shared)
            continue;
        own->is_shared = sentinel_got[own->number] || unmatched[own->number];
        unmatched[own->number] -= unmatched[own->number] > 0;
    }
}

static void forward(const received_signal *signal, pid_t program) {
    /* A program such as `timeout` calls setpgid(0, 0). Run directly it would already have led this
     * group, so a signal to the group must still reach it. */
    bool has_left_group = getpgrp() == getpid() && getpgid(program) == program;
    if (signal->is_shared && has_left_group && signal->sender != program)
        kill(-program, signal->number);
    else if (needs_forwarding(signal, program) && signal->code == SI_QUEUE)
        sigqueue(program, signal->number, signal->value);
    else if (needs_forwarding(signal, program))
        kill(program, signal->number);
}

bool forward_signals(pid_t program) {
    int64_t compared_ns = papikit_real_ns();
    read_signals(signals, &waiting);
    if (any_needs_forwarding(&waiting, -1))
        compare_with_sentinel(&waiting);
    bool told_to_end = false;
    size_t kept = 0;
    for (size_t i = 0; i < waiting.count; i++) {
        const received_signal *signal = &waiting.items[i];
        told_to_end |= IS_ONE_OF(signal->number, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGXCPU) &&
                       !is_ignored(signal->number);
        if (needs_forwarding(signal, program) && compared_ns < signal->received_ns + GRACE_NS)
            waiting.items[kept++] = *signal;
        else
            forward(signal, program);
    }
    waiting.count = kept;
    return told_to_end;
}

int ms_until_signal_is_due(void) {
    return waiting.count ? ms_until(waiting.items[0].received_ns + GRACE_NS) : -1;
}

void follow_into_stop(pid_t program, int number) {
    read_signals(signals, &waiting);
    for (size_t i = 0; i < waiting.count; i++)
        if (waiting.items[i].number == SIGCONT && !is_internal(&waiting.items[i]))
            return;
    stop_with(program, number);
}

bool obey_signals(void) {
    bool told_to_end = false;
    waiting.count = 0;
    for (signal_batch batch = {0}; read_signals(signals, &batch); batch.count = 0) {
        for (const received_signal *signal = batch.items; signal < batch.items + batch.count;
             signal++) {
            int number = signal->number;
            if (is_internal(signal) || is_ignored(number))
                continue;
            if (IS_ONE_OF(number, SIGTSTP, SIGTTIN, SIGTTOU))
                stop_with(0, number);
            else
                told_to_end |= !IS_ONE_OF(number, SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGUSR1,
                                          SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ);
        }
    }
    return told_to_end;
}

void ignore_signals(void) {
    for (signal_batch batch = {0}; read_signals(signals, &batch);)
        batch.count = 0;
}

void end_as(int status) {
    stop_watchdog(); /* Death by a signal runs no exit handlers. */
    if (WIFSIGNALED(status)) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        remove_run_folder();
        prctl(PR_SET_DUMPABLE, 0); /* The core dump worth having is the program's. */
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
        raise(WTERMSIG(status));
    }
    exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static int failed_status;

static void end_as_program_did(void) {
    end_as(failed_status);
}

void keep_failed_status(int status) {
    if (!status || (failed_status && !WIFSIGNALED(status)))
        return;
    failed_status = status;
    before_dying = end_as_program_did;
}
