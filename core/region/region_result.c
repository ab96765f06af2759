/* Making a result of the regions: a node for each thread, their sum, and the gaps in them. */
#include "../count/bystanders.h"
#include "../result/result.h"
#include "regions.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct regions_builder {
    pk_node *whole;
    pk_list events; /* of const char *, in the order of a region's tallies */
    pk_tree sum;
} regions_builder;

static const char *reason_for(const pk_node *node, unsigned causes) {
    pk_text reason = {0};
    pk_describe_causes(&reason, causes);
    return pk_intern_text(pk_arena_of(node), &reason);
}

static void mark_as_lacking(pk_node *node, unsigned causes) {
    if (causes)
        pk_lower_quality(node, 0, PAPIKIT_QUALITY_ESTIMATED, reason_for(node, causes));
}

static void add_tally(pk_node *node, const pk_tally *tally, const char *event, bool with_self) {
    papikit_value counted = pk_tally_value(tally, event);
    pk_value value = pk_value_from(&counted, tally->origin.level);
    if (!with_self)
        value.self = PK_ABSENT;
    pk_add_value(node, &value);
}

/* A region counts all that happens inside it, so it does not lack what its inner regions lost. */
static void fill_region(const regions_builder *self, pk_node *node, const pk_tree *tree,
                        const pk_region *region) {
    node->name = pk_name(node, region->name);
    node->calls = region->calls;
    node->elapsed_ns = region->elapsed_ns;
    if (region->discarded.calls)
        node->discarded = region->discarded.calls;
    pk_reserve_values(node, tree->width);
    for (size_t i = 0; i < tree->width; i++) {
        pk_tally tally = pk_region_tally(tree, region, i);
        add_tally(node, &tally, PK_AT(const char *, self->events, i), true);
    }
    unsigned refused = pk_may_lack_refused_calls(tree, region) ? tree->refusals.causes : 0;
    mark_as_lacking(node, region->discarded.causes | refused);
}

/* The totals are the sum of the outermost regions. */
static void fill_totals(const regions_builder *self, pk_node *node, const pk_tree *tree) {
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
        pk_tally total = {0};
        for (size_t i = 0; i < tree->count; i++) {
            if (tree->regions[i]->parent)
                continue;
            pk_tally tally = pk_region_tally(tree, tree->regions[i], event);
            pk_tally_add(&total, &tally);
        }
        add_tally(node, &total, PK_AT(const char *, self->events, event), false);
    }
    mark_as_lacking(node, causes);
}

/* Gives a thread or the whole the tree's totals and regions. False if memory has run out. */
static bool fill_from_tree(const regions_builder *self, pk_node *top, const pk_tree *tree) {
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

static bool add_thread_of(const pk_tree *tree, void *builder) {
    regions_builder *self = builder;
    pk_node *thread = pk_add_node(self->whole, &pk_edit_facts(self->whole)->threads);
    thread->name = pk_name(thread, tree->thread_name);
    thread->rank = 0;
    thread->pid = getpid();
    thread->tid = tree->thread;
    if (tree->thread_count)
        pk_edit_facts(thread)->thread_count = tree->thread_count;
    return fill_from_tree(self, thread, tree) && pk_tree_add(&self->sum, tree, SIZE_MAX);
}

/* ---- Gaps ---- */

static void add_path_of(pk_text *path, const pk_region *region) {
    if (region->parent) {
        add_path_of(path, region->parent);
        pk_text_add(path, "/");
    }
    pk_text_add(path, region->name);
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

/* ---- The result ---- */

static pk_list list_of_events(pk_node *whole, const char *names) {
    pk_arena *arena = pk_arena_of(whole);
    pk_list events = {0};
    for (pk_span name; pk_next_item(&names, &name);)
        PK_PUSH(arena, &events, const char *,
                pk_intern_printf(arena, "%.*s", (int)name.length, name.start));
    return events;
}

static bool fill_whole(regions_builder *self, bool reset) {
    const pk_region_setup *setup = pk_regions_setup();
    self->events = list_of_events(self->whole, setup->events);
    self->sum.width = setup->width;
    if (setup->options.scope)
        pk_edit_facts(self->whole)->scope = setup->options.scope;
    if (setup->options.flags & PAPIKIT_DESCENDANTS)
        pk_edit_facts(self->whole)->descendants = true;
    if (pk_arena_of(self->whole)->failed || !pk_visit_trees(reset, add_thread_of, self))
        return false;
    if (!pk_tree_add(&self->sum, pk_stray_losses(), SIZE_MAX) ||
        !fill_from_tree(self, self->whole, &self->sum))
        return false;
    if (setup->note)
        pk_add_note(self->whole, "%s", setup->note);
    for (size_t i = 0; pk_region_note(i); i++)
        pk_add_note(self->whole, "%s", pk_region_note(i));
    pk_note_region_bystanders(self->whole, reset);
    add_gaps_of(self->whole, &self->sum);
    return true;
}

int32_t papikit_regions_result(int32_t reset, papikit_result **result) {
    if (!result)
        return pk_null_argument();
    *result = NULL;
    regions_builder builder = {.whole = pk_begin_result(PAPIKIT_SCOPE_THREAD)};
    if (!builder.whole)
        return pk_out_of_memory();
    pk_lock(PK_LOCK_REGIONS);
    if (!fill_whole(&builder, reset))
        pk_arena_of(builder.whole)->failed = true;
    int32_t status = pk_finish_result(builder.whole, result);
    /* After a failure the counts stay, and go into the next result. */
    if (reset && !status)
        pk_forget_taken();
    pk_unlock(PK_LOCK_REGIONS);
    pk_tree_free(&builder.sum);
    return status;
}
