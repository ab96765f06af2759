/* Finding the program before it is run, to say early what is wrong with it. */
#include "supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

char *find_program(const char *program) {
    const char *search = getenv("PATH");
    if (!search)
        search = "/bin:/usr/bin";
    char *folders = text_of("%s", strchr(program, '/') ? "" : search);
    char *found = NULL;
    int error = ENOENT;
    for (char *rest = folders, *folder; *program && !found && (folder = strsep(&rest, ":"));) {
        char *path = text_of("%s%s%s", folder, *folder ? "/" : "", program);
        struct stat about;
        bool exists = stat(path, &about) == 0;
        error = exists ? EACCES : error;
        if (exists && S_ISREG(about.st_mode) && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0)
            found = path;
        else
            free(path);
    }
    free(folders);
    errno = error;
    return found;
}

int explain_failed_exec(const char *program, int error) {
    long number;
    warn("cannot run %s: %s%s", program, error == ENOENT ? "command not found" : strerror(error),
         parse_number(program, 0, INT32_MAX, &number) ? " (did you mean --repeat N, or -mHZ?)"
                                                      : "");
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

bool check_runnable(const session *self) {
    const run_options *options = self->options;
    char *path = find_program(options->command[0]);
    if (!path)
        exit(explain_failed_exec(options->command[0], errno));
    if (repeats_a_rank(self) && file_calls_mpi(path))
        die("%s", mpi_repeat_advice);
    struct stat about = {0};
    struct statvfs mount = {0};
    stat(path, &about);
    bool gains = (about.st_mode & S_ISUID && about.st_uid != geteuid()) ||
                 (about.st_mode & S_ISGID && about.st_gid != getegid()) ||
                 (geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
    bool privileged = faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0 ||
                      (gains && statvfs(path, &mount) == 0 && !(mount.f_flag & ST_NOSUID) &&
                       prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1);
    free(path);
    return privileged;
}
