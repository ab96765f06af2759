/* Short and seeded in CI; long under ./dev stress. */
#include "region_checks.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum { MODEL_SETS = 6 };

static const char *const model_events[] = {"PAGE_FAULTS", "MINOR_FAULTS", "TASK_CLOCK",
                                           "MAJOR_FAULTS"};

/* What a set should hold. Only its first event, always PAGE_FAULTS, is predicted. */
typedef struct model_set {
    papikit_set handle;
    enum { DEAD, STOPPED, RUNNING, FORKED } state;
    unsigned events; /* a bit for each of model_events */
    int64_t faults;
    int64_t allowance; /* for the faults of papikit's own rebuilding, or of a fork, meanwhile */
} model_set;

typedef struct model {
    model_set sets[MODEL_SETS];
    unsigned seed;
    bool forks;
    int64_t steps;
} model;

static unsigned pick(model *self, unsigned choices) {
    return (unsigned)rand_r(&self->seed) % choices;
}

static void let_time_pass(model *self, int64_t faults, int64_t allowance) {
    for (model_set *set = self->sets; set < self->sets + MODEL_SETS; set++) {
        set->faults += set->state == RUNNING ? faults : 0;
        set->allowance += set->state == RUNNING ? allowance : 0;
    }
}

/* The kernel's own tally, which knows nothing of papikit. */
static int64_t faults_so_far(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static int32_t expected(const model_set *set, int32_t if_stopped, int32_t if_running) {
    return set->state == DEAD      ? PAPIKIT_ENOEVST
           : set->state == FORKED  ? PAPIKIT_EFORKED
           : set->state == RUNNING ? if_running
                                   : if_stopped;
}

static void change_events(model *self, model_set *set) {
    unsigned event = 1 + pick(self, 3), had = set->events >> event & 1;
    bool adds = pick(self, 2);
    int32_t answer =
        (adds ? papikit_set_add_named : papikit_set_remove_named)(set->handle, model_events[event]);
    EQUAL(answer, expected(set, adds ? (had ? PAPIKIT_ECNFLCT : 0) : (had ? 0 : PAPIKIT_EINVAL),
                           PAPIKIT_EISRUN));
    if (!answer)
        set->events ^= 1U << event;
    if (!answer && adds)
        set->faults = set->allowance = 0;
}

static void observe(model *self, model_set *set, int64_t step_began) {
    int64_t counts[4] = {0};
    unsigned how = pick(self, 3);
    int32_t answer = (how == 0   ? papikit_set_read
                      : how == 1 ? papikit_set_accum
                                 : papikit_set_stop)(set->handle, counts, 4);
    int64_t meanwhile = set->state == RUNNING ? faults_so_far() - step_began : 0;
    EQUAL(answer, expected(set, how == 2 ? PAPIKIT_ENOTRUN : 0, 0));
    if (answer)
        return;
    BETWEEN(counts[0], set->faults, set->faults + set->allowance + meanwhile);
    set->faults = how == 1 ? 0 : counts[0];
    set->allowance = 0;
    if (how == 2)
        set->state = STOPPED;
}

static void operate(model *self, model_set *set, int64_t step_began) {
    unsigned choice = pick(self, 12);
    if (choice == 0) {
        EQUAL(papikit_set_destroy(set->handle), set->state == DEAD ? PAPIKIT_ENOEVST : 0);
        set->state = DEAD;
    } else if (choice <= 2 && set->state == DEAD) {
        *set = (model_set){open_set("PAGE_FAULTS"), STOPPED, 1, 0, 0};
    } else if (choice <= 3) {
        change_events(self, set);
    } else if (choice <= 6) {
        EQUAL(papikit_set_start(set->handle), expected(set, 0, PAPIKIT_EISRUN));
        if (set->state == STOPPED)
            *set = (model_set){set->handle, RUNNING, set->events, 0, 0};
    } else if (choice == 7) {
        EQUAL(papikit_set_reset(set->handle), expected(set, 0, 0));
        set->faults = set->allowance = 0;
    } else {
        observe(self, set, step_began);
    }
}

static void *follow_model(void *argument);

static void fork_model(model *self) {
    pid_t child = fork();
    if (child == 0) {
        for (model_set *set = self->sets; set < self->sets + MODEL_SETS; set++)
            set->state = set->state == RUNNING ? FORKED : set->state;
        self->steps = 100;
        self->forks = false;
        follow_model(self);
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Touched pages must all be counted. Any other fault that the kernel saw, such as a copy after a
 * fork, may be. On most steps there is none, so the count must be exact. */
static void *follow_model(void *argument) {
    model *self = argument;
    for (int64_t step = 0, began = faults_so_far(); step < self->steps; step++) {
        int64_t pages = pick(self, 3) ? 0 : pick(self, 20);
        touch_pages(pages);
        let_time_pass(self, pages, 0);
        operate(self, &self->sets[pick(self, MODEL_SETS)], began + pages);
        if (self->forks && pick(self, 1000) == 0)
            fork_model(self);
        int64_t now = faults_so_far();
        let_time_pass(self, 0, now - began - pages);
        began = now;
    }
    return NULL;
}

/* A sanitizer's allocator can stay locked in a child that is forked while other threads run. */
TEST(random_operations_follow_a_model) {
    model models[4];
    pthread_t threads[4];
    unsigned seed = (unsigned)stress_size(1, time(NULL));
    fprintf(stderr, "seed %u\n", seed);
    for (unsigned i = 0; i < 4; i++) {
        models[i] = (model){.seed = seed + i, .steps = stress_size(4000, 500000), .forks = !SLACK};
        threads[i] = spawn(follow_model, &models[i]);
    }
    for (size_t i = 0; i < 4; i++)
        join(threads[i]);
    if (SLACK && !getenv("TSAN_OPTIONS"))
        follow_model(&(model){.seed = seed, .steps = 4000, .forks = true});
}

static void *scope_and_region(void *pages) {
    papikit_set set = open_set("PAGE_FAULTS,TASK_CLOCK");
    if (pages)
        FAULTS(count_touching(set, 3), 3);
    OK(papikit_set_start(set));
    OK(papikit_region_begin("region"));
    OK(papikit_region_end("region"));
    stop(set);
    OK(papikit_set_destroy(set));
    return NULL;
}

static void check_stays_flat(void (*step)(void), int64_t times) {
    for (int i = 0; i < 200; i++)
        step();
    int descriptors = open_descriptors();
    size_t heap = mallinfo2().uordblks;
    for (int64_t i = 0; i < times; i++)
        step();
    EQUAL(open_descriptors(), descriptors);
    BETWEEN(mallinfo2().uordblks - heap, -65536, 65536);
}

static void on_this_thread(void) {
    scope_and_region(NULL);
}

static void on_a_new_thread(void) {
    join(spawn(scope_and_region, "pages"));
}

TEST(many_scopes_and_regions_stay_flat) {
    check_stays_flat(on_this_thread, stress_size(10000, 1000000));
}

TEST(many_threads_in_turn_stay_flat) {
    check_stays_flat(on_a_new_thread, stress_size(300, 10000));
}

static pthread_barrier_t all_counting;

static void *count_beside_the_rest(void *unused) {
    papikit_set set = open_set("PAGE_FAULTS");
    OK(papikit_set_start(set));
    pthread_barrier_wait(&all_counting);
    touch_pages(1);
    OK(papikit_set_reset(set));
    touch_pages(50);
    FAULTS(stop(set), 50);
    return unused;
}

static void *count_then_idle(void *idle) {
    FAULTS(count_touching(open_set("PAGE_FAULTS,MINOR_FAULTS,TASK_CLOCK"), 50), 50);
    ++*(atomic_int *)idle;
    pthread_barrier_wait(&all_counting);
    return NULL;
}

TEST(two_hundred_and_fifty_six_threads_at_once) {
    pthread_t threads[256];
    pthread_barrier_init(&all_counting, NULL, 256);
    for (size_t i = 0; i < 256; i++)
        threads[i] = spawn(count_beside_the_rest, NULL);
    for (size_t i = 0; i < 256; i++)
        join(threads[i]);
}

TEST(idle_threads_do_not_use_up_64_descriptors) {
    pthread_t threads[100];
    atomic_int idle = 0;
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
    pthread_barrier_init(&all_counting, NULL, 101);
    for (int i = 0; i < 100; i++) {
        threads[i] = spawn(count_then_idle, &idle);
        while (idle <= i)
            usleep(100);
    }
    BETWEEN(open_descriptors(), 3, 3 + 16);
    pthread_barrier_wait(&all_counting);
    for (size_t i = 0; i < 100; i++)
        join(threads[i]);
}

static atomic_bool forking;

static void *churn(void *unused) {
    do
        join(spawn(scope_and_region, NULL));
    while (forking);
    return unused;
}

static void count_after_fork(void) {
    alarm(60);
    scope_and_region("pages");
}

static void fork_amid_first_use(void) {
    forking = true;
    pthread_t first = spawn(churn, NULL), second = spawn(churn, NULL);
    for (int i = 0; i < 5; i++)
        in_child(count_after_fork);
    forking = false;
    join(first);
    join(second);
}

TEST(forks_while_threads_initialise_start_and_stop) {
    for (int64_t round = stress_size(10, 500); round > 0; round--)
        in_child(fork_amid_first_use);
}

static _Atomic papikit_set contested;

static void *fight_over_a_set(void *seed) {
    for (int64_t i = stress_size(5000, 500000); i > 0; i--) {
        papikit_set set = contested;
        int64_t count;
        int choice = rand_r(seed) % 6;
        int32_t answer =
            choice == 0 ? papikit_set_destroy(atomic_exchange(&contested, open_set("PAGE_FAULTS")))
            : choice <= 2 ? papikit_set_start(set)
            : choice == 3 ? papikit_set_read(set, &count, 1)
                          : papikit_set_stop(set, &count, 1);
        CHECK(!answer || (choice && (answer == PAPIKIT_ENOEVST || answer == PAPIKIT_ETHREAD ||
                                     answer == PAPIKIT_EISRUN || answer == PAPIKIT_ENOTRUN)));
    }
    return NULL;
}

TEST(threads_fight_over_one_set) {
    unsigned seeds[4] = {1, 2, 3, 4};
    pthread_t threads[4];
    contested = open_set("PAGE_FAULTS");
    int before = open_descriptors();
    for (size_t i = 0; i < 4; i++)
        threads[i] = spawn(fight_over_a_set, &seeds[i]);
    for (size_t i = 0; i < 4; i++)
        join(threads[i]);
    EQUAL(open_descriptors(), before);
    FAULTS(count_touching(contested, 100), 100);
}

static void *fill_the_tree(void *unused) {
    pass_many("region", 4095);
    pass("last", 50);
    return unused;
}

static void check_same_regions(const papikit_result *saved, const papikit_result *loaded) {
    EQUAL(info_of(loaded).regions, 4096);
    for (uint64_t i = 0; i < 4096; i++) {
        const papikit_result *before = region_of(saved, i), *after = region_of(loaded, i);
        CHECK(strcmp(info_of(before).name, info_of(after).name) == 0);
        EQUAL(info_of(after).calls, info_of(before).calls);
        EQUAL(info_of(after).elapsed_ns, info_of(before).elapsed_ns);
        for (uint64_t event = 0; event < 7; event++) {
            papikit_value was = result_value(before, event), is = result_value(after, event);
            CHECK(is.count == was.count && is.self == was.self && is.quality == was.quality);
        }
    }
}

TEST(regions_at_their_limits_are_saved_and_loaded_whole) {
    int64_t threads = stress_size(2, SLACK ? 8 : 64); /* A sanitizer needs many times the memory. */
    papikit_options options = {.size = sizeof options, .flags = PAPIKIT_SKIP_UNAVAILABLE};
    OK(papikit_regions_configure("PAGE_FAULTS,MINOR_FAULTS,MAJOR_FAULTS,TASK_CLOCK,CPU_CLOCK,"
                                 "CONTEXT_SWITCHES,CPU_MIGRATIONS",
                                 &options));
    for (int64_t i = 0; i < threads; i++)
        join(spawn(fill_the_tree, NULL));
    papikit_result *saved = take_regions(), *loaded;
    OK(papikit_result_save(saved, PAPIKIT_FORMAT_JSON, "full.json"));
    OK(papikit_result_load("full.json", &loaded));
    CHECK(unlink("full.json") == 0);
    GAPS(loaded, 0);
    EQUAL(info_of(loaded).threads, threads);
    EQUAL(info_of(region_of(loaded, 4095)).calls, threads);
    BETWEEN(result_value(region_of(loaded, 4095), 0).count, 50 * threads, (52 + SLACK) * threads);
    check_same_regions(saved, loaded);
    for (int64_t i = 0; i < threads; i++)
        check_same_regions(thread_of(saved, (uint64_t)i), thread_of(loaded, (uint64_t)i));
    papikit_result_free(saved);
    papikit_result_free(loaded);
}
