/* What a run adds to its counts: memory, rusage, the program's own regions, and who it was. */
#include "cli.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

static json_int_t status_field(const char *status, const char *label) {
    const char *at = strstr(status, label);
    return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

json_t *memory_of(pid_t process) {
    static const char *const fields[][3] = {{"peak_virtual_kib", "\nVmPeak:"},
                                            {"peak_resident_kib", "\nVmHWM:"},
                                            {"text_kib", "\nVmExe:"},
                                            {"library_kib", "\nVmLib:"},
                                            {"heap_kib", "\nVmData:"},
                                            {"stack_kib", "\nVmStk:"},
                                            {"shared_kib", "\nRssFile:", "\nRssShmem:"},
                                            {"locked_kib", "\nVmLck:"}};
    char *path = text_of("/proc/%d/status", process), *status = file_contents(path, NULL);
    json_t *memory = status && strstr(status, fields[0][1]) ? json_object() : NULL;
    for (size_t i = 0; memory && i < COUNT(fields); i++)
        json_object_set_new(memory, fields[i][0],
                            json_integer(status_field(status, fields[i][1]) +
                                         (fields[i][2] ? status_field(status, fields[i][2]) : 0)));
    free(path);
    free(status);
    return memory;
}

json_t *rusage_json(const struct rusage *usage) {
    const struct {
        const char *name;
        json_int_t figure;
    } figures[] = {{"user_us", usage->ru_utime.tv_sec * 1000000 + usage->ru_utime.tv_usec},
                   {"system_us", usage->ru_stime.tv_sec * 1000000 + usage->ru_stime.tv_usec},
                   {"max_resident_kib", usage->ru_maxrss},
                   {"minor_faults", usage->ru_minflt},
                   {"major_faults", usage->ru_majflt},
                   {"blocks_in", usage->ru_inblock},
                   {"blocks_out", usage->ru_oublock},
                   {"voluntary_switches", usage->ru_nvcsw},
                   {"involuntary_switches", usage->ru_nivcsw}};
    json_t *object = allocated(json_object());
    for (size_t i = 0; i < COUNT(figures); i++)
        json_object_set_new(object, figures[i].name, json_integer(figures[i].figure));
    return object;
}

static char *thread_key(const json_t *thread) {
    return text_of("%lld/%lld", json_integer_value(json_object_get(thread, "pid")),
                   json_integer_value(json_object_get(thread, "tid")));
}

/* A thread's totals stay those of its whole life. Only its regions come from the program. */
static void give_threads_their_regions(json_t *document, const json_t *recorded) {
    json_t *by_id = allocated(json_object()), *thread, *region;
    size_t index, inner;
    json_array_foreach (json_object_get(document, "threads"), index, thread) {
        char *key = thread_key(thread);
        json_object_set(by_id, key, thread);
        free(key);
    }
    json_array_foreach (json_object_get(recorded, "threads"), index, thread) {
        char *key = thread_key(thread);
        json_t *owner = json_object_get(by_id, key);
        if (json_object_size(by_id) && !json_integer_value(json_object_get(thread, "tid")))
            add_note(document, "past a process's first 64 exited threads, regions and calipers are "
                               "in the sums only");
        json_array_foreach (json_object_get(thread, "regions"), inner, region)
            if (owner)
                push(owner, "regions", json_incref(region));
        free(key);
    }
    json_decref(by_id);
}

static void add_new_notes(json_t *document, const json_t *recorded) {
    json_t *note, *known;
    size_t index, inner;
    json_array_foreach (json_object_get(recorded, "notes"), index, note) {
        bool is_new = true;
        json_array_foreach (json_object_get(document, "notes"), inner, known)
            is_new &= !json_equal(note, known);
        if (is_new)
            push(document, "notes", json_incref(note));
    }
}

static int is_spooled(const struct dirent *entry) {
    return strncmp(entry->d_name, "regions.", 8) == 0;
}

void add_regions(json_t *document, const char *spool) {
    struct dirent **entries;
    int count = spool ? scandir(spool, &entries, is_spooled, versionsort) : -1;
    if (count < 0) {
        add_note(document, "any regions and calipers are missing: they need a writable TMPDIR");
        return;
    }
    papikit_result **parts = allocated(calloc((size_t)count + 1, sizeof(papikit_result *))), *sum;
    size_t loaded = 0;
    for (int i = 0; i < count; i++) {
        char *path = text_of("%s/%s", spool, entries[i]->d_name);
        loaded += papikit_result_load(path, &parts[loaded]) == PAPIKIT_OK;
        unlink(path);
        free(path);
        free(entries[i]);
    }
    if (loaded < (size_t)count)
        add_note(document,
                 "the regions and calipers of %zu of the processes are missing: they are "
                 "handed over by exit(), and not after a signal, _exit or exec",
                 (size_t)count - loaded);
    if (loaded) {
        must(papikit_result_merge((const papikit_result *const *)parts, loaded, PAPIKIT_MERGE_SUM,
                                  &sum));
        json_t *recorded = json_of_result(sum);
        if (json_object_get(recorded, "regions"))
            json_object_set(document, "regions", json_object_get(recorded, "regions"));
        give_threads_their_regions(document, recorded);
        add_new_notes(document, recorded);
        json_decref(recorded);
        papikit_result_free(sum);
    }
    while (loaded)
        papikit_result_free(parts[--loaded]);
    free(parts);
    free(entries);
}

static double count_in(const json_t *node, const char *event) {
    return json_number_value(
        json_object_get(json_object_get(json_object_get(node, "totals"), event), "value"));
}

void add_coverage_note(json_t *document) {
    const json_t *threads = json_object_get(document, "threads");
    const char *event;
    json_t *entry, *thread;
    json_object_foreach (json_object_get(document, "totals"), event, entry) {
        double sum = 0;
        size_t index;
        json_array_foreach (threads, index, thread)
            sum += count_in(thread, event);
        /* Loading is most of any very short run, which is not worth saying. */
        if (threads && json_integer_value(json_object_get(document, "elapsed_ns")) > 100000000 &&
            sum < 0.9 * count_in(document, event)) {
            add_note(document,
                     "the threads add up to less than 90%% of %s: only the totals have "
                     "the loading of programs, and threads that preloading did not reach",
                     event);
            return;
        }
    }
}

void downgrade(json_t *document, const char *source, int32_t quality, const char *reason) {
    const char *event;
    json_t *entry;
    json_object_foreach (json_object_get(document, "totals"), event, entry) {
        if (strcmp(json_string_value(json_object_get(entry, "source")), source) != 0 ||
            json_is_null(json_object_get(entry, "value")))
            continue;
        json_object_set_new(entry, "quality", json_string(papikit_quality_name(quality)));
        json_object_set_new(entry, "reason", json_string(reason));
        if (quality == PAPIKIT_QUALITY_NOT_COUNTED)
            json_object_set_new(entry, "value", json_null());
    }
}

void add_identity(json_t *document, const session *self) {
    for (char **word = self->subject; *word; word++)
        push(document, "command", json_of_text(*word));
    if (self->rank < 0)
        return;
    json_object_set_new(document, "rank", json_integer(self->rank));
    json_object_set_new(document, "job_size", json_integer(self->ranks));
    json_object_set_new(document, "job", json_of_text(self->job));
}
