/* Recording each launch of a program, so that the command can tell if one never loads this library:
 * it is static, or privileged, or its environment was cleared. */
#include "allocations.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static allocation_table *watched;
static uint8_t own_state;

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
    __typeof__(system) *system;
    __typeof__(popen) *popen;
} next;

/* Before any fork, after which dlsym may wait for a lock that nobody holds. */
__attribute__((constructor)) static void find_launchers(void) {
    if (next.posix_spawnp)
        return;
    *(void **)&next.execve = dlsym(RTLD_NEXT, "execve");
    *(void **)&next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    *(void **)&next.fexecve = dlsym(RTLD_NEXT, "fexecve");
    *(void **)&next.system = dlsym(RTLD_NEXT, "system");
    *(void **)&next.popen = dlsym(RTLD_NEXT, "popen");
    *(void **)&next.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    *(void **)&next.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static void set_own_state(uint8_t state) {
    if (watched)
        watched->launches[getpid() % TABLE_PIDS] = state;
}

void watch_launches(allocation_table *table, bool is_counted) {
    watched = table;
    own_state = is_counted ? ARRIVED : LAUNCHED;
    set_own_state(own_state);
}

static void begin_exec(void) {
    find_launchers();
    set_own_state(LAUNCHED);
}

static int exec_failed(int outcome) {
    set_own_state(own_state);
    return outcome;
}

EXPORTED int execve(const char *path, char *const words[], char *const variables[]) {
    begin_exec();
    return exec_failed(next.execve(path, words, variables));
}

EXPORTED int execvpe(const char *name, char *const words[], char *const variables[]) {
    begin_exec();
    return exec_failed(next.execvpe(name, words, variables));
}

EXPORTED int fexecve(int descriptor, char *const words[], char *const variables[]) {
    begin_exec();
    return exec_failed(next.fexecve(descriptor, words, variables));
}

/* The C library's own forms of these call its execve directly. */
EXPORTED int execv(const char *path, char *const words[]) {
    return execve(path, words, environ);
}

EXPORTED int execvp(const char *name, char *const words[]) {
    return execvpe(name, words, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *program, const char *first, va_list rest,
                     bool has_variables) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *words[count + 1];
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return exec(program, words, has_variables ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_variables)                                                \
    EXPORTED int name(const char *program, const char *first, ...) {                               \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int outcome = exec_list(exec, program, first, rest, has_variables);                        \
        va_end(rest);                                                                              \
        return outcome;                                                                            \
    }

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)

/* The child may have arrived already. */
static int spawned(int error, const pid_t *child, pid_t *wanted) {
    uint8_t state = NEVER_LAUNCHED;
    if (!error && watched)
        atomic_compare_exchange_strong(&watched->launches[*child % TABLE_PIDS], &state, LAUNCHED);
    if (!error && wanted)
        *wanted = *child;
    return error;
}

#define DEFINE_SPAWN(name)                                                                         \
    EXPORTED int name(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,  \
                      const posix_spawnattr_t *attributes, char *const words[],                    \
                      char *const variables[]) {                                                   \
        pid_t child;                                                                               \
        find_launchers();                                                                          \
        return spawned(next.name(&child, program, actions, attributes, words, variables), &child,  \
                       pid);                                                                       \
    }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* These two call the C library's posix_spawn directly. */
static void begin_shell(void) {
    const char *preloaded = getenv("LD_PRELOAD");
    bool will_arrive =
        getenv(ENV_ALLOCATIONS) && preloaded && strstr(preloaded, "libpapikit-allocations.so");
    if (watched && !will_arrive)
        watched->unseen_shells++;
    find_launchers();
}

EXPORTED int system(const char *command) {
    begin_shell();
    return next.system(command);
}

EXPORTED FILE *popen(const char *command, const char *mode) {
    begin_shell();
    return next.popen(command, mode);
}
