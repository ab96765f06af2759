/* Exits 1 if the audit finds a flaw in the preset argv[1], when libpapi defines it as argv[2].
 * libpfm has only its own architecture's events, so no public call can ask this of other
 * processors. */
#include "source/audit.c" /* NOLINT(bugprone-suspicious-include) */
#include "base/error.c"   /* NOLINT(bugprone-suspicious-include) */
#include "base/lock.c"    /* NOLINT(bugprone-suspicious-include) */
#include "base/text.c"    /* NOLINT(bugprone-suspicious-include) */

const pk_core_kind *pk_core_kind_at(size_t kind) {
    (void)kind;
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    return pk_libpapi_flaw(&(pk_event){.code = papikit_event_find(argv[1])}, argv[2]) != NULL;
}
