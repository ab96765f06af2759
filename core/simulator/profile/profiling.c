/* The life of recordings: the command's, which all processes add to, and a program's own.
 *
 * A flush takes time for each site that has run, so it cannot come after every time slice as the
 * totals do. It comes whenever counts would be lost or go to the wrong recording. For a process
 * that is killed outright, it also comes as often as is cheap: most readily before a system call,
 * where such a process is usually waiting. */
#include "../valgrind_core.h"
#include "profile.h"

#include <pub_tool_mallocfree.h>

/* The budget for flushing is kept in executed blocks. Flushing one site takes as long as a few
 * dozen blocks, and translating one as long as thousands. */
enum {
    BLOCKS_A_SITE_AT_A_CALL = 200,
    BLOCKS_A_SITE_AT_A_SLICE = 8000,
    BLOCKS_A_TRANSLATION = 1000
};

enum { OWN_PROFILE_BYTES = 1 << 27 };

static sim_profile *commanded; /* the first of the command's */
static recording *stopped;     /* and yet to be collected */
static bool is_unflushed;
static uint64_t blocks_run, blocks_at_flush, blocks_spent;

static void set_unflushed(bool has_counts) {
    if (commanded && has_counts != is_unflushed)
        __atomic_fetch_add(&commanded->unflushed, has_counts ? 1 : -1, __ATOMIC_RELAXED);
    is_unflushed = has_counts;
}

static void flush(void) {
    flush_sites();
    blocks_at_flush = blocks_run;
    set_unflushed(false);
}

static recording *begin_recording(sim_profile *profile) {
    static uint32_t last_id;
    flush();
    restart_sampling();
    if (!profiled_costs)
        follow_mappings();
    profiled_costs |= profile->formula.plus | profile->formula.minus | 1U << SIM_INSTRUCTIONS;
    recording *added = VG_(malloc)("papikit.recording", sizeof *added);
    *added = (recording){recordings, ++last_id, VG_INVALID_THREADID, .profile = profile};
    return recordings = added;
}

void profile_for_command(sim_profile *profile) {
    commanded = profile;
    sees_every_call = true;
    for (;; profile = (sim_profile *)((char *)profile + profile->next_offset)) {
        begin_recording(profile)->is_commanded = true;
        if (!profile->next_offset)
            return;
    }
}

static enum sim_answer start_own(ThreadId thread, sim_recording *given) {
    SysRes mapped = VG_(am_mmap_anon_float_valgrind)(OWN_PROFILE_BYTES);
    if (sr_isError(mapped))
        return SIM_NO_MEMORY;
    sim_profile *profile = (sim_profile *)sr_Res(mapped);
    profile->formula = given->formula;
    profile->capacity = (OWN_PROFILE_BYTES - sizeof *profile) / sizeof *profile->places;
    uint64_t translated_for = profiled_costs;
    recording *added = begin_recording(profile);
    added->period = given->period;
    if (given->scope == SIM_SCOPE_THREAD)
        added->thread = thread;
    given->id = added->id;
    if (!translated_for || (profiled_costs ^ translated_for) & RUN_TIME_COSTS)
        translate_again();
    return SIM_OK;
}

/* Takes one of the program's own recordings out of a list. NULL if it is not there. */
static recording *take(recording **list, uint32_t id) {
    while (*list && ((*list)->id != id || (*list)->is_commanded))
        list = &(*list)->next;
    recording *found = *list;
    if (found)
        *list = found->next;
    return found;
}

static void discard(recording *self) {
    VG_(am_munmap_valgrind)((Addr)self->profile, OWN_PROFILE_BYTES);
    VG_(free)(self);
}

static void measure(const sim_profile *profile, sim_recording *given) {
    bool is_full = profile->last_place >= profile->capacity;
    given->place_count = (uint32_t)(is_full ? profile->capacity : profile->last_place + 1);
    given->mapping_count =
        profile->mapping_count < SIM_MAPPINGS ? (uint32_t)profile->mapping_count : SIM_MAPPINGS;
    given->lacks_stacks = profile->lacks_stacks;
    given->unplaced = profile->unplaced;
}

static enum sim_answer stop_own(sim_recording *given) {
    flush();
    recording *ended = take(&recordings, given->id);
    if (!ended)
        return SIM_NO_SUCH_TARGET;
    ended->next = stopped;
    stopped = ended;
    measure(ended->profile, given);
    given->children = ended->children;
    return SIM_OK;
}

static enum sim_answer pause_own(const sim_recording *given, bool pauses) {
    flush();
    for (recording *each = recordings; each; each = each->next)
        if (each->id == given->id && !each->is_commanded)
            each->is_paused = pauses;
    return SIM_OK;
}

static bool copy_out(void *to, const void *from, SizeT size) {
    if (to && is_writable((Addr)to, size))
        return VG_(memcpy)(to, from, size);
    return !to;
}

static enum sim_answer collect_own(sim_recording *given) {
    recording *ended = take(&stopped, given->id);
    if (!ended)
        return SIM_NO_SUCH_TARGET;
    const sim_profile *profile = ended->profile;
    measure(profile, given);
    bool is_copied =
        copy_out(given->places, profile->places, given->place_count * sizeof(sim_place)) &&
        copy_out(given->mappings, profile->mappings, given->mapping_count * sizeof(sim_mapping));
    discard(ended);
    return is_copied ? SIM_OK : SIM_BAD_REQUEST;
}

enum sim_answer serve_recording(ThreadId thread, UWord request, sim_recording *given) {
    if (!is_writable((Addr)given, sizeof *given))
        return SIM_BAD_REQUEST;
    if (request == SIM_REQUEST_RECORD)
        return start_own(thread, given);
    if (request == SIM_REQUEST_PAUSE || request == SIM_REQUEST_RESUME)
        return pause_own(given, request == SIM_REQUEST_PAUSE);
    return request == SIM_REQUEST_STOP ? stop_own(given) : collect_own(given);
}

void profile_thread(ThreadId thread) {
    set_unflushed(true);
    if (thread == profiled_thread)
        return;
    for (const recording *each = recordings; each; each = each->next)
        if (each->thread == thread || each->thread == profiled_thread)
            flush_sites();
    profiled_thread = thread;
    switch_calls(thread);
}

void profile_slice(uint64_t blocks) {
    blocks_run += blocks;
    if (recordings && blocks_run - blocks_at_flush >= BLOCKS_A_SITE_AT_A_SLICE * sites_to_flush())
        flush();
}

void profile_system_call(bool is_exec) {
    if (!commanded)
        return;
    uint64_t price = BLOCKS_A_SITE_AT_A_CALL * sites_to_flush();
    if (!is_exec && blocks_spent + price > blocks_run + BLOCKS_A_TRANSLATION * sites_made())
        return;
    blocks_spent += price;
    flush();
}

void profile_signal(ThreadId thread) {
    if (!profiled_costs)
        return;
    profile_thread(thread);
    enter_signal_handler(thread);
}

void profile_signal_return(ThreadId thread, Int number) {
    if (!profiled_costs)
        return;
    profile_thread(thread);
    leave_signal_handler();
}

static void discard_own(recording **list, bool all, ThreadId thread) {
    for (recording *each = *list, *next; each; each = next) {
        next = each->next;
        if (!each->is_commanded && (all || each->thread == thread))
            discard(take(list, each->id));
    }
}

void profile_thread_exit(ThreadId thread) {
    flush();
    forget_calls(thread);
    discard_own(&recordings, false, thread);
}

void profile_before_fork(void) {
    flush();
    for (recording *each = recordings; each; each = each->next)
        each->children += each->thread == VG_INVALID_THREADID;
}

void profile_in_forked_child(ThreadId thread) {
    for (ThreadId other = 1; profiled_costs && other < VG_N_THREADS; other++)
        if (other != thread)
            forget_calls(other);
    discard_own(&recordings, true, thread);
    discard_own(&stopped, true, thread);
}
