/* What merging the ranks of a job adds: each rank's own figures, and which ranks are missing. */
#include "merge.h"
#include "notes.h"

#include <inttypes.h>

static int by_rank(const void *left, const void *right) {
    return PK_ORDER(((const pk_input *)left)->number, ((const pk_input *)right)->number);
}

int32_t pk_check_one_job(pk_list parts) {
    pk_list_sort(parts, sizeof(pk_input), by_rank);
    const pk_input *ranks = parts.items;
    const char *job = pk_or_empty(pk_facts_of(ranks[0].node)->job);
    for (size_t i = 1; i < parts.count; i++) {
        bool twice = ranks[i].number == ranks[i - 1].number;
        if (twice || strcmp(pk_or_empty(pk_facts_of(ranks[i].node)->job), job) != 0)
            return pk_fail(PAPIKIT_EMISMATCH,
                           "these are the results of more than one job: rank %" PRId64 " %s",
                           ranks[i].number, twice ? "comes twice" : "is of another");
    }
    return PAPIKIT_OK;
}

static bool same_words(pk_list left, pk_list right) {
    for (size_t i = 0; i < left.count && i < right.count; i++)
        if (strcmp(PK_AT(const char *, left, i), PK_AT(const char *, right, i)) != 0)
            return false;
    return left.count == right.count;
}

static void add_missing_ranks(pk_node *job, pk_list parts) {
    pk_facts *facts = pk_edit_facts(job);
    facts->missing_ranks = (pk_list){0};
    int64_t expected = 0;
    for (size_t i = 0; i <= parts.count; i++) {
        int64_t rank = i < parts.count ? PK_AT(pk_input, parts, i).number : facts->job_size;
        if (rank > expected)
            PK_PUSH(pk_arena_of(job), &facts->missing_ranks, pk_range, {expected, rank - 1});
        expected = rank + 1;
    }
    pk_add_missing_ranks_gap(job);
}

void pk_merge_ranks(pk_node *job, pk_list parts) {
    pk_arena *arena = pk_arena_of(job);
    pk_facts *facts = pk_edit_facts(job);
    pk_list incomplete = {0};
    bool one_command = true;
    job->rank = job->pid = PK_ABSENT;
    job->elapsed_ns = 0;
    facts->job_size = PK_AT(pk_input, parts, parts.count - 1).number + 1;
    facts->ranks = (pk_list){0};
    pk_list_reserve(arena, &facts->ranks, parts.count, sizeof(pk_node *));
    PK_EACH (const pk_input, part, parts) {
        const pk_facts *own = pk_facts_of(part->node);
        pk_add_copy(job, &facts->ranks, part->node);
        if (own->job_size > facts->job_size)
            facts->job_size = own->job_size;
        if (part->node->elapsed_ns > job->elapsed_ns)
            job->elapsed_ns = part->node->elapsed_ns;
        if (!pk_is_complete(part->node))
            pk_extend_ranges(arena, &incomplete, part->number);
        one_command &= !own->command.items || same_words(own->command, facts->command);
    }
    if (!one_command)
        pk_add_note(job, PK_NOTE_MIXED_COMMANDS,
                    "the ranks ran different commands; the title is the first rank's");
    if (incomplete.count)
        pk_add_note(job, PK_NOTE_RANKS_WITH_GAPS, "ranks with gaps: %s",
                    pk_ranges_text(arena, incomplete));
    add_missing_ranks(job, parts);
}
