/* Summing up where the cycles went. */
#include "cycles.h"
#include "statistics.h"

enum cycle_cause { BY_ISSUE, BY_DEPENDENCE, BY_MEMORY, BY_BRANCHES, BY_FETCH, CYCLE_CAUSES };

static const char *const cycle_phrases[CYCLE_CAUSES] = {
    "issuing instructions", "waiting for earlier results", "waiting for memory",
    "recovering from wrong branches", "fetching instructions"};

static const struct cycle_share {
    const char *name;
    enum cycle_cause cause;
} cycle_shares[PK_CYCLE_SHARES] = {
    {"issuing", BY_ISSUE}, {"dependences", BY_DEPENDENCE}, {"l2", BY_MEMORY},
    {"l3", BY_MEMORY},     {"memory", BY_MEMORY},          {"tlb", BY_MEMORY},
    {"stores", BY_MEMORY}, {"branches", BY_BRANCHES},      {"fetching", BY_FETCH},
};

const char *pk_cycle_share(size_t index) {
    return cycle_shares[index].name;
}

double pk_all_cycles(const pk_node *node) {
    double all = 0;
    PK_EACH (const pk_figure, share, pk_facts_of(node)->cycles)
        all += (double)share->number;
    return all;
}

const char *pk_cycles_summary(pk_arena *arena, const pk_node *node) {
    double all = pk_all_cycles(node), percents[CYCLE_CAUSES] = {0};
    PK_EACH (const pk_figure, share, pk_facts_of(node)->cycles)
        for (size_t i = 0; i < PK_CYCLE_SHARES; i++)
            if (strcmp(share->name, cycle_shares[i].name) == 0)
                percents[cycle_shares[i].cause] += 100 * (double)share->number / all;
    size_t first = pk_index_of_largest(percents, CYCLE_CAUSES);
    double most = percents[first];
    percents[first] = 0;
    size_t second = pk_index_of_largest(percents, CYCLE_CAUSES);
    if (most >= 50)
        return pk_intern_printf(arena, "mostly %s: %.0f%% of cycles", cycle_phrases[first], most);
    return pk_intern_printf(arena, "partly %s (%.0f%% of cycles), and partly %s (%.0f%%)",
                            cycle_phrases[first], most, cycle_phrases[second], percents[second]);
}
