/* --help and --version. */
#include "commands.h"

#define RUN_FLAGS                                                                                  \
    "What to count\n"                                                                              \
    "  -e EVENT[,EVENT...]   repeatable; `papikit list` shows the names\n"                         \
    "  -a                    all useful events that count here; implies -m and -x\n"               \
    "  -m[HZ]                multiplex, and estimate; the kernel sets the rate\n"                  \
    "  -U, -K                user mode (the default), the kernel, or both; -I and -S are "         \
    "refused\n"                                                                                    \
    "  -r, -x                add getrusage's figures; add memory\n"                                \
    "  --per-thread          add each thread and process\n"                                        \
    "  --repeat N            run N times, and give statistics\n"                                   \
    "  --simulate            model cycles, instructions, caches, branches and FLOPs; no PMU\n"     \
    "  --caches SIZES        its caches: L1=48K,L2=1M,L3=32M, or host\n"                           \
    "  --clock EVENT[=NS]    its clocks advance 1 ns, or NS, for each EVENT\n"                     \
    "  --hotspots[=EVENT]    show the functions and stacks that EVENT, or the time, goes to;\n"    \
    "                        with --simulate, EVENT,EVENT shows several side by side\n"            \
    "  --interval TIME       also print and save the counts of each TIME, such as 100ms\n"         \
    "  --pid PID             attach, until PID ends, CMD ends, or Ctrl-C\n"                        \
    "  --descendants         with --pid, also the child processes that it already has\n"           \
    "  --skip-unavailable-events\n"                                                                \
    "  -M[OPTIONS]           also preload mpiP\n"                                                  \
    "Output\n"                                                                                     \
    "  --json FILE, --csv FILE   save the result; each MPI rank adds .rankN to the name\n"         \
    "  -f DIR, -p PREFIX     write DIR/PREFIX<cmd>.papiex.<host>.<pid>/\n"                         \
    "  -o PATH               write exactly there: a file for one thread, else a folder\n"          \
    "  -n, -w, -q            no such files; nothing on the console; terse lines\n"                 \
    "  --no-summary, --no-derived, --no-scientific, --no-mpi-gather, --csv-output\n"               \
    "  -d                    show what is being done\n"                                            \
    "Instead of running CMD\n"                                                                     \
    "  -l, -L EVENT, -i      list events; describe one; show the host\n"                           \
    "  --test                check the events, and exit 0 or 1\n"                                  \
    "  -s                    print shell lines that measure programs without this command\n"       \
    "  -V, -h                versions; this help\n\n"                                              \
    "The report goes to standard error, and the exit status is CMD's.\n"                           \
    "PAPIEX_DEFAULT_ARGS holds flags for every run.\n"

static const struct {
    const char *command, *text;
} help_texts[] = {
    {"papikit", "usage: papikit COMMAND [ARGUMENT...]\n\n"
                "  stat      count a whole program, with its threads and children\n"
                "  list      show the events that count here\n"
                "  doctor    explain what this machine can count, and what would give more\n"
                "  report    show a saved result, or merge the ranks of a job\n"
                "  compare   show what changed between two results, and fail past a limit\n"
                "  bench     count each benchmark of a suite, and save or gate the counts\n\n"
                "Each has its own --help.\n"},
    {"stat", "usage: papikit stat [FLAG...] [--] CMD [ARGUMENT...]\n\n" RUN_FLAGS},
    {"papiex",
     "usage: papiex [FLAG...] [--] CMD [ARGUMENT...]\n\n"
     "This is `papikit stat` with --per-thread and the result folder turned on.\n\n" RUN_FLAGS},
    {"list", "usage: papikit list [--all] [--simulate] [--json] [PATTERN]\n\n"
             "Shows the events that count here; with --all, why the others do not.\n"
             "--simulate shows those that count under the simulator.\n"
             "PATTERN is part of a name or a description, or a glob on the name.\n"
             "Tracepoints and libpapi's native events are shown with --all or a PATTERN.\n"},
    {"doctor", "usage: papikit doctor [--verify] [--simulate] [--json]\n\n"
               "Explains what this machine can count, and the least change that gives more.\n"
               "--verify counts work of known cost instead, and exits 1 if a count is off.\n"
               "--simulate does either under the simulator.\n"},
    {"report",
     "usage: papikit report FILE-OR-DIR [--html OUT] [--json OUT] [--csv OUT]\n"
     "                                  [--folded OUT] [--callgrind OUT] [--lines]\n\n"
     "Shows a saved result, or writes it to OUT; - is standard output.\n"
     "--folded writes a profile's stacks, for speedscope and flamegraph.pl.\n"
     "--callgrind writes a profile for KCachegrind and callgrind_annotate.\n"
     "--lines shows a profile's hottest source, with its counts.\n"
     "Given a folder, it merges the ranks of the job in it. It reads papi_hl_output too.\n"},
    {"compare",
     "usage: papikit compare OLD NEW [FLAG...]\n\n"
     "  --fail-over EVENT=PCT   exit 1 if EVENT grew by more than PCT percent; repeatable\n"
     "  --allow-inconclusive    exit 0, and not 3, if a limit could not be checked\n"
     "  --accept PATTERN        among folders, let the baselines that match grow\n"
     "  --without-gc            compare and limit each count less the collector's share\n"
     "  --confidence LEVEL      of the intervals; 0.95 by default\n"
     "  --format FORMAT         text, json or markdown; also --json and --markdown\n"
     "  --html OUT              also write a page\n\n"
     "OLD and NEW are results, or folders of baselines, which give one summary.\n"
     "If both results have functions, it lists those that changed most.\n"
     "Exits 2 for bad input, and for values that are missing or differ in source,\n"
     "domain or scope; with a limit, also for a result that is incomplete, and for\n"
     "jobs of different sizes. Exits 3 if a limit could not be checked: the samples\n"
     "cannot settle it, or some work was not counted. A limit on TOT_INS brings\n"
     "generous ones on collector, waiting, ALLOC_BYTES and TOT_CYC: NAME=off ends one.\n"},
    {"bench",
     "usage: papikit bench [FLAG...] [--] CMD [ARGUMENT...]\n\n"
     "  -e EVENT[,EVENT...]   simulated events to count; TOT_INS by default\n"
     "  --save DIR            save each benchmark as a baseline\n"
     "  --compare DIR         compare with those baselines. It takes the flags of\n"
     "                        `papikit compare`, such as --fail-over TOT_INS=2, and exits as it "
     "does\n\n"
     "Counts one iteration of each benchmark, under the simulator. CMD is `cargo bench`,\n"
     "`go test`, or a program that is built with Google Benchmark, Rust's or Haskell's\n"
     "criterion, tasty-bench or Go's testing. Exits 2 if it fails, or has no benchmark.\n"},
    {"papiex-config",
     "usage: papiex-config [--cflags] [--libs] [--prefix] [--exec-prefix] [--version]\n\n"
     "Prints what it takes to build a program that uses papiex.h or papikit.h.\n"},
};

void print_help(FILE *stream, const char *command) {
    for (size_t i = 0; i < COUNT(help_texts); i++)
        if (strcmp(help_texts[i].command, command) == 0)
            fputs(help_texts[i].text, stream);
}

int print_version(void) {
    papikit_machine_info machine = {.size = sizeof machine};
    bool known = papikit_machine_describe(&machine) == PAPIKIT_OK;
    printf("papikit %s, libpapi %s\n", papikit_version(), known ? machine.libpapi_version : "?");
    return 0;
}
