/* Running a suite or a build tool, and the files that they leave. */
#include "../supervise/supervise.h"
#include "bench.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *scratch;
static volatile sig_atomic_t child, interruption;

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_scratch_folder(void) {
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *make_scratch_folder(void) {
    if (scratch)
        return scratch;
    const char *given = *pk_or_empty(getenv("TMPDIR")) ? getenv("TMPDIR") : "/tmp";
    char *temporary = realpath(given, NULL);
    scratch = temporary ? mkdtemp(text_of("%s/papikit-XXXXXX", temporary)) : NULL;
    if (!scratch)
        die("cannot make a folder in %s: %s", given, strerror(errno));
    free(temporary);
    atexit(remove_scratch_folder);
    return scratch;
}

static void pass_on(int number) {
    interruption = number;
    if (child)
        kill(child, number);
}

/* A signal ends the child first, so that the scratch folder can go. */
static void handle_endings(void (*handler)(int)) {
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT(endings); i++)
        if (signal(endings[i], handler) == SIG_IGN)
            signal(endings[i], SIG_IGN);
}

int run_and_wait(char *const *words, const char *log) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (log)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, there is no status to wait for. */
    handle_endings(pass_on);
    pid_t started;
    int error = posix_spawnp(&started, words[0], &actions, NULL, words, environ), status = -1;
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        die("cannot run %s: %s", words[0], strerror(error));
    child = started;
    TEMP_FAILURE_RETRY(waitpid(started, &status, 0));
    child = 0;
    handle_endings(SIG_DFL);
    if (interruption) {
        remove_scratch_folder();
        raise(interruption);
    }
    return status;
}

char *whole_file(const char *path, size_t *length) {
    FILE *file = fopen(path, "re");
    struct stat about;
    char *text = NULL;
    if (file && fstat(fileno(file), &about) == 0) {
        text = allocated(calloc((size_t)about.st_size + 1, 1));
        *length = fread(text, 1, (size_t)about.st_size, file);
    }
    if (file)
        fclose(file);
    return text;
}

char *program_bytes(const char *program, size_t *length) {
    char *path = find_program(program);
    if (!path)
        exit(explain_failed_exec(program, errno));
    char *bytes = whole_file(path, length);
    free(path);
    return bytes;
}
