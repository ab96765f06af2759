/* Starting and stopping the process's trace, and the threads that join and leave it. */
#include "../../base/large_stack.h"
#include "../../count/out_of_scope.h"
#include "traced.h"

#include <sched.h>

/* PK_LOCK_TRACE guards these. No thread takes it while its tracer is busy. */
static pk_trace the_trace;
static pk_tracer *tracers;
static uint64_t traces_begun;
static bool trace_was_inherited;
static _Atomic uint64_t running_trace; /* its number, or 0 */

static _Thread_local pk_tracer own_tracer;

/* ---- Threads ---- */

static int32_t join_trace(pk_tracer *self, bool with_remote) {
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    if (!pk_begin_trace_tree(&self->tree))
        return pk_out_of_memory();
    status = pk_open_delta_counter(&self->counter, the_trace.spelling, with_remote);
    if (status) {
        pk_free_trace_tree(&self->tree);
        return status;
    }
    self->paused = true;
    self->stack = PK_EMPTY_STACK;
    self->forks = pk_forks();
    self->next = tracers;
    self->link = &tracers;
    if (tracers)
        tracers->link = &self->next;
    tracers = self;
    pk_join_measurement(the_trace.out_of_scope);
    return PAPIKIT_OK;
}

static PK_COLD pk_tracer *join_running_trace(pk_tracer *self) {
    if (!running_trace || running_trace == self->latest_trace)
        return NULL;
    pk_lock(PK_LOCK_TRACE);
    self->latest_trace = running_trace;
    bool joined = running_trace && join_trace(self, true) == PAPIKIT_OK;
    if (joined)
        self->state = PK_TRACER_BUSY;
    else if (running_trace)
        pk_add_trace_caveat(&the_trace, 1, papikit_error_message());
    pk_unlock(PK_LOCK_TRACE);
    return joined ? self : NULL;
}

pk_tracer *pk_claim_tracer(void) {
    pk_tracer *self = &own_tracer;
    int idle = PK_TRACER_IDLE;
    if (PK_UNLIKELY(!atomic_compare_exchange_strong(&self->state, &idle, PK_TRACER_BUSY)))
        return join_running_trace(self);
    return self;
}

/* The count since the thread's latest call or return belongs to the function that it is in. */
static void count_open_call(pk_tracer *tracer) {
    int64_t count = 0;
    if (tracer->stack == PK_EMPTY_STACK || tracer->paused)
        return;
    if (tracer == &own_tracer)
        count = pk_read_delta(&tracer->counter);
    else if (!pk_read_remote_delta(&tracer->counter, &count))
        pk_add_trace_caveat(&the_trace, 1,
                            "it was still running when the trace stopped, and its count since its "
                            "last call or return could not be read");
    pk_traced_stack(&tracer->tree, tracer->stack)->count += count;
}

static bool is_worse_quality(int32_t quality, int32_t than) {
    if (than == PAPIKIT_QUALITY_NOT_COUNTED || quality == than)
        return false;
    return quality == PAPIKIT_QUALITY_NOT_COUNTED || quality == PAPIKIT_QUALITY_ESTIMATED;
}

static void adopt_quality(const pk_tracer *tracer) {
    papikit_value *all = &the_trace.value, value = pk_delta_counter_value(&tracer->counter);
    if (value.source != all->source)
        all->source = PAPIKIT_SOURCE_MIXED;
    if (is_worse_quality(value.quality, all->quality)) {
        all->quality = value.quality;
        all->reason = value.reason;
        all->share = value.share;
    }
}

static void retire_tracer(pk_tracer *tracer) {
    for (int idle = PK_TRACER_IDLE;
         !atomic_compare_exchange_strong(&tracer->state, &idle, PK_TRACER_OUT);
         idle = PK_TRACER_IDLE)
        sched_yield();
    count_open_call(tracer);
    adopt_quality(tracer);
    if (tracer->counter.is_lost)
        pk_add_trace_caveat(
            &the_trace, 1,
            tracer->counter.is_clock
                ? "the program closed the counter's descriptor, so the time around that is missing"
                : "the program closed the counter's descriptor, or shut libpapi down, so after "
                  "that only calls were counted");
    pk_close_delta_counter(&tracer->counter, false);
    pk_merge_trace_tree(&the_trace.tree, &tracer->tree);
    *tracer->link = tracer->next;
    if (tracer->next)
        tracer->next->link = tracer->link;
}

static void traced_thread_exits(void) {
    pk_tracer *self = &own_tracer;
    if (!self->latest_trace)
        return;
    if (self->state == PK_TRACER_BUSY) /* It was cancelled while it read its counter. */
        pk_release_tracer(self);
    pk_lock(PK_LOCK_TRACE);
    if (self->state != PK_TRACER_OUT) {
        if (self->stack != PK_EMPTY_STACK)
            pk_add_trace_caveat(&the_trace, 1,
                                "it ended inside a call, which got the rest of its count: another "
                                "profiler may have taken the hook");
        retire_tracer(self);
        pk_leave_measurement(the_trace.out_of_scope);
    }
    pk_unlock(PK_LOCK_TRACE);
}

/* ---- The trace ---- */

static void forget_trace(void) {
    pk_discard_profile(&the_trace.names);
    pk_free_trace_tree(&the_trace.tree);
    pk_out_of_scope_free(the_trace.out_of_scope);
    the_trace = (pk_trace){0};
    running_trace = 0;
}

static void trace_forked(void) {
    if (!running_trace)
        return;
    for (pk_tracer *tracer = tracers; tracer; tracer = tracer->next) {
        if (tracer->state != PK_TRACER_BUSY) /* or else its tree may be half changed */
            pk_free_trace_tree(&tracer->tree);
        pk_close_delta_counter(&tracer->counter, true);
        tracer->state = PK_TRACER_OUT;
    }
    tracers = NULL;
    forget_trace();
    trace_was_inherited = true;
}

static int32_t begin_trace(const char *event, const char *bias) {
    const pk_target target = {.scope = PAPIKIT_SCOPE_THREAD};
    pk_span first;
    const char *rest = event;
    if (!event)
        event = pk_is_simulated(&target) ? "TOT_INS" : "TASK_CLOCK";
    else if (!pk_next_item(&rest, &first))
        return pk_fail(PAPIKIT_ENOEVNT, "the event's name is empty");
    the_trace.spelling = pk_intern(&the_trace.names.arena, event);
    the_trace.bias = pk_intern(&the_trace.names.arena, bias);
    if (the_trace.names.arena.failed || !pk_begin_trace_tree(&the_trace.tree))
        return pk_out_of_memory();
    int32_t status = join_trace(&own_tracer, false);
    if (status)
        return status;
    the_trace.event = own_tracer.counter.member.counter.event;
    the_trace.value = pk_delta_counter_value(&own_tracer.counter);
    the_trace.out_of_scope = pk_out_of_scope_watch(&target);
    the_trace.began_ns = papikit_real_ns();
    pk_release_tracer(&own_tracer);
    trace_was_inherited = false;
    running_trace = own_tracer.latest_trace = ++traces_begun;
    return PAPIKIT_OK;
}

int32_t papikit_trace_start(const char *event, const char *bias) {
    pk_lock(PK_LOCK_TRACE);
    int32_t status;
    if (running_trace)
        status = pk_fail(PAPIKIT_EISRUN, "a trace is running already, and covers every thread");
    else if ((status = begin_trace(event, bias)))
        forget_trace();
    pk_unlock(PK_LOCK_TRACE);
    return status;
}

static int32_t fail_no_trace(void) {
    if (trace_was_inherited)
        return pk_fail(PAPIKIT_EFORKED,
                       "the trace belongs to the process that this one forked from");
    return pk_fail(PAPIKIT_ENOTRUN, "no trace is running");
}

static int32_t end_trace(papikit_result **result) {
    while (tracers)
        retire_tracer(tracers);
    int32_t status = result ? pk_trace_result(&the_trace, result) : PAPIKIT_OK;
    forget_trace();
    return status;
}

int32_t papikit_trace_stop(papikit_result **result) {
    PK_NEED_LARGE_STACK(papikit_trace_stop, result);
    if (result)
        *result = NULL;
    pk_lock(PK_LOCK_TRACE);
    int32_t status = running_trace ? end_trace(result) : fail_no_trace();
    pk_unlock(PK_LOCK_TRACE);
    return status;
}

int32_t papikit_trace_calibrate(uint32_t kind, int32_t hooked, papikit_work work, void *context) {
    if (!work)
        return pk_null_argument();
    if (kind >= PAPIKIT_TRACE_KINDS)
        return pk_fail(PAPIKIT_EINVAL, "%u is not a kind of call", kind);
    pk_tracer *self = pk_claim_tracer();
    if (!self)
        return fail_no_trace();
    pk_release_tracer(self);
    if (self->stack != PK_EMPTY_STACK)
        return pk_fail(PAPIKIT_EORDER, "the hook cannot be calibrated inside a traced function");
    self->paused = false;
    pk_calibrate_hook(&the_trace.costs,
                      (pk_calibration){kind, hooked, work, context, &self->tree, &self->counter});
    the_trace.began_ns = papikit_real_ns();
    return PAPIKIT_OK;
}

uint32_t papikit_trace_function(const char *name, const char *module, const char *file,
                                int64_t line) {
    uint32_t function = 0;
    pk_lock(PK_LOCK_TRACE);
    if (running_trace)
        function = pk_function_of(&the_trace.names, name, module, file, line) + 1;
    pk_unlock(PK_LOCK_TRACE);
    return function;
}

void papikit_trace_caveat(int64_t threads, const char *reason) {
    pk_lock(PK_LOCK_TRACE);
    if (running_trace && reason && threads >= 0)
        pk_add_trace_caveat(&the_trace, threads, reason);
    pk_unlock(PK_LOCK_TRACE);
}

PK_AT_LOAD void register_trace_handlers(void) {
    pk_register_handlers(
        PK_PART_TRACE, (pk_handlers){.thread_exits = traced_thread_exits, .forked = trace_forked});
}
