/* Where the simulator ran a program otherwise than a processor and a kernel would, in words. The
 * command's result and those that are made inside the program get the same notes from here. */
#include "simulator_troubles.h"
#include "../result/notes.h"
#include "../source/simulator/simulation.h"
#include "count.h"

#define OTHER_PATHS ", so it may have taken other paths than it does natively"

static const struct {
    enum sim_trouble trouble;
    const char *kind, *text;
} trouble_notes[] = {
    {SIM_LONG_DOUBLE, PK_NOTE_LONG_DOUBLE,
     "the program used `long double`, to which the simulator gives the precision of "
     "`double`" OTHER_PATHS},
    {SIM_ROUNDING_IGNORED, PK_NOTE_ROUNDING_MODE,
     "the program chose a rounding mode, which the simulator's arithmetic ignores" OTHER_PATHS},
    {SIM_FLOAT_CONTROLS_IGNORED, PK_NOTE_FLOAT_CONTROLS,
     "the program asked for floating-point traps or for flushing to zero, which the simulator's "
     "arithmetic ignores" OTHER_PATHS},
    {SIM_FLOAT_FLAGS_READ, PK_NOTE_FLOAT_FLAGS,
     "the program read the floating-point exception flags, which the simulator never sets on "
     "arm64" OTHER_PATHS},
    {SIM_FAULT_HANDLED, PK_NOTE_HANDLED_FAULTS,
     "the program handled faults, and the simulator does not count the instructions between each "
     "of them and the branch before it"},
    {SIM_CALL_REFUSED, PK_NOTE_SYSTEM_CALL, "the simulator refused the program a system call"},
    {SIM_CALLS_FILTERED, PK_NOTE_SECCOMP_FILTER,
     "the program set a seccomp filter, which applies to the simulator's own system calls too"},
    {SIM_DESCRIPTORS_REFUSED, PK_NOTE_DESCRIPTOR_LIMIT,
     "the program ran out of descriptors before its limit, since the simulator takes 12, and has "
     "room for 65,536 unless `ulimit -n` was higher at the start" OTHER_PATHS},
    {SIM_ADDRESSES_REFUSED, PK_NOTE_ADDRESS_SPACE,
     "the program ran out of addresses, since the simulator has about 60 GiB in one piece, 4 GiB "
     "for brk, and for the main stack what `ulimit -s` was at the start, up to 1 GiB" OTHER_PATHS},
    {SIM_MEMORY_LIMITED, PK_NOTE_MEMORY_LIMIT,
     "the program had a limit on its memory, which the simulator either shares or, for a "
     "RLIMIT_DATA that the program set, ignores" OTHER_PATHS},
    {SIM_VFORK_WRITES_LOST, PK_NOTE_VFORK_WRITES,
     "a child of vfork changed the program's variables, which under the simulator its parent "
     "cannot see" OTHER_PATHS},
};

sim_troubles pk_simulator_troubles(int64_t began_ns, int64_t ended_ns, bool has_children) {
    sim_span span = {began_ns, ended_ns, .has_children = has_children};
    pk_valgrind_request(SIM_REQUEST_TROUBLES, &span);
    return span.troubles;
}

sim_troubles pk_set_troubles(const pk_set *set) {
    if (set->target.pid)
        return (sim_troubles){0};
    return pk_simulator_troubles(set->began_ns, set->began_ns + pk_set_elapsed(set),
                                 set->target.scope != PAPIKIT_SCOPE_THREAD);
}

static const char *trouble_text(pk_arena *arena, size_t row, sim_troubles troubles) {
    if (trouble_notes[row].trouble != SIM_CALL_REFUSED)
        return trouble_notes[row].text;
    return pk_intern_printf(arena, "%s (number %u)" OTHER_PATHS, trouble_notes[row].text,
                            troubles.refused_call);
}

const char *pk_first_simulator_trouble(pk_arena *arena, sim_troubles troubles) {
    for (size_t i = 0; i < PK_COUNT(trouble_notes); i++)
        if (troubles.kinds & trouble_notes[i].trouble)
            return trouble_text(arena, i, troubles);
    return NULL;
}

void pk_note_simulator_troubles(pk_node *whole, sim_troubles troubles) {
    for (size_t i = 0; troubles.kinds && i < PK_COUNT(trouble_notes); i++) {
        if (!(troubles.kinds & trouble_notes[i].trouble))
            continue;
        /* The command's result may have the note already, from the program's regions. */
        pk_remove_notes(whole, trouble_notes[i].kind);
        pk_add_note(whole, trouble_notes[i].kind, "%s",
                    trouble_text(pk_arena_of(whole), i, troubles));
        if (trouble_notes[i].trouble == SIM_CALL_REFUSED)
            pk_set_note_figure(whole, "number", troubles.refused_call);
    }
}
