/* --repeat: running the program several times, and merging the runs. */
#include "../../result/notes.h"
#include "supervise.h"

#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void show_progress(const run_options *options, long done) {
    enum { WIDTH = 30 };
    static const char full[WIDTH + 1] = "##############################";
    if (options->repeat < 2 || options->silent || !isatty(STDERR_FILENO))
        return;
    if (done < options->repeat)
        fprintf(stderr, "\r[%-*.*s] %ld/%ld\r", WIDTH, (int)(WIDTH * done / options->repeat), full,
                done, options->repeat);
    else
        fputs("\r\033[K", stderr);
}

/* A pipe cannot be rewound, and reading it to its end first could take forever. So inotify tells
 * whether a run reads from it. Returns the descriptor for that, or -1. */
static int watch_piped_input(void) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !(S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
        return -1;
    int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(watch, "/proc/self/fd/0", IN_ACCESS | IN_ONESHOT);
    return watch;
}

static void check_piped_input(pk_node *merged, int watch, long runs) {
    if (runs < 2 || read(watch, &(struct inotify_event){0}, sizeof(struct inotify_event)) <= 0)
        return;
    pk_add_gap(merged,
               (pk_gap){"input", PK_TOUCHES_EVERYTHING, .count = 1,
                        .reason =
                            "the runs shared one pipe on standard input, so each got only what "
                            "the earlier ones left: redirect it from a file"},
               0);
}

static papikit_result *merged_runs(papikit_result **runs, long done, long wanted, int input_watch) {
    papikit_result *merged;
    must(papikit_result_merge((const papikit_result *const *)runs, (uint64_t)done,
                              PAPIKIT_MERGE_RUNS, &merged));
    if (done < wanted) {
        pk_add_note(merged, PK_NOTE_RUNS_STOPPED, "only %ld of the %ld runs were made", done,
                    wanted);
        pk_set_note_figure(merged, "done", done);
        pk_set_note_figure(merged, "wanted", wanted);
    }
    check_piped_input(merged, input_watch, done);
    must(pk_finish_result(merged, &merged));
    return merged;
}

outcome run_repeatedly(const session *self) {
    const run_options *options = self->options;
    papikit_result **runs = allocated(calloc((size_t)options->repeat, sizeof(papikit_result *)));
    outcome last = {0};
    long done = 0;
    int status = 0, input_watch = watch_piped_input();
    off_t input = lseek(STDIN_FILENO, 0, SEEK_CUR); /* Each run gets a file from the same place. */
    while (done < options->repeat && !last.interrupted && !last.used_mpi &&
           !WIFSIGNALED(last.status)) {
        show_progress(options, done);
        if (input >= 0)
            lseek(STDIN_FILENO, input, SEEK_SET);
        last = run_once(self, done + 1);
        forget_regions(self->environment.folder);
        if (!status || WIFSIGNALED(last.status))
            status = last.status;
        if (!last.result)
            break;
        runs[done++] = last.result;
    }
    show_progress(options, options->repeat);
    if (last.used_mpi) {
        warn("%s", mpi_repeat_advice);
        status = status ? status : W_EXITCODE(EXIT_BAD_INPUT, 0);
    }
    last.status = status;
    last.result = done ? merged_runs(runs, done, options->repeat, input_watch) : NULL;
    while (done)
        papikit_result_free(runs[--done]);
    free(runs);
    return last;
}
