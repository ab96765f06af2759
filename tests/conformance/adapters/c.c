/* The conformance adapter for C. Its memory is touched beforehand, so it adds no page faults. */
#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <papikit.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-core.*Null*): a missing field may crash a test. */
#define IS(name) (strcmp(words[0], name) == 0)
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int32_t status_ = (call);                                                                  \
        if (status_)                                                                               \
            return status_;                                                                        \
    } while (0)

enum { UNKNOWN_COMMAND = 1, ROOM = 1 << 20 };

static int64_t (*workload_run)(const char *, int64_t);
static papikit_options options = {.size = sizeof options};

/* Shared, so that a forked child can reply and a fork causes no copying. */
static struct {
    size_t length;
    char bytes[ROOM], scratch[ROOM];
} * output;

static struct named {
    const char *name;
    papikit_set set;
    papikit_result *result;
} names[64];

static struct named *named(const char *name) {
    struct named *slot = names;
    while (slot->name && strcmp(slot->name, name) != 0)
        slot++;
    slot->name = name;
    return slot;
}

static void say(const char *text) {
    output->bytes[output->length++] = '\t';
    for (; *text; text++) {
        if (strchr("\n\t\\", *text))
            output->bytes[output->length++] = '\\';
        output->bytes[output->length++] = (char)(*text == '\n' ? 'n' : *text == '\t' ? 't' : *text);
    }
}

#define SAY(...) (snprintf(output->scratch, ROOM, __VA_ARGS__), say(output->scratch))

static void say_count(int64_t count) {
    if (count == PAPIKIT_NOT_COUNTED)
        say("none");
    else
        SAY("%" PRId64, count);
}

static void say_real(double value, int decimals) {
    if (isnan(value))
        say("none");
    else
        SAY("%.*f", decimals, value);
}

static void say_origin(const papikit_value *value) {
    say(papikit_source_name(value->source));
    say(papikit_domain_name(value->domain));
    say(papikit_quality_name(value->quality));
}

static int64_t number(const char *word) {
    return strtoll(word, NULL, 10);
}

/* C has no collector, so it plays one. */
static int64_t work(char **words) {
    if (!IS("collect"))
        return workload_run(words[0], number(words[1]));
    papikit_gc_begin();
    int64_t calls = workload_run("spin", 1000 * number(words[1]));
    papikit_gc_end();
    return calls;
}

static void work_callback(void *words) {
    work(words);
}

static int32_t word_number(const char *(*name_of)(int32_t), const char *word) {
    int32_t found = 0;
    while (*name_of(found) && strcmp(name_of(found), word) != 0)
        found++;
    return found;
}

static int32_t general_command(char **words) {
    papikit_event_info event = {.size = sizeof event};
    papikit_machine_info machine = {.size = sizeof machine};
    if (IS("work")) {
        say_count(work(words + 1));
    } else if (IS("options")) {
        options.scope = word_number(papikit_scope_name, words[1]);
        options.domain = word_number(papikit_domain_name, words[2]);
        options.flags = (strstr(words[3], "skip") ? PAPIKIT_SKIP_UNAVAILABLE : 0) |
                        (strstr(words[3], "multiplex") ? PAPIKIT_MULTIPLEX : 0) |
                        (strstr(words[3], "gc") ? PAPIKIT_SPLIT_GC : 0) |
                        (strstr(words[3], "descendants") ? PAPIKIT_DESCENDANTS : 0);
    } else if (IS("events")) {
        for (uint64_t i = 0; papikit_event_at(i); i++)
            SAY("%s=%d", papikit_event_name(papikit_event_at(i)), papikit_event_at(i));
    } else if (IS("statuses")) {
        for (int32_t status = 0; status > -2000; status--)
            if (strcmp(papikit_status_name(status), "UNKNOWN") != 0)
                SAY("%s=%d", papikit_status_name(status), status);
    } else if (IS("describe")) {
        TRY(papikit_event_describe(words[1], &options, &event));
        say(event.name);
        say(papikit_status_name(event.status));
    } else if (IS("machine")) {
        TRY(papikit_machine_describe(&machine));
        say_count(machine.hardware_counters);
        say_count(machine.cpus);
    } else if (IS("timers")) {
        int64_t real = papikit_real_ns(), cpu = papikit_thread_cpu_ns();
        work(words + 1);
        cpu = papikit_thread_cpu_ns() - cpu;
        say_count(papikit_real_ns() - real);
        say_count(cpu);
    } else if (IS("regions-configure")) {
        return papikit_regions_configure(words[1], &options);
    } else if (IS("region-begin") || IS("region-end")) {
        (IS("region-end") ? papikit_region_end : papikit_region_begin)(words[1]);
    } else if (IS("region")) {
        papikit_region_begin(words[1]);
        work(words + 2);
        papikit_region_end(words[1]);
    } else {
        return UNKNOWN_COMMAND;
    }
    return PAPIKIT_OK;
}

static int32_t transfer(char **words, papikit_set set) {
    uint64_t length = (uint64_t)number(words[3]);
    int64_t ints[8] = {7, 7, 7, 7, 7, 7, 7, 7};
    double floats[8] = {7, 7, 7, 7, 7, 7, 7, 7};
    bool real = strcmp(words[2], "f64") == 0;
    TRY(real ? (IS("read") ? papikit_set_read_f64 : papikit_set_accum_f64)(set, floats, length)
             : (IS("read") ? papikit_set_read : papikit_set_accum)(set, ints, length));
    for (uint64_t i = 0; i < length && i < 8; i++)
        real ? say_real(floats[i], 0) : say_count(ints[i]);
    return PAPIKIT_OK;
}

static int32_t set_command(char **words, papikit_set *set) {
    papikit_value value = {.size = sizeof value};
    uint64_t size;
    if (IS("create"))
        return papikit_set_create(&options, set);
    if (IS("open"))
        return papikit_set_open(words[2], &options, set);
    if (IS("destroy"))
        return papikit_set_destroy(*set);
    if (IS("add"))
        return papikit_set_add(*set, papikit_event_find(words[2]));
    if (IS("add-named"))
        return papikit_set_add_named(*set, words[2]);
    if (IS("remove"))
        return papikit_set_remove_named(*set, words[2]);
    if (IS("clear"))
        return papikit_set_clear(*set);
    if (IS("start"))
        return papikit_set_start(*set);
    if (IS("reset"))
        return papikit_set_reset(*set);
    if (IS("read") || IS("accum"))
        return transfer(words, *set);
    if (IS("origin")) {
        TRY(papikit_set_value(*set, (uint64_t)number(words[2]), &value));
        say_origin(&value);
        return PAPIKIT_OK;
    }
    if (!IS("list") && !IS("stop"))
        return UNKNOWN_COMMAND;
    int64_t counts[16] = {0};
    TRY(IS("stop") ? papikit_set_stop(*set, counts, 16) : PAPIKIT_OK);
    TRY(papikit_set_size(*set, &size));
    for (uint64_t i = 0; i < size && i < 16; i++) {
        TRY(papikit_set_value(*set, i, &value));
        IS("list") ? say(value.event) : say_count(counts[i]);
    }
    return PAPIKIT_OK;
}

static int32_t measuring_command(char **words, papikit_result **result) {
    if (IS("scope")) {
        papikit_set set;
        TRY(papikit_set_open(words[2], &options, &set));
        TRY(papikit_set_start(set));
        work(words + 3);
        TRY(papikit_set_stop(set, NULL, 0));
        TRY(papikit_set_result(set, result));
        return papikit_set_destroy(set);
    }
    if (IS("profile") || IS("sample")) {
        papikit_sampling sampling = {.size = sizeof sampling, .runs = 1};
        sampling.warmup = (uint64_t)number(words[3]);
        if (IS("profile") && !sampling.warmup)
            return papikit_profile(work_callback, words + 4, words[2], &options, result);
        if (IS("sample")) {
            sampling.runs = (uint64_t)number(words[4]);
            sampling.budget_ns = 1000000 * number(words[5]);
        }
        return papikit_sample(work_callback, words + (IS("sample") ? 6 : 4), words[2], &options,
                              &sampling, result);
    }
    if (IS("settled")) {
        papikit_sampling sampling = {
            .size = sizeof sampling, .runs = (uint64_t)number(words[3]), .flags = PAPIKIT_SETTLE};
        return papikit_sample(work_callback, words + 4, words[2], &options, &sampling, result);
    }
    if (IS("merge")) {
        const papikit_result *parts[] = {named(words[3])->result, named(words[4])->result};
        int32_t how = strcmp(words[2], "sum") == 0     ? PAPIKIT_MERGE_SUM
                      : strcmp(words[2], "ranks") == 0 ? PAPIKIT_MERGE_RANKS
                                                       : PAPIKIT_MERGE_RUNS;
        return papikit_result_merge(parts, 2, how, result);
    }
    if (IS("hotspots") || IS("process-hotspots")) {
        papikit_hotspots_options sampling = {.size = sizeof sampling, .period = number(words[3])};
        sampling.scope = IS("hotspots") ? PAPIKIT_SCOPE_DEFAULT : PAPIKIT_SCOPE_PROCESS;
        TRY(papikit_hotspots_start(words[2], &sampling));
        work(words + 4);
        return papikit_hotspots_stop(result);
    }
    if (IS("regions"))
        return papikit_regions_result((int32_t)number(words[2]), result);
    return IS("load") ? papikit_result_load(words[2], result) : UNKNOWN_COMMAND;
}

static int32_t descend(const papikit_result **result, char *path, papikit_result_info *info) {
    TRY(papikit_result_describe(*result, info));
    for (const char *name; *path && (name = strsep(&path, "/"));) {
        const papikit_result *parent = *result;
        for (uint64_t i = 0; i == 0 || strcmp(info->name, name) != 0; i++) {
            TRY(papikit_result_region(parent, i, result));
            TRY(papikit_result_describe(*result, info));
        }
        if (!path)
            break;
    }
    return PAPIKIT_OK;
}

static int32_t compare(char **words, const papikit_result *before) {
    papikit_compare_options limits = {.size = sizeof limits, .fail_over = words[3]};
    papikit_comparison *comparison;
    uint64_t changes, failures;
    TRY(papikit_compare(before, named(words[2])->result, &limits, &comparison));
    TRY(papikit_comparison_size(comparison, &changes, &failures));
    say_count((int64_t)failures);
    for (uint64_t i = 0; i < changes; i++) {
        papikit_change change = {.size = sizeof change};
        TRY(papikit_comparison_change(comparison, i, &change));
        say_real(change.percent, 1);
    }
    papikit_comparison_free(comparison);
    return PAPIKIT_OK;
}

static int32_t gate(char **words, const papikit_result *before) {
    papikit_compare_options limits = {.size = sizeof limits,
                                      .fail_over = words[3],
                                      .flags = *words[4] ? PAPIKIT_COMPARE_WITHOUT_GC : 0};
    papikit_comparison *comparison;
    papikit_comparison_info info = {.size = sizeof info};
    papikit_change first = {.size = sizeof first};
    TRY(papikit_compare(before, named(words[2])->result, &limits, &comparison));
    TRY(papikit_comparison_describe(comparison, &info));
    TRY(papikit_comparison_change(comparison, 0, &first));
    say_count((int64_t)info.failures);
    say_count((int64_t)info.inconclusive);
    say_real(first.percent, 1);
    char *end = stpcpy(output->scratch, "");
    for (uint64_t i = 0; i < info.notes; i++) {
        const char *note;
        TRY(papikit_comparison_note(comparison, i, &note));
        end = stpcpy(stpcpy(end, i ? "\n" : ""), note);
    }
    say(output->scratch);
    papikit_comparison_free(comparison);
    return PAPIKIT_OK;
}

static int32_t comparison_text(const papikit_result *before, const papikit_result *after) {
    papikit_comparison *comparison;
    TRY(papikit_compare(before, after, NULL, &comparison));
    TRY(papikit_comparison_format(comparison, PAPIKIT_FORMAT_TEXT, 0, output->scratch, ROOM, NULL));
    say(output->scratch);
    papikit_comparison_free(comparison);
    return PAPIKIT_OK;
}

static int32_t describe_line(const papikit_result *result, uint64_t index) {
    papikit_line line = {.size = sizeof line};
    TRY(papikit_result_line(result, index, &line));
    say(line.file);
    say_count(line.line);
    say(line.function);
    say(line.event);
    say_count(line.count);
    return PAPIKIT_OK;
}

static int32_t describe_function(const papikit_result *result, uint64_t index) {
    papikit_function function = {.size = sizeof function};
    TRY(papikit_result_function(result, index, &function));
    say(function.name);
    say(function.module);
    say(function.file);
    say_count(function.line < 0 ? PAPIKIT_NOT_COUNTED : function.line);
    say_count(function.calls < 0 ? PAPIKIT_NOT_COUNTED : function.calls);
    say_count(function.self_count);
    say_count(function.count);
    say(function.event);
    say(papikit_quality_name(function.quality));
    return PAPIKIT_OK;
}

static int32_t statistics(const papikit_result *result, const char *event) {
    static int64_t counts[1 << 14];
    papikit_statistics summary = {.size = sizeof summary};
    uint64_t index;
    TRY(papikit_result_find(result, event, &index));
    TRY(papikit_result_statistics(result, index, &summary));
    TRY(papikit_result_samples(result, index, counts, sizeof counts / sizeof *counts));
    say_count((int64_t)summary.runs);
    say_count(summary.min);
    say_real(summary.median, 0);
    say_count(summary.max);
    for (uint64_t i = 0; i < summary.runs; i++)
        say_count(counts[i]);
    return PAPIKIT_OK;
}

static int32_t describe_interval(const papikit_result *result, uint64_t index, const char *event) {
    const papikit_result *interval;
    papikit_result_info info = {.size = sizeof info};
    papikit_value value = {.size = sizeof value};
    TRY(papikit_result_interval(result, index, &interval));
    TRY(papikit_result_describe(interval, &info));
    TRY(papikit_result_find(interval, event, &index));
    TRY(papikit_result_value(interval, index, &value));
    say_count(info.end_ns);
    say_count(value.count);
    return PAPIKIT_OK;
}

static int32_t describe_note(const papikit_result *result, uint64_t index) {
    const char *text;
    TRY(papikit_result_note_kind(result, index, &text));
    say(text);
    TRY(papikit_result_note(result, index, &text));
    say(text);
    for (uint64_t position = 0;; position++) {
        int64_t figure;
        TRY(papikit_result_note_figure_name(result, index, position, &text));
        if (!*text)
            return PAPIKIT_OK;
        TRY(papikit_result_note_figure(result, index, text, &figure));
        SAY("%s=%" PRId64, text, figure);
    }
}

static int32_t list_rows(const papikit_result *result) {
    papikit_rows *rows;
    uint64_t count;
    TRY(papikit_result_rows(result, &rows, &count));
    for (uint64_t i = 0; i < count; i++) {
        papikit_row row = {.size = sizeof row};
        TRY(papikit_rows_next(rows, &row));
        say_count(row.rank);
        say_count(row.tid);
        say(row.region);
        say_count(row.calls);
        say(row.event);
        say_count(row.value);
        say_count(row.self);
        say(papikit_quality_name(row.quality));
    }
    papikit_rows_free(rows);
    return PAPIKIT_OK;
}

static int32_t list_command(char **words, const papikit_result *result,
                            const papikit_result_info *info) {
    if (IS("metric")) {
        papikit_metric metric = {.size = sizeof metric};
        for (uint64_t i = 0; i < info->metrics && strcmp(metric.name, words[2]) != 0; i++)
            TRY(papikit_result_metric(result, i, &metric));
        say_real(strcmp(metric.name, words[2]) == 0 ? metric.value : NAN, 3);
    } else if (IS("intervals")) {
        for (uint64_t i = 0; i < info->intervals; i++)
            TRY(describe_interval(result, i, words[2]));
    } else if (IS("hotspot")) {
        papikit_hotspot hotspot = {.size = sizeof hotspot};
        TRY(papikit_result_hotspot(result, (uint64_t)number(words[2]), &hotspot));
        say(hotspot.function);
        say_real(100 * hotspot.share, 0);
    } else if (IS("line")) {
        return describe_line(result, (uint64_t)number(words[2]));
    } else if (IS("function")) {
        return describe_function(result, (uint64_t)number(words[2]));
    } else if (IS("complete")) {
        say_count(info->complete);
        for (uint64_t i = 0; i < info->gaps; i++) {
            papikit_gap gap = {.size = sizeof gap};
            TRY(papikit_result_gap(result, i, &gap));
            say(gap.what);
            say(gap.where);
            say_count(gap.count);
        }
    } else if (IS("environment")) {
        papikit_setting setting = {.size = sizeof setting, .name = ""};
        for (uint64_t i = 0; i < info->environment && strcmp(setting.name, words[2]) != 0; i++)
            TRY(papikit_result_environment(result, i, &setting));
        say(strcmp(setting.name, words[2]) == 0 ? setting.value : "none");
    } else if (IS("notes")) {
        char *end = stpcpy(output->scratch, "");
        for (uint64_t i = 0; i < info->notes; i++) {
            const char *note;
            TRY(papikit_result_note(result, i, &note));
            end = stpcpy(stpcpy(end, i ? "\n" : ""), note);
        }
        say(output->scratch);
    } else {
        return UNKNOWN_COMMAND;
    }
    return PAPIKIT_OK;
}

static int32_t result_command(char **words, const papikit_result *result) {
    papikit_result_info info = {.size = sizeof info};
    if (!result)
        return UNKNOWN_COMMAND;
    TRY(descend(&result, IS("value") || IS("calls") ? words[2] : "", &info));
    if (IS("value")) {
        papikit_value value = {.size = sizeof value};
        uint64_t index;
        TRY(papikit_result_find(result, words[3], &index));
        TRY(papikit_result_value(result, index, &value));
        say_count(value.count);
        say_count(value.self);
        say_count(value.gc);
        say_origin(&value);
    } else if (IS("calls")) {
        say_count(info.calls);
        say_count(info.discarded);
    } else if (IS("shape")) {
        say(papikit_scope_name(info.scope));
        say_count((int64_t)info.values);
        say_count((int64_t)info.regions);
        say_count((int64_t)info.threads);
    } else if (IS("format")) {
        int32_t format = *words[2] == 'j'   ? PAPIKIT_FORMAT_JSON
                         : *words[2] == 'c' ? PAPIKIT_FORMAT_CSV
                                            : PAPIKIT_FORMAT_TEXT;
        TRY(papikit_result_format(result, format, 0, output->scratch, ROOM, NULL));
        say(output->scratch);
    } else if (IS("statistics")) {
        return statistics(result, words[2]);
    } else if (IS("note")) {
        return describe_note(result, (uint64_t)number(words[2]));
    } else if (IS("rows")) {
        return list_rows(result);
    } else if (IS("save")) {
        return papikit_result_save(result, PAPIKIT_FORMAT_JSON, words[2]);
    } else if (IS("compare-text")) {
        return comparison_text(result, named(words[2])->result);
    } else if (IS("compare") || IS("gate")) {
        return (IS("gate") ? gate : compare)(words, result);
    } else {
        return list_command(words, result, &info);
    }
    return PAPIKIT_OK;
}

static void answer(char **words);

static void *answer_each(void *commands) {
    for (char **words = commands, **end = words; *end; words = end) {
        while (*end && strcmp(*end, ";;") != 0)
            end++;
        bool more = *end;
        *end = NULL;
        answer(words);
        if (more)
            say(";;");
        end += more;
    }
    return NULL;
}

static void answer_elsewhere(char **words) {
    pthread_t thread;
    int status = 0;
    if (IS("thread")) {
        status =
            pthread_create(&thread, NULL, answer_each, words + 1) || pthread_join(thread, NULL);
    } else if (fork() == 0) {
        answer_each(words + 1);
        _exit(0);
    } else {
        wait(&status);
    }
    if (status)
        exit(3);
}

static void answer(char **words) {
    if (IS("thread") || IS("fork")) {
        answer_elsewhere(words);
        return;
    }
    size_t start = output->length;
    say("ok");
    int32_t status = general_command(words);
    struct named *subject = status == UNKNOWN_COMMAND && words[1] ? named(words[1]) : NULL;
    if (subject)
        status = set_command(words, &subject->set);
    if (subject && status == UNKNOWN_COMMAND)
        status = measuring_command(words, &subject->result);
    if (subject && status == UNKNOWN_COMMAND)
        status = result_command(words, subject->result);
    if (status == UNKNOWN_COMMAND) {
        fprintf(stderr, "unknown command %s\n", words[0]);
        exit(2);
    }
    if (status) {
        output->length = start;
        say("error");
        say(papikit_status_name(status));
        say(papikit_error_message());
    }
}

static char *unescape(char *word) {
    char *out = word;
    for (const char *at = word; *at; at++, out++) {
        bool escaped = *at == '\\' && at[1];
        at += escaped;
        *out = (char)(escaped && *at == 'n' ? '\n' : escaped && *at == 't' ? '\t' : *at);
    }
    *out = '\0';
    return word;
}

int main(int argc, char **argv) {
    static char input[ROOM];
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    output = mmap(NULL, sizeof *output, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!library || output == MAP_FAILED || !fread(input, 1, ROOM - 1, stdin))
        return 2;
    *(void **)&workload_run = dlsym(library, "workload_run");
    /* Where it is allowed, this maps all the code too. */
    mlockall(MCL_CURRENT);
    memset(output, 0, sizeof *output);
    memset(names, 0, sizeof names);
    for (char *rest = input, *line; (line = strsep(&rest, "\n")) && *line;) {
        char *words[128] = {unescape(strsep(&line, "\t"))};
        for (size_t i = 1; line && i < 127; i++)
            words[i] = unescape(strsep(&line, "\t"));
        output->length = 0;
        answer(words);
        output->bytes[output->length] = '\n';
        if (write(STDOUT_FILENO, output->bytes + 1, output->length) < 0)
            return 2;
    }
    return 0;
}
/* NOLINTEND(clang-analyzer-core.*Null*) */
