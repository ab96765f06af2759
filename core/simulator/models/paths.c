/* Longest paths through a stretch. A chain of operations with fixed latencies needs no task: it is
 * one delay, from the registers and the loads at its start. */
#include "models.h"

path delayed(path self, ticks delay) {
    for (int i = 0; i < 2; i++)
        self.delays[i] = self.inputs[i] == ALWAYS_READY ? 0 : capped(self.delays[i] + delay);
    self.issue_delay = capped(self.issue_delay + delay);
    return self;
}

task *add_task(task_list *self, task_kind kind, path start) {
    tl_assert(self->count < MOST_TASKS);
    task *added = &self->tasks[self->count];
    *added = (task){.kind = kind, .result = (slot)(REGISTER_SLOTS + self->count++), .start = start};
    return added;
}

/* Whether `late` is sure to be ready `lead` after `early` or later, by `depth` tasks at most. */
static bool trails(const task_list *tasks, slot late, slot early, int lead, int depth) {
    if (late == early)
        return lead <= 0;
    if (late < REGISTER_SLOTS || late < early || !depth)
        return false;
    const path *start = &tasks->tasks[late - REGISTER_SLOTS].start;
    return trails(tasks, start->inputs[0], early, lead - start->delays[0], depth - 1) ||
           trails(tasks, start->inputs[1], early, lead - start->delays[1], depth - 1);
}

/* Returns whether there was room. An input that another one waits for needs none. */
static bool add_input(const task_list *tasks, path *self, slot input, uint16_t delay) {
    enum { DEPTH = 6 };
    path sum = {{input}, {delay}, self->issue_delay};
    int count = 1;
    for (int i = 0; i < 2 && self->inputs[i] != ALWAYS_READY; i++)
        if (trails(tasks, self->inputs[i], input, delay - self->delays[i], DEPTH))
            return true;
    for (int i = 0; i < 2 && self->inputs[i] != ALWAYS_READY; i++) {
        if (trails(tasks, input, self->inputs[i], self->delays[i] - delay, DEPTH))
            continue;
        if (count == 2)
            return false;
        sum.inputs[count] = self->inputs[i];
        sum.delays[count++] = self->delays[i];
    }
    *self = sum;
    return true;
}

path joined(task_list *tasks, path a, path b) {
    for (int i = 0; i < 2 && b.inputs[i] != ALWAYS_READY; i++) {
        if (add_input(tasks, &a, b.inputs[i], b.delays[i]))
            continue;
        a = path_from(add_task(tasks, TASK_COMPUTE, a)->result);
        add_input(tasks, &a, b.inputs[i], b.delays[i]);
    }
    a.issue_delay = (uint16_t)later(a.issue_delay, b.issue_delay);
    return a;
}
