/* One run: starting the program or attaching to it, passing signals on, and waiting for its end. */
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* What we were started with, which the program gets back. */
static struct {
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptors;
} inherited;

static int signals = -1;

void prepare_to_supervise(void) {
    static const int watched[] = {SIGCHLD, SIGINT,  SIGQUIT, SIGTERM, SIGHUP,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(watched); i++)
        sigaddset(&set, watched[i]);
    signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        die("cannot watch for signals: %s", strerror(errno));
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
    getrlimit(RLIMIT_NOFILE, &inherited.descriptors);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){inherited.descriptors.rlim_max, inherited.descriptors.rlim_max});
    /* Orphans come to us, so that rusage has them, and so that we can tell if any outlive the run.
     */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void end_as(int status) {
    if (WIFSIGNALED(status)) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        remove_scratch();
        prctl(PR_SET_DUMPABLE, 0); /* The core dump worth having is the program's. */
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
        raise(WTERMSIG(status));
    }
    exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static _Noreturn void become_program(const session *self, pid_t supervisor, int errors) {
    char **command = self->options->command;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* Whoever kills us outright means the program. */
    sigaction(SIGCHLD, &inherited.on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    setrlimit(RLIMIT_NOFILE, &inherited.descriptors);
    for (size_t i = 0; !self->options->pid && i < self->setting->count; i++)
        putenv(self->setting->variables[i]);
    if (self->options->simulate)
        command = under_simulator(command, self->setting->simulation);
    if (getppid() == supervisor)
        execvp(command[0], command);
    int error = errno;
    _exit(write(errors, &error, sizeof error) < 0);
}

/* Returns the program's pid, or 0 with the exit status in `failure`. */
static pid_t launch(const session *self, int *failure) {
    const char *program = self->options->command[0];
    int ends[2], error = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        die("cannot start %s: %s", program, strerror(errno));
    pid_t supervisor = getpid(), child = fork();
    if (child == 0)
        become_program(self, supervisor, ends[1]);
    error = child < 0 ? errno : error;
    close(ends[1]);
    if (child > 0 && read(ends[0], &error, sizeof error) > 0)
        waitpid(child, NULL, 0);
    close(ends[0]);
    if (!error)
        return child;
    *failure = W_EXITCODE(explain_failed_exec(program, error), 0);
    return 0;
}

typedef struct watch {
    pid_t child, attached;
    bool ended;
    struct rusage usage;
    json_t *memory, *last_look;
} watch;

static void take_signals(const session *self, watch *seen, outcome *result) {
    struct signalfd_siginfo signal;
    while (read(signals, &signal, sizeof signal) == sizeof signal) {
        int number = (int)signal.ssi_signo;
        if (number == SIGCHLD || self->driverless)
            continue;
        struct sigaction action;
        bool ignored = sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
        result->interrupted |=
            !ignored && number != SIGUSR1 && number != SIGUSR2 && number != SIGALRM;
        /* What the terminal sends has reached the program already, except a hang-up, which goes
         * to the session's leader alone. */
        bool shared = signal.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT ||
                                                       (number == SIGHUP && getsid(0) != getpid()));
        if (seen->child && !shared && (pid_t)signal.ssi_pid != seen->child)
            kill(seen->child, number);
        seen->ended |= !seen->child && result->interrupted;
    }
    int status;
    struct rusage usage;
    for (pid_t reaped; (reaped = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        if (reaped == seen->child) {
            result->status = status;
            seen->usage = usage;
            seen->ended = true;
            seen->child = 0;
        }
    }
}

static json_t *counts_of(papikit_set set) {
    papikit_result *counts;
    must(papikit_set_result(set, &counts));
    json_t *document = json_of_result(counts);
    papikit_result_free(counts);
    return document;
}

static bool counts_through_rusage(papikit_set set) {
    papikit_value value = {.size = sizeof value};
    for (uint64_t i = 0; papikit_set_value(set, i, &value) == PAPIKIT_OK; i++)
        if (value.source == PAPIKIT_SOURCE_RUSAGE)
            return true;
    return false;
}

/* rusage can read another process only while it exists, so we keep the latest reading. */
static void take_a_look(papikit_set totals, watch *seen) {
    int64_t counts[384];
    json_t *look = counts_of(totals);
    if (papikit_set_read(totals, counts, COUNT(counts)) == PAPIKIT_OK) {
        json_decref(seen->last_look);
        seen->last_look = json_incref(look);
    }
    json_decref(look);
}

static void wait_for_end(const session *self, watch *seen, outcome *result) {
    enum { SIGNALS, THREADS, DUMPS, ATTACHED };
    pid_t root = seen->attached ? seen->attached : seen->child;
    struct pollfd sources[] = {
        [SIGNALS] = {signals, POLLIN, 0},
        [THREADS] = {follower_descriptor(self->follower), POLLIN, 0},
        [DUMPS] = {self->dumps, POLLIN, 0},
        [ATTACHED] = {seen->attached ? (int)syscall(SYS_pidfd_open, root, 0) : -1, POLLIN, 0}};
    bool must_look = seen->attached && sources[ATTACHED].fd < 0;
    bool must_read = seen->attached && counts_through_rusage(self->totals);
    while (!seen->ended) {
        if (must_read)
            take_a_look(self->totals, seen);
        poll(sources, COUNT(sources), must_look || must_read ? 50 : -1);
        if (sources[DUMPS].revents)
            keep_dumps(self->dumps, self->setting->simulation);
        int held = sources[THREADS].revents ? follower_serve(self->follower, root) : -1;
        if (held >= 0 && self->options->memory && !seen->memory)
            seen->memory = memory_of(root);
        if (held >= 0 && self->driverless)
            result->held_process = held;
        else if (held >= 0)
            close(held);
        seen->ended = result->held_process >= 0 || sources[ATTACHED].revents ||
                      (must_look && kill(root, 0) != 0 && errno == ESRCH);
        if (sources[SIGNALS].revents)
            take_signals(self, seen, result);
    }
    if (sources[ATTACHED].fd >= 0)
        close(sources[ATTACHED].fd);
}

static void add_ending(json_t *document, const session *self, const watch *seen, int status) {
    const run_options *options = self->options;
    json_t *memory = seen->memory || !options->memory || !seen->attached
                         ? seen->memory
                         : memory_of(seen->attached);
    if (options->memory && !memory) {
        add_note(document, "%s: the rest is read through preloading, as the program exits",
                 seen->attached ? "memory is not known" : "only peak resident memory is known");
        if (!seen->attached)
            memory = json_pack("{sI}", "peak_resident_kib", (json_int_t)seen->usage.ru_maxrss);
    }
    json_int_t largest = seen->usage.ru_maxrss;
    if (seen->memory &&
        largest > json_integer_value(json_object_get(memory, "peak_resident_kib")) * 5 / 4 + 8192) {
        json_object_set_new(memory, "peak_resident_kib", json_integer(largest));
        add_note(document, "peak resident memory is the largest process's; the other memory "
                           "figures are the first process's");
    }
    if (memory)
        json_object_set_new(document, "memory", memory);
    if (options->rusage && seen->attached)
        add_note(document, "there are no getrusage figures: they go only to a program's parent");
    if (seen->attached)
        return;
    if (options->rusage)
        json_object_set_new(document, "rusage", rusage_json(&seen->usage));
    json_object_set_new(document, WIFSIGNALED(status) ? "signal" : "exit_status",
                        json_integer(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status)));
    char *who = self->rank < 0 ? text_of("the program") : text_of("rank %ld", self->rank);
    if (WIFSIGNALED(status))
        add_note(document, "%s was killed by signal %d (%s)", who, WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    if (waitpid(-1, NULL, WNOHANG) == 0)
        add_note(document, "processes outlived %s, and are counted only up to its end", who);
    free(who);
}

static int64_t nanoseconds(struct timeval time) {
    return time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

/* The kernel takes the counters off a program that gains privilege, and says nothing. If that
 * happened to a descendant, it shows as processor time that the counters did not see. */
static void check_for_privilege(json_t *document, const session *self, const watch *seen) {
    int64_t watched = PAPIKIT_NOT_COUNTED;
    if (self->witness)
        papikit_set_stop(self->witness, &watched, 1);
    int64_t used = nanoseconds(seen->usage.ru_utime) + nanoseconds(seen->usage.ru_stime);
    if (self->privileged || (watched >= 0 && used > 4 * watched + 10000000))
        downgrade(
            document, "perf", PAPIKIT_QUALITY_NOT_COUNTED,
            "the kernel stops counting a program that is set-user-id, set-group-id, has "
            "capabilities or cannot be read: run as its owner, or set PAPIKIT_SOURCES=rusage");
}

/* The program that started us is waiting for its settings. */
static void release_program(const setting *variables) {
    for (size_t i = 0; i < variables->count; i++)
        fwrite(variables->variables[i], strlen(variables->variables[i]) + 1, 1, stdout);
    if (!freopen("/dev/null", "w", stdout) || !freopen("/dev/null", "r", stdin))
        die("cannot open /dev/null: %s", strerror(errno));
}

outcome run_once(const session *self) {
    outcome result = {.held_process = -1};
    watch seen = {.attached = (pid_t)self->options->pid};
    if (self->witness)
        must(papikit_set_start(self->witness));
    must(papikit_set_start(self->totals));
    if (self->driverless)
        release_program(self->setting);
    else if (seen.attached)
        follower_adopt_threads(self->follower, seen.attached);
    pid_t pid = seen.attached;
    if (self->options->command[0]) {
        seen.child = launch(self, &result.status);
        if (!seen.child)
            return result;
        pid = pid ? pid : seen.child;
    }
    wait_for_end(self, &seen, &result);
    bool lost = papikit_set_stop(self->totals, NULL, 0);

    result.document =
        lost && seen.last_look ? json_incref(seen.last_look) : counts_of(self->totals);
    if (lost && seen.last_look)
        downgrade(result.document, "rusage", PAPIKIT_QUALITY_ESTIMATED,
                  "it was last read up to 50 ms before the process ended");
    json_decref(seen.last_look);
    check_for_privilege(result.document, self, &seen);
    json_object_set_new(result.document, "pid", json_integer(pid));
    add_identity(result.document, self);
    add_ending(result.document, self, &seen, result.status);
    follower_report(self->follower, result.document, self->rank < 0 ? 0 : self->rank);
    add_coverage_note(result.document);
    add_regions(result.document, self->setting->scratch);
    if (self->options->simulate)
        finish_simulation(result.document, self, pid, lost);
    return result;
}
