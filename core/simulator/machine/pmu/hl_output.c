/* Telling the command what libpapi's high-level calls write, and where. libpapi locks a file such
 * as papi_hl_output/rank_000000.json, and then appends a document to it. */
#include "pmu.h"

#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>

static bool is_fork, is_fork_with_counters;

void notice_fork_for_hl(ThreadId thread) {
    is_fork = true;
    is_fork_with_counters = descriptors_end();
}

/* Cuts the path of such a file after the slash before its folder. */
static bool cut_to_hl_parent(HChar *path) {
    HChar *name = VG_(strrchr)(path, '/');
    if (!name || VG_(strncmp)(name, "/rank_", sizeof "/rank_" - 1) != 0)
        return false;
    *name = '\0';
    HChar *folder = VG_(strrchr)(path, '/');
    if (!folder || VG_(strncmp)(folder, "/papi_hl_output", sizeof "/papi_hl_output" - 1) != 0)
        return false;
    folder[1] = '\0';
    return true;
}

static void add_hl_parent(const HChar *path) {
    HChar *next = pmu->hl_parents, *last = next + sizeof pmu->hl_parents - 1;
    while (next < last && *next && VG_(strcmp)(next, path) != 0)
        next += VG_(strlen)(next) + 1;
    if (next + VG_(strlen)(path) < last)
        VG_(strcpy)(next, path);
}

void notice_hl_output(system_call *fcntl) {
    Int descriptor = (Int)fcntl->arguments[0];
    if (!descriptors_end() || has_failed(fcntl) || (UInt)fcntl->arguments[1] != VKI_F_SETLK ||
        ((const struct vki_flock *)fcntl->arguments[2])->l_type != WRITE_LOCK)
        return;
    HChar link[32], path[VKI_PATH_MAX] = {0};
    VG_(snprintf)(link, sizeof link, OWN_DESCRIPTORS "%d", descriptor);
    VG_(readlink)(link, path, sizeof path - 1);
    struct vg_stat file;
    if (!cut_to_hl_parent(path) || VG_(fstat)(descriptor, &file) != 0)
        return;
    LOCK_COUNTERS;
    add_hl_parent(path);
    if (pmu->hl_count < SIM_HL_DOCUMENTS)
        pmu->hl_documents[pmu->hl_count] =
            (sim_hl_document){file.ino, (uint32_t)file.size, is_fork, is_fork_with_counters};
    pmu->hl_count++;
}
