/* perf_event_open(2). */
#include "pmu.h"

/* Flags of perf_event_attr that older headers lack, by their place among its bits. */
enum { INHERIT_THREAD = 35, REMOVE_ON_EXEC, SIGTRAP_ON_OVERFLOW, KNOWN_FLAGS };

/* What a sample of the kernel's would have from the simulator's registers, not the program's. */
enum {
    SAMPLES_OF_CODE = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                      PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR
};

typedef struct request {
    struct perf_event_attr event;
    Int pid, cpu;
    UWord flags;
    counter *leader; /* or NULL */
    uint32_t root;   /* the target's record, or NO_RECORD */
} request;

static uint64_t flags_of(const struct perf_event_attr *event) {
    return (&event->read_format)[1];
}

static bool has_flag(const request *self, int place) {
    return flags_of(&self->event) >> place & 1;
}

static bool is_for_kernel(const request *self) {
    return self->event.type == PERF_TYPE_SOFTWARE || self->event.type == PERF_TYPE_TRACEPOINT;
}

static Word refuse(const request *self, enum sim_refusal_cause cause, Int error) {
    return refuse_event((sim_refusal){cause, self->event.type, self->event.config}, error);
}

static Word copy_attributes(struct perf_event_attr *copy, Addr address) {
    struct perf_event_attr *given = (void *)address;
    if (!is_readable(address, PERF_ATTR_SIZE_VER0))
        return -EFAULT;
    SizeT size = given->size ?: PERF_ATTR_SIZE_VER0;
    bool fits = size >= PERF_ATTR_SIZE_VER0 && size <= VKI_PAGE_SIZE;
    if (fits && !is_readable(address, size))
        return -EFAULT;
    for (SizeT at = sizeof *copy; fits && at < size; at++)
        fits = !((const char *)given)[at];
    if (!fits && is_writable(address, PERF_ATTR_SIZE_VER0))
        given->size = sizeof *copy;
    if (!fits)
        return -E2BIG;
    VG_(memcpy)(copy, given, VG_MIN(size, sizeof *copy));
    copy->size = (uint32_t)VG_MIN(size, sizeof *copy);
    return 0;
}

static uint32_t record_of_task(Int tid) {
    for (uint32_t number = records_in_use(); number-- > 0;) {
        const sim_thread *record = &table->threads[number];
        /* A program has no thread id until its first instruction. */
        Int id = record->tid || record->origin != SIM_BY_EXEC ? record->tid : record->pid;
        if (id == tid && record->state != SIM_UNUSED && record->state != SIM_ENDED)
            return number;
    }
    return NO_RECORD;
}

static const sim_event *modelled_event(const struct perf_event_attr *event) {
    for (const sim_event *row = pmu->events; row < pmu->events + pmu->event_count; row++)
        if (row->type == event->type && row->config == event->config)
            return row;
    return NULL;
}

/* ---- What the kernel would not open, and what we cannot ---- */

static bool fits_group(const request *self) {
    const counter *leader = self->leader;
    return leader->leader == slot_of(leader) && leader->root != NO_RECORD &&
           self->root != NO_RECORD &&
           table->threads[leader->root].tid == table->threads[self->root].tid &&
           leader->inherits == self->event.inherit && !self->event.pinned && !self->event.exclusive;
}

static bool is_well_formed(const request *self) {
    const struct perf_event_attr *event = &self->event;
    return self->flags < 2 * PERF_FLAG_FD_CLOEXEC && !(flags_of(event) >> KNOWN_FLAGS) &&
           event->read_format < 2 * FORMAT_LOST && !(event->sample_period >> 63) &&
           self->cpu >= -1 && (self->pid != -1 || self->cpu != -1) &&
           (event->inherit || !has_flag(self, INHERIT_THREAD)) &&
           !(event->enable_on_exec && has_flag(self, REMOVE_ON_EXEC));
}

static bool needs_full_ring(const request *self) {
    const struct perf_event_attr *event = &self->event;
    return event->mmap || event->mmap2 || event->mmap_data || event->comm || event->task ||
           event->context_switch || self->flags & PERF_FLAG_FD_OUTPUT ||
           (event->sample_period && (event->freq || event->sample_type & ~PERF_SAMPLE_IP ||
                                     event->precise_ip || event->write_backward));
}

static Word check_simulated(const request *self) {
    const struct perf_event_attr *event = &self->event;
    if (!is_well_formed(self))
        return -EINVAL;
    if (!modelled_event(event))
        return refuse(self, SIM_NOT_MODELLED, ENOENT);
    if (event->exclude_user || event->exclude_host)
        return refuse(self, SIM_NOT_USER_MODE, EACCES);
    if (needs_full_ring(self))
        return refuse(self, SIM_NO_SAMPLING, EOPNOTSUPP);
    if (self->cpu != -1 || self->flags & PERF_FLAG_PID_CGROUP)
        return refuse(self, SIM_NOT_A_THREAD, EACCES);
    if (self->root == NO_RECORD && self->pid &&
        (self->pid < 0 || ASK_KERNEL(__NR_kill, (UWord)self->pid, 0) == -ESRCH))
        return -ESRCH;
    if (self->root == NO_RECORD)
        return refuse(self, SIM_OUTSIDE_THE_RUN, EACCES);
    if (event->sample_period &&
        (event->inherit || event->enable_on_exec || has_flag(self, SIGTRAP_ON_OVERFLOW) ||
         table->threads[self->root].pid != own_pid()))
        return refuse(self, SIM_NO_SUCH_OVERFLOW, EOPNOTSUPP);
    return self->leader && !fits_group(self) ? -EINVAL : 0;
}

/* ---- Opening ---- */

/* Processes that end without closing leave counters behind. */
static counter *new_counter(const request *self) {
    static slot_number next_sweep = 64;
    counter *added = claim_counter();
    if (!added || slot_of(added) >= next_sweep) {
        next_sweep = 2 * slots_in_use();
        free_closed_counters();
        added = claim_counter();
    }
    const struct perf_event_attr *event = &self->event;
    bool begins_at_exec = event->enable_on_exec && self->root != NO_RECORD;
    uint32_t when_disabled = begins_at_exec ? records_in_use() : NEVER;
    if (added)
        *added = (counter){.read_format = event->read_format,
                           .opener = own_pid(),
                           .opening_thread = record_of(VG_(get_running_tid)())->tid,
                           .root = self->root,
                           .first_new = records_in_use(),
                           .inherits = event->inherit,
                           .inherits_only_threads = has_flag(self, INHERIT_THREAD),
                           .begins_at_exec = begins_at_exec,
                           .ends_at_exec = has_flag(self, REMOVE_ON_EXEC),
                           .clock = SIM_INSTRUCTIONS,
                           .own_start = event->disabled ? when_disabled : ALWAYS,
                           .start = NEVER,
                           .type = event->type,
                           .config = event->config};
    return added;
}

static void admit(counter *added, uint64_t id, counter *leader, Word descriptor) {
    added->id = id;
    join_group(added, leader ?: added);
    if (added->is_answered)
        EACH_MEMBER(member, added)
    member->is_answered = true;
    update_start(added);
    set_descriptor((UWord)descriptor, added);
}

static Word open_simulated(const request *self) {
    Word error = check_simulated(self);
    if (error)
        return error;
    counter *added = new_counter(self);
    Word descriptor = added ? open_descriptor(added, self->flags & PERF_FLAG_FD_CLOEXEC) : -EMFILE;
    if (descriptor < 0)
        return descriptor;
    added->is_answered = true;
    added->formula = modelled_event(&self->event)->formula;
    added->wants_kernel_mode = !self->event.exclude_kernel;
    added->next_overflow = added->period = self->event.sample_period;
    added->samples_address = self->event.sample_type & PERF_SAMPLE_IP;
    uint32_t models = sim_models_for(added->formula.plus | added->formula.minus);
    bool is_for_next_program = (self->leader ?: added)->begins_at_exec;
    added->began_cold = ask_for_models(self->root, models) && !is_for_next_program;
    if ((table->threads[self->root].models | table->threads[self->root].wanted_models) & SIM_TIMING)
        added->clock = SIM_CYCLES;
    admit(added, new_counter_id(), self->leader, descriptor);
    if (added->period)
        watch_for_overflow(added);
    return descriptor;
}

/* The kernel knows nothing of our groups, so it gets a member of one as an event on its own. */
static Word open_alone(request self) {
    uint32_t start = self.leader->own_start;
    bool awaits_exec = start != ALWAYS && start != NEVER && !has_executed(self.leader);
    self.event.enable_on_exec =
        start != NEVER && (self.event.disabled ? self.event.enable_on_exec : awaits_exec);
    self.event.disabled |= start == NEVER || awaits_exec;
    return ASK_KERNEL(__NR_perf_event_open, (UWord)&self.event, (UWord)self.pid, (UWord)self.cpu,
                      (UWord)-1, self.flags);
}

static Word pass_to_kernel(const system_call *call) {
    const UWord *given = call->arguments;
    return hand_to_program(
        ASK_KERNEL(__NR_perf_event_open, given[0], given[1], given[2], given[3], given[4]));
}

/* We keep track of it, in case one of ours should join its group. */
static Word open_kernels(const request *self, const system_call *call) {
    if (self->event.sample_period && self->event.sample_type & SAMPLES_OF_CODE)
        return refuse(self, SIM_NO_SAMPLING, EOPNOTSUPP);
    bool is_answered = self->leader && self->leader->is_answered;
    if (is_answered && (!fits_group(self) || self->cpu != -1))
        return -EINVAL;
    counter *added = new_counter(self);
    if (!added)
        return -EMFILE;
    Word descriptor = is_answered ? hand_to_program(open_alone(*self)) : pass_to_kernel(call);
    uint64_t id = 0;
    if (descriptor < 0 || ASK_KERNEL(__NR_ioctl, (UWord)descriptor, PERF_EVENT_IOC_ID, (UWord)&id))
        return descriptor;
    added->is_kernels = true;
    added->is_answered = is_answered;
    added->is_in_kernels_group = !is_answered;
    admit(added, id, self->leader, descriptor);
    return descriptor;
}

static Word open_event(request *self, const system_call *call) {
    LOCK_COUNTERS;
    Int group = self->flags & PERF_FLAG_FD_NO_GROUP ? -1 : (Int)call->arguments[3];
    self->leader = counter_of((UWord)group);
    if (is_for_kernel(self))
        return open_kernels(self, call);
    return group != -1 && !self->leader ? -EBADF : open_simulated(self);
}

handling open_counter(system_call *call) {
    const UWord *given = call->arguments;
    request self = {.pid = (Int)given[1], .cpu = (Int)given[2], .flags = given[4]};
    Word error = copy_attributes(&self.event, given[0]);
    if (!given[0] || (!pmu && is_for_kernel(&self)))
        return answer_with(call, pass_to_kernel(call));
    if (error || !pmu)
        return answer_with(call, error ?: -ENOMEM);
    self.root = self.pid ? record_of_task(self.pid) : record_number_of(call->thread);
    if (self.pid < 0 || self.flags & PERF_FLAG_PID_CGROUP)
        self.root = NO_RECORD;
    Word descriptor = open_event(&self, call);
    if (descriptor >= 0 && !is_for_kernel(&self))
        wait_for_models(self.root);
    return answer_with(call, descriptor);
}
