/* Adding up the work of the threads and processes that a measurement leaves out. Work is processor
 * time in nanoseconds, or instructions under the simulator, where the time is mostly its own. */
#include "out_of_scope.h"
#include "../base/lifecycle.h"
#include "../base/real_time.h"
#include "../result/notes.h"

#include "../os/tree_usage.h"
#include "../source/simulator/simulation.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Work below LEAST is a runtime's timer, or a pool that woke and slept again. THREAD_EXIT allows
 * for what a thread does after its destructors have run. */
enum { LEAST_NS = 5000000, THREAD_EXIT_NS = 300000 };
enum { LEAST_INSTRUCTIONS = 20000, THREAD_EXIT_INSTRUCTIONS = 20000 };

#define NOT_COUNTED ", which is not counted: use "

typedef struct known_thread {
    pid_t id;
    bool is_measured;
    int64_t began; /* its work when the watch began */
} known_thread;

/* What can be read without listing anything. */
typedef struct quick_work {
    int64_t own, threads, children;
} quick_work;

struct pk_out_of_scope {
    pk_target target;
    bool is_simulated;
    uint32_t first_new; /* the simulator's first record since the watch began */
    known_thread *threads;
    size_t thread_count, thread_capacity;
    pk_tree_usage family;
    bool had_descendants;
    int64_t process_began, children_began, family_began;
    int64_t departed; /* done by measured threads that have exited */
    quick_work paused_at, excused;
    int64_t measured, by_threads, by_processes; /* as of the latest look */
};

static pid_t own_thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

static int64_t instructions_so_far(uint32_t scope, pid_t pid) {
    return pk_simulated_instructions(scope, pid, &(uint32_t){0});
}

/* -1 if the thread is gone. The clock's id is the one that pthread_getcpuclockid() would give. */
static int64_t work_of_thread(const pk_out_of_scope *self, pid_t thread) {
    if (self->is_simulated)
        return instructions_so_far(SIM_SCOPE_THREAD, thread);
    struct timespec time;
    if (pk_real_clock((clockid_t)(~(unsigned)thread << 3 | 6), &time) != 0)
        return -1;
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t work_of_process(const pk_out_of_scope *self) {
    return self->is_simulated ? instructions_so_far(SIM_SCOPE_PROCESS, self->target.pid)
                              : papikit_process_cpu_ns();
}

pk_thread_work pk_work_of_threads(bool simulated) {
    int64_t process =
        simulated ? instructions_so_far(SIM_SCOPE_PROCESS, 0) : papikit_process_cpu_ns();
    int64_t own = simulated ? instructions_so_far(SIM_SCOPE_THREAD, 0) : papikit_thread_cpu_ns();
    return (pk_thread_work){own, process - own};
}

/* The other scopes count whatever starts meanwhile, and leave out only what exists already. */
static bool leaves_out_newcomers(const pk_out_of_scope *self) {
    return self->target.scope == PAPIKIT_SCOPE_THREAD;
}

/* The simulator knows of every child. getrusage() has only those that were waited for, and `family`
 * has the rest. */
static int64_t work_of_children(pk_out_of_scope *self) {
    if (self->is_simulated) {
        uint32_t *first_new = leaves_out_newcomers(self) ? &(uint32_t){0} : &self->first_new;
        int64_t counted = pk_simulated_instructions(SIM_SCOPE_PROCESS, self->target.pid, first_new);
        return instructions_so_far(SIM_SCOPE_DESCENDANTS, self->target.pid) - counted;
    }
    struct rusage usage = {0};
    pk_real_usage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static known_thread *find_known_thread(const pk_out_of_scope *self, pid_t id) {
    for (size_t i = 0; i < self->thread_count; i++)
        if (self->threads[i].id == id)
            return &self->threads[i];
    return NULL;
}

static void add_known_thread(pk_out_of_scope *self, known_thread thread) {
    if (self->thread_count == self->thread_capacity) {
        size_t capacity = 2 * self->thread_capacity + 8;
        known_thread *threads = realloc(self->threads, capacity * sizeof *threads);
        if (!threads)
            return;
        self->threads = threads;
        self->thread_capacity = capacity;
    }
    self->threads[self->thread_count++] = thread;
}

/* Keeps the measured threads, adds all the others, and reads their work. */
static void snapshot_threads(pk_out_of_scope *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->thread_count; i++)
        if (self->threads[i].is_measured)
            self->threads[kept++] = self->threads[i];
    self->thread_count = kept;
    pk_ids present = {0};
    if (!pk_is_single_threaded())
        pk_append_threads(&present, 0);
    for (size_t i = 0; i < present.count; i++)
        if (!find_known_thread(self, present.ids[i]))
            add_known_thread(self, (known_thread){.id = present.ids[i]});
    free(present.ids);
    for (size_t i = 0; i < self->thread_count; i++)
        self->threads[i].began = work_of_thread(self, self->threads[i].id);
}

static bool watches_threads(const pk_out_of_scope *self) {
    return self->target.scope != PAPIKIT_SCOPE_PROCESS;
}

void pk_out_of_scope_restart(pk_out_of_scope *self) {
    if (!self)
        return;
    pk_tree_total total;
    bool is_known = pk_read_tree_usage(&self->family, &total);
    self->family.is_closed = !is_known || !leaves_out_newcomers(self);
    self->family_began = is_known ? total.cost.cpu_ns : 0;
    self->first_new = 0;
    self->children_began = work_of_children(self);
    self->departed = self->by_threads = self->by_processes = 0;
    self->excused = (quick_work){0};
    if (watches_threads(self))
        snapshot_threads(self);
    self->process_began = work_of_process(self);
}

static bool has_out_of_scope_work(const pk_target *target) {
    if (target->scope == PAPIKIT_SCOPE_PROCESS)
        return !target->descendants;
    return !target->pid && target->scope != PAPIKIT_SCOPE_COMMAND;
}

pk_out_of_scope *pk_out_of_scope_watch(const pk_target *target) {
    pk_out_of_scope *self = has_out_of_scope_work(target) ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    self->target = *target;
    self->is_simulated = pk_is_simulated(target);
    self->family.root = target->pid;
    pk_join_measurement(self);
    pk_out_of_scope_restart(self);
    self->had_descendants = self->family.count > 0;
    return self;
}

void pk_out_of_scope_free(pk_out_of_scope *self) {
    if (!self)
        return;
    pk_free_tree_usage(&self->family);
    free(self->threads);
    free(self);
}

void pk_join_measurement(pk_out_of_scope *self) {
    if (!self || !watches_threads(self))
        return;
    pid_t id = own_thread_id();
    known_thread *known = find_known_thread(self, id);
    if (known)
        known->is_measured = true;
    else
        add_known_thread(self, (known_thread){id, true, 0});
}

/* Zero for a thread that has ended, or whose id has gone to a newer one. */
static int64_t done_by(const pk_out_of_scope *self, const known_thread *thread) {
    int64_t now = work_of_thread(self, thread->id);
    return now > thread->began ? now - thread->began : 0;
}

void pk_leave_measurement(pk_out_of_scope *self) {
    known_thread *known = self ? find_known_thread(self, own_thread_id()) : NULL;
    if (!known || !known->is_measured)
        return;
    self->departed +=
        done_by(self, known) + (self->is_simulated ? THREAD_EXIT_INSTRUCTIONS : THREAD_EXIT_NS);
    *known = self->threads[--self->thread_count];
}

static quick_work read_quick_work(pk_out_of_scope *self) {
    int64_t process = work_of_process(self);
    int64_t own = self->is_simulated ? work_of_thread(self, 0) : papikit_thread_cpu_ns();
    return (quick_work){own, process - own, work_of_children(self)};
}

static bool can_pause(const pk_out_of_scope *self) {
    return self && (self->is_simulated || watches_threads(self));
}

void pk_out_of_scope_pause(pk_out_of_scope *self) {
    if (can_pause(self))
        self->paused_at = read_quick_work(self);
}

void pk_out_of_scope_resume(pk_out_of_scope *self) {
    if (!can_pause(self))
        return;
    quick_work now = read_quick_work(self);
    self->excused.own += now.own - self->paused_at.own;
    self->excused.threads += now.threads - self->paused_at.threads;
    self->excused.children += now.children - self->paused_at.children;
}

static void look_at_threads(pk_out_of_scope *self) {
    int64_t process = work_of_process(self) - self->process_began;
    int64_t measured = self->departed, others = 0;
    for (const known_thread *thread = self->threads; thread < self->threads + self->thread_count;
         thread++) {
        if (thread->is_measured)
            measured += done_by(self, thread);
        else if (!leaves_out_newcomers(self))
            others += done_by(self, thread);
    }
    if (leaves_out_newcomers(self))
        others = process - measured;
    self->measured = measured - self->excused.own;
    self->by_threads = others - self->excused.threads;
}

static int64_t done_by_children(pk_out_of_scope *self) {
    return work_of_children(self) - self->children_began - self->excused.children;
}

void pk_out_of_scope_poll(pk_out_of_scope *self) {
    if (!self)
        return;
    if (watches_threads(self))
        look_at_threads(self);
    else if (self->is_simulated)
        self->measured = work_of_process(self) - self->process_began - self->excused.own;
    pk_tree_total total;
    if (self->is_simulated)
        self->by_processes = done_by_children(self);
    else if (pk_read_tree_usage(&self->family, &total))
        self->by_processes = total.cost.cpu_ns - self->family_began +
                             (self->family.is_closed ? 0 : done_by_children(self));
}

bool pk_out_of_scope_has_children(const pk_out_of_scope *self) {
    return self && self->family.count;
}

pk_left_out pk_out_of_scope_work(const pk_out_of_scope *self) {
    if (!self)
        return (pk_left_out){0};
    return (pk_left_out){self->is_simulated, self->had_descendants, self->measured,
                         self->by_threads, .by_processes = self->by_processes};
}

int64_t pk_online_cpus(void) {
    static _Atomic int64_t cpus;
    PK_DEFER_CANCEL; /* sysconf() reads a file. */
    if (!cpus)
        cpus = sysconf(_SC_NPROCESSORS_ONLN);
    return cpus;
}

static bool is_real_work(const pk_left_out *self, int64_t work, int64_t measured_ns) {
    if (self->is_simulated)
        return work >= LEAST_INSTRUCTIONS && work >= self->measured / 100;
    if (work < LEAST_NS || work < measured_ns / 100 || work < self->measured / 20)
        return false;
    /* No more than this can have been done while the measurement ran. */
    return (double)measured_ns * (double)pk_online_cpus() >= LEAST_NS;
}

static void add_out_of_scope_note(pk_node *whole, const pk_left_out *self, const char *kind,
                                  const char *who, int64_t work, const char *when,
                                  const char *option) {
    if (self->is_simulated)
        pk_add_note(whole, kind, "%s ran %s million instructions %s" NOT_COUNTED "%s", who,
                    pk_fixed((double)work / 1e6, 2).text, when, option);
    else
        pk_add_note(whole, kind, "%s used %s ms of processor time %s" NOT_COUNTED "%s", who,
                    pk_fixed((double)work / 1e6, 0).text, when, option);
    pk_set_note_figure(whole, self->is_simulated ? "instructions" : "cpu_ns", work);
}

void pk_note_left_out(pk_node *whole, const pk_left_out *self, int64_t measured_ns,
                      const pk_out_of_scope_words *words) {
    if (is_real_work(self, self->by_threads, measured_ns))
        add_out_of_scope_note(whole, self, PK_NOTE_OTHER_THREADS, words->threads, self->by_threads,
                              self->may_be_earlier ? "meanwhile or just before" : words->when,
                              words->scope_option);
    if (is_real_work(self, self->by_processes, measured_ns))
        add_out_of_scope_note(
            whole, self, PK_NOTE_OTHER_PROCESSES, "child processes", self->by_processes,
            words->when, self->had_descendants ? words->descendants_option : words->scope_option);
}

void pk_out_of_scope_note(pk_node *whole, const pk_out_of_scope *self, int64_t measured_ns,
                          const pk_out_of_scope_words *words) {
    pk_left_out work = pk_out_of_scope_work(self);
    pk_note_left_out(whole, &work, measured_ns, words);
}
