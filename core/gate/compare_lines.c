/* The lines that grew, in the functions that changed. Lines move between builds, so each function's
 * old and new lines are aligned as diff would: by the hashes of their text. */
#include "../result/lines.h"
#include "compare.h"

/* Aligning takes two bytes for each pair of an old and a new line. */
enum { MOST_LINE_PAIRS = 1 << 25, MOST_LINES_ALIGNED = 1 << 13 };

/* Lines of one function in one file, in order. */
typedef struct line_run {
    const pk_line *lines;
    size_t count;
} line_run;

typedef struct line_aligner {
    papikit_comparison *comparison;
    pk_profile_change *profile;
    const pk_function_change *function;
    line_run old, new; /* all that are being aligned */
} line_aligner;

static bool have_hashes(const pk_line *old, const pk_line *new) {
    return old->hash != PK_ABSENT && new->hash != PK_ABSENT;
}

static int64_t sum_of_lines(line_run run) {
    int64_t sum = 0;
    for (size_t i = 0; i < run.count; i++)
        sum = pk_capped_sum(sum, run.lines[i].count);
    return sum;
}

/* Lines with no count are not saved, so one with no old line need not be new. */
static const char *line_statement(line_run old, line_run new) {
    if (!old.count)
        return "no count here before";
    bool is_one_line = old.count == 1 && new.count == 1;
    if (!have_hashes(old.lines, new.lines) || (is_one_line && old.lines->hash == new.lines->hash))
        return "more";
    return "edited";
}

/* `new` took the place of `old`. It is held to the noise of its whole function. */
static void add_line_change(const line_aligner *self, line_run old, line_run new) {
    int64_t before = sum_of_lines(old), after = sum_of_lines(new);
    if (!new.count || after <= before || (double)(after - before) <= self->function->margin)
        return;
    pk_arena *arena = &self->comparison->arena;
    PK_PUSH(arena, &self->profile->lines, pk_line_change,
            {self->function, pk_intern(arena, new.lines->file), new.lines->line,
             new.lines[new.count - 1].line, old.count ? old.lines->line : PK_ABSENT, before, after,
             line_statement(old, new)});
}

/* NULL unless exactly one line of the run has that line's text. */
static const pk_line *only_line_like(const pk_line *line, line_run run) {
    const pk_line *found = NULL;
    for (size_t i = 0; line->hash != PK_ABSENT && i < run.count; i++) {
        if (run.lines[i].hash != line->hash)
            continue;
        if (found)
            return NULL;
        found = &run.lines[i];
    }
    return found;
}

/* A text that each side has once is one line, wherever it went. Returns the old one, or NULL. */
static const pk_line *origin_of_line(const line_aligner *self, const pk_line *line) {
    return only_line_like(line, self->new) ? only_line_like(line, self->old) : NULL;
}

static line_run without_moved_lines(const line_aligner *self, pk_arena *scratch, line_run run) {
    pk_list kept = {0};
    for (size_t i = 0; i < run.count; i++)
        if (!origin_of_line(self, &run.lines[i]))
            pk_list_push(scratch, &kept, &run.lines[i], sizeof(pk_line));
    return (line_run){kept.items, kept.count};
}

/* Nothing says which of the lines between two matches became which, so they are compared as one
 * block. Counts that stayed the same at its ends narrow it, and leave its growth as it is. */
static void compare_unmatched(const line_aligner *self, pk_arena *scratch, line_run old,
                              line_run new) {
    for (size_t i = 0; i < new.count; i++) {
        const pk_line *origin = origin_of_line(self, &new.lines[i]);
        if (origin)
            add_line_change(self, (line_run){origin, 1}, (line_run){&new.lines[i], 1});
    }
    old = without_moved_lines(self, scratch, old);
    new = without_moved_lines(self, scratch, new);
    for (; old.count > 1 && new.count > 1; old.count--, new.count--) {
        if (old.lines->count == new.lines->count) {
            old.lines++;
            new.lines++;
        } else if (old.lines[old.count - 1].count != new.lines[new.count - 1].count) {
            break;
        }
    }
    if (old.count)
        add_line_change(self, old, new);
    for (size_t i = 0; !old.count && i < new.count; i++)
        add_line_change(self, old, (line_run){&new.lines[i], 1});
}

/* Where the source could not be read, an exact count that stayed the same is the only evidence. */
static uint16_t likeness_of(const pk_line *old, const pk_line *new) {
    if (!have_hashes(old, new))
        return old->count == new->count;
    return old->hash == new->hash ? 4 + (old->count == new->count) : 0;
}

/* The longest common subsequence. `best` has the score of the two tails at each pair of lines. */
static void align_lines(const line_aligner *self) {
    line_run old = self->old, new = self->new;
    size_t width = new.count + 1;
    if ((old.count + 1) * width > MOST_LINE_PAIRS || new.count > MOST_LINES_ALIGNED)
        return;
    pk_arena scratch = {0};
    uint16_t *best = pk_arena_zeroed(&scratch, (old.count + 1) * width, sizeof *best);
    for (size_t i = old.count; best && i-- > 0;) {
        for (size_t j = new.count; j-- > 0;) {
            uint16_t *at = &best[i * width + j];
            uint16_t matched = at[width + 1] + likeness_of(&old.lines[i], &new.lines[j]);
            *at = at[1] > at[width] ? at[1] : at[width];
            *at = matched > *at ? matched : *at;
        }
    }
    size_t old_done = 0, new_done = 0;
    for (size_t i = 0, j = 0; best && i < old.count && j < new.count;) {
        const uint16_t *at = &best[i * width + j];
        uint16_t likeness = likeness_of(&old.lines[i], &new.lines[j]);
        if (!likeness || *at != at[width + 1] + likeness) {
            ++*(at[width] >= at[1] ? &i : &j);
            continue;
        }
        compare_unmatched(self, &scratch, (line_run){old.lines + old_done, i - old_done},
                          (line_run){new.lines + new_done, j - new_done});
        add_line_change(self, (line_run){&old.lines[i], 1}, (line_run){&new.lines[j], 1});
        old_done = ++i;
        new_done = ++j;
    }
    compare_unmatched(self, &scratch, (line_run){old.lines + old_done, old.count - old_done},
                      (line_run){new.lines + new_done, new.count - new_done});
    pk_arena_end(&scratch, &self->comparison->arena.failed);
}

/* The lines of the first file of that name, less line 0. Two builds may be in any two folders. */
static line_run lines_in_file(pk_list lines, const char *file) {
    const pk_line *first = lines.items, *end = first + lines.count;
    while (first < end &&
           (!first->line || strcmp(pk_last_part(first->file), pk_last_part(file)) != 0))
        first++;
    size_t count = 0;
    while (first + count < end && strcmp(first[count].file, first->file) == 0)
        count++;
    return (line_run){first, count};
}

static void compare_lines_of(const line_aligner *self, pk_list old, pk_list new) {
    bool is_exact = strcmp(self->profile->profiles[PK_NEW].method, PK_SIMULATED) == 0;
    PK_EACH (const pk_line, line, new) {
        if (!line->line ||
            (line > (pk_line *)new.items &&line[-1].line &&line[-1].file == line->file))
            continue;
        line_run after = lines_in_file(new, line->file);
        line_run before = old.count ? lines_in_file(old, line->file) : (line_run){line, 0};
        if (after.lines == line && (is_exact || !before.count || have_hashes(before.lines, line)))
            align_lines(
                &(line_aligner){self->comparison, self->profile, self->function, before, after});
    }
}

/* The lines of each changed function. One that stands for several of a side's has none. */
static pk_list *lines_by_change(pk_arena *scratch, const pk_profile_change *profile,
                                const pk_node *node, const uint32_t *positions) {
    const pk_list *own = pk_lines_by_function(scratch, node);
    pk_list *lines = pk_arena_zeroed(scratch, profile->functions.count, sizeof *lines);
    bool *is_taken = pk_arena_zeroed(scratch, profile->functions.count, sizeof *is_taken);
    for (size_t i = 0; !scratch->failed && i < pk_facts_of(node)->functions.count; i++) {
        if (!PK_AT(pk_function, pk_facts_of(node)->functions, i).self_count)
            continue;
        lines[positions[i]] = is_taken[positions[i]] ? (pk_list){0} : own[i];
        is_taken[positions[i]] = true;
    }
    return lines;
}

static int most_grown_first(const void *left, const void *right) {
    const pk_line_change *a = left, *b = right;
    int by_growth = PK_ORDER(b->after - b->before, a->after - a->before);
    return by_growth ?: strcmp(a->file, b->file) ?: PK_ORDER(a->line, b->line);
}

void pk_compare_lines(papikit_comparison *comparison, pk_profile_change *profile,
                      const pk_node *const nodes[PK_SIDES], uint32_t *const positions[PK_SIDES]) {
    pk_arena scratch = {0};
    const pk_list *old = lines_by_change(&scratch, profile, nodes[PK_OLD], positions[PK_OLD]);
    const pk_list *new = lines_by_change(&scratch, profile, nodes[PK_NEW], positions[PK_NEW]);
    for (size_t i = 0; !scratch.failed && i < profile->functions.count; i++) {
        const pk_function_change *function = &PK_AT(pk_function_change, profile->functions, i);
        if (function->is_real && (old[i].count || !function->sides[PK_OLD].self_count))
            compare_lines_of(&(line_aligner){comparison, profile, .function = function}, old[i],
                             new[i]);
    }
    pk_list_sort(profile->lines, sizeof(pk_line_change), most_grown_first);
    pk_arena_end(&scratch, &comparison->arena.failed);
}
