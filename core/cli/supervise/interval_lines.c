/* An interval on the console, as it ends. Later lines are unknown, so the columns are fixed. */
#include "../../format/format.h"
#include "../../result/notes.h"
#include "../../result/statistics.h"
#include "supervise.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { TIME_WIDTH = 11, LEAST_WIDTH = 14 };

/* The console may stop taking text, and the run must not wait for it. So lines go into a pipe, and
 * a thread takes them on from there. */
static struct {
    bool is_open;
    int ends[2];
    pthread_t thread;
    size_t dropped;
} backlog;

static void *copy_backlog(void *unused) {
    FILE *lines = allocated(fdopen(backlog.ends[0], "r"));
    for (char line[4096]; fgets(line, sizeof line, lines);)
        fputs(line, stderr);
    fclose(lines);
    return unused;
}

static void print_without_waiting(const char *lines) {
    if (!backlog.is_open && pipe2(backlog.ends, O_CLOEXEC) == 0) {
        fcntl(backlog.ends[1], F_SETFL, O_NONBLOCK);
        backlog.is_open = pthread_create(&backlog.thread, NULL, copy_backlog, NULL) == 0;
    }
    size_t length = strlen(lines);
    backlog.dropped += !backlog.is_open || write(backlog.ends[1], lines, length) != (ssize_t)length;
}

void finish_printing_intervals(pk_node *whole) {
    if (backlog.is_open) {
        close(backlog.ends[1]);
        pthread_join(backlog.thread, NULL);
    }
    if (backlog.dropped) {
        pk_add_note(whole, PK_NOTE_INTERVALS_UNPRINTED,
                    "the console was not taking text, so %zu intervals were not printed",
                    backlog.dropped);
        pk_set_note_figure(whole, "intervals", (int64_t)backlog.dropped);
    }
}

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
        if (pk_metrics_of_kinds(interval, &value, 0, metrics))
            append(lines, "  # %s%s%s", pk_rounded(metrics->value).text,
                   *metrics->unit == '%' ? "" : " ", metrics->unit);
    }
}

static void add_row(char **lines, const session *run, const pk_node *interval) {
    char *label = pk_has_other_ranks(&run->job) ? text_of("rank %ld:", run->job.rank) : NULL;
    if (pk_facts_of(interval)->end_ns == interval->elapsed_ns)
        add_heading(lines, pk_or_empty(label), interval);
    append(lines, "%s", pk_or_empty(label));
    add_counts(lines, interval);
    if (!run->options->no_derived)
        add_metrics(lines, interval);
    append(lines, "\n");
    free(label);
}

void print_interval(const session *run, const pk_node *interval) {
    if (run->options->silent || run->options->csv_output)
        return;
    char *lines = NULL;
    if (run->options->terse) {
        FETCH_TEXT(lines, papikit_result_format, interval, PAPIKIT_FORMAT_TERSE, 0)
    } else {
        add_row(&lines, run, interval);
    }
    print_without_waiting(lines);
    free(lines);
}
