/* Programs that the kernel stops counting at their exec, and those that must not be taken for one.
 */
#include "check.h"

#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { STARTUP = 600 }; /* the most faults that a program's start and its launch take */

static const int32_t inheriting[] = {PAPIKIT_SCOPE_CHILDREN, PAPIKIT_SCOPE_PROCESS,
                                     PAPIKIT_SCOPE_COMMAND};
#define FOR_EACH_SCOPE(scope)                                                                      \
    for (const int32_t *(scope) = inheriting; (scope) < inheriting + 3; (scope)++)

static cpu_set_t first_cpus(int count) {
    cpu_set_t cpus;
    EQUAL(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > count; cpu--)
        CPU_CLR(cpu, &cpus);
    return cpus;
}

static void run_on(cpu_set_t cpus) {
    EQUAL(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

/* Makes `ordinary` and `unreadable`, copies of the workload, and leaves few enough CPUs to watch.
 */
static void prepare(void) {
    need_perf();
    run_on(first_cpus(2));
    EQUAL(system("install -m 755 \"$SUBJECT\" ordinary && install -m 111 ordinary unreadable"), 0);
    EQUAL(chmod(".", 0711), 0);
}

static void make_set_group_id(void) {
    struct statvfs mount;
    EQUAL(statvfs(".", &mount), 0);
    skip_unless(geteuid() == 0, "giving a program to another group needs root");
    skip_unless(!(mount.f_flag & ST_NOSUID) && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1,
                "set-group-id has no effect here");
    skip_unless(system("install -m 2755 -g 65533 ordinary set-group-id") == 0,
                "a set-group-id program cannot be made here");
}

static void launch(const char *program, const char *work, const char *amount) {
    pid_t child;
    int status = -1;
    char *words[] = {(char *)program, (char *)work, (char *)amount, NULL};
    EQUAL(posix_spawn(&child, program, NULL, NULL, words, environ), 0);
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static papikit_set start_counting(int32_t scope) {
    papikit_set set = open_with("PAGE_FAULTS", (papikit_options){.scope = scope});
    OK(papikit_set_start(set));
    return set;
}

/* `unchecked` is words of the note about execs that could not be checked; NULL for no note. */
static void check_result(const papikit_result *result, int64_t lost, const char *unchecked) {
    EQUAL(result_value(result, 0).quality,
          lost ? PAPIKIT_QUALITY_ESTIMATED : PAPIKIT_QUALITY_EXACT);
    EQUAL(info_of(result).complete, !lost);
    EQUAL(info_of(result).gaps, lost > 0);
    papikit_gap gap = {.size = sizeof gap};
    if (lost) {
        OK(papikit_result_gap(result, 0, &gap));
        EQUAL(gap.count, lost);
        CHECK(strcmp(gap.what, "process") == 0 && strcmp(gap.where, "totals") == 0);
    }
    EQUAL(info_of(result).notes, !!unchecked + (lost > 0)); /* A gap has a note too. */
    const char *note = "";
    if (unchecked) {
        OK(papikit_result_note(result, 0, &note));
        CHECK(strstr(note, unchecked));
    }
}

static void check_set(papikit_set set, int64_t lost, const char *unchecked) {
    papikit_result *result;
    OK(papikit_set_result(set, &result));
    check_result(result, lost, unchecked);
    papikit_result_free(result);
}

static void check_each_scope_loses(const char *program) {
    FOR_EACH_SCOPE(scope) {
        papikit_set set = start_counting(*scope);
        launch("./ordinary", "touch", "3000");
        check_set(set, 0, NULL);
        launch(program, "touch", "5000");
        check_set(set, 1, NULL);
        launch(program, "touch", "5000");
        BETWEEN(stop(set), 3000, 3000 + STARTUP + 10 * SLACK);
        check_set(set, 2, NULL);
        EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
        CHECK(strstr(value_in(set, 0).reason, program + 2));

        OK(papikit_set_start(set));
        launch("./ordinary", "touch", "3000");
        BETWEEN(stop(set), 3000, 3000 + STARTUP + 10 * SLACK);
        check_set(set, 0, NULL);
    }
}

TEST(a_set_group_id_child_is_a_gap_for_root_and_for_others) {
    prepare();
    make_set_group_id();
    check_each_scope_loses("./set-group-id");
    drop_root();
    check_each_scope_loses("./set-group-id");
}

TEST(an_unreadable_child_is_a_gap) {
    prepare();
    drop_root();
    check_each_scope_loses("./unreadable");
}

/* On one CPU, the kernel switches straight from the launcher to its child. */
TEST(every_launch_on_one_cpu_is_counted_and_checked) {
    prepare();
    drop_root();
    run_on(first_cpus(1));
    FOR_EACH_SCOPE(scope) {
        papikit_set set = start_counting(*scope);
        for (int i = 0; i < 8; i++) {
            launch("./ordinary", "touch", "5000");
            launch("./unreadable", "touch", "1");
        }
        BETWEEN(stop(set), 8 * 5000, 8 * (5000 + STARTUP));
        check_set(set, 8, NULL);
    }
}

static void *launch_when_released(void *barrier) {
    pthread_barrier_wait(barrier);
    launch("./unreadable", "touch", "1");
    return NULL;
}

TEST(a_launch_from_an_earlier_thread_is_lost_only_to_the_process_scope) {
    prepare();
    drop_root();
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = spawn(launch_when_released, &barrier);
    papikit_set process = start_counting(PAPIKIT_SCOPE_PROCESS);
    papikit_set children = start_counting(PAPIKIT_SCOPE_CHILDREN);
    pthread_barrier_wait(&barrier);
    join(thread);
    check_set(process, 1, NULL);
    check_set(children, 0, NULL);
}

static void launch_unreadable(void *context) {
    (void)context;
    launch("./unreadable", "touch", "1");
}

TEST(samples_add_up_the_processes_lost_in_their_recorded_runs) {
    prepare();
    drop_root();
    papikit_options options = {.size = sizeof options, .scope = PAPIKIT_SCOPE_CHILDREN};
    papikit_sampling sampling = {.size = sizeof sampling, .runs = 4, .warmup = 2};
    papikit_result *result;
    OK(papikit_sample(launch_unreadable, NULL, "PAGE_FAULTS", &options, &sampling, &result));
    check_result(result, 4, NULL);
    papikit_result_free(result);
}

TEST(thousands_of_threads_and_many_launches_lose_nothing) {
    prepare();
    drop_root();
    papikit_set set = start_counting(PAPIKIT_SCOPE_PROCESS);
    for (int i = 0; i < 3000; i++)
        touch_pages_on_a_thread(1);
    /* Enough to go round the log several times. Each read empties it. */
    for (int i = 0; i < 400; i++) {
        launch("./ordinary", "touch", "1");
        OK(papikit_set_read(set, (int64_t[1]){0}, 1));
    }
    stop(set);
    check_set(set, 0, NULL);
}

TEST(a_full_log_is_noted_and_accuses_nobody) {
    prepare();
    drop_root();
    papikit_set set = start_counting(PAPIKIT_SCOPE_CHILDREN);
    for (int i = 0; i < 400; i++)
        launch("./ordinary", "touch", "1");
    check_set(set, 0, "faster than they were checked");
    /* A loss is still seen after the log has been emptied, and before it fills again. */
    launch("./unreadable", "touch", "1");
    for (int i = 0; i < 400; i++)
        launch("./ordinary", "touch", "1");
    stop(set);
    check_set(set, 1, "faster than they were checked");
}

TEST(a_program_on_an_unwatched_cpu_is_noted) {
    prepare();
    cpu_set_t both = first_cpus(2), first = first_cpus(1), second;
    skip_unless(CPU_COUNT(&both) == 2, "there is only one CPU");
    CPU_XOR(&second, &both, &first);
    run_on(first);
    papikit_set set = start_counting(PAPIKIT_SCOPE_COMMAND);
    run_on(second);
    launch("./ordinary", "touch", "3000");
    BETWEEN(stop(set), 3000, 3000 + STARTUP);
    check_set(set, 0, "not being watched");
}

static void *wait_at(void *barrier) {
    pthread_barrier_wait(barrier);
    return NULL;
}

TEST(too_many_threads_to_watch_are_noted_only_after_a_launch) {
    enum { THREADS = 260 };
    prepare();
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    skip_unless(limit.rlim_max >= 2048, "the descriptor limit is too low");
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){2048, limit.rlim_max}), 0);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = spawn(wait_at, &barrier);
    papikit_set set = start_counting(PAPIKIT_SCOPE_PROCESS);
    check_set(set, 0, NULL);
    launch("./ordinary", "touch", "1");
    check_set(set, 0, "too many CPUs or threads");
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
}

TEST(counting_carries_on_with_no_descriptors_for_the_watch) {
    prepare();
    papikit_set set = open_with("PAGE_FAULTS", (papikit_options){.scope = PAPIKIT_SCOPE_COMMAND});
    rlim_t room = (rlim_t)open_descriptors() + 4;
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){room, room}), 0);
    OK(papikit_set_start(set));
    launch("./ordinary", "touch", "3000");
    BETWEEN(stop(set), 3000, 3000 + STARTUP);
    check_set(set, 0, "too scarce");
}

static void count_in_a_forked_child(void) {
    papikit_set set = start_counting(PAPIKIT_SCOPE_CHILDREN);
    launch("./unreadable", "touch", "1");
    stop(set);
    check_set(set, 1, NULL);
}

TEST(a_forked_child_watches_for_itself_and_leaves_its_parents_watch_alone) {
    prepare();
    drop_root();
    int descriptors = open_descriptors();
    papikit_set set = start_counting(PAPIKIT_SCOPE_CHILDREN);
    in_child(count_in_a_forked_child);
    launch("./unreadable", "touch", "1");
    stop(set);
    check_set(set, 2, NULL);
    EQUAL(open_descriptors(), descriptors);
}

TEST(checking_launches_adds_no_faults) {
    prepare();
    papikit_set own = open_set("PAGE_FAULTS"), set = start_counting(PAPIKIT_SCOPE_CHILDREN);
    int64_t count;
    OK(papikit_set_read(set, &count, 1));
    for (int i = 0; i < 40; i++)
        launch("./ordinary", "touch", "1");
    OK(papikit_set_start(own));
    OK(papikit_set_read(set, &count, 1));
    FAULTS(stop(own), 0);
}
