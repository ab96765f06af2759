/* Reading about another process in /proc. */
#include "../base/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool pk_read_process_file(long process, const char *name, char *buffer, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", process, name);
    return pk_read_small_file(path, buffer, capacity);
}

long pk_parent_of(long process) {
    char stat[128];
    if (!pk_read_process_file(process, "stat", stat, sizeof stat))
        return 0;
    const char *name_end = strrchr(stat, ')'); /* The state and the parent follow. */
    return name_end && strlen(name_end) > 4 ? strtol(name_end + 4, NULL, 10) : 0;
}
