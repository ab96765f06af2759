/* The simulator's places as functions and stacks, named as sampled ones are. */
#include "../../result/notes.h"
#include "simulated.h"

#include <unistd.h>

typedef struct simulated_mapping {
    bool is_known;
    pid_t process;
    uint64_t bias;
    pk_module *module; /* NULL for generated code */
} simulated_mapping;

typedef struct place_reader {
    const sim_recording *recording;
    pk_native_profile *tree;
    simulated_mapping *mappings;
    uint32_t *calls; /* for each place that is a frame, its position in the tree */
} place_reader;

static bool is_unchanged(const sim_mapping *facts) {
    struct stat now;
    return stat(facts->path, &now) == 0 && now.st_ino == facts->inode &&
           now.st_mtim.tv_sec == facts->modified_ns / 1000000000 &&
           now.st_mtim.tv_nsec == facts->modified_ns % 1000000000;
}

static simulated_mapping read_simulated_mapping(pk_symbols *symbols, sim_mapping facts) {
    simulated_mapping read = {true, facts.pid, facts.bias, NULL};
    facts.path[sizeof facts.path - 1] = '\0';
    if (!*facts.path)
        return read;
    bool is_there = is_unchanged(&facts);
    pk_file_identity file = {facts.path, !is_there, .inode = is_there ? facts.inode : 0};
    read.module = pk_module_of(symbols, &file);
    return read;
}

static uint32_t frame_of_place(place_reader *self, const sim_place *place) {
    if (place->mapping >= self->recording->mapping_count)
        return PK_CALLEE_UNKNOWN;
    pk_native_profile *tree = self->tree;
    simulated_mapping *mapping = &self->mappings[place->mapping];
    if (!mapping->is_known)
        *mapping = read_simulated_mapping(tree->symbols, self->recording->mappings[place->mapping]);
    pk_callee callee = {.process = tree->symbolized ? tree->symbolized : mapping->process,
                        .address = place->address};
    if (!mapping->module)
        return pk_frame_of(tree, callee, 0);
    uint64_t offset = place->address - mapping->bias, in_module = 0;
    callee.routine = pk_routine_at(mapping->module, offset);
    pk_module_address(mapping->module, offset, &in_module);
    /* A symbolizer is slow under the simulator, so it is asked once for each symbol. */
    if (!tree->symbolized)
        callee = (pk_callee){.routine = callee.routine};
    else if (callee.routine->size)
        callee.address -= in_module - callee.routine->address;
    return pk_frame_of(tree, callee, in_module);
}

static uint32_t stack_of_caller(const place_reader *self, uint32_t caller) {
    if (caller == SIM_CUT_SHORT)
        return pk_add_stack(&self->tree->arena, &self->tree->stacks, PK_NO_STACK,
                            PK_CALLEE_CUT_SHORT);
    return caller == SIM_OUTERMOST ? PK_NO_STACK : self->calls[caller];
}

static void read_places(place_reader *self) {
    pk_native_profile *tree = self->tree;
    for (uint32_t i = 1; i < self->recording->place_count && !tree->arena.failed; i++) {
        sim_place place = self->recording->places[i];
        uint32_t frame = frame_of_place(self, &place);
        self->calls[i] = PK_NO_STACK;
        if (place.caller < i || place.caller == SIM_CUT_SHORT)
            self->calls[i] = pk_add_stack(&tree->arena, &tree->stacks,
                                          stack_of_caller(self, place.caller), frame);
        if (self->calls[i] == PK_NO_STACK) {
            pk_count_at_frame(tree, frame, 0, place.count);
            continue;
        }
        int64_t *weight = &pk_stack_at(&tree->stacks, self->calls[i])->count;
        *weight = (int64_t)((uint64_t)*weight + (uint64_t)place.count);
    }
}

/* Returns the sum of the exact counts. */
static int64_t grow_simulated_tree(pk_native_profile *tree, const sim_recording *recording) {
    place_reader reader = {
        recording, tree,
        pk_arena_zeroed(&tree->arena, recording->mapping_count, sizeof *reader.mappings),
        pk_arena_zeroed(&tree->arena, recording->place_count, sizeof *reader.calls)};
    read_places(&reader);
    int64_t sum = 0;
    PK_EACH (const pk_native_frame, frame, tree->frames)
        sum = pk_capped_sum(sum, frame->count > 0 ? frame->count : 0);
    return sum;
}

static const char *add_simulated_gap(pk_node *whole, const pk_simulated_profile *profile) {
    pk_gap gap = {"profile", PK_TOUCHES_NOTHING, .count = profile->killed ? profile->killed : 1};
    if (profile->recording.unplaced)
        gap.reason = "the simulator's profile is full, so the counts of further instructions are "
                     "under [not recorded]";
    else
        gap.reason = "a process was killed outright, or had not ended, so its last counts may be "
                     "under [not recorded]: end it with another signal, and wait for it";
    pk_record_gap(whole, gap);
    return gap.reason;
}

void pk_add_simulated_profile(pk_node *whole, pk_value total, const pk_simulated_profile *profile,
                              pk_native_profile *tree) {
    tree->is_simulated = true;
    pk_profile about = {total.event, PK_SIMULATED, total.reason, total.quality,
                        .period = (int64_t)profile->recording.period};
    int64_t placed = grow_simulated_tree(tree, &profile->recording);
    pk_name_generated_code(tree, profile->began_ns);
    if (placed < total.count)
        pk_add_lone_frame(tree, PK_CALLEE_NOT_RECORDED, total.count - placed);
    if (placed != total.count && !tree->arena.failed) {
        about.quality = PAPIKIT_QUALITY_ESTIMATED;
        about.reason = add_simulated_gap(whole, profile);
    }
    if (profile->recording.lacks_stacks)
        pk_add_note(whole, PK_NOTE_TOO_MANY_STACKS,
                    "the simulator had no room for more stacks, so counts with callees "
                    "follow the earlier part of the run");
    pk_finish_native_profile(tree, whole,
                             pk_has_profile(whole) ? pk_add_other_profile(whole) : whole, about);
}
