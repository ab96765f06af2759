/* The titles, labels and explanations that the text and the HTML of a result share. */
#include "../result/notes.h"
#include "format.h"

#include <inttypes.h>

pk_headcount pk_count_heads(pk_list members) {
    pk_headcount heads = {0};
    PK_EACH_NODE (member, members) {
        int64_t threads = pk_facts_of(member)->thread_count;
        if (!pk_is_shared_row(member)) {
            heads.apart++;
            continue;
        }
        heads.shared_rows++;
        heads.shared = pk_capped_sum(heads.shared, pk_or(threads, 0));
        heads.has_unknown |= threads == PK_ABSENT;
    }
    return heads;
}

const char *pk_shared_threads_text(pk_arena *arena, pk_headcount heads) {
    static const char words[] = "exited threads that have no figures of their own";
    return heads.has_unknown
               ? words
               : pk_intern_printf(arena, "%s %s", pk_grouped(heads.shared).text, words);
}

const char *pk_member_label(pk_arena *arena, const pk_node *member) {
    int64_t rank = pk_or(member->rank, 0), pid = pk_or(member->pid, 0);
    if (member->tid == PK_ABSENT && !member->name)
        return pk_intern_printf(arena, "rank %" PRId64 " on %s", rank,
                                pk_or_empty(pk_facts_of(member)->host));
    pk_text label = {0};
    if (rank || pk_facts_of(pk_whole_of(member))->job_size > 1)
        pk_text_printf(&label, "rank %" PRId64 ": ", rank);
    pk_text_add(&label, pk_or_empty(member->name));
    int64_t threads = pk_facts_of(member)->thread_count;
    if (pk_is_shared_row(member) && threads != PK_ABSENT)
        pk_text_printf(&label, " (%s)", pk_grouped(threads).text);
    else if (member->tid > 0)
        pk_text_printf(&label, " %" PRId64 "/%" PRId64, pid, member->tid);
    else if (member->tid == PK_ABSENT && member->pid != PK_ABSENT)
        pk_text_printf(&label, " %" PRId64, pid);
    return pk_intern_text(arena, &label);
}

const char *pk_frame_name(pk_arena *arena, const char *name, const char *module) {
    bool is_nameless = strcmp(name, "?") == 0 || (*name == '<' && !strpbrk(name, " :"));
    if (!is_nameless || !*module)
        return name;
    return pk_intern_printf(arena, "%s (%s)", name, pk_last_part(module));
}

static void add_rank_imbalance(pk_text *out, const pk_imbalance *imbalance, int64_t all_ranks) {
    pk_text_printf(out, ", imbalance %s", pk_fixed(imbalance->ratio, 2).text);
    if (pk_or(imbalance->ranks, all_ranks) < all_ranks)
        pk_text_printf(out, " over %" PRId64 " complete ranks", imbalance->ranks);
    pk_text_printf(out, " (slowest: rank %" PRId64 ")", imbalance->slowest_rank);
}

const char *pk_region_remarks(pk_arena *arena, const pk_node *region) {
    pk_text remarks = {0};
    if (region->discarded > 0)
        pk_text_printf(&remarks, ", %s more discarded", pk_grouped(region->discarded).text);
    else if (pk_is_blank(region))
        pk_text_add(&remarks, ", it was still open");
    PK_EACH (const pk_imbalance, imbalance, pk_facts_of(region)->imbalance)
        add_rank_imbalance(&remarks, imbalance, pk_facts_of(pk_whole_of(region))->ranks.count);
    PK_EACH (const pk_thread_imbalance, imbalance, pk_facts_of(region)->thread_imbalance) {
        pk_text_printf(&remarks, ", imbalance %s over %s threads",
                       pk_fixed(imbalance->ratio, 2).text, pk_grouped(imbalance->threads).text);
        if (imbalance->slowest_tid != PK_ABSENT)
            pk_text_printf(&remarks, " (slowest: %" PRId64 ")", imbalance->slowest_tid);
    }
    return pk_intern_text(arena, &remarks);
}

static const char *region_title(pk_arena *arena, const pk_node *region) {
    bool has_time = region->elapsed_ns > 0;
    return pk_intern_printf(arena, "region %s: %s call%s%s%s%s", pk_or_empty(region->name),
                            pk_grouped(region->calls).text, region->calls == 1 ? "" : "s",
                            has_time ? ", " : "",
                            has_time ? pk_duration((double)region->elapsed_ns).text : "",
                            pk_region_remarks(arena, region));
}

static void add_subject(pk_text *out, pk_arena *arena, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    const char *command = pk_intern_joined(arena, facts->command, " ");
    if (*command)
        pk_text_add(out, pk_shown(command).text);
    else if (node->name)
        pk_text_add(out, pk_member_label(arena, node));
    else if (node->pid != PK_ABSENT)
        pk_text_printf(out, "pid %" PRId64, node->pid);
    else
        pk_text_add(out, facts->threads.items && node->regions.items ? "regions" : "counts");
    if (facts->scope >= 0 && !*command)
        pk_text_printf(out, " in %s scope", papikit_scope_name(facts->scope));
    if (facts->descendants > 0)
        pk_text_add(out, ", with descendants");
}

static void add_elapsed(pk_text *out, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    if (node->elapsed_ns == PK_ABSENT)
        return;
    pk_text_printf(out, ": %s", pk_duration((double)node->elapsed_ns).text);
    /* Regions' own totals add up the threads' times. */
    bool is_of_regions =
        facts->scope == PAPIKIT_SCOPE_THREAD ||
        (facts->scope == PAPIKIT_SCOPE_PROCESS && node->regions.count && !facts->command.items);
    if (is_of_regions && !facts->ranks.items && facts->threads.count > 1)
        pk_text_add(out, " summed over the threads, so rates are those of one");
    else
        pk_text_add(out, facts->runs > 1 ? " elapsed a run" : " elapsed");
}

const char *pk_title(pk_arena *arena, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    if (node->calls != PK_ABSENT)
        return region_title(arena, node);
    pk_text title = {0};
    add_subject(&title, arena, node);
    if (facts->ranks.items)
        pk_text_printf(&title, ", %u ranks", facts->ranks.count);
    else if (facts->job_size != PK_ABSENT)
        pk_text_printf(&title, ", rank %" PRId64 " of %" PRId64, pk_or(node->rank, 0),
                       facts->job_size);
    if (facts->runs > 1)
        pk_text_printf(&title, ", %s runs", pk_grouped(facts->runs).text);
    add_elapsed(&title, node);
    if (!pk_is_complete(node))
        pk_text_add(&title, " (incomplete)");
    return pk_intern_text(arena, &title);
}

static void file_event(pk_arena *arena, pk_index *reasons, const char *reason, const char *event) {
    pk_entry *entry = *pk_or_empty(reason) ? pk_index_add(arena, reasons, reason) : NULL;
    if (!entry)
        return;
    PK_EACH (const char *, known, entry->items)
        if (*known == event)
            return;
    PK_PUSH(arena, &entry->items, const char *, event);
}

/* Files each inexact value's event under its reason, once. */
static void collect_reasons(pk_arena *arena, pk_index *reasons, const pk_node *node) {
    for (size_t i = 0; !pk_is_blank(node) && i < node->values.count; i++) {
        pk_value value = pk_value_at(node, i);
        file_event(arena, reasons, value.reason, value.event);
        if (value.quality && value.whole_machine > 0)
            file_event(arena, reasons, "it is the whole machine's, whatever else was running",
                       value.event);
        if (value.quality && value.whole_process > 0)
            file_event(arena, reasons, "it is the whole process's, whatever the scope",
                       value.event);
    }
    PK_EACH_NODE (region, node->regions)
        collect_reasons(arena, reasons, region);
    PK_EACH_NODE (thread, pk_facts_of(node)->threads)
        collect_reasons(arena, reasons, thread);
}

void pk_write_explanations(pk_output *out, const pk_node *node) {
    pk_arena *arena = &out->arena;
    pk_list gaps = pk_facts_of(pk_whole_of(node))->gaps;
    pk_index reasons = {0}, told = {0};
    PK_EACH (const pk_gap, gap, gaps) {
        pk_write_line(out, PK_LINE_BAD, "%s", pk_gap_line(arena, gap));
        pk_index_add(arena, &told, pk_or_empty(gap->reason));
    }
    collect_reasons(arena, &reasons, node);
    PK_EACH (const pk_entry, reason, reasons.entries)
        if (!pk_index_find(&told, reason->key))
            pk_write_line(out, PK_LINE_NOTE, "note: %s: %s",
                          pk_intern_joined(arena, reason->items, ", "), reason->key);
    PK_EACH (const pk_profile, profile, pk_facts_of(node)->profile)
        if (profile->reason && !pk_index_find(&told, profile->reason))
            pk_write_line(out, PK_LINE_NOTE, "note: functions: %s", profile->reason);
    PK_EACH_NOTE (note, node)
        if (!gaps.count || !pk_note_is(&note, PK_NOTE_GAP))
            pk_write_line(out, PK_LINE_NOTE, "note: %s", note.text);
}
