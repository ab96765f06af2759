/* The simulated core's parameters. It is no one processor: the figures began as the usual ones for
 * Zen 3 to Zen 5 and for Skylake to Golden Cove, and some were then adjusted by
 * tests/bench/cycles.py.
 *
 * If you change one, renumber SIM_MODEL_NAME. The caches' default sizes are in protocol.h. */
#ifndef SIMULATOR_PARAMETERS_H
#define SIMULATOR_PARAMETERS_H

/* clang-format off */
enum {
    /* Instructions */
    ISSUE_WIDTH        = 6,   /* a cycle. A comparison and its branch are one */
    WINDOW             = 320, /* issued, and not yet retired */
    LOADS_A_CYCLE      = 3,
    STORES_A_CYCLE     = 2,
    BRANCHES_A_CYCLE   = 2,   /* conditional ones */
    JUMP_CYCLES        = 1,   /* the least that a stretch takes, if it ends in a jump or a call */
    INDIRECT_CYCLES    = 2,   /* and in an indirect one, or a return */
    STRING_BYTES       = 32,  /* a cycle, by rep movs and rep stos */

    /* Latencies, in cycles. OPERATIONS below has the arithmetic's. */
    L1_LATENCY         = 4,
    L2_LATENCY         = 14,
    L3_LATENCY         = 46,
    MEMORY_LATENCY     = 400,
    STREAM_LATENCY     = 8,   /* a miss that the prefetcher foresaw */
    L2_TLB_LATENCY     = 7,
    PAGE_WALK_LATENCY  = 30,
    FAR_WALK_LATENCY   = 150, /* when the page table's entry is not cached either */
    INDEXED_LOAD_EXTRA = 1,
    VECTOR_LOAD_EXTRA  = 3,
    RENAMED_LATENCY    = 1,   /* from a store to a load of the same register plus offset */
    FORWARDED_LATENCY  = 6,   /* from any other store to its load */
    WRONG_BRANCH       = 22,  /* from its condition until issue is back at full width */
    STRING_START       = 25,
    ATOMIC_CYCLES      = 18,  /* a locked instruction, or a fence */

    /* Misses */
    MISSES_IN_FLIGHT   = 16,
    L2_LINE_CYCLES     = 1,   /* each level's bandwidth. A line on its own takes a cycle more */
    L3_LINE_CYCLES     = 4,
    MEMORY_LINE_CYCLES = 6,
    CONFLICT_CYCLES    = 30,  /* a store that must fetch its line again, since its set is too full */
    CONFLICT_ACCESSES  = 128, /* a set is too full if it drops a line so soon after its use */
    LONGEST_STRIDE     = 2048, /* in bytes, that the prefetcher follows */

    /* TLBs, as the simulated CPUID reports them */
    DATA_TLB_ENTRIES   = 64,   DATA_TLB_WAYS = 4,
    CODE_TLB_ENTRIES   = 128,  CODE_TLB_WAYS = 8,
    L2_TLB_ENTRIES     = 1024, L2_TLB_WAYS   = 8,
    PAGE_TABLE_LINES   = 1024, /* that stay cached. Each maps 8 pages */

    /* The branch predictor */
    PREDICTOR_ENTRIES  = 16384, /* in each of its four tables */
    SHORT_HISTORY      = 8,    /* in branches */
    MIDDLE_HISTORY     = 24,
    LONG_HISTORY       = 64,
};

/* Each kind of operation: its latency, its unit, and that unit's sixteenths of a cycle. */
#define OPERATIONS(ROW)                                 \
    ROW(MOVE,                0, NO_UNIT,             0) \
    ROW(INTEGER,             1, NO_UNIT,             0) \
    ROW(VECTOR,              1, VECTOR_UNITS,        4) \
    ROW(INTEGER_MULTIPLY,    3, MULTIPLIER,         16) \
    ROW(FLOAT_ADD,         2.5, FLOAT_ADDERS,        8) \
    ROW(FLOAT_MULTIPLY,      3, FLOAT_MULTIPLIERS,   8) \
    ROW(FLOAT_FUSED,         4, FLOAT_MULTIPLIERS,   8) \
    ROW(CONVERSION,          4, FLOAT_ADDERS,       16) \
    ROW(INTEGER_DIVIDE,     14, DIVIDER,       16 *  7) \
    ROW(SINGLE_DIVIDE,      11, DIVIDER,       16 *  3) \
    ROW(DOUBLE_DIVIDE,      13, DIVIDER,       16 *  4) \
    ROW(SINGLE_ROOT,        14, DIVIDER,       16 *  5) \
    ROW(DOUBLE_ROOT,        20, DIVIDER,       16 *  8) \
    ROW(TRANSCENDENTAL,    100, DIVIDER,       16 * 80)
/* clang-format on */

#endif
