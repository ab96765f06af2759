/* What the simulator shares with the core: the table in which it keeps every thread's counts, and
 * the requests with which a simulated program reads them. The simulator has no C library. */
#ifndef PK_SIMULATOR_PROTOCOL_H
#define PK_SIMULATOR_PROTOCOL_H

#include <stdint.h>

/* Results record this. Give it a new number whenever a change moves any count. */
#define SIM_MODEL_NAME "papikit model 1"

/* Programs carry their own copies of the core, so a released cost keeps its number. */
enum sim_cost {
    SIM_INSTRUCTIONS,
    SIM_LOADS,
    SIM_STORES,
    SIM_CONDITIONAL_BRANCHES,
    SIM_UNCONDITIONAL_BRANCHES,
    SIM_TAKEN_BRANCHES,
    SIM_WRONG_DIRECTIONS,
    SIM_WRONG_TARGETS,
    SIM_L1_FETCH_MISSES,
    SIM_L1_LOAD_MISSES,
    SIM_L1_STORE_MISSES,
    SIM_LAST_FETCH_MISSES,
    SIM_LAST_LOAD_MISSES,
    SIM_LAST_STORE_MISSES,
    SIM_DOUBLE_OPERATIONS,
    SIM_SINGLE_OPERATIONS,
    SIM_OTHER_OPERATIONS, /* in half or extended precision */
    SIM_DOUBLE_VECTORS,
    SIM_SINGLE_VECTORS,
    SIM_OTHER_VECTORS,
    SIM_ADDS,
    SIM_MULTIPLIES,
    SIM_FUSED,
    SIM_DIVIDES,
    SIM_ROOTS,
    SIM_COSTS
};

/* The parts that take work at run time, and so are off until an event needs them. */
enum sim_model { SIM_CACHES = 1, SIM_PREDICTOR = 2, SIM_DIRECTIONS = 4 };

/* An event: the costs in one set of bits, less those in another. */
typedef struct sim_formula {
    uint32_t plus, minus;
} sim_formula;

static inline uint64_t sim_evaluate(sim_formula formula, const uint64_t costs[SIM_COSTS]) {
    const uint32_t known = (1U << SIM_COSTS) - 1;
    uint64_t count = 0;
    for (uint32_t bits = formula.plus & known; bits; bits &= bits - 1)
        count += costs[__builtin_ctz(bits)];
    for (uint32_t bits = formula.minus & known; bits; bits &= bits - 1)
        count -= costs[__builtin_ctz(bits)];
    return count;
}

/* ---- The table: memory that the command shares with every process of a run ---- */

enum sim_origin { SIM_BY_EXEC, SIM_BY_FORK, SIM_BY_CLONE };

enum sim_state {
    SIM_UNUSED,
    SIM_STARTING,  /* its parent has announced it */
    SIM_WAITING,   /* its costs are up to date */
    SIM_RUNNING,   /* its costs lack the present time slice */
    SIM_REPLACING, /* it is in exec, and the next program has yet to start */
    SIM_ENDED
};

enum sim_trouble {
    SIM_UNKNOWN_INSTRUCTION = 1,
    SIM_WIDE_VECTORS = 2, /* AVX-512 or SVE */
    SIM_OLD_CORE = 4,     /* release 1.0 of the core asked for a callgrind dump */
    SIM_RAN_NATIVELY = 8  /* it executed a program that gains privilege, or cannot be read */
};

/* One thread's time in one program. An exec begins a new record, whose parent is the old one. */
typedef struct sim_thread {
    uint32_t state, origin;
    uint32_t parent;  /* an earlier record; the first is its own parent */
    uint32_t process; /* the record that began its process */
    int32_t pid, tid;
    uint32_t models, troubles;
    int64_t began_ns, ended_ns; /* on CLOCK_MONOTONIC */
    char name[16];
    uint64_t costs[SIM_COSTS];
} sim_thread;

/* The command and the simulator are installed together, so this may change between releases. */
typedef struct sim_table {
    uint64_t claimed; /* past the table's capacity, threads have no record */
    uint32_t models;  /* those that the command's events need */
    uint32_t valgrind_major, valgrind_minor;
    sim_thread threads[];
} sim_table;

/* The simulator's own options. The first two name descriptors that it inherits. */
#define SIM_TABLE_OPTION "--table-fd="
#define SIM_LOG_OPTION "--log-fd="

/* ---- Requests, which later simulators must go on answering ---- */

enum sim_request {
    SIM_REQUEST_HELLO = 'P' << 24 | 'K' << 16, /* answers SIM_OK */
    SIM_REQUEST_OPEN,                          /* these take a sim_watch */
    SIM_REQUEST_START,
    SIM_REQUEST_READ
};

enum sim_answer {
    SIM_UNANSWERED, /* there is no valgrind, or it runs another tool */
    SIM_OK,
    SIM_INCOMPLETE, /* a watched process was not simulated to its end */
    SIM_BAD_REQUEST,
    SIM_NO_SUCH_TARGET,
    SIM_MODEL_IS_OFF /* in another process, which cannot be made to start it */
};

enum sim_scope {
    SIM_SCOPE_THREAD,
    SIM_SCOPE_CHILDREN,
    SIM_SCOPE_PROCESS,
    SIM_SCOPE_DESCENDANTS,
    SIM_SCOPE_COMMAND
};

/* Whom and what to count. It lives in the program, so the simulator has nothing to free. */
typedef struct sim_watch {
    uint32_t scope, models, count;
    int32_t pid;          /* 0 for the caller */
    uint32_t late_models; /* from OPEN: those that were not on when the program began */
    uint32_t root;        /* from OPEN: the target's record */
    uint32_t first_new;   /* from START: the first record to begin after it */
    struct sim_total {
        sim_formula formula;
        uint64_t count; /* from START and READ: a running total */
    } totals[];
} sim_watch;

#endif
