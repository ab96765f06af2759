/* The private folder and the environment variables that a measured program gets. */
#include "../../base/environment.h"
#include "supervise.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static setting the_setting;

static void empty_folder(const char *path) {
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type != DT_DIR)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

void remove_run_folder(void) {
    const char *folder = the_setting.scratch;
    if (folder && rmdir(folder) != 0) {
        empty_folder(folder);
        rmdir(folder);
    }
}

setting *make_setting(void) {
    const char *given = getenv("TMPDIR");
    char *temporary = realpath(given && *given ? given : "/tmp", NULL);
    setting *self = &the_setting;
    self->scratch = temporary ? mkdtemp(text_of("%s/papikit-XXXXXX", temporary)) : NULL;
    free(temporary);
    atexit(remove_run_folder);
    return self;
}

static char *find_mpip(void) {
    const char *prefix = getenv("MPIP_DIR"), *loader = getenv("LD_LIBRARY_PATH");
    char *folders = text_of("%s/lib:%s:/usr/local/lib:/usr/local/lib64:/usr/lib:/usr/lib64:"
                            "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu",
                            prefix ? prefix : "/usr", loader ? loader : "");
    char *found = NULL;
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));) {
        char *path = text_of("%s/libmpiP.so", folder);
        found = realpath(path, NULL);
        free(path);
    }
    free(folders);
    if (!found)
        die("-M needs mpiP, and libmpiP.so was not found: build it from "
            "https://github.com/LLNL/mpiP (or `spack install mpip`), then set MPIP_DIR to its "
            "prefix");
    return found;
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

static void add_preloads(setting *self, const run_options *options, bool follow) {
    const char *earlier = getenv("LD_PRELOAD"), *asan = getenv("ASAN_OPTIONS");
    char *list = earlier && *earlier ? allocated(strdup(earlier)) : NULL;
    if (follow) {
        char *path = library_folder();
        append(&path, "/papikit/libpapikit-preload.so");
        if (access(path, R_OK) != 0)
            die("the installation is incomplete: %s: %s", path, strerror(errno));
        add_library(&list, path, self->scratch);
    }
    if (options->mpip)
        add_library(&list, find_mpip(), self->scratch);
    if (follow || options->mpip) {
        self->variables[self->count++] = text_of("LD_PRELOAD=%s", list);
        /* AddressSanitizer would otherwise refuse to start behind a preloaded library. */
        self->variables[self->count++] =
            text_of("ASAN_OPTIONS=verify_asan_link_order=0%s%s", asan ? ":" : "", asan ? asan : "");
    }
    free(list);
}

/* mpiP splits its options at blanks and commas, and cuts a report's path at 255 bytes. */
static char *path_for_mpip(const setting *self, const char *folder) {
    char *path = realpath(folder, NULL);
    if (!path || (!strpbrk(path, " \t,") && strlen(path) < 128))
        return path;
    char *link = self->scratch ? text_of("%s/results", self->scratch) : NULL;
    if (!link || strpbrk(link, " \t,") || symlink(path, link) != 0)
        die("mpiP cannot write in %s: its path is long, or has a blank or a comma", path);
    free(path);
    return link;
}

void direct_mpip(setting *self, const char *options, const char *folder) {
    char *path = folder ? path_for_mpip(self, folder) : NULL;
    const char *given = options ? options : getenv("MPIP");
    /* The last -f wins, so the user's own still does. */
    if (path)
        self->variables[self->count++] = text_of("MPIP=-f %s %s", path, pk_or_empty(given));
    else if (options)
        self->variables[self->count++] = text_of("MPIP=%s", options);
    free(path);
}

void set_counting(setting *self, const run_options *options, const char *socket_name,
                  bool driverless) {
    prepare_for_regions(!options->pid || driverless);
    self->variables[self->count++] = text_of(PK_ENV_COMMAND "=%d", getpid());
    if (self->scratch)
        self->variables[self->count++] = text_of(PK_ENV_SPOOL "=%s", self->scratch);
    self->variables[self->count++] =
        text_of(PK_ENV_COUNTING "=%d %u %s", options->counting.domain, options->counting.flags,
                options->events ? options->events : "");
    if (socket_name)
        self->variables[self->count++] = text_of(ENV_SOCKET "=%s", socket_name);
    if (!driverless)
        add_preloads(self, options, socket_name);
    for (size_t i = 0; options->debug && i < self->count; i++)
        warn("debug: the program gets %s", self->variables[i]);
}

void record_variable_count(pk_node *whole, const setting *self) {
    pk_arena *arena = pk_arena_of(whole);
    size_t count = count_words(environ);
    for (size_t i = 0; i < self->count; i++) {
        const char *variable = self->variables[i];
        count += !getenv(pk_intern_printf(arena, "%.*s", (int)strcspn(variable, "="), variable));
    }
    PK_PUSH(arena, &pk_edit_facts(whole)->environment, pk_setting,
            {pk_name(whole, PK_VARIABLES_SETTING), pk_intern_printf(arena, "%zu", count)});
}

int print_shell_setting(const run_options *options) {
    setting shell = {0};
    char *words = allocated(strdup(""));
    for (char **word = options->words; word < options->command; word++) {
        char *quoted = shell_quoted(*word);
        append(&words, "%s%s", *words ? " " : "", quoted);
        free(quoted);
    }
    shell.variables[shell.count++] = text_of(ENV_DRIVER "=%s", own_path());
    shell.variables[shell.count++] = text_of(ENV_OPTIONS "=%s", words);
    add_preloads(&shell, options, true);
    for (size_t i = 0; i < shell.count; i++) {
        char *value = shell.variables[i], *name = strsep(&value, "="),
             *quoted = shell_quoted(value);
        printf("export %s=%s;\n", name, quoted);
        free(quoted);
        free(name);
    }
    free(words);
    return 0;
}
