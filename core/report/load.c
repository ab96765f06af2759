/* Loading saved results. */
#include "report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_MIB = 256 };

static int32_t check_size(uint64_t bytes) {
    return bytes > (uint64_t)MAX_FILE_MIB << 20
               ? pk_fail(PAPIKIT_ELIMIT, "it is larger than the limit of %d MiB", MAX_FILE_MIB)
               : PAPIKIT_OK;
}

static int32_t fail_json(const json_error_t *error, size_t length) {
    enum json_error_code code = json_error_code(error);
    if (errno == ENOMEM || code == json_error_out_of_memory)
        return pk_out_of_memory();
    if (code == json_error_stack_overflow)
        return pk_fail(PAPIKIT_ELIMIT, "it is nested too deeply");
    if (code == json_error_premature_end_of_input || (size_t)error->position >= length)
        return pk_fail(PAPIKIT_EFORMAT, "it is truncated: the JSON breaks off at line %d",
                       error->line);
    return pk_fail(PAPIKIT_EFORMAT, "it is not valid JSON in UTF-8: line %d, column %d: %s",
                   error->line, error->column, pk_shown(error->text).text);
}

int32_t papikit_result_parse(const char *json, uint64_t length, papikit_result **result) {
    if (!result || (!json && length))
        return pk_null_argument();
    *result = NULL;
    int32_t status = check_size(length);
    if (status)
        return status;
    if (!pk_trim(json, length).length)
        return pk_fail(PAPIKIT_EFORMAT, "it is empty");
    size_t mark = length >= 3 && memcmp(json, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    errno = 0;
    json_t *document = json_loadb(json + mark, length - mark, JSON_REJECT_DUPLICATES, &error);
    /* When it runs out of memory in a string, jansson drops the character and carries on. */
    status = !document         ? fail_json(&error, length - mark)
             : errno == ENOMEM ? pk_out_of_memory()
                               : pk_validate(document);
    if (status)
        json_decref(document);
    else
        *result = (papikit_result *)document;
    return status;
}

static int32_t fail_errno(void) {
    return pk_fail(errno == ENOMEM ? PAPIKIT_ENOMEM : PAPIKIT_EIO, "%s", strerror(errno));
}

static int32_t read_whole(const char *path, pk_text *text) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail_errno();
    struct stat about;
    int32_t status = fstat(file, &about) ? fail_errno() : check_size((uint64_t)about.st_size);
    char block[1 << 14];
    for (ssize_t length; !status && (length = read(file, block, sizeof block)) != 0;) {
        if (length > 0)
            pk_text_append(text, block, (size_t)length);
        status = length < 0 && errno != EINTR ? fail_errno()
                 : text->failed               ? pk_out_of_memory()
                                              : check_size(text->length);
    }
    close(file);
    return status;
}

static int32_t blame_file(int32_t status, const char *path) {
    return status
               ? pk_fail(status, "cannot load %s: %s", pk_shown(path).text, papikit_error_message())
               : PAPIKIT_OK;
}

static int32_t load_file(const char *path, papikit_result **result) {
    pk_text text = {0};
    int32_t status = read_whole(path, &text);
    status = status ? status : papikit_result_parse(text.bytes, text.length, result);
    free(text.bytes);
    return blame_file(status, path);
}

static int is_json_file(const struct dirent *entry) {
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && pk_span_is((pk_span){dot, strlen(dot)}, ".json");
}

static int is_result_folder(const struct dirent *entry) {
    return entry->d_name[0] != '.' && strstr(entry->d_name, ".papiex.");
}

static int32_t load_job(const char *folder, papikit_result **job);

/* After `papiex -f DIR`, the results are one folder further down. */
static int32_t load_inner_folder(const char *folder, papikit_result **job) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_result_folder, versionsort);
    pk_text path = {0};
    pk_text_printf(&path, "%s/%s", folder, count > 0 ? entries[0]->d_name : "");
    int32_t status =
        path.failed  ? pk_out_of_memory()
        : count == 1 ? load_job(path.bytes, job)
        : count > 1
            ? blame_file(pk_fail(PAPIKIT_EMISMATCH, "it holds %d runs: name one, such as %s", count,
                                 pk_shown(path.bytes).text),
                         folder)
            : blame_file(pk_fail(PAPIKIT_EFORMAT, "the folder has no .json files"), folder);
    while (count > 0)
        free(entries[--count]);
    free(entries);
    free(path.bytes);
    return status;
}

static int32_t load_job(const char *folder, papikit_result **job) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_json_file, versionsort);
    if (count < 0)
        return blame_file(fail_errno(), folder);
    if (!count) {
        free(entries);
        return load_inner_folder(folder, job);
    }
    papikit_result **ranks = calloc((size_t)count + 1, sizeof(papikit_result *));
    int32_t status = ranks ? PAPIKIT_OK : pk_out_of_memory();
    for (int i = 0; i < count; i++) {
        pk_text path = {0};
        pk_text_printf(&path, "%s/%s", folder, entries[i]->d_name);
        if (!status)
            status = path.failed ? pk_out_of_memory() : load_file(path.bytes, &ranks[i]);
        if (!status && count > 1 && !pk_get(pk_node(ranks[i]), "rank"))
            status = blame_file(pk_fail(PAPIKIT_EMISMATCH,
                                        "it is not one rank of a job, so it "
                                        "cannot be merged with the rest of its folder"),
                                path.bytes);
        free(path.bytes);
        free(entries[i]);
    }
    if (!status && count == 1 && pk_integer(pk_node(ranks[0]), "job_size", 1) == 1)
        *job = (papikit_result *)json_incref(pk_node(ranks[0]));
    else if (!status)
        status = blame_file(papikit_result_merge((const papikit_result *const *)ranks,
                                                 (uint64_t)count, PAPIKIT_MERGE_RANKS, job),
                            folder);
    for (int i = 0; ranks && i < count; i++)
        papikit_result_free(ranks[i]);
    free(ranks);
    free(entries);
    return status;
}

int32_t papikit_result_load(const char *path, papikit_result **result) {
    if (!path || !result)
        return pk_null_argument();
    *result = NULL;
    struct stat about;
    return (stat(path, &about) == 0 && S_ISDIR(about.st_mode) ? load_job : load_file)(path, result);
}
