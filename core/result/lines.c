/* Gathering, storing and reading a profile's source lines. */
#include "lines.h"

/* The hottest functions keep their lines until a profile has this many, so that a file stays small.
 */
enum { LINES_KEPT = 4096 };

typedef struct line_draft {
    int64_t function;
    const char *file;
    int64_t line;
    int64_t count, hash;
} line_draft;

/* The node whose `lines` and `sources` include those of a node's profile. */
static pk_node *holder_of_lines(const pk_node *node) {
    PK_EACH_NODE (other, pk_facts_of(pk_whole_of(node))->other_profiles)
        if (other == node)
            return &node->store->whole;
    return (pk_node *)node;
}

/* ---- Reading ---- */

pk_list pk_sources_of(const pk_node *node) {
    return pk_facts_of(holder_of_lines(node))->sources;
}

static int lines_by_place(const void *left, const void *right) {
    const pk_line *a = left, *b = right;
    return strcmp(a->file, b->file) ?: PK_ORDER(a->line, b->line);
}

/* `function_index` tells functions of one name apart. A file may lack it, or have it wrong. */
static const pk_function *function_of_line(pk_arena *arena, pk_index *by_name, pk_list functions,
                                           const pk_line *line) {
    const pk_function *all = functions.items;
    if (line->function_index >= 0 && line->function_index < functions.count &&
        strcmp(all[line->function_index].name, line->function) == 0)
        return &all[line->function_index];
    for (size_t i = by_name->entries.count ? 0 : functions.count; i-- > 0;) {
        pk_entry *entry = pk_index_add(arena, by_name, all[i].name);
        if (entry)
            entry->value = &all[i];
    }
    const pk_entry *found = pk_index_find(by_name, line->function);
    return found ? found->value : NULL;
}

/* A merged result can have two profiles of one event. Only the first has lines. */
static bool is_first_of_its_event(const pk_node *node, const char *event) {
    const pk_node *holder = holder_of_lines(node);
    if (holder == node)
        return true;
    bool is_first = !pk_has_profile(holder) || strcmp(pk_profile_of(holder).event, event) != 0;
    PK_EACH_NODE (other, pk_facts_of(holder)->other_profiles) {
        if (other == node)
            break;
        is_first &= strcmp(pk_profile_of(other).event, event) != 0;
    }
    return is_first;
}

pk_list *pk_lines_by_function(pk_arena *arena, const pk_node *node) {
    pk_list functions = pk_facts_of(node)->functions;
    pk_list *lines = pk_arena_zeroed(arena, functions.count, sizeof *lines);
    const char *event = pk_profile_of(node).event;
    if (!lines || !is_first_of_its_event(node, event))
        return lines;
    pk_index by_name = {0};
    PK_EACH (const pk_line, line, pk_facts_of(holder_of_lines(node))->lines) {
        const pk_function *function = strcmp(line->event, event) == 0
                                          ? function_of_line(arena, &by_name, functions, line)
                                          : NULL;
        if (function)
            pk_list_push(arena, &lines[function - (pk_function *)functions.items], line,
                         sizeof *line);
    }
    for (size_t i = 0; i < functions.count; i++)
        pk_list_sort(lines[i], sizeof(pk_line), lines_by_place);
    return arena->failed ? NULL : lines;
}

/* ---- Gathering ---- */

static void add_line_draft(pk_profiler *self, line_draft added) {
    int64_t count = added.count;
    added.file = pk_intern(&self->arena, added.file);
    added.count = 0;
    uint32_t at = pk_keyed_add(&self->arena, &self->lines, PK_SHAPE(line_draft, count), &added);
    if (at == PK_NO_ITEM)
        return;
    line_draft *draft = &PK_AT(line_draft, self->lines, at);
    draft->count = pk_capped_sum(draft->count, count);
    draft->hash = draft->hash == added.hash ? draft->hash : PK_ABSENT;
    int64_t *sum = &PK_AT(pk_function_draft, self->functions, added.function).in_lines;
    *sum = pk_capped_sum(*sum, count);
}

void pk_add_line(pk_profiler *self, uint32_t function, const char *file, int64_t line,
                 int64_t count) {
    add_line_draft(self, (line_draft){function, file, line, count, PK_ABSENT});
}

static void add_source_hash(pk_profiler *self, const char *path, const char *hash) {
    pk_entry *entry = pk_index_add(&self->arena, &self->sources, pk_intern(&self->arena, path));
    hash = pk_intern(&self->arena, hash);
    if (entry)
        entry->value = !entry->value || entry->value == hash ? hash : PK_SOURCE_CHANGED;
}

void pk_add_stored_lines(pk_profiler *self, const pk_node *node, const uint32_t *functions) {
    pk_arena scratch = {0};
    const pk_list *lines = pk_lines_by_function(&scratch, node);
    for (size_t i = 0; lines && i < pk_facts_of(node)->functions.count; i++)
        PK_EACH (const pk_line, line, lines[i])
            add_line_draft(
                self, (line_draft){functions[i], line->file, line->line, line->count, line->hash});
    PK_EACH (const pk_setting, source, pk_sources_of(node))
        add_source_hash(self, source->name, source->value);
    pk_arena_end(&scratch, &self->arena.failed);
}

/* ---- Storing ---- */

/* Gives line 0 the rest of each function that has lines. */
static void complete_lines(pk_profiler *self) {
    for (uint32_t i = 0, count = self->lines.count; i < count; i++) {
        line_draft line = PK_AT(line_draft, self->lines, i);
        const pk_function_draft *draft = &PK_AT(pk_function_draft, self->functions, line.function);
        int64_t own = draft->summed ? draft->summed : draft->function.self_count;
        if (draft->in_lines < own)
            pk_add_line(self, (uint32_t)line.function,
                        draft->function.file ? draft->function.file : line.file, 0,
                        own - draft->in_lines);
    }
}

static int lines_by_function(const void *left, const void *right) {
    const pk_line *a = left, *b = right;
    return PK_ORDER(a->function_index, b->function_index) ?: lines_by_place(a, b);
}

static int hottest_line_first(const void *left, const void *right) {
    const pk_line *a = left, *b = right;
    return PK_ORDER(b->count, a->count) ?: lines_by_function(a, b);
}

/* The lines to keep, hottest first. Over repeats, a function's mean is shared among them. */
static pk_list settled_lines(pk_profiler *self, const int64_t *positions) {
    pk_list lines = {0};
    pk_shares *shares = pk_arena_zeroed(&self->arena, self->functions.count, sizeof *shares);
    for (uint32_t i = 0; shares && i < self->lines.count; i++) {
        const line_draft *line = &PK_AT(line_draft, self->lines, i);
        const pk_function_draft *draft = &PK_AT(pk_function_draft, self->functions, line->function);
        shares[line->function].whole = draft->in_lines;
        int64_t count =
            pk_next_share(&shares[line->function], draft->function.self_count, line->count);
        if (count)
            PK_PUSH(&self->arena, &lines, pk_line,
                    {line->file, line->line, draft->function.name, .count = count,
                     .function_index = positions[line->function], .hash = line->hash});
    }
    pk_list_sort(lines, sizeof(pk_line), lines_by_function);
    const pk_line *all = lines.items;
    uint32_t kept = lines.count < LINES_KEPT ? lines.count : LINES_KEPT;
    while (kept < lines.count && all[kept].function_index == all[kept - 1].function_index)
        kept++;
    lines.count = kept;
    pk_list_sort(lines, sizeof(pk_line), hottest_line_first);
    return lines;
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* A program that was copied or linked again is newer than an edit that it lacks. */
static bool has_moved_functions(const pk_profiler *self, const char *path, pk_source_file file) {
    PK_EACH (const pk_function_draft, draft, self->functions)
        if (draft->function.file && strcmp(draft->function.file, path) == 0 &&
            pk_definition_has_moved(file, draft->function.name, draft->function.line))
            return true;
    return false;
}

/* `lines` are pointers to the file's. */
static void hash_source(pk_profiler *self, const char *path, pk_list lines) {
    const pk_entry *built = pk_index_find(self->built, path);
    pk_arena scratch = {0};
    pk_source_file file = built ? pk_read_source_file(&scratch, path) : (pk_source_file){0};
    if (file.hash) {
        bool has_changed = is_later(file.modified, *(const struct timespec *)built->value) ||
                           has_moved_functions(self, path, file);
        add_source_hash(self, path, has_changed ? PK_SOURCE_CHANGED : file.hash);
        PK_EACH (pk_line *, line, lines)
            if (!has_changed && (*line)->line && (*line)->line <= file.lines.count)
                (*line)->hash =
                    pk_source_line_hash(PK_AT(const char *, file.lines, (*line)->line - 1));
    }
    pk_arena_end(&scratch, &self->arena.failed);
}

void pk_store_lines(pk_profiler *self, pk_node *node, const char *event, const int64_t *positions) {
    if (!self->lines.count || !is_first_of_its_event(node, event))
        return;
    complete_lines(self);
    pk_list lines = settled_lines(self, positions);
    pk_index files = {0};
    PK_EACH (pk_line, line, lines)
        pk_index_push(&self->arena, &files, line->file, &line, sizeof(pk_line *));
    pk_facts *facts = pk_edit_facts(holder_of_lines(node));
    PK_EACH (const pk_entry, file, files.entries) {
        if (self->built)
            hash_source(self, file->key, file->items);
        const pk_entry *source = pk_index_find(&self->sources, file->key);
        if (source && !pk_setting_in(facts->sources, file->key))
            PK_PUSH(pk_arena_of(node), &facts->sources, pk_setting,
                    {pk_name(node, file->key), pk_name(node, source->value)});
    }
    PK_EACH (pk_line, line, lines) {
        line->file = pk_name(node, line->file);
        line->function = pk_name(node, line->function);
        line->event = pk_name(node, event);
        pk_list_push(pk_arena_of(node), &facts->lines, line, sizeof *line);
    }
}
