/* Where this process's regions are to be saved at exit. */
#include "../base/environment.h"
#include "../base/run.h"
#include "regions.h"

#include <unistd.h>

/* Guarded by PK_LOCK_REGIONS. */
static pk_region_outputs region_outputs;
static bool outputs_chosen, is_forked_child;

static char *absolute_path(const char *given) {
    char *folder = *given == '/' ? NULL : getcwd(NULL, 0), *path;
    if (!folder)
        return strdup(given);
    if (asprintf(&path, "%s/%s", folder, given) < 0)
        path = NULL;
    free(folder);
    return path;
}

/* The path is made absolute, since the program may change folder. Each forked child and each rank
 * of a job gets a name of its own. */
static char *requested_output(void) {
    const char *given = getenv("PAPIKIT_OUTPUT");
    if (!given || !*given)
        return NULL;
    char *path = absolute_path(given);
    long ranks, rank = pk_launcher_rank(&ranks);
    if (!path || (!is_forked_child && ranks < 2))
        return path;
    char *tagged = is_forked_child ? pk_tagged_path(path, "pid", getpid())
                                   : pk_tagged_path(path, "rank", rank);
    free(path);
    return tagged;
}

/* Creates the file now, empty, so that the command can tell if this process dies before saving. */
static char *spool_output(void) {
    const char *folder = pk_current_run().spool;
    char *path;
    if (!folder || asprintf(&path, "%s/regions.%d.XXXXXX", folder, getpid()) < 0)
        return NULL;
    int file = mkstemp(path);
    if (file < 0) {
        free(path);
        return NULL;
    }
    close(file);
    return path;
}

void pk_choose_outputs(void) {
    if (!outputs_chosen)
        region_outputs = (pk_region_outputs){requested_output(), spool_output()};
    outputs_chosen = true;
}

pk_region_outputs pk_regions_outputs(void) {
    pk_lock(PK_LOCK_REGIONS);
    pk_region_outputs outputs = region_outputs;
    pk_unlock(PK_LOCK_REGIONS);
    return outputs;
}

void pk_outputs_forked(void) {
    free(region_outputs.requested);
    free(region_outputs.spool);
    region_outputs = (pk_region_outputs){0};
    outputs_chosen = false;
    is_forked_child = true;
}
