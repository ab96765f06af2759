/* The run's private folder, and the environment variables that a measured program gets. */
#include "../../base/environment.h"
#include "../../simulator/protocol.h"
#include "supervise.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static char *run_folder;

void remove_run_folder(void) {
    DIR *folder = run_folder && rmdir(run_folder) != 0 ? opendir(run_folder) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(run_folder);
}

const char *make_run_folder(void) {
    const char *given = getenv("TMPDIR");
    char *temporary = realpath(given && *given ? given : "/tmp", NULL);
    run_folder = temporary ? mkdtemp(text_of("%s/papikit-XXXXXX", temporary)) : NULL;
    free(temporary);
    atexit(remove_run_folder);
    return run_folder;
}

void add_variable(run_environment *self, char *assignment) {
    self->variables[self->count++] = assignment;
}

/* The loader splits LD_PRELOAD at spaces and colons, so such a path goes through a link. */
static void add_library(char **list, char *path, const char *link_folder) {
    char *link =
        link_folder && strpbrk(path, " :") ? text_of("%s/%s", link_folder, base_name(path)) : NULL;
    if (link && symlink(path, link) != 0)
        die("cannot make %s: %s", link, strerror(errno));
    if (strpbrk(link ? link : path, " :"))
        die("cannot preload %s: its path has a space or a colon", path);
    append(list, "%s%s", *list ? ":" : "", link ? link : path);
    free(link);
    free(path);
}

static char *installed_library(const char *name) {
    char *path = library_folder();
    append(&path, "/papikit/libpapikit-%s.so", name);
    if (access(path, R_OK) != 0)
        die("the installation is incomplete: %s: %s", path, strerror(errno));
    return path;
}

void add_preloads(run_environment *self, bool follow, bool allocations, char *mpip) {
    if (!follow && !allocations && !mpip)
        return;
    const char *earlier = getenv("LD_PRELOAD"), *asan = getenv("ASAN_OPTIONS");
    char *list = NULL;
    if (allocations) /* First, to stand in front of an allocator that the user preloads. */
        add_library(&list, installed_library("allocations"), self->folder);
    if (earlier && *earlier)
        append(&list, "%s%s", list ? ":" : "", earlier);
    if (follow)
        add_library(&list, installed_library("preload"), self->folder);
    if (mpip)
        add_library(&list, mpip, self->folder);
    add_variable(self, text_of("LD_PRELOAD=%s", list));
    /* AddressSanitizer would otherwise refuse to start behind a preloaded library. */
    add_variable(self, text_of("ASAN_OPTIONS=verify_asan_link_order=0%s%s", asan ? ":" : "",
                               pk_or_empty(asan)));
    free(list);
}

void add_run_variables(run_environment *self, const run_options *options, const char *socket_name) {
    add_variable(self, text_of(PK_ENV_COMMAND "=%d", getpid()));
    if (self->folder)
        add_variable(self, text_of(PK_ENV_FOLDER "=%s", self->folder));
    add_variable(self, text_of(PK_ENV_COUNTING "=%d %u %s", options->counting.domain,
                               options->counting.flags, pk_or_empty(options->events)));
    if (options->simulate)
        add_variable(self, text_of("PAPI_CSV_EVENT_FILE=" SIM_PRESETS_PATH));
    if (asks_for_python_frames(options))
        add_variable(self, text_of("PYTHONPERFSUPPORT=1"));
    if (socket_name)
        add_variable(self, text_of(ENV_SOCKET "=%s", socket_name));
}

void record_variable_count(pk_node *whole, const run_environment *self) {
    pk_arena *arena = pk_arena_of(whole);
    size_t count = count_words(environ);
    for (size_t i = 0; i < self->count; i++) {
        const char *variable = self->variables[i];
        count += !getenv(pk_intern_printf(arena, "%.*s", (int)strcspn(variable, "="), variable));
    }
    PK_PUSH(arena, &pk_edit_facts(whole)->environment, pk_setting,
            {pk_name(whole, PK_VARIABLES_SETTING), pk_intern_printf(arena, "%zu", count)});
}
