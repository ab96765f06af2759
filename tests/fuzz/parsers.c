/* libFuzzer's entry to the parsers. FUZZ_TARGET chooses one. */
#include "../../core/cli/commands/commands.h"
#include "../../core/cli/simulate/simulate.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void require(bool condition) {
    if (!condition)
        abort();
}

static void event_list(char *text, size_t size) {
    papikit_set set;
    const papikit_options options = {.size = sizeof options, .flags = PAPIKIT_SKIP_UNAVAILABLE};
    int32_t status = papikit_set_open(text, &options, &set);
    require(status ? *papikit_error_message() : set != 0);
    if (!status) {
        uint64_t index;
        papikit_value value = {.size = sizeof value};
        papikit_set_find(set, text + size / 2, &index);
        require(!papikit_set_value(set, 0, &value) && !papikit_set_find(set, value.event, &index));
        papikit_set_destroy(set);
    }
}

static void arguments(char *text, size_t size) {
    char *words[64] = {"papiex"};
    for (size_t count = 1; text && count + 1 < COUNT(words); count++)
        words[count] = strsep(&text, "\n");
    run_options options;
    bool parsed = parse_run_options(words, size % 2, &options);
    require(parsed ? options.command > words && options.repeat > 0 : *options.problem);
    free(options.events);
}

/* A word comes out as it was, or with a mask in it. */
static void command_line(char *text, size_t size) {
    (void)size;
    const char *words[64];
    size_t count = 0;
    while (text && count < COUNT(words))
        words[count++] = strsep(&text, "\n");
    pk_arena arena = {0};
    pk_list masked = pk_masked_command(&arena, words, count);
    require(masked.count == count);
    for (size_t i = 0; i < count; i++) {
        const char *word = PK_AT(const char *, masked, i);
        require(word == pk_intern(&arena, words[i]) || strstr(word, "***"));
    }
    pk_arena_free(&arena);
}

/* Whatever loads must print, merge and compare, and load again once it is saved. */
static void check_reloads(const papikit_result *result) {
    static char text[1 << 20];
    uint64_t length;
    papikit_result *again;
    for (int32_t format = PAPIKIT_FORMAT_FOLDED; format >= PAPIKIT_FORMAT_TEXT; format--) {
        if (papikit_result_format(result, format, 0, text, sizeof text, &length) ||
            format != PAPIKIT_FORMAT_JSON)
            continue;
        require(papikit_result_parse(text, length, &again) == PAPIKIT_OK);
        papikit_result_free(again);
    }
}

static void check_compares(const papikit_result *before, const papikit_result *after) {
    papikit_comparison *comparison;
    if (papikit_compare(before, after, NULL, &comparison))
        return;
    for (int32_t format = PAPIKIT_FORMAT_TEXT; format <= PAPIKIT_FORMAT_MARKDOWN; format++)
        papikit_comparison_format(comparison, format, 0, NULL, 0, NULL);
    papikit_comparison_free(comparison);
}

static void result_file(char *text, size_t size) {
    papikit_result *result, *merged;
    if (papikit_result_parse(text, size, &result))
        return;
    check_reloads(result);
    for (int32_t how = PAPIKIT_MERGE_SUM; how <= PAPIKIT_MERGE_RUNS; how++) {
        if (!papikit_result_merge((const papikit_result *[]){result, result},
                                  how == PAPIKIT_MERGE_RANKS ? 1 : 2, how, &merged))
            check_reloads(merged);
        papikit_result_free(merged);
    }
    check_compares(result, result);
    /* Each input is also set against the last that loaded, so that something has changed. */
    static papikit_result *previous;
    if (previous)
        check_compares(previous, result);
    papikit_result_free(previous);
    previous = result;
}

/* The build accepts any checksum, as a writer that means harm could forge them. */
static void journal(char *text, size_t size) {
    int file = memfd_create("journal", 0);
    require(write(file, text, size) == (ssize_t)size);
    char *path = text_of("/proc/self/fd/%d", file);
    papikit_result *result, *merged;
    if (papikit_result_load(path, &result) == PAPIKIT_OK) {
        check_reloads(result);
        papikit_result_merge((const papikit_result *[]){result, result}, 2, PAPIKIT_MERGE_SUM,
                             &merged);
        papikit_result_free(merged);
        papikit_result_free(result);
    }
    free(path);
    close(file);
}

/* Valgrind's log, a zero byte, and the table of counts, both of which a program can write to. */
static void simulation(char *text, size_t size) {
    enum { RECORDS = 8, TABLE_BYTES = sizeof(sim_table) + RECORDS * sizeof(sim_thread) };
    pk_simulation run = {allocated(calloc(TABLE_BYTES, 1)), .capacity = RECORDS};
    size_t left = size - strnlen(text, size ? size - 1 : 0) - (size > 0);
    memcpy(run.table, text + size - left, left < TABLE_BYTES ? left : TABLE_BYTES);
    pk_supervise_simulation(run);
    papikit_set set;
    papikit_result *result = NULL;
    const papikit_options options = {.size = sizeof options, .scope = PAPIKIT_SCOPE_COMMAND};
    require(!papikit_set_open("TOT_INS,BR_NTK", &options, &set) && !papikit_set_start(set));
    require(!papikit_set_stop(set, NULL, 0) && !papikit_set_result(set, &result));
    report_simulated_threads(result, run);
    report_simulation_gaps(result, run, text);
    require(pk_finish_result(result, &result) == PAPIKIT_OK);
    check_reloads(result);
    papikit_result_free(result);
    papikit_set_destroy(set);
    free(run.table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct {
        const char *name;
        void (*parse)(char *text, size_t size);
    } targets[] = {{"events", event_list},    {"simulation", simulation}, {"arguments", arguments},
                   {"command", command_line}, {"journal", journal},       {"results", result_file}};
    const char *chosen = getenv("FUZZ_TARGET");
    char *text = memcpy(allocated(calloc(size + 1, 1)), data, size);
    for (size_t i = 0; chosen && i < COUNT(targets); i++)
        if (strcmp(chosen, targets[i].name) == 0)
            targets[i].parse(text, size);
    free(text);
    return 0;
}
