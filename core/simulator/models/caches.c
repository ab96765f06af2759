/* Caches for code and for data, over a second and a third level that hold both, and the TLBs. Each
 * replaces its least recently used entry, and allocates on a write. */
#include "../valgrind_core.h"
#include "models.h"

#include <pub_tool_libcprint.h>

enum { ABSENT = INT32_MAX };

/* A set holds tags, the most recently used first. */
typedef struct outer_level {
    UWord *tags;
    UWord set_mask, way_count;
} outer_level;

first_level code_cache, data_cache, code_tlb, data_tlb;
uint64_t use_clock = IN_USE_ACCESSES; /* so that an empty way is not in use */
static outer_level second_cache, third_cache, second_tlb, page_table, combining_buffers;
static UWord near_ways; /* of the third cache */

static void size_first(first_level *self, UWord entries, UWord ways) {
    tl_assert(entries <= MOST_WAYS);
    self->set_mask = entries / ways - 1;
    self->way_count = ways;
}

static void size_outer(outer_level *self, UWord entries, UWord ways) {
    SysRes mapped = VG_(am_mmap_anon_float_valgrind)(entries * sizeof *self->tags);
    if (sr_isError(mapped)) {
        VG_(fmsg)("out of memory for the simulated caches\n");
        VG_(exit)(1);
    }
    *self = (outer_level){(UWord *)sr_Res(mapped), entries / ways - 1, ways};
}

void size_caches(const sim_cache caches[SIM_CACHE_LEVELS]) {
    size_first(&code_cache, caches[SIM_L1I].bytes / LINE_BYTES, caches[SIM_L1I].ways);
    size_first(&data_cache, caches[SIM_L1D].bytes / LINE_BYTES, caches[SIM_L1D].ways);
    size_outer(&second_cache, caches[SIM_L2].bytes / LINE_BYTES, caches[SIM_L2].ways);
    size_outer(&third_cache, caches[SIM_L3].bytes / LINE_BYTES, caches[SIM_L3].ways);
    if (caches[SIM_L2].bytes < NEAR_BYTES)
        near_ways = NEAR_BYTES / (caches[SIM_L3].bytes / caches[SIM_L3].ways);
    size_first(&code_tlb, CODE_TLB_ENTRIES, CODE_TLB_WAYS);
    size_first(&data_tlb, DATA_TLB_ENTRIES, DATA_TLB_WAYS);
    size_outer(&second_tlb, L2_TLB_ENTRIES, L2_TLB_WAYS);
    size_outer(&page_table, PAGE_TABLE_LINES, L2_TLB_WAYS);
    size_outer(&combining_buffers, COMBINING_BUFFERS, COMBINING_BUFFERS);
}

static void empty_first(first_level *self) {
    VG_(memset)(self->ways, 0, (1 + (self->set_mask + 1) * self->way_count) * sizeof(way));
}

static void empty_outer(outer_level *self) {
    VG_(memset)(self->tags, 0, (self->set_mask + 1) * self->way_count * sizeof(UWord));
}

void empty_caches(void) {
    empty_first(&code_cache);
    empty_first(&data_cache);
    empty_first(&code_tlb);
    empty_first(&data_tlb);
    empty_outer(&second_cache);
    empty_outer(&third_cache);
    empty_outer(&second_tlb);
    empty_outer(&page_table);
    empty_outer(&combining_buffers);
}

static inline way *first_way(first_level *self, UWord tag) {
    return &self->ways[1 + (tag & self->set_mask) * self->way_count];
}

static way *search(first_level *self, UWord tag) {
    for (way *each = first_way(self, tag), *end = each + self->way_count; each < end; each++)
        if (each->tag == tag)
            return each;
    return NULL;
}

/* A tag that lost its hint is older than the one that took it, and so is replaced first. So only
 * while that one is here, or the hint has been withdrawn, can a tag be in another way. */
static inline way *find(first_level *self, UWord tag) {
    way *hinted = hinted_way(self, tag);
    if (hinted->tag == tag)
        return hinted;
    bool may_be_elsewhere = hinted == self->ways || (hinted->tag ^ tag) % HINTS == 0;
    return UNLIKELY(may_be_elsewhere) ? search(self, tag) : NULL;
}

/* Two minima, which the host works out side by side. */
static inline way *least_recently_used(way *set, UWord count) {
    UWord most = count <= 8 ? 8 : 16; /* A first level has fewer than 16 ways. */
    uint64_t least[2] = {UINT64_MAX, UINT64_MAX};
    for (UWord i = 0; i < count; i++)
        least[i % 2] = earlier(least[i % 2], set[i].used * most + i);
    return set + (earlier(least[0], least[1]) & (most - 1));
}

static inline way *victim(first_level *self, UWord tag) {
    enum { USUAL = 8 }; /* A constant count unrolls the search, which is most of a miss's work. */
    way *set = first_way(self, tag);
    return self->way_count == USUAL ? least_recently_used(set, USUAL)
                                    : least_recently_used(set, self->way_count);
}

/* Returns whether the tag was absent. */
static inline bool use_first(first_level *self, UWord tag, lookup *found) {
    way *present = find(self, tag);
    way *chosen = found->filled = present ? present : victim(self, tag);
    found->is_contested = use_clock - chosen->used < IN_USE_ACCESSES;
    chosen->tag = tag;
    chosen->used = ++use_clock;
    self->hints[tag % HINTS] = (uint32_t)((char *)chosen - (char *)self->ways);
    return !present;
}

static inline UWord *set_of(const outer_level *self, UWord tag) {
    return self->tags + (tag & self->set_mask) * self->way_count;
}

/* Puts the tag first in its set. Returns the place that it had, or ABSENT. */
static inline UWord use_outer(const outer_level *self, UWord tag) {
    UWord *set = set_of(self, tag), carried = tag;
    for (UWord place = 0, count = self->way_count; place < count; place++) {
        UWord displaced = set[place];
        set[place] = carried;
        if (displaced == tag)
            return place;
        carried = displaced;
    }
    return ABSENT;
}

static inline level outer_source(UWord line) {
    if (use_outer(&second_cache, line) != ABSENT)
        return IN_L2;
    UWord place = use_outer(&third_cache, line);
    if (place == ABSENT)
        return IN_MEMORY;
    return place < near_ways ? IN_NEAR_L3 : IN_L3;
}

static inline lookup bring_in(first_level *cache, UWord line) {
    lookup found = {.source = IN_L1};
    if (use_first(cache, line, &found))
        found.source = outer_source(line);
    return found;
}

static void evict_outer(const outer_level *self, UWord line) {
    UWord *set = set_of(self, line);
    for (UWord *each = set; each < set + self->way_count; each++)
        *each = *each == line ? 0 : *each;
}

/* Stores to a line that is still in a buffer are combined into one write to memory. */
static lookup bypass(UWord line) {
    way *found = search(&data_cache, line);
    if (found) {
        *found = (way){0};
        withdraw_hint(&data_cache, line);
    }
    evict_outer(&second_cache, line);
    evict_outer(&third_cache, line);
    return (lookup){.source = use_outer(&combining_buffers, line) == ABSENT ? IN_MEMORY : IN_L1};
}

/* Beyond L1 a prefetch is a load, so that the last level's misses are all lines from memory. */
static inline void count_misses(access what, level source) {
    unsigned kind = what.kind == STREAMING_STORE ? STORE : what.kind == PREFETCH ? LOAD : what.kind;
    count_modelled(what.kind == PREFETCH ? SIM_PREFETCH_MISSES : SIM_L1_FETCH_MISSES + kind, true);
    if (what.is_further)
        count_modelled(SIM_FURTHER_MISSES, true);
    if (source > IN_L2)
        count_modelled(SIM_L2_FETCH_MISSES + kind, true);
    if (source > IN_L3)
        count_modelled(SIM_LAST_FETCH_MISSES + kind, true);
}

/* An access that spans two lines is at most one miss at each level. */
lookup look_up(Addr address, access what) {
    first_level *cache = what.kind == FETCH ? &code_cache : &data_cache;
    UWord first = address / LINE_BYTES, last = (address + what.size - 1) / LINE_BYTES;
    lookup found = what.kind == STREAMING_STORE ? bypass(first) : bring_in(cache, first);
    if (UNLIKELY(last != first) && found.filled) {
        lookup next = bring_in(cache, last);
        found = next.source > found.source ? next : found;
    }
    if (found.source != IN_L1)
        count_misses(what, found.source);
    return found;
}

level translate_address(Addr address, access_kind kind) {
    lookup unused;
    if (!use_first(kind == FETCH ? &code_tlb : &data_tlb, address / PAGE_BYTES, &unused))
        return IN_L1;
    if (kind != PREFETCH)
        count_modelled(SIM_TLB_FETCH_MISSES + (kind == STREAMING_STORE ? STORE : kind), true);
    if (use_outer(&second_tlb, address / PAGE_BYTES) != ABSENT)
        return IN_L2;
    return use_outer(&page_table, address / PAGE_BYTES / 8) == ABSENT ? IN_MEMORY : IN_L3;
}

static inline void touch(first_level *cache, Addr address, access what) {
    way *found = quick_hit(cache, address, what.size);
    if (LIKELY(found))
        found->used = ++use_clock;
    else
        look_up(address, what);
}

/* The line that each set of the code cache gave last. To fetch it again changes nothing. */
static UWord latest_fetches[MOST_WAYS];

static inline UWord *latest_fetch_beside(UWord line) {
    return &latest_fetches[line & code_cache.set_mask];
}

void forget_latest_fetches(void) {
    VG_(memset)(latest_fetches, 0, (code_cache.set_mask + 1) * sizeof *latest_fetches);
}

static IRExpr *emit_difference(IRSB *block, UWord line) {
    IRExpr *latest = emit_load(block, Ity_I64, latest_fetch_beside(line));
    return emit_binary(block, Iop_Xor64, latest, mkIRExpr_HWord(line));
}

IRExpr *emit_fetch_matters(IRSB *block, Addr address, UInt length) {
    UWord first = address / LINE_BYTES, last = (address + length - 1) / LINE_BYTES;
    IRExpr *difference = emit_difference(block, first);
    if (last != first)
        difference = emit_binary(block, Iop_Or64, difference, emit_difference(block, last));
    return emit_unequal(block, difference, mkIRExpr_HWord(0));
}

void model_fetch(Addr address, access what) {
    UWord first = address / LINE_BYTES, last = (address + what.size - 1) / LINE_BYTES;
    *latest_fetch_beside(first) = first;
    *latest_fetch_beside(last) = last;
    touch(&code_cache, address, what);
}

void model_access(Addr address, access what) {
    touch(&data_cache, address, what);
}

void model_hint(Addr address, access what) {
    if (address >= PAGE_BYTES)
        look_up(address, what);
}
