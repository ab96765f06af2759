/* A baseline's functions come from a call of their own, so that profiling changes no gated count.
 */
#include "../result/notes.h"
#include "measure.h"

#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES_WANTED = 1000, SHORTEST_PERIOD = 10007 };

struct pk_profiled_call {
    papikit_hotspots_options options;
    const char *event;
    bool is_running, splits_gc;
    papikit_result *profile;
    char failure[400];
};

int32_t pk_plan_profiled_call(const papikit_hotspots_options *options,
                              const papikit_options *counting, pk_profiled_call **call) {
    pk_profiled_call *self = *call = calloc(1, sizeof *self);
    if (!self)
        return pk_out_of_memory();
    int32_t status = pk_struct_in(&self->options, sizeof self->options, options);
    self->splits_gc = counting->flags & PAPIKIT_SPLIT_GC;
    if (!self->options.scope && counting->scope > PAPIKIT_SCOPE_THREAD)
        self->options.scope = PAPIKIT_SCOPE_PROCESS;
    return status;
}

/* The usual period suits a program, and would give a short function no sample. */
void pk_aim_profiled_call(pk_profiled_call *self, papikit_value typical) {
    self->event = typical.event;
    int64_t period = typical.count / SAMPLES_WANTED;
    if (!self->options.period && papikit_event_find(typical.event) == PAPIKIT_TOT_INS)
        self->options.period = period > SHORTEST_PERIOD ? period : SHORTEST_PERIOD;
}

static int32_t go_on_without(pk_profiled_call *self, int32_t status) {
    if (status)
        snprintf(self->failure, sizeof self->failure, "%s", papikit_error_message());
    return PAPIKIT_OK;
}

int32_t pk_begin_profiled_call(pk_profiled_call *self) {
    int32_t status = papikit_hotspots_start(self->event, &self->options);
    self->is_running = !status;
    if (self->is_running && self->splits_gc)
        pk_hotspots_leave_out_collector();
    return go_on_without(self, status);
}

int32_t pk_end_profiled_call(pk_profiled_call *self) {
    int32_t status = self->is_running ? papikit_hotspots_stop(&self->profile) : PAPIKIT_OK;
    self->is_running = false;
    return go_on_without(self, status);
}

void pk_add_profiled_call(pk_node *whole, const pk_profiled_call *self) {
    if (!self->profile) {
        pk_add_note(whole, PK_NOTE_NO_FUNCTIONS, "there are no functions: %s", self->failure);
        return;
    }
    pk_profiler profiler = {0};
    pk_add_profile(&profiler, self->profile);
    pk_store_profile(&profiler, whole, pk_profile_of(self->profile));
}

void pk_free_profiled_call(pk_profiled_call *self) {
    if (!self)
        return;
    if (self->is_running)
        papikit_hotspots_stop(NULL);
    papikit_result_free(self->profile);
    free(self);
}
