/* The run's counters, which every process shares, and their groups. */
#include "pmu.h"

/* Our ids must differ from the kernel's, which count up from 1. */
#define FIRST_ID ((uint64_t)1 << 48)

sim_pmu *pmu;

static struct counter_table {
    int32_t lock_holder; /* a pid, or 0 */
    slot_number last_used, last_full;
    uint64_t ids;
    counter slots[];
} * shared;

void find_pmu(void) {
    if (!table->pmu_offset)
        return;
    pmu = (sim_pmu *)((char *)table + table->pmu_offset);
    shared = (struct counter_table *)(pmu + 1);
}

int32_t own_pid(void) {
    return record_of(VG_(get_running_tid)())->pid ?: (int32_t)ASK_KERNEL(__NR_getpid);
}

Word refuse_event(sim_refusal refusal, Int error) {
    for (uint32_t i = 0; i < VG_MIN(pmu->refusal_count, SIM_REFUSALS); i++)
        if (VG_(memcmp)(&pmu->refusals[i], &refusal, sizeof refusal) == 0)
            return -error;
    if (pmu->refusal_count < SIM_REFUSALS)
        pmu->refusals[pmu->refusal_count] = refusal;
    pmu->refusal_count++;
    return -error;
}

Word refuse_counter(const counter *self, enum sim_refusal_cause cause, Int error) {
    return refuse_event((sim_refusal){cause, self->type, self->config}, error);
}

/* A process that was killed with the lock must not stop the others, though it be a zombie. */
static bool has_lost_lock(int32_t holder, int naps) {
    enum { MOST_NAPS = 100000 };
    return naps > MOST_NAPS || ASK_KERNEL(__NR_kill, (UWord)holder, 0) == -ESRCH;
}

bool lock_counters(void) {
    int32_t holder = 0;
    for (int naps = 0; !__atomic_compare_exchange_n(&shared->lock_holder, &holder, own_pid(), false,
                                                    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
         naps++) {
        if (has_lost_lock(holder, naps))
            continue;
        ASK_KERNEL(__NR_nanosleep, (UWord) & (struct vki_timespec){.tv_nsec = 1000});
        holder = 0;
    }
    return true;
}

void unlock_counters(const bool *unused) {
    __atomic_store_n(&shared->lock_holder, 0, __ATOMIC_RELEASE);
}

counter *counter_at(slot_number slot) {
    return slot ? &shared->slots[slot - 1] : NULL;
}

slot_number slot_of(const counter *self) {
    return self ? (slot_number)(self - shared->slots) + 1 : 0;
}

slot_number slots_in_use(void) {
    return shared->last_used;
}

counter *claim_counter(void) {
    while (shared->last_full < shared->last_used && shared->slots[shared->last_full].id)
        shared->last_full++;
    counter *claimed = &shared->slots[shared->last_full];
    if ((char *)(claimed + 1) > (char *)pmu + pmu->size)
        return NULL;
    shared->last_used = VG_MAX(shared->last_used, slot_of(claimed));
    return claimed;
}

uint64_t new_counter_id(void) {
    return FIRST_ID + shared->ids++;
}

void join_group(counter *self, counter *leader) {
    counter *last = leader;
    while (last->next)
        last = counter_at(last->next);
    if (last != self)
        last->next = slot_of(self);
    self->leader = slot_of(leader);
}

void free_counter(counter *self) {
    self->id = 0;
    shared->last_full = VG_MIN(shared->last_full, slot_of(self) - 1);
    bool leads = self->leader == slot_of(self);
    for (counter *member = counter_at(self->leader), *next; member; member = next) {
        next = counter_at(member->next);
        if (leads) {
            member->leader = slot_of(member);
            member->next = 0;
        } else if (next == self) {
            member->next = self->next;
        }
    }
}
