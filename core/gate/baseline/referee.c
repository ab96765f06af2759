/* Letting a baseline's sampler take more runs while they could settle its verdict. */
#include "../../measure/measure.h"
#include "baseline.h"

#include <stdlib.h>

typedef struct baseline_referee {
    pk_referee referee;
    pk_arena arena;
    pk_baseline_rules rules;
} baseline_referee;

static bool is_within_noise(const pk_referee *referee, const pk_node *so_far) {
    const pk_baseline_rules *rules = &((const baseline_referee *)referee)->rules;
    papikit_result *baseline;
    if (papikit_result_load(rules->path, &baseline))
        return false;
    pk_arena scratch = {0};
    papikit_comparison *comparison = NULL;
    pk_compare_by_rules(&scratch, rules, baseline, pk_baseline_of(&scratch, rules, so_far, NULL),
                        &comparison);
    bool is_open = comparison && pk_verdict_of(comparison) == PK_INCONCLUSIVE &&
                   comparison->inconclusive > comparison->checked_in_part;
    papikit_comparison_free(comparison);
    papikit_result_free(baseline);
    pk_arena_free(&scratch);
    return is_open;
}

static void free_referee(pk_referee *referee) {
    pk_arena_free(&((baseline_referee *)referee)->arena);
    free(referee);
}

int32_t papikit_sampler_expect(papikit_sampler *sampler, const char *name,
                               const papikit_baseline_options *options) {
    if (!sampler || !name)
        return pk_null_argument();
    baseline_referee *self = calloc(1, sizeof *self);
    if (!self)
        return pk_out_of_memory();
    self->referee = (pk_referee){is_within_noise, free_referee};
    int32_t status = pk_read_baseline_rules(&self->arena, name, options, &self->rules);
    bool saves = self->rules.options.flags & PAPIKIT_BASELINE_ACCEPT;
    if (!status && saves) /* In case the function fails. Saving takes the mark away. */
        pk_mark_stale(self->rules.path, true);
    if (status || saves)
        free_referee(&self->referee);
    else
        pk_set_referee(sampler, &self->referee);
    return status;
}
