#include "workload.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

/* The two ends of a socket: orders go in at one, and are served at the other. */
typedef struct worker {
    bool started;
    int ends[2];
} worker;

static void *serve_orders(void *argument) {
    const worker *self = argument;
    int64_t pages;
    while (read(self->ends[1], &pages, sizeof pages) == sizeof pages) {
        touch_pages(pages);
        if (write(self->ends[1], &pages, sizeof pages) != sizeof pages)
            break;
    }
    return NULL;
}

static bool start_thread(worker *self) {
    pthread_t thread;
    return pthread_create(&thread, NULL, serve_orders, self) == 0;
}

/* The child ends when its parent's end of the socket closes. */
static bool start_child(worker *self) {
    pid_t child = fork();
    if (child == 0) {
        close(self->ends[0]);
        serve_orders(self);
        _exit(0);
    }
    return child > 0;
}

static void touch_pages_in(worker *self, bool (*start)(worker *), int64_t pages) {
    if (!self->started && (socketpair(AF_UNIX, SOCK_STREAM, 0, self->ends) != 0 || !start(self)))
        abort();
    self->started = true;
    if (TEMP_FAILURE_RETRY(write(self->ends[0], &pages, sizeof pages)) != sizeof pages ||
        TEMP_FAILURE_RETRY(read(self->ends[0], &pages, sizeof pages)) != sizeof pages)
        abort();
}

/* The two store different bytes, so that the compiler does not merge them. */
__attribute__((noinline)) static void touch_three_quarters(volatile char *memory, size_t bytes,
                                                           size_t page) {
    for (size_t at = 0; at < bytes / 4 * 3; at += page)
        memory[at] = 3;
}

__attribute__((noinline)) static void touch_one_quarter(volatile char *memory, size_t bytes,
                                                        size_t page) {
    for (size_t at = bytes / 4 * 3; at < bytes; at += page)
        memory[at] = 1;
}

static void split_pages(int64_t pages) {
    size_t page = (size_t)getpagesize(), bytes = (size_t)pages * page;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    touch_three_quarters(memory, bytes, page);
    touch_one_quarter(memory, bytes, page);
    munmap(memory, bytes);
}

static void *spin_as_thread(void *microseconds) {
    spin(*(int64_t *)microseconds);
    return NULL;
}

static void spin_elsewhere(int64_t microseconds) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, spin_as_thread, &microseconds) != 0)
        abort();
    pthread_join(thread, NULL);
}

int64_t workload_run(const char *name, int64_t n) {
    static _Atomic int64_t calls;
    static worker warm_thread, warm_child;
    if (strcmp(name, "touch") == 0) {
        touch_pages(n);
    } else if (strcmp(name, "falling") == 0) {
        static int64_t times = 4;
        touch_pages(n * (times > 1 ? times-- : 1));
    } else if (strcmp(name, "worker") == 0) {
        touch_pages_in(&warm_thread, start_thread, n);
    } else if (strcmp(name, "child") == 0) {
        touch_pages_in(&warm_child, start_child, n);
    } else if (strcmp(name, "thread") == 0) {
        touch_pages_on_a_thread(n);
    } else if (strcmp(name, "sleep") == 0) {
        sleep_briefly(n);
    } else if (strcmp(name, "loop") == 0) {
        run_loop((uint64_t)n);
    } else if (strcmp(name, "spin") == 0) {
        spin(n);
    } else if (strcmp(name, "walk") == 0) {
        walk(n);
    } else if (strcmp(name, "split") == 0) {
        three_quarters(n);
        one_quarter(n);
    } else if (strcmp(name, "split-pages") == 0) {
        split_pages(n);
    } else if (strcmp(name, "spin-elsewhere") == 0) {
        spin_elsewhere(n);
    } else if (strcmp(name, "allocate") == 0) {
        for (void *volatile block; n-- > 0; free(block))
            block = malloc(100000);
    } else if (strcmp(name, "nothing") != 0) {
        return -1;
    }
    return ++calls;
}
