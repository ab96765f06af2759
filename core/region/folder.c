/* Summing a folder of journals: a run's folder, or PAPIKIT_OUTPUT=DIR/. */
#include "../format/format.h"
#include "../result/notes.h"
#include "journal/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* One file of the folder. Copies of a journal have the same `run.pid` and `run.opened_unix_ns`. */
typedef struct folder_part {
    papikit_result *result;
    pk_journal_run run;
    size_t path_length;
} folder_part;

typedef struct journal_folder {
    pk_arena arena;
    bool is_run_folder;
    pk_index expected; /* the journals that the list names, by key_of_run() */
    pk_index parts;    /* each entry has one folder_part */
    pk_list results;   /* of papikit_result *: those of the parts, and one for what is missing */
} journal_folder;

/* The name "regions.PID.TIME.journal" serves where the header cannot: for a damaged file, one that
 * became JSON at exit, or one of release 1.1. All zero for any other name. */
static pk_journal_run run_named(const char *name) {
    char *rest;
    int64_t pid = strtoll(name + strlen(PK_JOURNAL_PREFIX), &rest, 10);
    int64_t opened = *rest == '.' ? strtoll(rest + 1, NULL, 10) : 0;
    return opened > 0 ? (pk_journal_run){pid, opened, 0} : (pk_journal_run){0};
}

static const char *key_of_run(pk_arena *arena, pk_journal_run run) {
    return pk_intern_printf(arena, "%" PRId64 ".%" PRId64, run.pid, run.opened_unix_ns);
}

static bool is_journals_name(const char *name) {
    return strncmp(name, PK_JOURNAL_PREFIX, strlen(PK_JOURNAL_PREFIX)) == 0 &&
           pk_has_journals_ending(name);
}

static int is_journal(const struct dirent *entry) {
    return is_journals_name(entry->d_name);
}

/* ---- The list of journals, which shows when one has been removed ---- */

/* A line that a full disk cut short is no journal's name, and is passed over. */
static void read_journal_list(journal_folder *self, int file) {
    struct stat about;
    if (file < 0 || fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        return;
    char *lines = pk_arena_zeroed(&self->arena, (size_t)about.st_size + 1, 1);
    if (!lines || TEMP_FAILURE_RETRY(pread(file, lines, (size_t)about.st_size, 0)) < 0)
        return;
    for (const char *name; (name = strsep(&lines, "\n"));)
        if (is_journals_name(name))
            pk_index_add(&self->arena, &self->expected, key_of_run(&self->arena, run_named(name)));
}

static int32_t lost_processes(int64_t count, const char *reason, papikit_result **result) {
    pk_node *whole = pk_empty_result();
    if (whole)
        pk_add_lost_processes(whole, count, reason);
    return pk_finish_result(whole, result);
}

static int32_t removed_journals(const journal_folder *self, papikit_result **result) {
    int64_t count = 0;
    PK_EACH (const pk_entry, journal, self->expected.entries)
        count += !pk_index_find(&self->parts, journal->key);
    const char *reason = self->is_run_folder
                             ? "its journal was removed from TMPDIR during the run"
                             : "its journal was removed from the folder: if that was meant, "
                               "remove " PK_JOURNAL_LIST " too";
    return count ? lost_processes(count, reason, result) : PAPIKIT_OK;
}

/* ---- The files ---- */

/* Of two copies, the one that has counted for longer is the later. The original's name is shorter.
 */
static bool is_better_copy(const folder_part *part, const folder_part *other) {
    if (part->result->elapsed_ns != other->result->elapsed_ns)
        return part->result->elapsed_ns > other->result->elapsed_ns;
    return part->path_length < other->path_length;
}

static int32_t load_part(journal_folder *self, const char *path) {
    folder_part part = {.path_length = strlen(path)};
    pk_journal_reading how = self->is_run_folder ? PK_READ_FOR_COMMAND : PK_READ_AS_IT_IS;
    int32_t status = pk_load_file(path, true, how, &part.result, &part.run);
    if (status && status != PAPIKIT_ENOMEM)
        lost_processes(1, papikit_error_message(), &part.result);
    if (!part.result)
        return pk_out_of_memory();
    struct stat about;
    if (!part.run.opened_unix_ns) {
        part.run = run_named(pk_last_part(path));
        part.run.last_call_unix_ns = stat(path, &about) == 0 ? pk_file_time_ns(about.st_mtim) : 0;
    }
    const char *key = part.run.opened_unix_ns ? key_of_run(&self->arena, part.run) : path;
    pk_entry *entry = pk_index_add(&self->arena, &self->parts, key);
    if (entry && !entry->items.count)
        PK_PUSH(&self->arena, &entry->items, folder_part, {0});
    folder_part *kept = entry && entry->items.count ? entry->items.items : NULL;
    if (kept && (!kept->result || is_better_copy(&part, kept))) {
        papikit_result_free(kept->result);
        *kept = part;
    } else {
        papikit_result_free(part.result);
    }
    return PAPIKIT_OK;
}

static pk_digits utc_text(time_t seconds) {
    pk_digits text = {"?"};
    struct tm fields;
    if (gmtime_r(&seconds, &fields))
        strftime(text.text, sizeof text.text, "%Y-%m-%d %H:%M:%S", &fields);
    return text;
}

/* Old runs stay in a folder, and only this tells a reader so. */
static int32_t note_time_span(const journal_folder *self, papikit_result **sum) {
    int64_t from = INT64_MAX, to = 0;
    PK_EACH (const pk_entry, entry, self->parts.entries) {
        pk_journal_run run = PK_AT(folder_part, entry->items, 0).run;
        int64_t opened = run.opened_unix_ns / 1000000000, last = run.last_call_unix_ns / 1000000000;
        from = opened > 0 && opened < from ? opened : from;
        to = opened > to ? opened : to;
        to = last > to ? last : to;
    }
    if (from > to)
        return PAPIKIT_OK;
    uint32_t count = self->parts.entries.count;
    pk_add_note(*sum, PK_NOTE_TIME_SPAN, "this sums %u journal%s, from %s to %s UTC", count,
                count == 1 ? "" : "s", utc_text(from).text, utc_text(to).text);
    pk_set_note_figure(*sum, "journals", count);
    pk_set_note_figure(*sum, "from_unix_s", from);
    pk_set_note_figure(*sum, "to_unix_s", to);
    return pk_finish_result(*sum, sum);
}

/* ---- Ranks ---- */

static int by_rank_of_process(const void *left, const void *right) {
    const pk_node *a = *(const pk_node *const *)left, *b = *(const pk_node *const *)right;
    return PK_ORDER(a->rank, b->rank);
}

static bool are_one_job(papikit_result **parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (parts[i]->rank == PK_ABSENT ||
            pk_facts_of(parts[i])->job_size != pk_facts_of(parts[0])->job_size ||
            pk_facts_of(parts[i])->scope != pk_facts_of(parts[0])->scope)
            return false;
    return true;
}

/* Sums the processes of each rank, and merges the ranks. */
static int32_t merge_job(papikit_result **parts, size_t count, papikit_result **job) {
    papikit_result **ranks = calloc(count, sizeof(papikit_result *));
    if (!ranks)
        return pk_out_of_memory();
    qsort(parts, count, sizeof(papikit_result *), by_rank_of_process);
    int32_t status = PAPIKIT_OK;
    size_t rank_count = 0;
    for (size_t first = 0, next = 0; !status && first < count; first = next) {
        while (next < count && parts[next]->rank == parts[first]->rank)
            next++;
        status = pk_sum_regions(parts + first, next - first, &ranks[rank_count++]);
    }
    if (!status)
        status = pk_merge_found_ranks(ranks, rank_count, job);
    while (rank_count)
        papikit_result_free(ranks[--rank_count]);
    free(ranks);
    return status;
}

/* A daemonized process may not know its job's name, and gets that of the others. */
static int32_t settle_on_one_job(papikit_result **parts, size_t count) {
    const char *job = "";
    for (size_t i = 0; i < count; i++) {
        const char *own = pk_or_empty(pk_facts_of(parts[i])->job);
        if (*own && *job && strcmp(own, job) != 0)
            return pk_fail(PAPIKIT_EMISMATCH,
                           "it has the journals of more than one job (%s and %s): move them apart, "
                           "and give each job a folder of its own",
                           pk_shown(job).text, pk_shown(own).text);
        job = *own ? own : job;
    }
    for (size_t i = 0; *job && i < count; i++)
        pk_edit_facts(parts[i])->job = pk_name(parts[i], job);
    return PAPIKIT_OK;
}

static int32_t merge_processes(papikit_result **parts, size_t count, bool may_be_job,
                               papikit_result **merged) {
    int32_t status = may_be_job ? settle_on_one_job(parts, count) : PAPIKIT_OK;
    if (status)
        return status;
    if (may_be_job && are_one_job(parts, count))
        return merge_job(parts, count, merged);
    for (size_t i = 0; i < count; i++)
        pk_set_job(parts[i], NULL);
    return pk_sum_regions(parts, count, merged);
}

/* ---- The folder ---- */

/* The list is read first, since a process that starts meanwhile adds to it last. */
static int32_t load_parts(journal_folder *self, const char *folder) {
    int list = pk_open_journal_list(folder, O_RDONLY);
    read_journal_list(self, list);
    if (list >= 0)
        close(list);
    pk_list paths = {0};
    int32_t status = pk_list_folder(&self->arena, folder, is_journal, &paths);
    pk_list_reserve(&self->arena, &self->results, paths.count + 1, sizeof(papikit_result *));
    for (size_t i = 0; !status && !self->arena.failed && i < paths.count; i++)
        status = load_part(self, PK_AT(const char *, paths, i));
    /* Not PK_PUSH(), which does nothing once the arena has failed, and would leak them. */
    papikit_result **results = self->results.items, *missing = NULL;
    PK_EACH (const pk_entry, entry, self->parts.entries)
        PK_EACH (const folder_part, part, entry->items)
            results[self->results.count++] = part->result;
    if (!status)
        status = self->arena.failed ? pk_out_of_memory() : removed_journals(self, &missing);
    if (missing)
        results[self->results.count++] = missing;
    return status;
}

static int32_t sum_folder(journal_folder *self, const char *folder, papikit_result **sum) {
    *sum = NULL;
    int32_t status = load_parts(self, folder);
    if (!status && self->results.count)
        status = pk_blame_file(
            merge_processes(self->results.items, self->results.count, !self->is_run_folder, sum),
            folder);
    if (*sum && !self->is_run_folder)
        status = note_time_span(self, sum);
    PK_EACH_NODE (result, self->results)
        papikit_result_free(result);
    pk_arena_free(&self->arena);
    return status;
}

int32_t pk_load_journals(const char *folder, papikit_result **sum) {
    return sum_folder(&(journal_folder){0}, folder, sum);
}

int32_t pk_load_run_folder(const char *folder, int list, papikit_result **sum) {
    journal_folder self = {.is_run_folder = true};
    read_journal_list(&self, list);
    return sum_folder(&self, folder, sum);
}

void pk_empty_run_folder(const char *folder) {
    pk_arena arena = {0};
    pk_list paths = {0};
    pk_list_folder(&arena, folder, is_journal, &paths);
    PK_EACH (const char *, path, paths)
        unlink(*path);
    pk_arena_free(&arena);
    int list = pk_open_journal_list(folder, O_WRONLY | O_TRUNC);
    if (list >= 0)
        close(list);
}
