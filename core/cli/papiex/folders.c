/* papiex's result folders. The ranks of a job agree on one through a link, and none of them ever
 * waits for another. */
#include "papiex.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* How many runs of one job, one after another, can be unfinished at a time. */
enum { RUNS_IN_FLIGHT = 32 };

/* False if it exists already. */
static bool make_folder(const char *path) {
    bool is_new = mkdir(path, 0777) == 0;
    if (!is_new && errno != EEXIST)
        die("cannot make the folder %s: %s", path, strerror(errno));
    return is_new;
}

static void make_folders(const char *path) {
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char *part = text_of("%.*s", (int)(end - path), path);
        make_folder(part);
        free(part);
    }
}

/* Makes `name`, or if that is taken `name.1`, `name.2` and so on. */
static char *make_new_folder(const char *name) {
    for (int instance = 0;; instance++) {
        char *path = instance ? text_of("%s.%d", name, instance) : text_of("%s", name);
        if (make_folder(path))
            return path;
        free(path);
    }
}

static char *wanted_name(const session *self) {
    const run_options *options = self->options;
    if (options->output) {
        char *name = text_of("%s", options->output);
        for (size_t length = strlen(name); length > 1 && name[length - 1] == '/';)
            name[--length] = '\0';
        return name;
    }
    const char *program =
        self->command_line.count ? PK_AT(const char *, self->command_line, 0) : "pid";
    struct utsname system = {0};
    uname(&system);
    if (options->folder)
        make_folders(options->folder);
    return text_of("%s%s%s%.100s.papiex.%s.%d", pk_or_empty(options->folder),
                   options->folder ? "/" : "", pk_or_empty(options->prefix), base_name(program),
                   system.nodename, options->pid ? (int)options->pid : getpid());
}

char *make_result_folder(const session *self) {
    char *name = wanted_name(self), *path = make_new_folder(name);
    free(name);
    return path;
}

/* Takes this rank's place in the folder that `link` leads to, if its name has that `beginning`.
 * NULL if the place is taken, or gone. */
static char *join_folder(const char *link, const char *parent, const char *beginning, long rank) {
    char target[512] = "";
    if (readlink(link, target, sizeof target - 1) <= 0 ||
        strncmp(target, beginning, strlen(beginning)) != 0)
        return NULL;
    char *path = text_of("%s%s", parent, target), *place = text_of("%s/task_%ld", path, rank);
    make_folder(path);
    bool joined = mkdir(place, 0777) == 0;
    free(place);
    if (!joined)
        free(path);
    return joined ? path : NULL;
}

/* Several ranks may propose a free name at once. The link settles which one is used. */
static void offer_folder(const char *link, const char *name) {
    struct stat about;
    char *path = text_of("%s", name);
    for (int instance = 1; lstat(path, &about) == 0; instance++) {
        free(path);
        path = text_of("%s.%d", name, instance);
    }
    if (symlink(base_name(path), link) != 0 && errno != EEXIST)
        die("cannot write beside %s: %s", name, strerror(errno));
    free(path);
}

static output_folder claim_job_folder(const session *self, const char *name) {
    char *parent = folder_of(name),
         *job = text_of("%.120s%.40s%.40s", self->job.name, pk_or_empty(self->options->prefix),
                        self->options->output ? base_name(name) : "");
    for (char *at = job; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '-';
    /* Ranks may run different programs. But under -s every command of a script is measured, and
     * one that only some ranks run must not be taken for another. */
    enum { JOIN_SAME_PROGRAM, JOIN_ANY, OFFER, STAGES };
    const char *own = base_name(name), *after_program = strstr(own, ".papiex.");
    char *program = text_of("%.*s", after_program ? (int)(after_program - own) + 2 : 0, own);
    output_folder folder = {0};
    for (int attempt = 0; !folder.path && attempt < STAGES * RUNS_IN_FLIGHT; attempt++) {
        int stage = attempt / RUNS_IN_FLIGHT;
        free(folder.rendezvous);
        folder.rendezvous = text_of("%s.papiex-job-%s-%ld.%d", parent, job, self->job.size,
                                    attempt % RUNS_IN_FLIGHT);
        if (stage == OFFER)
            offer_folder(folder.rendezvous, name);
        folder.path = join_folder(folder.rendezvous, parent,
                                  stage == JOIN_SAME_PROGRAM || self->driverless ? program : "",
                                  self->job.rank);
    }
    if (!folder.path)
        die("too many unfinished runs of this job: remove %s.papiex-job-%s-*", parent, job);
    free(program);
    free(parent);
    free(job);
    return folder;
}

output_folder claim_folder(const session *self) {
    output_folder folder = {0};
    char *name = wanted_name(self);
    struct stat about;
    if (self->job.rank >= 0 && (*self->job.name || self->job.size == 1))
        folder = claim_job_folder(self, name);
    else if (self->job.rank >= 0 || !self->options->output)
        folder.path = make_new_folder(name);
    else if (stat(name, &about) == 0 && S_ISDIR(about.st_mode))
        die("%s exists, and a result folder is never overwritten", name);
    else
        check_writable(name);
    free(name);
    return folder;
}
