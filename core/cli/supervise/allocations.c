/* ALLOC_BYTES and ALLOC_COUNT of a whole run: the table that the preloaded library counts in. */
#include "../../source/source.h"
#include "supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static allocation_table *table;
static int table_file;
static uint64_t first_of_run; /* among the records */

static int32_t read_table(int32_t scope, int64_t *totals) {
    totals[TOTAL_BYTES] = totals[TOTAL_COUNT] = 0;
    for (uint64_t i = first_of_run; table && i < recorded_threads(table); i++) {
        const allocation_record *record = &table->threads[i];
        if (scope < 0 && record->tid != -scope)
            continue;
        for (int total = TOTAL_BYTES; total <= TOTAL_COUNT; total++)
            totals[total] = (int64_t)((uint64_t)totals[total] + (uint64_t)record->totals[total]);
    }
    return PAPIKIT_READING_EXACT;
}

void offer_allocation_events(void) {
    papikit_allocations_register(read_table, NULL,
                                 PAPIKIT_ALLOCATIONS_COUNT | PAPIKIT_ALLOCATIONS_PROCESS |
                                     PK_ALLOCATIONS_OF_COMMAND);
}

void prepare_allocations(const run_options *options, run_environment *environment) {
    int32_t profiled = profiled_allocations(options);
    size_t bytes = sizeof *table + (profiled ? TABLE_LOG_WORDS * sizeof *table->log : 0);
    table_file = memfd_create("papikit-allocations", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (table_file < 0 || ftruncate(table_file, (off_t)bytes) != 0 ||
        fcntl(table_file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0 ||
        (table = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, table_file,
                      0)) == MAP_FAILED)
        die("cannot make room to count allocations: %s; check `ulimit -f` and `ulimit -v`",
            strerror(errno));
    table->profiled = !profiled ? -1 : profiled == PAPIKIT_ALLOC_BYTES ? TOTAL_BYTES : TOTAL_COUNT;
    add_variable(environment, text_of(ENV_ALLOCATIONS "=/proc/%d/fd/%d", getpid(), table_file));
}

void restart_allocations(void) {
    if (!table)
        return;
    first_of_run = recorded_threads(table);
    memset(table->log, 0, logged_words(table) * sizeof *table->log);
    table->log_words = 0;
    table->flags = table->unseen_shells = 0;
    for (size_t i = 0; i < TABLE_PIDS; i++)
        atomic_init(&table->launches[i], NEVER_LAUNCHED);
}

void expect_allocations_of_self(void) {
    if (table)
        table->launches[getpid() % TABLE_PIDS] = LAUNCHED;
}

static void mark_what_is_missing(pk_node *whole) {
    static const char unseen[] =
        "a program's malloc cannot be seen: it is static or privileged, has a malloc of its own, "
        "or was run with its environment cleared";
    int64_t launched = table->unseen_shells, arrived = 0;
    for (size_t i = 0; i < TABLE_PIDS; i++) {
        launched += table->launches[i] == LAUNCHED;
        arrived += table->launches[i] == ARRIVED;
    }
    if (launched && !arrived)
        pk_lower_quality(whole, PAPIKIT_SOURCE_RUNTIME, PAPIKIT_QUALITY_NOT_COUNTED, unseen);
    else if (launched)
        pk_add_gap(whole,
                   (pk_gap){"process", PK_TOUCHES_TOTALS, .reason = unseen, .count = launched},
                   PAPIKIT_SOURCE_RUNTIME);
    const char *doubt = NULL;
    if (table->flags & TABLE_IS_FULL)
        doubt = "the run had too many threads, and the later ones are not counted";
    else if (table->flags & TABLE_MISSES_NEW)
        doubt = "the program's allocator has its own operator new, which is not counted";
    else if (table->flags & TABLE_MISSES_HEAP)
        doubt = "only malloc is counted, and this program's runtime has a heap of its own: count "
                "that from inside, with papikit's package for the language";
    else if (table->flags & TABLE_MISSES_LIBRARY)
        doubt = "a library was opened with RTLD_DEEPBIND, so its calls of malloc are not counted";
    else if (table->flags & TABLE_MISSES_MAPPINGS)
        doubt = "only malloc is counted, and this program also takes memory with mmap, as one with "
                "an allocator of its own does";
    if (doubt)
        pk_lower_quality(whole, PAPIKIT_SOURCE_RUNTIME, PAPIKIT_QUALITY_ESTIMATED, doubt);
}

void report_allocations(pk_node *whole) {
    if (!table)
        return;
    mark_what_is_missing(whole);
    if (table->profiled >= 0)
        add_allocation_profile(whole, table);
}
