/* What a language's runtime tells the running sets: collections, and switches of green thread. */
#include "count.h"

static void mark_collection(pk_thread *thread, bool begins) {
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
}

void papikit_gc_begin(void) {
    pk_thread *thread = pk_this_thread();
    if (thread->gc_depth++ == 0)
        mark_collection(thread, true);
}

void papikit_gc_end(void) {
    pk_thread *thread = pk_this_thread();
    if (thread->gc_depth && --thread->gc_depth == 0)
        mark_collection(thread, false);
}

void papikit_task_switch(uint64_t task) {
    pk_thread *thread = pk_this_thread();
    thread->task = task;
    for (pk_set *set = thread->running; set; set = set->next) {
        bool away = set->task != task;
        if (away == set->away || set->target.scope != PAPIKIT_SCOPE_THREAD || set->target.pid ||
            set->flags & PK_SET_PRIVATE)
            continue;
        pk_meter_read(thread, set);
        set->away = away;
    }
}
