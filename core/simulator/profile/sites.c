/* Counting each site's runs, for one subtraction and one test.
 *
 * A site's counter runs down to its next report. That comes when a sample is due, and at the first
 * run after a flush, so that a flush need visit only the sites that have run. */
#include "profile.h"

#include <pub_tool_hashtable.h>
#include <pub_tool_mallocfree.h>

typedef struct site {
    struct site *next; /* these two are the hash table's */
    UWord key;
    int32_t *counter;
    int32_t armed; /* what the counter was when `runs` was right */
    bool has_run;
    uint64_t runs, flushed, sampled, due; /* the last three are numbers of runs too */
    struct site *next_to_flush, *next_modelled;
    site_code code;
} site;

uint64_t profiled_costs;

static VgHashTable *sites;
static site *to_flush;
static uint64_t flush_count;
static location *modelled_instruction; /* set by translated code */

/* The counters lie together, since they are all that translated code touches. The first are in the
 * tool's own image, where an address has 32 bits. */
static int32_t *new_counter(void) {
    enum { AT_FIRST = 1 << 22, AT_ONCE = 4096 };
    static int32_t first[AT_FIRST], *next = first, *end = first + AT_FIRST;
    if (next == end) {
        next = VG_(calloc)("papikit.counters", AT_ONCE, sizeof *next);
        end = next + AT_ONCE;
    }
    return next++;
}

static Word compare_sites(const void *left, const void *right) {
    const site_code *a = &((const site *)left)->code, *b = &((const site *)right)->code;
    return a->mapping != b->mapping || a->length != b->length ||
           VG_(memcmp)(a->steps, b->steps, a->length * sizeof *a->steps) != 0;
}

/* Code that is translated again keeps its site. */
static site *site_of(mapping *source, step *steps, uint32_t length) {
    if (!sites)
        sites = VG_(HT_construct)("papikit.sites");
    site wanted = {.key = steps->address, .code = {source, length, .steps = steps}};
    site *found = VG_(HT_gen_lookup)(sites, &wanted, compare_sites);
    if (found)
        return found;
    SizeT size = sizeof *found + length * (sizeof *steps + sizeof *found->code.places);
    found = VG_(perm_malloc)(size, _Alignof(site));
    *found = wanted;
    found->counter = new_counter();
    found->code.steps = VG_(memcpy)(found + 1, steps, length * sizeof *steps);
    found->code.places = (uint32_t *)(found->code.steps + length);
    VG_(HT_add_node)(sites, found);
    return found;
}

static void count_runs(site *self) {
    self->runs += (uint64_t)(self->armed - *self->counter);
}

/* A fixed interval could keep step with a loop. The numbers are the same in every run. */
static uint64_t varied(uint64_t interval) {
    static UInt seed;
    return 1 + interval / 2 + (interval * VG_(random)(&seed) >> 32);
}

static void report_site(site *self) {
    count_runs(self);
    if (!self->has_run) {
        self->has_run = true;
        self->next_to_flush = to_flush;
        to_flush = self;
        flush_count++;
    }
    if (self->runs >= self->due) {
        self->due = self->runs + varied(record_sample(&self->code, self->runs - self->sampled));
        self->sampled = self->runs;
    }
    *self->counter = self->armed = (int32_t)(self->due - self->runs - 1);
}

#if defined(VGA_amd64)
static void splice_runs(IRSB *block, site *self, IRExpr *runs) {
    bool is_one = eqIRAtom(runs, IRExpr_Const(IRConst_U32(1)));
    Int operand = is_one ? 0 : emit_splice_operand(block, runs);
    splice *counting = emit_splice(block, report_site, self);
    if (is_one) {
        ADD_CODE(&counting->code, "\xff\x0c\x25"); /* decl counter */
    } else {
        ADD_CODE(&counting->code, "\x8b\x85"); /* mov operand(%rbp), %eax */
        add_word(&counting->code, operand);
        ADD_CODE(&counting->code, "\x29\x04\x25"); /* sub %eax, counter */
    }
    add_word(&counting->code, (Word)self->counter);
    add_jump_to_helper(counting, IF_NEGATIVE);
}
#endif

static void emit_runs(IRSB *block, site *self, IRExpr *runs) {
#if defined(VGA_amd64)
    if ((Addr)self->counter <= INT32_MAX) {
        splice_runs(block, self, runs);
        return;
    }
#endif
    IRExpr *address = mkIRExpr_HWord((HWord)self->counter), *zero = IRExpr_Const(IRConst_U32(0));
    IRExpr *before = emit_value(block, Ity_I32, IRExpr_Load(Iend_LE, Ity_I32, address));
    IRExpr *after = emit_value(block, Ity_I32, IRExpr_Binop(Iop_Sub32, before, runs));
    addStmtToIRSB(block, IRStmt_Store(Iend_LE, address, after));
    IRExpr *is_due = emit_value(block, Ity_I1, IRExpr_Binop(Iop_CmpLT32S, after, zero));
    EMIT_CALL(block, report_site, mkIRExprVec_1(mkIRExpr_HWord((HWord)self)), is_due);
}

void add_step(stretch *self, Addr address, const uint32_t costs[SIM_COSTS]) {
    static step steps[MOST_STEPS];
    step added = {.address = address};
    for (int cost = 0; cost < SIM_COSTS; cost++) {
        uint32_t gain = costs[cost] - self->costs[cost];
        added.costs |= (uint64_t)(gain > 0) << cost;
        added.operations = gain > added.operations ? gain : added.operations;
        self->costs[cost] = costs[cost];
    }
    tl_assert(self->length < MOST_STEPS);
    self->steps = steps;
    if (added.costs)
        steps[self->length++] = added;
}

void emit_stretch(IRSB *block, stretch *self) {
    if (self->length) {
        site *counted = site_of(mapping_at(self->steps->address), self->steps, self->length);
        emit_runs(block, counted, IRExpr_Const(IRConst_U32(1)));
    }
    *self = (stretch){0};
}

static site *site_for_cost(const location *where, enum sim_cost cost) {
    return site_of(where->mapping, &(step){where->address, SIM_BIT(cost), 1}, 1);
}

void emit_conditional_cost(IRSB *block, Addr address, enum sim_cost cost, IRExpr *happened) {
    if (profiled_costs & SIM_BIT(cost))
        emit_runs(block, site_for_cost(location_of(address), cost),
                  emit_value(block, Ity_I32, IRExpr_Unop(Iop_64to32, happened)));
}

void emit_modelled_instruction(IRSB *block, Addr address) {
    if (profiled_costs & MODELLED_COSTS)
        addStmtToIRSB(block, IRStmt_Store(Iend_LE, mkIRExpr_HWord((HWord)&modelled_instruction),
                                          mkIRExpr_HWord((HWord)location_of(address))));
}

void choose_modelled_instruction(location *where) {
    modelled_instruction = where;
}

/* Most instructions never miss, so these sites are made on demand. */
void count_at_modelled_instruction(enum sim_cost cost, UWord amount) {
    if (!amount)
        return;
    site **link = &modelled_instruction->modelled;
    while (*link && (*link)->code.steps->costs != SIM_BIT(cost))
        link = &(*link)->next_modelled;
    if (!*link)
        *link = site_for_cost(modelled_instruction, cost);
    if ((*(*link)->counter -= (int32_t)amount) < 0)
        report_site(*link);
}

uint64_t sites_made(void) {
    return sites ? VG_(HT_count_nodes)(sites) : 0;
}

uint64_t sites_to_flush(void) {
    return flush_count;
}

void flush_sites(void) {
    for (; to_flush; to_flush = to_flush->next_to_flush) {
        count_runs(to_flush);
        record_runs(&to_flush->code, to_flush->runs - to_flush->flushed);
        to_flush->flushed = to_flush->runs;
        to_flush->has_run = false;
        *to_flush->counter = to_flush->armed = 0;
    }
    flush_count = 0;
}

void restart_sampling(void) {
    if (!sites)
        return;
    VG_(HT_ResetIter)(sites);
    for (site *each; (each = VG_(HT_Next)(sites));)
        each->due = each->sampled = each->runs;
}
