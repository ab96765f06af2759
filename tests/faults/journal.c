/* Each allocation fails in turn, in a journal's writer and then in its reader. It is linked as
 * allocation.c is. Prints how many there were in each. */
#include "region_checks.h"
#include "wrappers.h"

enum { NEVER = -1, STEPS = 12, NONE_FAILED = 3 };

static long until_failure = NEVER;

static bool must_fail(void) {
    return until_failure != NEVER && until_failure-- == 0;
}

static void *one_step(void *unused) {
    pass("step 0", 0);
    return unused;
}

/* False if the writer made no more allocations than these. */
static bool write_journal(const char *folder, long allocations) {
    pid_t child = fork();
    if (!child) {
        setenv("PAPIKIT_OUTPUT", folder, 1);
        until_failure = allocations;
        pass_many("step", STEPS);
        join(spawn(one_step, NULL));
        _exit(until_failure == NEVER ? 0 : NONE_FAILED);
    }
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status) && (!WEXITSTATUS(status) || WEXITSTATUS(status) == NONE_FAILED));
    return !WEXITSTATUS(status);
}

static void check_whole_or_incomplete(papikit_result *result) {
    int64_t calls = 0;
    for (uint64_t i = 0; i < info_of(result).regions; i++)
        calls += info_of(region_of(result, i)).calls;
    CHECK(calls == STEPS + 1 || !info_of(result).complete);
    papikit_result_free(result);
}

int main(void) {
    OK(papikit_regions_configure("PAGE_FAULTS", NULL));
    char folder[32];
    papikit_result *result;
    long writers = 0, readers = 0;
    for (bool failed = true; failed; writers++) {
        snprintf(folder, sizeof folder, "%ld/", writers);
        failed = write_journal(folder, writers);
        if (papikit_result_load(folder, &result) == PAPIKIT_OK)
            check_whole_or_incomplete(result);
        else
            CHECK(failed);
    }
    for (bool failed = true; failed; readers++) {
        until_failure = readers;
        int32_t status = papikit_result_load(folder, &result);
        failed = until_failure == NEVER;
        until_failure = NEVER;
        CHECK(status == PAPIKIT_OK || (failed && status == PAPIKIT_ENOMEM));
        if (!status)
            check_whole_or_incomplete(result);
    }
    printf("%ld %ld\n", writers, readers);
    return 0;
}
