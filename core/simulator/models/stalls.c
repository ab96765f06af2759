/* How long a miss takes. Misses overlap, up to a number in flight and each level's bandwidth.
 *
 * The hardware prefetcher only shortens a miss. It brings in no line, so the counts of misses are
 * those of the program's own accesses. */
#include "models.h"

/* The clocks start late enough for enqueue() to look back. */
enum { START = (FETCH_LEAD + UNIT_BACKLOG) * TICKS };
core_clocks core = {START, START, .results_cause = SIM_DEPENDENCE_CYCLES};

#define LEVEL(latency, line, translation, stall)                                                   \
    { (ticks)(latency) * TICKS, (ticks)(line)*TICKS, (ticks)(translation)*TICKS, stall }

static const struct level_costs {
    ticks latency, line, translation;
    enum sim_cost stall;
} levels[] = {
    [IN_L1] = LEVEL(L1_LATENCY, 0, 0, SIM_DEPENDENCE_CYCLES),
    [IN_L2] = LEVEL(L2_LATENCY, L2_LINE_CYCLES, L2_TLB_LATENCY, SIM_L2_CYCLES),
    [IN_NEAR_L3] = LEVEL(NEAR_L3_LATENCY, NEAR_LINE_CYCLES, 0, SIM_L3_CYCLES),
    [IN_L3] = LEVEL(L3_LATENCY, L3_LINE_CYCLES, PAGE_WALK_LATENCY, SIM_L3_CYCLES),
    [IN_MEMORY] = LEVEL(MEMORY_LATENCY, MEMORY_LINE_CYCLES, FAR_WALK_LATENCY, SIM_MEMORY_CYCLES),
};

static ticks busy_until[COUNT(levels)];
static ticks in_flight[MISSES_IN_FLIGHT]; /* when each of the latest misses ends */
static UWord miss_count;

/* `step` is 1 or -1. A small set of lines has neighbours in the cache by chance, but not in use. */
static bool continues_a_stream(UWord line, Word step) {
    const way *previous = hinted_way(&data_cache, line - step);
    UWord age = use_clock - previous->used, difference = previous->tag ^ (line - step);
    /* One test, since the host could not predict the two. */
    return (difference | age / IN_USE_ACCESSES) == 0 && holds(&data_cache, line - 2 * step);
}

static bool repeats_a_stride(Addr address, Addr from) {
    static struct stride {
        Addr address;
        Word bytes;
    } strides[256];
    struct stride *known = &strides[from % COUNT(strides)];
    Word bytes = (Word)(address - known->address);
    bool repeats = bytes == known->bytes && bytes >= -LONGEST_STRIDE && bytes <= LONGEST_STRIDE;
    *known = (struct stride){address, bytes};
    return repeats;
}

/* When a line that is asked for at `*start` arrives. That moves on, if too many are in flight. A
 * line that is stored to must also be written back to memory. */
static ticks transfer(level source, bool is_foreseen, bool is_written, ticks *start) {
    ticks *oldest = &in_flight[miss_count++ % MISSES_IN_FLIGHT];
    *start = later(*start, *oldest);
    ticks busy = levels[source].line * (is_written && source == IN_MEMORY ? 2 : 1);
    busy_until[source] = later(busy_until[source], core.issued) + busy + (is_foreseen ? 0 : TICKS);
    ticks latency = is_foreseen ? STREAM_LATENCY * TICKS : levels[source].latency;
    return *oldest = later(*start + latency, busy_until[source]);
}

static ticks page_time(Addr address, access_kind kind) {
    first_level *tlb = kind == FETCH ? &code_tlb : &data_tlb;
    way *page = hinted_way(tlb, address / PAGE_BYTES);
    if (page->tag != address / PAGE_BYTES)
        return levels[translate_address(address, kind)].translation;
    page->used = ++use_clock;
    return 0;
}

static ticks translation_time(Addr address, access what) {
    ticks time = page_time(address, what.kind);
    if (UNLIKELY(address % PAGE_BYTES + what.size > PAGE_BYTES))
        time = later(time, page_time(address + what.size - 1, what.kind));
    return time;
}

/* A way takes one line at a time, which is what slows a stride that is a power of two. */
static void fill(lookup found, Addr address, access what, Addr from, ticks translation,
                 ticks *start) {
    way *filled = found.filled;
    bool is_foreseen = repeats_a_stride(address, from) || continues_a_stream(filled->tag, 1) ||
                       continues_a_stream(filled->tag, -1);
    *start = later(*start, filled->arrives + translation);
    ticks arrives = transfer(found.source, is_foreseen, what.kind == STORE, start);
    *filled = (way){
        filled->tag,        filled->used,           .loadable = what.kind == STORE ? 0 : arrives,
        .arrives = arrives, .source = found.source, .is_contested = found.is_contested};
    /* If a stream is late, quicker arithmetic on it would only wait longer for the next line. */
    if (is_foreseen && what.kind == LOAD && arrives > core.retired)
        core.results_cause = levels[found.source].stall;
}

/* Later loads will have pushed its line out again by the time that a store retires. */
static bool is_in_conflict(const way *line) {
    return line->is_contested && line->source > IN_L2;
}

ticks time_slow_access(Addr address, access what, ticks start, Addr from) {
    if (address < PAGE_BYTES) /* a lane that is masked off, or a prefetch of NULL */
        return start;
    stall_until(start, core.results_cause);
    if (address % LINE_BYTES + what.size > LINE_BYTES) /* Each line takes its turn. */
        core.units += TICKS / (what.kind == LOAD ? VECTOR_LOADS_A_CYCLE : VECTOR_STORES_A_CYCLE);
    ticks translated = start + translation_time(address, what), begun = translated;
    lookup found = look_up(address, what);
    way *line = found.filled;
    if (!line) { /* a streaming store */
        if (found.source != IN_L1) {
            transfer(found.source, repeats_a_stride(address, from), false, &begun);
            stall_until(begun, SIM_STORE_CYCLES);
        }
        return begun;
    }
    if (found.source != IN_L1)
        fill(found, address, what, from, translated - start, &begun);
    if (what.kind == LOAD) {
        stall_until(translated, SIM_TLB_CYCLES);
        stall_until(line->loadable, levels[line->source].stall);
    } else if (found.source != IN_L1) {
        /* These retire without their line, once they have room to ask for it. */
        stall_until(begun, what.kind == PREFETCH ? levels[found.source].stall : SIM_STORE_CYCLES);
    }
    if (what.kind == STORE && is_in_conflict(line)) {
        ticks fetches = found.source == IN_L1 ? 2 : 1; /* A load has just fetched it too. */
        stall_until(core.retired + fetches * CONFLICT_CYCLES * TICKS, SIM_STORE_CYCLES);
        line->is_contested = false;
    }
    /* The next access to such a line comes here too, and so has its wait counted. */
    if (line->loadable > core.issued && (what.kind == PREFETCH || is_in_conflict(line)))
        withdraw_hint(&data_cache, line->tag);
    return later(translated + L1_LATENCY * TICKS, line->loadable);
}

void time_slow_fetch(Addr address, access what) {
    ticks wait = translation_time(address, what);
    lookup found = look_up(address, what);
    if (found.source != IN_L1) {
        bool is_next = holds(&code_cache, found.filled->tag - 1);
        wait += is_next ? 2 * levels[found.source].line : levels[found.source].latency;
    }
    core.issued = later(core.issued, enqueue(&core.front_end, wait, FETCH_LEAD));
    stall_until(core.issued, SIM_FETCH_CYCLES);
}
