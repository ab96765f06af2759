/* The files in a result folder: a summary for each task and thread, and the JSON. */
#include "../../base/environment.h"
#include "papiex.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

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
    if (!folder->path)
        folder->path = make_result_folder(self);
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
