/* The processes that the simulator did not follow to their end, and why. */
#include "../../base/environment.h"
#include "../../count/simulator_troubles.h"
#include "../../result/notes.h"
#include "simulate.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#if defined(__x86_64__)
#define WIDE_VECTORS "AVX-512"
#define NARROWER_FLAGS "-mno-avx512f, or with -march=x86-64-v3 in place of -march=native"
#define BASELINE_FLAG "-march=x86-64-v3"
#else
#define WIDE_VECTORS "SVE"
#define NARROWER_FLAGS "-march=armv8-a in place of -march=native or -mcpu=native"
#define BASELINE_FLAG "-march=armv8-a"
#endif

#define NEVER_STARTED                                                                              \
    "the simulator could not start a program, and valgrind's reason is on standard error; it "     \
    "needs a readable 64-bit program for this processor that gains no privilege, and room for "    \
    "a file in TMPDIR"

/* What a process's threads came to. */
typedef struct process_fate {
    pid_t pid;
    uint32_t troubles, states; /* a bit for each sim_state */
    char name[sizeof(((sim_thread *)0)->name)];
} process_fate;

static bool had_state(const process_fate *fate, enum sim_state state) {
    return fate->states >> state & 1;
}

static bool is_unfinished(const process_fate *fate) {
    return fate->states & ~(1U << SIM_UNUSED | 1U << SIM_ENDED);
}

/* Why the totals lack some of the process's work, or NULL. `complaint` is valgrind's, or NULL. */
static const char *shortfall_of(pk_arena *arena, const process_fate *fate, const char *complaint) {
    if (fate->troubles & SIM_WIDE_VECTORS)
        return "the simulator cannot run " WIDE_VECTORS " instructions, and raised SIGILL at one: "
               "compile with " NARROWER_FLAGS;
    if (fate->troubles & SIM_UNKNOWN_INSTRUCTION)
        return "the simulator raised SIGILL at an instruction that valgrind does not know: compile "
               "with " BASELINE_FLAG ", or build papikit against a newer valgrind";
    if (fate->troubles & SIM_RAN_NATIVELY)
        return "it ran outside the simulator, since valgrind cannot run a program that gains "
               "privilege or cannot be read: to count it, run a plain copy";
    if (fate->troubles & SIM_SANITIZER)
        return "AddressSanitizer cannot start under the simulator, which holds the addresses of "
               "its "
               "shadow memory: build without -fsanitize=address";
    if (!is_unfinished(fate))
        return NULL;
    if (fate->pid && (kill(fate->pid, 0) == 0 || errno != ESRCH))
        return pk_intern_printf(
            arena, "%s outlived the program, and is counted only up to then: wait for it",
            fate->name);
    if (complaint)
        return complaint;
    if (had_state(fate, SIM_REPLACING))
        return NEVER_STARTED;
    if (had_state(fate, SIM_RUNNING))
        return "it was killed outright while it ran, so the simulator lacks up to its last 100,000 "
               "branches";
    return NULL; /* It was killed in a system call, and all that it did is counted. */
}

static void add_process_gap(pk_node *whole, const char *reason, int64_t count) {
    pk_add_gap(whole, (pk_gap){"process", PK_TOUCHES_TOTALS, .reason = reason, .count = count},
               PAPIKIT_SOURCE_VALGRIND);
}

static void lower_members(pk_list members, pid_t pid, const char *reason) {
    PK_EACH_NODE (member, members)
        if (member->pid == pid)
            pk_lower_quality(member, PAPIKIT_SOURCE_VALGRIND, PAPIKIT_QUALITY_ESTIMATED, reason);
}

/* Returns whether any gap quotes the complaint. */
static bool add_process_gaps(pk_node *whole, pk_simulation run, const char *log,
                             const char *complaint) {
    size_t count = pk_simulated_threads(run);
    process_fate *fates = allocated(calloc(count + 1, sizeof *fates));
    for (size_t i = 0; i < count; i++) {
        sim_thread record = simulated_thread(run, i);
        process_fate *fate = &fates[record.process];
        fate->pid = record.pid ? record.pid : fate->pid;
        fate->troubles |= record.troubles;
        if (record.origin != SIM_BY_CLONE)
            memcpy(fate->name, record.name, sizeof fate->name);
        fate->states |= 1U << (record.state <= SIM_ENDED ? record.state : SIM_RUNNING);
    }
    bool is_quoted = false;
    for (const process_fate *fate = fates; fate < fates + count; fate++) {
        if (fate->troubles & SIM_OLD_CORE)
            pk_record_gap(whole,
                          (pk_gap){"process", PK_TOUCHES_REGIONS, .count = 1,
                                   .reason = "it carries papikit 1.1, whose sets and regions "
                                             "cannot read this simulator: upgrade it"});
        const char *reason =
            shortfall_of(pk_arena_of(whole), fate, may_be_about(log, fate->pid) ? complaint : NULL);
        if (!reason)
            continue;
        add_process_gap(whole, reason, 1);
        lower_members(pk_facts_of(whole)->threads, fate->pid, reason);
        lower_members(pk_facts_of(whole)->processes, fate->pid, reason);
        is_quoted |= reason == complaint;
    }
    free(fates);
    return is_quoted;
}

static bool has_program_failed(const pk_node *whole) {
    return pk_facts_of(whole)->exit_status > 0 || pk_facts_of(whole)->signal > 0;
}

static sim_troubles troubles_in(pk_simulation run) {
    sim_troubles troubles = {0};
    for (size_t i = pk_simulated_threads(run); i-- > 0;)
        sim_add_troubles(&troubles, sim_troubles_of(&run.table->threads[i]));
    return troubles;
}

/* If the simulator may be why the program failed, its count is not that of the native program. */
static const char *cause_of_failure(pk_node *whole, sim_troubles troubles, const char *complaint) {
    if (!has_program_failed(whole) || pk_facts_of(whole)->gaps.count)
        return NULL;
    troubles.kinds &= SIM_CALL_REFUSED | SIM_CALLS_FILTERED | SIM_DESCRIPTORS_REFUSED |
                      SIM_ADDRESSES_REFUSED | SIM_MEMORY_LIMITED | SIM_VFORK_WRITES_LOST;
    const char *cause = pk_first_simulator_trouble(pk_arena_of(whole), troubles);
    cause = cause ? cause : complaint;
    return cause ? pk_intern_printf(pk_arena_of(whole), "it failed after %s", cause) : NULL;
}

static const char *complaint_in(pk_arena *arena, const char *log) {
    const char *said = valgrind_said(arena, log), *cure = cure_for(log);
    if (!*said)
        return NULL;
    return pk_intern_printf(arena, "the simulator's valgrind said \"%s\"%s%s", said,
                            cure ? "; " : "", pk_or_empty(cure));
}

void report_simulation_gaps(pk_node *whole, pk_simulation run, const char *log) {
    const char *complaint = complaint_in(pk_arena_of(whole), log);
    uint64_t claimed = run.table->claimed;
    if (!claimed) {
        const char *reason = complaint ? complaint : NEVER_STARTED;
        pk_lower_quality(whole, PAPIKIT_SOURCE_VALGRIND, PAPIKIT_QUALITY_NOT_COUNTED, reason);
        add_process_gap(whole, reason, 1);
        return;
    }
    bool is_quoted = add_process_gaps(whole, run, log, complaint);
    const char *cause = cause_of_failure(whole, troubles_in(run), cure_for(log) ? complaint : NULL);
    if (cause)
        add_process_gap(whole, cause, 1);
    pk_note_simulator_troubles(whole, troubles_in(run));
    if (complaint && !is_quoted)
        pk_add_note(whole, PK_NOTE_SIMULATOR_MESSAGE, "%s", complaint);
    if (claimed > run.capacity)
        pk_add_gap(whole,
                   (pk_gap){"thread", PK_TOUCHES_TOTALS,
                            .count = (int64_t)((claimed - run.capacity) & INT64_MAX),
                            .reason = "the simulator's table is full: it holds a million threads, "
                                      "or fewer under `ulimit -f`"},
                   PAPIKIT_SOURCE_VALGRIND);
}

static bool changes_arithmetic(const pk_note *note) {
    return pk_note_is(note, PK_NOTE_LONG_DOUBLE) || pk_note_is(note, PK_NOTE_ROUNDING_MODE) ||
           pk_note_is(note, PK_NOTE_FLOAT_CONTROLS);
}

/* Whoever calls simulate() did not ask for silence, and must hear if their answers may differ. */
void warn_of_simulation_gaps(const pk_node *whole, bool only_after_failure) {
    bool shows_gaps = !only_after_failure || has_program_failed(whole);
    PK_EACH_NOTE (note, whole)
        if (pk_note_is(&note, PK_NOTE_GAP)
                ? shows_gaps
                : changes_arithmetic(&note) && getenv(PK_RESTARTED_VARIABLE))
            warn("%s", note.text);
}
