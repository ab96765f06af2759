/* papiex's result folders. The ranks of a job agree on one through a link, and none of them ever
 * waits for another. */
#include "../../base/environment.h"
#include "../cli.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* How many runs of one job, one after another, can be unfinished at a time. */
enum { RUNS_IN_FLIGHT = 32 };

static char *folder_of(const char *path) {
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

static void make_folders(const char *path) {
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char *part = text_of("%.*s", (int)(end - path), path);
        if (mkdir(part, 0777) != 0 && errno != EEXIST)
            die("cannot make the folder %s: %s", part, strerror(errno));
        free(part);
    }
}

/* Makes `name`, or if that is taken `name.1`, `name.2` and so on. */
static char *make_new_folder(const char *name) {
    for (int instance = 0;; instance++) {
        char *path = instance ? text_of("%s.%d", name, instance) : text_of("%s", name);
        if (mkdir(path, 0777) == 0)
            return path;
        if (errno != EEXIST)
            die("cannot make the folder %s: %s", path, strerror(errno));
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
    struct utsname system = {0};
    uname(&system);
    if (options->folder)
        make_folders(options->folder);
    return text_of("%s%s%s%.100s.papiex.%s.%d", options->folder ? options->folder : "",
                   options->folder ? "/" : "", options->prefix ? options->prefix : "",
                   base_name(self->subject[0] ? self->subject[0] : "pid"), system.nodename,
                   options->pid ? (int)options->pid : getpid());
}

/* Takes this rank's place in the folder that `link` leads to, if its name has that `beginning`.
 * NULL if the place is taken, or gone. */
static char *join_folder(const char *link, const char *parent, const char *beginning, long rank) {
    char target[512] = "";
    if (readlink(link, target, sizeof target - 1) <= 0 ||
        strncmp(target, beginning, strlen(beginning)) != 0)
        return NULL;
    char *path = text_of("%s%s", parent, target), *place = text_of("%s/task_%ld", path, rank);
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        die("cannot make the folder %s: %s", path, strerror(errno));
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
         *job = text_of("%.120s%.40s%.40s", self->job.name,
                        self->options->prefix ? self->options->prefix : "",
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

static void save_summary(const papikit_result *result, const char *path,
                         const run_options *options) {
    int stream = pk_stream_named(path);
    FILE *file = stream < 0 ? fopen(path, "we") : fdopen(dup(stream), "w");
    if (file)
        print_result(file, result, options->csv_output ? PAPIKIT_FORMAT_CSV : PAPIKIT_FORMAT_TEXT,
                     options->no_derived ? PAPIKIT_STYLE_NO_METRICS : 0);
    if (!file || fclose(file) != 0)
        die("cannot write %s: %s", path, strerror(errno));
}

static void write_task(const char *folder, size_t task, const papikit_result *summary,
                       const papikit_result *whole, size_t first_thread, size_t threads,
                       const run_options *options) {
    const char *suffix = options->csv_output ? "csv" : "summary";
    char *path = text_of("%s/task_%zu.%s", folder, task, suffix);
    save_summary(summary, path, options);
    *strrchr(path, '.') = '\0';
    if (threads)
        make_folders(path);
    for (size_t i = 0; i < threads; i++) {
        const papikit_result *thread;
        char *file = text_of("%s/thread_%zu.%s", path, i, suffix);
        must(papikit_result_thread(whole, first_thread + i, &thread));
        save_summary(thread, file, options);
        free(file);
    }
    free(path);
}

/* Outside a job, each process is a task. */
static void write_processes(const char *folder, const pk_node *whole, const run_options *options) {
    size_t task = 0, first_thread = 0;
    PK_EACH_NODE (process, pk_facts_of(whole)->processes) {
        size_t threads = (size_t)pk_facts_of(process)->thread_count;
        write_task(folder, task++, process, whole, first_thread, threads, options);
        first_thread += threads;
    }
}

static long count_finished_ranks(const char *path) {
    long count = 0;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += fnmatch("task_*.json", entry->d_name, 0) == 0;
    if (folder)
        closedir(folder);
    return count;
}

papikit_result *write_files(const session *self, output_folder *folder, const pk_node *result) {
    size_t threads = pk_facts_of(result)->threads.count;
    if (!folder->path && (threads < 2 || access(self->options->output, F_OK) == 0)) {
        save_summary(result, self->options->output, self->options);
        return NULL;
    }
    if (!folder->path) {
        char *name = wanted_name(self);
        folder->path = make_new_folder(name);
        free(name);
    }
    if (self->job.rank < 0 && pk_facts_of(result)->processes.count > 1)
        write_processes(folder->path, result, self->options);
    else
        write_task(folder->path, self->job.rank < 0 ? 0 : (size_t)self->job.rank, result, result, 0,
                   threads, self->options);
    char *path = self->job.rank < 0 ? text_of("%s/result.json", folder->path)
                                    : text_of("%s/task_%ld.json", folder->path, self->job.rank);
    must(papikit_result_save(result, PAPIKIT_FORMAT_JSON, path));
    free(path);
    papikit_result *job = NULL;
    bool is_last = folder->rendezvous && self->job.size > 0 &&
                   count_finished_ranks(folder->path) >= self->job.size &&
                   unlink(folder->rendezvous) == 0;
    if (is_last && !self->options->no_gather)
        must(papikit_result_load(folder->path, &job));
    return job;
}
