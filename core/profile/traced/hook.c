/* What a runtime's hook calls. Each call reads the counter first. If the rest costs the same every
 * time, the calibration covers it. If not, the counter is read again, and that lap is dropped. */
#include "trace.h"

PK_INLINE void count_lap(pk_tracer *self) {
    if (!PK_UNLIKELY(self->paused))
        self->tree.sites[self->site].count += pk_lap(&self->counter);
}

/* After a fork, the first write to each page of the tree is a fault. */
PK_INLINE void leave_hook(pk_tracer *self) {
    if (PK_UNLIKELY(self->paused || self->counter.hook_varies || self->forks != pk_forks()))
        pk_lap(&self->counter);
    self->paused = false;
    pk_release_tracer(self);
}

void papikit_trace_enter(uint32_t function, uint32_t kind) {
    pk_tracer *self = pk_claim_tracer();
    if (PK_UNLIKELY(!self))
        return;
    count_lap(self);
    if (!PK_UNLIKELY(!function)) {
        uint32_t known = self->tree.count;
        self->site = pk_call_site_of(&self->tree, self->site, pk_traced_callee(function, kind));
        self->tree.sites[self->site].calls += kind != 0;
        self->paused |= self->tree.count != known;
    }
    leave_hook(self);
}

/* For a return that is not the innermost function's. */
static PK_COLD void unwind_past(pk_tracer *self, uint32_t function) {
    const pk_call_site *sites = self->tree.sites;
    uint32_t site = self->site;
    while (site != PK_ROOT_SITE && pk_traced_function(sites[site].callee) != function)
        site = sites[site].parent;
    if (site != PK_ROOT_SITE)
        self->site = sites[site].parent;
    self->paused = true;
}

int32_t papikit_trace_leave(uint32_t function) {
    pk_tracer *self = pk_claim_tracer();
    if (PK_UNLIKELY(!self))
        return 0;
    count_lap(self);
    const pk_call_site *site = &self->tree.sites[self->site];
    if (PK_UNLIKELY(pk_traced_function(site->callee) != function))
        unwind_past(self, function);
    else
        self->site = site->parent;
    bool is_empty = self->site == PK_ROOT_SITE;
    leave_hook(self);
    return is_empty;
}

void papikit_trace_pass(void) {
    pk_tracer *self = pk_claim_tracer();
    if (PK_UNLIKELY(!self))
        return;
    self->tree.sites[self->site].passes++;
    if (PK_UNLIKELY(self->paused))
        leave_hook(self);
    else
        pk_release_tracer(self);
}

void papikit_trace_pause(void) {
    pk_tracer *self = pk_claim_tracer();
    if (!self)
        return;
    count_lap(self);
    self->paused = true;
    pk_release_tracer(self);
}

uint32_t papikit_trace_switch(uint32_t stack) {
    pk_tracer *self = pk_claim_tracer();
    if (!self)
        return PK_ROOT_SITE;
    count_lap(self);
    uint32_t previous = self->site;
    self->site = stack < self->tree.count ? stack : PK_ROOT_SITE;
    self->paused = true;
    pk_release_tracer(self);
    return previous;
}
