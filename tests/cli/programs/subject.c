/* The program that the commands measure: it does what its first argument says. */
#include "workload.h"

#include <assert.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>

#define IS(name) (strcmp(argv[1], name) == 0)

static int touch_as_standard_thread(void *pages) {
    touch_pages(*(int64_t *)pages);
    return 0;
}

static void start_processes(char *self) {
    char *spawned[] = {self, "touch", "3000", NULL}, *replaced[] = {self, "touch", "2000", NULL};
    char line[4096];
    pid_t child;
    if (fork() == 0) {
        touch_pages(1000);
        _exit(0);
    }
    wait(NULL);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is being tested */
    if (vfork() == 0) {
        execv(self, replaced);
        _exit(1);
    }
    wait(NULL);
    posix_spawn(&child, self, NULL, NULL, spawned, environ);
    wait(NULL);
    snprintf(line, sizeof line, "exec %s touch 4000", self);
    if (system(line) != 0)
        exit(1);
    touch_pages(2000);
    execv(self, spawned);
}

static void *touch_and_linger(void *touched) {
    touch_pages(2000);
    pthread_barrier_wait(touched);
    pause();
    return NULL;
}

static void die(char **argv) {
    pthread_t thread;
    pthread_barrier_t touched;
    pthread_barrier_init(&touched, NULL, 2);
    pthread_create(&thread, NULL, touch_and_linger, &touched);
    pthread_barrier_wait(&touched);
    touch_pages(1000);
    assert(!IS("assert"));
    if (IS("abort"))
        abort();
    if (IS("segfault")) /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
        *(volatile int *)argv[2] = 1;
    if (IS("_exit"))
        _exit(5);
    if (IS("kill"))
        raise(SIGKILL);
    puts("ready");
    fflush(stdout);
    pause();
}

static void *meet(void *barrier) {
    pthread_barrier_wait(barrier);
    return NULL;
}

/* All are alive at once. Returns how often the program was out of descriptors meanwhile. */
static int run_crowd(unsigned count) {
    pthread_t threads[1000];
    assert(count <= sizeof threads / sizeof *threads);
    pthread_barrier_t barrier;
    int failures = 0;
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (unsigned i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, meet, &barrier);
        failures += close(dup(STDERR_FILENO)) != 0;
    }
    meet(&barrier);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return failures;
}

int main(int argc, char **argv) {
    int64_t n = argc > 2 ? strtoll(argv[2], NULL, 10) : 0;
    if (IS("touch")) {
        touch_pages(n);
    } else if (IS("populate")) {
        return mmap(NULL, (size_t)(n * sysconf(_SC_PAGESIZE)), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED;
    } else if (IS("loop")) {
        run_loop((uint64_t)n);
    } else if (IS("timed-spin")) {
        struct timespec began, ended;
        clock_gettime(CLOCK_MONOTONIC, &began);
        spin(n);
        clock_gettime(CLOCK_MONOTONIC, &ended);
        printf("%f\n", (double)(ended.tv_sec - began.tv_sec) +
                           (double)(ended.tv_nsec - began.tv_nsec) / 1e9);
    } else if (IS("threads")) {
        thrd_t standard;
        touch_pages_on_a_thread(1000);
        touch_pages_on_a_thread(2000);
        thrd_create(&standard, touch_as_standard_thread, &(int64_t){3000});
        thrd_join(standard, NULL);
    } else if (IS("short-threads")) {
        for (int64_t i = 0; i < n; i++)
            touch_pages_on_a_thread(3);
    } else if (IS("crowd")) {
        return run_crowd((unsigned)n) != 0;
    } else if (IS("openmp")) {
#pragma omp parallel num_threads(4)
        touch_pages(1000);
    } else if (IS("processes")) {
        start_processes(argv[0]);
    } else if (IS("on-request")) {
        while (puts("ready") >= 0 && fflush(stdout) == 0 && getchar() != EOF)
            touch_pages(n);
    } else {
        die(argv);
    }
    return 0;
}
