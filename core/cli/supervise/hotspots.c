/* --hotspots on the real processor: sampling the program's stacks. */
#include "../../profile/sampled/sampled.h"
#include "../../source/simulator/simulation.h"
#include "supervise.h"

#include <stdlib.h>

static pk_sampling_plan plan;
static pk_symbols *symbols; /* for all runs, so that each file is read once */

static bool samples_stacks(const run_options *options) {
    return options->hotspots && !options->simulate && !profiled_allocations(options);
}

static bool are_modelled(const char *events) {
    for (pk_span name; pk_next_item(&events, &name);) {
        pk_parsed_name parsed = {0};
        if (name.length <= PK_MAX_EVENT_NAME)
            pk_parse_name(name, &parsed);
        if (parsed.domain > PAPIKIT_DOMAIN_USER ||
            !pk_modelled_event(parsed.row ? parsed.row : parsed.generic).formula.plus)
            return false;
    }
    return true;
}

static _Noreturn void refuse_hotspots(const run_options *options, int32_t status) {
    const char *message = papikit_error_message();
    bool may_simulate = pk_is_unavailable(status) && !options->pid &&
                        options->counting.domain <= PAPIKIT_DOMAIN_USER &&
                        are_modelled(options->hotspots_events);
    die("--hotspots: %s%s", message,
        may_simulate ? "; `--simulate --hotspots` needs no permission and no PMU, and counts each "
                       "function's instructions"
                     : "");
}

void check_hotspots(const session *self) {
    const run_options *options = self->options;
    if (!samples_stacks(options))
        return;
    papikit_options counting = options->counting;
    counting.scope = options->pid ? PAPIKIT_SCOPE_PROCESS : PAPIKIT_SCOPE_COMMAND;
    counting.pid = options->pid;
    plan = (pk_sampling_plan){.target = pk_target_of(&counting),
                              .varies = true,
                              .sharers = self->job.size > 1 ? (size_t)self->job.size : 1};
    int32_t status = pk_choose_sampled_event(&plan, options->hotspots_events, counting.domain);
    if (status)
        refuse_hotspots(options, status);
    if (pk_why_no_symbols())
        die("--hotspots: %s", pk_why_no_symbols());
    plan.period = pk_usual_period(&plan);
    symbols = allocated(pk_symbols_open());
    pk_sampling_plan trial = plan;
    trial.target.trial = true;
    pk_stack_sampler *sampler;
    status = pk_stack_sampler_start(&trial, symbols, NULL, NULL, &sampler);
    if (status)
        refuse_hotspots(options, status);
    pk_stack_sampler_free(sampler);
}

/* It worked a moment ago, so a failure is a shortage, which is no reason to lose the counts. */
sampling start_hotspots(const run_options *options) {
    sampling self = {.has_python_maps = asks_for_python_frames(options)};
    if (samples_stacks(options) &&
        pk_stack_sampler_start(&plan, symbols, NULL, NULL, &self.sampler)) {
        self.failure = text_of("%s", papikit_error_message());
        warn("--hotspots: %s", self.failure);
    }
    return self;
}

void stop_hotspots(sampling *self) {
    if (self->sampler)
        pk_stack_sampler_stop(self->sampler);
}

void finish_hotspots(sampling *self, pk_node *whole) {
    if (whole && self->sampler)
        pk_stack_sampler_report(self->sampler, whole);
    if (whole && self->failure)
        pk_record_gap(whole, (pk_gap){.what = "profile",
                                      .where = PK_TOUCHES_NOTHING,
                                      .reason = self->failure,
                                      .count = 1});
    if (whole && self->sampler && self->has_python_maps)
        pk_stack_sampler_remove_python_maps(self->sampler);
    pk_stack_sampler_free(self->sampler);
    free(self->failure);
}
