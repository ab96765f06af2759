/* The result of this process's own regions. */
#include "../base/large_stack.h"
#include "../count/out_of_scope.h"
#include "../format/format.h"
#include "../result/notes.h"
#include "journal/journal.h"
#include "nodes.h"
#include "outputs.h"
#include "regions.h"

#include <stdlib.h>
#include <unistd.h>

typedef enum occasion { TO_LOOK, TO_RESET, AT_EXIT } occasion;

static bool visit_thread(const pk_tree *tree, void *builder) {
    return pk_add_thread_of(tree, builder);
}

static bool fill_whole(pk_node *whole, occasion why) {
    const pk_region_setup *setup = pk_regions_setup();
    pk_regions_builder builder = pk_begin_regions(whole, setup->events);
    pk_read_nature_lines(&builder, setup->natures);
    builder.pid = getpid();
    builder.open_calls_are_lost = why == AT_EXIT;
    if (setup->options.scope)
        pk_edit_facts(whole)->scope = setup->options.scope;
    if (setup->options.flags & PAPIKIT_DESCENDANTS)
        pk_edit_facts(whole)->descendants = true;
    bool filled =
        !pk_arena_of(whole)->failed && pk_visit_trees(why == TO_RESET, visit_thread, &builder) &&
        pk_tree_add(&builder.sum, pk_stray_losses(), SIZE_MAX) && pk_add_sum_of_threads(&builder);
    pk_tree_free(&builder.sum);
    if (filled && why == AT_EXIT)
        pk_lose_parked_calls(whole, pk_parked_calls());
    pk_add_bindings_notes(whole);
    if (why == AT_EXIT)
        pk_add_notes_of_outputs(whole);
    if (setup->note)
        pk_add_note(whole, PK_NOTE_EVENTS_DROPPED, "%s", setup->note);
    for (size_t i = 0; pk_region_note(i); i++)
        pk_add_note(whole, PK_NOTE_REGION_ERROR, "%s", pk_region_note(i));
    if (filled)
        pk_out_of_scope_note_regions(whole, why == TO_RESET);
    return filled;
}

static int32_t hand_over(const papikit_result *result, pk_json_receiver receive, void *context) {
    pk_text json;
    int32_t status = pk_render_to_text(pk_render_result, result, PAPIKIT_FORMAT_JSON, 0, &json);
    if (!status && (json.failed || receive(json.bytes, json.length, context)))
        status = pk_out_of_memory();
    free(json.bytes);
    return status;
}

/* `receive` is another copy of the core's, or NULL. After a failure the counts stay, and go into
 * the next result. */
static int32_t own_result(occasion why, pk_json_receiver receive, void *context,
                          papikit_result **result) {
    pk_lock(PK_LOCK_REGIONS);
    pk_journal_release_pages(); /* The result is about to take as much memory again. */
    pk_node *whole = pk_begin_result(PAPIKIT_SCOPE_THREAD);
    if (whole && !fill_whole(whole, why))
        pk_arena_of(whole)->failed = true;
    int32_t status = pk_finish_result(whole, result);
    if (!status && receive)
        status = hand_over(*result, receive, context);
    if (!status && why == TO_RESET) {
        pk_forget_taken();
        if ((*result)->regions.count)
            pk_outputs_cleared();
    }
    pk_unlock(PK_LOCK_REGIONS);
    return status;
}

int32_t pk_regions_at_exit(papikit_result **result) {
    return own_result(AT_EXIT, NULL, NULL, result);
}

/* ---- Between copies of the core ---- */

int32_t pk_regions_as_json(int32_t reset, pk_json_receiver receive, void *context) {
    papikit_result *result;
    int32_t status = own_result(reset ? TO_RESET : TO_LOOK, receive, context, &result);
    papikit_result_free(result);
    return status;
}

static int32_t receive_result(const char *json, uint64_t length, void *context) {
    papikit_result **result = context;
    int32_t status = papikit_result_parse(json, length, result);
    if (status)
        return status;
    pk_add_environment(*result); /* The leader does not know what a binding recorded here. */
    return pk_finish_result(*result, result);
}

int32_t papikit_regions_result(int32_t reset, papikit_result **result) {
    PK_NEED_LARGE_STACK(papikit_regions_result, reset, result);
    if (!result)
        return pk_null_argument();
    *result = NULL;
    if (pk_leader())
        return pk_relayed(pk_leader()->result(reset, receive_result, result));
    return own_result(reset ? TO_RESET : TO_LOOK, NULL, NULL, result);
}
