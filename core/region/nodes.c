/* Turning trees into a result: a node for each thread, their sum, and the gaps in them. */
#include "nodes.h"

#include "../result/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *reason_for(const pk_node *node, unsigned causes) {
    static const struct {
        pk_cause cause;
        const char *words;
    } descriptions[] = {
        {PK_LOST_DISCARDED, "calls were discarded"},
        {PK_LOST_OUT_OF_ORDER, "regions ended out of order"},
        {PK_LOST_COUNTERS, "the counters failed during calls"},
        {PK_LOST_THREAD_EXITED, "a thread exited during a call"},
        {PK_LOST_TOO_DEEP, "calls were nested too deep to be counted"},
        {PK_LOST_TOO_MANY, "a thread had too many distinct regions"},
        {PK_LOST_BAD_NAME, "a region's name was empty or too long"},
        {PK_LOST_TOO_MANY_EXITED, "exited threads had too many distinct regions"},
        {PK_LOST_NO_MEMORY, "there was no memory to record calls"},
        {PK_LOST_CALIPER_MISUSED, "a caliper was started twice, or had a bad number"},
        {PK_LOST_STILL_OPEN, "a call was still open when its program ended"},
    };
    pk_text reason = {0};
    for (size_t i = 0; i < PK_COUNT(descriptions); i++)
        if (causes & descriptions[i].cause)
            pk_text_printf(&reason, "%s%s", reason.length ? "; " : "", descriptions[i].words);
    return pk_intern_text(pk_arena_of(node), &reason);
}

static void mark_as_lacking(pk_node *node, unsigned causes) {
    if (causes)
        pk_lower_quality(node, 0, PAPIKIT_QUALITY_ESTIMATED, reason_for(node, causes));
}

static void add_accumulator(const pk_regions_builder *self, pk_node *node,
                            const pk_accumulator *accumulator, size_t event, bool with_self) {
    papikit_value counted =
        pk_accumulator_value(accumulator, PK_AT(const char *, self->events, event));
    const pk_nature *nature =
        event < self->natures.count ? &PK_AT(const pk_nature, self->natures, event) : NULL;
    pk_value value = pk_value_from(&counted, nature);
    bool is_shared = value.level <= 0 && (value.whole_machine > 0 || value.whole_process > 0);
    if (is_shared && self->is_adding_threads)
        pk_doubt(&value, PK_COUNTED_TWICE);
    if (!with_self)
        value.self = PK_ABSENT;
    pk_add_value(node, &value);
}

/* A region counts all that happens inside it, so it does not lack what its inner regions lost. */
static void fill_region(const pk_regions_builder *self, pk_node *node, const pk_tree *tree,
                        const pk_region *region) {
    node->name = pk_name(node, region->name);
    node->calls = region->calls;
    node->elapsed_ns = region->elapsed_ns;
    if (region->discarded.calls)
        node->discarded = region->discarded.calls;
    pk_reserve_values(node, tree->width);
    for (size_t i = 0; i < tree->width; i++) {
        pk_accumulator accumulator = pk_region_accumulator(tree, region, i);
        add_accumulator(self, node, &accumulator, i, true);
    }
    unsigned refused = pk_may_lack_refused_calls(tree, region) ? tree->refusals.causes : 0;
    mark_as_lacking(node, region->discarded.causes | refused);
}

/* The totals are the sum of the outermost regions. */
static void fill_totals(const pk_regions_builder *self, pk_node *node, const pk_tree *tree) {
    unsigned causes = tree->refused.causes;
    node->elapsed_ns = 0;
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->regions[i]->parent)
            continue;
        node->elapsed_ns += tree->regions[i]->elapsed_ns;
        causes |= tree->regions[i]->discarded.causes;
    }
    if (pk_tree_is_empty(tree))
        return;
    for (size_t event = 0; event < self->events.count; event++) {
        pk_accumulator total = {0};
        for (size_t i = 0; i < tree->count; i++) {
            if (tree->regions[i]->parent)
                continue;
            pk_accumulator accumulator = pk_region_accumulator(tree, tree->regions[i], event);
            pk_accumulator_add(&total, &accumulator);
        }
        add_accumulator(self, node, &total, event, false);
    }
    mark_as_lacking(node, causes);
}

/* Gives a thread or the whole the tree's totals and regions. False if memory has run out. */
static bool fill_from_tree(const pk_regions_builder *self, pk_node *top, const pk_tree *tree) {
    /* An entry for each region, and a last one for `top`. */
    struct place {
        pk_node *node;
        size_t children;
    } *places = calloc(tree->count + 1, sizeof *places);
    if (!places)
        return false;
    places[tree->count].node = top;
    for (size_t i = 0; i < tree->count; i++) {
        const pk_region *parent = tree->regions[i]->parent;
        places[parent ? parent->index : tree->count].children++;
    }
    pk_arena *arena = pk_arena_of(top);
    for (size_t i = 0; i < tree->count && !arena->failed; i++) {
        const pk_region *region = tree->regions[i];
        struct place *parent = &places[region->parent ? region->parent->index : tree->count];
        pk_list_reserve(arena, &parent->node->regions, parent->children, sizeof(pk_node *));
        places[i].node = pk_add_node(parent->node, &parent->node->regions);
        fill_region(self, places[i].node, tree, region);
    }
    free(places);
    fill_totals(self, top, tree);
    return !arena->failed;
}

static bool add_thread_node(const pk_tree *tree, pk_regions_builder *self) {
    if (!tree->count && !tree->refused.causes)
        return true;
    pk_node *thread = pk_add_node(self->whole, &pk_edit_facts(self->whole)->threads);
    thread->name = pk_name(thread, tree->thread_name);
    thread->rank = pk_or(self->whole->rank, 0);
    thread->pid = self->pid;
    thread->tid = tree->thread;
    if (tree->thread_count)
        pk_edit_facts(thread)->thread_count = tree->thread_count;
    return fill_from_tree(self, thread, tree) && pk_tree_add(&self->sum, tree, SIZE_MAX);
}

static bool has_open_calls(const pk_tree *tree) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->regions[i]->open)
            return true;
    return tree->open_refused;
}

/* Each region of a copy has its original's index. */
static void lose_open_calls(pk_tree *copy, const pk_tree *tree) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->regions[i]->open)
            pk_loss_add(&copy->regions[i]->discarded,
                        (pk_loss){tree->regions[i]->open, PK_LOST_STILL_OPEN});
    if (tree->open_refused)
        pk_loss_add(&copy->refused, (pk_loss){1, PK_LOST_STILL_OPEN});
}

bool pk_add_thread_of(const pk_tree *tree, pk_regions_builder *self) {
    if (!self->open_calls_are_lost || !has_open_calls(tree))
        return add_thread_node(tree, self);
    pk_tree copy = {.width = tree->width, .thread = tree->thread};
    memcpy(copy.thread_name, tree->thread_name, sizeof copy.thread_name);
    bool added = pk_tree_add(&copy, tree, SIZE_MAX);
    if (added) {
        lose_open_calls(&copy, tree);
        added = add_thread_node(&copy, self);
    }
    pk_tree_free(&copy);
    return added;
}

/* ---- Gaps ---- */

static void add_path_of(pk_text *path, const pk_region *region) {
    if (region->parent)
        add_path_of(path, region->parent);
    pk_extend_path(path, path->length, region->name);
}

/* The gap's place is the region's path and `suffix`, or for no region the totals. */
static void add_gap_for(pk_node *whole, pk_loss loss, const pk_region *region, const char *suffix) {
    if (!loss.causes)
        return;
    pk_gap gap = {.what = "call",
                  .where = PK_TOUCHES_TOTALS,
                  .reason = reason_for(whole, loss.causes),
                  .count = loss.calls ? loss.calls : 1}; /* Else part of one call is missing. */
    if (region) {
        pk_text path = {0};
        add_path_of(&path, region);
        pk_text_add(&path, suffix);
        gap.where = PK_TOUCHES_REGIONS;
        gap.region = pk_intern_text(pk_arena_of(whole), &path);
    }
    pk_add_gap(whole, gap, 0);
}

static void add_gaps_of(pk_node *whole, const pk_tree *sum) {
    add_gap_for(whole, sum->refused, NULL, "");
    for (size_t i = 0; i < sum->count; i++) {
        const pk_region *region = sum->regions[i];
        add_gap_for(whole, region->discarded, region, "");
        add_gap_for(whole, region->refused, region, "/*");
    }
}

/* ---- The whole ---- */

pk_regions_builder pk_begin_regions(pk_node *whole, const char *events) {
    pk_regions_builder self = {.whole = whole};
    pk_arena *arena = pk_arena_of(whole);
    for (pk_span name; pk_next_item(&events, &name);)
        PK_PUSH(arena, &self.events, const char *,
                pk_intern_printf(arena, "%.*s", (int)name.length, name.start));
    self.sum.width = self.events.count;
    return self;
}

void pk_add_nature_line(pk_text *lines, const pk_nature *nature) {
    pk_text_printf(lines, "%d%d%d%d %016" PRIx64 " %s\n", nature->is_level, nature->holds_double,
                   nature->whole_process, nature->whole_machine,
                   (uint64_t)pk_bits_of(nature->scale), pk_or_empty(nature->unit));
}

void pk_read_nature_lines(pk_regions_builder *self, const char *lines) {
    enum { SCALE_AT = 5, UNIT_AT = 22 };
    pk_arena *arena = pk_arena_of(self->whole);
    for (const char *end; lines && (end = strchr(lines, '\n')) && end - lines >= UNIT_AT;
         lines = end + 1) {
        double scale = pk_double_from((int64_t)strtoull(lines + SCALE_AT, NULL, 16));
        int length = (int)fmin((double)(end - lines - UNIT_AT), PK_MAX_UNIT);
        PK_PUSH(arena, &self->natures, pk_nature,
                {length ? pk_intern_printf(arena, "%.*s", length, lines + UNIT_AT) : NULL,
                 scale > 0x1p-200 && scale < 0x1p200 ? scale : 0, lines[0] == '1', lines[1] == '1',
                 lines[2] == '1', lines[3] == '1'});
    }
}

bool pk_add_sum_of_threads(pk_regions_builder *self) {
    self->is_adding_threads = pk_facts_of(self->whole)->threads.count > 1;
    if (!fill_from_tree(self, self->whole, &self->sum))
        return false;
    add_gaps_of(self->whole, &self->sum);
    return true;
}

void pk_lose_parked_calls(pk_node *whole, int64_t calls) {
    if (calls)
        pk_add_gap(whole,
                   (pk_gap){"call", PK_TOUCHES_EVERYTHING, .count = calls,
                            .reason = "a task was waiting inside a region when its program ended"},
                   0);
}
