/* Following processes through fork, exec and exit. */
#include "sampled.h"

#include <stdlib.h>

/* For a process that was there before us, and so is kept to the end. */
#define UNKNOWN_THREADS (INT64_MAX / 2)

static pk_followed_process **link_to_process(pk_process_table *self, pid_t id) {
    pk_followed_process **link = &self->buckets[(size_t)id % PK_PROCESS_BUCKETS];
    while (*link && (*link)->process.id != id)
        link = &(*link)->next;
    return link;
}

static void unlink_process(pk_followed_process **link) {
    pk_followed_process *gone = *link;
    *link = gone->next;
    free(gone->process.space.mappings);
    free(gone);
}

/* With one thread and no code, in place of any that had the id. */
static pk_followed_process *add_process(pk_process_table *self, pid_t id) {
    pk_followed_process **link = link_to_process(self, id);
    if (*link)
        unlink_process(link);
    pk_followed_process *added = malloc(sizeof *added);
    self->symbols->arena.failed |= !added;
    if (!added)
        return NULL;
    *added = (pk_followed_process){
        .process.id = id, .threads = 1, .losses = self->losses, .next = *link};
    return *link = added;
}

pk_followed_process *pk_follow_process(pk_process_table *self, pid_t process) {
    pk_followed_process *found = *link_to_process(self, process);
    if (found)
        return found;
    found = add_process(self, process);
    if (!found)
        return NULL;
    found->threads = UNKNOWN_THREADS;
    pk_read_mappings(self->symbols, &found->process.space, process);
    /* If its first thread has exited, only another has the mappings. */
    if (!found->process.space.count)
        found->losses = -1;
    return found;
}

void pk_refresh_process(pk_process_table *self, pk_followed_process *followed, pid_t thread) {
    if (followed->losses != self->losses)
        pk_read_mappings(self->symbols, &followed->process.space, thread);
    followed->losses = self->losses;
}

void pk_process_forked(pk_process_table *self, pid_t parent, pid_t child) {
    pk_followed_process *original = pk_follow_process(self, parent);
    if (!original)
        return;
    if (parent == child) {
        original->threads++;
        return;
    }
    pk_followed_process *copy = add_process(self, child);
    pk_address_space space = original->process.space;
    if (!copy || !space.count)
        return;
    space.mappings = malloc(space.count * sizeof *space.mappings);
    self->symbols->arena.failed |= !space.mappings;
    if (!space.mappings)
        return;
    memcpy(space.mappings, original->process.space.mappings, space.count * sizeof *space.mappings);
    copy->process.space = space;
    copy->losses = original->losses;
}

void pk_process_execed(pk_process_table *self, pid_t process) {
    add_process(self, process);
}

void pk_process_lost_thread(pk_process_table *self, pid_t process) {
    pk_followed_process **link = link_to_process(self, process);
    if (*link && --(*link)->threads == 0)
        unlink_process(link);
}

void pk_forget_processes(pk_process_table *self) {
    for (size_t i = 0; i < PK_PROCESS_BUCKETS; i++)
        while (self->buckets[i])
            unlink_process(&self->buckets[i]);
}
