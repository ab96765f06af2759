/* Beginning and ending regions. One set runs from the outermost region's start to its end, and
 * the regions inside it are differences of its readings. */
#include "regions.h"

#include <stdlib.h>
#include <string.h>

/* Regions that were begun and are not on the stack, whose ends are still to come. */
static _Thread_local struct {
    size_t refused;   /* past a limit: always the innermost ones */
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

static int32_t push_frame(pk_recorder *recorder, const char *name) {
    if (recorder->depth == PK_MAX_DEPTH)
        return pk_fail(PAPIKIT_ELIMIT, "regions more than %d deep were not counted", PK_MAX_DEPTH);
    pk_region *parent = recorder->depth ? recorder->frames[recorder->depth - 1].region : NULL;
    pthread_mutex_lock(&recorder->lock);
    pk_region *region = pk_tree_region(&recorder->tree, parent, name, PK_MAX_REGIONS);
    bool full = recorder->tree.count >= PK_MAX_REGIONS;
    if (region)
        region->open = true;
    pthread_mutex_unlock(&recorder->lock);
    if (!region)
        return full ? pk_fail(PAPIKIT_ELIMIT,
                              "a thread had more than %d distinct regions, and the "
                              "rest were not counted",
                              PK_MAX_REGIONS)
                    : pk_out_of_memory();
    memset(frame_marks(recorder, recorder->depth), 0,
           2 * recorder->tree.width * sizeof(pk_reading));
    recorder->frames[recorder->depth++] = (struct pk_frame){region, papikit_real_ns()};
    return PAPIKIT_OK;
}

static int32_t check_name(const char *name) {
    if (!name || !*name)
        return pk_fail(PAPIKIT_EINVAL, "a region with no name was not counted");
    if (strnlen(name, PK_MAX_REGION_NAME + 1) > PK_MAX_REGION_NAME)
        return pk_fail(PAPIKIT_ELIMIT, "a region was not counted: its name is over %d bytes",
                       PK_MAX_REGION_NAME);
    return PAPIKIT_OK;
}

static PK_HOT __attribute__((noinline)) int32_t begin_region(const char *name) {
    if (!regions_are_on())
        return PAPIKIT_OK;
    if (PK_UNLIKELY(unrecorded.refused)) {
        unrecorded.refused++;
        return pk_fail(PAPIKIT_ELIMIT, "the region is inside one that is not being counted");
    }
    pk_recorder *recorder = pk_recorder_here();
    bool outermost = !recorder || !recorder->depth;
    int32_t status = check_name(name);
    if (!status && outermost)
        status = pk_recorder_acquire(&recorder);
    if (!status) {
        status = push_frame(recorder, name);
        if (status && outermost)
            pk_recorder_release(recorder);
    }
    if (PK_UNLIKELY(status)) {
        unrecorded.refused++;
        return pk_regions_complain(status);
    }
    if (outermost) {
        status = start_counting(recorder);
        return PK_UNLIKELY(status) ? pk_regions_complain(status) : PAPIKIT_OK;
    }
    pk_set *set = recorder->set;
    if (set && PK_UNLIKELY(pk_meter_read(set->thread, set)))
        return pk_regions_complain(pk_fail_lost());
    pk_reading *start = frame_marks(recorder, recorder->depth - 1);
    for (size_t i = 0; set && i < set->count; i++)
        start[i] = set->members[i].counted;
    return PAPIKIT_OK;
}

int32_t papikit_region_begin(const char *name) {
    return regions_are_off() ? PAPIKIT_OK : begin_region(name);
}

static void add_call(pk_recorder *recorder, const pk_set *set, pk_region *region) {
    size_t width = recorder->tree.width;
    const pk_reading *start = frame_marks(recorder, recorder->depth), *inner = start + width;
    pk_reading *siblings =
        recorder->depth ? frame_marks(recorder, recorder->depth - 1) + width : NULL;
    for (size_t i = 0; set && i < width; i++) {
        const pk_member *member = &set->members[i];
        bool level = member->counter.level;
        pk_reading total = level ? member->counted : pk_minus(member->counted, start[i]);
        pk_tally_add(&region->tallies[i], &member->counter, total,
                     level ? total : pk_minus(total, inner[i]));
        if (siblings)
            siblings[i] = pk_plus(siblings[i], total);
    }
}

typedef enum ending { ENDS, PAUSES, IS_DISCARDED } ending;

static int32_t pop_frame(pk_recorder *recorder, ending how) {
    pk_set *set = recorder->set;
    /* The frame stays until after the read, where the thread may be cancelled. */
    bool lost = set && (recorder->depth > 1 ? pk_meter_read : pk_meter_stop)(set->thread, set);
    const struct pk_frame *frame = &recorder->frames[--recorder->depth];
    bool counted = how != IS_DISCARDED && !lost && (set || !recorder->tree.width);
    int64_t elapsed_ns = papikit_real_ns() - frame->began_ns;

    pk_region *region = frame->region;
    pthread_mutex_lock(&recorder->lock);
    if (counted) {
        add_call(recorder, set, region);
        region->elapsed_ns += elapsed_ns;
    }
    region->calls += counted && how == ENDS;
    region->discarded += !counted;
    region->open = false;
    recorder->in_use -= !recorder->depth;
    pthread_mutex_unlock(&recorder->lock);

    if (set && !recorder->depth) {
        pk_set_hand_back(set);
        recorder->set = NULL;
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
        pop_frame(recorder, IS_DISCARDED);
    return pk_regions_complain(pk_fail(PAPIKIT_EORDER,
                                       "region \"%s\" ended out of order, while \"%s\" was open "
                                       "inside it: those calls were discarded",
                                       outer.text, inner.text));
}

static PK_HOT __attribute__((noinline)) int32_t end_region(const char *name, ending how) {
    if (!regions_are_on())
        return PAPIKIT_OK;
    if (PK_UNLIKELY(unrecorded.refused)) {
        unrecorded.refused--;
        return PAPIKIT_OK;
    }
    pk_recorder *recorder = pk_recorder_here();
    name = name ? name : "";
    if (PK_UNLIKELY(!recorder || !recorder->depth ||
                    strcmp(recorder->frames[recorder->depth - 1].region->name, name) != 0))
        return end_out_of_order(recorder, name);
    return pop_frame(recorder, how);
}

int32_t papikit_region_end(const char *name) {
    return regions_are_off() ? PAPIKIT_OK : end_region(name, ENDS);
}

int32_t papikit_region_pause(const char *name) {
    return regions_are_off() ? PAPIKIT_OK : end_region(name, PAUSES);
}

int32_t papikit_region_discard(const char *name, const char *reason) {
    if (regions_are_off() || !regions_are_on())
        return PAPIKIT_OK;
    pk_excerpt shown = pk_shown(name ? name : ""), why = pk_shown(reason ? reason : "");
    int32_t status = end_region(name, IS_DISCARDED);
    if (status)
        return status;
    pk_set_message("a call of region \"%s\" was discarded: %s", shown.text, why.text);
    return pk_regions_complain(PAPIKIT_OK);
}

uint64_t papikit_region_depth(void) {
    const pk_recorder *recorder = pk_recorder_here();
    return unrecorded.refused + (recorder ? recorder->depth : 0);
}

const char *papikit_region_name(void) {
    const pk_recorder *recorder = pk_recorder_here();
    if (unrecorded.refused || !recorder || !recorder->depth)
        return "";
    return recorder->frames[recorder->depth - 1].region->name;
}

static void regions_thread_exits(void) {
    pk_recorder *recorder = pk_recorder_here();
    if (!recorder)
        return;
    if (recorder->depth)
        pk_regions_complain(pk_fail(PAPIKIT_EORDER,
                                    "a thread exited inside region \"%s\": that call was discarded",
                                    pk_shown(recorder->frames[0].region->name).text));
    while (recorder->depth)
        pop_frame(recorder, IS_DISCARDED);
    pk_recorder_retire(recorder);
}

static void regions_forked(void) {
    unrecorded.inherited += papikit_region_depth();
    unrecorded.refused = 0;
    pk_recorders_forked();
}

PK_AT_LOAD void register_region_handlers(void) {
    pk_register_handlers(PK_PART_REGIONS, (pk_handlers){.thread_exits = regions_thread_exits,
                                                        .forked = regions_forked});
    pk_register_hot_code((uintptr_t)papikit_region_end);
    pk_register_hot_code((uintptr_t)end_region);
}
