/* Opening a target's sampling events. The kernel lets new threads inherit an event that has a ring
 * only if it is for one CPU, so each thread that exists gets an event on each CPU. */
#include "sampled.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    SMALLEST_RING = 32 * KIB,
    FAIR_RING = 512 * KIB, /* what Linux lets each user lock for each CPU, by default */
    MAX_INHERITED_EVENTS = 8192,
    FORMAT_LOST = 1 << 4 /* PERF_FORMAT_LOST, of Linux 6.0 */
};

typedef struct pk_ring_event {
    pk_descriptor descriptor;
    bool samples; /* or it only tells how long its tasks ran, on any CPU, or is an anchor */
    bool is_anchor;
    bool is_second; /* it counts the same events as the one before it */
} pk_ring_event;

/* ---- Sizes ---- */

/* Such events can come a million times a second, and the kernel does not pace their samples. */
static bool comes_in_bursts(const pk_sampling_plan *plan) {
    return plan->period && !pk_is_clock(plan->counter.event) && !plan->counter.hardware;
}

/* A user's processes share kernel.perf_event_mlock_kb for each CPU, and each can go past that by
 * its own RLIMIT_MEMLOCK. If the first ranks took all of the shared part, the last might get
 * nothing. */
static size_t memory_budget(const pk_sampling_plan *plan, size_t cpus) {
    if (plan->sharers <= 1)
        return cpus * FAIR_RING > 16 * MIB ? cpus * FAIR_RING : 16 * MIB;
    struct rlimit own = {0};
    getrlimit(RLIMIT_MEMLOCK, &own);
    size_t sharers = plan->sharers < cpus ? plan->sharers : cpus;
    return cpus * FAIR_RING / sharers / 2 + (own.rlim_cur < 8 * MIB ? own.rlim_cur : 8 * MIB);
}

/* A sample takes up its whole window in the ring, however shallow its stack. A small ring gets a
 * small window, so that it still lasts while the reader waits for a CPU. */
static void choose_sizes(pk_rings *self, size_t most_bytes) {
    bool bursts = comes_in_bursts(&self->plan);
    size_t bytes = bursts ? 8 * MIB : 4 * MIB;
    while (bytes > most_bytes && bytes > SMALLEST_RING && bytes > (size_t)getpagesize())
        bytes /= 2;
    size_t window = bytes / (bursts ? 512 : 32), least = bytes < 128 * KIB ? 4 * KIB : 8 * KIB;
    if (window < least)
        window = least;
    self->ring_bytes = bytes;
    self->attributes.sample_stack_user =
        (uint32_t)(window < PK_STACK_WINDOW ? window : PK_STACK_WINDOW);
    self->attributes.wakeup_watermark = (uint32_t)(bytes / (bursts ? 8 : 4));
}

/* ---- Periods ---- */

static int64_t next_prime(int64_t number) {
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    }
    return number;
}

/* A fixed period could keep step with a loop, and the period of inherited events cannot be changed.
 * So each thread gets two events, with prime periods whose rates add up to the one that is wanted.
 * The kernel varies a hardware event's period itself, and those are scarce. */
static void choose_periods(pk_rings *self, bool has_descriptors) {
    int64_t mean = self->plan.period;
    bool varies = self->plan.varies && has_descriptors && !self->plan.counter.hardware &&
                  mean > 1 && mean < INT32_MAX;
    self->periods[0] = varies ? next_prime(mean * 17 / 10) : mean;
    self->periods[1] =
        varies ? next_prime(mean * self->periods[0] / (self->periods[0] - mean) - 1) : 0;
}

/* ---- One event ---- */

static void describe_samples(pk_rings *self) {
    const pk_sampling_plan *plan = &self->plan;
    struct perf_event_attr *attributes = &self->attributes;
    attributes->freq = !plan->period;
    attributes->sample_period = plan->period ? (uint64_t)plan->period : 1000;
    attributes->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                              PERF_SAMPLE_STACK_USER | (plan->period ? 0 : PERF_SAMPLE_PERIOD);
    attributes->sample_regs_user = PK_SAMPLED_REGISTERS;
    attributes->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | FORMAT_LOST;
    attributes->mmap = attributes->mmap2 = attributes->comm = attributes->comm_exec = 1;
    attributes->task = attributes->sample_id_all = attributes->watermark = 1;
    attributes->use_clockid = 1;
    attributes->clockid = CLOCK_MONOTONIC;
    attributes->enable_on_exec = plan->target.scope == PAPIKIT_SCOPE_COMMAND;
}

/* The flag `build_id`, of Linux 5.12, which older headers do not name. */
static void ask_for_build_ids(struct perf_event_attr *attributes, bool wanted) {
    uint64_t *flags = (uint64_t *)(void *)(&attributes->read_format + 1), bit = 1ULL << 34, value;
    memcpy(&value, flags, sizeof value);
    value = wanted ? value | bit : value & ~bit;
    memcpy(flags, &value, sizeof value);
}

/* Of a hybrid processor's definitions, the kernel takes only the one for the CPU's kind. */
static pk_descriptor open_sampling_event(const pk_rings *self, pid_t task, int cpu,
                                         bool is_second) {
    pk_descriptor opened = {.number = -1};
    errno = ENOENT;
    for (size_t i = 0; opened.number < 0 && i < self->kind_count; i++) {
        struct perf_event_attr attributes = self->attributes;
        attributes.type = self->kinds[i].type;
        attributes.config = self->kinds[i].config;
        attributes.config1 = self->kinds[i].config1;
        attributes.config2 = self->kinds[i].config2;
        attributes.inherit = cpu != PK_ANY_CPU;
        if (self->periods[1])
            attributes.sample_period = (uint64_t)self->periods[is_second];
        if (is_second) {
            attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 0;
            attributes.task = 0;
            ask_for_build_ids(&attributes, false);
            attributes.sample_stack_user = pk_second_window(self);
        }
        opened = pk_perf_descriptor(&attributes, task, cpu, -1);
    }
    return opened;
}

static int try_sampling_event(const pk_rings *self) {
    pk_descriptor trial = open_sampling_event(self, 0, PK_ANY_CPU, false);
    if (trial.number < 0)
        return errno;
    pk_close_descriptors(&trial, 1);
    return 0;
}

/* Gives up, one by one, what the kernel does not allow or does not know. Returns 0 or an errno. */
static int negotiate_attributes(pk_rings *self) {
    int32_t modes;
    pk_kernel_domain(&self->plan.counter, &modes);
    bool is_clock = pk_is_clock(self->plan.counter.event);
    self->attributes = pk_term_attributes(self->kinds, is_clock ? PAPIKIT_DOMAIN_ALL : modes);
    describe_samples(self);
    choose_sizes(self, 0);
    ask_for_build_ids(&self->attributes, true);
    int error = try_sampling_event(self);
    if (error == EINVAL) {
        self->attributes.read_format &= ~(uint64_t)FORMAT_LOST;
        error = try_sampling_event(self);
    }
    if (error == EINVAL) {
        ask_for_build_ids(&self->attributes, false);
        error = try_sampling_event(self);
    }
    if (is_clock && (error == EACCES || error == EPERM)) {
        self->attributes.exclude_kernel = 1;
        error = try_sampling_event(self);
    }
    return error;
}

static int choose_sampled_event(pk_rings *self) {
    int error = ENOENT;
    for (int attempt = 0; error && attempt < PK_FORMULA_ATTEMPTS; attempt++) {
        pk_formula formula, placed;
        if (!pk_event_formula(self->plan.counter.event, attempt, &formula) || formula.count != 1 ||
            formula.terms[0].weight != 1)
            continue;
        self->kind_count = 0;
        for (size_t kind = 0; kind < PK_MAX_CORE_KINDS; kind++)
            if (pk_formula_on_kind(&formula, kind, &placed))
                self->kinds[self->kind_count++] = placed.terms[0];
        if (self->kind_count)
            error = negotiate_attributes(self);
    }
    return error;
}

/* ---- All of them ---- */

void pk_rings_close(pk_rings *self, bool inherited) {
    for (size_t i = 0; !inherited && i < self->ring_count; i++)
        pk_ring_unmap(&self->rings[i].buffer);
    for (size_t i = 0; i < self->event_count; i++)
        pk_close_descriptors(&self->events[i].descriptor, 1);
    free(self->rings);
    free(self->events);
    self->rings = NULL;
    self->events = NULL;
    self->ring_count = self->event_count = 0;
}

/* These return 0 or an errno, which is ENOBUFS if a ring is more than may be locked. */
static int keep_ring_event(pk_rings *self, pk_ring_event event) {
    if (event.descriptor.number < 0)
        return errno;
    self->events[self->event_count++] = event;
    return 0;
}

/* `*ring` is NULL until the CPU has one. */
static int add_sampling_event(pk_rings *self, pid_t task, int cpu, pk_ring **ring, bool is_second) {
    pk_descriptor opened = open_sampling_event(self, task, cpu, is_second);
    int error =
        keep_ring_event(self, (pk_ring_event){opened, .samples = true, .is_second = is_second});
    if (error)
        return error;
    /* Edge-triggered, since the event of a thread that has ended reports a hang-up for ever. */
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    if (*ring) {
        if (ioctl(opened.number, PERF_EVENT_IOC_SET_OUTPUT, (*ring)->descriptor) != 0)
            return errno;
    } else {
        pk_perf_ring buffer;
        if (!pk_ring_map(&buffer, opened.number, self->ring_bytes, 0))
            return ENOBUFS;
        *ring = &self->rings[self->ring_count++];
        **ring = (pk_ring){.buffer = buffer, .descriptor = opened.number, .cpu = cpu};
    }
    epoll_ctl(self->poller, EPOLL_CTL_ADD, opened.number, &wanted);
    return 0;
}

static int sample_task(pk_rings *self, pid_t task, int cpu, pk_ring **ring) {
    int error = add_sampling_event(self, task, cpu, ring, false);
    return error || !self->periods[1] ? error : add_sampling_event(self, task, cpu, ring, true);
}

static int time_task(pk_rings *self, pid_t task, bool inherits) {
    struct perf_event_attr attributes =
        pk_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, PAPIKIT_DOMAIN_USER);
    attributes.inherit = inherits;
    attributes.enable_on_exec = self->attributes.enable_on_exec;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    pk_descriptor opened = pk_perf_descriptor(&attributes, task, PK_ANY_CPU, -1);
    int error = keep_ring_event(self, (pk_ring_event){.descriptor = opened});
    if (error || !attributes.enable_on_exec)
        return error;
    return keep_ring_event(self, (pk_ring_event){pk_open_anchor(task), .is_anchor = true});
}

typedef struct ring_layout {
    const pk_tasks *tasks;
    size_t cpu_count;
    bool only_allowed_cpus;
    cpu_set_t allowed;
    pid_t only_inheriting; /* -1, or the one task that has events on each CPU: the rest have one
                              each */
} ring_layout;

/* A task may have ended, and a CPU may be offline or unable to count the event. */
static bool is_passed_over(int error) {
    return !error || error == ESRCH || error == ENODEV || error == ENOENT;
}

static int open_layout(pk_rings *self, const ring_layout *layout) {
    size_t tasks = layout->tasks->count, inheriting = layout->only_inheriting < 0 ? tasks : 1;
    self->rings = calloc(layout->cpu_count + tasks, sizeof *self->rings);
    self->events = calloc(2 * layout->cpu_count * inheriting + 4 * tasks, sizeof *self->events);
    pk_ring **ring_of_cpu = calloc(layout->cpu_count, sizeof(pk_ring *));
    int error = self->rings && self->events && ring_of_cpu ? 0 : ENOMEM;
    for (size_t i = 0; i < tasks && is_passed_over(error); i++) {
        pid_t task = layout->tasks->ids[i];
        bool inherits = layout->only_inheriting < 0 || task == layout->only_inheriting;
        if (task == self->reader)
            continue;
        error = inherits ? 0 : sample_task(self, task, PK_ANY_CPU, &(pk_ring *){NULL});
        for (size_t cpu = 0; inherits && cpu < layout->cpu_count && is_passed_over(error); cpu++)
            if (!layout->only_allowed_cpus || CPU_ISSET(cpu, &layout->allowed))
                error = sample_task(self, task, (int)cpu, &ring_of_cpu[cpu]);
        if (is_passed_over(error))
            error = time_task(self, task, inherits);
    }
    free(ring_of_cpu);
    if (!is_passed_over(error))
        return error;
    return self->ring_count ? 0 : ESRCH;
}

/* The thread that is likeliest to start others: the caller, or another process's first. */
static pid_t likeliest_parent(const pk_target *target) {
    return target->pid ? pk_live_task(target) : (pid_t)syscall(SYS_gettid);
}

static ring_layout choose_layout(const pk_rings *self, const pk_tasks *tasks) {
    ring_layout layout = {tasks, (size_t)sysconf(_SC_NPROCESSORS_CONF), .only_inheriting = -1};
    for (size_t i = 0; i < tasks->count; i++) {
        cpu_set_t own;
        if (sched_getaffinity(tasks->ids[i], sizeof own, &own) == 0)
            CPU_OR(&layout.allowed, &layout.allowed, &own);
    }
    /* A program may leave the CPUs that it starts on, but a bound rank cannot afford them all. */
    layout.only_allowed_cpus =
        CPU_COUNT(&layout.allowed) &&
        memory_budget(&self->plan, layout.cpu_count) / layout.cpu_count < FAIR_RING;
    size_t events = (layout.cpu_count + 1) * tasks->count;
    if (tasks->count > 1 && (events > MAX_INHERITED_EVENTS || !pk_can_spare_descriptors(events)))
        layout.only_inheriting = likeliest_parent(&self->plan.target);
    return layout;
}

static int open_rings_on_tasks(void *rings, const pk_tasks *tasks) {
    pk_rings *self = rings;
    pk_rings_close(self, false);
    self->forbidden = tasks->forbidden;
    ring_layout layout = choose_layout(self, tasks);
    size_t doubled = (2 * layout.cpu_count + 1) * tasks->count;
    choose_periods(self, doubled <= MAX_INHERITED_EVENTS && pk_can_spare_descriptors(doubled));
    size_t ring_count =
        layout.only_allowed_cpus ? (size_t)CPU_COUNT(&layout.allowed) : layout.cpu_count;
    if (layout.only_inheriting >= 0)
        ring_count += tasks->count;
    if (!pk_can_spare_descriptors(ring_count + tasks->count))
        return EMFILE;
    choose_sizes(self, self->plan.target.trial
                           ? 0
                           : memory_budget(&self->plan, layout.cpu_count) / ring_count);
    /* The locked-memory quota cannot be queried, so halve the ring and retry. */
    for (;;) {
        size_t tried = self->ring_bytes;
        int error = open_layout(self, &layout);
        if (error != ENOBUFS)
            return error;
        pk_rings_close(self, false);
        choose_sizes(self, tried / 2);
        if (self->ring_bytes == tried)
            return error;
    }
}

static int32_t fail_to_sample(const pk_rings *self, int error) {
    const char *event = self->plan.counter.event->name;
    switch (error) {
    case ENOBUFS:
        return pk_fail(PAPIKIT_ENOMEM, "too little memory may be locked for samples: raise "
                                       "`ulimit -l`, or kernel.perf_event_mlock_kb");
    case ENOMEM:
        return pk_out_of_memory();
    case EMFILE:
    case ENFILE:
        return pk_fail(PAPIKIT_EMFILE, "sampling every thread needs more descriptors: raise "
                                       "`ulimit -n`");
    case ESRCH:
        return pk_fail(PAPIKIT_EINVAL, "the process has ended");
    case EACCES:
    case EPERM:
    case ENOSYS:
        return pk_fail(PAPIKIT_EPERM, "the kernel denies sampling %s here", event);
    default:
        return pk_fail(PAPIKIT_ENOSUPP,
                       "%s cannot overflow: it is derived from several counters, or is not the "
                       "CPU's, or the CPU has no interrupt for it",
                       event);
    }
}

static bool switch_ring_events(const pk_rings *self, bool those_that_sample,
                               unsigned long request) {
    bool worked = true;
    for (const pk_ring_event *event = self->events; event < self->events + self->event_count;
         event++)
        if (event->samples == those_that_sample && !event->is_anchor)
            worked &= ioctl(event->descriptor.number, request, 0) == 0;
    return worked;
}

int32_t pk_rings_open(pk_rings *self) {
    int error = choose_sampled_event(self);
    if (!error)
        error =
            pk_attach_to_tasks(&self->plan.target, open_rings_on_tasks, self, &self->is_settled);
    if (error) {
        pk_rings_close(self, false);
        return fail_to_sample(self, error);
    }
    /* The dummy events start last and stop first. So if they ran longer than the sampling events,
     * the difference is time that was not sampled. */
    if (!self->attributes.enable_on_exec && !self->plan.target.trial) {
        switch_ring_events(self, true, PERF_EVENT_IOC_ENABLE);
        switch_ring_events(self, false, PERF_EVENT_IOC_ENABLE);
    }
    return PAPIKIT_OK;
}

bool pk_rings_were_closed(const pk_rings *self) {
    return self->event_count && !pk_is_still_ours(self->events[0].descriptor);
}

bool pk_rings_stop(pk_rings *self, pk_reading *total, int64_t *lost) {
    *total = (pk_reading){0};
    *lost = self->attributes.read_format & FORMAT_LOST ? 0 : -1;
    if (pk_rings_were_closed(self) || !switch_ring_events(self, false, PERF_EVENT_IOC_DISABLE) ||
        !switch_ring_events(self, true, PERF_EVENT_IOC_DISABLE))
        return false;
    for (const pk_ring_event *event = self->events; event < self->events + self->event_count;
         event++) {
        struct {
            int64_t count, running, lost;
        } reading = {0};
        if (!event->is_anchor && read(event->descriptor.number, &reading, sizeof reading) <= 0)
            return false;
        *lost += reading.lost;
        if (event->is_second)
            continue;
        total->count += reading.count;
        *(event->samples ? &total->running : &total->enabled) += reading.running;
    }
    return true;
}
