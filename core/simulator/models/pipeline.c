/* The out-of-order core. Instructions issue and retire in order, and between the two each waits
 * only for its inputs. A plan has worked out those waits within its stretch, so all that is left
 * for run time is what depends on addresses, on branches and on earlier stretches. */
#include "models.h"

enum { GROUP = 16, GROUPS = 64, RECENT_STORES = 1024 };

_Static_assert(WINDOW / GROUP + MOST_STEPS / GROUP < GROUPS, "the window must fit in its ring");

Addr accessed[MOST_TASKS];
uint64_t instructions_to_bypass;

static ticks ready_at[SLOTS];
static ticks retired_at[GROUPS]; /* for each of the latest groups of instructions */
static ticks divider_busy_until;

static struct recent_store {
    Addr address;
    ticks loadable;
    UWord size;
} recent_stores[RECENT_STORES];

/* A hash, since large arrays all begin at the same place in their pages. */
static inline struct recent_store *store_near(Addr address) {
    return &recent_stores[mixed(address / 4) / (~0UL / RECENT_STORES + 1)];
}

/* When a load can have its value from an earlier store, or 0 if there is none. */
static inline ticks forwarded(Addr address, UWord size) {
    const struct recent_store *store = store_near(address);
    UWord offset = address - store->address;
    if (LIKELY(offset >= store->size))
        return 0;
    return store->loadable + (offset + size > store->size ? UNFORWARDED_EXTRA * TICKS : 0);
}

static inline struct recent_store record_of_store(const task *self, Addr address, ticks start) {
    return (struct recent_store){address, start + (ticks)self->latency * TICKS, self->what.size};
}

static inline ticks start_of(const task *self, ticks issued) {
    const path *from = &self->start;
    ticks start = later(ready_at[from->inputs[0]] + from->delays[0], issued + from->issue_delay);
    if (UNLIKELY(from->inputs[1] != ALWAYS_READY))
        start = later(start, ready_at[from->inputs[1]] + from->delays[1]);
    return start;
}

/* The way of an access that hits both the cache and the TLB, or NULL. */
static inline way *plain_hit(first_level *cache, first_level *tlb, Addr address, UWord size) {
    way *line = quick_hit(cache, address, size), *page = hinted_way(tlb, address / PAGE_BYTES);
    if (UNLIKELY(!line || page->tag != address / PAGE_BYTES))
        return NULL;
    line->used = page->used = ++use_clock;
    return line;
}

/* A profile gives a miss and its wait to the instruction that missed. */
static void blame(const plan *self, UWord offset) {
    if (UNLIKELY(profiled_costs))
        choose_modelled_instruction(location_of(self->address + offset));
}

static void count_cycles_since(ticks retired) {
    count_modelled(SIM_CYCLES, core.retired / TICKS - retired / TICKS);
}

__attribute__((noinline, flatten)) static ticks access_slowly(const plan *self, const task *which,
                                                              Addr address, ticks start) {
    ticks before = core.retired;
    blame(self, which->offset);
    ticks ready = time_slow_access(address, which->what, start, self->address + which->offset);
    count_cycles_since(before);
    return ready;
}

__attribute__((noinline)) static void fetch_slowly(const plan *self, UWord offset, access what) {
    ticks before = core.retired;
    blame(self, offset);
    time_slow_fetch(self->address + offset, what);
    count_cycles_since(before);
}

__attribute__((noinline)) static void recover(ticks resolved) {
    ticks before = core.retired;
    core.issued = later(core.issued, resolved) + WRONG_BRANCH * TICKS;
    core.front_end = core.issued + FETCH_LEAD * TICKS; /* It has lost its lead. */
    stall_until(core.issued, SIM_BRANCH_CYCLES);
    count_cycles_since(before);
}

/* So that what comes between two reads of the count takes the same cycles each time. */
static void drain(void) {
    ticks before = core.retired;
    stall_until(VG_ROUNDUP(core.retired, TICKS), SIM_DEPENDENCE_CYCLES);
    core.issued = core.front_end = core.units = core.retired;
    count_cycles_since(before);
}

static inline ticks divide(const task *self, ticks start) {
    ticks turn = later(divider_busy_until, core.issued);
    divider_busy_until = turn + self->busy;
    return later(start, turn) + (ticks)self->latency * TICKS;
}

/* The plan's slowest instruction gets its cycles, and its last one gets any wrong branch. */
__attribute__((noinline)) static void profile_plan(const plan *self, const task *last,
                                                   UWord stalled, UWord cycles) {
    choose_modelled_instruction(self->slowest);
    profile_modelled(core.results_cause, stalled);
    profile_modelled(SIM_CYCLES, cycles);
    if (last->kind == TASK_CONDITIONAL || last->kind == TASK_INDIRECT)
        blame(self, last->offset);
}

static inline void retire(const plan *self, const task *last, UWord taken, ticks finished) {
    ticks issued = later(core.issued + self->issue_ticks[taken],
                         later(enqueue(&core.front_end, self->fetch_ticks[taken], FETCH_LEAD),
                               enqueue(&core.units, self->unit_ticks, UNIT_BACKLOG)));
    ticks unstalled = core.retired + issued - core.issued, retired = later(unstalled, finished);
    UWord stalled = retired / TICKS - unstalled / TICKS;
    UWord cycles = retired / TICKS - core.retired / TICKS;
    slice_costs[core.results_cause] += stalled;
    slice_costs[SIM_CYCLES] += cycles;
    if (UNLIKELY(profiled_costs))
        profile_plan(self, last, stalled, cycles);
    core.retired = retired;
    core.results_cause = SIM_DEPENDENCE_CYCLES;
    uint64_t count = core.instructions += self->instructions;
    retired_at[count / GROUP % GROUPS] = core.retired;
    for (uint64_t back = GROUP; UNLIKELY(back < self->instructions); back += GROUP)
        retired_at[(count - back) / GROUP % GROUPS] = core.retired;
    core.issued = later(issued, retired_at[(count - WINDOW) / GROUP % GROUPS]);
}

__attribute__((noinline)) static void run_at_flat_rate(const plan *self) {
    static UWord left_over;
    instructions_to_bypass -= earlier(self->instructions, instructions_to_bypass);
    left_over += self->instructions;
    blame(self, 0);
    count_modelled(SIM_CYCLES, left_over / FLAT_INSTRUCTIONS_A_CYCLE);
    left_over %= FLAT_INSTRUCTIONS_A_CYCLE;
}

void preload_line(Addr address) {
    translate_address(address, LOAD);
    look_up(address, (access){.size = 1, .kind = LOAD});
}

void time_load(Addr address) {
    ticks before = core.retired;
    time_slow_access(address, (access){.size = 1, .kind = LOAD}, core.issued, 0);
    count_cycles_since(before);
}

/* Each kind of task jumps to the next by itself, which the host predicts better than a switch. */
#define RUN_NEXT() goto *handlers[(++each)->kind] /* NOLINT(bugprone-macro-parentheses) */

__attribute__((flatten)) void run_plan(const plan *self, UWord outcome) {
    static const void *const handlers[] = {
        [TASK_COMPUTE] = &&compute,
        [TASK_LOAD] = &&load,
        [TASK_STORE] = &&store,
        [TASK_FETCH] = &&fetch,
        [TASK_DIVIDE] = &&divide,
        [TASK_HINT] = &&hint,
        [TASK_END] = &&end,
        [TASK_DRAIN] = &&drain,
        [TASK_CONDITIONAL] = &&conditional,
        [TASK_INDIRECT] = &&indirect,
        [TASK_VECTOR_STORE] = &&vector_store,
    };
    if (UNLIKELY(instructions_to_bypass)) {
        run_at_flat_rate(self);
        return;
    }
    const task *each = self->tasks;
    const Addr *addresses = accessed;
    if (LIKELY(self->first_fetch.size) &&
        !plain_hit(&code_cache, &code_tlb, self->address, self->first_fetch.size))
        fetch_slowly(self, 0, self->first_fetch);
    ticks issued = core.issued, finished = 0, time;
    goto *handlers[each->kind];

compute:
    ready_at[each->result] = time = start_of(each, issued);
    finished = later(finished, time);
    RUN_NEXT();
load : {
    Addr address = *addresses++;
    const way *line = plain_hit(&data_cache, &data_tlb, address, each->what.size);
    time = start_of(each, issued);
    time = LIKELY(line) ? later(time + L1_LATENCY * TICKS, line->loadable)
                        : access_slowly(self, each, address, time);
    time = later(time, forwarded(address, each->what.size));
    ready_at[each->result] = time += (ticks)each->latency * TICKS;
    finished = later(finished, time);
    RUN_NEXT();
}
vector_store: /* A load may begin at its upper half too. */
    *store_near(*addresses + each->what.size / 2) =
        record_of_store(each, *addresses, start_of(each, issued));
store : {
    Addr address = *addresses++;
    time = start_of(each, issued);
    if (!plain_hit(&data_cache, &data_tlb, address, each->what.size))
        access_slowly(self, each, address, time);
    *store_near(address) = record_of_store(each, address, time);
    finished = later(finished, time);
    RUN_NEXT();
}
fetch: /* If it spans two lines, the instruction before it has just had the first. */
    if (!plain_hit(&code_cache, &code_tlb, self->address + each->offset + each->what.size - 1, 1))
        fetch_slowly(self, each->offset, each->what);
    issued = core.issued;
    RUN_NEXT();
divide:
    ready_at[each->result] = time = divide(each, start_of(each, issued));
    finished = later(finished, time);
    RUN_NEXT();
hint:
    access_slowly(self, each, *addresses++, start_of(each, issued));
    RUN_NEXT();

end:
    retire(self, each, outcome, finished);
    return;
drain:
    retire(self, each, true, finished);
    drain();
    return;
conditional:
    ready_at[FLAGS_SLOT] = time = start_of(each, issued);
    retire(self, each, outcome, later(finished, time));
    if (UNLIKELY(mispredicts_direction(self->key, outcome)))
        recover(time);
    return;
indirect:
    time = start_of(each, issued);
    retire(self, each, true, later(finished, time));
    if (UNLIKELY(mispredicts_target(self->key, outcome)))
        recover(time);
}
