/* -M: finding the MPI profiler mpiP, and sending its report to the result folder. */
#include "papiex.h"

#include <unistd.h>

char *find_mpip(void) {
    const char *prefix = getenv("MPIP_DIR"), *loader = getenv("LD_LIBRARY_PATH");
    char *folders = text_of("%s/lib:%s:/usr/local/lib:/usr/local/lib64:/usr/lib:/usr/lib64:"
                            "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu",
                            prefix ? prefix : "/usr", loader ? loader : "");
    char *found = NULL;
    for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":"));) {
        char *path = text_of("%s/libmpiP.so", folder);
        found = realpath(path, NULL);
        free(path);
    }
    free(folders);
    if (!found)
        die("-M needs mpiP, and libmpiP.so was not found: build it from "
            "https://github.com/LLNL/mpiP (or `spack install mpip`), then set MPIP_DIR to its "
            "prefix");
    return found;
}

/* mpiP splits its options at blanks and commas, and cuts a report's path at 255 bytes. */
static char *path_for_mpip(const run_environment *self, const char *folder) {
    char *path = realpath(folder, NULL);
    if (!path || (!strpbrk(path, " \t,") && strlen(path) < 128))
        return path;
    char *link = self->folder ? text_of("%s/results", self->folder) : NULL;
    if (!link || strpbrk(link, " \t,") || symlink(path, link) != 0)
        die("mpiP cannot write in %s: its path is long, or has a blank or a comma", path);
    free(path);
    return link;
}

void direct_mpip(run_environment *self, const char *options, const char *folder) {
    char *path = folder ? path_for_mpip(self, folder) : NULL;
    const char *given = options ? options : getenv("MPIP");
    /* The last -f wins, so the user's own still does. */
    if (path)
        add_variable(self, text_of("MPIP=-f %s %s", path, pk_or_empty(given)));
    else if (options)
        add_variable(self, text_of("MPIP=%s", options));
    free(path);
}
