/* Starting a model while the program runs, and stopping one that was only borrowed.
 *
 * A baseline times a few calls, and timing makes everything several times slower. Translating all
 * code again at each start and stop would cost more still. So once timing has been borrowed, each
 * block begins with a switch, which leads to a twin of it that is timed. */
#include "tool.h"

enum { TIMING_MODELS = SIM_TIMING | SIM_CACHES | SIM_PREDICTOR };

static bool has_switch;
static uint64_t timing_is_on;
static uint64_t instructions_to_pause; /* or 0 if timing is to go on */
static ThreadId borrower;
static uint32_t
    kept_models; /* late ones that were on before, or that another thread has asked for */

uint32_t translated_models(void) {
    uint32_t active = active_models();
    return has_switch && !(active & TIMING_MODELS) ? active | TIMING_MODELS : active;
}

uint32_t emit_timing_switch(IRSB *block, Addr address) {
    uint32_t models = translated_models();
    if (!has_switch || !(models & SIM_TIMING) || is_twin(address))
        return models;
    IRExpr *is_on = emit_load(block, Ity_I64, &timing_is_on);
    emit_jump_to_twin(block, address, emit_unequal(block, is_on, mkIRExpr_HWord(0)));
    return models & ~(uint32_t)TIMING_MODELS;
}

static void set_late_models(uint32_t models, bool with_switch) {
    uint32_t translated = translated_models();
    bool had_switch = has_switch;
    has_switch |= with_switch;
    options.late_models = 0;
    record_late_models(models);
    timing_is_on = active_models() & SIM_TIMING;
    if (translated_models() != translated || has_switch != had_switch) {
        forget_latest_fetches();
        translate_again();
    }
}

void pause_timing_after(uint64_t instructions) {
    uint32_t unborrowed = (active_models() & ~(uint32_t)options.late_models) | kept_models;
    instructions_to_pause =
        timing_is_on && has_switch && !(unborrowed & TIMING_MODELS) ? instructions : 0;
}

void count_down_to_pause(void) {
    if (!instructions_to_pause)
        return;
    instructions_to_pause -= VG_MIN(slice_instructions(), instructions_to_pause);
    timing_is_on = instructions_to_pause > 0;
}

bool resume_timing(void) {
    bool was_paused = has_switch && !timing_is_on && active_models() & SIM_TIMING;
    instructions_to_pause = 0;
    timing_is_on = active_models() & SIM_TIMING;
    return was_paused;
}

void start_models(ThreadId thread, uint32_t models) {
    if (models & TIMING_MODELS)
        resume_timing();
    if (thread != borrower)
        kept_models |= models;
    if (models & ~active_models())
        set_late_models((uint32_t)options.late_models | models, thread == borrower);
}

enum sim_answer borrow_models(ThreadId thread) {
    if (borrower != VG_INVALID_THREADID)
        return SIM_BAD_REQUEST;
    /* Neither an earlier loan nor the run's own events may warm this one. */
    empty_caches();
    empty_predictor();
    borrower = thread;
    kept_models = (uint32_t)options.late_models;
    return SIM_OK;
}

enum sim_answer return_models(void) {
    resume_timing();
    if (borrower != VG_INVALID_THREADID)
        set_late_models((uint32_t)options.late_models & kept_models, false);
    borrower = VG_INVALID_THREADID;
    return SIM_OK;
}
