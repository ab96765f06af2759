/* The commands that run no program: list, doctor and report. */
#include "commands.h"
#include "../../format/source.h"
#include "../../source/source.h"

#include <unistd.h>

enum { ALL = 256, JSON, CSV, HTML, FOLDED, CALLGRIND, LINES, VERIFY, SIMULATE };

int next_flag(int count, char **words, const char *letters, const struct option *flags, int least,
              int most) {
    char problem[PROBLEM_SIZE];
    int flag = next_exact_flag(count, words, letters, flags, problem);
    if (flag == '?')
        die("%s", problem);
    if (flag == 'h' || (flag == -1 && (count - optind < least || count - optind > most))) {
        print_help(flag == 'h' ? stdout : stderr, words[0]);
        exit(flag == 'h' ? 0 : EXIT_BAD_INPUT);
    }
    return flag == -1 ? 0 : flag;
}

static bool is_under_simulator(void) {
    return pk_is_simulated(&(pk_target){0});
}

/* Runs this very command under the simulator, so that what it shows was tried there. */
static int run_simulated(char **words) {
    char *first[] = {"stat", "-w", "--simulate", "-e", "TOT_INS", "--", text_of("%s", own_path())};
    size_t count = count_words(words);
    char **all = allocated(calloc(COUNT(first) + count + 1, sizeof *all));
    memcpy(mempcpy(all, first, sizeof first), words, count * sizeof *all);
    unsetenv("PAPIEX_DEFAULT_ARGS");
    int status = stat_command(all, false);
    free(all);
    return status;
}

int list_command(int count, char **words) {
    static const struct option flags[] = {{"all", no_argument, NULL, ALL},
                                          {"json", no_argument, NULL, JSON},
                                          {"simulate", no_argument, NULL, SIMULATE},
                                          END_OF_FLAGS};
    bool all = false, json = false, simulates = false;
    for (int flag; (flag = next_flag(count, words, ":h", flags, 0, 1));)
        *(flag == ALL ? &all : flag == JSON ? &json : &simulates) = true;
    if (simulates && !is_under_simulator())
        return run_simulated(words);
    return list_events(words[optind], all, json);
}

int doctor_command(int count, char **words) {
    static const struct option flags[] = {{"json", no_argument, NULL, JSON},
                                          {"verify", no_argument, NULL, VERIFY},
                                          {"simulate", no_argument, NULL, SIMULATE},
                                          END_OF_FLAGS};
    bool json = false, verifies = false, simulates = false;
    for (int flag; (flag = next_flag(count, words, ":h", flags, 0, 0));)
        *(flag == JSON ? &json : flag == VERIFY ? &verifies : &simulates) = true;
    if (simulates && !is_under_simulator())
        return run_simulated(words);
    if (verifies)
        return verify_counts(json);
    int32_t format = json ? PAPIKIT_FORMAT_JSON : PAPIKIT_FORMAT_TEXT;
    char *text = NULL;
    FETCH_TEXT(text, papikit_doctor, format)
    fputs(text, stdout);
    free(text);
    return 0;
}

int report_command(int count, char **words) {
    static const struct option flags[] = {{"json", required_argument, NULL, JSON},
                                          {"csv", required_argument, NULL, CSV},
                                          {"html", required_argument, NULL, HTML},
                                          {"folded", required_argument, NULL, FOLDED},
                                          {"callgrind", required_argument, NULL, CALLGRIND},
                                          {"lines", no_argument, NULL, LINES},
                                          END_OF_FLAGS};
    static const int32_t formats[] = {PAPIKIT_FORMAT_JSON, PAPIKIT_FORMAT_CSV, PAPIKIT_FORMAT_HTML,
                                      PAPIKIT_FORMAT_FOLDED};
    const char *outputs[COUNT(formats)] = {0};
    const char *callgrind = NULL;
    bool shown = true, shows_lines = false;
    for (int flag; (flag = next_flag(count, words, ":h", flags, 1, 1)); shown = false) {
        if (flag == LINES)
            shows_lines = true;
        else
            *(flag == CALLGRIND ? &callgrind : &outputs[flag - JSON]) = optarg;
    }
    papikit_result *result;
    must(papikit_result_load(words[optind], &result));
    for (size_t i = 0; i < COUNT(formats); i++) {
        if (outputs[i])
            must(papikit_result_save(result, formats[i], output_path(outputs[i])));
    }
    if (callgrind)
        must(pk_render_to_file(pk_render_callgrind, result, 0, 0, output_path(callgrind)));
    if (shows_lines)
        must(pk_render_to_file(pk_render_hottest_source, result, PAPIKIT_FORMAT_TEXT,
                               papikit_style_for(STDOUT_FILENO), output_path("-")));
    if (shown)
        print_result(stdout, result, PAPIKIT_FORMAT_TEXT, papikit_style_for(STDOUT_FILENO));
    papikit_result_free(result);
    return 0;
}
