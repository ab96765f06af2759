/* Answering the program's requests for counts. This work is not simulated, so a read adds the same
 * few instructions however many threads it covers. */
#include "profile/profile.h"

#include <pub_tool_vki.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>

static bool is_live(const sim_thread *record) {
    return record->state != SIM_UNUSED && record->state != SIM_ENDED;
}

static bool covers_a_process(const sim_watch *watch) {
    return watch->scope == SIM_SCOPE_PROCESS || watch->scope == SIM_SCOPE_DESCENDANTS;
}

static bool is_own_thread(const sim_watch *watch) {
    return watch->scope == SIM_SCOPE_THREAD && !watch->pid;
}

/* Walks up the record's ancestors, for as long as the scope passes from parent to child. */
static bool is_watched(const sim_watch *watch, uint32_t number) {
    uint32_t process = table->threads[watch->root].process;
    for (bool has_executed = false;;) {
        const sim_thread *record = &table->threads[number];
        if (number == watch->root)
            return watch->scope != SIM_SCOPE_COMMAND || has_executed;
        if (covers_a_process(watch) && record->process == process)
            return true;
        bool is_inherited = watch->scope == SIM_SCOPE_DESCENDANTS ||
                            (watch->scope != SIM_SCOPE_THREAD && number >= watch->first_new);
        if (record->parent >= number || (!is_inherited && record->origin != SIM_BY_EXEC))
            return false;
        has_executed |= record->origin == SIM_BY_EXEC;
        number = record->parent;
    }
}

typedef struct record_range {
    uint32_t first, end;
} record_range;

static record_range candidates(const sim_watch *watch) {
    if (is_own_thread(watch))
        return (record_range){watch->root, watch->root + 1};
    uint32_t first = covers_a_process(watch) ? table->threads[watch->root].process : watch->root;
    return (record_range){first, records_in_use()};
}

static bool process_exists(int32_t pid) {
    HChar path[32];
    struct vg_stat unused;
    VG_(snprintf)(path, sizeof path, "/proc/%d", pid);
    return !sr_isError(VG_(stat)(path, &unused));
}

static bool was_cut_short(const sim_thread *record) {
    if (record->troubles &
        (SIM_UNKNOWN_INSTRUCTION | SIM_WIDE_VECTORS | SIM_RAN_NATIVELY | SIM_SANITIZER))
        return true;
    bool is_busy = record->state == SIM_RUNNING || record->state == SIM_REPLACING;
    return is_busy && !process_exists(record->pid) && is_live(record);
}

static void evaluate(sim_watch *watch, const uint64_t costs[SIM_COSTS]) {
    for (uint32_t i = 0; i < watch->count; i++)
        watch->totals[i].count = sim_evaluate(watch->totals[i].formula, costs);
}

static enum sim_answer read_watch(sim_watch *watch) {
    if (is_own_thread(watch)) {
        evaluate(watch, table->threads[watch->root].costs);
        return SIM_OK;
    }
    uint64_t costs[SIM_COSTS] = {0};
    bool is_incomplete = table_has_overflowed();
    record_range range = candidates(watch);
    for (uint32_t number = range.first; number < range.end; number++) {
        const sim_thread *record = &table->threads[number];
        if (!is_watched(watch, number))
            continue;
        for (int cost = 0; cost < SIM_COSTS; cost++)
            costs[cost] += record->costs[cost];
        is_incomplete |= was_cut_short(record);
    }
    evaluate(watch, costs);
    return is_incomplete ? SIM_INCOMPLETE : SIM_OK;
}

static uint32_t find_target(const sim_watch *watch) {
    for (uint32_t number = records_in_use(); number-- > 0;) {
        const sim_thread *record = &table->threads[number];
        if (is_live(record) && (covers_a_process(watch) ? record->pid : record->tid) == watch->pid)
            return number;
    }
    return NO_RECORD;
}

static bool others_have_models(const sim_watch *watch, uint32_t own_process) {
    record_range range = candidates(watch);
    for (uint32_t number = range.first; number < range.end; number++) {
        const sim_thread *record = &table->threads[number];
        bool lacks_one = is_live(record) && watch->models & ~record->models;
        if (lacks_one && record->process != own_process && is_watched(watch, number))
            return false;
    }
    return true;
}

static enum sim_answer open_watch(ThreadId thread, sim_watch *watch) {
    watch->root = watch->pid ? find_target(watch) : record_number_of(thread);
    watch->first_new = records_in_use();
    if (watch->root == NO_RECORD)
        return SIM_NO_SUCH_TARGET;
    if (!others_have_models(watch, record_of(thread)->process))
        return SIM_MODEL_IS_OFF;
    start_models(thread, watch->models);
    watch->late_models = (uint32_t)options.late_models;
    return SIM_OK;
}

static enum sim_answer serve_watch(ThreadId thread, UWord request, Addr address) {
    sim_watch *watch = (sim_watch *)address;
    if (!is_writable(address, sizeof *watch) ||
        !is_writable(address, sizeof *watch + watch->count * sizeof *watch->totals))
        return SIM_BAD_REQUEST;
    if (request == SIM_REQUEST_OPEN)
        return open_watch(thread, watch);
    if (watch->root >= records_in_use())
        return SIM_BAD_REQUEST;
    if (request == SIM_REQUEST_START)
        watch->first_new = records_in_use();
    return read_watch(watch);
}

static enum sim_answer give_model_name(Addr address) {
    if (!is_writable(address, sizeof(sim_model_name)))
        return SIM_BAD_REQUEST;
    VG_(memcpy)((void *)address, table->model_name, sizeof(sim_model_name));
    return SIM_OK;
}

Bool answer_request(ThreadId thread, UWord *words, UWord *answer) {
    /* An allocator that reads a count is about to collect garbage, which has no fixed price. */
    leave_allocator();
    switch (words[0]) {
    case SIM_REQUEST_BORROW_MODELS:
        *answer = borrow_models(thread);
        return True;
    case SIM_REQUEST_RETURN_MODELS:
        *answer = return_models();
        return True;
    case SIM_REQUEST_BEGIN_WARMING:
        pause_timing_after(SIM_WARMING_INSTRUCTIONS);
        *answer = SIM_OK;
        return True;
    case SIM_REQUEST_END_WARMING:
        *answer = resume_timing() ? SIM_INCOMPLETE : SIM_OK;
        return True;
    case SIM_REQUEST_BEGIN_BYPASS:
    case SIM_REQUEST_END_BYPASS:
        request_bypass(words[0] == SIM_REQUEST_BEGIN_BYPASS);
        *answer = SIM_OK;
        return True;
    case SIM_REQUEST_ALLOCATOR:
        *answer = declare_allocator((const sim_allocator *)words[1]);
        return True;
    case SIM_REQUEST_LOOKUP_TABLE:
        *answer = declare_lookup_table((const sim_lookup_table *)words[1]);
        return True;
    case SIM_REQUEST_HELLO:
        *answer = SIM_OK;
        return True;
    case SIM_REQUEST_OPEN_OF_1_1:
        record_of(thread)->troubles |= SIM_OLD_CORE;
        *answer = SIM_BAD_REQUEST;
        return True;
    case SIM_REQUEST_NAME:
        *answer = give_model_name(words[1]);
        return True;
    case SIM_REQUEST_OPEN:
    case SIM_REQUEST_START:
    case SIM_REQUEST_READ:
        *answer = serve_watch(thread, words[0], words[1]);
        return True;
    case SIM_REQUEST_RECORD:
    case SIM_REQUEST_STOP:
    case SIM_REQUEST_COLLECT:
    case SIM_REQUEST_PAUSE:
    case SIM_REQUEST_RESUME:
        *answer = serve_recording(thread, words[0], (sim_recording *)words[1]);
        return True;
    case SIM_REQUEST_TROUBLES:
        *answer = serve_troubles(thread, (sim_span *)words[1]);
        return True;
    default:
        return False;
    }
}
