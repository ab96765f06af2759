/* The work that a set's scope leaves out. A set on its own thread starts too often to list anything
 * in /proc, so it takes the other threads' work as the process's less its own. A set in a wider
 * scope opens counters at each start anyway, and can afford a whole watch. */
#include "count.h"

#include <unistd.h>

/* Reading takes two system calls. Blocks in a loop make none: a start reuses a recent reading, and
 * a brief block, which can leave out no real work, takes none at its stop. */
enum { RECENT_NS = 1000000, BRIEF_NS = 200000 };

void pk_read_work_of_threads(pk_thread *thread, bool simulated) {
    thread->work = pk_work_of_threads(simulated);
    thread->work_read_ns = simulated ? 0 : papikit_real_ns();
}

/* Under the simulator nothing may depend on the time, or counts would not repeat. */
void pk_mark_work_of_threads(pk_thread *thread, pk_set *set) {
    static _Atomic long cpus;
    bool simulated = set->left_out.is_simulated;
    int64_t age_ns = simulated ? RECENT_NS : papikit_real_ns() - thread->work_read_ns;
    if (age_ns >= RECENT_NS) {
        pk_read_work_of_threads(thread, simulated);
        age_ns = 0;
    }
    if (PK_UNLIKELY(!cpus)) {
        PK_DEFER_CANCEL;
        cpus = sysconf(_SC_NPROCESSORS_ONLN);
    }
    set->work_began = thread->work;
    set->work_began.others += age_ns * cpus; /* the most that they can have done since */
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

void pk_update_left_out(pk_set *set, int64_t elapsed_ns) {
    pk_left_out *left_out = &set->left_out;
    if (set->watch) {
        PK_DEFER_CANCEL;
        pk_out_of_scope_poll(set->watch);
        *left_out = pk_out_of_scope_work(set->watch);
    } else if (set->watches_threads && (left_out->is_simulated || elapsed_ns >= BRIEF_NS)) {
        pk_thread_work now = pk_work_of_threads(left_out->is_simulated);
        left_out->by_threads = now.others - set->work_began.others;
        /* If the first other thread began meanwhile, `own` is from long before the start. */
        int64_t own = now.own - set->work_began.own;
        int64_t most = left_out->is_simulated ? largest_count(set) : elapsed_ns;
        left_out->measured = own < most ? own : most;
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
