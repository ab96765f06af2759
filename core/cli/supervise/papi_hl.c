/* Collecting the regions that a program left with PAPI_hl. libpapi writes where it always does, so
 * other programs' files may lie beside those of the run. A file's name tells whose it is. */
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
static struct timespec began;

static void remember_process(pid_t process) {
    PK_PUSH(&arena, &processes, pid_t, process);
}

void expect_papi_hl(void) {
    pk_arena_free(&arena);
    arena = (pk_arena){0};
    processes = (pk_list){0};
    clock_gettime(CLOCK_REALTIME_COARSE, &began); /* the clock of files' times */
    pk_observe_exits(remember_process);
}

/* ---- Which files are the run's ---- */

static bool is_since_start(struct timespec time) {
    return time.tv_sec != began.tv_sec ? time.tv_sec > began.tv_sec : time.tv_nsec >= began.tv_nsec;
}

/* A process that finds a folder over a second old adds the date to its name, and makes a new one.
 */
static int is_output_folder(const struct dirent *entry) {
    return strncmp(entry->d_name, PK_PAPI_HL_FOLDER, strlen(PK_PAPI_HL_FOLDER)) == 0;
}

static pk_list new_files(void) {
    const char *given = getenv("PAPI_OUTPUT_DIRECTORY"), *parent = given ? given : ".";
    char *usual = text_of("%s/" PK_PAPI_HL_FOLDER, parent);
    pk_list folders = {0}, files = {0}, fresh = {0};
    struct stat about;
    if (access(usual, F_OK) == 0)
        pk_list_folder(&arena, *parent ? parent : "/", is_output_folder, &folders);
    free(usual);
    PK_EACH (const char *, folder, folders)
        pk_list_papi_hl(&arena, *folder, &files);
    PK_EACH (const char *, path, files)
        if (stat(*path, &about) == 0 && S_ISREG(about.st_mode) && is_since_start(about.st_mtim))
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

static int by_number_in_name(const void *left, const void *right) {
    return (int)(pk_papi_hl_number(*(char *const *)left) -
                 pk_papi_hl_number(*(char *const *)right));
}

/* Our own rank's file, or if we are no rank, those of a job that the program launched. */
static pk_list files_of_ranks(const session *self, pk_list files) {
    pk_list ranks = {0};
    bool is_rank = self->job.rank >= 0;
    if (!is_rank && threads_in_exec_log(self) == 1 && !getenv("SLURM_PROCID"))
        return ranks;
    qsort(files.items, files.count, sizeof(const char *), by_number_in_name);
    PK_EACH (const char *, path, files)
        if (pk_papi_hl_number(*path) == (is_rank ? self->job.rank : (long)ranks.count))
            PK_PUSH(&arena, &ranks, const char *, *path);
    return ranks;
}

/* ---- Where their counts came from ---- */

static const char *doubt_of_native_count(const char *event) {
    if (getenv("PAPI_MULTIPLEX"))
        return "libpapi multiplexed it, since PAPI_MULTIPLEX is set";
    papikit_event_info info = {.size = sizeof info};
    bool is_known = papikit_event_describe(event, NULL, &info) == PAPIKIT_OK;
    return is_known && *info.caveat ? info.caveat : NULL;
}

/* Adds a last key to the file, so that a later `papikit report` labels it as we do. Blanks make the
 * room first, which leaves the file valid if the disk is full. */
static bool mark_as_simulated(const char *path, const char *model) {
    static const char ending[] = "\n}\n";
    char *key = text_of(",\n  \"" PK_PAPI_HL_SIMULATOR_KEY "\":\"%s\"%s", model, ending);
    ssize_t length = (ssize_t)strlen(key), tail = sizeof ending - 1;
    char *blanks = text_of("%*s", (int)(length - tail), ""), found[sizeof ending] = "";
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    off_t size = file < 0 ? -1 : lseek(file, 0, SEEK_END);
    bool is_marked = size >= tail && pread(file, found, (size_t)tail, size - tail) == tail &&
                     strcmp(found, ending) == 0 &&
                     pwrite(file, blanks, (size_t)(length - tail), size) == length - tail &&
                     pwrite(file, key, (size_t)length, size - tail) == length;
    if (file >= 0)
        close(file);
    free(key);
    free(blanks);
    return is_marked;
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

static void read_files(pk_node *whole, const session *self, pk_list files, bool are_ranks) {
    sim_model_name model;
    pk_papi_hl_origin origin = {.doubt = doubt_of_native_count};
    if (self->options->simulate) {
        pk_name_simulator_model(model);
        origin.simulator = model;
    }
    PK_EACH (const char *, path, files)
        if (origin.simulator && !mark_as_simulated(*path, model))
            warn("cannot mark %s as simulated", *path);
    papikit_result *recorded;
    if (pk_read_papi_hl(files, are_ranks, origin, &recorded) == PAPIKIT_OK)
        add_hl_regions(whole, recorded);
    else
        pk_record_gap(whole, (pk_gap){"process", PK_TOUCHES_REGIONS, .count = files.count,
                                      .reason = papikit_error_message()});
    papikit_result_free(recorded);
}

void add_papi_hl_regions(pk_node *whole, const session *self, pid_t program) {
    pk_list files = new_files();
    if (!files.count)
        return;
    remember_process(program);
    if (self->options->simulate)
        visit_simulated_processes(remember_process);
    pk_list ours = files_of_ranks(self, files);
    bool are_ranks = ours.count;
    PK_EACH (const char *, path, files)
        if (!are_ranks && is_named_by_our_process(*path))
            PK_PUSH(&arena, &ours, const char *, *path);
    must(arena.failed ? pk_out_of_memory() : PAPIKIT_OK);
    if (ours.count)
        read_files(whole, self, ours, are_ranks);
    bool knows_every_process = self->options->simulate || threads_in_exec_log(self);
    if (ours.count == files.count || knows_every_process || self->job.rank >= 0)
        return;
    pk_add_note(whole, PK_NOTE_PAPI_HL_LEFT_OUT,
                "%u new files of PAPI_hl are left out, since they may be another program's: "
                "`papikit report " PK_PAPI_HL_FOLDER "` shows them",
                files.count - ours.count);
    pk_set_note_figure(whole, "files", files.count - ours.count);
}
