/* Loading from a path: a journal, a folder of them, or what format/load.c reads. */
#include "../base/large_stack.h"
#include "../format/format.h"
#include "journal/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_journals_ending(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ".journal") == 0;
}

/* A journal not named *.journal is a PAPIKIT_OUTPUT=FILE whose process has not exited cleanly. */
static int32_t load_journal(int file, const pk_journal_header *header, const char *path,
                            bool run_is_over, papikit_result **result) {
    int32_t status = pk_read_journal(file, run_is_over, result);
    if (status || (*result)->rank != PK_ABSENT || has_journals_ending(path))
        return status;
    pk_add_gap_of_descendants(*result, path, header->loaded_ns);
    return pk_finish_result(*result, result);
}

/* A journal or a saved result. With `regular_only`, nothing else is opened and waited for. */
static int32_t load_any_file(const char *path, bool regular_only, bool run_is_over,
                             papikit_result **result) {
    *result = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (regular_only ? O_NONBLOCK : 0));
    if (file < 0)
        return pk_blame_file(pk_fail_errno(), path);
    struct stat about;
    pk_journal_header header;
    bool is_regular = fstat(file, &about) == 0 && S_ISREG(about.st_mode);
    int32_t status;
    if (is_regular && pk_read_journal_header(file, &header))
        status = load_journal(file, &header, path, run_is_over, result);
    else if (is_regular && !about.st_size)
        status = pk_fail(PAPIKIT_EFORMAT, "it is empty, as after a run on a full disk");
    else if (is_regular || !regular_only)
        status = pk_load_json(file, result);
    else
        status = pk_fail(PAPIKIT_EFORMAT, "it is not a regular file");
    close(file);
    return pk_blame_file(status, path);
}

/* ---- A folder of processes ---- */

static int is_journal(const struct dirent *entry) {
    return strncmp(entry->d_name, "regions.", strlen("regions.")) == 0 &&
           has_journals_ending(entry->d_name);
}

/* Stands for a process whose file cannot be used. */
static int32_t lost_process(papikit_result **result) {
    pk_node *whole = pk_empty_result();
    if (whole)
        pk_add_lost_processes(whole, 1, papikit_error_message());
    return pk_finish_result(whole, result);
}

static int32_t load_processes(pk_list paths, bool run_is_over, papikit_result **parts) {
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = PK_AT(const char *, paths, i);
        int32_t status = load_any_file(path, true, run_is_over, &parts[i]);
        if (status && status != PAPIKIT_ENOMEM)
            lost_process(&parts[i]);
        if (!parts[i])
            return pk_out_of_memory();
    }
    return PAPIKIT_OK;
}

static int by_rank_of_process(const void *left, const void *right) {
    const pk_node *a = *(const pk_node *const *)left, *b = *(const pk_node *const *)right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static bool are_one_job(papikit_result **parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (parts[i]->rank == PK_ABSENT ||
            pk_facts_of(parts[i])->job_size != pk_facts_of(parts[0])->job_size ||
            pk_facts_of(parts[i])->scope != pk_facts_of(parts[0])->scope)
            return false;
    return true;
}

static void forget_ranks(papikit_result **parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        pk_set_job(parts[i], NULL);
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
    forget_ranks(parts, count);
    return pk_sum_regions(parts, count, merged);
}

/* Leaves `merged` NULL if the folder has no process's file. */
static int32_t load_folder_of_processes(const char *folder, bool is_spool,
                                        papikit_result **merged) {
    *merged = NULL;
    pk_arena arena = {0};
    pk_list paths = {0};
    int32_t status = pk_list_folder(&arena, folder, is_journal, &paths);
    papikit_result **parts = calloc(paths.count + 1, sizeof(papikit_result *));
    if (!status)
        status = parts ? load_processes(paths, is_spool, parts) : pk_out_of_memory();
    if (!status && paths.count)
        status = pk_blame_file(merge_processes(parts, paths.count, !is_spool, merged), folder);
    for (size_t i = 0; parts && i < paths.count; i++)
        papikit_result_free(parts[i]);
    free(parts);
    pk_arena_free(&arena);
    return status;
}

int32_t pk_load_spool(const char *folder, papikit_result **sum) {
    return load_folder_of_processes(folder, true, sum);
}

void pk_empty_spool(const char *folder) {
    pk_arena arena = {0};
    pk_list paths = {0};
    pk_list_folder(&arena, folder, is_journal, &paths);
    PK_EACH (const char *, path, paths)
        unlink(*path);
    pk_arena_free(&arena);
}

/* A rank that was killed leaves a journal under the name of its JSON. */
static int32_t load_rank(const char *path, papikit_result **result) {
    return load_any_file(path, false, false, result);
}

/* The owner of PAPIKIT_OUTPUT=FILE cannot know of the descendants that come after its exit. */
static int32_t load_owners_file(const char *path, const struct stat *about,
                                papikit_result **result) {
    int32_t status = load_any_file(path, false, false, result);
    if (!*result || !S_ISREG(about->st_mode) || (*result)->rank != PK_ABSENT ||
        pk_facts_of(*result)->command.items || !(*result)->regions.count)
        return status;
    /* A gap for processes may be for these very files, which must not be counted twice. */
    PK_EACH (const pk_gap, gap, pk_facts_of(*result)->gaps)
        if (strcmp(gap->what, "process") == 0)
            return status;
    size_t gaps = pk_facts_of(*result)->gaps.count;
    pk_add_gap_of_descendants(*result, path, pk_file_time_ns(about->st_mtim) + 1);
    return pk_facts_of(*result)->gaps.count == gaps ? PAPIKIT_OK
                                                    : pk_finish_result(*result, result);
}

static int32_t load_missing_file(const char *path, papikit_result **result) {
    int32_t status = load_any_file(path, false, false, result);
    if (!status || pk_count_descendants_files(path, 0) <= 0)
        return status;
    return pk_fail(status,
                   "%s; workers' files are beside it, with .pid in their names, and "
                   "PAPIKIT_OUTPUT=DIR/ would gather them",
                   papikit_error_message());
}

int32_t papikit_result_load(const char *path, papikit_result **result) {
    PK_NEED_LARGE_STACK(papikit_result_load, path, result);
    if (!path || !result)
        return pk_null_argument();
    struct stat about;
    if (stat(path, &about) != 0)
        return load_missing_file(path, result);
    if (!S_ISDIR(about.st_mode))
        return load_owners_file(path, &about, result);
    int32_t status = load_folder_of_processes(path, false, result);
    return status || *result ? status : pk_load_job(path, load_rank, result);
}
