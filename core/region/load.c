/* Loading from a path: a journal, a folder of them, PAPI_hl's output, or what format/load.c reads.
 */
#include "../base/large_stack.h"
#include "../format/format.h"
#include "../format/papi_hl.h"
#include "journal/reader.h"

/* A process or rank that was killed leaves a journal under the name of its JSON. */
static int32_t load_any_file(const char *path, papikit_result **result) {
    return pk_load_file(path, false, PK_READ_AS_IT_IS, result, &(pk_journal_run){0});
}

/* The owner of PAPIKIT_OUTPUT=FILE cannot know of the descendants that come after its exit. */
static int32_t load_owners_file(const char *path, const struct stat *about,
                                papikit_result **result) {
    int32_t status = load_any_file(path, result);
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
    int32_t status = load_any_file(path, result);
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
    int32_t status = pk_load_papi_hl(path, result);
    if (status || *result)
        return status;
    if (!S_ISDIR(about.st_mode))
        return load_owners_file(path, &about, result);
    status = pk_load_journals(path, result);
    return status || *result ? status : pk_load_job(path, load_any_file, result);
}
