/* Measuring what a runtime's hook adds to each call, and taking it off. */
#include "trace.h"

#include <math.h>
#include <stdlib.h>

/* The first rounds let the runtime settle, and give the tree its sites. */
enum { SETTLING_ROUNDS = 2, REHEARSAL_ROUNDS = 7 };

static double hook_work_within(const pk_hook_costs *costs, const pk_call_site *site) {
    return (double)site->calls * costs->inside[pk_traced_kind(site->callee)] +
           (double)site->passes * costs->outside[PAPIKIT_TRACE_PASS];
}

static double hook_work_around(const pk_hook_costs *costs, const pk_call_site *site) {
    return (double)site->calls * costs->outside[pk_traced_kind(site->callee)];
}

typedef struct rehearsed_round {
    double total;  /* less the hook's work for the kinds that are known */
    double inside; /* the mean count of the empty functions */
    int64_t calls; /* of the kind */
} rehearsed_round;

static rehearsed_round rehearse_once(const pk_hook_costs *costs, const pk_rehearsal *rehearsal) {
    pk_site_tree *tree = rehearsal->tree;
    pk_zero_site_tree(tree);
    pk_lap(rehearsal->counter);
    rehearsal->work(rehearsal->context);
    rehearsed_round round = {.total = (double)pk_lap(rehearsal->counter)};
    int64_t inner_calls = 0, inner_count = 0;
    for (const pk_call_site *site = tree->sites; site < tree->sites + tree->count; site++) {
        round.total +=
            (double)site->count - hook_work_within(costs, site) - hook_work_around(costs, site);
        if (rehearsal->kind == PAPIKIT_TRACE_PASS) {
            round.calls += site->passes;
        } else if (pk_traced_kind(site->callee) == rehearsal->kind) {
            round.calls += site->calls;
            /* An outermost function is the rehearsal's loop, which is not empty. */
            inner_calls += site->parent == PK_ROOT_SITE ? 0 : site->calls;
            inner_count += site->parent == PK_ROOT_SITE ? 0 : site->count;
        }
    }
    round.inside = inner_calls ? (double)inner_count / (double)inner_calls : 0;
    return round;
}

static int rounds_by_total(const void *left, const void *right) {
    const rehearsed_round *a = left, *b = right;
    return (a->total > b->total) - (a->total < b->total);
}

static rehearsed_round median_round(const pk_hook_costs *costs, const pk_rehearsal *rehearsal) {
    rehearsed_round rounds[SETTLING_ROUNDS + REHEARSAL_ROUNDS], *kept = rounds + SETTLING_ROUNDS;
    for (size_t i = 0; i < PK_COUNT(rounds); i++)
        rounds[i] = rehearse_once(costs, rehearsal);
    pk_zero_site_tree(rehearsal->tree);
    qsort(kept, REHEARSAL_ROUNDS, sizeof *kept, rounds_by_total);
    return kept[REHEARSAL_ROUNDS / 2];
}

/* Without the hook only the whole is known. So an empty function is made to read zero, and the
 * true cost of calling it goes to its caller. */
void pk_calibrate_hook(pk_hook_costs *costs, pk_rehearsal rehearsal) {
    uint32_t kind = rehearsal.kind;
    costs->inside[kind] = costs->outside[kind] = 0;
    rehearsed_round round = median_round(costs, &rehearsal);
    if (!rehearsal.hooked) {
        costs->unhooked[kind] = (int64_t)round.total;
        return;
    }
    if (!round.calls)
        return;
    double each = fmax(0, (round.total - (double)costs->unhooked[kind]) / (double)round.calls);
    costs->inside[kind] = fmin(round.inside, each);
    costs->outside[kind] = each - costs->inside[kind];
}

int64_t pk_subtract_hook(const pk_hook_costs *costs, pk_site_tree *tree) {
    int64_t taken = 0;
    for (pk_call_site *site = tree->sites + 1; site < tree->sites + tree->count; site++)
        taken += site->count;
    /* Children first, so that a site has had all its subtractions when its turn comes. */
    for (pk_call_site *site = tree->sites + tree->count; --site > tree->sites;) {
        tree->sites[site->parent].count -= llround(hook_work_around(costs, site));
        site->count -= llround(hook_work_within(costs, site));
        if (site->count < 0)
            site->count = 0;
        taken -= site->count;
    }
    return taken;
}
