/* Beginning and ending regions. One set runs from the outermost region's start to its end, and
 * the regions inside it are differences of its readings. */
#include "../base/large_stack.h"
#include "exclusion.h"
#include "journal/journal.h"
#include "outputs.h"
#include "regions.h"

#include <stdlib.h>
#include <string.h>

/* Regions that were begun and are not on the stack, whose ends are still to come. */
static _Thread_local struct {
    size_t refused;   /* past a limit: always the innermost ones */
    pk_cause cause;   /* why the outermost of those was refused */
    uint64_t hash;    /* of the region that it would have had */
    size_t inherited; /* open at a fork: always the outermost ones */
} unrecorded;

static _Atomic enum { SWITCH_UNREAD, SWITCH_OFF, SWITCH_ON } regions_switch;

static PK_COLD bool read_switch(void) {
    const char *text = getenv("PAPIKIT_REGIONS");
    pk_span word = pk_trim(text ? text : "", text ? strlen(text) : 0);
    bool off = pk_span_is(word, "off") || pk_span_is(word, "0") || pk_span_is(word, "no") ||
               pk_span_is(word, "false");
    regions_switch = off ? SWITCH_OFF : SWITCH_ON;
    return !off;
}

PK_INLINE bool regions_are_off(void) {
    return atomic_load_explicit(&regions_switch, memory_order_relaxed) == SWITCH_OFF;
}

PK_INLINE bool regions_are_on(void) {
    return regions_switch == SWITCH_ON || read_switch();
}

static pk_reading *frame_marks(const pk_region_thread *thread, size_t depth) {
    return thread->marks + 2 * depth * thread->tree.width;
}

static int32_t start_counting(pk_region_thread *thread) {
    if (!thread->tree.width)
        return PAPIKIT_OK;
    int32_t status = thread->handle ? PAPIKIT_OK : pk_regions_open_set(&thread->handle);
    if (status)
        return status;
    status = papikit_set_start(thread->handle);
    if (status)
        return status;
    thread->set = pk_set_if_running_here(thread->handle);
    return PAPIKIT_OK;
}

static pk_region *innermost_region(const pk_region_thread *thread) {
    return thread && thread->depth ? thread->frames[thread->depth - 1].region : NULL;
}

/* Begins a call that will not be counted. Its loss is recorded when it ends. */
static PK_COLD int32_t refuse_call(const char *name, pk_cause cause, int32_t status) {
    unrecorded.refused = 1;
    unrecorded.cause = cause;
    unrecorded.hash = pk_region_hash(innermost_region(pk_region_thread_here()), name ? name : "");
    pk_regions_mark_refused(true);
    pk_regions_complain(status);
    pk_watch_thread(); /* The thread may exit inside the call. */
    return status;
}

static PK_COLD void end_refused_call(bool finished) {
    unrecorded.refused--;
    pk_regions_refuse(innermost_region(pk_region_thread_here()), unrecorded.hash,
                      (pk_loss){finished, unrecorded.cause});
    if (!unrecorded.refused)
        pk_regions_mark_refused(false);
}

static int32_t push_frame(pk_region_thread *thread, const char *name) {
    if (thread->depth == PK_MAX_DEPTH)
        return refuse_call(
            name, PK_LOST_TOO_DEEP,
            pk_fail(PAPIKIT_ELIMIT, "regions more than %d deep were not counted", PK_MAX_DEPTH));
    pthread_mutex_lock(&thread->lock);
    pk_region *region =
        pk_tree_region(&thread->tree, innermost_region(thread), name, PK_MAX_REGIONS);
    bool full = thread->tree.count >= PK_MAX_REGIONS;
    if (region)
        region->open++;
    pthread_mutex_unlock(&thread->lock);
    if (!region && full)
        return refuse_call(name, PK_LOST_TOO_MANY,
                           pk_fail(PAPIKIT_ELIMIT,
                                   "a thread had more than %d distinct regions, and the rest were "
                                   "not counted",
                                   PK_MAX_REGIONS));
    if (!region)
        return refuse_call(name, PK_LOST_NO_MEMORY, pk_out_of_memory());
    memset(frame_marks(thread, thread->depth), 0, 2 * thread->tree.width * sizeof(pk_reading));
    thread->frames[thread->depth++].region = region;
    return PAPIKIT_OK;
}

static int64_t start_clock(pk_region_thread *thread) {
    return thread->frames[thread->depth - 1].began_ns = papikit_real_ns();
}

static void journal_opening(pk_region_thread *thread, pk_exclusion exclusion) {
    pthread_mutex_lock(&thread->lock);
    pk_journal_begun_call(&thread->tree, innermost_region(thread));
    pk_journal_parked_calls();
    pthread_mutex_unlock(&thread->lock);
    pk_end_exclusion(exclusion);
}

static int32_t check_name(const char *name) {
    if (!name || !*name)
        return pk_fail(PAPIKIT_EINVAL, "a region with no name was not counted");
    if (strnlen(name, PK_MAX_REGION_NAME + 1) > PK_MAX_REGION_NAME)
        return pk_fail(PAPIKIT_ELIMIT, "a region was not counted: its name is over %d bytes",
                       PK_MAX_REGION_NAME);
    return PAPIKIT_OK;
}

static int32_t begin_outermost(const char *name) {
    pk_region_thread *thread;
    int32_t status = pk_region_thread_acquire(&thread);
    if (PK_UNLIKELY(status))
        return refuse_call(name, pk_cause_of(status), status);
    status = push_frame(thread, name);
    if (PK_UNLIKELY(status)) {
        pk_region_thread_release(thread);
        return status;
    }
    if (pk_journal_is_open())
        journal_opening(thread, pk_begin_exclusion(NULL));
    start_clock(thread);
    status = start_counting(thread);
    return PK_UNLIKELY(status) ? pk_regions_complain(status) : PAPIKIT_OK;
}

static int32_t mark_start(pk_region_thread *thread, pk_set *set) {
    if (PK_UNLIKELY(pk_meter_read(set->thread, set)))
        return pk_regions_complain(pk_fail_lost());
    pk_reading *start = frame_marks(thread, thread->depth - 1);
    for (size_t i = 0; i < set->count; i++)
        start[i] = set->members[i].counted;
    return PAPIKIT_OK;
}

/* The journal is written after the reading if a fault there can be taken out, and else before. */
static int32_t begin_nested(pk_region_thread *thread, const char *name) {
    int32_t status = push_frame(thread, name);
    if (PK_UNLIKELY(status))
        return status;
    pk_set *set = thread->set;
    bool journals_after = pk_journal_is_open() && pk_correctable_counters(set);
    if (pk_journal_is_open() && !journals_after)
        journal_opening(thread, (pk_exclusion){0});
    if (!journals_after)
        start_clock(thread);
    if (set)
        status = mark_start(thread, set);
    if (journals_after)
        journal_opening(thread, (pk_exclusion){set->list, start_clock(thread)});
    return status;
}

static PK_HOT __attribute__((noinline)) int32_t begin_region(const char *name) {
    if (!regions_are_on())
        return PAPIKIT_OK;
    if (pk_leader())
        return pk_relayed(pk_leader()->begin(name));
    if (PK_UNLIKELY(unrecorded.refused)) {
        unrecorded.refused++;
        return pk_fail(PAPIKIT_ELIMIT, "the region is inside one that is not being counted");
    }
    int32_t status = check_name(name);
    if (PK_UNLIKELY(status))
        return refuse_call(name, PK_LOST_BAD_NAME, status);
    pk_region_thread *thread = pk_region_thread_here();
    return thread && thread->depth ? begin_nested(thread, name) : begin_outermost(name);
}

int32_t papikit_region_begin(const char *name) {
    return regions_are_off() ? PAPIKIT_OK : begin_region(name);
}

static void label_waited_call(pk_accumulator *call, size_t width) {
    for (pk_accumulator *accumulator = call; accumulator < call + width; accumulator++) {
        if (accumulator->origin.level || accumulator->origin.quality == PAPIKIT_QUALITY_NOT_COUNTED)
            continue;
        accumulator->origin.quality = PAPIKIT_QUALITY_ESTIMATED;
        accumulator->origin.reason =
            "its task may have waited, and it then includes the work of other "
            "tasks: see \"Tasks\" in the guide";
    }
}

/* Adds the call whose frame was just popped to its region, and to its parent's inner sums. */
static bool add_call(pk_region_thread *thread, const pk_set *set, pk_region *region) {
    size_t width = thread->tree.width;
    const pk_reading *start = frame_marks(thread, thread->depth), *inner = start + width;
    for (size_t i = 0; i < width; i++) {
        const pk_member *member = &set->members[i];
        pk_accumulator *accumulator = &thread->call[i];
        *accumulator =
            (pk_accumulator){pk_origin_of(&member->counter), member->counted, member->counted};
        if (!member->counter.level) {
            accumulator->total = pk_minus(member->counted, start[i]);
            accumulator->self = pk_minus(accumulator->total, inner[i]);
        }
    }
    if (PK_UNLIKELY(thread->call_waited))
        label_waited_call(thread->call, width);
    if (PK_UNLIKELY(!pk_region_add(&thread->tree, region, thread->call)))
        return false;
    if (!thread->depth)
        return true;
    pk_reading *siblings = frame_marks(thread, thread->depth - 1) + width;
    for (size_t i = 0; i < width; i++)
        siblings[i] = pk_plus(siblings[i], thread->call[i].total);
    return true;
}

/* The counter list that goes on counting for this thread when the innermost region ends, if it can
 * be corrected for the journal's write. */
static pk_counter_list *counters_after_end(const pk_region_thread *thread) {
    pk_counter_list *list = pk_journal_is_open() ? pk_correctable_counters(thread->set) : NULL;
    if (!list || thread->depth > 1)
        return list;
    const pk_thread *counting = thread->set->thread;
    return list == counting->meter && counting->meter_users > 1 ? list : NULL;
}

static PK_COLD void journal_lost_processes(void) {
    pk_lock(PK_LOCK_REGIONS);
    pk_journal_losses();
    pk_unlock(PK_LOCK_REGIONS);
}

/* A process may be read while it runs, or be killed, so the notes on work outside the scope cannot
 * wait for its exit. They are renewed between outermost calls, in at most a thousandth of the time.
 */
enum { FIRST_RENEWAL_NS = 10000000, RENEWAL_COST_RATIO = 1000 };
static _Atomic int64_t next_renewal_ns;

static void journal_work_left_out(void) {
    PK_NEED_LARGE_STACK_VOID(journal_work_left_out);
    pk_lock(PK_LOCK_REGIONS);
    pk_journal_work_left_out();
    pk_unlock(PK_LOCK_REGIONS);
}

static PK_COLD void renew_notes(const pk_target *target, int64_t began_ns, int64_t now_ns) {
    /* Simulated counts must not depend on a clock, and a set that still runs would count this. */
    if (!next_renewal_ns)
        next_renewal_ns = pk_is_simulated(target) ? INT64_MAX : began_ns + FIRST_RENEWAL_NS;
    int64_t due_ns = next_renewal_ns;
    if (now_ns < due_ns || pk_this_thread()->running ||
        !atomic_compare_exchange_strong(&next_renewal_ns, &due_ns, INT64_MAX))
        return;
    int64_t before_ns = papikit_thread_cpu_ns();
    journal_work_left_out();
    next_renewal_ns = now_ns + (papikit_thread_cpu_ns() - before_ns) * RENEWAL_COST_RATIO;
}

/* Closes the innermost region. With a `cause`, its call is discarded. */
static int32_t pop_frame(pk_region_thread *thread, bool finished, pk_cause cause) {
    pk_set *set = thread->set;
    pk_counter_list *still_counting = counters_after_end(thread);
    /* The frame stays until after the read, where the thread may be cancelled. */
    bool lost = set && (thread->depth > 1 ? pk_meter_read : pk_meter_stop)(set->thread, set);
    const struct pk_frame *frame = &thread->frames[--thread->depth];
    bool never_started = !set && thread->tree.width;
    if (PK_UNLIKELY(lost || never_started) && !cause)
        cause = PK_LOST_COUNTERS;
    int64_t now_ns = papikit_real_ns(), elapsed_ns = now_ns - frame->began_ns;

    pk_region *region = frame->region;
    pthread_mutex_lock(&thread->lock);
    if (!cause && set && !add_call(thread, set, region))
        cause = PK_LOST_NO_MEMORY;
    if (PK_UNLIKELY(cause)) {
        pk_loss_add(&region->discarded, (pk_loss){1, cause});
    } else {
        region->calls += finished;
        region->elapsed_ns += elapsed_ns;
    }
    region->open--;
    region->last_end = (uint32_t)(now_ns >> PK_END_SHIFT);
    pk_journal_parked_calls();
    pk_journal_region(&thread->tree, region);
    thread->in_use -= !thread->depth;
    pthread_mutex_unlock(&thread->lock);
    pk_end_exclusion((pk_exclusion){lost ? NULL : still_counting, now_ns});

    if (set && !thread->depth) {
        pk_target target = set->target;
        pk_set_hand_back(set);
        thread->set = NULL;
        if (PK_UNLIKELY(target.scope == PAPIKIT_SCOPE_PROCESS) && pk_journal_is_open())
            journal_lost_processes();
        if (pk_journal_is_open() && PK_UNLIKELY(now_ns >= next_renewal_ns))
            renew_notes(&target, frame->began_ns, now_ns);
    }
    return PK_UNLIKELY(lost) ? pk_regions_complain(pk_fail_lost()) : PAPIKIT_OK;
}

/* Overlapping regions have each counted part of the other, so none of them can be kept. */
static PK_COLD int32_t end_out_of_order(pk_region_thread *thread, const char *name) {
    size_t depth = thread ? thread->depth : 0;
    while (depth && strcmp(thread->frames[depth - 1].region->name, name) != 0)
        depth--;
    if (!depth && unrecorded.inherited && !(thread && thread->depth)) {
        unrecorded.inherited--;
        return PAPIKIT_OK;
    }
    if (!depth)
        return pk_regions_complain(pk_fail(PAPIKIT_EORDER,
                                           "region \"%s\" ended out of order: it was not open on "
                                           "this thread",
                                           pk_shown(name).text));
    pk_excerpt inner = pk_shown(thread->frames[thread->depth - 1].region->name);
    pk_excerpt outer = pk_shown(name);
    while (thread->depth >= depth)
        pop_frame(thread, true, PK_LOST_OUT_OF_ORDER);
    return pk_regions_complain(pk_fail(PAPIKIT_EORDER,
                                       "region \"%s\" ended out of order, while \"%s\" was open "
                                       "inside it: those calls were discarded",
                                       outer.text, inner.text));
}

static PK_HOT __attribute__((noinline)) int32_t end_region(const char *name, bool finished,
                                                           pk_cause cause) {
    if (!regions_are_on())
        return PAPIKIT_OK;
    if (pk_leader())
        return pk_relayed(finished ? pk_leader()->end(name) : pk_leader()->pause(name));
    if (PK_UNLIKELY(unrecorded.refused)) {
        end_refused_call(finished);
        return PAPIKIT_OK;
    }
    pk_region_thread *thread = pk_region_thread_here();
    name = name ? name : "";
    if (PK_UNLIKELY(!thread || !thread->depth ||
                    strcmp(thread->frames[thread->depth - 1].region->name, name) != 0))
        return end_out_of_order(thread, name);
    return pop_frame(thread, finished, cause);
}

int32_t papikit_region_end(const char *name) {
    return regions_are_off() ? PAPIKIT_OK : end_region(name, true, PK_NOT_LOST);
}

int32_t papikit_region_pause(const char *name) {
    return regions_are_off() ? PAPIKIT_OK : end_region(name, false, PK_NOT_LOST);
}

int32_t pk_end_waited_call(const char *name) {
    if (pk_leader())
        return pk_relayed(pk_leader()->end_waited(name));
    pk_region_thread *thread = pk_region_thread_here();
    /* A wider scope is meant to count other tasks. */
    if (!thread || !thread->set || thread->set->target.scope != PAPIKIT_SCOPE_THREAD)
        return papikit_region_end(name);
    thread->call_waited = true;
    int32_t status = papikit_region_end(name);
    thread->call_waited = false;
    return status;
}

void pk_park_call(const char *name, int32_t switches_show) {
    if (pk_leader()) {
        pk_leader()->park(name, switches_show);
        return;
    }
    pk_count_parked_call();
    pk_label_region_sets(switches_show);
    papikit_region_pause(name);
    pk_unlabel_region_sets();
}

void pk_resume_call(const char *name) {
    if (pk_leader()) {
        pk_leader()->resume(name);
        return;
    }
    pk_count_resumed_call();
    papikit_region_begin(name);
}

int32_t papikit_region_discard(const char *name, const char *reason) {
    if (regions_are_off() || !regions_are_on())
        return PAPIKIT_OK;
    if (pk_leader())
        return pk_relayed(pk_leader()->discard(name, reason));
    pk_excerpt shown = pk_shown(name ? name : ""), why = pk_shown(reason ? reason : "");
    int32_t status = end_region(name, true, PK_LOST_DISCARDED);
    if (status)
        return status;
    pk_set_message("a call of region \"%s\" was discarded: %s", shown.text, why.text);
    return pk_regions_complain(PAPIKIT_OK);
}

uint64_t papikit_region_depth(void) {
    if (pk_leader())
        return pk_leader()->depth();
    const pk_region_thread *thread = pk_region_thread_here();
    return unrecorded.refused + (thread ? thread->depth : 0);
}

const char *papikit_region_name(void) {
    if (pk_leader())
        return pk_leader()->name();
    const pk_region_thread *thread = pk_region_thread_here();
    if (unrecorded.refused || !thread || !thread->depth)
        return "";
    return thread->frames[thread->depth - 1].region->name;
}

static void regions_thread_exits(void) {
    while (unrecorded.refused)
        end_refused_call(true);
    pk_region_thread *thread = pk_region_thread_here();
    if (!thread)
        return;
    if (thread->depth)
        pk_regions_complain(pk_fail(PAPIKIT_EORDER,
                                    "a thread exited inside region \"%s\": that call was discarded",
                                    pk_shown(thread->frames[0].region->name).text));
    while (thread->depth)
        pop_frame(thread, true, PK_LOST_THREAD_EXITED);
    pk_region_thread_retire(thread);
}

static void regions_forked(void) {
    if (pk_leader())
        return;
    unrecorded.inherited += papikit_region_depth();
    unrecorded.refused = 0;
    next_renewal_ns = 0;
    pk_forget_parked_calls();
    pk_region_threads_forked();
}

PK_AT_LOAD void register_region_handlers(void) {
    pk_register_handlers(PK_PART_REGIONS, (pk_handlers){.thread_exits = regions_thread_exits,
                                                        .forked = regions_forked});
    pk_register_hot_code((uintptr_t)papikit_region_end);
    pk_register_hot_code((uintptr_t)end_region);
    pk_register_hot_code((uintptr_t)papikit_region_begin);
    pk_register_hot_code((uintptr_t)begin_region);
    pk_register_hot_code((uintptr_t)pk_park_call);
    pk_register_hot_code((uintptr_t)pk_end_waited_call);
    pk_register_hot_code((uintptr_t)pk_leave_out_since_reading);
}
