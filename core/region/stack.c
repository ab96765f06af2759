/* Beginning and ending regions. One set runs from the outermost region's start to its end, and
 * the regions inside it are differences of its readings. */
#include "aside.h"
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

static pk_reading *frame_marks(const pk_recorder *recorder, size_t depth) {
    return recorder->marks + 2 * depth * recorder->tree.width;
}

static int32_t start_counting(pk_recorder *recorder) {
    if (!recorder->tree.width)
        return PAPIKIT_OK;
    int32_t status = recorder->handle ? PAPIKIT_OK : pk_regions_open_set(&recorder->handle);
    if (status)
        return status;
    status = papikit_set_start(recorder->handle);
    if (status)
        return status;
    recorder->set = pk_set_if_running_here(recorder->handle);
    return PAPIKIT_OK;
}

static pk_region *innermost_region(const pk_recorder *recorder) {
    return recorder && recorder->depth ? recorder->frames[recorder->depth - 1].region : NULL;
}

/* Begins a call that will not be counted. Its loss is recorded when it ends. */
static PK_COLD int32_t refuse_call(const char *name, pk_cause cause, int32_t status) {
    unrecorded.refused = 1;
    unrecorded.cause = cause;
    unrecorded.hash = pk_region_hash(innermost_region(pk_recorder_here()), name ? name : "");
    pk_regions_mark_refused(true);
    pk_regions_complain(status);
    pk_watch_thread(); /* The thread may exit inside the call. */
    return status;
}

static PK_COLD void end_refused_call(bool finished) {
    unrecorded.refused--;
    pk_regions_refuse(innermost_region(pk_recorder_here()), unrecorded.hash,
                      (pk_loss){finished, unrecorded.cause});
    if (!unrecorded.refused)
        pk_regions_mark_refused(false);
}

static int32_t push_frame(pk_recorder *recorder, const char *name) {
    if (recorder->depth == PK_MAX_DEPTH)
        return refuse_call(
            name, PK_LOST_TOO_DEEP,
            pk_fail(PAPIKIT_ELIMIT, "regions more than %d deep were not counted", PK_MAX_DEPTH));
    pthread_mutex_lock(&recorder->lock);
    pk_region *region =
        pk_tree_region(&recorder->tree, innermost_region(recorder), name, PK_MAX_REGIONS);
    bool full = recorder->tree.count >= PK_MAX_REGIONS;
    if (region)
        region->open++;
    pthread_mutex_unlock(&recorder->lock);
    if (!region && full)
        return refuse_call(name, PK_LOST_TOO_MANY,
                           pk_fail(PAPIKIT_ELIMIT,
                                   "a thread had more than %d distinct regions, and the rest were "
                                   "not counted",
                                   PK_MAX_REGIONS));
    if (!region)
        return refuse_call(name, PK_LOST_NO_MEMORY, pk_out_of_memory());
    memset(frame_marks(recorder, recorder->depth), 0,
           2 * recorder->tree.width * sizeof(pk_reading));
    recorder->frames[recorder->depth++].region = region;
    return PAPIKIT_OK;
}

static int64_t start_clock(pk_recorder *recorder) {
    return recorder->frames[recorder->depth - 1].began_ns = papikit_real_ns();
}

static void journal_opening(pk_recorder *recorder, pk_aside aside) {
    pthread_mutex_lock(&recorder->lock);
    pk_journal_begun_call(&recorder->tree, innermost_region(recorder));
    pk_journal_parked_calls();
    pthread_mutex_unlock(&recorder->lock);
    pk_end_aside(aside);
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
    pk_recorder *recorder;
    int32_t status = pk_recorder_acquire(&recorder);
    if (PK_UNLIKELY(status))
        return refuse_call(name, pk_cause_of(status), status);
    status = push_frame(recorder, name);
    if (PK_UNLIKELY(status)) {
        pk_recorder_release(recorder);
        return status;
    }
    if (pk_journal_is_open())
        journal_opening(recorder, pk_begin_aside(NULL));
    start_clock(recorder);
    status = start_counting(recorder);
    return PK_UNLIKELY(status) ? pk_regions_complain(status) : PAPIKIT_OK;
}

static int32_t mark_start(pk_recorder *recorder, pk_set *set) {
    if (PK_UNLIKELY(pk_meter_read(set->thread, set)))
        return pk_regions_complain(pk_fail_lost());
    pk_reading *start = frame_marks(recorder, recorder->depth - 1);
    for (size_t i = 0; i < set->count; i++)
        start[i] = set->members[i].counted;
    return PAPIKIT_OK;
}

/* The journal is written after the reading if a fault there can be taken out, and else before. */
static int32_t begin_nested(pk_recorder *recorder, const char *name) {
    int32_t status = push_frame(recorder, name);
    if (PK_UNLIKELY(status))
        return status;
    pk_set *set = recorder->set;
    bool journals_after = pk_journal_is_open() && pk_correctable_counters(set);
    if (pk_journal_is_open() && !journals_after)
        journal_opening(recorder, (pk_aside){0});
    if (!journals_after)
        start_clock(recorder);
    if (set)
        status = mark_start(recorder, set);
    if (journals_after)
        journal_opening(recorder, (pk_aside){set->list, start_clock(recorder)});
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
    pk_recorder *recorder = pk_recorder_here();
    return recorder && recorder->depth ? begin_nested(recorder, name) : begin_outermost(name);
}

int32_t papikit_region_begin(const char *name) {
    return regions_are_off() ? PAPIKIT_OK : begin_region(name);
}

static void label_waited_call(pk_tally *call, size_t width) {
    for (pk_tally *tally = call; tally < call + width; tally++) {
        if (tally->origin.level || tally->origin.quality == PAPIKIT_QUALITY_NOT_COUNTED)
            continue;
        tally->origin.quality = PAPIKIT_QUALITY_ESTIMATED;
        tally->origin.reason = "its task may have waited, and it then includes the work of other "
                               "tasks: see \"Tasks\" in the guide";
    }
}

/* Adds the call whose frame was just popped to its region, and to its parent's inner sums. */
static bool add_call(pk_recorder *recorder, const pk_set *set, pk_region *region) {
    size_t width = recorder->tree.width;
    const pk_reading *start = frame_marks(recorder, recorder->depth), *inner = start + width;
    for (size_t i = 0; i < width; i++) {
        const pk_member *member = &set->members[i];
        pk_tally *tally = &recorder->call[i];
        *tally = (pk_tally){pk_origin_of(&member->counter), member->counted, member->counted};
        if (!member->counter.level) {
            tally->total = pk_minus(member->counted, start[i]);
            tally->self = pk_minus(tally->total, inner[i]);
        }
    }
    if (PK_UNLIKELY(recorder->call_waited))
        label_waited_call(recorder->call, width);
    if (PK_UNLIKELY(!pk_region_add(&recorder->tree, region, recorder->call)))
        return false;
    if (!recorder->depth)
        return true;
    pk_reading *siblings = frame_marks(recorder, recorder->depth - 1) + width;
    for (size_t i = 0; i < width; i++)
        siblings[i] = pk_plus(siblings[i], recorder->call[i].total);
    return true;
}

/* The counter list that goes on counting for this thread when the innermost region ends, if it can
 * be corrected for the journal's write. */
static pk_counter_list *counters_after_end(const pk_recorder *recorder) {
    pk_counter_list *list = pk_journal_is_open() ? pk_correctable_counters(recorder->set) : NULL;
    if (!list || recorder->depth > 1)
        return list;
    const pk_thread *thread = recorder->set->thread;
    return list == thread->meter && thread->meter_users > 1 ? list : NULL;
}

static PK_COLD void journal_lost_processes(void) {
    pk_lock(PK_LOCK_REGIONS);
    pk_journal_losses();
    pk_unlock(PK_LOCK_REGIONS);
}

/* Closes the innermost region. With a `cause`, its call is discarded. */
static int32_t pop_frame(pk_recorder *recorder, bool finished, pk_cause cause) {
    pk_set *set = recorder->set;
    pk_counter_list *still_counting = counters_after_end(recorder);
    /* The frame stays until after the read, where the thread may be cancelled. */
    bool lost = set && (recorder->depth > 1 ? pk_meter_read : pk_meter_stop)(set->thread, set);
    const struct pk_frame *frame = &recorder->frames[--recorder->depth];
    bool never_started = !set && recorder->tree.width;
    if (PK_UNLIKELY(lost || never_started) && !cause)
        cause = PK_LOST_COUNTERS;
    int64_t now_ns = papikit_real_ns(), elapsed_ns = now_ns - frame->began_ns;

    pk_region *region = frame->region;
    pthread_mutex_lock(&recorder->lock);
    if (!cause && set && !add_call(recorder, set, region))
        cause = PK_LOST_NO_MEMORY;
    if (PK_UNLIKELY(cause)) {
        pk_loss_add(&region->discarded, (pk_loss){1, cause});
    } else {
        region->calls += finished;
        region->elapsed_ns += elapsed_ns;
    }
    region->open--;
    pk_journal_parked_calls();
    pk_journal_region(&recorder->tree, region);
    recorder->in_use -= !recorder->depth;
    pthread_mutex_unlock(&recorder->lock);
    pk_end_aside((pk_aside){lost ? NULL : still_counting, now_ns});

    if (set && !recorder->depth) {
        bool may_lose_processes = set->target.scope == PAPIKIT_SCOPE_PROCESS;
        pk_set_hand_back(set);
        recorder->set = NULL;
        if (PK_UNLIKELY(may_lose_processes) && pk_journal_is_open())
            journal_lost_processes();
    }
    return PK_UNLIKELY(lost) ? pk_regions_complain(pk_fail_lost()) : PAPIKIT_OK;
}

/* Overlapping regions have each counted part of the other, so none of them can be kept. */
static PK_COLD int32_t end_out_of_order(pk_recorder *recorder, const char *name) {
    size_t depth = recorder ? recorder->depth : 0;
    while (depth && strcmp(recorder->frames[depth - 1].region->name, name) != 0)
        depth--;
    if (!depth && unrecorded.inherited && !(recorder && recorder->depth)) {
        unrecorded.inherited--;
        return PAPIKIT_OK;
    }
    if (!depth)
        return pk_regions_complain(pk_fail(PAPIKIT_EORDER,
                                           "region \"%s\" ended out of order: it was not open on "
                                           "this thread",
                                           pk_shown(name).text));
    pk_excerpt inner = pk_shown(recorder->frames[recorder->depth - 1].region->name);
    pk_excerpt outer = pk_shown(name);
    while (recorder->depth >= depth)
        pop_frame(recorder, true, PK_LOST_OUT_OF_ORDER);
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
    pk_recorder *recorder = pk_recorder_here();
    name = name ? name : "";
    if (PK_UNLIKELY(!recorder || !recorder->depth ||
                    strcmp(recorder->frames[recorder->depth - 1].region->name, name) != 0))
        return end_out_of_order(recorder, name);
    return pop_frame(recorder, finished, cause);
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
    pk_recorder *recorder = pk_recorder_here();
    /* A wider scope is meant to count other tasks. */
    if (!recorder || !recorder->set || recorder->set->target.scope != PAPIKIT_SCOPE_THREAD)
        return papikit_region_end(name);
    recorder->call_waited = true;
    int32_t status = papikit_region_end(name);
    recorder->call_waited = false;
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
    const pk_recorder *recorder = pk_recorder_here();
    return unrecorded.refused + (recorder ? recorder->depth : 0);
}

const char *papikit_region_name(void) {
    if (pk_leader())
        return pk_leader()->name();
    const pk_recorder *recorder = pk_recorder_here();
    if (unrecorded.refused || !recorder || !recorder->depth)
        return "";
    return recorder->frames[recorder->depth - 1].region->name;
}

static void regions_thread_exits(void) {
    while (unrecorded.refused)
        end_refused_call(true);
    pk_recorder *recorder = pk_recorder_here();
    if (!recorder)
        return;
    if (recorder->depth)
        pk_regions_complain(pk_fail(PAPIKIT_EORDER,
                                    "a thread exited inside region \"%s\": that call was discarded",
                                    pk_shown(recorder->frames[0].region->name).text));
    while (recorder->depth)
        pop_frame(recorder, true, PK_LOST_THREAD_EXITED);
    pk_recorder_retire(recorder);
}

static void regions_forked(void) {
    if (pk_leader())
        return;
    unrecorded.inherited += papikit_region_depth();
    unrecorded.refused = 0;
    pk_forget_parked_calls();
    pk_recorders_forked();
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
