/* `papikit compare`. */
#include "../../gate/baseline/baseline.h"
#include "commands.h"

#include <strings.h>
#include <unistd.h>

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
    char *new_path = only_baseline_in(paths[PK_NEW]);
    must(pk_load_new_side(new_path, &after));
    free(new_path);
    must(papikit_compare(before, after, options, &comparison));
    papikit_result_free(before);
    papikit_result_free(after);
    return comparison;
}

int run_gate(char *const *paths, gate_options options) {
    must(pk_read_switch(PK_INCONCLUSIVE_VARIABLE, &options.allows_inconclusive));
    papikit_comparison *comparison = compare_baseline_folders(paths, &options);
    if (!comparison && options.accepted_count)
        die("--accept names a baseline, so it needs two folders of them");
    if (!comparison)
        comparison = compare_results(paths, &options.comparing);
    if (options.page)
        must(papikit_comparison_save(comparison, PAPIKIT_FORMAT_HTML, options.page));
    char *text = NULL;
    FETCH_TEXT(text, papikit_comparison_format, comparison, options.format,
               papikit_style_for(STDOUT_FILENO))
    fputs(text, stdout);
    free(text);
    pk_gate_verdict verdict = pk_verdict_of(comparison);
    papikit_comparison_free(comparison);
    return verdict == PK_INCONCLUSIVE && options.allows_inconclusive ? 0 : (int)verdict;
}

gate_options new_gate_options(int word_count) {
    return (gate_options){.comparing.size = sizeof(papikit_compare_options),
                          .accepted = allocated(calloc((size_t)word_count, sizeof(char *)))};
}

void take_gate_flag(int flag, gate_options *options) {
    static char *limits;
    /* An unset shell variable must not turn the gate off. */
    if (flag == GATE_FAIL_OVER && !strchr(optarg, '='))
        die("--fail-over takes EVENT=PERCENT, such as TOT_INS=2, not \"%s\"", optarg);
    if (flag == GATE_FAIL_OVER)
        append(&limits, "%s,", optarg);
    else if (flag == GATE_CONFIDENCE)
        options->comparing.confidence = confidence_of(optarg);
    else if (flag == GATE_HTML)
        options->page = output_path(optarg);
    else if (flag == GATE_WITHOUT_GC)
        options->comparing.flags |= PAPIKIT_COMPARE_WITHOUT_GC;
    else if (flag == GATE_INCONCLUSIVE)
        options->allows_inconclusive = true;
    else if (flag == GATE_ACCEPT)
        options->accepted[options->accepted_count++] = optarg;
    else if (flag == GATE_FORMAT)
        options->format = format_called(optarg);
    else
        options->format = flag == GATE_JSON ? PAPIKIT_FORMAT_JSON : PAPIKIT_FORMAT_MARKDOWN;
    options->comparing.fail_over = limits;
}

int compare_command(int count, char **words) {
    static const struct option flags[] = {GATE_FLAGS, END_OF_FLAGS};
    gate_options options = new_gate_options(count);
    for (int flag; (flag = next_flag(count, words, ":h", flags, 2, 2));)
        take_gate_flag(flag, &options);
    int status = run_gate(words + optind, options);
    free(options.accepted);
    return status;
}
