/* A measurement in one line, for a test runner's list of them. */
#include "../../format/format.h"
#include "../../result/statistics.h"
#include "baseline.h"

static const char *basis_of(const papikit_comparison *comparison, const papikit_change *change) {
    if (comparison->without_gc && isnan(change->gc_before))
        return " with the collector";
    return change->gc_before > 0 || change->gc_after > 0 ? " without the collector" : "";
}

static void add_growth(pk_text *line, const papikit_comparison *comparison, const char *event) {
    const papikit_change *change = pk_total_change(comparison, event);
    if (change && !isnan(change->percent))
        pk_text_printf(line, " (%s%s%s)", pk_signed_percent(change->percent).text,
                       basis_of(comparison, change), change->inconclusive ? ", inconclusive" : "");
}

/* The mean is what is judged, and it has the work that few runs do. */
static void use_means(pk_arena *arena, pk_value *value) {
    pk_value collector = *value;
    collector.samples = value->gc_samples;
    value->count = llround(pk_value_statistics(value, &arena->failed).mean);
    if (collector.samples.count)
        value->gc = llround(pk_value_statistics(&collector, &arena->failed).mean);
}

const char *pk_one_line_of(pk_arena *arena, const pk_node *measured,
                           const papikit_comparison *comparison) {
    pk_text line = {0};
    PK_EACH_VALUE (value, measured) {
        if (value.quality && (comparison || pk_facts_of(measured)->calls_per_run > 1))
            use_means(arena, &value);
        pk_text_printf(&line, "%s%s %s%s", value_index ? ", " : "", value.event,
                       value.quality == PAPIKIT_QUALITY_ESTIMATED ? "~" : "",
                       pk_steps_text(&value, value.count).text);
        if (comparison)
            add_growth(&line, comparison, value.event);
        else if (value.gc > 0)
            pk_text_printf(&line, " (%s in the collector)", pk_steps_text(&value, value.gc).text);
    }
    return pk_intern_text(arena, &line);
}
