/* Measuring what a runtime's hook adds to each call, and taking it off. */
#include "traced.h"

#include <math.h>
#include <stdlib.h>

/* The first rounds let the runtime settle, and give the tree its stacks. */
enum { SETTLING_ROUNDS = 2, CALIBRATION_ROUNDS = 7 };

static double hook_work_within(const pk_hook_costs *costs, const pk_stack *stack) {
    return (double)stack->visits * costs->inside[pk_traced_kind(stack->frame)] +
           (double)stack->passes * costs->outside[PAPIKIT_TRACE_PASS];
}

static double hook_work_around(const pk_hook_costs *costs, const pk_stack *stack) {
    return (double)stack->visits * costs->outside[pk_traced_kind(stack->frame)];
}

typedef struct calibration_round {
    double total;  /* less the hook's work for the kinds that are known */
    double inside; /* the mean count of the empty functions */
    int64_t calls; /* of the kind */
} calibration_round;

static void zero_trace_tree(pk_trace_tree *tree) {
    PK_EACH (pk_stack, stack, tree->stacks)
        stack->visits = stack->passes = stack->count = 0;
}

static calibration_round calibrate_once(const pk_hook_costs *costs,
                                        const pk_calibration *calibration) {
    pk_trace_tree *tree = calibration->tree;
    zero_trace_tree(tree);
    pk_read_delta(calibration->counter);
    calibration->work(calibration->context);
    calibration_round round = {.total = (double)pk_read_delta(calibration->counter)};
    int64_t inner_calls = 0, inner_count = 0;
    PK_EACH (const pk_stack, stack, tree->stacks) {
        round.total +=
            (double)stack->count - hook_work_within(costs, stack) - hook_work_around(costs, stack);
        if (calibration->kind == PAPIKIT_TRACE_PASS) {
            round.calls += stack->passes;
        } else if (pk_traced_kind(stack->frame) == calibration->kind) {
            round.calls += stack->visits;
            /* An outermost function is the calibration's loop, which is not empty. */
            inner_calls += stack->parent == PK_EMPTY_STACK ? 0 : stack->visits;
            inner_count += stack->parent == PK_EMPTY_STACK ? 0 : stack->count;
        }
    }
    round.inside = inner_calls ? (double)inner_count / (double)inner_calls : 0;
    return round;
}

static int rounds_by_total(const void *left, const void *right) {
    const calibration_round *a = left, *b = right;
    return PK_ORDER(a->total, b->total);
}

static calibration_round median_round(const pk_hook_costs *costs,
                                      const pk_calibration *calibration) {
    calibration_round rounds[SETTLING_ROUNDS + CALIBRATION_ROUNDS],
        *kept = rounds + SETTLING_ROUNDS;
    for (size_t i = 0; i < PK_COUNT(rounds); i++) {
        rounds[i] = calibrate_once(costs, calibration);
        zero_trace_tree(calibration->tree);
        /* Simulated counts repeat, and each round of them is slow. */
        if (i >= SETTLING_ROUNDS && rounds[i].total == rounds[i - 1].total)
            return rounds[i];
    }
    qsort(kept, CALIBRATION_ROUNDS, sizeof *kept, rounds_by_total);
    return kept[CALIBRATION_ROUNDS / 2];
}

/* Faults and the like come from what a function does, and not from calling it. */
static bool every_call_counts(const pk_delta_counter *counter) {
    const pk_event *event = counter->member.counter.event;
    return !pk_is_software(event) || pk_is_clock(event);
}

/* Without the hook only the whole cost of a call is known. The callee gets an eighth, so that it
 * does not read zero. More could leave nothing to a caller whose calls are of a cheaper sort than
 * the calibration's, as a loop over a generator is. */
void pk_calibrate_hook(pk_hook_costs *costs, pk_calibration calibration) {
    uint32_t kind = calibration.kind;
    costs->inside[kind] = costs->outside[kind] = 0;
    calibration_round round = median_round(costs, &calibration);
    if (!calibration.hooked) {
        costs->unhooked[kind] = (int64_t)round.total;
        return;
    }
    if (!round.calls)
        return;
    double each = fmax(0, (round.total - (double)costs->unhooked[kind]) / (double)round.calls);
    if (every_call_counts(calibration.counter))
        costs->least[kind] =
            fmin(round.inside, (double)costs->unhooked[kind] / (double)round.calls / 8);
    costs->inside[kind] = fmin(round.inside - costs->least[kind], each);
    costs->outside[kind] = each - costs->inside[kind];
}

int64_t pk_subtract_hook(const pk_hook_costs *costs, pk_trace_tree *tree) {
    int64_t taken = 0;
    for (uint32_t i = 1; i < tree->stacks.count; i++)
        taken += pk_traced_stack(tree, i)->count;
    /* Children first, so that a stack has had all its subtractions when its turn comes. */
    for (uint32_t i = tree->stacks.count; --i > PK_EMPTY_STACK;) {
        pk_stack *stack = pk_traced_stack(tree, i);
        pk_traced_stack(tree, stack->parent)->count -= llround(hook_work_around(costs, stack));
        stack->count -= llround(hook_work_within(costs, stack));
        int64_t least = llround((double)stack->visits * costs->least[pk_traced_kind(stack->frame)]);
        if (stack->count < least)
            stack->count = least;
        taken -= stack->count;
    }
    return taken;
}
