/* The comparison page's bars: each change from zero, with its interval and its limit. */
#include "report.h"

enum { CHANGES_DRAWN = 24 };

/* An absent number is NaN. */
typedef struct change_bar {
    const char *label, *kind;
    double change, low, high, limit;
    pk_digits figure;
} change_bar;

/* The numbers at the two ends of every bar's track. */
typedef struct bar_scale {
    double least, most;
} bar_scale;

static bar_scale scale_for(const change_bar *bars, size_t count) {
    bar_scale scale = {0, 0};
    for (const change_bar *bar = bars; bar < bars + count; bar++) {
        scale.least = fmin(scale.least, fmin(bar->change, bar->low));
        scale.most = fmax(scale.most, fmax(fmax(bar->change, bar->high), bar->limit));
    }
    double room = scale.most > scale.least ? (scale.most - scale.least) / 25 : 1;
    return (bar_scale){scale.least - room, scale.most + room};
}

static void draw_stretch(pk_output *out, bar_scale scale, const char *kind, double from,
                         double to) {
    if (!isfinite(from) || !isfinite(to))
        return;
    double span = scale.most - scale.least;
    pk_print(out, "<i class=\"%s\" style=\"left:%s%%;width:%s%%\"></i>", kind,
             pk_fixed(100 * (fmin(from, to) - scale.least) / span, 2).text,
             pk_fixed(100 * fabs(to - from) / span, 2).text);
}

static void draw_change_bars(pk_output *out, const change_bar *bars, size_t count) {
    bar_scale scale = scale_for(bars, count);
    pk_write(out, "<div class=\"changes\">");
    for (const change_bar *bar = bars; bar < bars + count; bar++) {
        pk_print(out, "<span>%s</span><div>", pk_html(out, bar->label));
        draw_stretch(out, scale, bar->kind, 0, bar->change);
        draw_stretch(out, scale, "zero", 0, 0);
        draw_stretch(out, scale, "limit", bar->limit, bar->limit);
        draw_stretch(out, scale, "interval", bar->low, bar->high);
        pk_print(out, "</div><span>%s</span>\n", bar->figure.text);
    }
    pk_write(out, "</div>\n");
}

static const char *kind_of_change(const papikit_change *change) {
    if (change->failed)
        return "more";
    if (change->inconclusive)
        return "unsettled";
    if (change->low <= 0 && change->high >= 0)
        return "noise";
    return change->percent < 0 ? "less" : "allowed";
}

/* Failures first, then the inconclusive, then the totals, and then by size. */
static double prominence_of(const papikit_change *change) {
    double size = isnan(change->percent) ? 0 : atan(fabs(change->percent)) / 2;
    return 4 * change->failed + 2 * change->inconclusive + !*change->region + size;
}

static int in_order_of_table(const void *left, const void *right) {
    return PK_ORDER(*(papikit_change *const *)left, *(papikit_change *const *)right);
}

static int most_prominent_first(const void *left, const void *right) {
    const papikit_change *a = *(const papikit_change *const *)left;
    const papikit_change *b = *(const papikit_change *const *)right;
    return PK_ORDER(prominence_of(b), prominence_of(a)) ?: PK_ORDER(a, b);
}

/* Pointers to the most prominent changes. `drawable` gets how many there were to choose from. */
static pk_list changes_to_draw(pk_arena *arena, const papikit_comparison *self,
                               uint32_t *drawable) {
    pk_list chosen = {0};
    PK_EACH (const pk_change, change, self->changes)
        if (isfinite(change->figures.percent) || change->figures.failed)
            PK_PUSH(arena, &chosen, const papikit_change *, &change->figures);
    *drawable = chosen.count;
    if (chosen.count > CHANGES_DRAWN) {
        pk_list_sort(chosen, sizeof(papikit_change *), most_prominent_first);
        chosen.count = CHANGES_DRAWN;
        pk_list_sort(chosen, sizeof(papikit_change *), in_order_of_table);
    }
    return chosen;
}

void pk_draw_changes(pk_output *out, const papikit_comparison *self) {
    uint32_t drawable;
    pk_list order = changes_to_draw(&out->arena, self, &drawable);
    change_bar bars[CHANGES_DRAWN];
    size_t count = order.count;
    bool any_interval = false;
    for (size_t i = 0; i < count; i++) {
        const papikit_change *change = PK_AT(const papikit_change *, order, i);
        any_interval |= !isnan(change->low);
        bars[i] = (change_bar){pk_intern_printf(&out->arena, "%s%s%s", change->event,
                                                *change->region ? " in " : "", change->region),
                               kind_of_change(change),
                               change->percent,
                               change->low,
                               change->high,
                               change->limit,
                               isnan(change->percent) ? (pk_digits){"from zero"}
                                                      : pk_signed_percent(change->percent)};
    }
    if (count) {
        draw_change_bars(out, bars, count);
        pk_write(out, "<p class=\"legend\">");
        if (any_interval)
            pk_print(out, "A whisker is the %s%% interval. ",
                     pk_rounded(100 * self->confidence).text);
        pk_write(out, self->has_limits ? "A dashed line is the limit. " : "");
        if (count < drawable)
            pk_print(out, "%zu of %u changes are drawn.", count, drawable);
        pk_write(out, "</p>\n");
    }
}

void pk_draw_function_changes(pk_output *out, const pk_profile_change *profile, size_t count) {
    change_bar bars[CHANGES_DRAWN];
    count = count < CHANGES_DRAWN ? count : CHANGES_DRAWN;
    pk_labeller labeller = pk_labeller_of_changes(&out->arena, profile);
    for (size_t i = 0; i < count; i++) {
        const pk_function_change *change = PK_AT(pk_function_change *, profile->changed, i);
        double difference = (double)change->difference;
        double margin = change->margin > 0 ? change->margin : NAN;
        const char *direction = difference > 0 ? "more" : "less";
        bars[i] =
            (change_bar){pk_function_change_label(&labeller, change),
                         change->is_real ? direction : "noise",
                         difference,
                         difference - margin,
                         difference + margin,
                         NAN,
                         pk_signed_amount(profile->profiles[PK_NEW].event, change->difference)};
    }
    if (count)
        draw_change_bars(out, bars, count);
}
