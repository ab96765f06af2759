/* Comparing two results, event by event and region by region. Every gate gets its verdict here. */
#include "compare.h"
#include "../base/large_stack.h"
#include "../result/units.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEAST_LARGE_IMPROVEMENT = 5 }; /* percent */

/* The two nodes at one place. Either may be NULL. */
typedef struct node_pair {
    const char *path;
    const pk_node *before, *after;
} node_pair;

/* Puts the place before the message that pk_fail() has just set. */
static int32_t cannot_compare(const char *path, const char *event, int32_t status) {
    return pk_fail(status, "%s%s%s cannot be compared: %s", pk_shown(event).text,
                   *path ? " in region " : "", pk_shown(path).text, papikit_error_message());
}

static int32_t check_values(const pk_value *old, const pk_value *new, bool has_limit) {
    if (!old->quality != !new->quality || (!old->quality && has_limit))
        return pk_fail(PAPIKIT_EMISMATCH, "the %s result did not count it: %s",
                       old->quality ? "new" : "old",
                       pk_shown(pk_or_empty(old->quality ? new->reason : old->reason)).text);
    if (old->quality && old->source != new->source)
        return pk_fail(PAPIKIT_EMISMATCH, "the sources differ: %s and %s",
                       papikit_source_name(old->source), papikit_source_name(new->source));
    if (old->quality && old->domain != new->domain)
        return pk_fail(PAPIKIT_EMISMATCH, "the domains differ: %s and %s",
                       papikit_domain_name(old->domain), papikit_domain_name(new->domain));
    if (old->quality && !pk_same_unit(old, new))
        return pk_fail(PAPIKIT_EMISMATCH, "the units differ: \"%s\" and \"%s\"",
                       pk_shown(pk_or_empty(old->unit)).text,
                       pk_shown(pk_or_empty(new->unit)).text);
    if (old->quality && (old->secondary > 0) != (new->secondary > 0) &&
        papikit_event_find(old->event) == PAPIKIT_TOT_CYC)
        return pk_fail(PAPIKIT_EMISMATCH, "take a new baseline, since only one side named it "
                                          "among its events, and so warmed up for longer");
    return PAPIKIT_OK;
}

/* Regions never split off the collector, and are compared whole. */
static int32_t check_gc_shares(const node_pair *pair, const pk_value *old, const pk_value *new,
                               bool has_limit) {
    bool old_lacks = old->gc == PK_ABSENT, new_lacks = new->gc == PK_ABSENT;
    if (old_lacks != new_lacks || (old_lacks && has_limit && !*pair->path))
        return pk_fail(PAPIKIT_EMISMATCH,
                       "the %s result does not have the collector's share: measure with the option "
                       "that splits it off, or compare whole counts",
                       old_lacks ? "old" : "new");
    return PAPIKIT_OK;
}

/* A harness that runs for a fixed time makes fewer calls when each is dearer. */
static void compare_each_call(papikit_comparison *self, const node_pair *pair, pk_value old,
                              pk_value new) {
    int64_t old_calls = pair->before->calls, new_calls = pair->after->calls;
    if (old_calls <= 0 || new_calls <= 0 || old_calls == new_calls || !old.quality || old.level > 0)
        return;
    pk_change change = pk_blank_change(self, pair->path, old.event);
    change.figures.event = pk_intern_printf(&self->arena, "%s per call", old.event);
    change.figures.limit = pk_limit_on(self, old.event);
    old.scale = (old.scale ? old.scale : 1) / (double)old_calls;
    new.scale = (new.scale ? new.scale : 1) / (double)new_calls;
    pk_judge(self, &change, &old, &new);
    change.figures.statement =
        pk_intern_printf(&self->arena, "%s; from %" PRId64 " calls to %" PRId64,
                         change.figures.statement, old_calls, new_calls);
    pk_add_change(self, &change);
}

static int32_t compare_event(papikit_comparison *self, const node_pair *pair, const pk_value *old) {
    double limit = pk_limit_on(self, old->event);
    int position = pk_find_event(pair->after, old->event);
    if (position < 0 && self->is_of_baselines && isnan(limit))
        return PAPIKIT_OK;
    if (position < 0)
        return pk_fail(PAPIKIT_EMISMATCH, "it is missing from the new result");
    pk_value new = pk_value_at(pair->after, (size_t)position);
    /* Beyond one thread, papikit opens the very events that libpapi would. */
    if (self->has_widened && old->source == PAPIKIT_SOURCE_PAPI &&
        new.source == PAPIKIT_SOURCE_PERF)
        new.source = old->source;
    int32_t status = check_values(old, &new, !isnan(limit));
    if (status && isnan(limit) && (old->secondary > 0 || new.secondary > 0))
        return PAPIKIT_OK;
    if (!status && self->insists_without_gc && old->quality)
        status = check_gc_shares(pair, old, &new, !isnan(limit));
    if (status)
        return status;
    pk_change change = pk_blank_change(self, pair->path, old->event);
    change.figures.limit = limit;
    change.figures.statement = "counted in neither result";
    if (*pair->path || !pk_judge_secondary_event(self, &change, old, &new))
        pk_judge(self, &change, old, &new);
    if (pair->before->discarded > 0 || pair->after->discarded > 0)
        change.figures.statement = pk_intern_printf(&self->arena, "%s; some calls were discarded",
                                                    change.figures.statement);
    pk_add_change(self, &change);
    compare_each_call(self, pair, *old, new);
    return PAPIKIT_OK;
}

static void list_one_side(papikit_comparison *self, const char *path, const pk_node *region,
                          bool is_old) {
    PK_EACH_VALUE (value, region) {
        pk_change change = pk_blank_change(self, path, value.event);
        change.figures.statement = is_old ? "the region is gone" : "the region is new";
        pk_judge(self, &change, is_old ? &value : NULL, is_old ? NULL : &value);
        pk_add_change(self, &change);
    }
}

static bool has_limited_event(const papikit_comparison *self, const pk_node *node) {
    PK_EACH (const pk_limit, limit, self->limits)
        if (!isnan(limit->percent) && pk_position_of(node, limit->event) >= 0)
            return true;
    return false;
}

/* A region that was entered and has no count is neither new nor gone: its cost is unknown. */
static int32_t compare_lone_region(papikit_comparison *self, const node_pair *pair, bool is_old) {
    const pk_node *counted = is_old ? pair->before : pair->after;
    const pk_node *other = is_old ? pair->after : pair->before;
    if (other && has_limited_event(self, counted))
        return pk_fail(PAPIKIT_EMISMATCH,
                       "region %s cannot be compared: in the %s result, none of its calls was "
                       "counted to its end",
                       pk_shown(pair->path).text, is_old ? "new" : "old");
    list_one_side(self, pair->path, counted, is_old);
    return PAPIKIT_OK;
}

static int32_t compare_totals(papikit_comparison *self, const node_pair *pair) {
    bool has_old = pair->before && !pk_is_blank(pair->before);
    bool has_new = pair->after && !pk_is_blank(pair->after);
    if (!has_old && !has_new)
        return PAPIKIT_OK;
    if (!has_old || !has_new)
        return compare_lone_region(self, pair, has_old);
    PK_EACH_VALUE (old, pair->before) {
        int32_t status = compare_event(self, pair, &old);
        if (status)
            return cannot_compare(pair->path, old.event, status);
    }
    PK_EACH_VALUE (new, pair->after)
        if (!self->is_of_baselines && pk_find_event(pair->before, new.event) < 0)
            return cannot_compare(pair->path, new.event,
                                  pk_fail(PAPIKIT_EMISMATCH, "it is missing from the old result"));
    return PAPIKIT_OK;
}

static int32_t pair_regions(pk_arena *scratch, pk_index *pairs, const pk_node *node, bool is_old) {
    if (!node)
        return PAPIKIT_OK;
    PK_EACH_NODE (region, node->regions) {
        pk_entry *entry = pk_index_add(scratch, pairs, region->name);
        if (entry && !entry->items.count)
            PK_PUSH(scratch, &entry->items, node_pair, {0});
        if (!entry || !entry->items.count)
            return pk_out_of_memory();
        node_pair *pair = entry->items.items;
        const pk_node **side = is_old ? &pair->before : &pair->after;
        if (*side)
            return pk_fail(PAPIKIT_EMISMATCH, "the %s result has region %s twice in one place",
                           is_old ? "old" : "new", pk_shown(region->name).text);
        *side = region;
    }
    return PAPIKIT_OK;
}

static int32_t compare_nodes(papikit_comparison *self, const node_pair *pair) {
    int32_t status = compare_totals(self, pair);
    pk_arena scratch = {0};
    pk_index pairs = {0};
    if (!status)
        status = pair_regions(&scratch, &pairs, pair->before, true);
    if (!status)
        status = pair_regions(&scratch, &pairs, pair->after, false);
    PK_EACH (const pk_entry, entry, pairs.entries) {
        if (status || scratch.failed)
            break;
        node_pair *inner = entry->items.items;
        inner->path = pk_path_below(&self->arena, pair->path, entry->key);
        status = compare_nodes(self, inner);
    }
    pk_arena_end(&scratch, &self->arena.failed);
    return status;
}

static int32_t read_compare_options(const papikit_compare_options *given,
                                    papikit_compare_options *options) {
    int32_t status = pk_struct_in(options, sizeof *options, given);
    if (status)
        return status;
    if (!(options->confidence >= 0 && options->confidence < 1))
        return pk_fail(PAPIKIT_EINVAL, "the confidence must be between 0 and 1, such as 0.95");
    if (options->flags & ~(uint64_t)PAPIKIT_COMPARE_WITHOUT_GC)
        return pk_fail(PAPIKIT_EINVAL, "the options have unknown flags: %#llx",
                       (unsigned long long)options->flags);
    return PAPIKIT_OK;
}

static bool has_split_collector(const pk_node *node) {
    PK_EACH_VALUE (value, node)
        if (value.gc != PK_ABSENT)
            return true;
    return false;
}

static void choose_rules(papikit_comparison *self, const papikit_compare_options *options,
                         const pk_node *before, const pk_node *after) {
    self->confidence = options->confidence ? options->confidence : 0.95;
    self->is_of_baselines = pk_is_baseline(before) || pk_is_baseline(after);
    self->without_gc = self->insists_without_gc = options->flags & PAPIKIT_COMPARE_WITHOUT_GC;
    if (!self->is_of_baselines)
        return;
    self->has_widened = pk_facts_of(before)->scope == PAPIKIT_SCOPE_THREAD &&
                        pk_facts_of(after)->scope == PAPIKIT_SCOPE_PROCESS;
    self->without_gc = has_split_collector(before) || has_split_collector(after);
    self->insists_without_gc &= self->without_gc && options->fail_over && *options->fail_over;
}

/* Against the old result, a regression of the same size would now pass unseen. */
static void notice_improvements(papikit_comparison *self) {
    PK_EACH (pk_change, row, self->changes) {
        papikit_change *change = &row->figures;
        if (*change->region || row->is_secondary || isnan(change->limit) || change->high >= 0 ||
            !(change->percent < -fmax(change->limit, LEAST_LARGE_IMPROVEMENT)))
            continue;
        self->improved++;
        change->statement =
            pk_intern_printf(&self->arena, "%s; time for a new baseline", change->statement);
    }
}

static bool has_checked_a_limit(const papikit_comparison *self) {
    PK_EACH (const pk_change, row, self->changes)
        if (!isnan(row->figures.limit))
            return true;
    return false;
}

static int32_t fill_comparison(papikit_comparison *self, const char *limits, const pk_node *before,
                               const pk_node *after) {
    int32_t status = pk_read_limits(self, limits, before, after);
    if (!status)
        status = pk_check_comparable(self, before, after);
    if (!status)
        status = compare_nodes(self, &(node_pair){"", before, after});
    if (!status && self->is_of_baselines && !self->changes.count)
        status = pk_fail(PAPIKIT_EMISMATCH, "the two have no event in common");
    if (status)
        return status;
    pk_add_secondary_changes(self, before, after);
    if (self->has_limits && !has_checked_a_limit(self))
        return pk_fail(PAPIKIT_EMISMATCH, "the limits cannot be checked: the results do not both "
                                          "record a cost that has one");
    pk_doubt_unchecked_changes(self, before, after);
    if (pk_verdict_of(self) == PK_PASSES)
        notice_improvements(self);
    pk_note_differences(self, before, after);
    pk_compare_functions(self, before, after);
    return PAPIKIT_OK;
}

int32_t papikit_compare(const papikit_result *before, const papikit_result *after,
                        const papikit_compare_options *options, papikit_comparison **comparison) {
    PK_NEED_LARGE_STACK(papikit_compare, before, after, options, comparison);
    if (!before || !after || !comparison)
        return pk_null_argument();
    *comparison = NULL;
    papikit_compare_options chosen;
    int32_t status = read_compare_options(options, &chosen);
    if (status)
        return status;
    papikit_comparison *self = calloc(1, sizeof *self);
    if (!self)
        return pk_out_of_memory();
    choose_rules(self, &chosen, before, after);
    status = fill_comparison(self, chosen.fail_over, before, after);
    if (self->arena.failed)
        status = pk_out_of_memory();
    if (status)
        papikit_comparison_free(self);
    else
        *comparison = self;
    return status;
}
