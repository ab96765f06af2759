/* The simulated core's parameters. It is no one processor: latencies and sizes lie among the usual
 * figures for Zen 3 to Zen 5 and for Skylake to Golden Cove in servers. tests/bench/cycles.py chose
 * among those, and set what processors do not state, such as the queues and the cost of a conflict.
 *
 * If you change one, renumber SIM_MODEL_NAME. The caches' default sizes are in protocol.h. */
#ifndef SIMULATOR_PARAMETERS_H
#define SIMULATOR_PARAMETERS_H

/* clang-format off */
enum {
    /* Instructions */
    ISSUE_WIDTH        = 6,   /* a cycle. A comparison and its branch are one */
    TAKEN_SLOTS        = 3,   /* of those, lost after a taken branch, unless it closes a loop */
    WINDOW             = 224, /* issued, and not yet retired */
    UNIT_BACKLOG       = 8,   /* the cycles of work that can wait for a unit before issue stops */
    STRING_BYTES       = 32,  /* a cycle, by rep movs and rep stos */
    GATHERED_CYCLES    = 1,   /* for each lane of a gather */

    /* The front end, in cycles */
    TAKEN_CYCLES       = 1,   /* a jump, or a conditional branch that is taken */
    CALL_CYCLES        = 2,   /* a call or a return */
    INDIRECT_CYCLES    = 3,   /* an indirect jump or call */
    FETCH_LEAD         = 8,   /* how far it can run ahead of issue */
    WRONG_BRANCH       = 21,  /* from its condition until the right path issues */

    /* Latencies, in cycles. OPERATIONS below has the arithmetic's. */
    L1_LATENCY         = 4,
    L2_LATENCY         = 14,
    NEAR_L3_LATENCY    = 24,  /* see NEAR_BYTES */
    L3_LATENCY         = 90,
    MEMORY_LATENCY     = 450,
    STREAM_LATENCY     = 5,   /* a miss that the prefetcher foresaw */
    L2_TLB_LATENCY     = 7,
    PAGE_WALK_LATENCY  = 60,
    FAR_WALK_LATENCY   = 250, /* when the page table's entry is not cached either */
    INDEXED_LOAD_EXTRA = 1,
    VECTOR_LOAD_EXTRA  = 3,
    RENAMED_LATENCY    = 1,   /* from a store to a load of the same register plus offset */
    FORWARDED_LATENCY  = 6,   /* from any other store to its load */
    UNFORWARDED_EXTRA  = 12,  /* if the load reaches beyond it, and so waits for the cache */
    STRING_START       = 25,
    ATOMIC_CYCLES      = 12,  /* a locked instruction, or a fence */

    /* Misses */
    MISSES_IN_FLIGHT   = 16,
    COMBINING_BUFFERS  = 8,   /* lines that non-temporal stores are filling */
    NEAR_BYTES         = 1 << 20, /* Processors have about this much L2, which is more than the
                                     simulated CPUID reports. So this much of L3 is near */
    L2_LINE_CYCLES     = 2,   /* each level's bandwidth. A line on its own takes a cycle more */
    NEAR_LINE_CYCLES   = 2,
    L3_LINE_CYCLES     = 4,
    MEMORY_LINE_CYCLES = 7,
    CONFLICT_CYCLES    = 18,  /* a store that must fetch its line again: its set drops lines in use */
    IN_USE_ACCESSES    = 128, /* a line is in use if it had one of so many latest */
    LONGEST_STRIDE     = 2048, /* in bytes, that the prefetcher follows */

    /* TLBs. The first level is as the simulated CPUID reports it. */
    DATA_TLB_ENTRIES   = 64,   DATA_TLB_WAYS = 4,
    CODE_TLB_ENTRIES   = 128,  CODE_TLB_WAYS = 8,
    L2_TLB_ENTRIES     = 2048, L2_TLB_WAYS   = 8,
    PAGE_TABLE_LINES   = 1024, /* that stay cached. Each maps 8 pages */

    /* The branch predictor */
    PREDICTOR_ENTRIES  = 16384, /* in each of its four tables */
    SHORT_HISTORY      = 8,    /* in branches */
    MIDDLE_HISTORY     = 24,
    LONG_HISTORY       = 64,
    SHORTEST_LOOP      = 16,   /* in turns, whose end is foreseen by counting them */
};

/* How many of each can begin in a cycle. A vector one is any with a vector register. */
enum {
    LOADS_A_CYCLE      = 3, VECTOR_LOADS_A_CYCLE  = 2,
    STORES_A_CYCLE     = 2, VECTOR_STORES_A_CYCLE = 1,
    BRANCHES_A_CYCLE   = 2,
};

/* Each kind of operation: its latency, its unit, and that unit's sixteenths of a cycle. */
#define OPERATIONS(ROW)                                 \
    ROW(MOVE,                0, NO_UNIT,             0) \
    ROW(INTEGER,             1, INTEGER_UNITS,       4) \
    ROW(VECTOR,              1, VECTOR_UNITS,      4.5) \
    ROW(LANE_CROSSING,       3, VECTOR_UNITS,       16) \
    ROW(VECTOR_TO_INTEGER,   3, VECTOR_UNITS,       16) \
    ROW(INTEGER_MULTIPLY,    3, MULTIPLIER,         16) \
    ROW(FLOAT_ADD,         2.5, FLOAT_ADDERS,        8) \
    ROW(FLOAT_MULTIPLY,      3, FLOAT_MULTIPLIERS,   8) \
    ROW(FLOAT_FUSED,         4, FLOAT_MULTIPLIERS,   8) \
    ROW(CIPHER_ROUND,        4, FLOAT_MULTIPLIERS,   8) \
    ROW(CONVERSION,          4, FLOAT_ADDERS,       16) \
    ROW(INTEGER_DIVIDE,     14, DIVIDER,       16 *  7) \
    ROW(SINGLE_DIVIDE,      11, DIVIDER,       16 *  3) \
    ROW(DOUBLE_DIVIDE,      13, DIVIDER,       16 *  4) \
    ROW(SINGLE_ROOT,        14, DIVIDER,       16 *  5) \
    ROW(DOUBLE_ROOT,        20, DIVIDER,       16 *  8) \
    ROW(TRANSCENDENTAL,    100, DIVIDER,       16 * 80)
/* clang-format on */

#endif
