/* What merging repeats adds: a run that failed did other work, so it is set aside and named. */
#include "merge.h"
#include "notes.h"

#include <inttypes.h>

enum { FAILED_RUNS_NAMED = 10 };

typedef enum run_ending { RUN_SUCCEEDED, RUN_EXITED, RUN_WAS_KILLED } run_ending;

static run_ending ending_of(const pk_node *run) {
    const pk_facts *facts = pk_facts_of(run);
    if (facts->failed_runs.count) /* It is itself of repeats, and has set those aside. */
        return RUN_SUCCEEDED;
    if (facts->signal != PK_ABSENT)
        return RUN_WAS_KILLED;
    return facts->exit_status > 0 ? RUN_EXITED : RUN_SUCCEEDED;
}

/* The commonest status among the runs that exited, for a program that never succeeds. */
static int64_t usual_status(pk_list runs) {
    size_t times[256] = {0};
    PK_EACH (const pk_input, run, runs)
        if (ending_of(run->node) == RUN_EXITED)
            times[pk_facts_of(run->node)->exit_status % 256]++;
    int64_t usual = 0;
    for (int64_t status = 1; status < 256; status++)
        if (times[status] > times[usual])
            usual = status;
    return usual;
}

pk_list pk_sound_runs(pk_arena *arena, pk_list runs) {
    run_ending best = RUN_WAS_KILLED;
    PK_EACH (const pk_input, run, runs)
        if (ending_of(run->node) < best)
            best = ending_of(run->node);
    int64_t status = usual_status(runs);
    pk_list sound = {0};
    PK_EACH (const pk_input, run, runs) {
        bool usual = best != RUN_EXITED || pk_facts_of(run->node)->exit_status % 256 == status;
        if (ending_of(run->node) == best && usual)
            PK_PUSH(arena, &sound, pk_input, *run);
    }
    return sound;
}

static void set_run_aside(pk_node *merged, const pk_input *run, bool named) {
    pk_facts *facts = pk_edit_facts(merged);
    const pk_facts *own = pk_facts_of(run->node);
    pk_edit_facts(pk_add_copy(merged, &facts->failed_runs, run->node))->run = run->number;
    if (facts->signal == PK_ABSENT)
        facts->signal = own->signal;
    if (facts->exit_status <= 0 && own->exit_status > 0)
        facts->exit_status = own->exit_status;
    bool killed = ending_of(run->node) == RUN_WAS_KILLED;
    if (named) {
        pk_add_note(merged, PK_NOTE_RUN_FAILED,
                    "run %" PRId64 " %s %" PRId64 ", and is left out of the statistics",
                    run->number, killed ? "was killed by signal" : "exited with status",
                    killed ? own->signal : own->exit_status);
        pk_set_note_figure(merged, "run", run->number);
        pk_set_note_figure(merged, killed ? "signal" : "exit_status",
                           killed ? own->signal : own->exit_status);
    }
}

void pk_account_for_runs(pk_node *merged, pk_list runs, pk_list sound) {
    pk_list unnamed = {0};
    size_t next_sound = 0, failed = 0;
    pk_edit_facts(merged)->runs = sound.count;
    PK_EACH (const pk_input, run, runs) {
        if (next_sound < sound.count && PK_AT(pk_input, sound, next_sound).number == run->number) {
            next_sound++;
            continue;
        }
        bool named = failed++ < FAILED_RUNS_NAMED;
        set_run_aside(merged, run, named);
        if (!named)
            pk_extend_ranges(pk_arena_of(merged), &unnamed, run->number);
    }
    if (unnamed.count)
        pk_add_note(merged, PK_NOTE_RUN_FAILED, "more runs failed, and are left out too: %s",
                    pk_ranges_text(pk_arena_of(merged), unnamed));
    if (sound.count && ending_of(PK_AT(pk_input, sound, 0).node) != RUN_SUCCEEDED)
        pk_add_note(merged, PK_NOTE_ALL_RUNS_FAILED,
                    "no run succeeded, so the statistics are of runs that failed");
    bool of_repeats = false;
    PK_EACH (const pk_input, run, sound)
        of_repeats |= pk_facts_of(run->node)->runs > 1;
    if (of_repeats)
        pk_add_note(merged, PK_NOTE_RUNS_NESTED,
                    "a part that had several runs is one sample here, which is their median");
    if (pk_facts_of(merged)->threads.count && sound.count > 1)
        pk_add_note(merged, PK_NOTE_LAST_RUN_THREADS,
                    "the per-thread figures are those of the last run%s",
                    failed ? " that is in the statistics" : "");
}
