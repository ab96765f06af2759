/* The thread that reads samples, and the profile that they make. */
#include "../../base/large_stack.h"
#include "../../result/notes.h"
#include "sampled.h"

#include "../../os/family.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Reading this often opens a program's files before they are likely to be deleted. */
enum { LONGEST_WAIT_MS = 25 };

struct pk_stack_sampler {
    pk_rings rings;
    pk_native_profile tree;
    pk_process_table processes;
    pk_ring_reader reader;
    pthread_t thread;
    bool has_thread;
    sem_t is_known, may_read;
    atomic_bool must_stop;
    int bell;         /* wakes the thread to stop */
    int64_t began_ns; /* since the epoch; 0 for a process that was running already */
    pk_reading total;
    int64_t lost;
};

int32_t pk_choose_sampled_event(pk_sampling_plan *plan, const char *name, int32_t domain) {
    const pk_event *event;
    name = name ? name : "TASK_CLOCK";
    int32_t status = pk_resolve_event(pk_trim(name, strlen(name)), &event);
    if (!status)
        status = pk_check_profiled_event(event);
    if (status)
        return status;
    plan->counter = pk_request(event, pk_is_clock(event) ? PAPIKIT_DOMAIN_DEFAULT : domain);
    /* One thread will do for our own process, which may have too many to open counters on. */
    const pk_target own = {.scope = PAPIKIT_SCOPE_CHILDREN};
    status =
        pk_meter_try(pk_this_thread(), plan->target.pid ? &plan->target : &own, &plan->counter, 1);
    if (status)
        return status;
    status = plan->counter.status ? pk_fail_counter(&plan->counter) : PAPIKIT_OK;
    if (status == PAPIKIT_EPERM)
        return pk_fail(status, "sampling is denied here: %s", papikit_error_message());
    if (status)
        return status;
    if (plan->counter.source == PAPIKIT_SOURCE_RUSAGE)
        return pk_fail(PAPIKIT_EPERM,
                       "sampling %s is denied here: it needs perf_event_open, and `papikit doctor` "
                       "tells how to get that",
                       event->name);
    if (plan->counter.source != PAPIKIT_SOURCE_PERF)
        return pk_fail(PAPIKIT_ENOSUPP, "%s cannot overflow: its source here is %s", event->name,
                       papikit_source_name(plan->counter.source));
    return PAPIKIT_OK;
}

/* These are prime, for when there are too few descriptors to vary them. */
int64_t pk_usual_period(const pk_sampling_plan *plan) {
    const pk_event *event = plan->counter.event;
    if (pk_is_clock(event))
        return PK_USUAL_PERIOD;
    if (plan->counter.hardware)
        return 0;
    if (event->code == PAPIKIT_PAGE_FAULTS || event->code == PAPIKIT_MINOR_FAULTS)
        return 31;
    return event->code == PAPIKIT_MAJOR_FAULTS || event->code == PAPIKIT_CPU_MIGRATIONS ? 1 : 7;
}

papikit_value pk_sampled_total(pk_counter counter, const pk_reading *total, int64_t throttled) {
    if (!total) {
        counter.quality = PAPIKIT_QUALITY_NOT_COUNTED;
        counter.reason =
            "the program closed the descriptors of the sampling, so the profile may end there";
    } else if (throttled) {
        counter.quality = PAPIKIT_QUALITY_ESTIMATED;
        counter.reason = "the kernel throttled its samples, and it does not count meanwhile";
    }
    return pk_value_of(&counter, total ? total : &(pk_reading){0});
}

pk_profile pk_sampled_profile(const char *event, int64_t period, int64_t lost, int64_t throttled) {
    return (pk_profile){.event = event,
                        .method = PK_SAMPLED,
                        .quality = PAPIKIT_QUALITY_ESTIMATED,
                        .reason = "each sample stands for the events since the one before",
                        .period = period,
                        .lost_samples = lost,
                        .throttled_samples = throttled};
}

/* ---- Running ---- */

static void *read_until_stopped(void *sampler) {
    PK_NEED_LARGE_STACK(read_until_stopped, sampler);
    pk_stack_sampler *self = sampler;
    pthread_setname_np(pthread_self(), "papikit-samples");
    self->rings.reader = (pid_t)syscall(SYS_gettid);
    sem_post(&self->is_known);
    TEMP_FAILURE_RETRY(sem_wait(&self->may_read));
    while (!self->must_stop && !pk_rings_were_closed(&self->rings)) {
        struct epoll_event ready[64];
        if (epoll_wait(self->rings.poller, ready, PK_COUNT(ready), LONGEST_WAIT_MS) < 0 &&
            errno != EINTR)
            break;
        pk_read_rings(&self->reader);
    }
    return NULL;
}

/* It starts before the events are opened, or it would inherit them. It takes no signals. */
static int32_t start_reader(pk_stack_sampler *self) {
    self->rings.poller = epoll_create1(EPOLL_CLOEXEC);
    self->bell = eventfd(0, EFD_CLOEXEC);
    if (self->rings.poller < 0 || self->bell < 0 ||
        epoll_ctl(self->rings.poller, EPOLL_CTL_ADD, self->bell,
                  &(struct epoll_event){.events = EPOLLIN}) != 0)
        return pk_fail(errno == ENOMEM ? PAPIKIT_ENOMEM : PAPIKIT_EMFILE,
                       "cannot wait for samples: %s", strerror(errno));
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&self->thread, NULL, read_until_stopped, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return pk_fail(PAPIKIT_ESYS, "cannot start a thread to read samples: %s", strerror(error));
    self->has_thread = true;
    TEMP_FAILURE_RETRY(sem_wait(&self->is_known));
    return PAPIKIT_OK;
}

static void stop_reader(pk_stack_sampler *self) {
    if (!self->has_thread)
        return;
    self->must_stop = true;
    sem_post(&self->may_read);
    if (!pk_rings_were_closed(&self->rings))
        eventfd_write(self->bell, 1);
    pthread_join(self->thread, NULL);
    self->has_thread = false;
}

/* The kernel tells only of code that is mapped from now on. */
static void follow_existing_processes(pk_stack_sampler *self) {
    const pk_target *target = &self->rings.plan.target;
    if (target->scope == PAPIKIT_SCOPE_COMMAND || target->trial)
        return;
    pk_follow_process(&self->processes, target->pid ? target->pid : getpid());
    pk_ids descendants = {0};
    if (target->descendants)
        pk_list_descendants(&descendants, target->pid);
    for (size_t i = 0; i < descendants.count; i++)
        pk_follow_process(&self->processes, descendants.ids[i]);
    free(descendants.ids);
}

int32_t pk_stack_sampler_start(const pk_sampling_plan *plan, pk_symbols *symbols,
                               papikit_symbolizer symbolizer, void *context,
                               pk_stack_sampler **started) {
    PK_DEFER_CANCEL;
    pk_stack_sampler *self = calloc(1, sizeof *self);
    if (!self)
        return pk_out_of_memory();
    self->rings.plan = *plan;
    self->tree =
        (pk_native_profile){.symbols = symbols, .symbolizer = symbolizer, .context = context};
    pk_begin_native_profile(&self->tree);
    self->processes.symbols = symbols;
    self->reader.rings = &self->rings;
    self->reader.tree = &self->tree;
    self->reader.processes = &self->processes;
    self->began_ns = plan->target.scope == PAPIKIT_SCOPE_COMMAND ? time(NULL) * 1000000000 : 0;
    sem_init(&self->is_known, 0, 0);
    sem_init(&self->may_read, 0, 0);
    pk_why_no_symbols(); /* The reader must not wait for the loader's lock. */
    int32_t status = start_reader(self);
    if (!status)
        status = pk_rings_open(&self->rings);
    if (status) {
        pk_stack_sampler_free(self);
        return status;
    }
    follow_existing_processes(self);
    sem_post(&self->may_read);
    *started = self;
    return PAPIKIT_OK;
}

/* The kernel tells of a loss in the next record that fits. If none came, and it is too old to give
 * the number otherwise, the samples that were due tell. */
static int64_t samples_lost(const pk_stack_sampler *self, int64_t by_kernel) {
    if (by_kernel >= 0)
        return by_kernel;
    int64_t period = self->rings.plan.period, lost = self->reader.lost;
    int64_t missing = period ? self->total.count / period - self->tree.samples : lost + 1;
    for (size_t i = 0; i < self->rings.ring_count; i++)
        if (self->rings.rings[i].was_full && missing > lost)
            return missing;
    return lost;
}

papikit_value pk_stack_sampler_stop(pk_stack_sampler *self) {
    PK_DEFER_CANCEL;
    int64_t lost;
    bool has_total = pk_rings_stop(&self->rings, &self->total, &lost);
    stop_reader(self);
    pk_read_rings(&self->reader);
    self->lost = samples_lost(self, lost);
    pk_counter counter = self->rings.plan.counter;
    if (self->reader.unsampled_threads || !self->rings.is_settled) {
        counter.quality = PAPIKIT_QUALITY_ESTIMATED;
        counter.reason = "some threads were not sampled";
    }
    return pk_sampled_total(counter, has_total ? &self->total : NULL, self->reader.throttled);
}

static void close_sampler_descriptors(pk_stack_sampler *self, bool inherited) {
    bool were_closed = pk_rings_were_closed(&self->rings);
    pk_rings_close(&self->rings, inherited);
    if (were_closed)
        return; /* Their numbers may be the program's own files by now. */
    if (self->rings.poller >= 0)
        close(self->rings.poller);
    if (self->bell >= 0)
        close(self->bell);
}

void pk_stack_sampler_free(pk_stack_sampler *self) {
    if (!self)
        return;
    PK_DEFER_CANCEL;
    stop_reader(self);
    close_sampler_descriptors(self, false);
    pk_forget_processes(&self->processes);
    pk_arena_free(&self->tree.arena);
    free(self);
}

void pk_stack_sampler_forked(pk_stack_sampler *self) {
    close_sampler_descriptors(self, true);
}

/* ---- Reporting ---- */

/* Events that no sample stands for get a row, so that the others' shares are of the whole. */
static void add_unsampled_events(pk_stack_sampler *self, pk_node *whole) {
    const pk_counter *counter = &self->rings.plan.counter;
    int64_t total = pk_or(pk_count_of(counter, &self->total), 0), rest = total - self->tree.count;
    if (rest <= total / 50)
        return;
    pk_add_lone_frame(&self->tree, PK_CALLEE_NOT_SAMPLED, rest);
    if (rest <= total / 10)
        return;
    pk_text causes = {0};
    if (self->lost)
        pk_text_add(&causes, "lost samples, ");
    if (self->total.running < self->total.enabled)
        pk_text_add(&causes, "time off its counter or on a CPU with no buffer, ");
    if (pk_is_clock(counter->event) && self->rings.attributes.exclude_kernel)
        pk_text_add(&causes, "time in the kernel (to sample that, set "
                             "kernel.perf_event_paranoid to 1), ");
    pk_add_note(whole, PK_NOTE_NOT_SAMPLED,
                "[not sampled] is %s%swhat each thread did after its last sample",
                pk_or_empty(causes.bytes), causes.length ? "and " : "");
    pk_arena_of(whole)->failed |= causes.failed;
    free(causes.bytes);
}

static void note_unsampled_threads(const pk_stack_sampler *self, pk_node *whole) {
    if (self->reader.unsampled_threads) {
        pk_add_note(whole, PK_NOTE_THREADS_UNSAMPLED,
                    "%lld new threads or processes were not sampled: following them needs a "
                    "descriptor for each thread on each CPU, which was too many",
                    (long long)self->reader.unsampled_threads);
        pk_set_note_figure(whole, "threads", (int64_t)self->reader.unsampled_threads);
    }
    if (!self->rings.is_settled)
        pk_add_note(whole, PK_NOTE_THREADS_UNSAMPLED,
                    "threads kept starting while sampling began, so some may be unsampled");
}

/* The two events are independent samples of one run. If they disagree by far more than chance, a
 * loop has kept step with one of them. */
static void note_loop_in_step(const pk_stack_sampler *self, pk_node *whole) {
    double all = 0, second = 0, misplaced = 0;
    PK_EACH (const pk_stack, stack, self->tree.stacks) {
        all += (double)stack->visits;
        second += (double)stack->passes;
    }
    if (second < 1 || second == all)
        return;
    double share = second / all;
    PK_EACH (const pk_stack, stack, self->tree.stacks) {
        double samples = (double)stack->visits, off = fabs((double)stack->passes - share * samples);
        if (off > 6 * sqrt(samples * share * (1 - share)) + 3)
            misplaced = fmax(misplaced, off / fmin(share, 1 - share));
    }
    int64_t percent = (int64_t)(100 * misplaced / all);
    if (percent < 2)
        return;
    pk_add_note(whole, PK_NOTE_SAMPLED_IN_STEP,
                "a loop kept step with one of the two sampling periods, so a share may be off by "
                "%d%%: count with --simulate, or sample another event",
                (int)percent);
    pk_set_note_figure(whole, "percent", percent);
}

void pk_stack_sampler_report(pk_stack_sampler *self, pk_node *whole) {
    note_loop_in_step(self, whole);
    add_unsampled_events(self, whole);
    note_unsampled_threads(self, whole);
    pk_name_generated_code(&self->tree, self->began_ns);
    const pk_sampling_plan *plan = &self->rings.plan;
    pk_finish_native_profile(&self->tree, whole, whole,
                             pk_sampled_profile(plan->counter.event->name, plan->period, self->lost,
                                                self->reader.throttled));
}

void pk_stack_sampler_remove_python_maps(const pk_stack_sampler *self) {
    PK_EACH (const pk_birth, birth, self->tree.births)
        pk_remove_python_map(birth->process, self->began_ns);
}
