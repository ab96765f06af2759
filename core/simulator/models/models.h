/* The models: caches, a branch predictor, and over those an out-of-order core that gives cycles.
 *
 * Without cycles, translated code calls the caches and the predictor at each access and branch.
 * With them, each stretch of a block becomes a plan when it is translated, and makes one call.
 *
 * The files below are in order: each calls only those above it. */
#ifndef SIMULATOR_MODELS_H
#define SIMULATOR_MODELS_H

#include "../profile/profile.h"
#include "parameters.h"

enum { TICKS = 32, PAGE_BYTES = 4096 };

/* A time or a duration, of which a cycle has TICKS. */
typedef uint64_t ticks;

static inline ticks later(ticks a, ticks b) {
    return a > b ? a : b;
}

static inline ticks earlier(ticks a, ticks b) {
    return a < b ? a : b;
}

/* Fibonacci hashing. The high bits are the good ones. */
static inline uint64_t mixed(uint64_t bits) {
    return bits * 0x9e3779b97f4a7c15;
}

/* ---- caches.c: what the caches and the TLBs hold ---- */

typedef enum level { IN_L1, IN_L2, IN_NEAR_L3, IN_L3, IN_MEMORY } level;

typedef struct way {
    UWord tag; /* the number of its line or page, or 0 */
    uint64_t used;
    ticks loadable; /* when its line arrives, or 0 if a store asked for it */
    ticks arrives : 56;
    ticks source : 7;       /* a level */
    ticks is_contested : 1; /* it replaced a line that was still in use */
} way;

enum { HINTS = 4096, MOST_WAYS = SIM_LARGEST_L1 / LINE_BYTES };

/* A first-level cache or TLB. So that a hit needs no search, a tag's low bits choose a hint of the
 * way that has it. Way 0 is in no set. */
typedef struct first_level {
    UWord set_mask, way_count;
    uint32_t hints[HINTS]; /* offsets in bytes, which need no scaling */
    _Alignas(sizeof(way)) way ways[1 + MOST_WAYS];
} first_level;

extern first_level code_cache, data_cache, code_tlb, data_tlb;
extern uint64_t use_clock; /* for each way's `used` */

static inline way *hinted_way(first_level *self, UWord tag) {
    return (way *)((char *)self->ways + self->hints[tag % HINTS]);
}

static inline void withdraw_hint(first_level *self, UWord tag) {
    self->hints[tag % HINTS] = 0;
}

static inline bool holds(first_level *self, UWord tag) {
    return hinted_way(self, tag)->tag == tag;
}

/* The way of a plain hit, or NULL. The next line is in another set, so spanning two gives NULL. */
static inline way *quick_hit(first_level *self, Addr address, UWord size) {
    way *found = hinted_way(self, address / LINE_BYTES);
    return found->tag == (address + size - 1) / LINE_BYTES ? found : NULL;
}

typedef struct lookup {
    level source;
    bool is_contested;
    way *filled; /* the slowest line's, still with its old times. NULL for a streaming store */
} lookup;

/* These two count the misses. For the second, IN_L3 and IN_MEMORY are walks of the page table. */
lookup look_up(Addr address, access what);
level translate_address(Addr address, access_kind kind);

/* ---- predictor.c and prefetches.c: tool.h declares what they have ---- */

/* ---- operations.c: what the IR's operations and registers are to the core ---- */

typedef enum unit {
    NO_UNIT,
    LOAD_UNITS,
    STORE_UNITS,
    INTEGER_UNITS,
    VECTOR_UNITS,
    MULTIPLIER,
    FLOAT_ADDERS,
    FLOAT_MULTIPLIERS,
    DIVIDER,
    UNITS
} unit;

#define OPERATION_NAME(name, latency, unit, busy) name,
typedef enum operation { OPERATIONS(OPERATION_NAME) } operation;

typedef struct operation_costs {
    uint16_t latency, busy; /* in ticks */
    unit unit;
} operation_costs;

extern const operation_costs costs_of[];

operation operation_of(const IRExpr *value, IRType type, const instruction *within);

/* A slot holds the time at which a value is ready. The first is always 0. The registers come next,
 * and then the values of the plan that is running. */
typedef uint16_t slot;
enum { ALWAYS_READY, FLAGS_SLOT, X87_SLOT, FIRST_INTEGER_SLOT };
enum { FIRST_VECTOR_SLOT = FIRST_INTEGER_SLOT + 31, REGISTER_SLOTS = FIRST_VECTOR_SLOT + 32 };

typedef struct register_part {
    slot slot; /* ALWAYS_READY for the stack pointer, and for valgrind's own state */
    bool is_lowest;
} register_part;

register_part register_at(Int offset);

/* ---- stalls.c: the core's clocks, and the waits that misses cause ---- */

typedef struct core_clocks {
    ticks issued;  /* when the next instruction can begin */
    ticks retired; /* when all so far have ended. This is the count of cycles */
    /* When these will have done the work that they have been given. */
    ticks front_end, units;
    uint64_t instructions;
    enum sim_cost results_cause; /* what the running plan's wait for its results counts as */
} core_clocks;

extern core_clocks core;

/* Gives work to a part of the core, whose queue hides so many cycles of it. Returns when issue can
 * go on. */
static inline ticks enqueue(ticks *busy_until, ticks work, ticks hidden_cycles) {
    *busy_until = later(*busy_until, core.issued) + work;
    return *busy_until - hidden_cycles * TICKS;
}

/* Moves `retired` on to `time`, and counts the cycles for `cause`, but not in the total. */
static inline void stall_until(ticks time, enum sim_cost cause) {
    time = later(time, core.retired);
    count_modelled(cause, time / TICKS - core.retired / TICKS);
    core.retired = time;
}

/* For an access that is no plain hit, by the instruction at `from`. Gives the time of its data. */
ticks time_slow_access(Addr address, access what, ticks start, Addr from);
void time_slow_fetch(Addr address, access what);

/* ---- pipeline.c: running plans ---- */

typedef enum task_kind {
    TASK_COMPUTE,
    TASK_LOAD,
    TASK_STORE,
    TASK_VECTOR_STORE,
    TASK_FETCH, /* of any line but the plan's first */
    TASK_DIVIDE,
    TASK_HINT, /* a prefetch, or a store that goes round the caches */
    /* A plan ends in one of these. */
    TASK_END,
    TASK_CONDITIONAL,
    TASK_INDIRECT,
    TASK_DRAIN /* before a system call or a request */
} task_kind;

/* When a value is ready. That is the latest of three times: two slots' and the plan's issue, each
 * plus a delay. An unused input is ALWAYS_READY. */
typedef struct path {
    slot inputs[2];
    uint16_t delays[2], issue_delay;
} path;

typedef struct task {
    uint8_t kind, latency; /* the latter in cycles */
    access what;
    slot result;
    path start;
    uint16_t offset; /* of its instruction, from the plan's address */
    uint16_t busy;   /* the divider's ticks */
} task;

typedef struct plan {
    Addr address;
    location *slowest; /* the instruction to which a profile gives the plan's own cycles */
    uint32_t key;      /* of its branch */
    uint16_t instructions;
    access first_fetch;      /* of size 0, if it has none */
    uint16_t unit_ticks;     /* of the kind of unit that it keeps busiest */
    uint16_t issue_ticks[2]; /* these two: if its branch falls through, and if it is taken */
    uint16_t fetch_ticks[2];
    task tasks[];
} plan;

enum { MOST_TASKS = 1024, SLOTS = REGISTER_SLOTS + MOST_TASKS };

/* Translated code puts the address of each of a plan's accesses here. */
extern Addr accessed[MOST_TASKS];

/* `outcome` is 0 or 1 for a conditional branch, and the target for an indirect one. */
void run_plan(const plan *self, UWord outcome);

/* ---- paths.c: the longest paths to values, and the tasks that they need ---- */

static inline path path_from(slot input) {
    return (path){.inputs = {input}};
}

typedef struct task_list {
    uint32_t count;
    task tasks[MOST_TASKS];
} task_list;

static inline uint16_t capped(ticks delay) {
    return (uint16_t)(delay < UINT16_MAX ? delay : UINT16_MAX);
}

path delayed(path self, ticks delay);

/* When both are ready. If they have more than two inputs, this adds a task. */
path joined(task_list *tasks, path a, path b);

/* Its result is a new slot. */
task *add_task(task_list *self, task_kind kind, path start);

/* ---- outputs.c: ending a plan ---- */

/* Adds the tasks that write the registers, and then `last`. An unchanged register's path is from
 * its own slot. */
void end_tasks(task_list *self, path registers[REGISTER_SLOTS], task_kind last, path condition);

/* It lasts for good. Code that is translated again keeps its plan. */
const plan *keep_plan(const plan *heading, task_list *tasks);

/* ---- plans.c: tool.h declares what it has ---- */

#endif
