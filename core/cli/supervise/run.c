/* One run: starting the program or attaching to it, and waiting for its end. */
#include "../../count/out_of_scope.h"
#include "../../os/family.h"
#include "../../result/notes.h"
#include "../../source/source.h"
#include "../simulate/simulate.h"
#include "supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void prepare_to_supervise(void) {
    note_inherited_descriptors();
    catch_signals();
    /* As the orphans' parent we get their rusage, and can tell if any outlive the run. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static _Noreturn void become_program(const session *self, pid_t supervisor, int errors) {
    char **command = self->options->command;
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* A SIGKILL for us is meant for the program. */
    restore_signals();
    restore_descriptor_limit();
    expect_allocations_of_self();
    for (size_t i = 0; !self->options->pid && i < self->environment.count; i++)
        putenv(self->environment.variables[i]);
    if (self->options->simulate)
        command = under_simulator(command);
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
    start_sentinel(signal_descriptor(), self->options->command);
    if (child > 0 && read(ends[0], &error, sizeof error) > 0)
        waitpid(child, NULL, 0);
    close(ends[0]);
    if (!error)
        return child;
    *failure = W_EXITCODE(explain_failed_exec(program, error), 0);
    return 0;
}

typedef struct run_state {
    pid_t child, attached;
    bool ended, may_use_mpi, ignored_sigchld;
    int64_t next_look_ns; /* for a descendant that ignores SIGCHLD */
    struct rusage usage;
    int attached_status; /* as from wait, or ENDING_UNKNOWN */
    memory_use memory;
    papikit_result *last_reading;
    pk_out_of_scope *out_of_scope; /* the children that --pid leaves out */
    series *intervals;
} run_state;

/* A child that has ended or stopped, or 0. It is not reaped yet, so /proc still has it. */
static pid_t next_changed_child(void) {
    siginfo_t child = {0};
    waitid(P_ALL, 0, &child, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    return child.si_pid;
}

static void take_signals(const session *self, run_state *state, outcome *result) {
    if (self->driverless)
        ignore_signals();
    else
        result->interrupted |= state->child ? forward_signals(state->child) : obey_signals();
    state->ended |= !state->child && result->interrupted;
    if (self->options->simulate)
        pass_on_parents_death(state->child);
    int status;
    struct rusage usage;
    for (pid_t changed; (changed = next_changed_child());) {
        state->ignored_sigchld |= pk_ignores_signal(changed, SIGCHLD);
        if (wait4(changed, &status, WNOHANG | WUNTRACED, &usage) <= 0 || changed != state->child)
            continue;
        if (WIFSTOPPED(status)) {
            follow_into_stop(changed,
                             WSTOPSIG(status)); /* so that a shell takes the terminal back */
            continue;
        }
        result->status = status;
        state->usage = usage;
        state->ended = true;
        state->child = 0;
    }
}

static papikit_result *counts_of(papikit_set set) {
    papikit_result *counts;
    must(papikit_set_result(set, &counts));
    return counts;
}

/* rusage can read another process only while it exists, so we keep the latest reading. */
static void save_reading(papikit_set totals, run_state *state) {
    int64_t counts[384];
    papikit_result *reading = counts_of(totals);
    if (papikit_set_read(totals, counts, COUNT(counts)) != PAPIKIT_OK) {
        papikit_result_free(reading);
        return;
    }
    papikit_result_free(state->last_reading);
    state->last_reading = reading;
}

/* Such a process must outlive its children for their work to be lost, so a look now and then finds
 * any that matters. Looking takes at most a hundredth of the time. */
static void look_for_ignored_sigchld(pid_t root, run_state *state) {
    int64_t began_ns = papikit_real_ns(), cpu_ns = papikit_thread_cpu_ns();
    if (state->ignored_sigchld || began_ns < state->next_look_ns)
        return;
    pk_ids family = {0};
    pk_list_descendants(&family, root);
    for (size_t i = 0; i < family.count; i++)
        state->ignored_sigchld |= pk_ignores_signal(family.ids[i], SIGCHLD);
    free(family.ids);
    state->next_look_ns = began_ns + 100 * (papikit_thread_cpu_ns() - cpu_ns);
}

static void serve_program(const session *self, pid_t root, run_state *state, outcome *result) {
    int exit_status;
    int held = follower_serve(self->follower, root, &exit_status);
    if (held < 0)
        return;
    if (self->options->memory && !state->memory.is_known)
        state->memory = memory_of(root);
    if (!self->driverless) {
        close(held);
        return;
    }
    result->held_process = held;
    state->attached_status = W_EXITCODE(exit_status & 0xff, 0);
}

/* Of two timeouts for poll(), in which -1 is none. */
static int sooner(int first_ms, int second_ms) {
    return (unsigned)first_ms < (unsigned)second_ms ? first_ms : second_ms;
}

static void wait_for_end(const session *self, run_state *state, outcome *result) {
    enum { SIGNALS, THREADS, EXECS, ATTACHED };
    pid_t root = state->attached ? state->attached : state->child;
    struct pollfd sources[] = {
        [SIGNALS] = {signal_descriptor(), POLLIN, 0},
        [THREADS] = {follower_descriptor(self->follower), POLLIN, 0},
        [EXECS] = {exec_log_descriptor(self->totals), POLLIN, 0},
        [ATTACHED] = {state->attached ? (int)syscall(SYS_pidfd_open, root, 0) : -1, POLLIN, 0}};
    bool lacks_pidfd = state->attached && sources[ATTACHED].fd < 0;
    bool uses_rusage = counts_through(self->totals, PAPIKIT_SOURCE_RUSAGE);
    while (!state->ended) {
        if (uses_rusage && state->attached)
            save_reading(self->totals, state);
        bool must_poll =
            lacks_pidfd || uses_rusage || pk_out_of_scope_has_children(state->out_of_scope);
        int timeout_ms = sooner(must_poll ? 50 : -1, ms_until_interval_ends(state->intervals));
        timeout_ms = sooner(timeout_ms, ms_until_signal_is_due());
        poll(sources, COUNT(sources), sooner(timeout_ms, state->may_use_mpi ? 10 : -1));
        if (state->may_use_mpi && descendant_has_loaded_mpi()) {
            result->used_mpi = true;
            state->may_use_mpi = false;
        }
        poll_children_left_out(state->out_of_scope);
        if (uses_rusage)
            look_for_ignored_sigchld(root, state);
        if (sources[EXECS].revents)
            drain_exec_log(self->totals);
        if (sources[THREADS].revents)
            serve_program(self, root, state, result);
        bool is_gone =
            sources[ATTACHED].revents || (lacks_pidfd && kill(root, 0) != 0 && errno == ESRCH);
        if (is_gone)
            state->attached_status = ending_of_attached(root, sources[ATTACHED].fd);
        state->ended = is_gone || result->held_process >= 0;
        if (sources[SIGNALS].revents || ms_until_signal_is_due() == 0)
            take_signals(self, state, result);
        if (!state->ended)
            end_interval_if_due(state->intervals);
    }
    if (sources[ATTACHED].fd >= 0)
        close(sources[ATTACHED].fd);
}

static bool has_children(void) {
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Helpers that end with the program, such as multiprocessing's resource tracker, take long enough
 * over it under the simulator to be missed. */
static void wait_for_stragglers(const session *self, run_state *state, outcome *result) {
    const int64_t idle_limit_ns = 250000000, limit_ns = 10000000000;
    int64_t began = papikit_real_ns(), last_busy = began, now = began;
    while (has_children() && !result->interrupted && now - last_busy < idle_limit_ns &&
           now - began < limit_ns) {
        poll(&(struct pollfd){signal_descriptor(), POLLIN, 0}, 1, 10);
        take_signals(self, state, result);
        now = papikit_real_ns();
        last_busy = simulation_is_busy() ? now : last_busy;
    }
}

static pk_node *final_counts(const session *self, run_state *state, bool lost) {
    if (!lost || !state->last_reading) {
        papikit_result_free(state->last_reading);
        return counts_of(self->totals);
    }
    pk_lower_quality(state->last_reading, PAPIKIT_SOURCE_RUSAGE, PAPIKIT_QUALITY_ESTIMATED,
                     "it was last read up to 50 ms before the process ended");
    return state->last_reading;
}

static void add_identity(pk_node *whole, const session *self, int64_t pid) {
    pk_facts *facts = pk_edit_facts(whole);
    whole->pid = pid;
    PK_EACH (const char *, word, self->command_line)
        PK_PUSH(pk_arena_of(whole), &facts->command, const char *, pk_name(whole, *word));
    if (!self->options->pid)
        record_variable_count(whole, &self->environment);
    if (self->job.rank < 0)
        return;
    pk_set_job(whole, &self->job);
    if (pk_has_other_ranks(&self->job) && !*self->job.name)
        pk_add_note(whole, PK_NOTE_JOB_UNNAMED,
                    "the launcher did not name the job, so its ranks are not gathered: set "
                    "a name of the job's own in " PK_JOB_VARIABLE);
}

static void add_outcome(pk_node *whole, const session *self, run_state *state, int status) {
    const struct rusage *usage = state->attached ? NULL : &state->usage;
    if (self->options->memory && state->attached && !state->memory.is_known)
        state->memory = memory_of(state->attached);
    if (self->options->memory)
        add_memory(whole, state->memory, usage);
    if (self->options->rusage)
        add_rusage(whole, usage);
    if (self->options->simulate && (self->options->memory || self->options->rusage))
        pk_add_note(whole, PK_NOTE_USAGE_SIMULATED,
                    "the figures for memory and resources include the simulator's own");
    if (self->driverless)
        pk_add_note(whole, PK_NOTE_LOADING_MISSED,
                    "under -s, counting begins once the program is loaded: to count its loading "
                    "too, run it under the command");
    add_ending(whole, self, state->attached ? state->attached_status : status);
    if (!state->attached && waitpid(-1, NULL, WNOHANG) == 0)
        pk_add_note(whole, PK_NOTE_OUTLIVED,
                    "processes outlived the program, and are counted only up to its end");
}

/* The program that started us is waiting to read its variables. */
static void release_program(const run_environment *environment) {
    for (size_t i = 0; i < environment->count; i++)
        fwrite(environment->variables[i], strlen(environment->variables[i]) + 1, 1, stdout);
    if (!freopen("/dev/null", "w", stdout))
        die("cannot open /dev/null: %s", strerror(errno));
}

outcome run_of_killed_command(const session *self) {
    outcome result = {.status = W_EXITCODE(0, SIGKILL), .held_process = -1};
    pk_node *whole = allocated(pk_begin_result(PAPIKIT_SCOPE_COMMAND));
    add_identity(whole, self, PK_ABSENT);
    add_ending(whole, self, result.status);
    const char *reason = "the command was killed with the program, and its counters were lost";
    papikit_value value = {.size = sizeof value};
    for (uint64_t i = 0; papikit_set_value(self->totals, i, &value) == PAPIKIT_OK; i++) {
        value.quality = PAPIKIT_QUALITY_NOT_COUNTED;
        value.reason = reason;
        value.count = PAPIKIT_NOT_COUNTED;
        pk_value lost = pk_value_from(&value, NULL);
        pk_add_value(whole, &lost);
    }
    pk_record_gap(whole, (pk_gap){"reading", PK_TOUCHES_TOTALS, .reason = reason, .count = 1});
    add_regions(whole, self->environment.folder);
    must(pk_finish_result(whole, &result.result));
    return result;
}

outcome run_once(const session *self, long number) {
    outcome result = {.held_process = -1};
    run_state state = {.attached = (pid_t)self->options->pid,
                       .attached_status = ENDING_UNKNOWN,
                       .may_use_mpi = number == 1 && repeats_a_rank(self)};
    if (self->options->simulate)
        prepare_simulation();
    restart_allocations();
    expect_papi_hl();
    state.out_of_scope = watch_children_left_out(self);
    /* The sampler gets its locked memory first, since the counters can do without theirs. */
    sampling stacks = start_hotspots(self->options);
    must(papikit_set_start(self->totals));
    state.intervals = start_series(self);
    if (self->driverless)
        release_program(&self->environment);
    else if (state.attached)
        follower_adopt_threads(self->follower, state.attached);
    pid_t pid = state.attached;
    if (self->options->command[0]) {
        state.child = launch(self, &result.status);
        if (!state.child) {
            stop_sentinel();
            pk_out_of_scope_free(state.out_of_scope);
            finish_hotspots(&stacks, NULL);
            finish_series(state.intervals, NULL);
            return result;
        }
        pid = pid ? pid : state.child;
    }
    if (number == self->options->repeat)
        release_inherited_descriptors(self->options);
    wait_for_end(self, &state, &result);
    keep_failed_status(result.status);
    if (self->options->simulate)
        wait_for_stragglers(self, &state, &result);
    bool lost = papikit_set_stop(self->totals, NULL, 0);
    stop_hotspots(&stacks);
    stop_sentinel();

    pk_node *whole = final_counts(self, &state, lost);
    if (state.ignored_sigchld)
        pk_lower_quality(whole, PAPIKIT_SOURCE_RUSAGE, PAPIKIT_QUALITY_ESTIMATED,
                         PK_SIGCHLD_IGNORED);
    check_for_privilege(whole, self, &state.usage);
    note_children_left_out(whole, state.out_of_scope);
    add_identity(whole, self, pid);
    add_outcome(whole, self, &state, result.status);
    follower_report(self->follower, whole, self->job.rank < 0 ? 0 : self->job.rank,
                    threads_in_exec_log(self));
    if (self->options->simulate && self->options->per_thread)
        add_simulated_threads(whole);
    report_allocations(whole);
    add_regions(whole, self->environment.folder);
    add_papi_hl_regions(whole, self, pid);
    if (self->options->simulate)
        finish_simulation(whole);
    finish_series(state.intervals, whole);
    finish_hotspots(&stacks, whole);
    must(pk_finish_result(whole, &result.result));
    return result;
}
