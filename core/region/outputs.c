/* Where this process's journal goes: a run's folder, and PAPIKIT_OUTPUT's file or folder. */
#include "outputs.h"
#include "../base/environment.h"
#include "../base/real_time.h"
#include "../count/out_of_scope.h"
#include "../format/format.h"
#include "../os/run.h"
#include "../os/signals.h"
#include "../result/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { FOR_COMMAND, FOR_USER };

/* Guarded by PK_LOCK_REGIONS. */
static struct region_outputs {
    bool chosen, was_cleared;
    int64_t opened_unix_ns;
    char *paths[PK_JOURNAL_FILES];
    char *owned_name; /* PAPIKIT_OUTPUT=FILE made absolute, if this process has it with no tag */
    bool user_gave_folder;
    pk_journal_file files[PK_JOURNAL_FILES];
    papikit_result *earlier;
    pk_losses losses; /* as last journaled */
} outputs;

/* The first extent of the nearest ancestor's journal for PAPIKIT_OUTPUT. A forked child can still
 * write there when it can open nothing. */
static struct pk_extent ancestors_journal;

/* A forked child with no such ancestor counts itself in this shared page. The next relative to
 * update its journal moves the count there. */
static uint32_t *untold_children;

static int64_t core_loaded_ns; /* A forked child keeps it. */
static pk_note bindings_notes[PK_MAX_REGION_NOTES];

PK_AT_LOAD void note_time_of_loading(void) {
    struct timespec now;
    pk_real_clock(CLOCK_REALTIME_COARSE, &now);
    core_loaded_ns = pk_file_time_ns(now);
}

PK_AT_LOAD void share_count_of_lost_children(void) {
    void *page = getenv("PAPIKIT_OUTPUT")
                     ? mmap(NULL, sizeof *untold_children, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                     : MAP_FAILED;
    untold_children = page == MAP_FAILED ? NULL : page;
}

static uint32_t *lost_children_in(struct pk_extent first) {
    return &((pk_journal_header *)first.start)->lost_children;
}

static void tell_relatives_of_loss(void) {
    uint32_t *count =
        ancestors_journal.start ? lost_children_in(ancestors_journal) : untold_children;
    if (count)
        __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

static void journal_untold_children(void) {
    const pk_journal_file *users = &outputs.files[FOR_USER];
    if (untold_children && users->extent_count)
        __atomic_fetch_add(lost_children_in(users->extents[0]),
                           __atomic_exchange_n(untold_children, 0, __ATOMIC_RELAXED),
                           __ATOMIC_RELAXED);
}

/* ---- Facts ---- */

void pk_add_own_rank(pk_node *whole) {
    pk_job job = pk_current_job();
    if (!pk_has_other_ranks(&job))
        return;
    pk_set_job(whole, &job);
    PK_EACH_NODE (thread, pk_facts_of(whole)->threads)
        thread->rank = job.rank;
}

void pk_add_bindings_notes(pk_node *whole) {
    for (size_t i = 0; i < PK_COUNT(bindings_notes) && bindings_notes[i].kind; i++)
        pk_copy_note(whole, &bindings_notes[i]);
}

void pk_add_notes_of_outputs(pk_node *whole) {
    if (outputs.was_cleared)
        pk_add_note(whole, PK_NOTE_REGIONS_RESET,
                    "the program reset or reconfigured its regions, and the calls before that are "
                    "left out");
}

static void journal_as_json(pk_chunk_kind kind, const papikit_result *result) {
    pk_text json = {0};
    if (!result || pk_render_to_text(pk_render_result, result, PAPIKIT_FORMAT_JSON, 0, &json))
        json.failed = true;
    pk_journal_put_text(kind, &json);
}

void pk_journal_facts(int64_t measured_ns) {
    if (!pk_journal_is_open())
        return;
    journal_untold_children();
    papikit_result *facts = pk_begin_result(PAPIKIT_SCOPE_THREAD);
    if (facts) {
        pk_add_own_rank(facts);
        pk_add_bindings_notes(facts);
        pk_add_notes_of_outputs(facts);
        facts->elapsed_ns = measured_ns;
        if (measured_ns == PK_ABSENT)
            pk_add_losses(facts, pk_process_meter_losses());
        else
            pk_out_of_scope_note_regions(facts, false); /* That adds the losses. */
    }
    pk_finish_result(facts, &facts);
    journal_as_json(PK_CHUNK_FACTS, facts);
    papikit_result_free(facts);
}

int32_t pk_keep_bindings_note(const char *kind, const char *text) {
    for (pk_note *note = bindings_notes; note < bindings_notes + PK_MAX_REGION_NOTES; note++) {
        if (note->kind && !pk_note_is(note, kind))
            continue;
        if (!note->kind) {
            *note = (pk_note){.kind = pk_lasting("%s", kind), .text = pk_lasting("%s", text)};
            pk_journal_facts(PK_ABSENT);
        }
        return PAPIKIT_OK;
    }
    return pk_fail(PAPIKIT_ELIMIT, "regions keep at most %d kinds of note", PK_MAX_REGION_NOTES);
}

void pk_forget_bindings_notes(void) {
    if (!bindings_notes[0].kind)
        return;
    memset(bindings_notes, 0, sizeof bindings_notes);
    pk_journal_facts(PK_ABSENT);
}

void pk_outputs_cleared(void) {
    outputs.was_cleared = true;
    pk_journal_facts(PK_ABSENT);
}

void pk_journal_losses(void) {
    pk_losses losses = pk_process_meter_losses();
    if (losses.processes == outputs.losses.processes &&
        losses.unchecked == outputs.losses.unchecked)
        return;
    outputs.losses = losses;
    pk_journal_facts(PK_ABSENT);
}

/* ---- Making the files. Each is hidden until it can be read. These return 0 or an errno. ---- */

static int create_for(int whom) {
    if (!outputs.paths[whom])
        return ENOMEM;
    pk_journal_file *file = &outputs.files[whom];
    int error = pk_journal_file_create(file, outputs.paths[whom], pk_first_extent_size());
    return file->path ? 0 : error;
}

/* Pids repeat, in time and across hosts, so the name has the time too. */
static int create_in_folder(int whom, const char *folder) {
    if (asprintf(&outputs.paths[whom], "%s/" PK_JOURNAL_PREFIX "%d.%" PRId64 ".journal", folder,
                 (int)getpid(), outputs.opened_unix_ns) < 0)
        outputs.paths[whom] = NULL;
    return create_for(whom);
}

static int move_into_place(int whom, bool may_replace) {
    pk_journal_file *file = &outputs.files[whom];
    char *path = strdup(outputs.paths[whom]);
    if (!path)
        return ENOMEM;
    int error = 0;
    if (!may_replace && link(file->path, path) == 0)
        unlink(file->path);
    else if ((!may_replace && errno == EEXIST) || rename(file->path, path) != 0)
        error = errno;
    if (error) {
        free(path);
        return error;
    }
    free(file->path);
    file->path = path;
    return 0;
}

static int publish_file(int whom, bool may_replace) {
    if (!outputs.files[whom].path)
        return 0;
    int error = move_into_place(whom, may_replace);
    if (error && error != EEXIST)
        unlink(outputs.files[whom].path);
    return error;
}

/* One write with O_APPEND, which other processes' cannot split. The line begins with a newline, in
 * case the one before was cut short. If it fails, only a later removal goes unnoticed. */
static void add_to_list(const char *folder, int whom) {
    char line[96];
    int length = snprintf(line, sizeof line, "\n%s", pk_last_part(outputs.paths[whom]));
    int list = pk_open_journal_list(folder, O_WRONLY | O_APPEND | O_CREAT);
    if (list < 0)
        return;
    TEMP_FAILURE_RETRY(write(list, line, (size_t)length));
    close(list);
}

/* ---- PAPIKIT_OUTPUT=DIR/ ---- */

/* Returns 0, or the errno of the first that failed. */
static int make_output_folders(char *path) {
    int error = 0;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST && !error)
            error = errno;
        *slash = '/';
    }
    return error;
}

static void complain_of_output(const char *path, int error) {
    fprintf(stderr, "papikit: PAPIKIT_OUTPUT: cannot write %s %s: %s\n",
            outputs.user_gave_folder ? "in" : "beside", pk_shown(path).text, strerror(error));
}

/* ---- PAPIKIT_OUTPUT=FILE ---- */

/* Streams and devices get no journal, nor does a file that may not be replaced. They are still
 * tried at exit, which reports any failure. */
static int create_for_claim(const pk_claim *claim) {
    struct stat about;
    outputs.paths[FOR_USER] = claim->path;
    if (!claim->path || (claim->old_file < 0 && !claim->is_free))
        return 0;
    char *target = claim->is_free ? NULL : realpath(claim->path, NULL);
    if (target) {
        free(claim->path);
        outputs.paths[FOR_USER] = target;
    }
    if (claim->is_own)
        pk_read_journal(claim->old_file, PK_READ_AFTER_EXEC, &outputs.earlier,
                        &(pk_journal_run){0});
    if (outputs.earlier)
        pk_set_job(outputs.earlier, NULL);
    int error = create_for(FOR_USER);
    if (!error && claim->old_file >= 0 && fstat(claim->old_file, &about) == 0)
        chmod(outputs.files[FOR_USER].path, about.st_mode & 0777);
    return error;
}

/* Another process may take a free name first. */
static void publish_claimed(const char *given, const char *path, pk_claim *claim) {
    for (;;) {
        struct stat about;
        bool is_link = lstat(outputs.paths[FOR_USER], &about) == 0 && S_ISLNK(about.st_mode);
        if (publish_file(FOR_USER, !claim->is_free || is_link) != EEXIST)
            return;
        free(outputs.owned_name);
        outputs.owned_name = NULL;
        if (claim->old_file >= 0)
            close(claim->old_file);
        *claim = pk_claim_output(given, path, true);
        free(outputs.paths[FOR_USER]);
        outputs.paths[FOR_USER] = claim->path;
        if (!claim->path)
            return;
    }
}

/* ---- Choosing ---- */

static int create_for_user(const char *given, char *path, pk_claim *claim) {
    outputs.user_gave_folder = pk_names_folder(path);
    if (outputs.user_gave_folder) {
        int folder_error = make_output_folders(path), error = create_in_folder(FOR_USER, path);
        return error == ENOENT && folder_error ? folder_error : error;
    }
    if (pk_stream_named(path) >= 0) {
        outputs.paths[FOR_USER] = strdup(path);
        return 0;
    }
    *claim = pk_claim_output(given, path, false);
    if (claim->path && strcmp(claim->path, path) == 0)
        outputs.owned_name = strdup(path);
    int error = create_for_claim(claim);
    /* A worker seldom calls exit(), where the owner's failure is reported. */
    if (!error || !claim->is_descendant)
        return 0;
    free(outputs.paths[FOR_USER]);
    outputs.paths[FOR_USER] = NULL;
    return error;
}

static void open_outputs(const char *given, char *path) {
    PK_MUTE_SIGNAL(SIGXFSZ);
    PK_MUTE_SIGNAL(SIGPIPE);
    struct timespec now;
    pk_real_clock(CLOCK_REALTIME, &now);
    outputs.opened_unix_ns = pk_file_time_ns(now);
    pk_run run = pk_current_run();
    pk_claim claim = {.old_file = -1};
    int commands_error = run.folder ? create_in_folder(FOR_COMMAND, run.folder) : ENOENT;
    int users_error = path ? create_for_user(given, path, &claim) : 0;

    pk_journal_open(outputs.files, core_loaded_ns, outputs.opened_unix_ns);
    pk_journal_facts(PK_ABSENT);
    if (outputs.earlier)
        journal_as_json(PK_CHUNK_EARLIER, outputs.earlier);

    if (commands_error || publish_file(FOR_COMMAND, true)) {
        free(outputs.paths[FOR_COMMAND]);
        outputs.paths[FOR_COMMAND] = NULL;
        pk_tell_command_of_lost_regions();
    } else {
        add_to_list(run.folder, FOR_COMMAND);
    }
    if (outputs.user_gave_folder && !users_error)
        users_error = publish_file(FOR_USER, true);
    else if (!outputs.user_gave_folder && outputs.files[FOR_USER].path)
        publish_claimed(given, path, &claim);
    /* A job knows its missing ranks anyway, and appending is not atomic across NFS clients. */
    pk_job job = outputs.user_gave_folder ? pk_current_job() : (pk_job){0};
    if (outputs.user_gave_folder && !users_error && !pk_has_other_ranks(&job))
        add_to_list(path, FOR_USER);
    if (claim.old_file >= 0)
        close(claim.old_file);
    if (users_error)
        complain_of_output(path, users_error);
    if (users_error || !path)
        tell_relatives_of_loss();
}

bool pk_choose_outputs(void) {
    if (outputs.chosen)
        return false;
    outputs.chosen = true;
    const char *given = getenv("PAPIKIT_OUTPUT");
    char *path = given && *given ? pk_output_path(given) : NULL;
    open_outputs(given, path);
    free(path);
    return true;
}

static bool journal_serves(int whom) {
    const pk_journal_file *file = &outputs.files[whom];
    return file->extent_count && !pk_journal_has_failed() && pk_journal_file_is_in_place(file);
}

pk_exit_plan pk_plan_exit(void) {
    pk_exit_plan plan = {.earlier = outputs.earlier,
                         .owned_name = outputs.owned_name,
                         .header = {.loaded_ns = core_loaded_ns}};
    const pk_journal_file *users = &outputs.files[FOR_USER];
    if (users->extent_count)
        plan.header.lost_children =
            __atomic_load_n(lost_children_in(users->extents[0]), __ATOMIC_RELAXED);
    if (!outputs.user_gave_folder)
        plan.file = outputs.paths[FOR_USER];
    else if (users->path && !journal_serves(FOR_USER))
        plan.in_folder = outputs.paths[FOR_USER];
    if (!journal_serves(FOR_COMMAND))
        plan.in_run_folder = outputs.paths[FOR_COMMAND];
    return plan;
}

void pk_outputs_forked(void) {
    pk_journal_forked();
    pk_owner_forked();
    pk_journal_file *users = &outputs.files[FOR_USER];
    if (users->extent_count) {
        if (ancestors_journal.start)
            munmap(ancestors_journal.start, ancestors_journal.size);
        ancestors_journal = users->extents[0];
        users->extents[0] = users->extents[--users->extent_count];
    }
    for (size_t i = 0; i < PK_JOURNAL_FILES; i++) {
        pk_journal_file_forget(&outputs.files[i]);
        free(outputs.paths[i]);
    }
    free(outputs.owned_name);
    papikit_result_free(outputs.earlier);
    if (outputs.chosen)
        memset(&outputs, 0, sizeof outputs);
}
