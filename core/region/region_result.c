/* The regions so far as a result, and saving them at exit. */
#include "../result/result.h"
#include "regions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_tallies(pk_node *node, const pk_tally *tallies, size_t width, const char *events) {
    char name[PK_MAX_EVENT_NAME + 1];
    pk_reserve_values(node, width);
    for (pk_span item; pk_next_item(&events, &item); tallies++) {
        snprintf(name, sizeof name, "%.*s", (int)item.length, item.start);
        const pk_event named = {.name = name};
        const pk_counter blank = {.event = &named, .reason = "no call was counted to its end"};
        const pk_counter *counter = tallies->counter.event ? &tallies->counter : &blank;
        papikit_value counted = pk_value_of(counter, &tallies->total);
        if (node->calls != PK_ABSENT)
            counted.self = pk_count_of(counter, &tallies->self);
        pk_value value = pk_value_from(&counted, counter->level);
        pk_add_value(node, &value);
    }
}

/* Gives a node the tree's regions, and as its totals the sum of the outermost ones. */
static void add_tree(pk_node *node, const pk_tree *tree, const char *events) {
    pk_node **nodes = calloc(tree->count + 1, sizeof(pk_node *));
    pk_tally *totals = calloc(tree->width + 1, sizeof *totals);
    node->elapsed_ns = 0;
    pk_arena_of(node)->failed |= !nodes || !totals;
    for (size_t i = 0; nodes && totals && i < tree->count; i++) {
        const pk_region *region = tree->regions[i];
        pk_node *parent = region->parent ? nodes[region->parent->index] : node;
        pk_node *child = nodes[i] = pk_add_node(node, &parent->regions);
        child->name = pk_name(node, region->name);
        child->calls = region->calls;
        child->discarded = region->discarded ? region->discarded : PK_ABSENT;
        child->elapsed_ns = region->elapsed_ns;
        add_tallies(child, region->tallies, tree->width, events);
        if (region->parent)
            continue;
        node->elapsed_ns += region->elapsed_ns;
        for (size_t j = 0; j < tree->width; j++) {
            const pk_tally *tally = &region->tallies[j];
            if (tally->counter.event)
                pk_tally_add(&totals[j], &tally->counter, tally->total, tally->total);
        }
    }
    if (totals && tree->count)
        add_tallies(node, totals, tree->width, events);
    free(nodes);
    free(totals);
}

static void add_snapshot(pk_node *whole, const pk_region_snapshot *snapshot) {
    add_tree(whole, &snapshot->sum, snapshot->events);
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const pk_tree *tree = &snapshot->threads[i];
        pk_node *thread = pk_add_node(whole, &pk_edit_facts(whole)->threads);
        thread->rank = 0;
        thread->pid = getpid();
        thread->tid = tree->thread;
        thread->name = pk_name(whole, tree->thread_name);
        add_tree(thread, tree, snapshot->events);
    }
    char *rest = snapshot->notes.bytes;
    for (const char *note; (note = strsep(&rest, "\n")) && *note;)
        pk_add_note(whole, "%s", note);
}

int32_t papikit_regions_result(int32_t reset, papikit_result **result) {
    if (!result)
        return pk_null_argument();
    *result = NULL;
    pk_region_snapshot snapshot;
    int32_t status = pk_regions_snapshot(reset, &snapshot);
    if (status)
        return status;
    pk_node *whole = pk_begin_result(PAPIKIT_SCOPE_THREAD);
    if (whole)
        add_snapshot(whole, &snapshot);
    pk_snapshot_free(&snapshot);
    return pk_finish_result(whole, result);
}

/* There is no caller to tell of a failure, and the user did ask for the file. */
__attribute__((destructor)) static void save_regions_at_exit(void) {
    pk_calipers_thread_exits();
    pk_region_outputs outputs = pk_regions_outputs();
    papikit_result *result = NULL;
    if (!outputs.requested && !outputs.spool)
        return;
    int32_t status = papikit_regions_result(0, &result);
    if (!status && outputs.spool)
        papikit_result_save(result, PAPIKIT_FORMAT_JSON, outputs.spool);
    if (outputs.requested &&
        (status || papikit_result_save(result, PAPIKIT_FORMAT_JSON, outputs.requested)))
        fprintf(stderr, "papikit: PAPIKIT_OUTPUT: %s\n", papikit_error_message());
    papikit_result_free(result);
}
