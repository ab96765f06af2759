/* The files in a result folder: a summary for each task and thread, and the JSON. */
#include "../../format/format.h"
#include "papiex.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

static int32_t summary_format(const run_options *options) {
    return options->csv_output ? PAPIKIT_FORMAT_CSV : PAPIKIT_FORMAT_TEXT;
}

static uint32_t summary_style(const run_options *options) {
    return options->no_derived ? PAPIKIT_STYLE_NO_METRICS : 0;
}

/* These files are new and can be thousands, so they skip the fsync() and rename() of a save. */
static bool write_summary(const pk_node *part, const char *path, const run_options *options) {
    FILE *file = fopen(path, "we");
    if (file) {
        print_result(file, part, summary_format(options), summary_style(options));
        bool failed = ferror(file);
        if (fclose(file) == 0 && !failed)
            return true;
    }
    warn("cannot write %s: %s", path, strerror(errno));
    unlink(path);
    return false;
}

static bool write_task(const char *folder, size_t task, const pk_node *summary,
                       pk_node *const *threads, size_t count, const run_options *options) {
    const char *suffix = options->csv_output ? "csv" : "summary";
    char *path = text_of("%s/task_%zu.%s", folder, task, suffix);
    bool written = write_summary(summary, path, options);
    *strrchr(path, '.') = '\0';
    if (written && count)
        mkdir(path, 0777); /* A failure shows at the first file. */
    for (size_t i = 0; written && i < count; i++) {
        char *file = text_of("%s/thread_%zu.%s", path, i, suffix);
        written = write_summary(threads[i], file, options);
        free(file);
    }
    free(path);
    return written;
}

/* A task is a rank or, outside a job, a process. */
static bool write_tasks(const session *self, const char *folder, const pk_node *whole) {
    const pk_facts *facts = pk_facts_of(whole);
    pk_node *const *threads = facts->threads.items;
    if (self->job.rank >= 0 || facts->processes.count < 2)
        return write_task(folder, self->job.rank < 0 ? 0 : (size_t)self->job.rank, whole, threads,
                          facts->threads.count, self->options);
    size_t task = 0;
    PK_EACH_NODE (process, facts->processes) {
        size_t count = (size_t)pk_facts_of(process)->thread_count;
        if (!write_task(folder, task++, process, threads, count, self->options))
            return false;
        threads += count;
    }
    return true;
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

bool write_files(const session *self, output_folder *folder, const pk_node *whole) {
    const run_options *options = self->options;
    if (!folder->path &&
        (pk_facts_of(whole)->threads.count < 2 || access(options->output, F_OK) == 0))
        return succeeded(pk_render_to_file(pk_render_result, whole, summary_format(options),
                                           summary_style(options), options->output));
    if (!folder->path)
        folder->path = make_result_folder(self);
    /* The JSON has everything, so on a disk that is nearly full it goes first. */
    char *path = self->job.rank < 0 ? text_of("%s/result.json", folder->path)
                                    : text_of("%s/task_%ld.json", folder->path, self->job.rank);
    bool saved = succeeded(papikit_result_save(whole, PAPIKIT_FORMAT_JSON, path));
    free(path);
    return saved && write_tasks(self, folder->path, whole);
}

papikit_result *gather_job(const session *self, const output_folder *folder) {
    papikit_result *job = NULL;
    bool is_last = folder->rendezvous && self->job.size > 0 &&
                   count_finished_ranks(folder->path) >= self->job.size &&
                   unlink(folder->rendezvous) == 0;
    if (is_last && !self->options->no_gather)
        must(papikit_result_load(folder->path, &job));
    return job;
}
