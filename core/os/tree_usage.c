/* wait() moves a child's usage into its parent's cutime and cminflt. The usage of an orphan, or of
 * a child whose parent ignores SIGCHLD, goes nowhere, so the last reading of each is kept here. */
#include "tree_usage.h"

#include <stdlib.h>

typedef struct pk_tree_member {
    pid_t process;
    int64_t started;
    pk_cost own, reaped;
} tree_member;

static void add_cost(pk_cost *sum, pk_cost part, int64_t sign) {
    sum->usage.user_ns += sign * part.usage.user_ns;
    sum->usage.system_ns += sign * part.usage.system_ns;
    sum->usage.minor_faults += sign * part.usage.minor_faults;
    sum->usage.major_faults += sign * part.usage.major_faults;
    sum->cpu_ns += sign * part.cpu_ns;
}

static int64_t at_least_zero(int64_t number) {
    return number > 0 ? number : 0;
}

static pk_cost positive_part(pk_cost cost) {
    pk_usage spent = cost.usage;
    return (pk_cost){{at_least_zero(spent.user_ns), at_least_zero(spent.system_ns),
                      at_least_zero(spent.minor_faults), at_least_zero(spent.major_faults)},
                     at_least_zero(cost.cpu_ns)};
}

static bool read_tree_member(pid_t process, tree_member *entry) {
    pk_proc_stat stat;
    int64_t cpu_ns = pk_cpu_ns_of(process);
    if (cpu_ns < 0 || !pk_read_proc_stat(process, 0, &stat))
        return false;
    *entry = (tree_member){process,
                           stat.started,
                           {stat.own, cpu_ns},
                           {stat.reaped, stat.reaped.user_ns + stat.reaped.system_ns}};
    return true;
}

/* The present descendants, and the known ones that live on as orphans. */
static bool list_family(const pk_tree_usage *self, pk_ids *family) {
    if (!self->is_closed && pk_list_descendants(family, self->root))
        return false;
    pk_ids listed = *family;
    for (const tree_member *known = self->entries; known < self->entries + self->count; known++) {
        pk_proc_stat stat;
        listed.ids = family->ids;
        bool is_orphan = !pk_has_id(&listed, known->process) &&
                         pk_read_proc_stat(known->process, 0, &stat) &&
                         stat.started == known->started;
        if (is_orphan && pk_append_id(family, known->process))
            return false;
    }
    pk_sort_ids(family);
    return true;
}

/* Adds to `unclaimed` whatever the ended processes used and no survivor has reaped. Both lists are
 * sorted by id. Returns whether any process has ended. */
static bool account_for_ended(pk_tree_usage *self, const tree_member *now, size_t count,
                              pk_cost root_reaped) {
    pk_cost missing = self->root_reaped;
    add_cost(&missing, root_reaped, -1);
    for (size_t i = 0; i < count; i++)
        add_cost(&missing, now[i].reaped, -1);
    bool any_ended = false;
    size_t next = 0;
    for (const tree_member *known = self->entries; known < self->entries + self->count; known++) {
        while (next < count && now[next].process < known->process)
            next++;
        add_cost(&missing, known->reaped, 1);
        if (next < count && now[next].process == known->process &&
            now[next].started == known->started)
            continue;
        add_cost(&missing, known->own, 1);
        any_ended = true;
    }
    if (any_ended)
        add_cost(&self->unclaimed, positive_part(missing), 1);
    return any_ended;
}

static bool update_tree_usage(pk_tree_usage *self, const pk_ids *family, pk_tree_total *total) {
    tree_member root = {.reaped = self->root_reaped};
    tree_member *entries = calloc(family->count + 1, sizeof *entries);
    /* With no descendants, the root's own file need not be read. */
    bool needs_root = !self->is_closed && (family->count || self->count);
    if (!entries || (needs_root && !read_tree_member(self->root, &root))) {
        free(entries);
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < family->count; i++)
        count += read_tree_member(family->ids[i], &entries[count]);
    bool any_ended = account_for_ended(self, entries, count, root.reaped);
    free(self->entries);
    self->entries = entries;
    self->count = count;
    self->root_reaped = root.reaped;
    *total = (pk_tree_total){self->unclaimed, any_ended || count < family->count};
    for (size_t i = 0; i < count; i++) {
        add_cost(&total->cost, entries[i].own, 1);
        add_cost(&total->cost, entries[i].reaped, 1);
    }
    return true;
}

bool pk_read_tree_usage(pk_tree_usage *self, pk_tree_total *total) {
    pk_ids family = {0};
    bool updated = list_family(self, &family) && update_tree_usage(self, &family, total);
    free(family.ids);
    return updated;
}

void pk_free_tree_usage(pk_tree_usage *self) {
    free(self->entries);
}
