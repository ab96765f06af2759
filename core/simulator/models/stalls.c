/* How long a miss takes. Misses overlap, up to a number in flight and each level's bandwidth.
 *
 * The hardware prefetcher only shortens a miss. It brings in no line, so the counts of misses are
 * those of the program's own accesses. */
#include "models.h"

core_clocks core;

static const struct level_costs {
    ticks latency, line, translation;
    enum sim_cost stall;
} levels[] = {
    [IN_L1] = {L1_LATENCY * TICKS, 0, 0, SIM_DEPENDENCE_CYCLES},
    [IN_L2] = {L2_LATENCY * TICKS, L2_LINE_CYCLES *TICKS, L2_TLB_LATENCY *TICKS, SIM_L2_CYCLES},
    [IN_L3] = {L3_LATENCY * TICKS, L3_LINE_CYCLES *TICKS, PAGE_WALK_LATENCY *TICKS, SIM_L3_CYCLES},
    [IN_MEMORY] = {MEMORY_LATENCY * TICKS, MEMORY_LINE_CYCLES *TICKS, FAR_WALK_LATENCY *TICKS,
                   SIM_MEMORY_CYCLES},
};

static ticks busy_until[COUNT(levels)];
static ticks in_flight[MISSES_IN_FLIGHT]; /* when each of the latest misses ends */
static UWord miss_count;

static bool continues_a_stream(first_level *cache, UWord line) {
    return (holds(cache, line - 1) && holds(cache, line - 2)) ||
           (holds(cache, line + 1) && holds(cache, line + 2));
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
 * line that is stored to must also be written back. */
static ticks transfer(level source, bool is_foreseen, bool is_written, ticks *start) {
    ticks *oldest = &in_flight[miss_count++ % MISSES_IN_FLIGHT];
    *start = later(*start, *oldest);
    busy_until[source] =
        later(busy_until[source], core.issued) + levels[source].line * (1 + is_written);
    ticks latency = is_foreseen ? STREAM_LATENCY * TICKS : levels[source].latency;
    return *oldest = later(*start + latency, busy_until[source]);
}

static ticks translation_time(Addr address, access_kind kind) {
    first_level *tlb = kind == FETCH ? &code_tlb : &data_tlb;
    way *page = hinted_way(tlb, address / PAGE_BYTES);
    if (page->tag != address / PAGE_BYTES)
        return levels[translate_address(address, kind)].translation;
    page->used = ++tlb->clock;
    return 0;
}

ticks time_slow_access(Addr address, access what, ticks start, Addr from) {
    if (address < PAGE_BYTES) /* a lane that is masked off, or a prefetch of NULL */
        return start;
    ticks translated = start + translation_time(address, what.kind), begun = translated;
    lookup found = look_up(address, what);
    ticks ready = translated + levels[IN_L1].latency;
    if (found.source != IN_L1) {
        bool is_foreseen = repeats_a_stride(address, from) || !found.filled ||
                           continues_a_stream(&data_cache, address / LINE_BYTES);
        ready = transfer(found.source, is_foreseen, what.kind == STORE, &begun);
    }
    if (what.kind == LOAD || what.kind == PREFETCH) {
        if (found.source != IN_L1)
            *found.filled = (way){found.filled->tag, found.filled->used, ready, found.source};
        if (found.filled->ready > ready) /* Its line is still on its way. */
            found.source = found.filled->source;
        ready = later(ready, found.filled->ready);
    }
    stall_until(start, SIM_DEPENDENCE_CYCLES);
    if (what.kind == LOAD) {
        stall_until(translated, SIM_TLB_CYCLES);
        stall_until(ready, levels[found.source].stall);
    } else if (found.source != IN_L1) {
        /* These retire without their line, once they have room to ask for it. */
        stall_until(begun, what.kind == PREFETCH ? levels[found.source].stall : SIM_STORE_CYCLES);
    }
    /* The first load of a prefetched line comes here too, and so has its wait counted. */
    if (what.kind == PREFETCH && found.filled->ready > core.retired)
        data_cache.hints[found.filled->tag % HINTS] = 0;
    return ready;
}

/* Fetching runs ahead of issue along the predicted path, which hides about half of a miss. */
void time_slow_fetch(Addr address, access what) {
    ticks wait = translation_time(address, FETCH);
    lookup found = look_up(address, what);
    if (found.source != IN_L1) {
        bool is_next = holds(&code_cache, found.filled->tag - 1);
        wait += is_next ? 2 * levels[found.source].line : levels[found.source].latency;
    }
    core.issued += wait / 2;
    stall_until(core.issued, SIM_FETCH_CYCLES);
}
