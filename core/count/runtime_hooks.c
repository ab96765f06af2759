/* What a language's runtime tells the running sets: collections, and switches of green thread. */
#include "../result/notes.h"
#include "../result/result.h"
#include "../source/simulator/simulation.h"
#include "count.h"

static _Atomic uint64_t all_collections;
static _Atomic int64_t collections_wanted_by, all_collected;

void pk_count_collections_elsewhere(bool is_wanted) {
    collections_wanted_by += is_wanted ? 1 : -1;
}

int64_t pk_instructions_collecting_elsewhere(void) {
    return all_collected - pk_this_thread()->collected;
}

static void end_counted_collection(pk_thread *thread) {
    int64_t instructions = pk_priced_instructions() - thread->gc_began_at;
    thread->gc_began_at = 0;
    thread->collected += instructions;
    all_collected += instructions;
}

static void mark_collection(pk_thread *thread, bool begins) {
    if (thread->recording_without_gc)
        pk_valgrind_request(begins ? SIM_REQUEST_PAUSE : SIM_REQUEST_RESUME,
                            thread->recording_without_gc);
    pk_hold_allocation_readings(true);
    for (pk_set *set = thread->running; set; set = set->next) {
        if (!(set->flags & PAPIKIT_SPLIT_GC) || set->in_gc == begins || pk_meter_read(thread, set))
            continue;
        set->in_gc = begins;
        for (pk_member *member = set->members; member < set->members + set->count; member++) {
            if (!begins)
                member->gc += member->counted.count - member->gc_began;
            member->gc_began = member->counted.count;
        }
    }
    pk_hold_allocation_readings(false);
}

void papikit_gc_begin(void) {
    pk_thread *thread = pk_this_thread();
    if (thread->gc_depth++)
        return;
    mark_collection(thread, true);
    if (collections_wanted_by)
        thread->gc_began_at = pk_priced_instructions();
    thread->collections++;
    atomic_fetch_add_explicit(&all_collections, 1, memory_order_relaxed);
}

void papikit_gc_end(void) {
    pk_thread *thread = pk_this_thread();
    if (!thread->gc_depth || --thread->gc_depth)
        return;
    if (thread->gc_began_at)
        end_counted_collection(thread);
    mark_collection(thread, false);
}

uint64_t pk_collections_elsewhere(const pk_thread *thread) {
    return atomic_load_explicit(&all_collections, memory_order_relaxed) - thread->collections;
}

uint64_t pk_unsplit_collections(const pk_set *set) {
    if (!(set->flags & PAPIKIT_SPLIT_GC) || set->target.scope == PAPIKIT_SCOPE_THREAD)
        return 0;
    uint64_t ended =
        pk_set_is_running(set) ? pk_collections_elsewhere(set->thread) : set->collections_ended;
    return ended - set->collections_began;
}

void pk_note_unsplit_collections(papikit_result *whole, uint64_t collections) {
    if (collections) {
        pk_add_note(whole, PK_NOTE_COLLECTOR_ELSEWHERE,
                    "the collector also ran on other threads, and its share lacks that work");
        pk_set_note_figure(whole, "collections", (int64_t)collections);
    }
}

static bool follows_tasks(const pk_set *set) {
    return set->target.scope == PAPIKIT_SCOPE_THREAD && !set->target.pid &&
           !(set->flags & PK_SET_PRIVATE);
}

static void set_away(pk_thread *thread, pk_set *set, bool away) {
    if (away == set->away)
        return;
    pk_meter_read(thread, set);
    set->away = away;
}

void papikit_task_switch(uint64_t task) {
    pk_thread *thread = pk_this_thread();
    thread->task = task;
    for (pk_set *set = thread->running; set; set = set->next)
        if (follows_tasks(set))
            set_away(thread, set, set->task != task);
}

static void label_member(pk_member *member, const char *reason) {
    if (member->counter.quality != PAPIKIT_QUALITY_EXACT || member->counter.level)
        return;
    member->switched = true;
    member->counter.quality = PAPIKIT_QUALITY_ESTIMATED;
    member->counter.reason = reason;
}

/* Reading counters takes time and instructions, but faults no page and yields no processor. */
static void label_switches(pk_set *set) {
    for (pk_member *member = set->members; member < set->members + set->count; member++)
        if (pk_is_clock(member->counter.event) || member->counter.hardware)
            label_member(member, "it includes papikit's own work at many switches between tasks");
}

void pk_label_region_sets(bool switches_show) {
    for (pk_set *set = pk_this_thread()->running; set; set = set->next) {
        if (!(set->flags & PK_SET_PRIVATE))
            continue;
        for (size_t i = 0; set->target.scope == PAPIKIT_SCOPE_PROCESS && i < set->count; i++)
            label_member(&set->members[i], "the region paused while its task waited, and lacks "
                                           "what the process did meanwhile");
        if (switches_show)
            label_switches(set);
    }
}

void pk_unlabel_region_sets(void) {
    /* The next reading then restores the quality from the counter list. */
    for (pk_set *set = pk_this_thread()->running; set; set = set->next)
        for (size_t i = 0; set->flags & PK_SET_PRIVATE && i < set->count; i++)
            set->members[i].switched = false;
}

uint64_t pk_resume_sets_of(uint64_t task) {
    pk_thread *thread = pk_this_thread();
    uint64_t outer = thread->task;
    thread->task = task;
    for (pk_set *set = thread->running; set; set = set->next)
        if (set->task == task)
            set_away(thread, set, false);
    return outer;
}

bool pk_suspend_sets_of(uint64_t task, uint64_t outer, bool short_turn) {
    pk_thread *thread = pk_this_thread();
    bool found = false;
    for (pk_set *set = thread->running; set; set = set->next) {
        if (set->task != task || !follows_tasks(set))
            continue;
        set_away(thread, set, true);
        set->short_turns += short_turn;
        if (set->short_turns >= PK_MANY_SHORT_TURNS)
            label_switches(set);
        found = true;
    }
    thread->task = outer;
    return found;
}

void pk_hand_over_sets(uint64_t task, uint64_t outer) {
    pk_thread *thread = pk_this_thread();
    for (pk_set *set = thread->running; set; set = set->next)
        if (set->task == task)
            set->task = outer;
    thread->task = outer;
}

PK_AT_LOAD void register_hot_hooks(void) {
    pk_register_hot_code((uintptr_t)papikit_gc_begin);
    pk_register_hot_code((uintptr_t)papikit_task_switch);
    pk_register_hot_code((uintptr_t)pk_meter_read);
}
