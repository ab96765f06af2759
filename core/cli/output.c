/* The files that results are saved in. They are checked before the program runs. */
#include "../base/environment.h"
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const char *output_path(const char *given) {
    return strcmp(given, "-") == 0 ? "/dev/stdout" : given;
}

char *folder_of(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length && path[length - 1] != '/')
        length--;
    return length ? text_of("%.*s", (int)length, path) : text_of("./");
}

/* Only making a file tells: root passes every test of permission, even in /proc. */
static int error_making_file_beside(const char *path) {
    char *trial = folder_of(path);
    append(&trial, ".papikit-XXXXXX");
    int file = mkstemp(trial), error = file < 0 ? errno : 0;
    if (file >= 0) {
        close(file);
        unlink(trial);
    }
    free(trial);
    return error;
}

static int error_writing(const char *path) {
    struct stat about;
    if (pk_stream_named(path) >= 0 && fcntl(pk_stream_named(path), F_GETFD) >= 0)
        return 0;
    if (stat(path, &about) != 0) {
        if (errno != ENOENT)
            return errno;
        return *base_name(path) ? error_making_file_beside(path) : EISDIR;
    }
    if (S_ISDIR(about.st_mode))
        return EISDIR;
    if (access(path, W_OK) != 0)
        return errno;
    return S_ISREG(about.st_mode) ? error_making_file_beside(path) : 0;
}

void check_writable(const char *path) {
    int error = error_writing(path);
    if (error)
        die("cannot write %s: %s", path, strerror(error));
}
