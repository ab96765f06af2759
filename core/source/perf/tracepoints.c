/* The kernel's tracepoints, named as SYSTEM:EVENT. */
#include "pmu.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The folder of tracefs that has the events, or NULL with errno set. */
static const char *tracepoint_folder(void) {
    static const char *const folders[] = {"/sys/kernel/tracing/events",
                                          "/sys/kernel/debug/tracing/events"};
    int error = 0;
    for (size_t i = 0; i < PK_COUNT(folders); i++) {
        if (eaccess(folders[i], R_OK | X_OK) == 0)
            return folders[i];
        error = error ? error : errno;
    }
    errno = error;
    return NULL;
}

const char *pk_tracepoint_trouble(void) {
    if (tracepoint_folder())
        return NULL;
    if (errno == ENOENT)
        return "tracefs is not mounted: run `sudo mount -t tracefs nodev /sys/kernel/tracing`";
    return "this user may not read /sys/kernel/tracing: run as root";
}

bool pk_find_tracepoint(const char *name, pk_event *event) {
    const char *colon = strchr(name, ':'), *folder = colon ? tracepoint_folder() : NULL;
    pk_file_name system, point;
    if (!folder || !pk_find_in_folder(folder, (pk_span){name, (size_t)(colon - name)}, &system))
        return false;
    pk_path points = pk_path_of(folder, system.text);
    char id[32];
    if (!pk_find_in_folder(points.text, (pk_span){colon + 1, strlen(colon + 1)}, &point) ||
        !pk_read_below(pk_path_of(points.text, point.text).text, "id", id, sizeof id))
        return false;
    *event = (pk_event){.family = PK_TRACEPOINT,
                        .generic = true,
                        .type = PERF_TYPE_TRACEPOINT,
                        .config = strtoull(id, NULL, 10),
                        .description = "Times that the kernel passed this tracepoint"};
    return true;
}

static void list_system(pk_text *names, const char *folder, const char *system) {
    pk_path points = pk_path_of(folder, system);
    for (pk_folder point = pk_open_folder(points.text); pk_next_name(&point);)
        if (access(pk_path_of(pk_path_of(points.text, point.name).text, "id").text, F_OK) == 0)
            pk_text_printf(names, "%s:%s\n", system, point.name);
}

void pk_list_tracepoints(pk_text *names) {
    const char *folder = tracepoint_folder();
    if (!folder)
        return;
    /* ftrace has the tracer's own records, which perf_event does not count. */
    for (pk_folder system = pk_open_folder(folder); pk_next_name(&system);)
        if (strcmp(system.name, "ftrace") != 0)
            list_system(names, folder, system.name);
}
