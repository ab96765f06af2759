/* Threads, their exit, fork, and scopes beyond the thread. */
#include "check.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#include "deny_perf.h"

#include <errno.h>
#include <signal.h>

static pthread_barrier_t barrier;

static void *count_with_the_others(void *unused) {
    pthread_barrier_wait(&barrier); /* Even the first call into libpapi is a race. */
    papikit_set set = open_set("PAGE_FAULTS,TASK_CLOCK");
    pthread_barrier_wait(&barrier);
    FAULTS(count_touching(set, 1000), 1000);
    OK(papikit_set_destroy(set));
    return unused;
}

TEST(sixteen_threads_at_once) {
    pthread_t threads[16];
    int before = open_descriptors();
    pthread_barrier_init(&barrier, NULL, 16);
    for (size_t i = 0; i < 16; i++)
        threads[i] = spawn(count_with_the_others, NULL);
    for (size_t i = 0; i < 16; i++)
        join(threads[i]);
    EQUAL(open_descriptors(), before);
}

static void *start_and_exit(void *set) {
    touch_pages(1);
    OK(papikit_set_start(*(papikit_set *)set));
    touch_pages(500);
    return NULL;
}

TEST(a_set_outlives_its_thread) {
    papikit_set set = open_set("PAGE_FAULTS");
    int64_t count = 0;
    join(spawn(start_and_exit, &set));
    OK(papikit_set_read(set, &count, 1));
    BETWEEN(count, 500, 530 + SLACK);
    FAULTS(count_touching(set, 100), 100);
}

static void *misuse_from_elsewhere(void *handle) {
    papikit_set set = *(papikit_set *)handle;
    int64_t count = 7;
    FAILS(papikit_set_read(set, &count, 1), ETHREAD, "another thread");
    EQUAL(papikit_set_accum(set, &count, 1), PAPIKIT_ETHREAD);
    EQUAL(papikit_set_add(set, PAPIKIT_TASK_CLOCK), PAPIKIT_ETHREAD);
    EQUAL(count, 7);
    OK(papikit_set_destroy(set));
    return NULL;
}

TEST(another_thread_may_only_destroy) {
    int before = open_descriptors();
    papikit_set set = open_set("PAGE_FAULTS");
    OK(papikit_set_start(set));
    join(spawn(misuse_from_elsewhere, &set));
    EQUAL(papikit_set_stop(set, NULL, 0), PAPIKIT_ENOEVST);
    papikit_release();
    EQUAL(open_descriptors(), before);
}

/* AddressSanitizer does not see pthread_cancel unwind frames. Their red zones would stay poisoned,
 * and be reported when the thread's exit handlers use that part of the stack. */
static void forget_unwound_frames(void *unused) {
    (void)unused;
#ifdef __SANITIZE_ADDRESS__
    enum { UNWOUND_BYTES = 256 * 1024 };
    __asan_unpoison_memory_region((char *)__builtin_frame_address(0) - UNWOUND_BYTES,
                                  UNWOUND_BYTES);
#endif
}

static void *run_cancellably(void *body) {
    pthread_cleanup_push(forget_unwound_frames, NULL);
    (*(void (**)(void))body)();
    pthread_cleanup_pop(0);
    return NULL;
}

static void begin_with_a_cancel_pending(void) {
    pthread_cancel(pthread_self());
    papikit_region_begin("first use");
    pthread_testcancel();
}

TEST(a_cancelled_thread_leaves_no_lock_held) {
    void (*body)(void) = begin_with_a_cancel_pending;
    alarm(30);
    join(spawn(run_cancellably, (void *)&body));
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 100), 100);
}

static papikit_set borrowed_set;
static int cancelled_step, steps_taken;

static void next_step(void) {
    if (steps_taken++ == cancelled_step)
        pthread_cancel(pthread_self());
}

/* From the chosen step on, a cancel is pending. The last step is the thread's own exit. */
static void count_until_cancelled(void) {
    int64_t counts[2];
    next_step();
    OK(papikit_set_add_named(borrowed_set, "MINOR_FAULTS"));
    next_step();
    OK(papikit_set_start(borrowed_set));
    next_step();
    OK(papikit_set_read(borrowed_set, counts, 2));
    next_step();
    OK(papikit_region_begin("outer"));
    next_step();
    OK(papikit_region_begin("inner"));
    next_step();
    OK(papikit_region_end("inner"));
    next_step();
    OK(papikit_region_end("outer"));
    next_step();
    OK(papikit_set_stop(borrowed_set, counts, 2));
    next_step();
    papikit_release();
    OK(papikit_region_begin("paused while an event is tried"));
    next_step();
    OK(papikit_set_add_named(borrowed_set, "MAJOR_FAULTS"));
    next_step();
    OK(papikit_set_start(borrowed_set));
    next_step();
}

static void cancel_at_every_step(int32_t scope) {
    enum { STEPS = 12 };
    void (*body)(void) = count_until_cancelled;
    papikit_release();
    int descriptors = open_descriptors();
    for (cancelled_step = 0; cancelled_step < STEPS; cancelled_step++) {
        steps_taken = 0;
        borrowed_set = open_with("PAGE_FAULTS", (papikit_options){.scope = scope});
        OK(papikit_regions_configure("PAGE_FAULTS,TASK_CLOCK", NULL));
        join(spawn(run_cancellably, (void *)&body));
        FAULTS(count_touching(borrowed_set, 100), 100);
        OK(papikit_set_destroy(borrowed_set));
        papikit_release();
        EQUAL(open_descriptors(), descriptors);
    }
    EQUAL(steps_taken, STEPS);
}

TEST(a_thread_cancelled_in_any_call_gives_its_sets_back) {
    need_perf();
    alarm(30);
    cancel_at_every_step(PAPIKIT_SCOPE_THREAD);
    cancel_at_every_step(PAPIKIT_SCOPE_CHILDREN);
}

static papikit_set parents_set;

static void count_in_grandchild(void) {
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 1000), 1000);
}

static void count_in_child(void) {
    FAILS(papikit_set_stop(parents_set, NULL, 0), EFORKED, "forked");
    count_in_grandchild();
    in_child(count_in_grandchild);
    papikit_shutdown();
}

TEST(parent_and_child_both_count_after_a_fork) {
    parents_set = open_set("PAGE_FAULTS");
    OK(papikit_set_start(parents_set));
    in_child(count_in_child);
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 1000), 1000);
    BETWEEN(stop(parents_set), 1001, 1100 + SLACK);
    in_child(count_in_grandchild);
    FAULTS(count_touching(parents_set, 1000), 1000);
}

static void touch_in_child(void) {
    touch_pages(2000);
}

static void *touch_when_told(void *unused) {
    pthread_barrier_wait(&barrier);
    touch_pages(4000);
    return unused;
}

static void check_wide_scopes(int32_t source) {
    papikit_set children =
        open_with("PAGE_FAULTS", (papikit_options){.scope = PAPIKIT_SCOPE_CHILDREN});
    OK(papikit_set_start(children));
    touch_pages_on_a_thread(1000);
    in_child(touch_in_child);
    BETWEEN(stop(children), 3000, 3200 + 10 * SLACK);
    EQUAL(value_in(children, 0).source, source);

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t earlier = spawn(touch_when_told, NULL);
    papikit_set process =
        open_with("PAGE_FAULTS", (papikit_options){.scope = PAPIKIT_SCOPE_PROCESS});
    OK(papikit_set_start(process));
    EQUAL(papikit_set_start(children), source == PAPIKIT_SOURCE_PERF ? PAPIKIT_OK : PAPIKIT_EPERM);
    pthread_barrier_wait(&barrier);
    join(earlier);
    if (source == PAPIKIT_SOURCE_PERF)
        BETWEEN(stop(children), 0, 100 + SLACK);
    BETWEEN(stop(process), 4000, 4200 + 10 * SLACK);
    EQUAL(value_in(process, 0).quality, PAPIKIT_QUALITY_EXACT);
}

TEST(wide_scopes) {
    need_perf();
    check_wide_scopes(PAPIKIT_SOURCE_PERF);
}

TEST(wide_scopes_with_no_permission) {
    CHECK(deny_perf(EPERM));
    check_wide_scopes(PAPIKIT_SOURCE_RUSAGE);
}

static void check_attaching(void) {
    int go[2], done[2];
    char byte = 0;
    CHECK(pipe(go) == 0 && pipe(done) == 0);
    pid_t child = fork();
    if (child == 0) {
        close(go[1]);
        while (write(done[1], &byte, 1) == 1 && read(go[0], &byte, 1) == 1)
            touch_pages(3000);
        _exit(0);
    }
    EQUAL(read(done[0], &byte, 1), 1);
    papikit_set set = open_with("PAGE_FAULTS,TASK_CLOCK", (papikit_options){.pid = child});
    OK(papikit_set_start(set));
    touch_pages(5000);
    CHECK(write(go[1], &byte, 1) == 1 && read(done[0], &byte, 1) == 1);
    BETWEEN(stop(set), 3000, 3050 + SLACK);
    BETWEEN(value_in(set, 1).count, 10000, 5000000000);
    close(go[1]);
    EQUAL(waitpid(child, NULL, 0), child);
    FAILS(papikit_set_start(set), EINVAL, "no process has that pid");
}

TEST(attaching_to_another_process) {
    check_attaching();
}

TEST(attaching_with_no_permission) {
    CHECK(deny_perf(EPERM));
    check_attaching();
}

static void *wait_to_be_killed(void *unused) {
    pause();
    return unused;
}

TEST(attaching_after_the_main_thread_has_exited) {
    need_perf();
    pid_t child = fork();
    if (child == 0) {
        spawn(wait_to_be_killed, NULL);
        syscall(SYS_exit, 0);
    }
    usleep(200000);
    papikit_set set;
    int32_t status = papikit_set_open(
        "PAGE_FAULTS", &(papikit_options){.size = sizeof(papikit_options), .pid = child}, &set);
    kill(child, SIGKILL);
    OK(status);
}

TEST(rusage_admits_to_a_child_that_it_cannot_see) {
    CHECK(deny_perf(EPERM));
    papikit_set set = open_with("PAGE_FAULTS", (papikit_options){.scope = PAPIKIT_SCOPE_PROCESS});
    OK(papikit_set_start(set));
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    stop(set);
    kill(child, SIGKILL);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    CHECK(strstr(value_in(set, 0).reason, "child"));
}
