/* The runtime source: allocations, from the reader that a binding has registered. Without one, the
 * reader is that of the library which `papikit stat` preloads. */
#include "../../base/lifecycle.h"
#include "../source.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef struct allocation_provider {
    papikit_allocation_reader read;
    papikit_allocation_watcher watch;
    uint32_t flags;
} allocation_provider;

static allocation_provider registered_provider;

void papikit_allocations_register(papikit_allocation_reader reader,
                                  papikit_allocation_watcher watcher, uint32_t flags) {
    registered_provider = (allocation_provider){reader, watcher, flags};
}

static allocation_provider find_provider(void) {
    if (registered_provider.read)
        return registered_provider;
    allocation_provider preloaded = {.flags =
                                         PAPIKIT_ALLOCATIONS_COUNT | PAPIKIT_ALLOCATIONS_PROCESS};
    *(void **)&preloaded.read = dlsym(RTLD_DEFAULT, "papikit_preloaded_allocations");
    return preloaded;
}

static _Thread_local bool readings_are_held;

void pk_hold_allocation_readings(bool holds) {
    readings_are_held = holds;
}

typedef struct runtime_group {
    pk_group group;
    allocation_provider provider;
    int32_t scope;
    bool is_watching;
    unsigned forks; /* as of the start */
    pk_counter *counters;
    size_t count;
    size_t slots[]; /* of the granted counters */
} runtime_group;

static void set_watching(runtime_group *self, bool is_watching) {
    if (self->provider.watch && self->is_watching != is_watching)
        self->provider.watch(is_watching ? 1 : -1);
    self->is_watching = is_watching;
}

static void label_allocations(const runtime_group *self, int32_t quality, const char *reason) {
    for (size_t i = 0; i < self->count; i++) {
        self->counters[self->slots[i]].quality = quality;
        self->counters[self->slots[i]].reason = reason;
    }
}

/* NULL if the reading is exact. */
static const char *doubt_about(const runtime_group *self, int32_t answer) {
    if (answer == PAPIKIT_READING_SHARED && !pk_is_single_threaded())
        return "the runtime has one total for several threads, so it includes whatever the others "
               "allocated meanwhile";
    if (answer == PAPIKIT_READING_PARTIAL)
        return "another allocator, or a hook such as tracemalloc's, may have taken some of the "
               "requests";
    if (self->scope == PAPIKIT_SCOPE_PROCESS && self->forks != pk_forks())
        return "the process forked, and its children's allocations are not counted";
    return NULL;
}

static int32_t runtime_read(pk_group *group, pk_reading *readings) {
    const runtime_group *self = (const runtime_group *)group;
    if (readings_are_held)
        return PAPIKIT_OK;
    int64_t totals[2] = {0};
    int32_t answer = self->provider.read(self->scope, totals);
    if (answer == PAPIKIT_READING_NONE) {
        label_allocations(self, PAPIKIT_QUALITY_NOT_COUNTED,
                          "the allocator cannot be seen: the program has a malloc of its own, or "
                          "the thread is outside its runtime");
        return PAPIKIT_OK;
    }
    for (size_t i = 0; i < self->count; i++)
        readings[self->slots[i]].count =
            totals[self->counters[self->slots[i]].event->code == PAPIKIT_ALLOC_COUNT];
    const char *doubt = doubt_about(self, answer);
    if (doubt && self->counters[self->slots[0]].quality == PAPIKIT_QUALITY_EXACT)
        label_allocations(self, PAPIKIT_QUALITY_ESTIMATED, doubt);
    return PAPIKIT_OK;
}

static int32_t runtime_start(pk_group *group, pk_reading *readings) {
    runtime_group *self = (runtime_group *)group;
    label_allocations(self, PAPIKIT_QUALITY_EXACT, NULL);
    self->forks = pk_forks();
    set_watching(self, true);
    return runtime_read(group, readings);
}

static int32_t runtime_stop(pk_group *group, pk_reading *readings) {
    int32_t status = runtime_read(group, readings);
    set_watching((runtime_group *)group, false);
    return status;
}

/* A forked child keeps its parent's hooks, whose lock another thread may have held. */
static void runtime_close(pk_group *group, bool inherited) {
    if (!inherited)
        set_watching((runtime_group *)group, false);
    free(group);
}

/* NULL if it can be counted. */
static const char *runtime_refusal(allocation_provider provider, const pk_target *target,
                                   const pk_counter *counter) {
    bool is_of_command = provider.flags & PK_ALLOCATIONS_OF_COMMAND;
    if (target->descendants ||
        (target->pid && !(is_of_command && target->scope == PAPIKIT_SCOPE_THREAD)))
        return "the allocations of a process that is already running cannot be seen from outside";
    if (!provider.read)
        return "malloc is counted only in a dynamically linked program, under `papikit stat -e "
               "ALLOC_BYTES`";
    if (counter->asked == PAPIKIT_DOMAIN_KERNEL)
        return "allocations happen in user mode only";
    if (counter->event->code == PAPIKIT_ALLOC_COUNT &&
        !(provider.flags & PAPIKIT_ALLOCATIONS_COUNT))
        return "this language's runtime counts bytes and not objects: use ALLOC_BYTES";
    if (target->scope == PAPIKIT_SCOPE_THREAD ||
        (target->scope == PAPIKIT_SCOPE_COMMAND && is_of_command))
        return NULL;
    if (!(provider.flags & PAPIKIT_ALLOCATIONS_PROCESS))
        return "this language's runtime has a total only for the calling thread: use the scope "
               "thread";
    return target->scope == PAPIKIT_SCOPE_PROCESS
               ? NULL
               : "allocations are counted in the scopes thread and process, and for other programs "
                 "by `papikit stat`";
}

static pk_group *runtime_open(const pk_target *target, pk_counter *counters, size_t count) {
    runtime_group *self = malloc(sizeof *self + count * sizeof *self->slots);
    if (!self) {
        pk_refuse_all(counters, count, PAPIKIT_ENOMEM);
        return NULL;
    }
    *self = (runtime_group){.group.source = pk_runtime_source(),
                            .provider = find_provider(),
                            .scope = target->pid ? -target->pid : target->scope,
                            .counters = counters};
    for (size_t i = 0; i < count; i++) {
        pk_counter *counter = &counters[i];
        if (!counter->offered)
            continue;
        const char *refusal = runtime_refusal(self->provider, target, counter);
        if (refusal) {
            pk_refuse(counter, PAPIKIT_ENOSUPP, refusal);
            continue;
        }
        pk_grant(counter, PAPIKIT_SOURCE_RUNTIME,
                 counter->asked ? counter->asked : PAPIKIT_DOMAIN_USER);
        self->slots[self->count++] = i;
    }
    if (self->count)
        return &self->group;
    free(self);
    return NULL;
}

const pk_source *pk_runtime_source(void) {
    static const pk_source source = {PAPIKIT_SOURCE_RUNTIME, runtime_open, runtime_start,
                                     runtime_read,           runtime_stop, runtime_close};
    return &source;
}
