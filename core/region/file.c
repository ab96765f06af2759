/* Loading one file, which may be a journal or a saved result. */
#include "../format/format.h"
#include "journal/reader.h"

#include <fcntl.h>
#include <unistd.h>

bool pk_has_journals_ending(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ".journal") == 0;
}

/* A journal not named *.journal is a PAPIKIT_OUTPUT=FILE whose process has not exited cleanly. */
static int32_t add_descendants_of_journal(const char *path, const pk_journal_header *header,
                                          papikit_result **result) {
    if ((*result)->rank != PK_ABSENT || pk_has_journals_ending(path))
        return PAPIKIT_OK;
    pk_add_gap_of_descendants(*result, path, header->loaded_ns);
    return pk_finish_result(*result, result);
}

int32_t pk_load_file(const char *path, bool regular_only, pk_journal_reading how,
                     papikit_result **result, pk_journal_run *run) {
    *result = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (regular_only ? O_NONBLOCK : 0));
    if (file < 0)
        return pk_blame_file(pk_fail_errno(), path);
    struct stat about;
    pk_journal_header header;
    bool is_regular = fstat(file, &about) == 0 && S_ISREG(about.st_mode);
    int32_t status;
    if (is_regular && pk_read_journal_header(file, &header)) {
        status = pk_read_journal(file, how, result, run);
        if (!status)
            status = add_descendants_of_journal(path, &header, result);
    } else if (is_regular && !about.st_size) {
        status = pk_fail(PAPIKIT_EFORMAT,
                         "it is empty, as after a run on a full disk or under `ulimit -f`");
    } else if (is_regular || !regular_only) {
        status = pk_load_json(file, result);
    } else {
        status = pk_fail(PAPIKIT_EFORMAT, "it is not a regular file");
    }
    close(file);
    return pk_blame_file(status, path);
}
