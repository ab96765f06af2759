/* The sampler, and hotspots. */
#include "check.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* Each call costs 50 faults of scaffolding, which the empty steps have too. */
TEST(the_cost_of_measuring_is_subtracted_and_recorded) {
    papikit_sampler *sampler;
    papikit_result *result;
    papikit_sampling sampling = {.size = sizeof sampling, .runs = 5, .warmup = 2};
    OK(papikit_sampler_open("PAGE_FAULTS", NULL, &sampling, &sampler));
    FAILS(papikit_sampler_result(sampler, &result), EORDER, "steps left");
    int32_t step;
    for (int64_t calls = 0; papikit_sampler_next(sampler, &step) == PAPIKIT_OK && step;) {
        OK(papikit_sampler_begin(sampler));
        touch_pages(50 + (step == PAPIKIT_STEP_WORK ? 100 * ++calls : 0));
        OK(papikit_sampler_end(sampler));
    }
    OK(papikit_sampler_result(sampler, &result));
    papikit_sampler_free(sampler);
    papikit_statistics runs = {.size = sizeof runs};
    OK(papikit_result_statistics(result, 0, &runs));
    FAULTS(result_value(result, 0).overhead, 50);
    BETWEEN(runs.min, 300 - SLACK, 300 + SLACK);
    BETWEEN(result_value(result, 0).count, 500 - SLACK, 500 + SLACK);
    BETWEEN(runs.stddev, 158 - SLACK, 158 + SLACK);
    papikit_result_free(result);
}

TEST(a_skipped_step_is_an_error) {
    papikit_sampler *sampler;
    int32_t step;
    OK(papikit_sampler_open("PAGE_FAULTS", NULL, NULL, &sampler));
    OK(papikit_sampler_next(sampler, &step));
    OK(papikit_sampler_begin(sampler));
    FAILS(papikit_sampler_next(sampler, &step), EORDER, "an end");
    EQUAL(step, PAPIKIT_STEP_DONE);
    papikit_sampler_free(sampler);
}

static papikit_hotspot hotspot_of(const papikit_result *result, uint64_t index) {
    papikit_hotspot hotspot = {.size = sizeof hotspot};
    OK(papikit_result_hotspot(result, index, &hotspot));
    return hotspot;
}

static volatile sig_atomic_t own_signals;

static void own_handler(int number) {
    own_signals += number == SIGPROF;
}

TEST(three_quarters_and_one_quarter) {
    need_perf();
    papikit_result *result;
    signal(SIGURG, own_handler); /* so that SIGPROF is borrowed */
    signal(SIGPROF, own_handler);
    OK(papikit_hotspots_start(NULL, NULL));
    FAILS(papikit_hotspots_start(NULL, NULL), EISRUN, "already");
    three_quarters(400000);
    /* SIGPROF does not queue, so ours is lost if a sample's is pending at that very moment. */
    for (int attempt = 0; attempt < 3 && !own_signals; attempt++)
        raise(SIGPROF);
    one_quarter(400000);
    OK(papikit_hotspots_stop(&result));
    FAILS(papikit_hotspots_stop(NULL), ENOTRUN, "not recording");
    CHECK(strstr(hotspot_of(result, 0).function, "three_quarters"));
    CHECK(strstr(hotspot_of(result, 1).function, "one_quarter"));
    BETWEEN(100 * hotspot_of(result, 0).share, 70, 80);
    BETWEEN(100 * hotspot_of(result, 1).share, 20, 30);
    EQUAL(own_signals, 1);
    CHECK(signal(SIGPROF, SIG_DFL) == own_handler);
    papikit_result_free(result);
}

static void *split_when_told(void *barrier) {
    pthread_barrier_wait(barrier);
    three_quarters(160000);
    one_quarter(160000);
    return NULL;
}

static const papikit_hotspots_options whole_process = {.size = sizeof whole_process,
                                                       .scope = PAPIKIT_SCOPE_PROCESS};

static int64_t samples_in(const papikit_result *result, const char *function) {
    int64_t samples = 0;
    for (uint64_t i = 0; i < info_of(result).hotspots; i++)
        if (strstr(hotspot_of(result, i).function, function))
            samples += hotspot_of(result, i).samples;
    return samples;
}

static void check_that_a_pool_is_seen(void) {
    papikit_result *result;
    pthread_t old, new;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_create(&old, NULL, split_when_told, &barrier);
    OK(papikit_hotspots_start(NULL, &whole_process));
    FAILS(papikit_hotspots_start(NULL, NULL), EISRUN, "already");
    CHECK(signal(SIGURG, SIG_DFL) == SIG_DFL);
    pthread_create(&new, NULL, split_when_told, &barrier);
    pthread_barrier_wait(&barrier);
    pthread_join(old, NULL);
    pthread_join(new, NULL);
    OK(papikit_hotspots_stop(&result));
    EQUAL(info_of(result).scope, PAPIKIT_SCOPE_PROCESS);
    BETWEEN(samples_in(result, "three_quarters"), 180 - info_of(result).lost_samples, 270);
    BETWEEN(samples_in(result, "one_quarter"), 55 - info_of(result).lost_samples, 100);
    papikit_result_free(result);
}

TEST(hotspots_of_the_process_see_old_and_new_threads) {
    need_perf();
    papikit_hotspots_options options = whole_process;
    options.scope = PAPIKIT_SCOPE_COMMAND;
    FAILS(papikit_hotspots_start(NULL, &options), EINVAL, "thread or process");
    check_that_a_pool_is_seen();
}

static void *wait_for_ever(void *unused) {
    pause();
    return unused;
}

/* There is room for two descriptors a thread, but not for one on each CPU as well. */
TEST(hotspots_of_the_process_make_do_with_few_descriptors) {
    need_perf();
    enum { IDLERS = 40 };
    pthread_t idler;
    for (int i = 0; i < IDLERS; i++)
        pthread_create(&idler, NULL, wait_for_ever, NULL);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = IDLERS;
    setrlimit(RLIMIT_NOFILE, &limit);
    FAILS(papikit_hotspots_start(NULL, &whole_process), EMFILE, "descriptors");
    limit.rlim_cur = (rlim_t)(2 * IDLERS + sysconf(_SC_NPROCESSORS_CONF) + 24) * 4 / 3;
    setrlimit(RLIMIT_NOFILE, &limit);
    check_that_a_pool_is_seen();
}

TEST(hotspots_keep_their_samples_when_the_program_closes_descriptors) {
    need_perf();
    for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_PROCESS; scope += 2) {
        papikit_hotspots_options options = {sizeof options, .period = 10, .scope = scope};
        OK(papikit_hotspots_start("PAGE_FAULTS", &options));
        touch_pages(1000);
        usleep(60000); /* for the reader of samples to open the program's file */
        closefrom(3);
        int own[30];
        for (int i = 0; i < 30; i++)
            own[i] = memfd_create("own", 0);
        papikit_result *result;
        OK(papikit_hotspots_stop(&result));
        papikit_function hottest = {.size = sizeof hottest};
        OK(papikit_result_function(result, 0, &hottest));
        BETWEEN(hottest.self_count, 900, 1010 + SLACK);
        CHECK(strstr(hottest.name, "write_pages"));
        EQUAL(result_value(result, 0).quality, PAPIKIT_QUALITY_NOT_COUNTED);
        CHECK(!info_of(result).complete);
        papikit_result_free(result);
        for (int i = 0; i < 30; i++)
            EQUAL(lseek(own[i], 0, SEEK_END), 0);
        closefrom(3);
    }
}

static void start_frequent_hotspots(void) {
    OK(papikit_hotspots_start(NULL, &(papikit_hotspots_options){sizeof(papikit_hotspots_options),
                                                                .period = 50000, .capacity = 100}));
}

TEST(hotspots_do_not_kill_a_program_that_execs_or_resets_its_handlers) {
    for (int execs = 0; execs < 2; execs++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            start_frequent_hotspots();
            if (execs)
                execlp("true", "true", NULL);
            for (int number = 1; number < 32; number++)
                signal(number, SIG_DFL);
            spin(10000);
            _exit(execs);
        }
        CHECK(waitpid(child, &status, 0) == child);
        EQUAL(status, 0);
    }
}

TEST(hotspots_leave_no_signal_pending) {
    sigset_t all, before, pending;
    sigfillset(&all);
    signal(SIGURG, own_handler);
    start_frequent_hotspots();
    pthread_sigmask(SIG_BLOCK, &all, &before);
    spin(10000);
    OK(papikit_hotspots_stop(NULL));
    sigpending(&pending);
    CHECK(!sigismember(&pending, SIGPROF));
    pthread_sigmask(SIG_SETMASK, &before, &all);
    CHECK(sigismember(&all, SIGPROF));
}

TEST(hotspots_end_safely_while_a_closed_event_signals) {
    for (int i = 0; i < 200; i++) {
        start_frequent_hotspots();
        closefrom(3);
        spin(100);
        papikit_hotspots_stop(NULL);
    }
}

static void count_overflow(void *overflows, uint64_t address) {
    *(int64_t *)overflows += address != 0;
}

static int32_t name_everything(void *context, uint64_t address, const char **function,
                               const char **module) {
    *function = context && address ? "compiled at run time" : NULL;
    *module = "jit";
    return 1;
}

TEST(overflows_reach_the_callback_and_a_full_buffer_counts_its_losses) {
    need_perf();
    int64_t overflows = 0;
    papikit_result *result;
    papikit_hotspots_options options = {
        sizeof options, 10, 30, count_overflow, &overflows, name_everything, PAPIKIT_SCOPE_THREAD};
    OK(papikit_hotspots_start("page-faults", &options));
    touch_pages(1000);
    OK(papikit_hotspots_stop(&result));
    BETWEEN(overflows, 100, 101 + SLACK);
    EQUAL(hotspot_of(result, 0).samples, 30);
    EQUAL(info_of(result).lost_samples, overflows - 30);
    CHECK(strcmp(hotspot_of(result, 0).function, "compiled at run time") == 0);
    papikit_result_free(result);
}

__attribute__((noinline, no_sanitize("address", "thread"))) static char *touch_first(char *page,
                                                                                     size_t size) {
    for (int i = 0; i < 6; i++, page += size)
        *(volatile char *)page = 1;
    return page;
}

__attribute__((noinline, no_sanitize("address", "thread"))) static char *touch_second(char *page,
                                                                                      size_t size) {
    for (int i = 0; i < 11; i++, page += size)
        *(volatile char *)page = 2;
    return page;
}

TEST(a_loop_as_long_as_the_period_is_sampled_at_every_place) {
    need_perf();
    if (getenv("TSAN_OPTIONS")) /* It holds signals back until the next call that it intercepts. */
        return;
    enum { TURNS = 800, PERIOD = 17 };
    size_t size = (size_t)getpagesize(), bytes = size * TURNS * PERIOD;
    char *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(page, bytes, MADV_NOHUGEPAGE);
    papikit_result *result;
    OK(papikit_hotspots_start("PAGE_FAULTS", NULL));
    for (int turn = 0; turn < TURNS; turn++)
        page = touch_second(touch_first(page, size), size);
    OK(papikit_hotspots_stop(&result));
    int64_t first = samples_in(result, "touch_first"), second = samples_in(result, "touch_second");
    BETWEEN(first + second, TURNS - 40, TURNS + 40);
    BETWEEN(100 * first / (first + second), 25, 45);
    papikit_result_free(result);
}
