/* Threads and processes that exist before a measurement, and work when they are told to. */
#ifndef CREW_H
#define CREW_H

#include "check.h"

typedef struct worker {
    int orders[2], replies[2];
    pthread_t thread;
    pid_t process;
} worker;

typedef struct order {
    int64_t pages, microseconds;
    bool is_last;
} order;

static inline void *serve_orders(void *argument) {
    const worker *self = argument;
    for (order next = {0}; !next.is_last;) {
        EQUAL(read(self->orders[0], &next, sizeof next), sizeof next);
        touch_pages(next.pages);
        spin(next.microseconds);
        EQUAL(write(self->replies[1], "", 1), 1);
    }
    return NULL;
}

static inline void have_done(const worker *self, order work) {
    char reply;
    EQUAL(write(self->orders[1], &work, sizeof work), sizeof work);
    EQUAL(read(self->replies[0], &reply, 1), 1);
}

static inline void open_lines_to(worker *self) {
    *self = (worker){0};
    CHECK(pipe(self->orders) == 0 && pipe(self->replies) == 0);
}

static inline void hire_thread(worker *self) {
    open_lines_to(self);
    self->thread = spawn(serve_orders, self);
    have_done(self, (order){.pages = 1, .microseconds = 1});
}

/* A child for 1 generation, a grandchild for 2. `prepare`, or NULL, runs in the worker. */
static inline void hire_process(worker *self, int generations, void (*prepare)(void)) {
    open_lines_to(self);
    self->process = fork();
    if (self->process == 0) {
        close(self->orders[1]); /* So that it ends with a test that fails. */
        while (--generations)
            if (fork())
                _exit(wait(NULL) < 0);
        if (prepare)
            prepare();
        serve_orders(self);
        _exit(0);
    }
    have_done(self, (order){.pages = 1, .microseconds = 1});
}

static inline void dismiss(const worker *self) {
    have_done(self, (order){.is_last = true});
    if (self->process)
        waitpid(self->process, NULL, 0);
    else
        join(self->thread);
}

#endif
