/* Counting: names, lists of open counters, sets, and each thread's meter. */
#ifndef PK_COUNT_H
#define PK_COUNT_H

#include "../base/lifecycle.h"
#include "../simulator/protocol.h"
#include "../source/papi/catalog.h"
#include "out_of_scope.h"

#include <stdatomic.h>

/* ---- Names ---- */

PK_INTERNAL int32_t pk_resolve_event(pk_span spelling, const pk_event **event);

/* ---- Diagnosis ---- */

/* Fails for an event that cannot be shared out among functions. */
PK_INTERNAL int32_t pk_check_profiled_event(const pk_event *event);

/* Gives a counter that every source refused its status and its reason. */
PK_INTERNAL void pk_diagnose(pk_counter *counter, const pk_target *target,
                             const pk_kernel_probe *probe);

/* The name of the nearest event that counts here, for a preset that does not; or NULL. */
PK_INTERNAL const char *pk_nearest_counting(const pk_event *missing);

/* Fails with a refused counter's status and a message. */
PK_INTERNAL int32_t pk_fail_counter(const pk_counter *counter);

/* Whether the refusal is about the event on this machine, rather than a shortage or a mistake. */
static inline bool pk_is_unavailable(int32_t status) {
    return status == PAPIKIT_ENOCNTR || status == PAPIKIT_EPERM || status == PAPIKIT_ENOSUPP;
}

/* Whether a set that asked to skip what cannot count does so after this refusal. */
static inline bool pk_is_skippable(int32_t status) {
    return pk_is_unavailable(status) || (status == PAPIKIT_EMFILE && pk_keeps_descriptor_reserve());
}

/* ---- Stolen time ---- */

PK_INTERNAL void pk_watch_stolen_time(const pk_counter *opened);
PK_INTERNAL void pk_note_stolen_time(papikit_result *whole); /* once it has its values */

/* ---- Counter lists: counters that are open together, across the sources ---- */

enum { PK_SOURCES = 6 };

/* The sources that PAPIKIT_SOURCES allows, in order. */
typedef struct pk_route {
    size_t count;
    const pk_source *sources[PK_SOURCES];
    bool restricted;
} pk_route;

PK_INTERNAL int32_t pk_read_route(pk_route *route);
PK_INTERNAL bool pk_route_has(const pk_route *route, int32_t source);

typedef struct pk_counter_list {
    size_t group_count;
    pk_group *groups[PK_SOURCES]; /* the most precise source first, so that it is started last and
                                     read first */
    pk_reading *readings;         /* as of the latest read or stop */
    pk_reading *origin;           /* as of the latest start */
    size_t count, granted, descriptors;
    bool simulated;
    bool by_kind;    /* some counter is */
    bool is_starved; /* for want of descriptors, a counter is refused or comes from rusage */
    pk_counter counters[];
} pk_counter_list;

/* A list with no groups, and room for `count` counters. NULL if out of memory. */
PK_INTERNAL pk_counter_list *pk_counter_list_allocate(size_t count);

/* Opens what it can. Each counter is either granted or diagnosed. */
PK_INTERNAL int32_t pk_counter_list_open(const pk_target *target, const pk_counter *requests,
                                         size_t count, pk_counter_list **opened);
PK_INTERNAL PK_COLD void pk_counter_list_close(pk_counter_list *list, bool inherited);

/* NULL if the list, which may be NULL, has no group of that source. */
static inline pk_group *pk_group_in(const pk_counter_list *list, int32_t source) {
    for (size_t i = 0; list && i < list->group_count; i++)
        if (list->groups[i]->source->id == source)
            return list->groups[i];
    return NULL;
}

static inline pk_group *pk_perf_group_in(const pk_counter_list *list) {
    return pk_group_in(list, PAPIKIT_SOURCE_PERF);
}

/* Whether to close the list once it is idle, to free descriptors or to try for more. */
PK_INLINE bool pk_counter_list_is_unfit_to_keep(const pk_counter_list *list) {
    return list->is_starved || pk_descriptors_are_scarce();
}

/* After a failure of one of these three, the list can only be closed. */
PK_INLINE int32_t pk_counter_list_start(pk_counter_list *list) {
    for (size_t i = list->group_count; i-- > 0;)
        if (PK_UNLIKELY(PK_CALL(start, list->groups[i], list->origin)))
            return PAPIKIT_ECLOST;
    return PAPIKIT_OK;
}

PK_INLINE int32_t pk_counter_list_read(pk_counter_list *list) {
    for (size_t i = 0; i < list->group_count; i++)
        if (PK_UNLIKELY(PK_CALL(read, list->groups[i], list->readings)))
            return PAPIKIT_ECLOST;
    return PAPIKIT_OK;
}

PK_INLINE int32_t pk_counter_list_stop(pk_counter_list *list) {
    for (size_t i = 0; i < list->group_count; i++)
        if (PK_UNLIKELY(PK_CALL(stop, list->groups[i], list->readings)))
            return PAPIKIT_ECLOST;
    return PAPIKIT_OK;
}

/* ---- From readings to counts ---- */

/* These wrap around, since a level or a hostile journal can hold any bits. */
PK_INLINE pk_reading pk_minus(pk_reading a, pk_reading b) {
    return (pk_reading){(int64_t)((uint64_t)a.count - (uint64_t)b.count), a.enabled - b.enabled,
                        a.running - b.running};
}

PK_INLINE int64_t pk_wrapping_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

PK_INLINE pk_reading pk_plus(pk_reading a, pk_reading b) {
    return (pk_reading){pk_wrapping_sum(a.count, b.count), pk_wrapping_sum(a.enabled, b.enabled),
                        pk_wrapping_sum(a.running, b.running)};
}

/* The count over an interval, scaled up if the event was counted for only part of it. */
PK_INLINE int64_t pk_count_of(const pk_counter *counter, const pk_reading *interval) {
    if (PK_UNLIKELY(counter->quality == PAPIKIT_QUALITY_NOT_COUNTED))
        return PAPIKIT_NOT_COUNTED;
    if (!PK_UNLIKELY(interval->running < interval->enabled))
        return interval->count;
    if (interval->running <= 0)
        return PAPIKIT_NOT_COUNTED;
    double scaled = (double)interval->count * (double)interval->enabled / (double)interval->running;
    return scaled > -0x1p63 && scaled < 0x1p63 ? (int64_t)scaled : PAPIKIT_NOT_COUNTED;
}

PK_INTERNAL papikit_value pk_value_of(const pk_counter *counter, const pk_reading *interval);

/* ---- Sets ---- */

/* An event in a set. While the set runs, its count is the list's reading less `base`. */
typedef struct pk_member {
    pk_counter counter; /* refused, if the event is being skipped */
    int32_t slot;       /* in the counter list; -1 if it is being skipped */
    pk_reading base, counted;
    int64_t gc, gc_began;
    bool switched;       /* task switches made `counter` estimated, though the list's is exact */
    pk_parts parts;      /* of a `by_kind` counter */
    pk_parts parts_seen; /* the list's totals, when `parts` was last updated */
} pk_member;

/* Flags for the core's own sets, beside papikit_flag. */
enum {
    PK_SET_PRIVATE = 1 << 16,     /* papikit_shutdown() leaves it alone */
    PK_SET_PREFERS_PERF = 1 << 17 /* leaves libpapi's one running set to the program */
};

/* The core's own sets in the scope `process` are those of regions, which start too often to open
 * counters each time. */
static inline bool pk_uses_process_meter(uint32_t flags, int32_t scope) {
    return flags & PK_SET_PRIVATE && scope == PAPIKIT_SCOPE_PROCESS;
}

/* A set's owner is one of these, or the pk_self() of the thread that it runs on. An orphan is a
 * set that was destroyed while it ran on another thread, which frees it later. */
enum { PK_STOPPED = 0, PK_BUSY = 2, PK_FORKED = 4, PK_ORPHANED = 1 /* or'ed into an address */ };

/* Only a set's owner touches anything past `owner`. */
typedef struct pk_set {
    _Atomic papikit_set handle;
    atomic_bool is_private; /* see PK_SET_PRIVATE */
    _Atomic uintptr_t owner;
    struct pk_thread *thread; /* while it runs */
    size_t count, capacity;
    pk_member *members;
    pk_counter_list *list; /* while it runs: the meter, or its own. NULL if it was lost */
    bool at_origin;        /* the members' bases have yet to be copied from the list's `origin` */
    bool lost, in_gc;
    bool was_starved; /* an event was refused for want of descriptors when it was added */
    bool away;        /* its thread is running another green thread, so its counts are frozen */
    uint64_t task, short_turns;
    uint32_t flags;
    int32_t domain;
    pk_target target;
    int64_t began_ns, elapsed_ns;
    /* Other threads' collections, as pk_collections_elsewhere() gave them at its start and stop */
    uint64_t collections_began, collections_ended;
    const char *note;       /* why default events are missing, or NULL */
    pk_losses losses;       /* as of its stop: see pk_set_losses */
    pk_out_of_scope *watch; /* while it runs in a scope wider than the thread */
    bool watches_threads;   /* or else it compares the threads' work with `work_began` */
    pk_thread_work work_began;
    pk_left_out left_out;
    struct pk_set *previous, *next; /* among its thread's running sets, or the free ones */
    papikit_set last_handle;
} pk_set;

/* The members that a list of names and some options gave, kept to open the same set quickly. */
typedef struct pk_cached_set {
    char *events;
    papikit_options options;
    pk_member *members;
    size_t count;
    const char *note;
} pk_cached_set;

typedef struct pk_thread {
    pk_counter_list *meter;
    size_t meter_users; /* the meter runs while this is above zero */
    pk_set *running;
    bool warm; /* the meter's code and data have been touched since it was built, or a fork */
    unsigned forks_seen, gc_depth;
    uint64_t collections;
    int64_t gc_began_at, collected; /* simulated instructions, while any thread wants them */
    void *recording_without_gc;     /* a sim_recording that pauses for collections, or NULL */
    uint64_t task;
    pk_thread_work work; /* as of `work_read_ns` */
    int64_t work_read_ns;
    uint64_t brief_blocks; /* since the last long one */
    size_t next_cached;
    pk_cached_set set_cache[8];
} pk_thread;

PK_INTERNAL pk_thread *pk_this_thread(void);

/* The thread pointer, which identifies a live thread. Reading it takes one instruction, where
 * finding thread-local storage from a shared library takes a call. */
PK_INLINE uintptr_t pk_self(void) {
    uintptr_t pointer;
#if defined(__x86_64__)
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}

/* The files below are in order: each calls only those above it. */

/* warm.c. Register a function that runs inside measurements from a PK_AT_LOAD function. */
PK_INTERNAL void pk_register_hot_code(uintptr_t function);
PK_INTERNAL PK_COLD void pk_touch_own_pages(void);

/* options.c */
PK_INTERNAL int32_t pk_read_options(const papikit_options *given, papikit_options *options);
PK_INTERNAL pk_target pk_target_of(const papikit_options *options);
PK_INTERNAL pk_counter pk_request(const pk_event *event, int32_t domain);
PK_INTERNAL const char *pk_chosen_events(const char *events); /* NULL for the defaults */

/* core_parts.c. Marking makes the set's parts count from its list's latest readings. */
PK_INTERNAL PK_COLD void pk_mark_parts(pk_set *set);
PK_INTERNAL PK_COLD void pk_take_parts(const pk_set *set, pk_member *member);

/* Gives a value of the node each kind of core's part of its count, in these proportions. */
struct pk_value;
PK_INTERNAL void pk_split_value(papikit_result *node, struct pk_value *value, pk_parts parts);

/* values.c */
PK_INTERNAL void pk_set_zero(pk_set *set);
PK_INTERNAL papikit_value pk_set_value(const pk_set *set, size_t index);
PK_INTERNAL int64_t pk_set_elapsed(const pk_set *set);

/* set_cache.c */
PK_INTERNAL const pk_cached_set *pk_find_cached_set(const pk_thread *thread, const char *events,
                                                    const papikit_options *options);
PK_INTERNAL void pk_cache_set(pk_thread *thread, const char *events, const papikit_options *options,
                              const pk_set *set);
PK_INTERNAL void pk_clear_set_cache(pk_thread *thread);

/* handles.c. A claimed set is the caller's alone until it is released. */
PK_INTERNAL int32_t pk_set_allocate(bool is_private, pk_set **set);
PK_INTERNAL pk_set *pk_set_if_running_here(papikit_set handle);
PK_INTERNAL int32_t pk_set_claim(papikit_set handle, pk_set **set); /* stopped, or running here */
PK_INTERNAL void pk_set_release(pk_set *set);
PK_INTERNAL void pk_set_hand_back(pk_set *set); /* once it has stopped */
PK_INTERNAL bool pk_orphans_exist(void);
PK_INTERNAL void pk_each_public_set(int32_t (*visit)(papikit_set handle));
PK_INTERNAL void pk_handles_forked(void);

/* Invalidates the handle, and frees the set if it is stopped. A running set becomes an orphan,
 * which is freed when its thread hands it back; `running_here` gets it if that thread is the
 * caller. */
PK_INTERNAL int32_t pk_set_revoke(papikit_set handle, pk_set **running_here);

static inline bool pk_set_is_running(const pk_set *claimed) {
    return atomic_load_explicit(&claimed->owner, memory_order_relaxed) != PK_BUSY;
}

/* losses.c. A set's losses are those since its start, even if it was reset. */
PK_INTERNAL PK_COLD pk_losses pk_set_losses(const pk_set *set);
PK_INTERNAL PK_COLD sim_troubles pk_set_troubles(const pk_set *set);       /* in its latest run */
PK_INTERNAL pk_losses pk_counter_list_losses(const pk_counter_list *list); /* takes NULL too */

/* Records them in a whole result that has its values. */
PK_INTERNAL void pk_add_losses(papikit_result *whole, pk_losses losses);

/* A running set that is not being read should be drained whenever the descriptor, which may be -1,
 * is readable. Only the commands do this. */
PK_INTERNAL __attribute__((unused)) int pk_set_drain_descriptor(const pk_set *set);
PK_INTERNAL __attribute__((unused)) void pk_set_drain(const pk_set *set);

/* out_of_scope_sets.c. All of it runs outside the set's own counts. */
PK_INTERNAL PK_COLD void pk_read_work_of_threads(pk_thread *thread, bool simulated);
PK_INTERNAL void pk_mark_work_of_threads(pk_thread *thread, pk_set *set);
PK_INTERNAL void pk_watch_beyond_own_list(pk_thread *thread, pk_set *set, bool simulated);
PK_INTERNAL void pk_update_left_out(pk_set *set, int64_t elapsed_ns);
PK_INTERNAL void pk_restart_left_out(pk_set *set);
PK_INTERNAL void pk_end_watch_of_set(pk_set *set);

/* While there has been no other thread, the reading from when the meter was built still holds. */
PK_INLINE void pk_watch_other_threads(pk_thread *thread, pk_set *set, bool simulated) {
    set->left_out = (pk_left_out){.is_simulated = simulated};
    /* Asking the simulator would add hundreds of instructions to an enclosing set. */
    set->watches_threads = !(set->flags & PK_SET_PRIVATE) && !(simulated && thread->running);
    set->work_began = thread->work;
    if (PK_UNLIKELY(!pk_is_single_threaded()) && set->watches_threads)
        pk_mark_work_of_threads(thread, set);
}

/* process_meter.c. Like pk_counter_list_open(), but the list is a view of counters that
 * stay open. */
PK_INTERNAL int32_t pk_view_process_meter(const pk_target *target, const pk_counter *requests,
                                          size_t count, pk_counter_list **opened);

/* Answers the requests, if they are just what the meter has open. */
PK_INTERNAL bool pk_ask_process_meter(const pk_target *target, pk_counter *counters, size_t count);
PK_INTERNAL void pk_close_process_meter(void);       /* unless it is in use */
PK_INTERNAL pk_losses pk_process_meter_losses(void); /* since it opened */
PK_INTERNAL void pk_process_meter_forked(void);

/* meter.c. Only `try` and `start` set a message. */
PK_INTERNAL int32_t pk_meter_try(pk_thread *thread, const pk_target *target, pk_counter *counters,
                                 size_t count);
PK_INTERNAL int32_t pk_meter_start(pk_thread *thread, pk_set *set);
PK_INTERNAL int32_t pk_meter_read(pk_thread *thread, pk_set *set);
PK_INTERNAL int32_t pk_meter_stop(pk_thread *thread, pk_set *set);
PK_INTERNAL void pk_meter_close_if_idle(pk_thread *thread);
PK_INTERNAL void pk_meter_forked(pk_thread *thread);
PK_INTERNAL int32_t pk_fail_lost(void);

/* cleanup.c. Stops and frees the thread's sets that other threads have destroyed. */
PK_INTERNAL void pk_reap_orphans(pk_thread *thread);

/* runtime_hooks.c. A switch adds microseconds to a task's counts, which matters once it has had
 * this many turns that were this short. */
enum { PK_SHORT_TURN_NS = 100000, PK_MANY_SHORT_TURNS = 10 };

/* How many collections the other threads have run. Those are in no share of this thread's sets. */
PK_INTERNAL uint64_t pk_collections_elsewhere(const pk_thread *thread);

/* Under the simulator, between a call with true and one with false, each thread's collections are
 * counted. The second function gives the running total of all but the calling thread's. */
PK_INTERNAL void pk_count_collections_elsewhere(bool is_wanted);
PK_INTERNAL int64_t pk_instructions_collecting_elsewhere(void);

PK_INTERNAL uint64_t pk_unsplit_collections(const pk_set *claimed);
PK_INTERNAL void pk_note_unsplit_collections(papikit_result *whole, uint64_t collections);

/* The running sets that were started during a task's turns. Resuming returns the
 * task that was current, and the other two make that `outer` task current again. Suspending returns
 * whether there are any. */
PK_INTERNAL uint64_t pk_resume_sets_of(uint64_t task);
PK_INTERNAL bool pk_suspend_sets_of(uint64_t task, uint64_t outer, bool short_turn);
PK_INTERNAL void pk_hand_over_sets(uint64_t task, uint64_t outer);

/* Between these two, the regions that this thread pauses are labelled with what that costs them. */
PK_INTERNAL void pk_label_region_sets(bool switches_show);
PK_INTERNAL void pk_unlabel_region_sets(void);

/* membership.c */
PK_INTERNAL int32_t pk_set_open(const char *events, const papikit_options *checked,
                                papikit_set *handle);

#endif
