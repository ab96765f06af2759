/* Making a result of one journal, with a gap for whatever it could not keep. */
#include "../../result/notes.h"
#include "../nodes.h"
#include "reader.h"

#include <stdlib.h>

enum { PATH_BYTES_ALLOWED = 64 << 20 };

/* A region that counts descendants has the work of their own regions too. */
static void mark_work_counted_twice(pk_node *sum, papikit_result **parts, size_t count) {
    static const char reason[] = "one process counted its descendants, which may have counted the "
                                 "same work in regions of their own";
    pk_arena scratch = {0};
    pk_index owners = {0};
    size_t counting = 0;
    for (size_t i = 0; i < count; i++) {
        counting += parts[i]->regions.count > 0;
        PK_EACH_NODE (region, parts[i]->regions)
            pk_index_push(&scratch, &owners, region->name, &i, sizeof i);
    }
    if (counting > 1)
        pk_lower_quality(sum, 0, PAPIKIT_QUALITY_ESTIMATED, reason);
    PK_EACH_NODE (region, sum->regions) {
        const pk_entry *entry = pk_index_find(&owners, region->name);
        if (!entry || entry->items.count < 2)
            continue;
        pk_lower_quality(region, 0, PAPIKIT_QUALITY_ESTIMATED, reason);
        pk_lower_regions(region, 0, reason);
    }
    pk_arena_end(&scratch, &pk_arena_of(sum)->failed);
}

int32_t pk_sum_regions(papikit_result **parts, size_t count, papikit_result **sum) {
    bool scopes_differ = false, has_descendants = false;
    for (size_t i = 0; i < count; i++) {
        scopes_differ |= strcmp(pk_scope_words(parts[i]), pk_scope_words(parts[0])) != 0;
        has_descendants |= pk_facts_of(parts[i])->descendants > 0;
    }
    for (size_t i = 0; scopes_differ && i < count; i++) {
        pk_edit_facts(parts[i])->scope = PAPIKIT_SCOPE_THREAD;
        pk_edit_facts(parts[i])->descendants = -1;
    }
    int32_t status =
        papikit_result_merge((const papikit_result *const *)parts, count, PAPIKIT_MERGE_SUM, sum);
    if (status || (!scopes_differ && !has_descendants))
        return status;
    if (scopes_differ)
        pk_add_note(*sum, PK_NOTE_REGION_SCOPES,
                    "the regions of some programs counted their whole process");
    if (has_descendants)
        mark_work_counted_twice(*sum, parts, count);
    return pk_finish_result(*sum, sum);
}

/* ---- Texts ---- */

static pk_span text_of_kind(const pk_journal_copy *journal, pk_chunk_kind kind) {
    for (size_t i = 0; i < journal->count; i++)
        if (journal->chunks[i].listing.kind == kind && journal->chunks[i].bytes)
            return pk_fixed_bytes(&journal->chunks[i]);
    return (pk_span){"", 0};
}

/* The next of some strings that each end in a NUL, or "". */
static const char *next_string(pk_span *rest) {
    const char *string = rest->start;
    size_t length = strnlen(string, rest->length);
    if (length == rest->length)
        return "";
    *rest = (pk_span){string + length + 1, rest->length - length - 1};
    return string;
}

static void add_notes_of_kind(pk_node *whole, const char *kind, pk_span notes) {
    for (size_t i = 0; i <= PK_MAX_REGION_NOTES; i++) {
        const char *note = next_string(&notes);
        if (*note)
            pk_add_note(whole, kind, "%s", note);
    }
}

/* A result with no counts, and only the facts that a journal is meant to have. */
static pk_node *begin_with_facts(const pk_node *recorded) {
    pk_node *whole = pk_empty_result();
    if (!whole || !recorded)
        return whole;
    pk_facts *facts = pk_edit_facts(whole);
    whole->rank = recorded->rank;
    facts->job_size = pk_facts_of(recorded)->job_size;
    facts->job = pk_name(whole, pk_facts_of(recorded)->job);
    facts->host = pk_name(whole, pk_facts_of(recorded)->host);
    PK_EACH (const pk_setting, setting, pk_facts_of(recorded)->environment)
        PK_PUSH(pk_arena_of(whole), &facts->environment, pk_setting,
                {pk_name(whole, setting->name), pk_name(whole, setting->value)});
    PK_EACH_NOTE (note, recorded)
        pk_copy_note(whole, &note);
    return whole;
}

/* The processes that counters in the scope process could not follow. */
static void add_recorded_losses(pk_node *whole, const pk_node *recorded) {
    PK_EACH (const pk_gap, gap, pk_facts_of(recorded)->gaps)
        pk_add_lost_processes(whole, gap->count, pk_or_empty(gap->reason));
}

static bool are_usable_events(pk_list events) {
    if (events.count > PK_MAX_EVENTS)
        return false;
    for (size_t i = 0; i < events.count; i++) {
        const char *event = PK_AT(const char *, events, i);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (PK_AT(const char *, events, earlier) == event)
                return false;
        if (strlen(event) > PK_MAX_EVENT_NAME)
            return false;
    }
    return true;
}

/* ---- Trees ---- */

static int32_t thread_of_chunk(const pk_chunk_copy *chunk) {
    pk_snapshot_view view;
    bool is_snapshot =
        chunk->bytes && chunk->listing.kind >= PK_TEXT_KINDS && pk_view_snapshot(chunk, &view);
    return is_snapshot ? view.shape->thread : 0;
}

/* The shared row of exited threads has the id 0, and goes last. */
static int by_thread_id(const void *left, const void *right) {
    uint32_t a = (uint32_t)thread_of_chunk(left) - 1, b = (uint32_t)thread_of_chunk(right) - 1;
    return PK_ORDER(a, b);
}

static int32_t add_snapshot(pk_regions_builder *builder, const pk_chunk_copy *chunk, bool has_ended,
                            pk_allowance *allowance) {
    pk_tree tree = {.width = builder->sum.width};
    int32_t status = pk_decode_snapshot(chunk, allowance, &tree);
    bool holds_strays = !tree.thread && !*tree.thread_name;
    builder->open_calls_are_lost = has_ended && chunk->listing.kind == PK_CHUNK_TREE;
    if (!status && !(holds_strays ? pk_tree_add(&builder->sum, &tree, SIZE_MAX)
                                  : pk_add_thread_of(&tree, builder)))
        status = pk_out_of_memory();
    pk_tree_free(&tree);
    return status;
}

static int32_t add_snapshots(pk_regions_builder *builder, pk_journal_copy *journal, bool has_ended,
                             int64_t *damaged) {
    pk_allowance allowance = {INT64_MAX / 2, INT64_MAX, PATH_BYTES_ALLOWED};
    qsort(journal->chunks, journal->count, sizeof *journal->chunks, by_thread_id);
    for (size_t i = 0; i < journal->count; i++) {
        const pk_chunk_copy *chunk = &journal->chunks[i];
        if (chunk->listing.kind < PK_TEXT_KINDS) {
            *damaged += !chunk->bytes;
            continue;
        }
        int32_t status = add_snapshot(builder, chunk, has_ended, &allowance);
        if (status == PAPIKIT_ENOMEM)
            return status;
        *damaged += status != PAPIKIT_OK;
    }
    return pk_add_sum_of_threads(builder) ? PAPIKIT_OK : pk_out_of_memory();
}

/* ---- The whole ---- */

static void add_journal_gaps(pk_node *whole, const pk_journal_header *header, int64_t damaged) {
    if (header->failure)
        pk_add_lost_processes(whole, 1,
                              pk_intern_printf(pk_arena_of(whole),
                                               "its journal could not grow, and has only some of "
                                               "its calls: %s",
                                               strerror(header->failure)));
    pk_add_lost_processes(whole, damaged > 0, "its journal is damaged, and only part was read");
    pk_add_gaps_of_header(whole, header);
}

static pk_journal_run run_of(const pk_journal_header *header, const pk_tree *sum) {
    int64_t last_ns = 0;
    for (size_t i = 0; i < sum->count; i++)
        if ((int64_t)sum->regions[i]->last_end << PK_END_SHIFT > last_ns)
            last_ns = (int64_t)sum->regions[i]->last_end << PK_END_SHIFT;
    if (header->opened_unix_ns <= 0 || header->opened_ns < 0)
        return (pk_journal_run){0};
    int64_t later_ns = last_ns > header->opened_ns ? last_ns - header->opened_ns : 0;
    return (pk_journal_run){header->writer.pid, header->opened_unix_ns,
                            pk_capped_sum(header->opened_unix_ns, later_ns)};
}

static int32_t fill_from_copy(pk_node *whole, pk_journal_copy *journal, pk_journal_reading how,
                              pk_journal_run *run) {
    pk_span setup = text_of_kind(journal, PK_CHUNK_SETUP);
    pk_regions_builder builder = pk_begin_regions(whole, next_string(&setup));
    if (!are_usable_events(builder.events) || journal->header.writer.pid < 0)
        return pk_fail(PAPIKIT_EFORMAT, "the journal is damaged: its setup makes no sense");
    bool of_process = strcmp(next_string(&setup), papikit_scope_name(PAPIKIT_SCOPE_PROCESS)) == 0;
    pk_edit_facts(whole)->scope = of_process ? PAPIKIT_SCOPE_PROCESS : PAPIKIT_SCOPE_THREAD;
    if (*next_string(&setup))
        pk_edit_facts(whole)->descendants = true;
    pk_read_nature_lines(&builder, next_string(&setup));
    builder.pid = journal->header.writer.pid;
    bool has_ended = how != PK_READ_AS_IT_IS || !journal->live;
    int64_t damaged = 0;
    int32_t status = add_snapshots(&builder, journal, has_ended, &damaged);
    *run = run_of(&journal->header, &builder.sum);
    pk_tree_free(&builder.sum);
    add_notes_of_kind(whole, PK_NOTE_EVENTS_DROPPED, setup);
    add_notes_of_kind(whole, PK_NOTE_REGION_ERROR, text_of_kind(journal, PK_CHUNK_NOTES));
    if (has_ended)
        pk_lose_parked_calls(whole, journal->header.parked_calls);
    add_journal_gaps(whole, &journal->header, damaged);
    return status;
}

/* Adds what the process recorded before an exec. */
static int32_t add_earlier_program(pk_span json, papikit_result **result) {
    papikit_result *parts[] = {NULL, *result};
    *result = NULL;
    int32_t status = papikit_result_parse(json.start, json.length, &parts[0]);
    if (!status)
        status = pk_sum_regions(parts, 2, result);
    papikit_result_free(parts[0]);
    papikit_result_free(parts[1]);
    return status;
}

static int32_t result_of_copy(pk_journal_copy *journal, pk_journal_reading how,
                              papikit_result **result, pk_journal_run *run) {
    pk_span facts = text_of_kind(journal, PK_CHUNK_FACTS);
    papikit_result *recorded = NULL;
    if (facts.length &&
        papikit_result_parse(facts.start, facts.length, &recorded) == PAPIKIT_ENOMEM)
        return PAPIKIT_ENOMEM;
    pk_node *whole = begin_with_facts(recorded);
    int32_t status = whole ? fill_from_copy(whole, journal, how, run) : pk_out_of_memory();
    if (!status && recorded)
        add_recorded_losses(whole, recorded);
    papikit_result_free(recorded);
    if (status) {
        papikit_result_free(whole);
        return status;
    }
    status = pk_finish_result(whole, result);
    pk_span earlier = text_of_kind(journal, PK_CHUNK_EARLIER);
    if (status || !earlier.length || how == PK_READ_FOR_COMMAND)
        return status;
    return add_earlier_program(earlier, result);
}

int32_t pk_read_journal(int file, pk_journal_reading how, papikit_result **result,
                        pk_journal_run *run) {
    *result = NULL;
    pk_journal_copy journal;
    int32_t status = pk_copy_journal(file, &journal);
    if (!status)
        status = result_of_copy(&journal, how, result, run);
    pk_journal_copy_free(&journal);
    return status;
}
