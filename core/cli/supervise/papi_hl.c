/* Collecting the regions that a program left with PAPI_hl. libpapi writes where it always does, so
 * other programs' files may lie beside those of the run. The simulator sees which are written, and
 * natively a file's name tells whose it is. */
#include "../../format/papi_hl.h"
#include "../../format/format.h"
#include "../../result/notes.h"
#include "../../source/perf/exec_log.h"
#include "../simulate/simulate.h"
#include "supervise.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static pk_arena arena;
static pk_list processes; /* of pid_t: those of the run that are known to have ended */
static struct timespec began, began_precisely;

static void remember_process(pid_t process) {
    PK_PUSH(&arena, &processes, pid_t, process);
}

void expect_papi_hl(void) {
    pk_arena_free(&arena);
    arena = (pk_arena){0};
    processes = (pk_list){0};
    clock_gettime(CLOCK_REALTIME_COARSE, &began); /* the clock of files' times */
    clock_gettime(CLOCK_REALTIME, &began_precisely);
    pk_observe_exits(remember_process);
}

/* ---- Which files are the run's ---- */

typedef struct findings {
    pk_list files;   /* of pk_papi_hl_file */
    size_t left_out; /* files that are, or may be, of the run too */
    bool has_forks, has_no_copies;
} findings;

static bool is_since(struct timespec time, struct timespec start) {
    return time.tv_sec != start.tv_sec ? time.tv_sec > start.tv_sec : time.tv_nsec >= start.tv_nsec;
}

/* A process that finds a folder over a second old adds the date to its name, and makes a new one.
 */
static int is_output_folder(const struct dirent *entry) {
    return strncmp(entry->d_name, PK_PAPI_HL_FOLDER, strlen(PK_PAPI_HL_FOLDER)) == 0;
}

static void list_files_under(const char *parent, pk_list *paths) {
    pk_list folders = {0};
    pk_list_folder(&arena, parent, is_output_folder, &folders);
    PK_EACH (const char *, folder, folders)
        pk_list_papi_hl(&arena, *folder, paths);
}

static pk_list new_files(void) {
    const char *given = getenv("PAPI_OUTPUT_DIRECTORY"), *parent = given ? given : ".";
    char *usual = text_of("%s/" PK_PAPI_HL_FOLDER, parent);
    pk_list paths = {0}, fresh = {0};
    struct stat about;
    if (access(usual, F_OK) == 0)
        list_files_under(*parent ? parent : "/", &paths);
    free(usual);
    PK_EACH (const char *, path, paths)
        if (stat(*path, &about) == 0 && S_ISREG(about.st_mode) && is_since(about.st_mtim, began))
            PK_PUSH(&arena, &fresh, const char *, *path);
    return fresh;
}

/* With no rank, libpapi seeds random() with the time and the pid, just before it makes the file. */
static bool is_named_by_our_process(const char *path) {
    struct statx about;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME | STATX_MTIME, &about) != 0)
        return false;
    struct statx_timestamp made = about.stx_mask & STATX_BTIME ? about.stx_btime : about.stx_mtime;
    int64_t earliest = made.tv_sec - (made.tv_nsec < 100000000);
    for (int64_t second = made.tv_sec; second >= earliest; second--) {
        PK_EACH (const pid_t, process, processes) {
            srandom((unsigned)(second + *process));
            if (random() % 1000000 == pk_papi_hl_number(path))
                return true;
        }
    }
    return false;
}

static bool was_made_in_run(const char *path) {
    struct statx about;
    return statx(AT_FDCWD, path, 0, STATX_BTIME, &about) == 0 && about.stx_mask & STATX_BTIME &&
           is_since((struct timespec){about.stx_btime.tv_sec, about.stx_btime.tv_nsec},
                    began_precisely);
}

/* Our own rank's file, or if we are no rank, those of a job that the program launched. */
static pk_list files_of_ranks(const session *self, pk_list paths) {
    pk_list files = {0};
    bool is_rank = self->job.rank >= 0, has_first = is_rank;
    if (!is_rank && threads_in_exec_log(self) == 1 && !getenv("SLURM_PROCID"))
        return files;
    PK_EACH (const char *, path, paths) {
        long number = pk_papi_hl_number(*path);
        has_first |= number == 0;
        if (is_rank ? number == self->job.rank : pk_is_papi_hl_rank(number, paths.count))
            PK_PUSH(&arena, &files, pk_papi_hl_file,
                    {*path, was_made_in_run(*path) ? 0 : PK_LAST_HL_RUN});
    }
    return has_first ? files : (pk_list){0};
}

static findings find_native_files(const session *self) {
    pk_list paths = new_files();
    if (!paths.count)
        return (findings){0};
    findings found = {.files = files_of_ranks(self, paths)};
    bool has_ranks = found.files.count;
    PK_EACH (const char *, path, paths)
        if (!has_ranks && is_named_by_our_process(*path))
            PK_PUSH(&arena, &found.files, pk_papi_hl_file, {*path, 0});
    if (!threads_in_exec_log(self) && self->job.rank < 0)
        found.left_out = paths.count - found.files.count;
    return found;
}

static void claim_simulated_file(findings *found, const sim_pmu *pmu, const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return;
    bool is_first = true;
    for (uint32_t i = 0; i < pmu->hl_count && i < SIM_HL_DOCUMENTS; i++) {
        sim_hl_document document = pmu->hl_documents[i];
        if (document.inode != about.st_ino)
            continue;
        if (is_first)
            PK_PUSH(&arena, &found->files, pk_papi_hl_file, {path, document.first_byte});
        is_first = false;
        found->left_out -= found->left_out > 0;
        found->has_forks |= document.is_of_fork;
        found->has_no_copies &= !document.may_have_copies;
    }
}

static findings find_simulated_files(const sim_pmu *pmu) {
    findings found = {.left_out = pmu ? pmu->hl_count : 0, .has_no_copies = true};
    if (!found.left_out)
        return found;
    char parents[sizeof pmu->hl_parents + 2] = {0};
    memcpy(parents, pmu->hl_parents, sizeof pmu->hl_parents);
    pk_list paths = {0};
    for (const char *parent = parents; *parent; parent += strlen(parent) + 1)
        list_files_under(parent, &paths);
    PK_EACH (const char *, path, paths)
        claim_simulated_file(&found, pmu, *path);
    return found;
}

/* Processes that share a rank's variable take the numbers after it, if its file is locked. */
static bool are_whole_job(const findings *found, const session *self) {
    long next = self->job.rank >= 0 && found->files.count == 1 ? self->job.rank : 0;
    PK_EACH (const pk_papi_hl_file, file, found->files)
        if (pk_papi_hl_number(file->path) != next++)
            return false;
    return !found->has_forks;
}

/* ---- Where their counts came from ---- */

static const char *doubt_of_native_count(const char *event) {
    if (getenv("PAPI_MULTIPLEX"))
        return "libpapi multiplexed it, since PAPI_MULTIPLEX is set";
    papikit_event_info info = {.size = sizeof info};
    bool is_known = papikit_event_describe(event, NULL, &info) == PAPIKIT_OK;
    return is_known && *info.caveat ? info.caveat : NULL;
}

/* A document ends with a brace on a line of its own. */
static void add_with_keys(pk_text *marked, const char *documents, const char *keys) {
    for (const char *end; (end = strstr(documents, "\n}\n")); documents = end + 1) {
        pk_text_append(marked, documents, (size_t)(end - documents));
        pk_text_add(marked, !end[3] || end[3] == '{' ? keys : "");
        pk_text_add(marked, "\n");
    }
    pk_text_add(marked, documents);
}

/* Adds last keys to the run's documents, so that a later `papikit report` reads them as we do.
 * Blanks make the room first, which leaves the file valid if the disk is full. */
static bool mark_file(pk_papi_hl_file target, const char *keys) {
    pk_text old = {0}, marked = {0};
    int file = open(target.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file >= 0 && lseek(file, target.first_byte, SEEK_SET) >= 0 &&
        pk_read_whole(file, &old) == PAPIKIT_OK && old.length)
        add_with_keys(&marked, old.bytes, keys);
    int added = marked.failed || marked.length < old.length ? 0 : (int)(marked.length - old.length);
    bool is_marked =
        added && dprintf(file, "%*s", added, "") == added &&
        pwrite(file, marked.bytes, marked.length, target.first_byte) == (ssize_t)marked.length;
    if (file >= 0)
        close(file);
    free(old.bytes);
    free(marked.bytes);
    return is_marked;
}

static void mark_as_simulated(const findings *found, const char *model) {
    char *keys = NULL;
    append(&keys, ",\n  \"" PK_PAPI_HL_PROCESSES_KEY "\":\"%u\"", simulated_pmu()->hl_count);
    append(&keys, ",\n  \"" PK_PAPI_HL_RUN_KEY "\":\"%lld%09ld\"",
           (long long)began_precisely.tv_sec, began_precisely.tv_nsec);
    if (found->has_no_copies)
        append(&keys, ",\n  \"" PK_PAPI_HL_NO_COPIES_KEY "\":\"true\"");
    append(&keys, ",\n  \"" PK_PAPI_HL_SIMULATOR_KEY "\":\"%s\"", model);
    PK_EACH (const pk_papi_hl_file, file, found->files)
        if (!mark_file(*file, keys))
            warn("cannot mark %s as simulated", file->path);
    free(keys);
}

/* ---- Adding them ---- */

static void add_hl_regions(pk_node *whole, const pk_node *recorded) {
    pk_list own = whole->regions;
    PK_EACH_NODE (region, recorded->regions) {
        pk_node *copy = pk_add_copy(whole, &whole->regions, region);
        PK_EACH_NODE (other, own)
            if (strcmp(other->name, copy->name) == 0)
                copy->name = pk_intern_printf(pk_arena_of(whole), "%s (PAPI_hl)", copy->name);
    }
    pk_note note = pk_find_note(recorded, PK_NOTE_PAPI_HL);
    pk_copy_note(whole, &note);
}

static void read_files(pk_node *whole, const session *self, const findings *found) {
    sim_model_name model;
    pk_papi_hl_origin origin = {.doubt = doubt_of_native_count};
    if (self->options->simulate) {
        pk_name_simulator_model(model);
        origin.simulator = model;
        mark_as_simulated(found, model);
    }
    papikit_result *recorded;
    if (pk_read_papi_hl(found->files, are_whole_job(found, self), origin, &recorded) == PAPIKIT_OK)
        add_hl_regions(whole, recorded);
    else
        pk_record_gap(whole, (pk_gap){"process", PK_TOUCHES_REGIONS, .count = found->files.count,
                                      .reason = papikit_error_message()});
    papikit_result_free(recorded);
}

void add_papi_hl_regions(pk_node *whole, const session *self, pid_t program) {
    bool is_simulated = self->options->simulate;
    remember_process(program);
    findings found = is_simulated ? find_simulated_files(simulated_pmu()) : find_native_files(self);
    must(arena.failed ? pk_out_of_memory() : PAPIKIT_OK);
    if (found.files.count)
        read_files(whole, self, &found);
    if (!found.left_out)
        return;
    pk_add_note(
        whole, PK_NOTE_PAPI_HL_LEFT_OUT, "%zu new files of PAPI_hl are left out, since %s",
        found.left_out,
        is_simulated
            ? "they were moved or are too many: their counts are simulated, but not marked so"
            : "they may be another program's: `papikit report " PK_PAPI_HL_FOLDER "` shows them");
    pk_set_note_figure(whole, "files", (int64_t)found.left_out);
}
