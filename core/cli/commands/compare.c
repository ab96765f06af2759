/* `papikit compare`. */
#include "../../gate/compare.h"
#include "commands.h"

#include <getopt.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { JSON = 256, HTML, MARKDOWN, FORMAT, FAIL_OVER, CONFIDENCE, WITHOUT_GC };

static int32_t format_called(const char *name) {
    if (strcasecmp(name, "markdown") == 0 || strcasecmp(name, "md") == 0)
        return PAPIKIT_FORMAT_MARKDOWN;
    if (strcasecmp(name, "json") != 0 && strcasecmp(name, "text") != 0)
        die("--format takes text, json or markdown, not \"%s\"", name);
    return strcasecmp(name, "json") == 0 ? PAPIKIT_FORMAT_JSON : PAPIKIT_FORMAT_TEXT;
}

static double confidence_of(const char *text) {
    char *end;
    double level = strtod(text, &end);
    level /= *end == '%' || level >= 50 ? 100 : 1;
    if (end[*end == '%'] || !(level > 0 && level < 1))
        die("--confidence takes a level such as 0.95, not \"%s\"", text);
    return level;
}

static papikit_comparison *compare_results(char *const *paths,
                                           const papikit_compare_options *options) {
    papikit_result *before, *after;
    papikit_comparison *comparison;
    must(papikit_result_load(paths[PK_OLD], &before));
    must(papikit_result_load(paths[PK_NEW], &after));
    must(papikit_compare(before, after, options, &comparison));
    papikit_result_free(before);
    papikit_result_free(after);
    return comparison;
}

int compare_command(int count, char **words) {
    static const struct option flags[] = {{"fail-over", required_argument, NULL, FAIL_OVER},
                                          {"confidence", required_argument, NULL, CONFIDENCE},
                                          {"without-gc", no_argument, NULL, WITHOUT_GC},
                                          {"format", required_argument, NULL, FORMAT},
                                          {"json", no_argument, NULL, JSON},
                                          {"markdown", no_argument, NULL, MARKDOWN},
                                          {"html", required_argument, NULL, HTML},
                                          END_OF_FLAGS};
    papikit_compare_options options = {.size = sizeof options};
    int32_t format = PAPIKIT_FORMAT_TEXT;
    char *limits = NULL, *text = NULL;
    const char *page = NULL;
    for (int flag; (flag = next_flag(count, words, flags, 2, 2));) {
        /* An unset shell variable must not turn the gate off. */
        if (flag == FAIL_OVER && !strchr(optarg, '='))
            die("--fail-over takes EVENT=PERCENT, such as TOT_INS=2, not \"%s\"", optarg);
        if (flag == FAIL_OVER)
            append(&limits, "%s,", optarg);
        else if (flag == CONFIDENCE)
            options.confidence = confidence_of(optarg);
        else if (flag == HTML)
            page = output_path(optarg);
        else if (flag == WITHOUT_GC)
            options.flags |= PAPIKIT_COMPARE_WITHOUT_GC;
        else if (flag == FORMAT)
            format = format_called(optarg);
        else
            format = flag == JSON ? PAPIKIT_FORMAT_JSON : PAPIKIT_FORMAT_MARKDOWN;
    }
    options.fail_over = limits;
    papikit_comparison *comparison = compare_baseline_folders(words + optind, &options);
    if (!comparison)
        comparison = compare_results(words + optind, &options);
    int status = comparison->refused ? EXIT_BAD_INPUT : comparison->failures > 0;
    if (page)
        must(papikit_comparison_save(comparison, PAPIKIT_FORMAT_HTML, page));
    FETCH_TEXT(text, papikit_comparison_format, comparison, format,
               papikit_style_for(STDOUT_FILENO))
    fputs(text, stdout);
    free(text);
    free(limits);
    papikit_comparison_free(comparison);
    return status;
}
