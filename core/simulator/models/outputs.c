/* Ending a plan: writing its registers with as few more tasks as can be, and keeping it. */
#include "models.h"

#include <pub_tool_hashtable.h>
#include <pub_tool_mallocfree.h>

/* What a plan has yet to write. */
typedef struct outputs {
    uint32_t count;
    struct output {
        slot target;
        path value;
    } items[REGISTER_SLOTS];
    path condition; /* of its branch, which comes last */
} outputs;

static bool reads(const slot inputs[2], slot which) {
    return inputs[0] == which || inputs[1] == which;
}

static bool others_read(const outputs *self, const struct output *which) {
    for (const struct output *each = self->items; each < self->items + self->count; each++)
        if (each != which && reads(each->value.inputs, which->target))
            return true;
    return false;
}

static void rename_input(slot inputs[2], slot from, slot to) {
    for (int i = 0; i < 2; i++)
        inputs[i] = inputs[i] == from ? to : inputs[i];
}

static void rename_in_outputs(outputs *self, slot from, slot to) {
    for (struct output *each = self->items; each < self->items + self->count; each++)
        rename_input(each->value.inputs, from, to);
    rename_input(self->condition.inputs, from, to);
}

/* A task whose result is a register's new value can write it there, if nothing after the task needs
 * the old one. This saves a task for most loads. */
static bool write_in_place(task_list *tasks, outputs *pending, const struct output *which) {
    path value = which->value;
    slot result = value.inputs[0];
    if (result < REGISTER_SLOTS || value.inputs[1] != ALWAYS_READY || value.delays[0] ||
        value.issue_delay)
        return false;
    task *source = &tasks->tasks[result - REGISTER_SLOTS], *end = tasks->tasks + tasks->count;
    for (const task *each = source + 1; each < end; each++)
        if (reads(each->start.inputs, which->target))
            return false;
    source->result = which->target;
    for (task *each = source + 1; each < end; each++)
        rename_input(each->start.inputs, result, which->target);
    rename_in_outputs(pending, result, which->target);
    return true;
}

/* Its delay from that input, or -1. */
static int delay_from(path self, slot input) {
    return self.inputs[0] == input ? self.delays[0] : self.inputs[1] == input ? self.delays[1] : -1;
}

/* Whether `whole` is never ready before `part`. */
static bool includes(path whole, path part) {
    for (int i = 0; i < 2 && part.inputs[i] != ALWAYS_READY; i++)
        if (delay_from(whole, part.inputs[i]) < part.delays[i])
            return false;
    return whole.issue_delay >= part.issue_delay;
}

/* A loop's condition reads its counter's old time, but can as well follow on from the new one. */
static bool follow_new_value(path *condition, const struct output *counter) {
    int step = delay_from(counter->value, counter->target);
    int rest = delay_from(*condition, counter->target) - step;
    if (step < 0 || rest < 0 || !includes(*condition, delayed(counter->value, (ticks)rest)))
        return false;
    condition->delays[condition->inputs[1] == counter->target] = (uint16_t)rest;
    return true;
}

/* Registers that wait for each other, as after a swap, need a copy of one. */
static struct output *next_to_write(task_list *tasks, outputs *pending) {
    for (struct output *each = pending->items; each < pending->items + pending->count; each++)
        if (!others_read(pending, each) && (!reads(pending->condition.inputs, each->target) ||
                                            follow_new_value(&pending->condition, each)))
            return each;
    struct output *first = pending->items;
    rename_in_outputs(pending, first->target,
                      add_task(tasks, TASK_COMPUTE, path_from(first->target))->result);
    return first;
}

static bool is_same_path(path a, path b) {
    return a.inputs[0] == b.inputs[0] && a.inputs[1] == b.inputs[1] && a.delays[0] == b.delays[0] &&
           a.delays[1] == b.delays[1];
}

/* A task may have worked the path out already, as when a register is also a load's address. */
static path shortened(const task_list *tasks, path self) {
    for (const task *each = tasks->tasks; each < tasks->tasks + tasks->count; each++)
        if (each->kind == TASK_COMPUTE && includes(each->start, self) &&
            includes(self, each->start))
            return path_from(each->result);
    return self;
}

/* The flags are left out: nearly every stretch sets them, and only its own branch reads them. */
void end_tasks(task_list *self, path registers[REGISTER_SLOTS], task_kind last, path condition) {
    static outputs pending;
    pending.count = 0;
    pending.condition = condition;
    for (slot target = X87_SLOT; target < (slot)REGISTER_SLOTS; target++)
        if (!is_same_path(registers[target], path_from(target)))
            pending.items[pending.count++] =
                (struct output){target, shortened(self, registers[target])};
    while (pending.count) {
        struct output *chosen = next_to_write(self, &pending);
        if (!write_in_place(self, &pending, chosen))
            add_task(self, TASK_COMPUTE, chosen->value)->result = chosen->target;
        *chosen = pending.items[--pending.count];
    }
    add_task(self, last, pending.condition);
}

/* Joins that only the flags needed. */
static void drop_unused_tasks(task_list *self) {
    static bool is_read[SLOTS];
    VG_(memset)(is_read + REGISTER_SLOTS, 0, self->count);
    uint32_t first_kept = self->count;
    for (uint32_t i = self->count; i-- > 0;) {
        const task *each = &self->tasks[i];
        if (each->kind == TASK_COMPUTE && each->result >= REGISTER_SLOTS && !is_read[each->result])
            continue;
        is_read[each->start.inputs[0]] = is_read[each->start.inputs[1]] = true;
        self->tasks[--first_kept] = *each;
    }
    self->count -= first_kept;
    VG_(memmove)(self->tasks, self->tasks + first_kept, self->count * sizeof(task));
}

typedef struct kept_plan {
    struct kept_plan *next; /* these two are the hash table's */
    UWord key;
    SizeT size;
    plan plan;
} kept_plan;

static Word compare_plans(const void *left, const void *right) {
    const kept_plan *a = left, *b = right;
    return a->size != b->size || VG_(memcmp)(&a->plan, &b->plan, a->size) != 0;
}

const plan *keep_plan(const plan *heading, task_list *tasks) {
    static VgHashTable *kept;
    static union {
        kept_plan wanted;
        char room[sizeof(kept_plan) + sizeof tasks->tasks];
    } draft;
    if (!kept)
        kept = VG_(HT_construct)("papikit.plans");
    drop_unused_tasks(tasks);
    kept_plan *wanted = &draft.wanted;
    wanted->key = heading->address;
    wanted->size = sizeof *heading + tasks->count * sizeof(task);
    VG_(memcpy)(&wanted->plan, heading, sizeof *heading);
    VG_(memcpy)(wanted->plan.tasks, tasks->tasks, tasks->count * sizeof(task));
    kept_plan *found = VG_(HT_gen_lookup)(kept, wanted, compare_plans);
    if (!found) {
        SizeT size = offsetof(kept_plan, plan) + wanted->size;
        found = VG_(memcpy)(VG_(perm_malloc)(size, _Alignof(kept_plan)), wanted, size);
        VG_(HT_add_node)(kept, found);
    }
    return &found->plan;
}
