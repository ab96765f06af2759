/* Noticing the processes that inherited counters lose.
 *
 * When an exec leaves a process undumpable, because the program is set-user-id or set-group-id, has
 * capabilities or cannot be read, the kernel detaches its perf events. It does so for root too, and
 * the counters show no sign of it.
 *
 * The events that watch for it are dummies, which count nothing. The inherited ones stay disabled
 * until a task calls exec, so a process that only starts threads writes no records. */
#include "../../os/job.h"
#include "events.h"
#include "exec_log.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_RECORDERS = 256 }; /* threads times CPUs: each takes a descriptor */

#define UNCHECKED(why)                                                                             \
    "a launched program that gained privilege would be missing from the counts unnoticed: " why

typedef enum watch_role {
    WATCH_TIMER,   /* runs on any CPU, so it gives the time that launched programs ran for */
    WATCH_ANCHOR,  /* see pk_open_anchor */
    WATCH_RING,    /* records one task on one CPU, and owns that CPU's ring */
    WATCH_RECORDER /* records another task into that ring */
} watch_role;

typedef struct watch_event {
    pk_descriptor descriptor;
    watch_role role;
} watch_event;

struct pk_exec_watch {
    pk_target target;
    watch_event *events;
    size_t count;
    int descriptor_limit;
    int poller;
    pk_exec_log *log;       /* NULL if there are only timers */
    const char *unrecorded; /* the note for a program that runs where nothing records it */
    pk_losses losses;
};

/* Closes the rings, and the events from index `kept` on. */
static void close_watch_events(pk_exec_watch *self, size_t kept) {
    pk_exec_log_free(self->log);
    self->log = NULL;
    while (self->count > kept)
        pk_close_descriptors(&self->events[--self->count].descriptor, 1);
}

/* Keeps an event that opened, unless descriptors are so scarce that the program may need it.
 * Returns 0 or an errno. */
static int keep_watch_event(pk_exec_watch *self, pk_descriptor opened, watch_role role) {
    if (opened.number < 0)
        return errno;
    if (opened.number >= self->descriptor_limit) {
        pk_close_descriptors(&opened, 1);
        return EMFILE;
    }
    self->events[self->count++] = (watch_event){opened, role};
    return 0;
}

static struct perf_event_attr watch_attributes(void) {
    struct perf_event_attr attributes =
        pk_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, PAPIKIT_DOMAIN_USER);
    attributes.inherit = attributes.enable_on_exec = 1;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attributes;
}

/* Each of the next two passes over tasks that have ended, and returns 0 or an errno. */
static int open_on_each_task(pk_exec_watch *self, const pk_tasks *tasks, watch_role role) {
    struct perf_event_attr timer = watch_attributes();
    for (size_t i = 0; i < tasks->count; i++) {
        pk_descriptor opened = role == WATCH_ANCHOR
                                   ? pk_open_anchor(tasks->ids[i])
                                   : pk_perf_descriptor(&timer, tasks->ids[i], PK_ANY_CPU, -1);
        int error = keep_watch_event(self, opened, role);
        if (error && error != ESRCH)
            return error;
    }
    return 0;
}

static int open_recorders(pk_exec_watch *self, const pk_tasks *tasks, int cpu) {
    struct perf_event_attr attributes = watch_attributes();
    pk_exec_log_configure(self->log, &attributes);
    int ring = -1;
    for (size_t i = 0; i < tasks->count; i++) {
        pk_descriptor opened = pk_perf_descriptor(&attributes, tasks->ids[i], cpu, -1);
        int error = keep_watch_event(self, opened, ring < 0 ? WATCH_RING : WATCH_RECORDER);
        if (error == ESRCH)
            continue;
        if (error)
            return error;
        bool connected = ring < 0 ? pk_exec_log_add_ring(self->log, opened.number)
                                  : ioctl(opened.number, PERF_EVENT_IOC_SET_OUTPUT, ring) == 0;
        if (!connected)
            return errno;
        if (ring < 0)
            ring = opened.number;
    }
    return 0;
}

/* The CPUs that any of the tasks may run on. Empty if the machine has too many to ask. */
static cpu_set_t allowed_cpus(const pk_tasks *tasks) {
    cpu_set_t all, own;
    CPU_ZERO(&all);
    for (size_t i = 0; i < tasks->count; i++)
        if (sched_getaffinity(tasks->ids[i], sizeof own, &own) == 0)
            CPU_OR(&all, &all, &own);
    return all;
}

/* An MPI rank that is bound to one CPU visits all the others as it starts. */
static cpu_set_t cpus_to_watch(const pk_exec_watch *self, const pk_tasks *tasks) {
    cpu_set_t cpus = allowed_cpus(tasks);
    if (self->target.scope != PAPIKIT_SCOPE_COMMAND || pk_current_job().rank < 0)
        return cpus;
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    if (online <= PK_MAX_WATCHED_CPUS && online == sysconf(_SC_NPROCESSORS_CONF))
        for (int cpu = 0; cpu < online; cpu++)
            CPU_SET(cpu, &cpus);
    return cpus;
}

/* A launch takes about 500 bytes. Other programs launch more than the caller's own code does, and
 * their setup is a smaller share of the run, so they get more room while the CPUs are few. */
static size_t ring_bytes_for(const pk_target *target, size_t cpus) {
    bool other_program = target->pid || target->scope == PAPIKIT_SCOPE_COMMAND;
    return other_program && cpus <= 8 ? 256 * 1024 : 64 * 1024;
}

static bool start_recording(pk_exec_watch *self, const pk_tasks *tasks, const cpu_set_t *cpus) {
    size_t left = (size_t)CPU_COUNT(cpus);
    self->log = pk_exec_log_create(ring_bytes_for(&self->target, left));
    if (!self->log || open_on_each_task(self, tasks, WATCH_ANCHOR))
        return false;
    for (int cpu = 0; left; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        if (open_recorders(self, tasks, cpu))
            return false;
        left--;
    }
    return true;
}

/* The timers come first, so that a process that is forked meanwhile, and inherits only some of
 * the recorders, is seen to have run unrecorded. */
static int watch_tasks(void *watch, const pk_tasks *tasks) {
    pk_exec_watch *self = watch;
    close_watch_events(self, 0);
    cpu_set_t cpus = cpus_to_watch(self, tasks);
    size_t cpu_count = (size_t)CPU_COUNT(&cpus), recorders = cpu_count * tasks->count;
    bool affordable = cpu_count && cpu_count <= PK_MAX_WATCHED_CPUS && recorders <= MAX_RECORDERS;
    size_t room = affordable ? 2 * tasks->count + recorders : tasks->count;
    watch_event *events = realloc(self->events, (room + 1) * sizeof *events);
    if (!events)
        return ENOMEM;
    self->events = events;
    int error = open_on_each_task(self, tasks, WATCH_TIMER);
    if (error)
        return error;
    size_t timers = self->count;
    if (!affordable) {
        self->unrecorded = UNCHECKED("there are too many CPUs or threads to watch cheaply");
    } else if (start_recording(self, tasks, &cpus)) {
        self->unrecorded = UNCHECKED("a program moved to a CPU that was not being watched");
    } else {
        self->unrecorded = UNCHECKED("descriptors or locked memory are too scarce to watch");
        close_watch_events(self, timers);
    }
    return 0;
}

pk_exec_watch *pk_exec_watch_open(const pk_target *target) {
    pk_exec_watch *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (pk_exec_watch){.target = *target, .descriptor_limit = INT32_MAX, .poller = -1};
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < INT32_MAX)
        self->descriptor_limit = (int)(limit.rlim_cur / 2);
    bool settled;
    if (pk_attach_to_tasks(target, watch_tasks, self, &settled)) {
        close_watch_events(self, 0);
        self->losses.unchecked = UNCHECKED("descriptors or memory are too scarce to watch");
    } else if (!settled) {
        self->losses.unchecked = UNCHECKED("threads kept starting while the watch was set up");
    }
    return self;
}

void pk_exec_watch_close(pk_exec_watch *self) {
    if (!self)
        return;
    close_watch_events(self, 0);
    if (self->poller >= 0)
        close(self->poller);
    free(self->events);
    free(self);
}

size_t pk_exec_watch_descriptor_count(const pk_exec_watch *self) {
    return self ? self->count : 0;
}

int pk_exec_watch_poller(pk_exec_watch *self) {
    if (!self || !self->log)
        return -1;
    if (self->poller >= 0)
        return self->poller;
    self->poller = epoll_create1(EPOLL_CLOEXEC);
    /* Edge-triggered, since the event of a thread that has ended reports a hang-up for ever. Each
     * recorder is added, since it hears of its ring's records for as long as its own tasks live. */
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    for (size_t i = 0; self->poller >= 0 && i < self->count; i++)
        if (self->events[i].role >= WATCH_RING)
            epoll_ctl(self->poller, EPOLL_CTL_ADD, self->events[i].descriptor.number, &wanted);
    return self->poller;
}

/* Whether a launched program has run where nothing recorded it. The timers are read first, so
 * with full coverage the recorders have run for at least as long, even while programs still run. */
static bool ran_unrecorded(const pk_exec_watch *self) {
    uint64_t total_ns = 0, recorded_ns = 0;
    for (const watch_event *event = self->events; event < self->events + self->count; event++) {
        if (event->role == WATCH_ANCHOR)
            continue;
        if (event->role != WATCH_TIMER && recorded_ns >= total_ns)
            break;
        struct {
            uint64_t count, running_ns;
        } reading;
        if (read(event->descriptor.number, &reading, sizeof reading) != sizeof reading)
            return true;
        *(event->role == WATCH_TIMER ? &total_ns : &recorded_ns) += reading.running_ns;
    }
    return recorded_ns < total_ns;
}

/* An exec that passed through an unwatched CPU may have left its MMAP record there. */
static PK_COLD void count_detached(pk_exec_watch *self, const pk_exec_findings *found) {
    if (ran_unrecorded(self)) {
        self->losses.unchecked = self->unrecorded;
        return;
    }
    if (!self->losses.processes)
        self->losses.reason =
            pk_lasting("the kernel stopped counting at `%s`, as it does at any program that is "
                       "set-user-id, set-group-id, has capabilities or cannot be read",
                       pk_shown(found->program).text);
    self->losses.processes += found->detached;
}

pk_losses pk_exec_watch_drain(pk_exec_watch *self) {
    if (!self)
        return (pk_losses){.unchecked = UNCHECKED("memory is too scarce to watch")};
    if (!self->log)
        return self->losses;
    struct epoll_event ready[16];
    if (self->poller >= 0)
        epoll_wait(self->poller, ready, PK_COUNT(ready), 0);
    pk_exec_findings found = pk_exec_log_drain(self->log);
    self->losses.forks += found.forks;
    if (found.overflowed)
        self->losses.unchecked = UNCHECKED("programs were launched faster than they were checked");
    if (PK_UNLIKELY(found.detached))
        count_detached(self, &found);
    return self->losses;
}

pk_losses pk_exec_watch_check(pk_exec_watch *self) {
    pk_losses losses = pk_exec_watch_drain(self);
    if (!losses.unchecked && ran_unrecorded(self))
        losses.unchecked = self->losses.unchecked = self->unrecorded;
    return losses;
}
