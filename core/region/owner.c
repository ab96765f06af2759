/* Which process of a run gets PAPIKIT_OUTPUT=FILE under that name: the first to load the core. It
 * says so in the environment, so that the programs that it starts take names of their own. */
#include "../base/environment.h"
#include "../os/job.h"
#include "outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* "ID FINGERPRINT RANK FILE", where the id is from own_id(), and the fingerprint is of what FILE
 * was before the run. */
#define OWNER_VARIABLE "PAPIKIT_OUTPUT_OWNER"

/* A relative PAPIKIT_OUTPUT, made absolute. */
#define PATH_VARIABLE "PAPIKIT_OUTPUT_PATH"

enum { CLAIM_PATIENCE_MS = 200 };

typedef struct output_owner {
    long id; /* 0 if nobody owns this file for this rank */
    uint64_t stale_file;
} output_owner;

static bool is_forked_child;

void pk_owner_forked(void) {
    is_forked_child = true;
}

/* The pid, with high bits that tell it from the same pid later or in another pid namespace. It
 * stays the same across exec. A forked child never owns the file, and does not ask. */
static long own_id(void) {
    static long id;
    if (id)
        return id;
    struct stat space = {0};
    stat("/proc/self/ns/pid", &space);
    uint64_t facts[] = {space.st_ino, pk_own_identity().started_ticks};
    return id = (long)(pk_hash((const char *)facts, sizeof facts) >> 33 << 32) | getpid();
}

static long own_rank(void) {
    pk_job job = pk_current_job();
    return pk_has_other_ranks(&job) ? job.rank : -1;
}

static output_owner owner_of(const char *given) {
    char *rest = getenv(OWNER_VARIABLE);
    if (!rest)
        return (output_owner){0};
    output_owner owner = {.id = strtol(rest, &rest, 10)};
    owner.stale_file = strtoull(rest, &rest, 16);
    bool same_rank = strtol(rest, &rest, 10) == own_rank();
    return same_rank && *rest == ' ' && strcmp(rest + 1, given) == 0 ? owner : (output_owner){0};
}

static uint64_t fingerprint_of(const struct stat *about) {
    int64_t facts[] = {(int64_t)about->st_dev, (int64_t)about->st_ino, about->st_ctim.tv_sec,
                       about->st_ctim.tv_nsec};
    return pk_hash((const char *)facts, sizeof facts);
}

static char *owners_name_for(const char *path) {
    return own_rank() < 0 ? strdup(path) : pk_tagged_path(path, "rank", own_rank());
}

/* setenv() may free the list while another thread is reading it, so this leaves the old one. */
static void add_to_environment(char *variable) {
    static struct kept_list {
        struct kept_list *earlier;
        char *variables[];
    } * kept;
    size_t count = 0;
    while (environ && environ[count])
        count++;
    struct kept_list *list = calloc(1, sizeof *list + (count + 3) * sizeof(char *));
    if (!list) {
        free(variable);
        return;
    }
    list->variables[count + 2] = variable; /* past the end, where unsetenv() leaves it reachable */
    char **next = list->variables;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], variable, strcspn(variable, "=") + 1) != 0)
            *next++ = environ[i];
    *next = variable;
    list->earlier = kept;
    kept = list;
    __atomic_store_n(&environ, list->variables, __ATOMIC_RELEASE);
}

static void own_output_if_unowned(const char *given) {
    if (is_forked_child || owner_of(given).id)
        return;
    struct stat about;
    char *name = owners_name_for(given), *variable;
    uint64_t stale_file = name && stat(name, &about) == 0 ? fingerprint_of(&about) : 0;
    free(name);
    if (asprintf(&variable, OWNER_VARIABLE "=%ld %" PRIx64 " %ld %s", own_id(), stale_file,
                 own_rank(), given) >= 0)
        add_to_environment(variable);
}

/* ---- Relative paths ---- */

bool pk_names_folder(const char *path) {
    struct stat about;
    return path[strlen(path) - 1] == '/' || (stat(path, &about) == 0 && S_ISDIR(about.st_mode));
}

/* NULL unless the run has settled where `given` is. */
static const char *settled_path(const char *given) {
    const char *path = getenv(PATH_VARIABLE);
    size_t length = path ? strlen(path) : 0, tail = strlen(given);
    bool matches =
        length > tail && path[length - tail - 1] == '/' && strcmp(path + length - tail, given) == 0;
    return matches ? path : NULL;
}

static void settle_path(const char *given) {
    char *folder = getcwd(NULL, 0), *variable;
    if (folder && asprintf(&variable, PATH_VARIABLE "=%s/%s", folder, given) >= 0)
        add_to_environment(variable);
    free(folder);
}

char *pk_output_path(const char *given) {
    if (*given == '/')
        return strdup(given);
    const char *path = settled_path(given);
    long owner = owner_of(given).id;
    /* A relative FILE starts from its owner's working folder at the first region. */
    if (!path || (!pk_names_folder(path) && !is_forked_child && (!owner || owner == own_id())))
        settle_path(given);
    path = settled_path(given);
    return strdup(path ? path : given);
}

/* A parent may start its workers, or change folder, before its own first region. */
PK_AT_LOAD void own_output_at_load(void) {
    const char *given = getenv("PAPIKIT_OUTPUT");
    if (!given || !*given)
        return;
    if (*given != '/' && !settled_path(given))
        settle_path(given);
    if (given[strlen(given) - 1] != '/')
        own_output_if_unowned(given);
}

void pk_disown_output(void) {
    const char *given = getenv("PAPIKIT_OUTPUT");
    if (given && owner_of(given).id == own_id())
        unsetenv(OWNER_VARIABLE);
}

/* ---- Claiming a name ---- */

static void lock_for_claim(int file) {
    for (int waited = 0; waited < CLAIM_PATIENCE_MS; waited++) {
        int error = pk_lock_byte(file, PK_BYTE_OF_CLAIM);
        if (error != EAGAIN && error != EACCES)
            return;
        usleep(1000);
    }
}

static bool still_leads_to(const char *path, int file) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(file, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

/* False if a running process has the name. `claim->old_file` is then closed. */
static bool try_claim(pk_claim *claim) {
    struct stat about;
    claim->is_free = stat(claim->path, &about) != 0;
    if (claim->is_free || !S_ISREG(about.st_mode))
        return true;
    int file = open(claim->path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        claim->is_free = errno == ENOENT;
        return true;
    }
    lock_for_claim(file);
    pk_journal_header header;
    pk_process_identity self = pk_own_identity();
    bool is_journal = pk_read_journal_header(file, &header);
    bool is_own = is_journal && memcmp(&header.writer, &self, sizeof self) == 0;
    claim->is_free = access(claim->path, F_OK) != 0;
    bool is_taken =
        !still_leads_to(claim->path, file) || (is_journal && pk_journal_is_live(file, &header));
    if (is_taken) {
        close(file);
        return claim->is_free;
    }
    claim->old_file = file;
    claim->is_own = is_own;
    return true;
}

/* The owner may never use regions, and an earlier run's file would then pass for this run's. */
static void remove_stale_output(const char *path, output_owner owner) {
    pk_claim claim = {.path = owner.stale_file ? owners_name_for(path) : NULL, .old_file = -1};
    struct stat about;
    if (claim.path && try_claim(&claim) && claim.old_file >= 0) {
        char *target = realpath(claim.path, NULL);
        if (target && fstat(claim.old_file, &about) == 0 &&
            fingerprint_of(&about) == owner.stale_file)
            unlink(target);
        free(target);
        close(claim.old_file);
    }
    free(claim.path);
}

/* Pids repeat, in time and across pid namespaces, so another process's file is never replaced: the
 * next names after "out.pid7.json" are "out.pid7-2.json" and so on. */
static pk_claim claim_by_pid(const char *path) {
    char tag[32];
    snprintf(tag, sizeof tag, "pid%d-", (int)getpid());
    for (long number = 1;; number++) {
        pk_claim claim = {.path = number == 1 ? pk_tagged_path(path, "pid", getpid())
                                              : pk_tagged_path(path, tag, number),
                          .old_file = -1};
        if (!claim.path || (try_claim(&claim) && (claim.is_free || claim.is_own)))
            return claim;
        if (claim.old_file >= 0)
            close(claim.old_file);
        free(claim.path);
    }
}

pk_claim pk_claim_output(const char *given, const char *path, bool contested) {
    own_output_if_unowned(given);
    output_owner owner = owner_of(given);
    bool is_descendant = is_forked_child || (owner.id && owner.id != own_id());
    if (is_descendant)
        remove_stale_output(path, owner);
    pk_claim claim = {.old_file = -1};
    if (!is_descendant && !contested) {
        claim.path = owners_name_for(path);
        bool is_had = !claim.path || try_claim(&claim);
        if (is_had &&
            (claim.old_file < 0 || claim.is_own || !pk_is_file_of_sibling(given, claim.old_file)))
            return claim;
        if (is_had)
            close(claim.old_file);
        free(claim.path);
    }
    claim = claim_by_pid(path);
    claim.is_descendant = is_descendant;
    return claim;
}
