/* The work that a set's scope leaves out. A set on its own thread starts too often to list anything
 * in /proc, so it takes the other threads' work as the process's less its own. A set in a wider
 * scope opens counters at each start anyway, and can afford a whole watch. */
#include "count.h"

/* Reading takes two system calls, or a third of an empty block. A brief block can leave out no real
 * work, so it takes no reading at its stop, and a start reuses a recent one. After many brief
 * blocks the next is likely to be one too, and its start makes do with an older reading. */
enum { BRIEF_NS = 200000, RECENT_NS = 1000000, MANY_BRIEF = 8, OLDEST_NS = 1000000000 };

void pk_read_work_of_threads(pk_thread *thread, bool simulated) {
    thread->work = pk_work_of_threads(simulated);
    thread->work_read_ns = simulated ? 0 : papikit_real_ns();
}

/* Under the simulator nothing may depend on the time, or counts would not repeat. */
void pk_mark_work_of_threads(pk_thread *thread, pk_set *set) {
    bool simulated = set->left_out.is_simulated;
    int64_t age_ns = simulated ? OLDEST_NS : papikit_real_ns() - thread->work_read_ns;
    if (age_ns >= (thread->brief_blocks < MANY_BRIEF ? RECENT_NS : OLDEST_NS)) {
        pk_read_work_of_threads(thread, simulated);
        age_ns = 0;
    }
    set->work_began = thread->work;
    set->left_out.lead_ns = age_ns;
}

void pk_watch_beyond_own_list(pk_thread *thread, pk_set *set, bool simulated) {
    set->left_out = (pk_left_out){.is_simulated = simulated};
    set->watches_threads = false;
    if (set->flags & PK_SET_PRIVATE || set->target.pid)
        return;
    if (set->target.scope != PAPIKIT_SCOPE_THREAD) {
        PK_DEFER_CANCEL;
        set->watch = pk_out_of_scope_watch(&set->target);
        return;
    }
    pk_read_work_of_threads(thread, simulated);
    set->work_began = thread->work;
    set->watches_threads = true;
}

/* Of a simulated set, this is about its instructions, or fewer. */
static int64_t largest_count(const pk_set *set) {
    int64_t largest = 0;
    for (const pk_member *member = set->members; member < set->members + set->count; member++)
        if (member->counter.source == PAPIKIT_SOURCE_VALGRIND && member->counted.count > largest)
            largest = member->counted.count;
    return largest;
}

/* The first reading is from before the start. If it is recent, this takes off the most that they
 * can have done since. Otherwise the work may all be from before, and the note says so. */
static void allow_for_lead(pk_left_out *left_out, int64_t elapsed_ns) {
    int64_t cpus = pk_online_cpus();
    left_out->may_be_earlier = left_out->lead_ns >= RECENT_NS;
    if (!left_out->may_be_earlier)
        left_out->by_threads -= left_out->lead_ns * cpus;
    else if (left_out->by_threads > elapsed_ns * cpus)
        left_out->by_threads = elapsed_ns * cpus;
}

static void compare_work_of_threads(pk_set *set, int64_t elapsed_ns) {
    pk_left_out *left_out = &set->left_out;
    pk_thread *thread = set->thread;
    pk_read_work_of_threads(thread, left_out->is_simulated);
    thread->brief_blocks = 0;
    left_out->by_threads = thread->work.others - set->work_began.others;
    if (left_out->lead_ns)
        allow_for_lead(left_out, elapsed_ns);
    /* If the first other thread began meanwhile, `own` is from long before the start. */
    int64_t own = thread->work.own - set->work_began.own;
    int64_t most = left_out->is_simulated ? largest_count(set) : elapsed_ns;
    left_out->measured = own < most ? own : most;
}

void pk_update_left_out(pk_set *set, int64_t elapsed_ns) {
    if (set->watch) {
        PK_DEFER_CANCEL;
        pk_out_of_scope_poll(set->watch);
        set->left_out = pk_out_of_scope_work(set->watch);
    } else if (set->watches_threads && (set->left_out.is_simulated || elapsed_ns >= BRIEF_NS)) {
        compare_work_of_threads(set, elapsed_ns);
    } else if (set->watches_threads) {
        set->thread->brief_blocks++;
    }
}

void pk_restart_left_out(pk_set *set) {
    set->left_out = (pk_left_out){.is_simulated = set->left_out.is_simulated};
    if (!pk_set_is_running(set))
        return;
    if (set->watch) {
        PK_DEFER_CANCEL;
        pk_out_of_scope_restart(set->watch);
    } else if (set->watches_threads && !pk_is_single_threaded()) {
        pk_mark_work_of_threads(set->thread, set);
    }
}

void pk_end_watch_of_set(pk_set *set) {
    pk_out_of_scope_free(set->watch);
    set->watch = NULL;
}
