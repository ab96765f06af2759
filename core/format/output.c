/* Sending text to a caller's buffer, or to a file that is replaced atomically. */
#include "../base/environment.h"
#include "../os/signals.h"
#include "format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAIN_BYTES = 1 << 16 };

static void write_out(pk_output *output) {
    pk_text *text = &output->text;
    if (text->failed && !output->error)
        output->error = ENOMEM;
    for (size_t done = 0; !output->error && done < text->length;) {
        ssize_t written = write(output->file, text->bytes + done, text->length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            output->error = errno;
    }
    output->written += text->length;
    text->length = 0;
}

void pk_drain(pk_output *output) {
    if (output->file >= 0 && output->text.length >= DRAIN_BYTES)
        write_out(output);
}

static int32_t run_render(pk_render render, pk_output *output, const void *subject) {
    int32_t status = render(output, subject);
    pk_arena_end(&output->arena, &output->text.failed);
    return status;
}

int32_t pk_render_to_text(pk_render render, const void *subject, int32_t format, uint32_t style,
                          pk_text *text) {
    pk_output output = {format, style, .file = -1};
    int32_t status = run_render(render, &output, subject);
    *text = output.text;
    return status;
}

int32_t pk_render_to_buffer(pk_render render, const void *subject, int32_t format, uint32_t style,
                            char *buffer, uint64_t capacity, uint64_t *length) {
    pk_text text;
    int32_t status = pk_render_to_text(render, subject, format, style, &text);
    if (!status)
        return pk_text_deliver(&text, buffer, capacity, length);
    free(text.bytes);
    return status;
}

/* A file that is being written. */
typedef struct destination {
    int file;
    char *temporary, *target; /* NULL for a stream, a pipe or a device, which is never replaced */
} destination;

/* These return 0 or an errno. */
static int open_beside(destination *self, const struct stat *old) {
    int folder_length = (int)(pk_last_part(self->target) - self->target);
    char *temporary;
    if (asprintf(&temporary, "%.*s.papikit-%d-%lld.tmp", folder_length, self->target, (int)getpid(),
                 (long long)papikit_real_ns()) < 0)
        return ENOMEM;
    self->temporary = temporary;
    self->file = open(self->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    if (self->file < 0)
        return errno;
    if (old)
        fchmod(self->file, old->st_mode & 0777);
    return 0;
}

static int open_destination(destination *self, const char *path) {
    struct stat old;
    int stream = pk_stream_named(path);
    bool exists = stream < 0 && stat(path, &old) == 0;
    if (stream >= 0 || (exists && !S_ISREG(old.st_mode))) {
        self->file = stream >= 0 ? fcntl(stream, F_DUPFD_CLOEXEC, 3)
                                 : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        return self->file < 0 ? errno : 0;
    }
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return errno;
    self->target = exists ? realpath(path, NULL) : strdup(path);
    if (!self->target)
        return errno;
    return open_beside(self, exists ? &old : NULL);
}

/* With no earlier `error`, puts the file in place. Returns the first errno. */
static int close_destination(const destination *self, int error) {
    if (!error && self->temporary && fsync(self->file) != 0 && errno != EINVAL)
        error = errno;
    if (self->file >= 0 && close(self->file) != 0 && !error)
        error = errno;
    if (!error && self->temporary && rename(self->temporary, self->target) != 0)
        error = errno;
    if (error && self->temporary && self->file >= 0)
        unlink(self->temporary);
    free(self->temporary);
    free(self->target);
    return error;
}

int32_t pk_render_to_file(pk_render render, const void *subject, int32_t format, uint32_t style,
                          const char *path) {
    if (!path || !*path)
        return pk_fail(PAPIKIT_EINVAL, "the path to save to is empty");
    PK_MUTE_SIGNAL(SIGXFSZ);
    destination place = {.file = -1};
    pk_output output = {format, style, .error = open_destination(&place, path)};
    output.file = place.file;
    int32_t status = output.error ? PAPIKIT_OK : run_render(render, &output, subject);
    if (!status)
        write_out(&output);
    free(output.text.bytes);
    int error = close_destination(&place, status ? ECANCELED : output.error);
    if (status)
        return pk_fail(status, "cannot write %s: %s", pk_shown(path).text, papikit_error_message());
    if (error)
        return pk_fail(error == ENOMEM ? PAPIKIT_ENOMEM : PAPIKIT_EIO, "cannot write %s: %s",
                       pk_shown(path).text, strerror(error));
    return PAPIKIT_OK;
}
