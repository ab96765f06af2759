/* A result as CSV: a row for each event of each node, and for each hotspot. */
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A leading apostrophe keeps a spreadsheet from running the text as a formula. */
static void csv_text(pk_text *out, const char *text) {
    const char *start = text + strspn(text, " \t\r\n");
    bool formula = *start && strchr("=+-@", *start),
         quoted = formula || strpbrk(text, ",;\"\t\r\n");
    pk_text_add(out, formula ? "\"'" : quoted ? "\"" : "");
    for (; *text; text++)
        pk_text_append(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    pk_text_add(out, quoted ? "\"," : ",");
}

static void csv_count(pk_text *out, int64_t count) {
    if (count != PAPIKIT_NOT_COUNTED)
        pk_text_printf(out, "%" PRId64, count);
    pk_text_add(out, ",");
}

static void csv_real(pk_text *out, double value, int decimals) {
    pk_text_printf(out, "%s,", isnan(value) ? "" : pk_fixed(value, decimals).text);
}

static void csv_end_row(pk_text *out) {
    out->length -= out->length > 0;
    pk_text_add(out, "\n");
}

static void csv_place(pk_text *out, const json_t *owner, const char *path, const json_t *node) {
    csv_count(out, pk_integer(owner, "rank", PAPIKIT_NOT_COUNTED));
    csv_count(out, pk_integer(owner, "pid", PAPIKIT_NOT_COUNTED));
    csv_count(out, pk_integer(owner, "tid", PAPIKIT_NOT_COUNTED));
    csv_text(out, pk_get(owner, "tid") ? pk_string(owner, "name") : "");
    csv_text(out, path);
    csv_count(out, pk_integer(node, "calls", PAPIKIT_NOT_COUNTED));
    csv_count(out, pk_integer(node, "elapsed_ns", PAPIKIT_NOT_COUNTED));
}

static void csv_value(pk_text *out, const char *event, const json_t *entry) {
    papikit_value value = pk_entry_value(event, entry);
    bool ok = true;
    papikit_statistics runs = pk_entry_statistics(&ok, entry);
    out->failed |= !ok;
    csv_text(out, event);
    csv_count(out, value.count);
    csv_count(out, value.self);
    csv_count(out, value.gc);
    csv_text(out, papikit_source_name(value.source));
    csv_text(out, papikit_domain_name(value.domain));
    csv_text(out, papikit_quality_name(value.quality));
    csv_real(out, value.share, 4);
    csv_count(out, (int64_t)runs.runs);
    csv_count(out, runs.min);
    csv_count(out, runs.max);
    csv_real(out, runs.runs > 1 ? runs.mean : NAN, 3);
    csv_real(out, runs.stddev, 3);
    csv_text(out, value.reason);
}

static void csv_node(pk_text *out, const json_t *owner, const char *path, const json_t *node) {
    PK_EACH_EVENT (name, entry, node) {
        csv_place(out, owner, path, node);
        csv_value(out, name, entry);
        pk_text_add(out, ",,,");
        csv_end_row(out);
    }
    PK_EACH (region, node, "regions") {
        pk_text inner = {0};
        pk_text_printf(&inner, "%s%s%s", path, *path ? "/" : "", pk_string(region, "name"));
        out->failed |= inner.failed;
        if (!inner.failed)
            csv_node(out, owner, inner.bytes, region);
        free(inner.bytes);
    }
}

void pk_write_csv(pk_text *out, const json_t *node) {
    pk_text_add(out,
                "rank,pid,tid,thread,region,calls,elapsed_ns,event,value,self,gc,source,"
                "domain,quality,share,runs,min,max,mean,stddev,reason,function,module,samples\n");
    csv_node(out, node, pk_get(node, "calls") ? pk_string(node, "name") : "", node);
    PK_EACH (rank, node, "ranks")
        csv_node(out, rank, "", rank);
    PK_EACH (thread, node, "threads")
        csv_node(out, thread, "", thread);
    PK_EACH (spot, node, "hotspots") {
        pk_text_add(out, ",,,,,,,,,,,,,,,,,,,,,");
        csv_text(out, pk_string(spot, "function"));
        csv_text(out, pk_string(spot, "module"));
        csv_count(out, pk_integer(spot, "samples", 0));
        csv_end_row(out);
    }
}
