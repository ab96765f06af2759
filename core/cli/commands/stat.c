/* `papikit stat` and `papiex`: checking everything first, running, and reporting. */
#include "../../base/environment.h"
#include "../../source/source.h"
#include "../papiex/papiex.h"
#include "../simulate/simulate.h"
#include "commands.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

/* Puts the flags in a variable before the others. With no driver, they are all there is. */
static char **with_flags_from(const char *variable, char **words) {
    static wordexp_t expanded;
    char *text = text_of("%s", pk_or_empty(getenv(variable)));
    for (char *at = text; strcmp(variable, ENV_OPTIONS) != 0 && (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    if (wordexp(text, &expanded, WRDE_NOCMD) != 0)
        die("%s cannot be split into words: check its quotes", variable);
    free(text);
    size_t count = count_words(words);
    char **all = allocated(calloc(expanded.we_wordc + count + 1, sizeof *all));
    all[0] = words[0];
    memcpy(mempcpy(all + 1, expanded.we_wordv, expanded.we_wordc * sizeof *all), words + 1,
           (count - 1) * sizeof *all);
    return all;
}

static pk_list measured_command_line(const run_options *options) {
    static pk_arena arena;
    pk_list words = {options->command, .count = (uint32_t)count_words(options->command)};
    if (options->pid) {
        size_t length = 0;
        char *path = text_of("/proc/%ld/cmdline", options->pid),
             *text = file_contents(path, &length);
        words = (pk_list){0};
        for (size_t at = 0; at < length; at += strlen(text + at) + 1)
            PK_PUSH(&arena, &words, const char *, pk_intern(&arena, text + at));
        free(path);
        free(text);
    }
    words = pk_masked_command(&arena, words.items, words.count);
    must(arena.failed ? pk_out_of_memory() : PAPIKIT_OK);
    return words;
}

static int32_t open_totals(run_options *options, papikit_set *totals) {
    papikit_options counting = options->counting;
    counting.scope = options->pid ? PAPIKIT_SCOPE_PROCESS : PAPIKIT_SCOPE_COMMAND;
    counting.pid = options->pid;
    char *useful = options->all_events ? useful_events(&counting) : NULL;
    char *named = options->events;
    /* An event may be named twice: by -a and -e, or in PAPIEX_DEFAULT_ARGS as well. */
    append(&named, "%s", useful ? useful : "");
    if (profiled_allocations(options))
        append(&named, ",%s", options->hotspots_events);
    pk_arena arena = {0};
    pk_index seen = {0};
    options->events = NULL;
    const char *rest = named;
    for (pk_span item; pk_next_item(&rest, &item);) {
        const char *name = pk_intern_printf(&arena, "%.*s", (int)item.length, item.start);
        int32_t known = papikit_event_find(name);
        const char *key = known ? papikit_event_name(known) : name;
        if (!pk_index_find(&seen, key))
            append(&options->events, "%s,", name);
        allocated(pk_index_add(&arena, &seen, key));
    }
    pk_arena_free(&arena);
    free(named);
    free(useful);
    return papikit_set_open(options->events, &counting, totals);
}

/* False if the text is lost for lack of room. A reader that has closed its pipe does not want it.
 */
static bool show(const run_options *options, const papikit_result *result) {
    uint32_t style = papikit_style_for(STDERR_FILENO) |
                     (options->no_derived ? PAPIKIT_STYLE_NO_METRICS : 0) |
                     (options->no_summary ? PAPIKIT_STYLE_NO_THREADS : 0);
    int32_t format = options->terse ? PAPIKIT_FORMAT_TERSE : PAPIKIT_FORMAT_TEXT;
    clearerr(stderr);
    print_result(stderr, result, options->csv_output ? PAPIKIT_FORMAT_CSV : format, style);
    return !ferror(stderr) || errno == EPIPE || errno == EBADF;
}

static bool save(const papikit_result *result, int32_t format, const char *path) {
    return !path || succeeded(papikit_result_save(result, format, path));
}

/* False if a file could not be written, or the console could not take the only copy. */
static bool report(const session *self, const outcome *run, const char *json, const char *csv,
                   output_folder *folder) {
    const run_options *options = self->options;
    /* The ranks of a job that shares a folder leave the console to the last of them. */
    bool is_quiet = options->silent || folder->rendezvous;
    bool shown = is_quiet || show(options, run->result);
    if (options->simulate && (options->silent || options->terse))
        warn_of_simulation_gaps(run->result, options->silent);
    bool saved = save(run->result, PAPIKIT_FORMAT_JSON, json);
    saved &= save(run->result, PAPIKIT_FORMAT_CSV, csv);
    bool has_files = options->files && write_files(self, folder, run->result);
    saved &= has_files == options->files;
    stop_watchdog();
    if (is_quiet && !saved)
        show(options, run->result);
    papikit_result *job = gather_job(self, folder);
    if (job && !options->no_summary && !options->silent)
        show(options, job);
    /* If a rank dies, no aggregate comes, so the first rank always says where to look. */
    if (has_files && folder->path && (self->job.rank <= 0 || run->status || !folder->rendezvous) &&
        !options->silent && !options->terse)
        warn("the results are in %s, which `papikit report` shows", folder->path);
    return saved && (shown || json || csv || has_files);
}

static const char *claim_output(const session *self, const char *path) {
    if (path && strcmp(path, "-") == 0)
        return "/dev/stdout";
    if (path && pk_has_other_ranks(&self->job) && pk_stream_named(path) < 0 &&
        strcmp(path, "/dev/null") != 0)
        path = allocated(pk_tagged_path(path, "rank", self->job.rank));
    if (path)
        check_writable(path);
    return path;
}

/* Each thread's counters come on top of the totals', and both must fit to be exact. */
static void make_room_for_threads(run_options *options, papikit_set totals) {
    papikit_machine_info machine = {.size = sizeof machine};
    uint64_t position;
    if (options->events || getenv("PAPIKIT_EVENTS") ||
        papikit_set_find(totals, "BR_MSP", &position) != PAPIKIT_OK ||
        (papikit_machine_describe(&machine) == PAPIKIT_OK && machine.hardware_counters > 8))
        return;
    papikit_set_remove(totals, PAPIKIT_BR_INS);
    papikit_set_remove(totals, PAPIKIT_BR_MSP);
    options->events = events_of(totals, 0);
}

static void prepare_environment(session *self) {
    const run_options *options = self->options;
    run_environment *environment = &self->environment;
    prepare_for_regions(environment->folder, !options->pid || self->driverless);
    add_run_variables(environment, options, follower_socket_name(self->follower));
    bool allocations = counts_through(self->totals, PAPIKIT_SOURCE_RUNTIME);
    if (allocations)
        prepare_allocations(options, environment);
    if (!self->driverless)
        add_preloads(environment, self->follower, allocations, options->mpip ? find_mpip() : NULL);
    for (size_t i = 0; options->debug && i < environment->count; i++)
        warn("debug: the program gets %s", environment->variables[i]);
}

static _Noreturn void measure(session *self) {
    const run_options *options = self->options;
    self->job = pk_current_job();
    self->command_line = measured_command_line(options);
    const char *json = claim_output(self, options->json), *csv = claim_output(self, options->csv);
    bool per_thread = options->per_thread && !options->simulate;
    if (per_thread || self->driverless || (options->memory && !options->simulate))
        self->follower =
            follower_open(per_thread ? events_of(self->totals, PAPIKIT_TRAIT_WHOLE_MACHINE) : NULL,
                          &options->counting, options->debug);
    prepare_environment(self);
    if (options->command[0])
        self->privileged = check_runnable(self) && !options->pid;
    if (options->simulate)
        check_simulator();
    check_hotspots(self);
    output_folder folder = options->files ? claim_folder(self) : (output_folder){0};
    if (options->mpip)
        direct_mpip(&self->environment, options->mpip_options, folder.path);

    outcome run;
    if (start_watchdog(self))
        run = run_of_killed_command(self);
    else
        run = options->repeat > 1 ? run_repeatedly(self) : run_once(self, 1);
    if (!run.result && folder.path)
        rmdir(folder.path);
    bool is_whole = !run.result || report(self, &run, json, csv, &folder);
    remove_run_folder(); /* Before a program that is waiting for us can end. */
    end_as(is_whole || run.status ? run.status : W_EXITCODE(EXIT_BAD_INPUT, 0));
}

int stat_command(char **words, bool as_papiex) {
    static run_options options;
    static session self = {.options = &options};
    long attach = pk_environment_number(ENV_ATTACH);
    self.driverless = attach > 0;
    const char *variable = self.driverless ? ENV_OPTIONS : "PAPIEX_DEFAULT_ARGS";
    if (!parse_run_options(getenv(variable) ? with_flags_from(variable, words) : words, as_papiex,
                           &options))
        die("%s", options.problem);
    if (self.driverless) {
        options.action = RUN;
        options.pid = attach;
    }
    if (options.action == HELP || (options.action == RUN && !options.command[0] && !options.pid)) {
        print_help(options.action == HELP ? stdout : stderr, as_papiex ? "papiex" : "stat");
        return options.action == HELP ? 0 : EXIT_BAD_INPUT;
    }
    if (options.action == VERSION || options.action == HOST)
        return options.action == VERSION ? print_version() : describe_host();
    if (options.counting.flags & PAPIKIT_DESCENDANTS)
        options.counting.scope = PAPIKIT_SCOPE_PROCESS;
    if (options.action == LIST || options.action == DESCRIBE)
        return options.action == LIST ? list_events(NULL, false, false)
                                      : describe_event(options.described, &options.counting);
    if (options.action == RUN)
        prepare_to_supervise();
    pk_waive_descriptor_reserve();
    self.environment.folder = make_run_folder();
    if (options.caches)
        choose_caches(options.caches);
    if (options.clock)
        choose_clock(options.clock);
    if (options.simulate)
        prepare_simulation();
    int32_t status = open_totals(&options, &self.totals);
    if (options.action == TEST) {
        warn("%s", status ? papikit_error_message() : "the events can be counted together");
        return status ? 1 : 0;
    }
    must(status);
    if (options.action == PRINT_SHELL)
        return print_shell_lines(&options);
    if (options.simulate && options.hotspots && !profiled_allocations(&options))
        profile_simulation(&options, self.totals);
    if (options.per_thread && !options.simulate)
        make_room_for_threads(&options, self.totals);
    measure(&self);
}
