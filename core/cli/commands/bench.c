/* `papikit bench`. */
#include "../bench/bench.h"
#include "../simulate/simulate.h"
#include "commands.h"

#include <sys/stat.h>

enum { SAVE = FIRST_OTHER_FLAG, COMPARE, COLLECT };

typedef struct bench_options {
    const char *events[PK_MAX_EVENTS + 1];
    const char *saved, *compared, *collected; /* folders, or NULL */
    gate_options gate;
    const char *gate_flag; /* one that was given */
} bench_options;

static void take_events(bench_options *options, const char *list) {
    for (pk_span item; pk_next_item(&list, &item);) {
        const char *event = simulated_event_called("-e", item), **place = options->events;
        while (*place && strcmp(*place, event) != 0)
            place++;
        *place = event;
    }
}

static const char *folder_for(const char *flag) {
    if (!*optarg)
        die("%s needs the name of a folder", flag);
    return optarg;
}

static void read_flags(int count, char **words, bench_options *options) {
    static const struct option flags[] = {{"save", required_argument, NULL, SAVE},
                                          {"compare", required_argument, NULL, COMPARE},
                                          {"event", required_argument, NULL, 'e'},
                                          {&COLLECT_FLAG[2], required_argument, NULL, COLLECT},
                                          GATE_FLAGS,
                                          END_OF_FLAGS};
    for (int flag; (flag = next_flag(count, words, "+:he:", flags, 1, count));) {
        if (flag == 'e')
            take_events(options, optarg);
        else if (flag == SAVE)
            options->saved = folder_for("--save");
        else if (flag == COMPARE)
            options->compared = folder_for("--compare");
        else if (flag == COLLECT)
            options->collected = optarg;
        else
            take_gate_flag(flag, &options->gate);
        for (size_t i = 0; flag >= FIRST_GATE_FLAG && flag < SAVE && flags[i].name; i++)
            options->gate_flag = flags[i].val == flag ? flags[i].name : options->gate_flag;
    }
    if (!options->events[0])
        options->events[0] = "TOT_INS";
}

/* Before the suite runs, which may take long. */
static void check_folders(const bench_options *options) {
    struct stat compared, saved;
    if (!options->compared && options->gate_flag)
        die("--%s needs --compare, with a folder of baselines", options->gate_flag);
    if (!options->compared)
        return;
    if (stat(options->compared, &compared) != 0 || !S_ISDIR(compared.st_mode))
        die("--compare: %s is not a folder of baselines; make one with --save", options->compared);
    if (options->saved && stat(options->saved, &saved) == 0 && saved.st_dev == compared.st_dev &&
        saved.st_ino == compared.st_ino)
        die("--save would replace the baselines of --compare: give it another folder");
}

int bench_command(int count, char **words) {
    static bench_options options;
    options.gate = new_gate_options(count);
    read_flags(count, words, &options);
    if (options.collected) {
        measure_suite(words + optind, options.events, options.collected);
        return 0;
    }
    check_folders(&options);
    if (options.saved)
        mark_benchmarks_stale(options.saved);
    benchmarks all = measure_benchmarks(words + optind, options.events);
    if (options.saved) {
        save_benchmarks(all.results, options.saved);
        name_stale_benchmarks(options.saved);
    }
    if (!options.compared) {
        print_benchmarks(all);
        return 0;
    }
    char *folders[] = {text_of("%s", options.compared), text_of("%s/new", make_scratch_folder())};
    save_benchmarks(all.results, folders[1]);
    carry_over_skipped(all.skipped, folders[0], folders[1]);
    int status = run_gate(folders, options.gate);
    free(folders[0]);
    free(folders[1]);
    return status;
}
