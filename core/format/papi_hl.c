/* Making a result of the files that PAPI_hl wrote. */
#include "papi_hl.h"
#include "../base/events.h"
#include "../base/keyed_list.h"
#include "../result/notes.h"
#include "papi_hl_document.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Labels ---- */

/* A value with no count yet. */
static pk_value hl_label(hl_document *self, const hl_event *event, pk_papi_hl_origin origin) {
    pk_parsed_name parsed;
    pk_parse_name((pk_span){event->key, strlen(event->key)}, &parsed);
    const pk_event *row = parsed.row, *generic = parsed.generic;
    bool is_software = row ? pk_is_software(row) : generic && generic->type == PERF_TYPE_SOFTWARE;
    papikit_value given = {.event = row && !parsed.domain ? row->name : event->key,
                           .source = PAPIKIT_SOURCE_PAPI,
                           .domain = parsed.domain > 0 ? parsed.domain : PAPIKIT_DOMAIN_USER,
                           .quality = PAPIKIT_QUALITY_EXACT,
                           .reason = "",
                           .count = PAPIKIT_NOT_COUNTED};
    if (!event->is_of_cpu || (row && pk_is_clock(row)))
        given.domain = PAPIKIT_DOMAIN_ALL;
    pk_value value = pk_value_from(&given, NULL);
    value.level = event->is_instant ? 1 : -1;
    bool needs_pmu = event->is_of_cpu && !is_software;
    if (row && pk_is_scheduler_event(row) && value.domain == PAPIKIT_DOMAIN_USER) {
        value.quality = PAPIKIT_QUALITY_NOT_COUNTED;
        value.reason = "it happens only in the kernel, so libpapi reads 0: add :k=1 to its name";
    } else if (self->simulator && needs_pmu) {
        value.source = PAPIKIT_SOURCE_VALGRIND;
        value.domain = PAPIKIT_DOMAIN_USER;
        value.quality = PAPIKIT_QUALITY_SIMULATED;
    } else if (self->simulator) {
        pk_doubt(&value, PK_INCLUDES_SIMULATOR);
    } else if (needs_pmu && origin.doubt(event->key)) {
        pk_doubt(&value, origin.doubt(event->key));
    }
    return value;
}

/* Two spellings of one event keep their own names. */
static pk_list hl_labels(hl_document *self, pk_papi_hl_origin origin) {
    pk_list labels = {0};
    PK_EACH (const hl_event, event, self->events) {
        pk_value label = hl_label(self, event, origin);
        PK_EACH (const hl_event, other, self->events)
            if (other != event && pk_spells(other->key, label.event))
                label.event = event->key;
        PK_PUSH(&self->arena, &labels, pk_value, label);
    }
    return labels;
}

/* ---- Summing a thread's calls into regions ---- */

typedef struct hl_sum {
    int64_t count, inner;
    bool is_invalid; /* a call's count was negative, or the sum overflowed */
} hl_sum;

typedef struct hl_region {
    const char *name;
    int64_t calls, elapsed_ns, depth;
    pk_index children; /* of hl_region */
    hl_sum sums[];
} hl_region;

static hl_region *hl_new_region(hl_document *self, const char *name, int64_t depth) {
    hl_region *region =
        pk_arena_zeroed(&self->arena, 1, sizeof *region + self->events.count * sizeof(hl_sum));
    if (region)
        *region = (hl_region){.name = name, .depth = depth};
    return region;
}

static void hl_add_call(const hl_document *self, hl_region *region, const hl_call *call) {
    region->calls++;
    region->elapsed_ns =
        pk_capped_sum(region->elapsed_ns, call->elapsed_ns > 0 ? call->elapsed_ns : 0);
    for (size_t i = 0; i < self->events.count; i++) {
        hl_sum *sum = &region->sums[i];
        int64_t earlier = PK_AT(hl_event, self->events, i).is_instant ? 0 : sum->count;
        sum->is_invalid |=
            call->counts[i] < 0 || __builtin_add_overflow(earlier, call->counts[i], &sum->count);
    }
}

static int by_hl_id(const void *left, const void *right) {
    int64_t a = ((const hl_call *)left)->id, b = ((const hl_call *)right)->id;
    return (a > b) - (a < b);
}

/* `top` gets the sum of the outermost calls. They are in order of ID, so parents come first. */
static int32_t hl_sum_calls(hl_document *self, pk_list calls, hl_region *top) {
    PK_EACH (hl_call, call, calls) {
        const hl_call *outer =
            bsearch(&(hl_call){.id = call->parent}, calls.items,
                    (size_t)(call - (hl_call *)calls.items), sizeof *call, by_hl_id);
        hl_region *parent = outer ? outer->region : top;
        if ((!outer && call->parent != -1) || parent->depth == PK_MAX_DEPTH)
            return pk_fail(PAPIKIT_EFORMAT, "the region \"%s\" %s", pk_shown(call->name).text,
                           outer ? "is nested too deeply" : "has a parent that is missing");
        pk_entry *child = pk_index_add(&self->arena, &parent->children, call->name);
        if (child && !child->value)
            child->value = hl_new_region(self, call->name, parent->depth + 1);
        if (!child || !child->value)
            return pk_out_of_memory();
        call->region = (hl_region *)child->value;
        hl_add_call(self, call->region, call);
        if (!outer)
            hl_add_call(self, top, call);
        for (size_t i = 0; i < self->events.count; i++)
            if (call->counts[i] > 0)
                parent->sums[i].inner = pk_capped_sum(parent->sums[i].inner, call->counts[i]);
    }
    return PAPIKIT_OK;
}

static void hl_fill_node(pk_node *node, const hl_region *region, pk_list labels) {
    node->elapsed_ns = region->elapsed_ns;
    for (size_t i = 0; i < labels.count; i++) {
        pk_value value = PK_AT(pk_value, labels, i);
        hl_sum sum = region->sums[i];
        if (value.quality && sum.is_invalid) {
            value.quality = PAPIKIT_QUALITY_NOT_COUNTED;
            value.reason = "libpapi gave a count that is negative, or too large";
        }
        if (value.quality)
            value.count = sum.count;
        if (value.quality && region->name && (value.level > 0 || sum.inner <= sum.count))
            value.self = value.level > 0 ? sum.count : sum.count - sum.inner;
        pk_add_value(node, &value);
    }
    PK_EACH (const pk_entry, entry, region->children.entries) {
        const hl_region *inner = entry->value;
        pk_node *child = pk_add_node(node, &node->regions);
        child->name = pk_name(node, inner->name);
        child->calls = inner->calls;
        hl_fill_node(child, inner, labels);
    }
}

/* ---- Results ---- */

typedef struct hl_reader {
    pk_papi_hl_origin origin;
    bool are_ranks;
    size_t file_count;
    int64_t processes, processes_of_run, left_out, copies;
    pk_arena arena;
    pk_keyed_list histories; /* a hash of each thread's calls so far, after each outermost one */
} hl_reader;

/* A forked child writes its parent's earlier calls again, with the very same times. This gives the
 * calls that follow those which have been read already. */
static pk_list hl_without_copies(hl_reader *reader, const hl_document *self, pk_list calls) {
    const pk_item_shape shape = {sizeof(uint64_t), sizeof(uint64_t)};
    const hl_call *all = calls.items;
    uint64_t history = 0;
    uint32_t copies = 0;
    for (uint32_t i = 0; i < calls.count; i++) {
        const hl_call *call = &all[i];
        uint64_t words[] = {
            history, (uint64_t)call->elapsed_ns, (uint64_t)call->clock,
            pk_hash(call->name, strlen(call->name)),
            pk_hash((const char *)call->counts, self->events.count * sizeof *call->counts)};
        history = pk_hash((const char *)words, sizeof words);
        if (i + 1 < calls.count && call[1].parent != -1)
            continue;
        if (pk_keyed_find(&reader->histories, shape, &history) != PK_NO_ITEM)
            copies = i + 1;
        pk_keyed_add(&reader->arena, &reader->histories, shape, &history);
    }
    reader->copies += copies;
    return (pk_list){.items = (hl_call *)calls.items + copies, .count = calls.count - copies};
}

/* Results to be merged, which it owns. */
typedef struct hl_parts {
    papikit_result **items;
    size_t count;
} hl_parts;

static int32_t hl_keep_part(hl_parts *parts, papikit_result *part) {
    papikit_result **items = reallocarray(parts->items, parts->count + 1, sizeof(pk_node *));
    if (!items) {
        papikit_result_free(part);
        return pk_out_of_memory();
    }
    items[parts->count++] = part;
    parts->items = items;
    return PAPIKIT_OK;
}

static void hl_drop_parts(hl_parts *parts) {
    while (parts->count)
        papikit_result_free(parts->items[--parts->count]);
    free(parts->items);
    parts->items = NULL;
}

static int32_t hl_merge_parts(hl_parts *parts, int32_t status, int32_t how, papikit_result **sum) {
    if (!status)
        status = papikit_result_merge((const papikit_result *const *)parts->items, parts->count,
                                      how, sum);
    hl_drop_parts(parts);
    return status;
}

static void hl_add_setting(pk_node *whole, const char *name, const char *value) {
    if (value)
        PK_PUSH(pk_arena_of(whole), &pk_edit_facts(whole)->environment, pk_setting,
                {pk_name(whole, name), pk_name(whole, value)});
}

/* The file has no thread's id, and numbers them from 0. */
static int32_t hl_add_thread(hl_reader *reader, hl_document *self, const hl_thread *thread,
                             const char *path, hl_parts *threads) {
    qsort(thread->calls.items, thread->calls.count, sizeof(hl_call), by_hl_id);
    pk_list calls =
        self->has_no_copies ? thread->calls : hl_without_copies(reader, self, thread->calls);
    if (!calls.count)
        return PAPIKIT_OK;
    pk_list labels = hl_labels(self, reader->origin);
    hl_region *top = hl_new_region(self, NULL, 0);
    int32_t status = top ? hl_sum_calls(self, calls, top) : pk_out_of_memory();
    pk_node *whole = status ? NULL : pk_empty_result();
    if (!whole)
        return status ? status : pk_out_of_memory();
    pk_edit_facts(whole)->scope = PAPIKIT_SCOPE_THREAD;
    hl_add_setting(whole, "processor", self->processor);
    hl_add_setting(whole, "libpapi", self->version);
    hl_add_setting(whole, PK_SIMULATOR_SETTING, self->simulator);
    hl_fill_node(whole, top, labels);
    pk_node *row = pk_add_node(whole, &pk_edit_facts(whole)->threads);
    hl_fill_node(row, top, labels);
    bool names_file = !reader->are_ranks && reader->file_count > 1;
    row->name = pk_intern_printf(pk_arena_of(whole), "thread %s%s%s", thread->number,
                                 names_file ? " of " : "", names_file ? pk_last_part(path) : "");
    row->rank = reader->are_ranks ? pk_papi_hl_number(path) : 0;
    status = pk_finish_result(whole, &whole);
    return status ? status : hl_keep_part(threads, whole);
}

static int32_t hl_read_as_json(pk_papi_hl_file source, pk_text *json) {
    pk_text bytes = {0};
    size_t first_byte = source.first_byte > 0 ? (size_t)source.first_byte : 0;
    int file = open(source.path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    int32_t status = file < 0 ? pk_fail_errno() : pk_read_whole(file, &bytes);
    if (!status && bytes.length <= first_byte)
        status = pk_fail(PAPIKIT_EFORMAT, "it is empty, as after a run on a full disk");
    if (!status)
        pk_escape_hl_names(json, &bytes, first_byte);
    if (file >= 0)
        close(file);
    free(bytes.bytes);
    return !status && json->failed ? pk_out_of_memory() : status;
}

/* `threads` has those of the file so far. */
static int32_t hl_add_document(hl_reader *reader, hl_document *self, const char *path,
                               hl_parts *threads) {
    if (self->run && reader->origin.run && self->run != reader->origin.run) {
        reader->left_out++;
        return PAPIKIT_OK;
    }
    if (!self->simulator)
        self->simulator = reader->origin.simulator;
    reader->processes++;
    reader->processes_of_run = self->processes_of_run;
    int32_t status = PAPIKIT_OK;
    PK_EACH (const hl_thread, thread, self->threads)
        status = status ? status : hl_add_thread(reader, self, thread, path, threads);
    return status;
}

/* It gives no result for a file that has nothing to add. */
static int32_t hl_read_file(hl_reader *reader, pk_papi_hl_file file, papikit_result **result) {
    const char *path = file.path;
    pk_text json = {0};
    int32_t status = hl_read_as_json(file, &json);
    pk_json_walk walk = {json.bytes, json.bytes, status ? NULL : json.bytes + json.length, status};
    hl_parts threads = {0};
    if (reader->are_ranks) /* Among many ranks, times would match by chance. */
        reader->histories = (pk_keyed_list){0};
    int64_t earlier_processes = reader->processes, last_run = 0;
    for (bool has_more = true; !walk.status && has_more;) {
        hl_document document = {0};
        pk_read_hl_document(&document, &walk);
        has_more = walk.at + strspn(walk.at, " \t\r\n") < walk.end;
        if (file.first_byte == PK_LAST_HL_RUN && (!document.run || document.run != last_run)) {
            hl_drop_parts(&threads);
            reader->histories = (pk_keyed_list){0};
            reader->left_out += reader->processes - earlier_processes;
            reader->processes = earlier_processes;
        }
        last_run = document.run;
        if (!walk.status)
            walk.status = hl_add_document(reader, &document, path, &threads);
        if (document.arena.failed || reader->arena.failed)
            walk.status = pk_out_of_memory();
        pk_arena_free(&document.arena);
    }
    free(json.bytes);
    if (!walk.status && !threads.count)
        return PAPIKIT_OK;
    status = hl_merge_parts(&threads, walk.status, PAPIKIT_MERGE_SUM, result);
    if (*result && reader->are_ranks)
        (*result)->rank = pk_papi_hl_number(path);
    return pk_blame_file(status, path);
}

static void hl_add_note(pk_node *whole, const hl_reader *reader) {
    pk_add_note(
        whole, PK_NOTE_PAPI_HL,
        "the regions of PAPI_hl are from %lld process%s, and include libpapi's own work%s%s",
        (long long)reader->processes, reader->processes == 1 ? "" : "es",
        reader->copies
            ? "; calls from before a fork count once, and libpapi may have lost the child's own"
            : "",
        reader->left_out ? "; what seems to be an earlier run in the same folder is left out" : "");
    pk_set_note_figure(whole, "processes", reader->processes);
}

/* A process that starts in a later second than the folder's last change renames the folder. */
static void hl_add_gap(pk_node *whole, const hl_reader *reader) {
    int64_t missing = reader->processes_of_run - reader->processes;
    if (reader->origin.is_folder && missing > 0)
        pk_record_gap(whole, (pk_gap){"process", PK_TOUCHES_EVERYTHING, .count = missing,
                                      .reason = "libpapi put part of the run in another folder: "
                                                "use the result of `papikit stat --json`"});
}

int32_t pk_read_papi_hl(pk_list files, bool are_ranks, pk_papi_hl_origin origin,
                        papikit_result **result) {
    hl_reader reader = {.origin = origin, .are_ranks = are_ranks, .file_count = files.count};
    hl_parts parts = {0};
    int32_t status = PAPIKIT_OK;
    *result = NULL;
    for (size_t i = 0; !status && i < files.count; i++) {
        papikit_result *part = NULL;
        status = hl_read_file(&reader, PK_AT(pk_papi_hl_file, files, i), &part);
        status = part ? hl_keep_part(&parts, part) : status;
    }
    pk_arena_free(&reader.arena);
    bool is_job = are_ranks && files.count > 1;
    status =
        hl_merge_parts(&parts, status, is_job ? PAPIKIT_MERGE_RANKS : PAPIKIT_MERGE_SUM, result);
    if (!*result)
        return status;
    hl_add_note(*result, &reader);
    hl_add_gap(*result, &reader);
    return pk_finish_result(*result, result);
}

/* ---- Finding the files ---- */

long pk_papi_hl_number(const char *path) {
    const char *name = pk_last_part(path);
    if (strncmp(name, "rank_", 5) != 0)
        return -1;
    size_t digits = strspn(name + 5, "0123456789");
    bool is_such = digits >= 6 && digits <= 7 && strcmp(name + 5 + digits, ".json") == 0;
    return is_such ? strtol(name + 5, NULL, 10) : -1;
}

static int has_hl_name(const struct dirent *entry) {
    return pk_papi_hl_number(entry->d_name) >= 0;
}

int32_t pk_list_papi_hl(pk_arena *arena, const char *folder, pk_list *paths) {
    return pk_list_folder(arena, folder, has_hl_name, paths);
}

static bool has_hl_heading(const char *path) {
    char start[1024];
    return pk_read_small_file(path, start, sizeof start) && !strstr(start, "\"format\"") &&
           strstr(start, "\"event_definitions\"");
}

static bool are_hl_ranks(pk_list paths) {
    long last = pk_papi_hl_number(PK_AT(const char *, paths, paths.count - 1));
    return pk_is_papi_hl_rank(last, paths.count) && last < PK_MAX_JOB_SIZE;
}

/* Runs that follow within a second share a folder. The mark of a file's last one is near its end.
 */
static int64_t hl_last_run(pk_list paths) {
    static const char key[] = "\n  \"" PK_PAPI_HL_RUN_KEY "\":\"";
    int64_t last = 0;
    PK_EACH (const char *, path, paths) {
        char end[256] = "";
        int file = open(*path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (file < 0)
            continue;
        bool has_end = lseek(file, 1 - (off_t)sizeof end, SEEK_END) >= 0 &&
                       read(file, end, sizeof end - 1) > 0;
        const char *mark = has_end ? strstr(end, key) : NULL;
        int64_t run = mark ? strtoll(mark + strlen(key), NULL, 10) : 0;
        last = run > last ? run : last;
        close(file);
    }
    return last;
}

static const char *doubt_of_unseen_run(const char *event) {
    (void)event;
    return "libpapi's files do not say if it was multiplexed: run the program under `papikit stat`";
}

int32_t pk_load_papi_hl(const char *path, papikit_result **result) {
    pk_arena arena = {0};
    pk_list paths = {0}, files = {0};
    struct stat about = {0};
    int32_t status = PAPIKIT_OK;
    *result = NULL;
    if (stat(path, &about) == 0 && S_ISDIR(about.st_mode))
        status = pk_list_papi_hl(&arena, path, &paths);
    else if (S_ISREG(about.st_mode) && has_hl_heading(path))
        PK_PUSH(&arena, &paths, const char *, path);
    bool are_ranks = paths.count && are_hl_ranks(paths);
    PK_EACH (const char *, each, paths)
        PK_PUSH(&arena, &files, pk_papi_hl_file, {*each, are_ranks ? PK_LAST_HL_RUN : 0});
    if (!status && arena.failed)
        status = pk_out_of_memory();
    /* Each rank may have run under a command of its own. */
    pk_papi_hl_origin origin = {.run = are_ranks ? 0 : hl_last_run(paths),
                                .is_folder = S_ISDIR(about.st_mode),
                                .doubt = doubt_of_unseen_run};
    if (!status && files.count)
        status = pk_read_papi_hl(files, are_ranks, origin, result);
    pk_arena_free(&arena);
    return status;
}
