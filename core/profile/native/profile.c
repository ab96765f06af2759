/* Naming stacks of machine code, to make a profile. Debug information turns one frame of machine
 * code into a function and those that are inlined in it, and gives its count to a source line. */
#include "../../result/lines.h"
#include "../../result/notes.h"
#include "native.h"

/* A distribution's debug files are compressed, and the C library's takes 60 ms to inflate. Every
 * stack passes through it, so it is read only for a module or a function with this share. */
enum { LEAST_PERCENT_FOR_SYSTEM_SOURCE = 5, LEAST_PERCENT_FOR_A_NOTE = 5 };

/* A callee's own code, or one inlined call in it. */
typedef struct code_part {
    uint64_t callee;
    pk_scope *scope;   /* or NULL */
    uint32_t holder;   /* the part that it is inlined in, or PK_NO_ITEM */
    uint32_t function; /* in the profiler */
    int64_t count, samples;
    pk_shares shares;    /* of `count`, among the stacks that end in it */
    uint32_t some_stack; /* one of those, in the profiler; or PK_NO_STACK */
} code_part;

typedef struct native_namer {
    pk_native_profile *native;
    pk_profiler profiler;
    pk_keyed_list parts;
    uint32_t *part_of_frame;
    int64_t total;
    bool has_python; /* functions, which take over the interpreter's own count */
    pk_index built;  /* see pk_record_sources() */
} native_namer;

#define NATIVE_PART(position) (&PK_AT(code_part, self->parts, position))

static pk_callee *callee_at(const native_namer *self, uint64_t position) {
    return &PK_AT(pk_callee, self->native->callees, position);
}

static bool is_worth_reading(const native_namer *self, const pk_module *module, int64_t count) {
    return !module->has_system_debug_file ||
           count >= self->total / 100 * LEAST_PERCENT_FOR_SYSTEM_SOURCE;
}

static void sum_callees_and_modules(native_namer *self) {
    PK_EACH (const pk_callee, callee, self->native->callees) {
        self->has_python |= callee->python_file != NULL;
        if (callee->routine)
            callee->routine->module->count = 0;
    }
    PK_EACH (pk_native_frame, frame, self->native->frames) {
        pk_callee *callee = callee_at(self, frame->callee);
        frame->count = frame->count > 0 ? frame->count : 0;
        self->total = pk_capped_sum(self->total, frame->count);
        callee->count = pk_capped_sum(callee->count, frame->count);
        callee->samples += frame->samples;
        pk_module *module = callee->routine ? callee->routine->module : NULL;
        if (module)
            module->count = pk_capped_sum(module->count, frame->count);
    }
}

/* ---- Functions ---- */

/* An inlined copy and a called one have the same declaration, and so are one function. */
static uint32_t function_of_part(native_namer *self, const pk_callee *callee, pk_scope *scope) {
    if (callee->name || !callee->routine)
        return pk_function_of(&self->profiler, callee->name, callee->module, callee->python_file,
                              0);
    pk_routine *routine = callee->routine;
    pk_module *module = routine->module;
    bool has_symbol = !scope || (!scope->holder && routine->size && !routine->is_label);
    pk_source_line place = scope ? pk_scope_declaration(scope) : (pk_source_line){0};
    if (!place.file && !has_symbol)
        place = pk_scope_start(scope);
    else if (!place.file &&
             (self->native->is_one_of_several || is_worth_reading(self, module, module->count)))
        place = pk_first_line_of(routine);
    return pk_function_of(&self->profiler,
                          has_symbol ? pk_routine_name(routine) : pk_scope_name(scope),
                          module->identity.path, place.file, place.line);
}

/* NOLINTNEXTLINE(misc-no-recursion): pk_scope_at() limits the depth. */
static uint32_t part_of(native_namer *self, uint64_t callee, pk_scope *scope) {
    code_part part = {callee, scope, .holder = PK_NO_ITEM, .some_stack = PK_NO_STACK};
    uint32_t found = pk_keyed_find(&self->parts, PK_SHAPE(code_part, holder), &part);
    if (found != PK_NO_ITEM)
        return found;
    if (scope && scope->holder)
        part.holder = part_of(self, callee, scope->holder);
    part.function = function_of_part(self, callee_at(self, callee), scope);
    return pk_keyed_add(&self->profiler.arena, &self->parts, PK_SHAPE(code_part, holder), &part);
}

static void add_line_of_frame(native_namer *self, const pk_native_frame *frame, uint32_t function) {
    const pk_callee *callee = callee_at(self, frame->callee);
    pk_module *module = callee->routine->module;
    if (!is_worth_reading(self, module, callee->count))
        return;
    pk_source_line place = pk_line_at(module, frame->address);
    if (!place.file)
        return;
    pk_add_line(&self->profiler, function, place.file, place.line, frame->count);
    pk_entry *entry = pk_index_add(&self->profiler.arena, &self->built, place.file);
    if (entry)
        entry->value = &module->opened_as.st_mtim;
}

static void add_frames(native_namer *self) {
    for (uint32_t i = 0; i < self->native->frames.count; i++) {
        const pk_native_frame *frame = &PK_AT(pk_native_frame, self->native->frames, i);
        const pk_callee *callee = callee_at(self, frame->callee);
        bool is_in_file = frame->address && callee->routine && !callee->name;
        pk_scope *scope = is_in_file ? pk_scope_at(callee->routine->module, frame->address) : NULL;
        self->part_of_frame[i] = part_of(self, frame->callee, scope);
        if (self->profiler.arena.failed)
            return;
        code_part *part = NATIVE_PART(self->part_of_frame[i]);
        part->count = pk_capped_sum(part->count, frame->count);
        part->samples += frame->samples;
        if (is_in_file && frame->count && !(self->has_python && pk_is_python_interpreter(callee)))
            add_line_of_frame(self, frame, part->function);
    }
}

/* The list `hotspots` is by function of machine code, with all that is inlined in it. */
static void add_hotspots(native_namer *self) {
    PK_EACH (const code_part, part, self->parts) {
        const code_part *outermost = part;
        while (outermost->holder != PK_NO_ITEM)
            outermost = NATIVE_PART(outermost->holder);
        pk_function_draft *draft =
            &PK_AT(pk_function_draft, self->profiler.functions, outermost->function);
        draft->samples += part->samples;
        draft->with_inlined = pk_capped_sum(pk_or(draft->with_inlined, 0), part->count);
        draft = &PK_AT(pk_function_draft, self->profiler.functions, part->function);
        draft->with_inlined = pk_or(draft->with_inlined, 0);
    }
}

/* ---- Stacks ---- */

/* GCC splits a function and may inline the rest back into it, which is no call.
 * NOLINTNEXTLINE(misc-no-recursion) */
static uint32_t stack_of_part(native_namer *self, uint32_t caller, const code_part *part) {
    const code_part *holder = part->holder == PK_NO_ITEM ? NULL : NATIVE_PART(part->holder);
    uint32_t parent = holder ? stack_of_part(self, caller, holder) : caller;
    if (holder && holder->function == part->function)
        return parent;
    return pk_stack_of(&self->profiler, parent, part->function);
}

static int64_t weight_of_stack(const pk_stack *stack) {
    return stack->count > 0 ? stack->count : 0;
}

/* A part that no weighted stack ends in goes under any caller that it or its callee was seen with.
 * `callers` has one of those for each callee. */
static void add_unseen_parts(native_namer *self, const uint32_t *callers) {
    PK_EACH (const code_part, part, self->parts) {
        if (!part->count || part->shares.whole)
            continue;
        uint32_t stack = part->some_stack, caller = callers[part->callee];
        if (stack == PK_NO_STACK && !caller) {
            uint32_t mark = NATIVE_PART(self->part_of_frame[PK_CALLEE_CUT_SHORT])->function;
            stack = stack_of_part(self, pk_stack_of(&self->profiler, PK_NO_STACK, mark), part);
        } else if (stack == PK_NO_STACK) {
            stack = stack_of_part(self, caller == 1 ? PK_NO_STACK : caller - 2, part);
        }
        pk_add_count(&self->profiler, stack, part->count);
    }
}

/* Bytecode is a Python function's own work, so the interpreter under it is no frame. */
static bool runs_callers_bytecode(const native_namer *self, const pk_stack *stack) {
    const pk_native_frame *frames = self->native->frames.items;
    if (!self->has_python)
        return false;
    const pk_stack *caller = stack;
    while (pk_is_python_interpreter(callee_at(self, frames[caller->frame].callee)) &&
           caller->parent != PK_NO_STACK)
        caller = pk_stack_at(&self->native->stacks, caller->parent);
    return caller != stack && callee_at(self, frames[caller->frame].callee)->python_file;
}

/* Each part's count is shared among the stacks that end in it, by their weights. */
static void add_stacks(native_namer *self) {
    const pk_stack_tree *tree = &self->native->stacks;
    pk_arena *arena = &self->profiler.arena;
    uint32_t *named = pk_arena_zeroed(arena, tree->count, sizeof *named);
    /* Positions plus two, so that zero is none and one is PK_NO_STACK. */
    uint32_t *callers = pk_arena_zeroed(arena, self->native->callees.count, sizeof *callers);
    if (arena->failed)
        return;
    PK_EACH (const pk_stack, stack, *tree)
        pk_add_weight(&NATIVE_PART(self->part_of_frame[stack->frame])->shares,
                      weight_of_stack(stack));
    for (uint32_t i = 0; i < tree->count; i++) {
        const pk_stack *stack = pk_stack_at(tree, i);
        code_part *part = NATIVE_PART(self->part_of_frame[stack->frame]);
        uint32_t caller = stack->parent == PK_NO_STACK ? PK_NO_STACK : named[stack->parent];
        named[i] = runs_callers_bytecode(self, stack) ? caller : stack_of_part(self, caller, part);
        part->some_stack = named[i];
        callers[part->callee] = caller + 2;
        pk_add_count(&self->profiler, named[i],
                     pk_next_share(&part->shares, part->count, weight_of_stack(stack)));
    }
    add_unseen_parts(self, callers);
}

/* ---- Notes ---- */

static void note_lost_files(const native_namer *self, pk_node *whole) {
    const pk_module *first = NULL;
    bool has_others = false;
    PK_EACH (const pk_callee, callee, self->native->callees) {
        if (!callee->routine || !callee->routine->module->is_lost)
            continue;
        first = first ? first : callee->routine->module;
        has_others |= callee->routine->module != first;
    }
    if (first)
        pk_add_note(whole, PK_NOTE_NO_NAMES,
                    "code in %s%s has no names: it was deleted, replaced or unreadable, or was in "
                    "a container that has ended",
                    pk_shown(first->identity.path).text, has_others ? " and other files" : "");
}

static void note_unnamed_haskell(const native_namer *self, pk_node *whole) {
    PK_EACH (const code_part, part, self->parts) {
        const pk_routine *routine = callee_at(self, part->callee)->routine;
        if (routine && routine->module->is_haskell && !routine->size && !part->scope &&
            part->count > self->total / 100 * LEAST_PERCENT_FOR_A_NOTE)
            pk_add_note(whole, PK_NOTE_NO_NAMES,
                        "? in %s is private Haskell functions: build them with -g for their names",
                        pk_shown(pk_last_part(routine->module->identity.path)).text);
    }
}

static void note_cut_stacks(native_namer *self, pk_node *whole) {
    const pk_stack_tree *tree = &self->native->stacks;
    bool *is_cut = pk_arena_zeroed(&self->profiler.arena, tree->count, sizeof *is_cut);
    double cut = 0, all = 0;
    for (uint32_t i = 0; is_cut && i < tree->count; i++) {
        const pk_stack *stack = pk_stack_at(tree, i);
        is_cut[i] = stack->parent == PK_NO_STACK ? stack->frame == PK_CALLEE_CUT_SHORT
                                                 : is_cut[stack->parent];
        all += stack->frame == PK_CALLEE_NOT_SAMPLED ? 0 : (double)weight_of_stack(stack);
        cut += is_cut[i] ? (double)weight_of_stack(stack) : 0;
    }
    int64_t percent = all > 0 ? (int64_t)(100 * cut / all) : 0;
    if (percent < LEAST_PERCENT_FOR_A_NOTE)
        return;
    pk_add_note(whole, PK_NOTE_STACKS_CUT_SHORT, "%d%% of the stacks begin at [cut short]: %s",
                (int)percent,
                self->native->is_simulated
                    ? "they were resumed in another place than they were left in"
                    : "they are deeper than the part that is copied, or pass through code with no "
                      "unwind tables");
    pk_set_note_figure(whole, "percent", percent);
}

static void note_python_frames(const native_namer *self, pk_node *whole) {
    if (self->has_python)
        pk_add_note(whole, PK_NOTE_PYTHON_TRAMPOLINES,
                    "to show its functions, Python ran with perf trampolines, whose cost in each "
                    "call is in the counts: gate on a run with no hotspots");
}

void pk_finish_native_profile(pk_native_profile *native, pk_node *whole, pk_node *node,
                              pk_profile about) {
    native_namer self = {.native = native};
    pk_arena *arena = &self.profiler.arena;
    arena->failed = native->arena.failed;
    self.part_of_frame = pk_arena_zeroed(arena, native->frames.count, sizeof(uint32_t));
    if (!arena->failed) {
        sum_callees_and_modules(&self);
        add_frames(&self);
        add_stacks(&self);
    }
    if (!arena->failed)
        add_hotspots(&self);
    if (node == whole && pk_why_no_symbols()) {
        pk_add_note(whole, PK_NOTE_NO_NAMES, "%s", pk_why_no_symbols());
    } else if (node == whole && !arena->failed) {
        note_lost_files(&self, whole);
        note_unnamed_haskell(&self, whole);
        note_cut_stacks(&self, whole);
        note_python_frames(&self, whole);
    }
    if (self.has_python && native->is_simulated && about.quality != PAPIKIT_QUALITY_ESTIMATED) {
        about.quality = PAPIKIT_QUALITY_ESTIMATED;
        about.reason = "samples of the stack share the interpreter's count among Python functions";
    }
    self.profiler.built = &self.built;
    pk_finish_profile(&self.profiler, node, about);
    pk_arena_of(whole)->failed |= native->symbols->arena.failed;
}
