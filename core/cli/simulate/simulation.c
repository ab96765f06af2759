/* Running a program under the simulator. Its counts and valgrind's messages come back in memory
 * that every process of the run inherits, so they need no room on any disk. */
#include "simulate.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Pages that are never written cost nothing. */
enum { TABLE_BYTES = 1 << 29, PROFILE_BYTES = 1 << 29, LOG_BYTES = 1 << 20, PMU_SHARE = 32 };

typedef struct shared_memory {
    int descriptor;
    size_t size;
    void *bytes;
} shared_memory;

static shared_memory table, valgrind_log;
static char *simulator_folder;
static size_t profile_count;
static bool has_python_maps;

/* Its size is sealed, so that no program can make our reads fault, or the log grow without end. */
static void renew(shared_memory *memory, const char *name, size_t size) {
    if (memory->bytes) {
        munmap(memory->bytes, memory->size);
        close(memory->descriptor);
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        size = limit.rlim_cur;
    if (size < sizeof(sim_table) + sizeof(sim_thread))
        die("--simulate needs room for its counts: raise the file size limit, `ulimit -f`");
    int created = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int descriptor = created < 0 ? -1 : fcntl(created, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    void *bytes = MAP_FAILED;
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)size) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED)
        die("cannot share memory with the simulator: %s", strerror(errno));
    close(created);
    *memory = (shared_memory){descriptor, size, bytes};
}

/* The counts and each event's profile take equal parts of the table's memory. */
static size_t part_size(void) {
    return table.size / (1 + profile_count) & -_Alignof(sim_profile);
}

/* The PMU takes the end of the counts' part, unless `ulimit -f` leaves too little. */
static size_t pmu_size(void) {
    size_t size = part_size() / PMU_SHARE & -_Alignof(sim_pmu);
    return size < 2 * sizeof(sim_pmu) ? 0 : size;
}

sim_pmu *simulated_pmu(void) {
    return pmu_size() ? (sim_pmu *)((char *)table.bytes + part_size() - pmu_size()) : NULL;
}

static pk_simulation this_run(void) {
    size_t part = part_size();
    if (profile_count && part < 2 * sizeof(sim_profile))
        die("--hotspots needs room for its counts: raise the file size limit, `ulimit -f`");
    return (pk_simulation){
        table.bytes, (part - pmu_size() - sizeof(sim_table)) / sizeof(sim_thread),
        profile_count ? (sim_profile *)((char *)table.bytes + part) : NULL, part};
}

/* Processes that outlived the last run keep its table, and so stay out of this one. */
void prepare_simulation(void) {
    renew(&table, "papikit-counts", TABLE_BYTES + profile_count * PROFILE_BYTES);
    renew(&valgrind_log, "papikit-log", LOG_BYTES);
    describe_caches(table.bytes);
    share_parent(table.bytes);
    start_clock(table.bytes);
    if (simulated_pmu()) {
        this_run().table->pmu_offset = part_size() - pmu_size();
        simulated_pmu()->size = pmu_size();
        describe_pmu(simulated_pmu());
    }
    pk_supervise_simulation(this_run());
    if (profile_count)
        prepare_simulated_profile(this_run());
}

void profile_simulation(const run_options *options, papikit_set totals) {
    profile_count = choose_simulated_events(options->hotspots_events, totals);
    has_python_maps = asks_for_python_frames(options);
}

void check_simulator(void) {
    if (pk_valgrind_request(SIM_REQUEST_HELLO, NULL) == SIM_OK)
        die("--simulate cannot run inside another simulation: leave it out of one of the two");
    simulator_folder = library_folder();
    append(&simulator_folder, "/papikit/simulator");
    char *tool = text_of("%s/" SIM_TOOL_FILE, simulator_folder);
    if (access(tool, X_OK) != 0)
        die("--simulate needs valgrind's development files when papikit is built: install "
            "pkg-config and valgrind (Debian, conda-forge) or valgrind-tools-devel (Fedora), and "
            "then build and install papikit again");
    free(tool);
}

static char *inherited_option(const char *option, const shared_memory *memory) {
    fcntl(memory->descriptor, F_SETFD, 0);
    return text_of("%s%d", option, memory->descriptor);
}

char **under_simulator(char **command) {
    static char *const flags[] = {
        "--tool=papikit",
        "--quiet",
        "--command-line-only=yes",
        "--vgdb=no",
        "--trace-children=yes",
        "--fair-sched=try",
        "--sigill-diagnostics=no",
        "--max-threads=2048",
        /* Valgrind fills its own stack for each thread, which is 1 MiB by default. */
        "--valgrind-stacksize=262144",
#if defined(__aarch64__)
        /* Counting between an exclusive load and its store can make that store fail forever. */
        "--sim-hints=fallback-llsc",
#endif
    };
    const char *given = getenv(ENV_VALGRIND_OPTIONS);
    char *extra = text_of("%s", given ? given : "");
    size_t count = 0;
    while (command[count])
        count++;
    char **words = allocated(calloc(COUNT(flags) + strlen(extra) + count + 5, sizeof *words));
    words[0] = text_of("%s/" SIM_TOOL_FILE, simulator_folder);
    char **next = mempcpy(words + 1, flags, sizeof flags);
    for (char *flag; (flag = strsep(&extra, " \t\n"));)
        if (*flag)
            *next++ = flag;
    *next++ = inherited_option(SIM_TABLE_OPTION, &table);
    *next++ = inherited_option(SIM_LOG_OPTION, &valgrind_log);
    *next++ = "--";
    memcpy(next, command, count * sizeof *words);
    setenv("VALGRIND_LIB", simulator_folder, 1);
    return words;
}

bool simulation_is_busy(void) {
    static uint64_t seen_before;
    pk_simulation run = this_run();
    uint64_t instructions = 0;
    bool is_busy = false;
    for (size_t i = pk_simulated_threads(run); i-- > 0;) {
        sim_thread record = simulated_thread(run, i);
        instructions += record.costs[SIM_INSTRUCTIONS];
        bool is_starting = record.state == SIM_STARTING || record.state == SIM_REPLACING;
        is_busy |=
            (is_starting || record.state == SIM_RUNNING) && record.pid && kill(record.pid, 0) == 0;
    }
    is_busy |= instructions != seen_before;
    seen_before = instructions;
    return is_busy;
}

void add_simulated_threads(pk_node *whole) {
    report_simulated_threads(whole, this_run());
}

void finish_simulation(pk_node *whole) {
    const sim_table *counts = table.bytes;
    pk_arena *arena = pk_arena_of(whole);
    if (counts->valgrind_major)
        PK_PUSH(arena, &pk_edit_facts(whole)->environment, pk_setting,
                {pk_name(whole, "valgrind"),
                 pk_intern_printf(arena, "%u.%u", counts->valgrind_major, counts->valgrind_minor)});
    char *log = allocated(strndup(valgrind_log.bytes, valgrind_log.size));
    report_simulation_gaps(whole, this_run(), log);
    free(log);
    report_simulated_cycles(whole, this_run());
    report_clock(whole, this_run());
    if (simulated_pmu())
        report_pmu(whole, simulated_pmu());
    if (profile_count)
        report_simulated_profile(whole, this_run());
    if (has_python_maps)
        remove_simulated_python_maps(this_run());
}
