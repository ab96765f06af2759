/* Reading a traced thread's counter at every call and return. */
#include "trace.h"

#include <sys/syscall.h>
#include <unistd.h>

/* A thread's clock takes a system call to read, which costs and varies more than most functions do.
 * In a lap this short the thread is taken to have kept its processor, so the wall clock will do.
 * The next long lap makes up any difference. */
enum { SHORT_LAP_NS = 20000 };

/* A counter that is lost, or has had no turn yet, stands still. Its value tells of that. */
PK_INLINE int64_t read_progress(pk_lap_counter *self) {
    pk_set *set = pk_set_if_running_here(self->set);
    if (PK_UNLIKELY(!set))
        return 0;
    pk_meter_read(set->thread, set);
    const pk_member *member = set->members;
    self->member.counted = member->counted;
    self->member.counter.quality = member->counter.quality;
    self->member.counter.reason = member->counter.reason;
    int64_t before = self->reading, now = pk_count_of(&member->counter, &member->counted);
    if (!PK_UNLIKELY(now == PAPIKIT_NOT_COUNTED))
        self->reading = now;
    return self->reading - before;
}

static PK_COLD int64_t long_lap(pk_lap_counter *self, int64_t wall_ns) {
    int64_t spent_ns = read_progress(self) - (self->lapped_ns - self->read_ns);
    self->read_ns = self->lapped_ns = papikit_real_ns();
    if (spent_ns < 0)
        return 0;
    return spent_ns < wall_ns ? spent_ns : wall_ns;
}

PK_HOT int64_t pk_lap(pk_lap_counter *self) {
    if (!self->is_clock)
        return read_progress(self);
    int64_t now_ns = papikit_real_ns(), wall_ns = now_ns - self->lapped_ns;
    if (PK_UNLIKELY(wall_ns > SHORT_LAP_NS))
        return long_lap(self, wall_ns);
    self->lapped_ns = now_ns;
    return wall_ns;
}

papikit_value pk_lap_value(const pk_lap_counter *self) {
    return pk_value_of(&self->member.counter, &self->member.counted);
}

static bool read_witness(pk_lap_counter *self, int64_t *count) {
    pk_counter_list *list = self->witness;
    if (!list || pk_counter_list_read(list))
        return false;
    pk_reading since_start = pk_minus(list->readings[0], list->origin[0]);
    *count = pk_count_of(&list->counters[0], &since_start);
    return *count != PAPIKIT_NOT_COUNTED;
}

/* Only its own thread can read a set, and a thread may be anywhere when the trace stops. */
static void open_witness(pk_lap_counter *self, const pk_counter *counter) {
    pk_target target = {.scope = PAPIKIT_SCOPE_THREAD, .pid = (pid_t)syscall(SYS_gettid)};
    pk_counter request = pk_request(counter->event, counter->asked);
    request.preferred = counter->source;
    if (pk_counter_list_open(&target, &request, 1, &self->witness))
        return;
    bool agrees = self->witness->counters[0].source == counter->source;
    if (!agrees || pk_counter_list_start(self->witness)) {
        pk_counter_list_close(self->witness, false);
        self->witness = NULL;
    }
    int64_t witnessed;
    if (read_witness(self, &witnessed)) {
        read_progress(self);
        self->witness_lead = witnessed - self->reading;
    }
}

bool pk_witnessed_lap(pk_lap_counter *self, int64_t *count) {
    if (!read_witness(self, count))
        return false;
    *count -= self->witness_lead + self->reading + (self->lapped_ns - self->read_ns);
    if (*count < 0)
        *count = 0;
    return true;
}

static int32_t start_lap_set(papikit_set handle, pk_counter *counter) {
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

int32_t pk_open_lap_counter(pk_lap_counter *self, const char *event, bool witnessed) {
    const papikit_options options = {.size = sizeof options,
                                     .flags = PK_SET_PRIVATE | PK_SET_PREFERS_PERF,
                                     .scope = PAPIKIT_SCOPE_THREAD};
    *self = (pk_lap_counter){0};
    int32_t status = pk_set_open(event, &options, &self->set);
    if (status)
        return status;
    pk_counter counter;
    status = start_lap_set(self->set, &counter);
    if (status) {
        pk_close_lap_counter(self, false);
        return status;
    }
    self->member.counter = counter;
    self->is_clock = pk_is_clock(counter.event) && counter.domain == PAPIKIT_DOMAIN_ALL;
    self->hook_varies = !pk_is_software(counter.event) && counter.event->code != PAPIKIT_TOT_INS;
    if (witnessed)
        open_witness(self, &counter);
    pk_lap(self);
    return PAPIKIT_OK;
}

void pk_close_lap_counter(pk_lap_counter *self, bool inherited) {
    pk_counter_list_close(self->witness, inherited);
    papikit_set_destroy(self->set);
    *self = (pk_lap_counter){0};
}
