/* The papi source: one libpapi set for each component, on the calling thread. Wider scopes and
 * multiplexing go to the perf source, because libpapi hides their errors and their times. */
#include "../../base/real_time.h"
#include "libpapi.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_COMPONENTS = 8 };

typedef struct papi_slot {
    size_t counter;
    size_t position; /* in libpapi's set, where two spellings of one counter share a place */
    int code;
    unsigned start; /* which of its event's starts was this set's */
} papi_slot;

typedef struct papi_set {
    int handle, component;
    int32_t preset_modes; /* presets take no :k, so they share the set's domain */
    bool counts_only;     /* its values are the kernel's counts, and need no interpreting */
    size_t count, positions;
    papi_slot *slots;
    long long *values;
} papi_set;

typedef struct papi_group {
    pk_group group;
    pk_papi_ticket ticket;
    pk_counter *counters;
    bool broken; /* a call failed, perhaps because the program reused libpapi's descriptors */
    bool covers_children;
    long faults_of_reaped; /* as of the start */
    size_t set_count;
    papi_set sets[MAX_COMPONENTS];
} papi_group;

static void destroy_handle(int handle) {
    PAPI_cleanup_eventset(handle);
    if (PAPI_destroy_eventset(&handle) == PAPI_OK)
        ++*pk_papi_spare_sets();
}

static int create_handle(int component, int32_t modes, int *handle) {
    *handle = PAPI_NULL;
    int status = *pk_papi_spare_sets() > 0 ? PAPI_create_eventset(handle) : PAPI_ENOSUPP;
    if (status != PAPI_OK)
        return status;
    --*pk_papi_spare_sets();
    status = PAPI_assign_eventset_component(*handle, component);
    if (status == PAPI_OK && modes) {
        /* Not PAPI_DOM_ALL, which libpapi silently narrows to user mode unless we are root. */
        PAPI_option_t option = {.domain = {.eventset = *handle}};
        option.domain.domain = (modes & PAPIKIT_DOMAIN_USER ? PAPI_DOM_USER : 0) |
                               (modes & PAPIKIT_DOMAIN_KERNEL ? PAPI_DOM_KERNEL : 0);
        status = PAPI_set_opt(PAPI_DOMAIN, &option);
    }
    if (status != PAPI_OK)
        destroy_handle(*handle);
    return status;
}

static void free_set(papi_set *set) {
    free(set->slots);
    free(set->values);
}

/* Finds or makes the component's set, with room for `room` events. */
static int set_for(papi_group *self, int component, int32_t modes, size_t room, papi_set **found) {
    for (*found = self->sets; *found < self->sets + self->set_count; ++*found)
        if ((*found)->component == component)
            return PAPI_OK;
    if (self->set_count == MAX_COMPONENTS)
        return PAPI_ECNFLCT;
    papi_set set = {.component = component, .preset_modes = modes};
    /* With no PMU, libpapi sets no domain on a set, and its default is user mode. */
    bool is_default = PAPI_get_cmp_opt(PAPI_DEFDOM, NULL, component) == PAPI_DOM_USER;
    int status = create_handle(component, is_default && modes == PAPIKIT_DOMAIN_USER ? 0 : modes,
                               &set.handle);
    if (status != PAPI_OK && status != PAPI_ENOMEM && modes) {
        set.preset_modes = is_default ? PAPIKIT_DOMAIN_USER : 0;
        status = create_handle(component, 0, &set.handle);
    }
    if (status != PAPI_OK)
        return status;
    set.counts_only = strncmp(PAPI_get_component_info(component)->name, "perf_event", 10) == 0;
    set.slots = calloc(room, sizeof *set.slots);
    set.values = calloc(room, sizeof *set.values);
    if (!set.slots || !set.values) {
        destroy_handle(set.handle);
        free_set(&set);
        return PAPI_ENOMEM;
    }
    self->sets[self->set_count++] = set;
    return PAPI_OK;
}

/* libpapi's codes for a full set vary with the CPU, so the test is whether it counts alone. */
static bool counts_alone(int component, int code) {
    int handle;
    if (create_handle(component, 0, &handle) != PAPI_OK)
        return false;
    bool added = PAPI_add_event(handle, code) == PAPI_OK;
    destroy_handle(handle);
    return added;
}

/* Fills in the next slot, if libpapi takes the event or has it already. */
static int32_t add_code(papi_set *set, int code) {
    papi_slot *slot = &set->slots[set->count];
    *slot = (papi_slot){.position = set->positions, .code = code};
    for (const papi_slot *twin = set->slots; twin < slot; twin++) {
        if (twin->code == code) {
            slot->position = twin->position;
            return PAPIKIT_OK;
        }
    }
    errno = 0;
    int status = set->positions == PK_MAX_EVENTS ? PAPI_ECOUNT : PAPI_add_event(set->handle, code);
    set->positions += status == PAPI_OK;
    if (status == PAPI_OK || status == PAPI_ENOMEM)
        return status;
    if (errno == EMFILE || errno == ENFILE)
        return PAPIKIT_EMFILE;
    if (status == PAPI_EPERM)
        return PAPIKIT_EPERM;
    return set->count && counts_alone(set->component, code) ? PAPIKIT_ECNFLCT : PAPIKIT_ENOSUPP;
}

static const char *component_refusal(int component, int32_t status) {
    return pk_lasting("libpapi's %s component refused it%s",
                      PAPI_get_component_info(component)->name,
                      status == PAPIKIT_EPERM ? ": it needs more privilege" : "");
}

/* What to ask libpapi for, so that it counts the definition that every source counts. */
typedef struct papi_choice {
    const pk_event *event; /* NULL leaves the counter to the next source */
    const char *flaw;
} papi_choice;

static papi_choice choose_definition(const pk_event *event, const pk_target *target) {
    if (event->family == PK_TRACEPOINT || event->family == PK_PMU_EVENT)
        return (papi_choice){0};
    if (!pk_is_own_thread(target))
        return (papi_choice){event->native ? event : NULL, NULL};
    if (!pk_needs_core_pmu(event))
        return (papi_choice){event, NULL};
    pk_formula formula = {0};
    if (pk_is_preset(event) && pk_chosen_formula(event, &formula)) {
        if (!formula.is_libpapis)
            event = formula.terms[0].type == event->type && pk_papi_defines_preset(event)
                        ? pk_generic_of(event->type, event->config)
                        : NULL;
        return (papi_choice){event, formula.flaw};
    }
    if (pk_is_unimplemented(event))
        return (papi_choice){0};
    /* libpapi can still count a preset that is no plain sum. */
    if (pk_is_preset(event) && pk_core_pmus())
        pk_papi_formula(event, &formula);
    return (papi_choice){event, pk_is_preset(event) ? formula.flaw : NULL};
}

static void papi_add(papi_group *self, const pk_target *target, size_t index, size_t room,
                     papi_choice choice) {
    pk_counter *counter = &self->counters[index];
    const pk_event *event = choice.event;
    int code = 0, component = PAPI_get_component_index("perf_event");
    if (event->native) {
        if (pk_papi_event_code(event, 0, &code) != PAPI_OK) {
            pk_refuse(counter, PAPIKIT_ENOSUPP, pk_papi_disabled_component(event->native));
            return;
        }
        component = PAPI_get_event_component(code);
    }
    bool on_cpu = pk_papi_is_cpu(component), preset = pk_is_preset(event);
    int32_t modes = 0, domain = PAPIKIT_DOMAIN_ALL;
    if (on_cpu) {
        domain = pk_kernel_domain(counter, &modes);
        /* On a hybrid CPU, libpapi cannot say how long the thread ran on the other kind of core. */
        if (!domain || !pk_is_own_thread(target) || (pk_needs_core_pmu(event) && pk_is_hybrid()) ||
            PAPI_get_component_info(component)->disabled ||
            pk_papi_event_code(event, modes, &code) != PAPI_OK)
            return;
    } else {
        const char *refusal = pk_component_refusal(counter, target);
        if (refusal || !event->native) {
            pk_refuse(counter, PAPIKIT_ENOSUPP, refusal);
            return;
        }
    }

    if (on_cpu && !counter->carries_on && !pk_can_spare_descriptors(1)) {
        pk_refuse(counter, PAPIKIT_EMFILE, NULL);
        return;
    }
    papi_set *set;
    int32_t default_modes = on_cpu ? PAPIKIT_DOMAIN_USER : 0;
    int32_t status = set_for(self, component, preset ? modes : default_modes, room, &set);
    if (status == PAPI_OK)
        status = preset && set->preset_modes != modes ? PAPIKIT_ENOSUPP : add_code(set, code);
    else if (status != PAPI_ENOMEM && status != PAPI_ECNFLCT)
        status = PAPIKIT_ENOSUPP;
    if (status) {
        pk_refuse(counter, status, on_cpu ? NULL : component_refusal(component, status));
        return;
    }
    pk_grant(counter, PAPIKIT_SOURCE_PAPI, domain);
    counter->hardware = on_cpu && pk_needs_core_pmu(event);
    pk_admit_flaw(counter, on_cpu ? choice.flaw : event->component.doubt);
    counter->misdefined = on_cpu && choice.flaw;
    set->slots[set->count++].counter = index;
    self->group.descriptors += set->counts_only;
}

/* libpapi opens its counters without close-on-exec, and does not tell their descriptors. They are
 * the perf events from `lowest`, the first descriptor that was free, upwards. */
static void close_on_exec(int lowest, size_t count) {
    for (int file = lowest, misses = 0; lowest >= 0 && misses < 2 + (int)count; file++) {
        char path[40], link[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        ssize_t length = readlink(path, link, sizeof link);
        if (length > 0 && pk_span_is((pk_span){link, (size_t)length}, "anon_inode:[perf_event]") &&
            fcntl(file, F_GETFD) == 0)
            fcntl(file, F_SETFD, FD_CLOEXEC);
        else
            misses++;
    }
}

/* How often any thread has started an event. A hash collision only makes a value `estimated`. */
static atomic_uint *starts_of(const papi_slot *slot) {
    static atomic_uint starts[1024];
    return &starts[(unsigned)slot->code % PK_COUNT(starts)];
}

static int start_noticeably(papi_set *set) {
    for (papi_slot *slot = set->slots; slot < set->slots + set->count; slot++)
        ++*starts_of(slot);
    for (papi_slot *slot = set->slots; slot < set->slots + set->count; slot++)
        slot->start = *starts_of(slot);
    return PAPI_start(set->handle);
}

/* Drops the sets that got no event, and those that cannot start because another user of libpapi
 * has this thread's one running set. */
static void keep_usable_sets(papi_group *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->set_count; i++) {
        papi_set *set = &self->sets[i];
        int status = set->count ? start_noticeably(set) : PAPI_EINVAL;
        if (status == PAPI_OK && PAPI_stop(set->handle, set->values) == PAPI_OK) {
            self->sets[kept++] = *set;
            continue;
        }
        for (size_t j = 0; j < set->count; j++) {
            pk_counter *counter = &self->counters[set->slots[j].counter];
            counter->source = PAPIKIT_SOURCE_NONE;
            pk_refuse(counter, PAPIKIT_ENOSUPP,
                      status == PAPI_EISRUN ? "libpapi runs one set on a thread, and other code "
                                              "has started one: stop that first"
                                            : "libpapi could not start it");
        }
        destroy_handle(set->handle);
        free_set(set);
    }
    self->set_count = kept;
}

static pk_group *open_choices(const pk_target *target, pk_counter *counters,
                              const papi_choice *choices, size_t count) {
    bool wanted = false;
    for (size_t i = 0; i < count; i++)
        wanted |= choices[i].event != NULL;
    if (!wanted)
        return NULL;
    papi_group *self = calloc(1, sizeof *self);
    int32_t status = self ? pk_papi_enter() : PAPIKIT_ENOMEM;
    if (status) {
        pk_refuse_all(counters, count, status);
        free(self);
        return NULL;
    }
    self->group.source = pk_papi_source();
    self->ticket = pk_papi_current_ticket();
    self->counters = counters;
    self->covers_children = target->scope != PAPIKIT_SCOPE_THREAD;
    int lowest_free = open("/", O_PATH | O_CLOEXEC);
    if (lowest_free >= 0)
        close(lowest_free);
    for (size_t i = 0; i < count; i++)
        if (choices[i].event)
            papi_add(self, target, i, count, choices[i]);
    keep_usable_sets(self);
    if (self->set_count)
        close_on_exec(lowest_free, self->group.descriptors);
    pk_papi_leave();
    if (self->set_count)
        return &self->group;
    free(self);
    return NULL;
}

/* Choosing takes libpapi's lock, so it comes first. */
static pk_group *papi_open(const pk_target *target, pk_counter *counters, size_t count) {
    papi_choice *choices = calloc(count, sizeof *choices);
    if (!choices) {
        pk_refuse_all(counters, count, PAPIKIT_ENOMEM);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (counters[i].offered)
            choices[i] = choose_definition(counters[i].event, target);
    pk_group *group = open_choices(target, counters, choices, count);
    free(choices);
    return group;
}

/* Every child has faults, so this changes whenever one is waited for. */
static long faults_of_reaped_children(void) {
    struct rusage usage = {0};
    pk_real_usage(RUSAGE_CHILDREN, &usage);
    return usage.ru_minflt;
}

static PK_COLD void report_component(papi_group *self, papi_set *set, pk_reading *readings) {
    for (const papi_slot *slot = set->slots; slot < set->slots + set->count; slot++) {
        pk_counter *counter = &self->counters[slot->counter];
        readings[slot->counter].count = pk_component_reading(counter, set->values[slot->position]);
        if (counter->event->component.is_proc_io &&
            (self->covers_children || faults_of_reaped_children() != self->faults_of_reaped))
            pk_admit_flaw(counter, "it lacks a child's work while that runs, and gains the child's "
                                   "whole life when it is waited for");
        if (counter->event->component.shares_its_start && !counter->level && counter->quality &&
            *starts_of(slot) != slot->start)
            pk_admit_flaw(counter, "another set started it meanwhile, on another thread, and "
                                   "libpapi then takes it back to zero for all");
    }
}

static PK_COLD int start_component(papi_group *self, papi_set *set, pk_reading *origin) {
    int status = start_noticeably(set);
    if (status != PAPI_OK || !self->counters[set->slots->counter].event->component.is_proc_io)
        return status;
    self->faults_of_reaped = faults_of_reaped_children();
    status = PAPI_read(set->handle, set->values);
    if (status == PAPI_OK)
        report_component(self, set, origin);
    else
        PAPI_stop(set->handle, NULL);
    return status;
}

PK_INLINE int32_t papi_fetch(pk_group *group, pk_reading *readings, bool running) {
    papi_group *self = (papi_group *)group;
    if (PK_UNLIKELY(!pk_papi_still_alive(&self->ticket)))
        return PAPIKIT_ECLOST;
    papi_set *set = self->sets;
    do {
        if (PK_UNLIKELY((running ? PAPI_read : PAPI_stop)(set->handle, set->values) != PAPI_OK)) {
            self->broken = set->counts_only;
            return PAPIKIT_ECLOST;
        }
        if (PK_UNLIKELY(!set->counts_only)) {
            report_component(self, set, readings);
            continue;
        }
        for (size_t i = 0; i < set->count; i++)
            readings[set->slots[i].counter].count = set->values[set->slots[i].position];
    } while (++set < self->sets + self->set_count);
    return PAPIKIT_OK;
}

int32_t pk_papi_read(pk_group *group, pk_reading *readings) {
    if (PK_UNLIKELY(!pk_papi_still_registered(&((papi_group *)group)->ticket)))
        return PAPIKIT_ECLOST;
    return papi_fetch(group, readings, true);
}

int32_t pk_papi_stop(pk_group *group, pk_reading *readings) {
    int32_t status = papi_fetch(group, readings, false);
    /* The registration is checked after stopping, so that the check is not counted. */
    return status || !pk_papi_still_registered(&((papi_group *)group)->ticket) ? PAPIKIT_ECLOST
                                                                               : PAPIKIT_OK;
}

static PK_COLD int32_t undo_start(papi_group *self, papi_set *failed, int status) {
    self->broken = status != PAPI_EISRUN && failed->counts_only;
    while (++failed < self->sets + self->set_count)
        PAPI_stop(failed->handle, NULL);
    return PAPIKIT_ECLOST;
}

int32_t pk_papi_start(pk_group *group, pk_reading *readings) {
    papi_group *self = (papi_group *)group;
    if (PK_UNLIKELY(!pk_papi_still_registered(&self->ticket)))
        return PAPIKIT_ECLOST;
    papi_set *set = self->sets + self->set_count;
    do {
        set--;
        for (size_t i = 0; i < set->count; i++)
            readings[set->slots[i].counter].count = 0;
        int status = PK_UNLIKELY(!set->counts_only) ? start_component(self, set, readings)
                                                    : PAPI_start(set->handle);
        if (PK_UNLIKELY(status != PAPI_OK))
            return undo_start(self, set, status);
    } while (set > self->sets);
    return PAPIKIT_OK;
}

static void papi_close(pk_group *group, bool inherited) {
    papi_group *self = (papi_group *)group;
    bool ours = !inherited && !self->broken;
    if (ours)
        pk_lock(PK_LOCK_LIBPAPI);
    for (size_t i = 0; i < self->set_count; i++) {
        /* If the program has put its own files on the set's descriptors, destroying the set would
         * close them. A trial start detects that, by failing harmlessly. */
        if (ours && pk_papi_still_registered(&self->ticket) &&
            !(self->sets[i].counts_only && PAPI_start(self->sets[i].handle) == PAPI_ESYS)) {
            PAPI_stop(self->sets[i].handle, NULL);
            destroy_handle(self->sets[i].handle);
        }
        free_set(&self->sets[i]);
    }
    if (ours)
        pk_unlock(PK_LOCK_LIBPAPI);
    free(self);
}

const pk_source *pk_papi_source(void) {
    static const pk_source source = {PAPIKIT_SOURCE_PAPI, papi_open,    pk_papi_start,
                                     pk_papi_read,        pk_papi_stop, papi_close};
    return &source;
}
