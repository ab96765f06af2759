/* Adding up the processor time of the threads and processes that a measurement leaves out. */
#include "bystanders.h"

#include "../source/ledger.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    LEAST_WORK_NS = 5000000, /* less is a runtime's timer, or a pool that woke and slept again */
    THREAD_EXIT_NS = 300000  /* what a thread may still spend after its destructors have run */
};

typedef struct known_thread {
    pid_t id;
    bool is_measured;
    int64_t began_ns; /* its processor time when the watch began */
} known_thread;

/* Processor time, of what can be read without listing anything. */
typedef struct quick_times {
    int64_t threads_ns, reaped_ns;
} quick_times;

struct pk_bystanders {
    pk_target target;
    known_thread *threads;
    size_t thread_count, thread_capacity;
    pk_ledger family;
    bool had_descendants;
    int64_t process_began_ns, reaped_began_ns, family_began_ns;
    int64_t departed_ns; /* spent by measured threads that have exited */
    quick_times paused_at, excused;
    int64_t measured_cpu_ns, threads_ns, processes_ns; /* as of the latest look */
};

static pid_t own_thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

/* -1 if the thread is gone. The clock's id is the one that pthread_getcpuclockid() would give. */
static int64_t thread_cpu_ns_of(pid_t thread) {
    struct timespec time;
    if (clock_gettime((clockid_t)(~(unsigned)thread << 3 | 6), &time) != 0)
        return -1;
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t reaped_cpu_ns(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

/* The other scopes count whatever starts meanwhile, and leave out only what exists already. */
static bool leaves_out_newcomers(const pk_bystanders *self) {
    return self->target.scope == PAPIKIT_SCOPE_THREAD;
}

static known_thread *find_known_thread(const pk_bystanders *self, pid_t id) {
    for (size_t i = 0; i < self->thread_count; i++)
        if (self->threads[i].id == id)
            return &self->threads[i];
    return NULL;
}

static void add_known_thread(pk_bystanders *self, known_thread thread) {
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

/* Keeps the measured threads, adds all the others, and reads their clocks. */
static void take_stock_of_threads(pk_bystanders *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->thread_count; i++)
        if (self->threads[i].is_measured)
            self->threads[kept++] = self->threads[i];
    self->thread_count = kept;
    pk_ids present = {0};
    pk_append_threads(&present, 0);
    for (size_t i = 0; i < present.count; i++)
        if (!find_known_thread(self, present.ids[i]))
            add_known_thread(self, (known_thread){.id = present.ids[i]});
    free(present.ids);
    for (size_t i = 0; i < self->thread_count; i++)
        self->threads[i].began_ns = thread_cpu_ns_of(self->threads[i].id);
    self->process_began_ns = papikit_process_cpu_ns();
}

static bool watches_threads(const pk_bystanders *self) {
    return self->target.scope != PAPIKIT_SCOPE_PROCESS;
}

void pk_restart_bystanders(pk_bystanders *self) {
    if (!self)
        return;
    pk_ledger_total total;
    bool is_known = pk_read_ledger(&self->family, &total);
    self->family.is_closed = !is_known || !leaves_out_newcomers(self);
    self->family_began_ns = is_known ? total.cost.cpu_ns : 0;
    self->reaped_began_ns = reaped_cpu_ns();
    self->departed_ns = self->threads_ns = self->processes_ns = 0;
    self->excused = (quick_times){0};
    if (watches_threads(self))
        take_stock_of_threads(self);
}

static bool has_bystanders(const pk_target *target) {
    if (target->scope == PAPIKIT_SCOPE_PROCESS)
        return !target->descendants;
    return !target->pid && target->scope != PAPIKIT_SCOPE_COMMAND;
}

pk_bystanders *pk_watch_bystanders(const pk_target *target) {
    /* Under the simulator, processor time is mostly the simulator's. */
    if (!has_bystanders(target) || pk_is_simulated(target))
        return NULL;
    pk_bystanders *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->target = *target;
    self->family.root = target->pid;
    pk_join_measurement(self);
    pk_restart_bystanders(self);
    self->had_descendants = self->family.count > 0;
    return self;
}

void pk_free_bystanders(pk_bystanders *self) {
    if (!self)
        return;
    pk_free_ledger(&self->family);
    free(self->threads);
    free(self);
}

void pk_join_measurement(pk_bystanders *self) {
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
static int64_t spent_by(const known_thread *thread) {
    int64_t now_ns = thread_cpu_ns_of(thread->id);
    return now_ns > thread->began_ns ? now_ns - thread->began_ns : 0;
}

void pk_leave_measurement(pk_bystanders *self) {
    known_thread *known = self ? find_known_thread(self, own_thread_id()) : NULL;
    if (!known || !known->is_measured)
        return;
    self->departed_ns += spent_by(known) + THREAD_EXIT_NS;
    *known = self->threads[--self->thread_count];
}

static quick_times read_quick_times(void) {
    return (quick_times){papikit_process_cpu_ns() - papikit_thread_cpu_ns(), reaped_cpu_ns()};
}

void pk_pause_bystanders(pk_bystanders *self) {
    if (self && watches_threads(self))
        self->paused_at = read_quick_times();
}

void pk_resume_bystanders(pk_bystanders *self) {
    if (!self || !watches_threads(self))
        return;
    quick_times now = read_quick_times();
    self->excused.threads_ns += now.threads_ns - self->paused_at.threads_ns;
    self->excused.reaped_ns += now.reaped_ns - self->paused_at.reaped_ns;
}

static void look_at_threads(pk_bystanders *self) {
    int64_t process_ns = papikit_process_cpu_ns() - self->process_began_ns;
    int64_t measured_ns = self->departed_ns, others_ns = 0;
    for (const known_thread *thread = self->threads; thread < self->threads + self->thread_count;
         thread++) {
        if (thread->is_measured)
            measured_ns += spent_by(thread);
        else if (!leaves_out_newcomers(self))
            others_ns += spent_by(thread);
    }
    if (leaves_out_newcomers(self))
        others_ns = process_ns - measured_ns;
    self->measured_cpu_ns = measured_ns;
    self->threads_ns = others_ns - self->excused.threads_ns;
}

void pk_look_at_bystanders(pk_bystanders *self) {
    if (!self)
        return;
    if (watches_threads(self))
        look_at_threads(self);
    pk_ledger_total total;
    if (!pk_read_ledger(&self->family, &total))
        return;
    self->processes_ns = total.cost.cpu_ns - self->family_began_ns;
    if (!self->family.is_closed)
        self->processes_ns += reaped_cpu_ns() - self->reaped_began_ns - self->excused.reaped_ns;
}

bool pk_has_live_bystanders(const pk_bystanders *self) {
    return self && self->family.count;
}

static bool is_real_work(const pk_bystanders *self, int64_t cpu_ns, int64_t measured_ns) {
    /* No more than this can have been done while the measurement ran. */
    double room_ns = (double)measured_ns * (double)sysconf(_SC_NPROCESSORS_ONLN);
    return cpu_ns >= LEAST_WORK_NS && room_ns >= LEAST_WORK_NS && cpu_ns >= measured_ns / 100 &&
           cpu_ns >= self->measured_cpu_ns / 20;
}

static void add_bystander_note(pk_node *whole, const char *who, int64_t cpu_ns, const char *when,
                               const char *option) {
    pk_add_note(whole, "%s used %s ms of processor time %s, which is not counted: use %s", who,
                pk_fixed((double)cpu_ns / 1e6, 0).text, when, option);
}

void pk_note_bystanders(pk_node *whole, const pk_bystanders *self, int64_t measured_ns,
                        const pk_bystander_words *words) {
    if (!self)
        return;
    if (is_real_work(self, self->threads_ns, measured_ns))
        add_bystander_note(whole, words->threads, self->threads_ns, words->when,
                           words->scope_option);
    if (is_real_work(self, self->processes_ns, measured_ns))
        add_bystander_note(whole, "child processes", self->processes_ns, words->when,
                           self->had_descendants ? words->descendants_option : words->scope_option);
}
