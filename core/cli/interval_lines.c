/* An interval on the console, as it ends. Later lines are unknown, so the columns are fixed. */
#include "../format/format.h"
#include "../result/statistics.h"
#include "cli.h"

#include <stdlib.h>

enum { TIME_WIDTH = 11, LEAST_WIDTH = 14 };

static int width_for(const pk_value *value) {
    int length = (int)strlen(value->event);
    return length < LEAST_WIDTH ? LEAST_WIDTH : length;
}

static void add_heading(char **lines, const char *label, const pk_node *interval) {
    append(lines, "%s%*s", label, TIME_WIDTH, "seconds");
    PK_EACH_VALUE (value, interval)
        append(lines, "  %*s", width_for(&value), value.event);
    append(lines, "\n");
}

static void add_counts(char **lines, const pk_node *interval) {
    append(lines, "%*s", TIME_WIDTH, pk_fixed((double)pk_facts_of(interval)->end_ns / 1e9, 3).text);
    PK_EACH_VALUE (value, interval) {
        char *count = text_of("%s%s", value.quality == PAPIKIT_QUALITY_ESTIMATED ? "~" : "",
                              pk_steps_text(&value, value.count).text);
        append(lines, "  %*s", width_for(&value), count);
        free(count);
    }
}

/* A plain rate would only repeat the count. */
static void add_metrics(char **lines, const pk_node *interval) {
    PK_EACH_VALUE (value, interval) {
        papikit_metric metrics[PK_METRICS_AN_EVENT];
        if (pk_event_metrics(interval, &value, metrics) && !pk_is_plain_rate(metrics))
            append(lines, "  # %s%s%s", pk_rounded(metrics->value).text,
                   *metrics->unit == '%' ? "" : " ", metrics->unit);
    }
}

void print_interval(const session *run, const pk_node *interval) {
    const run_options *options = run->options;
    if (options->silent || options->csv_output)
        return;
    if (options->terse) {
        print_result(stderr, interval, PAPIKIT_FORMAT_TERSE, 0);
        return;
    }
    char *label = pk_has_other_ranks(&run->job) ? text_of("rank %ld:", run->job.rank) : NULL;
    char *lines = NULL;
    if (pk_facts_of(interval)->end_ns == interval->elapsed_ns)
        add_heading(&lines, pk_or_empty(label), interval);
    append(&lines, "%s", pk_or_empty(label));
    add_counts(&lines, interval);
    if (!options->no_derived)
        add_metrics(&lines, interval);
    fprintf(stderr, "%s\n", lines);
    free(lines);
    free(label);
}
