/* All the benchmarks of a command: gathering, saving and showing them. */
#include "../../format/format.h"
#include "../../gate/baseline/baseline.h"
#include "bench.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

static pk_arena arena;

static int is_json_file(const struct dirent *entry) {
    const char *dot = strrchr(entry->d_name, '.');
    return dot && strcmp(dot, ".json") == 0;
}

static benchmarks benchmarks_in(const char *folder) {
    benchmarks all = {0};
    pk_list paths = {0};
    pk_index names = {0};
    must(pk_list_folder(&arena, folder, is_json_file, &paths));
    PK_EACH (const char *, path, paths) {
        papikit_result *result;
        must(papikit_result_load(*path, &result));
        if (!result->values.count) {
            PK_PUSH(&arena, &all.skipped, const char *, pk_intern(&arena, result->name));
            papikit_result_free(result);
            continue;
        }
        if (pk_index_find(&names, result->name))
            die("two programs have a benchmark called %s: run them apart, with a folder for each",
                pk_shown(result->name).text);
        pk_index_add(&arena, &names, result->name);
        PK_PUSH(&arena, &all.results, pk_node *, result);
    }
    must(arena.failed ? pk_out_of_memory() : PAPIKIT_OK);
    return all;
}

benchmarks measure_benchmarks(char *const *command, const char *const *events) {
    const char *folder = make_scratch_folder();
    char *list = NULL;
    for (const char *const *event = events; *event; event++)
        append(&list, "%s,", *event);
    const char *const runner[] = {own_path(), "bench", COLLECT_FLAG, folder,
                                  "-e",       list,    "--",         NULL};
    char **building = through_build_tool(command, (char *const *)runner);
    if (!building)
        measure_suite(command, events, folder);
    else if (run_and_wait(building, NULL) != 0)
        die("%s failed", command[0]);
    free(building);
    free(list);
    benchmarks all = benchmarks_in(folder);
    if (!all.results.count && all.skipped.count)
        die("%s skipped all its benchmarks", command[0]);
    if (!all.results.count)
        die("%s ran no benchmark that `papikit bench` can read: check its filter. Any harness "
            "reports counts under `papikit stat --simulate --clock TOT_INS`",
            command[0]);
    return all;
}

void save_benchmarks(pk_list results, const char *folder) {
    papikit_baseline_options options = {
        .size = sizeof options,
        .flags = PAPIKIT_BASELINE_ACCEPT | PAPIKIT_BASELINE_NO_ENVIRONMENT | PAPIKIT_BASELINE_RERUN,
        .folder = folder};
    PK_EACH_NODE (result, results) {
        papikit_verdict *verdict;
        papikit_verdict_info info = {.size = sizeof info};
        must(papikit_baseline_check(result->name, result, NULL, &options, &verdict));
        must(papikit_verdict_describe(verdict, &info));
        if (info.outcome != PAPIKIT_OUTCOME_SAVED)
            die("%s", info.message);
        papikit_verdict_free(verdict);
    }
}

typedef struct saved_benchmark {
    const char *name, *path;
} saved_benchmark;

/* The folder may also have tests' baselines. */
static pk_list saved_benchmarks(const char *folder) {
    pk_list paths = {0}, found = {0};
    if (access(folder, F_OK) == 0)
        must(pk_list_folder(&arena, folder, is_json_file, &paths));
    PK_EACH (const char *, path, paths) {
        papikit_result *saved = NULL;
        if (papikit_result_load(*path, &saved) == PAPIKIT_OK &&
            pk_setting_in(pk_facts_of(saved)->environment, HARNESS_SETTING))
            PK_PUSH(&arena, &found, saved_benchmark,
                    {pk_intern(&arena, pk_or_empty(saved->name)), *path});
        papikit_result_free(saved);
    }
    must(arena.failed ? pk_out_of_memory() : PAPIKIT_OK);
    return found;
}

void mark_benchmarks_stale(const char *folder) {
    pk_list all = saved_benchmarks(folder);
    PK_EACH (const saved_benchmark, saved, all)
        pk_mark_stale(saved->path, true);
}

void name_stale_benchmarks(const char *folder) {
    pk_list all = saved_benchmarks(folder);
    PK_EACH (const saved_benchmark, saved, all) {
        char *mark = text_of("%s" PK_STALE_ENDING, saved->path);
        if (access(mark, F_OK) == 0)
            fprintf(stderr,
                    "papikit: %s did not run, so its baseline is stale. If it is gone, delete %s\n",
                    pk_shown(saved->name).text, saved->path);
        free(mark);
    }
}

/* Skipping a benchmark in Go skips those inside it. */
static bool is_within(const char *name, pk_list outer_names) {
    PK_EACH (const char *, outer, outer_names) {
        size_t length = strlen(*outer);
        if (strncmp(name, *outer, length) == 0 && (!name[length] || name[length] == '/'))
            return true;
    }
    return false;
}

void carry_over_skipped(pk_list skipped, const char *old_folder, const char *new_folder) {
    pk_list all = saved_benchmarks(old_folder);
    PK_EACH (const saved_benchmark, saved, all) {
        char *path = text_of("%s/%s", new_folder, base_name(saved->path));
        if (is_within(saved->name, skipped) && access(path, F_OK) != 0) {
            papikit_result *old;
            must(papikit_result_load(saved->path, &old));
            must(papikit_result_save(old, PAPIKIT_FORMAT_JSON, path));
            pk_mark_stale(path, true);
            papikit_result_free(old);
        }
        free(path);
    }
}

void print_benchmarks(benchmarks all) {
    pk_text lines = {0};
    pk_index notes = {0};
    PK_EACH_NODE (result, all.results) {
        pk_text_add_printable(&lines, result->name);
        pk_text_printf(&lines, ": %s", pk_one_line_of(&arena, result, NULL));
        int64_t waiting_ns = pk_facts_of(result)->waiting_ns;
        pk_text_printf(&lines, waiting_ns > 0 ? ", and %s of waiting\n" : "\n",
                       pk_duration((double)waiting_ns).text);
        PK_EACH (const char *, note, pk_facts_of(result)->notes)
            pk_index_add(&arena, &notes, *note);
    }
    PK_EACH (const char *, name, all.skipped) {
        pk_text_add_printable(&lines, *name);
        pk_text_add(&lines, ": skipped\n");
    }
    PK_EACH (const pk_entry, note, notes.entries)
        pk_text_printf(&lines, "note: %s\n", note->key);
    fputs(pk_intern_text(&arena, &lines), stdout);
}
