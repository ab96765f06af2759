/* The flags of `papikit stat` and `papiex`. */
#include "commands.h"

enum { MAX_REPEATS = 100000 };

enum long_flag {
    FLAG_JSON = 256,
    FLAG_CSV,
    FLAG_PER_THREAD,
    FLAG_REPEAT,
    FLAG_SIMULATE,
    FLAG_CACHES,
    FLAG_CLOCK,
    FLAG_HOTSPOTS,
    FLAG_PID,
    FLAG_DESCENDANTS,
    FLAG_TEST,
    FLAG_SKIP,
    FLAG_NO_SUMMARY,
    FLAG_NO_DERIVED,
    FLAG_NO_MPI_GATHER,
    FLAG_CSV_OUTPUT,
    FLAG_INTERVAL,
    FLAG_WITHOUT_EFFECT
};

static const char short_flags[] = "+:e:am::UKISlL:if:p:o:nwqrxsM::VhdGQ::E:";
static const struct option long_flags[] = {
    {"event", required_argument, NULL, 'e'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"json", required_argument, NULL, FLAG_JSON},
    {"csv", required_argument, NULL, FLAG_CSV},
    {"per-thread", no_argument, NULL, FLAG_PER_THREAD},
    {"repeat", required_argument, NULL, FLAG_REPEAT},
    {"simulate", no_argument, NULL, FLAG_SIMULATE},
    {"caches", required_argument, NULL, FLAG_CACHES},
    {"clock", required_argument, NULL, FLAG_CLOCK},
    {"hotspots", optional_argument, NULL, FLAG_HOTSPOTS},
    {"interval", required_argument, NULL, FLAG_INTERVAL},
    {"pid", required_argument, NULL, FLAG_PID},
    {"descendants", no_argument, NULL, FLAG_DESCENDANTS},
    {"test", no_argument, NULL, FLAG_TEST},
    {"skip-unavailable-events", no_argument, NULL, FLAG_SKIP},
    {"no-summary", no_argument, NULL, FLAG_NO_SUMMARY},
    {"no-derived", no_argument, NULL, FLAG_NO_DERIVED},
    {"no-mpi-gather", no_argument, NULL, FLAG_NO_MPI_GATHER},
    {"csv-output", no_argument, NULL, FLAG_CSV_OUTPUT},
    /* Each of these turns off something that we lack, or asks for what we do anyway. */
    {"no-scientific", no_argument, NULL, FLAG_WITHOUT_EFFECT},
    {"no-mpi-prof", no_argument, NULL, FLAG_WITHOUT_EFFECT},
    {"no-io-prof", no_argument, NULL, FLAG_WITHOUT_EFFECT},
    {"no-threadsync-prof", no_argument, NULL, FLAG_WITHOUT_EFFECT},
    {"no-ld-path", no_argument, NULL, FLAG_WITHOUT_EFFECT},
    {"no-compat-check", no_argument, NULL, FLAG_WITHOUT_EFFECT},
    {"use-papi-presets", no_argument, NULL, FLAG_WITHOUT_EFFECT},
    {"classic", no_argument, NULL, FLAG_WITHOUT_EFFECT},
    /* These are refused. */
    {"gnu", no_argument, NULL, 'G'},
    {"pathscale", optional_argument, NULL, 'Q'},
    {"spec", required_argument, NULL, 'E'},
    {0},
};

static PRINTF(2) bool refuse(run_options *options, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(options->problem, sizeof options->problem, format, arguments);
    va_end(arguments);
    return false;
}

int next_exact_flag(int count, char **words, const char *letters, const struct option *flags,
                    char problem[PROBLEM_SIZE]) {
    int index = -1;
    opterr = 0;
    int flag = getopt_long(count, words, letters, flags, &index);
    if (flag == '?' || flag == ':') {
        char letter[3] = {'-', (char)optopt};
        const char *word = words[optind - 1];
        bool is_long = strncmp(word, "--", 2) == 0 && (optopt <= 0 || optopt > 255 || flag == ':');
        snprintf(problem, PROBLEM_SIZE,
                 flag == ':' ? "%.200s needs a value; see --help"
                             : "unknown flag %.200s; see --help",
                 is_long ? word : letter);
        return '?';
    }
    if (index < 0)
        return flag;
    const char *word = words[optind - 1 - (optarg == words[optind - 1])];
    int length = (int)strcspn(word, "=");
    if (length == 2 + (int)strlen(flags[index].name))
        return flag;
    snprintf(problem, PROBLEM_SIZE, "unknown flag %.*s; did you mean --%s?", length, word,
             flags[index].name);
    return '?';
}

static bool take_interval(run_options *options, const char *text) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ms", 1e6}, {"s", 1e9}, {"m", 6e10}, {"min", 6e10}, {"h", 36e11}};
    char *end;
    double number = strtod(text, &end), ns = 0;
    for (size_t i = 0; i < COUNT(units); i++)
        if (pk_span_is(pk_trim(end, strlen(end)), units[i].name))
            ns = number * units[i].ns;
    if (!(ns >= 1e6 && ns <= 24 * 36e11))
        return refuse(options,
                      "--interval takes a time from 1ms to 24h with its unit (ms, s, min or h), as "
                      "in 100ms, not \"%.100s\"",
                      text);
    options->interval_ns = llround(ns);
    return true;
}

/* `list` is NULL for the default event. */
static bool take_hotspots(run_options *options, const char *list) {
    options->hotspots = true;
    pk_span item;
    if (list && !pk_next_item(&(const char *){list}, &item))
        return refuse(options, "--hotspots was given an empty list of events");
    while (list && pk_next_item(&list, &item))
        append(&options->hotspots_events, "%s%.*s", options->hotspots_events ? "," : "",
               (int)item.length, item.start);
    return true;
}

static bool names_several_events(const char *list) {
    pk_span item;
    size_t count = 0;
    while (list && pk_next_item(&list, &item))
        count++;
    return count > 1;
}

static bool take_choice_of_counting(run_options *options, int flag) {
    long number;
    switch (flag) {
    case 'e':
        if (!optarg[strspn(optarg, ", \t\r\n")])
            return refuse(options, "-e needs the name of an event");
        append(&options->events, "%s,", optarg);
        return true;
    case 'a':
        options->all_events = options->memory = true;
        options->counting.flags |= PAPIKIT_MULTIPLEX;
        return true;
    case 'm':
        options->counting.flags |= PAPIKIT_MULTIPLEX;
        return !optarg || parse_number(optarg, 1, INT32_MAX, &number) ||
               refuse(options, "-m takes a frequency in hertz, not \"%.100s\"", optarg);
    case 'U':
    case 'K':
        options->counting.domain |= flag == 'U' ? PAPIKIT_DOMAIN_USER : PAPIKIT_DOMAIN_KERNEL;
        return true;
    case 'I':
    case 'S':
        return refuse(options, "-%c: Linux's counters have no %s domain; use -U, -K or both", flag,
                      flag == 'I' ? "interrupt" : "supervisor");
    case 'G':
    case 'Q':
        return refuse(options,
                      "%s: functions that a compiler has instrumented are not counted; --hotspots "
                      "shows any program's functions",
                      flag == 'G' ? "-G, --gnu" : "-Q, --pathscale");
    case 'E':
        return refuse(options, "-E, --spec: a processor's file is not read; name its events with "
                               "-e, and the derived metrics follow from them");
    case FLAG_HOTSPOTS:
        return take_hotspots(options, optarg);
    case FLAG_INTERVAL:
        return take_interval(options, optarg);
    case FLAG_SKIP:
        options->counting.flags |= PAPIKIT_SKIP_UNAVAILABLE;
        return true;
    case FLAG_DESCENDANTS:
        options->counting.flags |= PAPIKIT_DESCENDANTS;
        return true;
    case FLAG_REPEAT:
        return parse_number(optarg, 1, MAX_REPEATS, &options->repeat) ||
               refuse(options, "--repeat takes a number from 1 to %d, not \"%.100s\"", MAX_REPEATS,
                      optarg);
    default:
        return parse_number(optarg, 1, INT32_MAX, &options->pid) ||
               refuse(options, "--pid takes a process id, not \"%.100s\"", optarg);
    }
}

static bool take_flag(run_options *options, int flag, bool *no_files) {
    const struct {
        int flag;
        action action;
        bool *turns_on;
        const char **value;
    } plain[] = {
        {'h', .action = HELP},
        {'V', .action = VERSION},
        {'l', .action = LIST},
        {'L', .action = DESCRIBE, .value = &options->described},
        {'i', .action = HOST},
        {'s', .action = PRINT_SHELL},
        {FLAG_TEST, .action = TEST},
        {'f', .turns_on = &options->files, .value = &options->folder},
        {'p', .turns_on = &options->files, .value = &options->prefix},
        {'o', .turns_on = &options->files, .value = &options->output},
        {'n', .turns_on = no_files},
        {'w', .turns_on = &options->silent},
        {'q', .turns_on = &options->terse},
        {'r', .turns_on = &options->rusage},
        {'x', .turns_on = &options->memory},
        {'d', .turns_on = &options->debug},
        {'M', .turns_on = &options->mpip, .value = &options->mpip_options},
        {FLAG_JSON, .value = &options->json},
        {FLAG_CSV, .value = &options->csv},
        {FLAG_PER_THREAD, .turns_on = &options->per_thread},
        {FLAG_SIMULATE, .turns_on = &options->simulate},
        {FLAG_CACHES, .value = &options->caches},
        {FLAG_CLOCK, .value = &options->clock},
        {FLAG_NO_SUMMARY, .turns_on = &options->no_summary},
        {FLAG_NO_DERIVED, .turns_on = &options->no_derived},
        {FLAG_NO_MPI_GATHER, .turns_on = &options->no_gather},
        {FLAG_CSV_OUTPUT, .turns_on = &options->csv_output},
        {FLAG_WITHOUT_EFFECT, .action = RUN},
    };
    for (size_t i = 0; i < COUNT(plain); i++) {
        if (plain[i].flag != flag)
            continue;
        if (plain[i].action)
            options->action = plain[i].action;
        if (plain[i].turns_on)
            *plain[i].turns_on = true;
        if (plain[i].value)
            *plain[i].value = optarg;
        return !plain[i].value || !optarg || *optarg || flag == 'p' ||
               refuse(options, "a flag was given an empty value; see --help");
    }
    return take_choice_of_counting(options, flag);
}

static bool check_combination(run_options *options) {
    bool attaches = options->pid || options->action == PRINT_SHELL;
    if (attaches && (options->simulate || options->repeat > 1))
        return refuse(options, "%s needs to start the program, so it cannot go with %s",
                      options->simulate ? "--simulate" : "--repeat", options->pid ? "--pid" : "-s");
    if (options->caches && !options->simulate)
        return refuse(options, "--caches sizes the simulated caches, so it needs --simulate");
    if (options->clock && !options->simulate)
        return refuse(options, "--clock ticks with a simulated event, so it needs --simulate");
    if (options->interval_ns && options->repeat > 1)
        return refuse(options, "--interval follows one run, so it cannot go with --repeat");
    if (options->pid && (options->action == PRINT_SHELL || options->mpip))
        return refuse(options, "--pid cannot go with -s or -M");
    if (options->counting.flags & PAPIKIT_DESCENDANTS && !options->pid)
        return refuse(options, "--descendants needs --pid: a program that is started here is "
                               "counted with all of its descendants");
    if (!options->simulate && names_several_events(options->hotspots_events))
        return refuse(options,
                      "--hotspots takes one event, or several with --simulate, not \"%.100s\"",
                      options->hotspots_events);
    if (options->prefix && strchr(options->prefix, '/'))
        return refuse(options, "-p is a prefix for a name, with no /; -f chooses the folder");
    if (options->output && (options->folder || options->prefix))
        return refuse(options, "-o is the exact path, so it cannot go with -f or -p");
    return true;
}

bool parse_run_options(char **words, bool as_papiex, run_options *options) {
    *options = (run_options){.counting.size = sizeof options->counting,
                             .per_thread = as_papiex,
                             .files = as_papiex,
                             .repeat = 1,
                             .words = words + 1};
    int count = (int)count_words(words);
    bool no_files = false;
    optind = 0;
    for (int flag;
         (flag = next_exact_flag(count, words, short_flags, long_flags, options->problem)) != -1;)
        if (flag == '?' || !take_flag(options, flag, &no_files))
            return false;
    options->command = words + optind;
    options->files &= !no_files;
    return check_combination(options);
}
