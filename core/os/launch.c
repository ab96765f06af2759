/* Reading how this process was started, and finding programs. Paths need not be UTF-8, so none is
 * interned. */
#include "launch.h"
#include "../base/lifecycle.h"
#include "proc.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder_at_load[PATH_MAX];

PK_AT_LOAD void remember_working_folder(void) {
    if (!getcwd(folder_at_load, sizeof folder_at_load))
        folder_at_load[0] = '\0';
}

static char *joined_path(pk_arena *arena, pk_span start, const char *between, const char *end) {
    char *path = pk_arena_take(arena, start.length + strlen(between) + strlen(end) + 1);
    if (path)
        stpcpy(stpcpy(mempcpy(path, start.start, start.length), between), end);
    return path;
}

static bool read_own_words(pk_arena *arena, const char *name, pk_list *words) {
    FILE *file = fopen(pk_path_in_proc(0, 0, name).text, "re");
    if (!file)
        return false;
    char *word = NULL;
    for (size_t capacity = 0; getdelim(&word, &capacity, '\0', file) > 0;)
        PK_PUSH(arena, words, char *, joined_path(arena, (pk_span){"", 0}, "", word));
    bool is_whole = feof(file);
    free(word);
    fclose(file);
    return is_whole && !arena->failed;
}

bool pk_read_launch(pk_arena *arena, pk_launch *launch) {
    *launch = (pk_launch){.folder = folder_at_load};
    return read_own_words(arena, "cmdline", &launch->words) && launch->words.count &&
           read_own_words(arena, "environ", &launch->variables);
}

/* The value of one of its variables, or NULL. */
static const char *launch_variable(const pk_launch *launch, const char *name) {
    size_t length = strlen(name);
    PK_EACH (char *, variable, launch->variables)
        if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
            return *variable + length + 1;
    return NULL;
}

static bool is_executable_file(const char *path) {
    struct stat about;
    return path && stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, X_OK) == 0;
}

/* As execvp() looks. */
static const char *found_on_path(pk_arena *arena, const char *name, const char *folders) {
    if (strchr(name, '/'))
        return name;
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        size_t length = strcspn(at, ":");
        const char *path = joined_path(arena, (pk_span){at, length}, length ? "/" : "./", name);
        if (is_executable_file(path))
            return path;
        at += length;
        if (!*at)
            return NULL;
    }
}

/* argv[0] comes first, since Python finds its virtual environment by that link's folder. */
const char *pk_launch_program(pk_arena *arena, const pk_launch *launch) {
    const char *candidates[] = {
        PK_AT(char *, launch->words, 0),
        (const char *)getauxval(AT_EXECFN), /* NOLINT(performance-no-int-to-ptr) */
        NULL};
    char *real = pk_arena_take(arena, PATH_MAX);
    struct stat own, named;
    if (!real || stat("/proc/self/exe", &own) != 0)
        return NULL;
    candidates[2] = realpath("/proc/self/exe", real);
    for (const char **word = candidates; word < candidates + PK_COUNT(candidates); word++) {
        const char *path =
            *word ? found_on_path(arena, *word, launch_variable(launch, "PATH")) : NULL;
        if (path && stat(path, &named) == 0 && named.st_dev == own.st_dev &&
            named.st_ino == own.st_ino)
            return *word;
    }
    return NULL;
}

/* CMake and pip both put the core somewhere below PREFIX/lib, and the command in PREFIX/bin. */
static const char *command_of_own_prefix(pk_arena *arena) {
    Dl_info own;
    char *path = pk_arena_take(arena, PATH_MAX);
    if (!path || !dladdr(folder_at_load, &own) || !realpath(own.dli_fname, path))
        return NULL;
    for (size_t at = strlen(path); at-- > 0;) {
        if (strncmp(path + at, "/lib/", 5) != 0 && strncmp(path + at, "/lib64/", 7) != 0)
            continue;
        const char *command = joined_path(arena, (pk_span){path, at}, "/bin/", "papikit");
        if (is_executable_file(command))
            return command;
    }
    return NULL;
}

const char *pk_find_command(pk_arena *arena) {
    const char *own = command_of_own_prefix(arena);
    return own ? own : found_on_path(arena, "papikit", getenv("PATH"));
}
