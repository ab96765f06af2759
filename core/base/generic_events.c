/* The kernel's generic events, under the names that perf gives them. */
#include "events.h"

#include <linux/perf_event.h>

#define GENERIC(type_, config_, name_, description_)                                               \
    {                                                                                              \
        .family = PK_GENERIC_EVENT, .generic = true, .type = (type_), .config = (config_),         \
        .name = (name_), .description = (description_)                                             \
    }
#define HARDWARE(id, name, description)                                                            \
    GENERIC(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, name, description)
#define CACHE_CONFIG(cache, operation, result)                                                     \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                       \
     PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define CACHE_EVENTS(cache, operation, accesses, misses, what, where)                              \
    GENERIC(PERF_TYPE_HW_CACHE, CACHE_CONFIG(cache, operation, ACCESS), accesses,                  \
            what " that reached " where),                                                          \
        GENERIC(PERF_TYPE_HW_CACHE, CACHE_CONFIG(cache, operation, MISS), misses,                  \
                what " that missed " where)
#define LOADS(cache, name, where)                                                                  \
    CACHE_EVENTS(cache, READ, name "-loads", name "-load-misses", "Reads", where)
#define STORES(cache, name, where)                                                                 \
    CACHE_EVENTS(cache, WRITE, name "-stores", name "-store-misses", "Writes", where)
#define PREFETCHES(cache, name, where)                                                             \
    CACHE_EVENTS(cache, PREFETCH, name "-prefetches", name "-prefetch-misses", "Prefetches", where)
#define ALL_OPERATIONS(cache, name, where)                                                         \
    LOADS(cache, name, where), STORES(cache, name, where), PREFETCHES(cache, name, where)

/* An event's usual name comes before its others. */
static const pk_event generic_events[] = {
    HARDWARE(CPU_CYCLES, "cycles", "Processor cycles"),
    HARDWARE(INSTRUCTIONS, "instructions", "Completed instructions"),
    HARDWARE(CACHE_REFERENCES, "cache-references",
             "Cache accesses: the last level on Intel, L2 on Zen, L1 data on Arm"),
    HARDWARE(CACHE_MISSES, "cache-misses",
             "Cache misses: the last level on Intel, L2 on Zen, L1 data on Arm"),
    HARDWARE(BRANCH_INSTRUCTIONS, "branches", "Branches"),
    HARDWARE(BRANCH_MISSES, "branch-misses", "Mispredicted branches"),
    HARDWARE(BUS_CYCLES, "bus-cycles", "Cycles of the bus"),
    HARDWARE(STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend",
             "Cycles waiting to fetch or decode"),
    HARDWARE(STALLED_CYCLES_BACKEND, "stalled-cycles-backend", "Cycles waiting to execute"),
    HARDWARE(REF_CPU_CYCLES, "ref-cycles", "Cycles of the constant reference clock"),
    ALL_OPERATIONS(L1D, "L1-dcache", "the L1 data cache"),
    LOADS(L1I, "L1-icache", "the L1 instruction cache"),
    PREFETCHES(L1I, "L1-icache", "the L1 instruction cache"),
    ALL_OPERATIONS(LL, "LLC", "the last-level cache"),
    ALL_OPERATIONS(DTLB, "dTLB", "the data TLB"),
    LOADS(ITLB, "iTLB", "the instruction TLB"),
    LOADS(BPU, "branch", "the branch predictor"),
    ALL_OPERATIONS(NODE, "node", "this NUMA node's memory"),
    GENERIC(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS, "alignment-faults",
            "Unaligned accesses that the kernel completed"),
    GENERIC(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS, "emulation-faults",
            "Instructions that the kernel emulated"),
    GENERIC(PERF_TYPE_SOFTWARE, PK_CGROUP_SWITCHES, "cgroup-switches",
            "Switches to a task of another cgroup"),
    HARDWARE(CPU_CYCLES, "cpu-cycles", "Processor cycles"),
    HARDWARE(BRANCH_INSTRUCTIONS, "branch-instructions", "Branches"),
    HARDWARE(STALLED_CYCLES_FRONTEND, "idle-cycles-frontend", "Cycles waiting to fetch or decode"),
    HARDWARE(STALLED_CYCLES_BACKEND, "idle-cycles-backend", "Cycles waiting to execute"),
};

const pk_event *pk_generic_row(size_t index) {
    return index < PK_COUNT(generic_events) ? &generic_events[index] : NULL;
}

const pk_event *pk_generic_of(uint32_t type, uint64_t config) {
    for (size_t i = 0; i < PK_COUNT(generic_events); i++)
        if (generic_events[i].type == type && generic_events[i].config == config)
            return &generic_events[i];
    return NULL;
}
