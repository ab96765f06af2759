/* What the simulator shares with the core: the table in which it keeps every thread's counts, and
 * the requests with which a simulated program reads them. The simulator has no C library. */
#ifndef PK_SIMULATOR_PROTOCOL_H
#define PK_SIMULATOR_PROTOCOL_H

#include <stdint.h>

/* Results record this. Give it a new number whenever a change moves any count. */
#define SIM_MODEL_NAME "papikit model 2"

/* The simulated core's clock rate, at which its latency to memory was worked out. */
#define SIM_CYCLES_A_SECOND 3000000000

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
    SIM_L2_FETCH_MISSES,
    SIM_L2_LOAD_MISSES,
    SIM_L2_STORE_MISSES,
    SIM_PREFETCH_MISSES,
    SIM_FURTHER_MISSES, /* of L1, by accesses that follow their instruction's first */
    SIM_TLB_FETCH_MISSES,
    SIM_TLB_LOAD_MISSES,
    SIM_TLB_STORE_MISSES,
    SIM_CYCLES,
    /* Parts of those, in which nothing retired. The rest were spent issuing. */
    SIM_DEPENDENCE_CYCLES,
    SIM_L2_CYCLES,
    SIM_L3_CYCLES,
    SIM_MEMORY_CYCLES,
    SIM_TLB_CYCLES,
    SIM_STORE_CYCLES,
    SIM_BRANCH_CYCLES,
    SIM_FETCH_CYCLES,
    SIM_EXCESS, /* these two may be below zero: see excess.c */
    SIM_EXCESS_CYCLES,
    SIM_COSTS
};

/* Sets of costs. */
#define SIM_BIT(cost) ((uint64_t)1 << (cost))
#define SIM_BITS(first, last) (2 * SIM_BIT(last) - SIM_BIT(first))
#define SIM_CACHE_COSTS                                                                            \
    (SIM_BITS(SIM_L1_FETCH_MISSES, SIM_LAST_STORE_MISSES) |                                        \
     SIM_BITS(SIM_L2_FETCH_MISSES, SIM_FURTHER_MISSES))
#define SIM_PREDICTOR_COSTS SIM_BITS(SIM_WRONG_DIRECTIONS, SIM_WRONG_TARGETS)
#define SIM_TIMING_COSTS SIM_BITS(SIM_TLB_FETCH_MISSES, SIM_FETCH_CYCLES)

/* The parts that take work at run time, and so are off until an event needs them. */
enum sim_model { SIM_CACHES = 1, SIM_PREDICTOR = 2, SIM_DIRECTIONS = 4, SIM_TIMING = 8 };

/* Timing runs the caches and the predictor too. */
static inline uint32_t sim_models_for(uint64_t costs) {
    return (costs & SIM_CACHE_COSTS ? SIM_CACHES : 0) |
           (costs & SIM_PREDICTOR_COSTS ? SIM_PREDICTOR : 0) |
           (costs & SIM_BIT(SIM_TAKEN_BRANCHES) ? SIM_DIRECTIONS : 0) |
           (costs & SIM_TIMING_COSTS ? SIM_TIMING | SIM_CACHES | SIM_PREDICTOR : 0);
}

/* An event: the costs in one set of bits, less those in another. */
typedef struct sim_formula {
    uint64_t plus, minus;
} sim_formula;

static inline uint64_t sim_evaluate(sim_formula formula, const uint64_t costs[SIM_COSTS]) {
    const uint64_t known = SIM_BIT(SIM_COSTS) - 1;
    uint64_t count = 0;
    for (uint64_t bits = formula.plus & known; bits; bits &= bits - 1)
        count += costs[__builtin_ctzll(bits)];
    for (uint64_t bits = formula.minus & known; bits; bits &= bits - 1)
        count -= costs[__builtin_ctzll(bits)];
    return count;
}

/* ---- The caches ---- */

enum sim_cache_level { SIM_L1I, SIM_L1D, SIM_L2, SIM_L3, SIM_CACHE_LEVELS };
enum { SIM_LINE_BYTES = 64, SIM_LARGEST_L1 = 1 << 20 };

/* Its number of sets is a power of two, and at least 2. */
typedef struct sim_cache {
    uint32_t bytes, ways;
} sim_cache;

/* Those that the simulated CPUID reports. */
#define SIM_DEFAULT_CACHES                                                                         \
    {                                                                                              \
        {32 << 10, 8}, {32 << 10, 8}, {256 << 10, 8}, {                                            \
            8 << 20, 16                                                                            \
        }                                                                                          \
    }

/* What results record: SIM_MODEL_NAME, and the caches' sizes if they are not the default. */
typedef char sim_model_name[96];

/* ---- Profiles: one event's counts by instruction, and a sample of its stacks ---- */

/* Where code came from. */
typedef struct sim_mapping {
    uint64_t bias;       /* an address, less its offset in the file */
    uint64_t inode;      /* this and the time tell the file from a later one at its path */
    int64_t modified_ns; /* since the epoch */
    int32_t pid;         /* for code that has no file, as a JIT compiler's: its process */
    char path[996];      /* or "" */
} sim_mapping;

enum { SIM_OUTERMOST = 0, SIM_CUT_SHORT = INT32_MAX - 1, SIM_OWN_COUNT = INT32_MAX };

/* An instruction with its exact count, or one frame of a stack with the weight of the samples that
 * ended there. Equal places may occur twice. A count is below zero if its formula subtracts, and
 * the rest is elsewhere in the function. */
typedef struct sim_place {
    uint64_t address;
    int64_t count;
    uint32_t mapping;
    uint32_t caller; /* one of the three above, or an earlier place. Place 0 is not used */
    uint64_t next;   /* in its bucket */
} sim_place;

enum { SIM_BUCKETS = 1 << 19, SIM_MAPPINGS = 1 << 14 };

/* Like the table that it may lie in, this may change between releases. */
typedef struct sim_profile {
    sim_formula formula;
    uint64_t next_offset; /* from here to the profile of the command's next event; 0 for none */
    uint64_t capacity, last_place, mapping_count; /* the last two may pass their limits */
    int64_t unplaced;                             /* events for which there was no room */
    uint32_t lacks_stacks;                        /* likewise */
    uint32_t unflushed; /* processes that have counts in the table, and not yet here */
    uint32_t buckets[SIM_BUCKETS];
    sim_mapping mappings[SIM_MAPPINGS];
    sim_place places[];
} sim_profile;

/* ---- The counting clock ---- */

enum { SIM_CLOCK_EVENTS = 2, SIM_CLOCK_IDS = 12 };

typedef struct sim_clock {
    sim_formula events[SIM_CLOCK_EVENTS];
    uint64_t weights[SIM_CLOCK_EVENTS]; /* the ticks for one of each */
    uint64_t ticks_a_second;            /* a multiple of 10^9, or 0 if clocks are real */
    int64_t origins_ns[SIM_CLOCK_IDS];  /* of each wall clock, by its clockid_t. 0 for the rest */
    uint64_t ticks, instructions;       /* of the whole run */
    int64_t waited_ns;
    int64_t extra_waiting; /* each of those nanoseconds reads as this many more */
    int64_t busy_until_ns; /* on the real CLOCK_MONOTONIC, `busy_process` is taken to be at work */
    uint32_t busy_process, has_stalled;
    uint64_t programs;    /* that have started */
    uint64_t holds_ticks; /* whether repeating timers may not interrupt work */
} sim_clock;

static inline int64_t sim_waiting_as_read(const sim_clock *clock) {
    return clock->waited_ns * (1 + clock->extra_waiting);
}

/* The function of Go's runtime that does nothing under a clock. It is there since 1.19. */
#define SIM_GO_SCAVENGER "runtime.(*scavengerState).wake"

/* Dates that are further than this from the real ones are no longer near them. */
#define SIM_MOST_DRIFT_NS INT64_C(60000000000)

typedef struct sim_ticks {
    uint64_t counted, instructions; /* as much of the record's costs as the clock has had */
    uint64_t thread;
    uint64_t process, children; /* in a process's first record */
    uint64_t was_read;          /* whether the thread has read its own CPU clock */
} sim_ticks;

/* clock_gettime() and getrusage() give the real time if their buffer begins with these two words.
 * Unlike a request, that costs a native program nothing. */
enum { SIM_REAL_SECONDS = -0x504b5253, SIM_REAL_FRACTION = -0x504b5246 };

/* ---- The PMU, which answers a program's own perf_event_open ---- */

/* The simulator answers for this file with `presets`. PAPI_CSV_EVENT_FILE names it. */
#define SIM_PRESETS_PATH "/dev/papikit/papi_events.csv"

/* The kernel's own level. Under its usual name, the simulator shows no more than 2. */
#define SIM_REAL_PARANOID_PATH "/proc/sys/kernel/./perf_event_paranoid"

typedef struct sim_event {
    uint32_t type; /* this and the next as in perf_event_attr */
    uint64_t config;
    sim_formula formula;
} sim_event;

enum sim_refusal_cause {
    SIM_NOT_MODELLED = 1,
    SIM_NOT_USER_MODE,
    SIM_NOT_A_THREAD,
    SIM_OUTSIDE_THE_RUN,
    SIM_NO_SAMPLING,
    SIM_NO_SUCH_OVERFLOW,
    SIM_NO_MAPPING
};

typedef struct sim_refusal {
    uint32_t cause, type;
    uint64_t config;
} sim_refusal;

/* What one process appended to a file of PAPI_hl. */
typedef struct sim_hl_document {
    uint64_t inode;
    uint32_t first_byte;
    uint8_t is_of_fork,
        may_have_copies; /* the second if counters had been opened before that fork */
} sim_hl_document;

enum { SIM_REFUSALS = 1024, SIM_HL_DOCUMENTS = 2048 };

/* Like the table that it lies in, this may change between releases. The counters follow it. */
typedef struct sim_pmu {
    /* From the command: */
    uint64_t size; /* in bytes, with the counters */
    uint32_t event_count;
    sim_event events[256];
    char presets[8192];
    /* For the command: */
    uint32_t counters_read, lacking_kernel_mode, begun_cold; /* the last two are of the first */
    uint32_t refusal_count;                                  /* may pass its limit */
    sim_refusal refusals[SIM_REFUSALS];
    uint32_t hl_count; /* likewise */
    sim_hl_document hl_documents[SIM_HL_DOCUMENTS];
    char hl_parents[16384]; /* where their folders lie: paths that each end with a 0 */
} sim_pmu;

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

/* Where a program ran otherwise than it would natively. A released one keeps its number. */
enum sim_trouble {
    SIM_UNKNOWN_INSTRUCTION = 1 << 0,
    SIM_WIDE_VECTORS = 1 << 1, /* AVX-512 or SVE */
    SIM_RAN_NATIVELY = 1 << 2, /* it executed a program that gains privilege, or cannot be read */
    SIM_LONG_DOUBLE = 1 << 3,
    SIM_ROUNDING_IGNORED = 1 << 4,
    SIM_FLOAT_CONTROLS_IGNORED = 1 << 5, /* traps, or flushing to zero */
    SIM_FAULT_HANDLED = 1 << 6,
    SIM_CALL_REFUSED = 1 << 7,
    SIM_CALLS_FILTERED = 1 << 8,      /* by seccomp */
    SIM_DESCRIPTORS_REFUSED = 1 << 9, /* below its limit on them */
    SIM_OLD_CORE = 1 << 10,           /* it carries release 1.1 of the core, and was refused */
    SIM_ADDRESSES_REFUSED = 1 << 11,  /* its last large reservation, brk, or its main stack */
    SIM_SANITIZER = 1 << 12,
    SIM_MEMORY_LIMITED = 1 << 13,
    SIM_VFORK_WRITES_LOST = 1 << 14,
    SIM_FLOAT_FLAGS_READ = 1 << 15, /* on arm64 */
};

typedef struct sim_troubles {
    uint32_t kinds;
    uint32_t refused_call; /* with SIM_CALL_REFUSED: the number of one such system call */
} sim_troubles;

static inline void sim_add_troubles(sim_troubles *sum, sim_troubles more) {
    sum->kinds |= more.kinds;
    if (more.kinds & SIM_CALL_REFUSED)
        sum->refused_call = more.refused_call;
}

/* One thread's time in one program. An exec begins a new record, whose parent is the old one. */
typedef struct sim_thread {
    uint32_t state, origin;
    uint32_t parent;  /* an earlier record; the first is its own parent */
    uint32_t process; /* the record that began its process */
    int32_t pid, tid;
    uint32_t models, troubles, refused_call;
    uint32_t wanted_models;     /* by counters of the PMU, which any process may open */
    int64_t began_ns, ended_ns; /* on CLOCK_MONOTONIC */
    char name[16];
    uint64_t costs[SIM_COSTS];
    sim_ticks ticks;
} sim_thread;

static inline sim_troubles sim_troubles_of(const sim_thread *record) {
    return (sim_troubles){record->troubles, record->refused_call};
}

/* The command and the simulator are installed together, so this may change between releases. */
typedef struct sim_table {
    uint64_t claimed;        /* past the table's capacity, threads have no record */
    uint64_t pmu_offset;     /* where the records end and a sim_pmu begins; 0 for none */
    uint64_t profile_offset; /* where a sim_profile begins, which comes last; 0 for none */
    uint32_t models;         /* those that the command's events need */
    uint32_t valgrind_major, valgrind_minor;
    sim_cache caches[SIM_CACHE_LEVELS];
    sim_model_name model_name;
    struct {
        int32_t pid, parent;
        int32_t parent_death_signal; /* what the program asked for, or 0 */
    } command;
    sim_clock clock;
    sim_thread threads[];
} sim_table;

#define SIM_TOOL_FILE "papikit-simulator" /* in the folder that VALGRIND_LIB names */

/* The options that name the descriptors which the simulator inherits. */
#define SIM_TABLE_OPTION "--table-fd="
#define SIM_LOG_OPTION "--log-fd="

/* ---- Requests, which later simulators must go on answering ---- */

enum sim_request {
    SIM_REQUEST_HELLO = 'P' << 24 | 'K' << 16, /* answers SIM_OK */
    SIM_REQUEST_OPEN_OF_1_1,                   /* refused: it had narrower formulas */
    SIM_REQUEST_NAME = SIM_REQUEST_HELLO + 16, /* fills a sim_model_name */
    SIM_REQUEST_OPEN,                          /* these take a sim_watch */
    SIM_REQUEST_START,
    SIM_REQUEST_READ,
    SIM_REQUEST_RECORD, /* these take a sim_recording, in this order */
    SIM_REQUEST_STOP,
    SIM_REQUEST_COLLECT,
    SIM_REQUEST_PAUSE, /* these two may come between RECORD and STOP */
    SIM_REQUEST_RESUME,
    SIM_REQUEST_TROUBLES,      /* takes a sim_span */
    SIM_REQUEST_ALLOCATOR,     /* takes a sim_allocator */
    SIM_REQUEST_BORROW_MODELS, /* the models that this thread starts stop again at the next */
    SIM_REQUEST_RETURN_MODELS,
    SIM_REQUEST_LOOKUP_TABLE,  /* takes a sim_lookup_table */
    SIM_REQUEST_BEGIN_WARMING, /* borrowed models pause after SIM_WARMING_INSTRUCTIONS */
    SIM_REQUEST_END_WARMING,   /* answers SIM_INCOMPLETE if they did */
    SIM_REQUEST_BEGIN_BYPASS,  /* until its end, declared allocators bypass the timing model */
    SIM_REQUEST_END_BYPASS
};

enum { SIM_WARMING_INSTRUCTIONS = 6000000 };

enum sim_answer {
    SIM_UNANSWERED, /* there is no valgrind, or it runs another tool */
    SIM_OK,
    SIM_INCOMPLETE, /* a watched process was not simulated to its end */
    SIM_BAD_REQUEST,
    SIM_NO_SUCH_TARGET,
    SIM_MODEL_IS_OFF, /* in another process, which cannot be made to start it */
    SIM_NO_MEMORY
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

/* A span of the calling process's life, on CLOCK_MONOTONIC. */
typedef struct sim_span {
    int64_t began_ns, ended_ns;
    uint32_t has_children; /* whether its descendants' troubles are wanted too */
    sim_troubles troubles; /* from TROUBLES */
} sim_span;

enum sim_allocator_role {
    SIM_ALLOCATES,
    SIM_FREES,
    SIM_RESIZES,
    SIM_ALLOCATES_ZEROED,
    SIM_WRITE_BARRIER
};

typedef struct sim_allocator {
    uint64_t address; /* of a function's first instruction */
    uint32_t role;
} sim_allocator;

typedef struct sim_lookup_table {
    uint64_t address, entries, entry_bytes;
    int64_t price;     /* of a miss, from its load of the tag to its store */
    uint64_t is_trial; /* even a new key's miss has that price */
} sim_lookup_table;

/* With no period, stacks are this much closer than the events so far, so a short run has enough of
 * them, and a long one's grow with the logarithm of its length. */
enum { SIM_SAMPLES_PER_TOTAL = 4096 };

/* A profile of the calling thread, or of its process's threads. The event's models must be on. */
typedef struct sim_recording {
    sim_formula formula;
    uint64_t period; /* events between stacks, or 0 to let it grow with the total */
    uint32_t scope;
    uint32_t id; /* from RECORD */
    /* From STOP: */
    uint32_t place_count, mapping_count, lacks_stacks;
    uint32_t children; /* the processes that it started meanwhile, and lacks */
    int64_t unplaced;
    /* COLLECT fills these, unless they are NULL, and frees the simulator's own. */
    sim_place *places;
    sim_mapping *mappings;
} sim_recording;

#endif
