/* Loading a saved result, or the folder of a job. */
#include "json.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int32_t pk_fail_errno(void) {
    return pk_fail(errno == ENOMEM ? PAPIKIT_ENOMEM : PAPIKIT_EIO, "%s", strerror(errno));
}

int32_t pk_blame_file(int32_t status, const char *path) {
    if (!status)
        return PAPIKIT_OK;
    return pk_fail(status, "cannot load %s: %s", pk_shown(path).text, papikit_error_message());
}

int32_t pk_read_whole(int file, pk_text *text) {
    struct stat about;
    if (fstat(file, &about) != 0)
        return pk_fail_errno();
    int32_t status = pk_check_file_size((uint64_t)about.st_size);
    char block[1 << 14];
    for (ssize_t length;
         !status && (length = TEMP_FAILURE_RETRY(read(file, block, sizeof block)));) {
        if (length < 0)
            return pk_fail_errno();
        pk_text_append(text, block, (size_t)length);
        if (text->failed)
            return pk_out_of_memory();
        /* JSON has no NUL, so the parser will refuse this, and a device such as /dev/zero ends. */
        if (memchr(block, '\0', (size_t)length))
            break;
        status = pk_check_file_size(text->length);
    }
    return status;
}

int32_t pk_load_json(int file, papikit_result **result) {
    pk_text text = {0};
    int32_t status = pk_read_whole(file, &text);
    if (!status)
        status = papikit_result_parse(text.bytes, text.length, result);
    free(text.bytes);
    return status;
}

static int is_json_file(const struct dirent *entry) {
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && pk_span_is((pk_span){dot, strlen(dot)}, ".json");
}

static int is_result_folder(const struct dirent *entry) {
    return entry->d_name[0] != '.' && strstr(entry->d_name, ".papiex.");
}

int32_t pk_list_folder(pk_arena *arena, const char *folder, int (*wanted)(const struct dirent *),
                       pk_list *paths) {
    struct dirent **entries;
    int count = scandir(folder, &entries, wanted, versionsort);
    if (count < 0)
        return pk_blame_file(pk_fail_errno(), folder);
    for (int i = 0; i < count; i++) {
        /* Not pk_intern_printf(), since a path need not be UTF-8. */
        char *path = pk_arena_take(arena, strlen(folder) + strlen(entries[i]->d_name) + 2);
        if (path)
            stpcpy(stpcpy(stpcpy(path, folder), "/"), entries[i]->d_name);
        PK_PUSH(arena, paths, const char *, path);
        free(entries[i]);
    }
    free(entries);
    return arena->failed ? pk_out_of_memory() : PAPIKIT_OK;
}

static int32_t load_each_rank(pk_list paths, pk_loader load_file, papikit_result **ranks) {
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = PK_AT(const char *, paths, i);
        int32_t status = load_file(path, &ranks[i]);
        if (!ranks[i])
            return status;
        if (paths.count > 1 && ranks[i]->rank == PK_ABSENT)
            return pk_blame_file(pk_fail(PAPIKIT_EMISMATCH,
                                         "it is not one rank of a job, so it cannot be merged with "
                                         "the rest of its folder"),
                                 path);
    }
    return PAPIKIT_OK;
}

int32_t pk_merge_found_ranks(papikit_result **ranks, size_t count, papikit_result **job) {
    const char *name = pk_facts_of(ranks[0])->job;
    if (count > 1 && name && !*name && !getenv(PK_JOB_VARIABLE))
        return pk_fail(PAPIKIT_EMISMATCH,
                       "its ranks' launcher did not name their job, so they may be "
                       "of several: if they are of one, set " PK_JOB_VARIABLE " to a name");
    return papikit_result_merge((const papikit_result *const *)ranks, count, PAPIKIT_MERGE_RANKS,
                                job);
}

/* One file stands for its folder, unless it is a rank that the others should have joined. */
static bool stands_alone(const pk_node *only) {
    return pk_or(pk_facts_of(only)->job_size, 1) == 1 || pk_facts_of(only)->ranks.count;
}

static int32_t load_ranks(const char *folder, pk_list paths, pk_loader load_file,
                          papikit_result **job) {
    papikit_result **ranks = calloc(paths.count, sizeof(papikit_result *));
    if (!ranks)
        return pk_out_of_memory();
    int32_t status = load_each_rank(paths, load_file, ranks);
    if (!status && paths.count == 1 && ranks[0] && stands_alone(ranks[0])) {
        *job = ranks[0];
        ranks[0] = NULL;
    } else if (!status) {
        status = pk_blame_file(pk_merge_found_ranks(ranks, paths.count, job), folder);
    }
    for (size_t i = 0; i < paths.count; i++)
        papikit_result_free(ranks[i]);
    free(ranks);
    return status;
}

static int32_t load_job(pk_arena *arena, const char *folder, pk_loader load_file,
                        papikit_result **job) {
    pk_list files = {0}, runs = {0};
    int32_t status = pk_list_folder(arena, folder, is_json_file, &files);
    if (status)
        return status;
    if (files.count)
        return load_ranks(folder, files, load_file, job);
    /* After `papiex -f DIR`, the results are one folder further down. */
    status = pk_list_folder(arena, folder, is_result_folder, &runs);
    if (status)
        return status;
    if (!runs.count)
        return pk_blame_file(
            pk_fail(PAPIKIT_EFORMAT, "the folder has no .json files and no journals"), folder);
    const char *first = PK_AT(const char *, runs, 0);
    if (runs.count == 1)
        return load_job(arena, first, load_file, job);
    return pk_blame_file(pk_fail(PAPIKIT_EMISMATCH, "it holds %u runs: name one, such as %s",
                                 runs.count, pk_shown(first).text),
                         folder);
}

int32_t pk_load_job(const char *folder, pk_loader load_file, papikit_result **job) {
    pk_arena arena = {0};
    int32_t status = load_job(&arena, folder, load_file, job);
    pk_arena_free(&arena);
    return status;
}
