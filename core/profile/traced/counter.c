/* Reading a traced thread's counter at every call and return. */
#include "traced.h"

#include <sys/syscall.h>
#include <unistd.h>

/* A thread's clock takes a system call to read, which costs and varies more than most functions do.
 * Over a delta this short the thread is taken to have kept its processor, so the wall clock will
 * do. The next long delta makes up any difference. */
enum { SHORT_DELTA_NS = 20000 };

/* A counter that is lost, or has not been scheduled yet, stands still. A lost one is not opened
 * again: a daemon that has closed its descriptors counts on the numbers that it gets next. */
PK_INLINE int64_t read_progress(pk_delta_counter *self) {
    pk_set *set = pk_set_if_running_here(self->set);
    if (PK_UNLIKELY(!set || self->is_lost))
        return 0;
    if (PK_UNLIKELY(pk_meter_read(set->thread, set))) {
        self->is_lost = true;
        return 0;
    }
    const pk_member *member = set->members;
    self->member.counted = member->counted;
    self->member.counter.quality = member->counter.quality;
    self->member.counter.reason = member->counter.reason;
    int64_t before = self->reading, now = pk_count_of(&member->counter, &member->counted);
    if (!PK_UNLIKELY(now == PAPIKIT_NOT_COUNTED))
        self->reading = now;
    return self->reading - before;
}

static bool was_closed(const pk_counter_list *list) {
    const pk_group *group = pk_perf_group_in(list);
    return group && !pk_perf_is_open(group);
}

/* A clock is read seldom, so the program may have closed its descriptor and opened a file under the
 * same number, whose data a read would take. Once it is lost, the thread's CPU clock stands in. */
static int64_t read_clock_progress(pk_delta_counter *self) {
    if (!self->is_lost) {
        const pk_set *set = pk_set_if_running_here(self->set);
        self->is_lost = set && was_closed(set->list);
        int64_t progress = read_progress(self);
        if (!self->is_lost)
            return progress;
        self->reading = papikit_thread_cpu_ns();
    }
    int64_t before = self->reading;
    self->reading = papikit_thread_cpu_ns();
    return self->reading - before;
}

static PK_COLD int64_t long_delta(pk_delta_counter *self, int64_t wall_ns) {
    int64_t spent_ns = read_clock_progress(self) - (self->delta_end_ns - self->read_ns);
    self->read_ns = self->delta_end_ns = papikit_real_ns();
    if (spent_ns < 0)
        return 0;
    return spent_ns < wall_ns ? spent_ns : wall_ns;
}

PK_HOT int64_t pk_read_delta(pk_delta_counter *self) {
    if (!self->is_clock)
        return read_progress(self);
    int64_t now_ns = papikit_real_ns(), wall_ns = now_ns - self->delta_end_ns;
    if (PK_UNLIKELY(wall_ns > SHORT_DELTA_NS))
        return long_delta(self, wall_ns);
    self->delta_end_ns = now_ns;
    return wall_ns;
}

papikit_value pk_delta_counter_value(const pk_delta_counter *self) {
    return pk_value_of(&self->member.counter, &self->member.counted);
}

static bool read_remote(pk_delta_counter *self, int64_t *count) {
    pk_counter_list *list = self->remote;
    if (!list || self->is_lost || was_closed(list) || pk_counter_list_read(list))
        return false;
    pk_reading since_start = pk_minus(list->readings[0], list->origin[0]);
    *count = pk_count_of(&list->counters[0], &since_start);
    return *count != PAPIKIT_NOT_COUNTED;
}

/* Only its own thread can read a set, and that thread may be anywhere when the trace stops. So a
 * second counter is opened on it, which any thread can read. */
static void open_remote(pk_delta_counter *self, const pk_counter *counter) {
    pk_target target = {.scope = PAPIKIT_SCOPE_THREAD, .pid = (pid_t)syscall(SYS_gettid)};
    pk_counter request = pk_request(counter->event, counter->asked);
    request.preferred = counter->source;
    if (pk_counter_list_open(&target, &request, 1, &self->remote))
        return;
    bool agrees = self->remote->counters[0].source == counter->source;
    if (!agrees || pk_counter_list_start(self->remote)) {
        pk_counter_list_close(self->remote, false);
        self->remote = NULL;
    }
    int64_t remote_count;
    if (read_remote(self, &remote_count)) {
        read_progress(self);
        self->remote_lead = remote_count - self->reading;
    }
}

bool pk_read_remote_delta(pk_delta_counter *self, int64_t *count) {
    if (!read_remote(self, count))
        return false;
    *count -= self->remote_lead + self->reading + (self->delta_end_ns - self->read_ns);
    if (*count < 0)
        *count = 0;
    return true;
}

static int32_t start_delta_set(papikit_set handle, pk_counter *counter) {
    int32_t status = papikit_set_start(handle);
    if (status)
        return status;
    const pk_set *set = pk_set_if_running_here(handle);
    if (set->count != 1)
        return pk_fail(PAPIKIT_EINVAL, "a trace counts one event, not %zu", set->count);
    *counter = set->members[0].counter;
    if (counter->level)
        return pk_fail(PAPIKIT_ENOSUPP, "%s is a level, which does not add up over calls",
                       counter->event->name);
    return pk_check_profiled_event(counter->event);
}

int32_t pk_open_delta_counter(pk_delta_counter *self, const char *event, bool with_remote) {
    const papikit_options options = {.size = sizeof options,
                                     .flags = PK_SET_PRIVATE | PK_SET_PREFERS_PERF,
                                     .scope = PAPIKIT_SCOPE_THREAD};
    *self = (pk_delta_counter){0};
    int32_t status = pk_set_open(event, &options, &self->set);
    if (status)
        return status;
    pk_counter counter;
    status = start_delta_set(self->set, &counter);
    if (status) {
        pk_close_delta_counter(self, false);
        return status;
    }
    self->member.counter = counter;
    self->is_clock = pk_is_clock(counter.event) && counter.domain == PAPIKIT_DOMAIN_ALL;
    /* Even its instructions vary: finding a stack takes more probes where hashes collide. */
    self->hook_varies = !pk_is_software(counter.event);
    if (with_remote)
        open_remote(self, &counter);
    pk_read_delta(self);
    return PAPIKIT_OK;
}

void pk_close_delta_counter(pk_delta_counter *self, bool inherited) {
    pk_counter_list_close(self->remote, inherited);
    papikit_set_destroy(self->set);
    *self = (pk_delta_counter){0};
}
