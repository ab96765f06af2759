/* Where this process's journal goes: a command's spool, and PAPIKIT_OUTPUT's file or folder. */
#include "region_outputs.h"
#include "../base/environment.h"
#include "../base/run.h"
#include "../count/bystanders.h"
#include "../format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { FOR_COMMAND, FOR_USER };

/* Guarded by PK_LOCK_REGIONS. */
static struct region_outputs {
    bool chosen;
    char *paths[PK_JOURNAL_FILES];
    bool user_gave_folder, command_needs_json;
    pk_journal_file files[PK_JOURNAL_FILES];
    papikit_result *earlier;
} outputs;

/* The first extent of the nearest ancestor's journal in PAPIKIT_OUTPUT's folder. A forked child
 * can still write there when it can open nothing. */
static struct pk_extent ancestors_journal;

static char *absolute_path(const char *given) {
    char *folder = *given == '/' ? NULL : getcwd(NULL, 0), *path;
    if (!folder)
        return strdup(given);
    if (asprintf(&path, "%s/%s", folder, given) < 0)
        path = NULL;
    free(folder);
    return path;
}

/* ---- Facts ---- */

void pk_add_own_rank(pk_node *whole) {
    long ranks, rank = pk_launcher_rank(&ranks);
    if (ranks < 2)
        return;
    whole->rank = rank;
    pk_edit_facts(whole)->job_size = ranks;
}

static void journal_as_json(pk_chunk_kind kind, const papikit_result *result) {
    pk_output output = {.file = -1};
    if (!result || pk_render_result(&output, result, PAPIKIT_FORMAT_JSON, 0))
        output.text.failed = true;
    pk_journal_put_text(kind, &output.text);
}

void pk_journal_facts(bool at_exit) {
    if (!pk_journal_is_open())
        return;
    papikit_result *facts = pk_begin_result(PAPIKIT_SCOPE_THREAD);
    if (facts)
        pk_add_own_rank(facts);
    if (facts && at_exit)
        pk_note_region_bystanders(facts, false);
    pk_finish_result(facts, &facts);
    journal_as_json(PK_CHUNK_FACTS, facts);
    papikit_result_free(facts);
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
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (asprintf(&outputs.paths[whom], "%s/regions.%d.%" PRIu64 ".journal", folder, (int)getpid(),
                 (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec) < 0)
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

/* ---- PAPIKIT_OUTPUT=DIR/ ---- */

static bool names_folder(const char *path) {
    struct stat about;
    return path[strlen(path) - 1] == '/' || (stat(path, &about) == 0 && S_ISDIR(about.st_mode));
}

/* A failure shows when the file is created. */
static void make_output_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static void tell_ancestors_journal(void) {
    pk_journal_header *header = (pk_journal_header *)ancestors_journal.start;
    if (header)
        __atomic_fetch_add(&header->lost_children, 1, __ATOMIC_RELAXED);
}

static void complain_of_folder(const char *folder, int error) {
    fprintf(stderr, "papikit: PAPIKIT_OUTPUT: cannot write in %s: %s\n", pk_shown(folder).text,
            strerror(error));
}

/* ---- PAPIKIT_OUTPUT=FILE ---- */

/* Streams and devices get no journal, nor does a file that may not be replaced. They are still
 * tried at exit, which reports any failure. */
static void create_for_claim(const pk_claim *claim) {
    struct stat about;
    outputs.paths[FOR_USER] = claim->path;
    if (!claim->path || (claim->old_file < 0 && !claim->is_free))
        return;
    char *target = claim->is_free ? NULL : realpath(claim->path, NULL);
    if (target) {
        free(claim->path);
        outputs.paths[FOR_USER] = target;
    }
    if (claim->is_own)
        pk_read_journal(claim->old_file, true, &outputs.earlier);
    if (outputs.earlier)
        outputs.earlier->rank = pk_edit_facts(outputs.earlier)->job_size = PK_ABSENT;
    if (create_for(FOR_USER) == 0 && claim->old_file >= 0 && fstat(claim->old_file, &about) == 0)
        chmod(outputs.files[FOR_USER].path, about.st_mode & 0777);
}

static void publish_claimed(const char *given, const char *path, const pk_claim *claim) {
    struct stat about;
    bool is_dangling_link =
        claim->is_free && lstat(outputs.paths[FOR_USER], &about) == 0 && S_ISLNK(about.st_mode);
    if (publish_file(FOR_USER, !claim->is_free || is_dangling_link) != EEXIST)
        return;
    pk_claim second = pk_claim_output(given, path, true);
    if (second.path) {
        free(outputs.paths[FOR_USER]);
        outputs.paths[FOR_USER] = second.path;
        publish_file(FOR_USER, true);
    }
    if (second.old_file >= 0)
        close(second.old_file);
}

/* ---- Choosing ---- */

static int create_for_user(const char *given, char *path, pk_claim *claim) {
    outputs.user_gave_folder = names_folder(path);
    if (outputs.user_gave_folder) {
        make_output_folders(path);
        return create_in_folder(FOR_USER, path);
    }
    if (pk_stream_named(path) >= 0) {
        outputs.paths[FOR_USER] = strdup(path);
        return 0;
    }
    *claim = pk_claim_output(given, path, false);
    create_for_claim(claim);
    return 0;
}

static void open_outputs(const char *given, char *path) {
    pk_run run = pk_current_run();
    pk_claim claim = {.old_file = -1};
    outputs.command_needs_json = !run.command;
    int commands_error = run.spool ? create_in_folder(FOR_COMMAND, run.spool) : ENOENT;
    int users_error = path ? create_for_user(given, path, &claim) : 0;

    pk_journal_open(outputs.files);
    pk_journal_facts(false);
    if (outputs.earlier)
        journal_as_json(PK_CHUNK_EARLIER, outputs.earlier);

    if (commands_error || publish_file(FOR_COMMAND, true)) {
        free(outputs.paths[FOR_COMMAND]);
        outputs.paths[FOR_COMMAND] = NULL;
        pk_tell_command_of_lost_regions();
    }
    if (outputs.user_gave_folder && !users_error)
        users_error = publish_file(FOR_USER, true);
    else if (!outputs.user_gave_folder && outputs.files[FOR_USER].path)
        publish_claimed(given, path, &claim);
    if (claim.old_file >= 0)
        close(claim.old_file);
    if (users_error)
        complain_of_folder(path, users_error);
    if (users_error || !path)
        tell_ancestors_journal();
}

bool pk_choose_outputs(void) {
    if (outputs.chosen)
        return false;
    outputs.chosen = true;
    /* The path is made absolute, since the program may change folder. */
    const char *given = getenv("PAPIKIT_OUTPUT");
    char *path = given && *given ? absolute_path(given) : NULL;
    open_outputs(given, path);
    free(path);
    return true;
}

static bool journal_serves(int whom) {
    const pk_journal_file *file = &outputs.files[whom];
    return file->extent_count && !pk_journal_has_failed() && pk_journal_file_is_in_place(file);
}

pk_exit_plan pk_plan_exit(void) {
    pk_exit_plan plan = {.earlier = outputs.earlier};
    if (!outputs.user_gave_folder)
        plan.file = outputs.paths[FOR_USER];
    else if (outputs.files[FOR_USER].path && !journal_serves(FOR_USER))
        plan.in_folder = outputs.paths[FOR_USER];
    if (outputs.command_needs_json || !journal_serves(FOR_COMMAND))
        plan.in_spool = outputs.paths[FOR_COMMAND];
    return plan;
}

void pk_outputs_forked(void) {
    pk_journal_forked();
    pk_owner_forked();
    pk_journal_file *users = &outputs.files[FOR_USER];
    if (outputs.user_gave_folder && users->extent_count) {
        if (ancestors_journal.start)
            munmap(ancestors_journal.start, ancestors_journal.size);
        ancestors_journal = users->extents[0];
        users->extents[0] = users->extents[--users->extent_count];
    }
    for (size_t i = 0; i < PK_JOURNAL_FILES; i++) {
        pk_journal_file_forget(&outputs.files[i]);
        free(outputs.paths[i]);
    }
    papikit_result_free(outputs.earlier);
    if (outputs.chosen)
        memset(&outputs, 0, sizeof outputs);
}
