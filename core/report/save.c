/* Turning a result into text, and replacing files atomically. */
#include "../base/environment.h"
#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int append_json(const char *bytes, size_t length, void *out) {
    pk_text_append(out, bytes, length);
    return 0;
}

void pk_write_json(pk_text *out, const json_t *json) {
    out->failed |= json_dump_callback(json, append_json, out, JSON_INDENT(1)) != 0;
    pk_text_add(out, "\n");
}

/* A thread or a region, saved alone, needs the head of a document. */
static void write_document(pk_text *out, json_t *node) {
    if (pk_get(node, "format")) {
        pk_write_json(out, node);
        return;
    }
    bool ok = true;
    json_t *document = pk_new_document(&ok, PAPIKIT_SCOPE_THREAD);
    json_object_del(document, "host");
    out->failed |= !ok || json_object_update(document, node) != 0;
    pk_write_json(out, document);
    json_decref(document);
}

static int32_t render_result(const papikit_result *result, int32_t format, uint32_t style,
                             pk_text *out) {
    json_t *node = pk_node(result);
    if (!node)
        return pk_fail(PAPIKIT_EINVAL, "the result is a null pointer");
    if (format == PAPIKIT_FORMAT_TEXT || format == PAPIKIT_FORMAT_HTML_TABLE)
        pk_write_text(out, node, format, style);
    else if (format == PAPIKIT_FORMAT_JSON)
        write_document(out, node);
    else if (format == PAPIKIT_FORMAT_CSV)
        pk_write_csv(out, node);
    else if (format == PAPIKIT_FORMAT_HTML)
        pk_write_page(out, node);
    else if (format == PAPIKIT_FORMAT_TERSE)
        pk_write_terse(out, node);
    else
        return pk_fail(
            PAPIKIT_EINVAL,
            "a result can be text, JSON, CSV or HTML; only a comparison can be Markdown");
    return PAPIKIT_OK;
}

int32_t papikit_result_format(const papikit_result *result, int32_t format, uint32_t style,
                              char *buffer, uint64_t capacity, uint64_t *length) {
    pk_text text = {0};
    int32_t status = render_result(result, format, style, &text);
    return status ? status : pk_text_deliver(&text, buffer, capacity, length);
}

int32_t papikit_result_save(const papikit_result *result, int32_t format, const char *path) {
    pk_text text = {0};
    int32_t status = render_result(result, format, 0, &text);
    return status ? status : pk_save_text(&text, path);
}

/* Writes the text and closes the file. Returns 0 or an errno. */
static int fill_file(int file, const pk_text *text, bool sync) {
    int error = file < 0 ? errno : 0;
    for (size_t done = 0; !error && done < text->length;) {
        ssize_t written = write(file, text->bytes + done, text->length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            error = errno;
    }
    if (!error && sync && fsync(file) != 0 && errno != EINVAL)
        error = errno;
    if (file >= 0 && close(file) != 0 && !error)
        error = errno;
    return error;
}

static int replace_file(const pk_text *text, const char *path, const struct stat *old) {
    const char *slash = strrchr(path, '/');
    char *temporary;
    if (asprintf(&temporary, "%.*s.papikit-%d-%lld.tmp", slash ? (int)(slash + 1 - path) : 0, path,
                 (int)getpid(), (long long)papikit_real_ns()) < 0)
        return ENOMEM;
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    if (file >= 0 && old)
        fchmod(file, old->st_mode & 0777);
    int error = fill_file(file, text, true);
    if (!error && rename(temporary, path) != 0)
        error = errno;
    if (error && file >= 0)
        unlink(temporary);
    free(temporary);
    return error;
}

static int write_to_path(const pk_text *text, const char *path) {
    struct stat old;
    if (pk_stream_named(path) >= 0)
        return fill_file(fcntl(pk_stream_named(path), F_DUPFD_CLOEXEC, 3), text, false);
    if (stat(path, &old) != 0)
        return replace_file(text, path, NULL);
    /* A pipe or a device is written to, never replaced. */
    if (!S_ISREG(old.st_mode))
        return fill_file(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), text, false);
    char *target = faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? realpath(path, NULL) : NULL;
    int error = target ? replace_file(text, target, &old) : errno;
    free(target);
    return error;
}

int32_t pk_save_text(pk_text *text, const char *path) {
    int error = text->failed ? ENOMEM : path && *path ? write_to_path(text, path) : 0;
    free(text->bytes);
    if (!path || !*path)
        return pk_fail(PAPIKIT_EINVAL, "the path to save to is empty");
    if (error)
        return pk_fail(error == ENOMEM ? PAPIKIT_ENOMEM : PAPIKIT_EIO, "cannot write %s: %s",
                       pk_shown(path).text, strerror(error));
    return PAPIKIT_OK;
}
