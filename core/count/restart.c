/* papikit_simulate(): where the hardware cannot count, replacing the process with the same program
 * under `papikit stat --simulate`. */
#include "../base/environment.h"
#include "../base/large_stack.h"
#include "../os/launch.h"
#include "../os/proc.h"
#include "../os/run.h"
#include "count.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIMULATING_COMMAND "papikit stat -w --simulate"

/* The arguments of papikit_simulate_script(). */
typedef struct restarted_script {
    const char *path, *source, *folder;
} restarted_script;

static int32_t check_counting(bool *counts) {
    static const char *const events[] = {"TOT_INS", "TOT_CYC"};
    *counts = true;
    if (pk_is_simulated(&(pk_target){0})) /* Trying TOT_CYC would start the model of time. */
        return PAPIKIT_OK;
    for (size_t i = 0; *counts && i < PK_COUNT(events); i++) {
        papikit_event_info info = {.size = sizeof info};
        int32_t status = papikit_event_describe(events[i], NULL, &info);
        if (status)
            return status;
        *counts = !info.status;
    }
    return PAPIKIT_OK;
}

static int32_t refuse_restart(int32_t status, const char *obstacle, const char *advice) {
    return pk_fail(status, "the hardware cannot count here, and %s: %s", obstacle, advice);
}

static void add_shell_word(pk_text *line, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-=/.,:@%";
    bool needs_quotes = !*word || word[strspn(word, plain)];
    pk_text_add(line, needs_quotes ? " '" : " ");
    for (const char *at = word; *at; at++)
        pk_text_append(line, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    pk_text_add(line, needs_quotes ? "'" : "");
}

static const char *advice_to_run_again(pk_arena *arena) {
    pk_launch launch;
    if (!pk_read_launch(arena, &launch))
        return "run it with `" SIMULATING_COMMAND " CMD`";
    pk_text line = {0};
    pk_text_add(&line, "run `" SIMULATING_COMMAND);
    pk_list words = pk_masked_command(arena, launch.words.items, launch.words.count);
    PK_EACH (const char *, word, words)
        add_shell_word(&line, *word);
    pk_text_add(&line, "`");
    return pk_intern_text(arena, &line);
}

static int32_t check_restartable(void) {
    pk_proc_stat own;
    if (getauxval(AT_SECURE))
        return refuse_restart(PAPIKIT_EPERM, "the simulator cannot run a privileged program",
                              "run a plain copy of it");
    if (getenv(PK_RESTARTED_VARIABLE))
        return refuse_restart(PAPIKIT_ENOSUPP, "the restart did not reach the simulator",
                              "check that the papikit command is of release " PAPIKIT_VERSION);
    /* That command would take the simulator's work for the program's, and lose its regions. */
    if (pk_is_supervised())
        return refuse_restart(PAPIKIT_ECOMBO, "`papikit stat` or papiex is counting natively",
                              "give that command --simulate");
    if (pk_read_proc_stat(0, 0, &own) && own.is_fork)
        return refuse_restart(PAPIKIT_EFORKED, "a forked child cannot start again by itself",
                              "call simulate() at the top of the program");
    return PAPIKIT_OK;
}

/* Lets a script that came through a descriptor be read once more. */
static bool replay_script(const restarted_script *script) {
    if (!script->path)
        return true;
    int stream = strcmp(script->path, "/dev/stdin") == 0 ? 0 : pk_stream_named(script->path);
    struct stat about;
    if (stream < 0)
        return stat(script->path, &about) != 0 || S_ISREG(about.st_mode);
    if (!script->source)
        return fstat(stream, &about) == 0 && S_ISREG(about.st_mode) &&
               lseek(stream, 0, SEEK_SET) == 0;
    size_t length = strlen(script->source);
    int copy = memfd_create("script", MFD_CLOEXEC);
    bool is_copied = copy >= 0 && pwrite(copy, script->source, length, 0) == (ssize_t)length &&
                     dup2(copy, stream) >= 0;
    if (copy >= 0)
        close(copy);
    return is_copied;
}

static pk_list restart_words(pk_arena *arena, const pk_launch *launch, const char *command,
                             const char *program) {
    const char *first[] = {command, "stat", "-w", "--simulate", "--", program};
    pk_list words = {0};
    for (size_t i = 0; i < PK_COUNT(first); i++)
        PK_PUSH(arena, &words, const char *, first[i]);
    for (size_t i = 1; i < launch->words.count; i++)
        PK_PUSH(arena, &words, const char *, PK_AT(char *, launch->words, i));
    PK_PUSH(arena, &words, const char *, NULL);
    return words;
}

/* Flags that were meant for the user's own runs of the command could ask for a report. */
static pk_list restart_variables(pk_arena *arena, const pk_launch *launch) {
    static const char unwanted[] = "PAPIEX_DEFAULT_ARGS=";
    pk_list variables = {0};
    PK_EACH (const char *, variable, launch->variables)
        if (strncmp(*variable, unwanted, strlen(unwanted)) != 0)
            PK_PUSH(arena, &variables, const char *, *variable);
    PK_PUSH(arena, &variables, const char *, PK_RESTARTED_VARIABLE "=1");
    PK_PUSH(arena, &variables, const char *, NULL);
    return variables;
}

/* Buffered output is not flushed, since the new process will write it again. */
static int32_t exec_simulated(pk_arena *arena, const pk_launch *launch,
                              const restarted_script *script) {
    const char *command = pk_find_command(arena), *program = pk_launch_program(arena, launch);
    pk_list words = restart_words(arena, launch, command, program);
    pk_list variables = restart_variables(arena, launch);
    if (arena->failed)
        return pk_out_of_memory();
    if (!command)
        return refuse_restart(PAPIKIT_ENOSUPP, "the simulator's command, papikit, is not on PATH",
                              "pip and CMake install it, while opam and Cabal do not");
    if (!program)
        return refuse_restart(PAPIKIT_ENOSUPP, "the program's file has been removed or replaced",
                              advice_to_run_again(arena));
    if (!replay_script(script))
        return refuse_restart(PAPIKIT_ENOSUPP, "a script from a pipe cannot be read again",
                              advice_to_run_again(arena));
    papikit_release(); /* libpapi's descriptors would survive the exec. */
    execve(command, words.items, variables.items);
    return pk_fail(PAPIKIT_ESYS, "cannot run %s: %s", pk_shown(command).text, strerror(errno));
}

static int32_t restart_in_first_folder(pk_arena *arena, const restarted_script *script) {
    pk_launch launch;
    if (!pk_read_launch(arena, &launch))
        return refuse_restart(PAPIKIT_ESYS, "/proc does not give the program's arguments",
                              advice_to_run_again(arena));
    const char *folder = script->folder ? script->folder : launch.folder;
    int present = open(".", O_PATH | O_CLOEXEC);
    /* A user may be in a folder that they could not enter by its path. */
    char *path = getcwd(NULL, 0);
    bool has_moved = *folder && (!path || strcmp(path, folder) != 0);
    free(path);
    int32_t status = has_moved && chdir(folder) != 0
                         ? pk_fail(PAPIKIT_ESYS, "cannot start the program again in %s: %s",
                                   pk_shown(folder).text, strerror(errno))
                         : exec_simulated(arena, &launch, script);
    if (has_moved && fchdir(present) != 0)
        status = pk_fail(status, "%s; the working folder has changed", papikit_error_message());
    if (present >= 0)
        close(present);
    return status;
}

static const char *unless_empty_text(const char *text) {
    return text && *text ? text : NULL;
}

int32_t papikit_simulate_script(const char *path, const char *source, const char *folder) {
    PK_NEED_LARGE_STACK(papikit_simulate_script, path, source, folder);
    bool counts;
    int32_t status = check_counting(&counts);
    if (status || counts || (status = check_restartable()))
        return status;
    pk_arena arena = {0};
    restarted_script script = {unless_empty_text(path), unless_empty_text(source),
                               unless_empty_text(folder)};
    status = restart_in_first_folder(&arena, &script);
    pk_arena_free(&arena);
    return status;
}

int32_t papikit_simulate(void) {
    return papikit_simulate_script(NULL, NULL, NULL);
}

int32_t papikit_simulate_session(const char *advice) {
    PK_NEED_LARGE_STACK(papikit_simulate_session, advice);
    bool counts;
    int32_t status = check_counting(&counts);
    if (status || counts)
        return status;
    pk_arena arena = {0};
    status = refuse_restart(PAPIKIT_ENOSUPP, "this session cannot move to the simulator by itself",
                            unless_empty_text(advice) ? advice : advice_to_run_again(&arena));
    pk_arena_free(&arena);
    return status;
}
