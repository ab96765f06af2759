/* Domains, components, and what libpapi knows. */
#include "check.h"
#include "deny_perf.h"

#include <errno.h>
#include <papi.h>
#include <sys/resource.h>

TEST(the_tables_agree_with_libpapi) {
    static const struct {
        int ours, theirs;
    } codes[] = {
#define SAME(name) {PAPIKIT_##name, PAPI_##name}
        SAME(OK),         SAME(EINVAL),        SAME(ENOMEM),      SAME(ESYS),
        SAME(ECMP),       SAME(ECLOST),        SAME(EBUG),        SAME(ENOEVNT),
        SAME(ECNFLCT),    SAME(ENOTRUN),       SAME(EISRUN),      SAME(ENOEVST),
        SAME(ENOTPRESET), SAME(ENOCNTR),       SAME(EMISC),       SAME(EPERM),
        SAME(ENOINIT),    SAME(ENOCMP),        SAME(ENOSUPP),     SAME(ENOIMPL),
        SAME(EBUF),       SAME(EINVAL_DOM),    SAME(EATTR),       SAME(ECOUNT),
        SAME(ECOMBO),     SAME(ECMP_DISABLED), SAME(EDELAY_INIT), SAME(EMULPASS),
#ifdef PAPI_PARTIAL
        SAME(PARTIAL),
#endif
    };
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        EQUAL(codes[i].ours, codes[i].theirs);
    EQUAL(sizeof codes / sizeof *codes, PAPI_NUM_ERRORS);

    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    for (int32_t preset = 1; preset <= 108; preset++) {
        char name[PAPI_MAX_STR_LEN];
        EQUAL(PAPI_event_code_to_name((int)(PAPI_PRESET_MASK | (unsigned)(preset - 1)), name),
              PAPI_OK);
        EQUAL(papikit_event_find(name), preset);
    }
    EQUAL(papikit_event_at(108), PAPIKIT_TASK_CLOCK);
}

static void check_sleeps(void) {
    papikit_set set = open_set("CONTEXT_SWITCHES");
    OK(papikit_set_start(set));
    sleep_briefly(20);
    BETWEEN(stop(set), 20, 1000);
    EQUAL(value_in(set, 0).domain, PAPIKIT_DOMAIN_ALL);
}

TEST(twenty_sleeps_root_or_not) {
    check_sleeps();
    drop_root();
    papikit_release();
    check_sleeps();
}

static void read_into_fresh_pages(size_t pages) {
    size_t bytes = pages * (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int zeros = open("/dev/zero", O_RDONLY);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    EQUAL(syscall(SYS_read, zeros, memory, bytes), bytes);
    close(zeros);
}

TEST(domains_split_the_faults) {
    need_kernel_domain();
    papikit_set user = open_set("PAGE_FAULTS"),
                named = open_set("faults:k,perf::PAGE-FAULTS:u=1:k=1");
    papikit_set kernel =
        open_with("PAGE_FAULTS", (papikit_options){.domain = PAPIKIT_DOMAIN_KERNEL});
    read_into_fresh_pages(1);
    OK(papikit_set_start(named));
    OK(papikit_set_start(kernel));
    OK(papikit_set_start(user));
    OK(papikit_set_reset(named));
    read_into_fresh_pages(1000);
    touch_pages(300);
    FAULTS(stop(user), 300);
    FAULTS(stop(kernel), 1000);
    FAULTS(stop(named), 1000);
    FAULTS(value_in(named, 1).count, 1300);
    CHECK(strcmp(value_in(named, 0).event, "PAGE_FAULTS:k") == 0);
    EQUAL(value_in(user, 0).domain, PAPIKIT_DOMAIN_USER);
    EQUAL(value_in(kernel, 0).domain, PAPIKIT_DOMAIN_KERNEL);
}

TEST(the_default_domain_nests_with_user_by_name) {
    need_perf();
    papikit_set by_default = open_set("PAGE_FAULTS");
    OK(papikit_set_start(by_default));
    FAULTS(count_touching(
               open_with("PAGE_FAULTS", (papikit_options){.domain = PAPIKIT_DOMAIN_USER}), 1000),
           1000);
    BETWEEN(stop(by_default), 1001, 1020 + 4 * SLACK);
}

static int64_t user_us(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_utime.tv_sec * 1000000 + usage.ru_utime.tv_usec;
}

/* The kernel divides time between the modes by its ticks, of which a busy machine may give a thread
 * few. So this works until the kernel has seen it. */
TEST(a_clock_in_one_domain_is_an_estimate) {
    papikit_set set = open_with("TASK_CLOCK", (papikit_options){.domain = PAPIKIT_DOMAIN_USER});
    OK(papikit_set_start(set));
    int64_t began = user_us();
    while (user_us() - began < 100000)
        spin(1000);
    int64_t counted = stop(set);
    BETWEEN(counted, 100000000, 1000 * (user_us() - began) + 20000000);
    EQUAL(value_in(set, 0).source, PAPIKIT_SOURCE_RUSAGE);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    EQUAL(value_in(open_set("TASK_CLOCK"), 0).domain, PAPIKIT_DOMAIN_ALL);
}

TEST(a_native_event_counts_in_every_scope) {
    need_libpapi();
    const char *name = "perf::PERF_COUNT_SW_PAGE_FAULTS_MIN";
    FAULTS(count_touching(open_set(name), 1000), 1000);
    papikit_set wide = open_with(name, (papikit_options){.scope = PAPIKIT_SCOPE_CHILDREN});
    OK(papikit_set_start(wide));
    touch_pages_on_a_thread(1000);
    BETWEEN(stop(wide), 1000, 1050 + 5 * SLACK);
}

TEST(seccomp_that_answers_enosys) {
    papikit_set set;
    CHECK(deny_perf(ENOSYS));
    FAILS(papikit_set_open("TOT_INS", NULL, &set), EPERM, "seccomp");
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 1000), 1000);
}

TEST(a_disabled_component_says_why) {
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    int index = 0;
    while (index < PAPI_num_components() && !PAPI_get_component_info(index)->disabled)
        index++;
    skip_unless(index < PAPI_num_components(), "every libpapi component is enabled here");
    papikit_component_info component = {.size = sizeof component};
    OK(papikit_component_describe((uint64_t)index, &component));
    CHECK(*component.disabled_reason);
    char name[200];
    papikit_set set;
    snprintf(name, sizeof name, "%s:::anything", component.name);
    FAILS(papikit_set_open(name, NULL, &set), ENOSUPP, component.disabled_reason);
}

TEST(the_machine_and_its_timers) {
    papikit_machine_info machine = {.size = sizeof machine};
    OK(papikit_machine_describe(&machine));
    BETWEEN(machine.cpus, sysconf(_SC_NPROCESSORS_ONLN), sysconf(_SC_NPROCESSORS_CONF));
    EQUAL(machine.hardware_counters > 0, source_of("TOT_CYC") != PAPIKIT_SOURCE_NONE);
    EQUAL(*machine.libpapi_version - '0', PAPI_VERSION_MAJOR(PAPI_VERSION));
    int64_t process = papikit_process_cpu_ns(), thread = papikit_thread_cpu_ns();
    spin(10000);
    BETWEEN(papikit_thread_cpu_ns() - thread, 9990000, 100000000);
    BETWEEN(papikit_process_cpu_ns() - process, 9990000, 200000000);
}

TEST(rusage_admits_to_children_that_the_kernel_reaps) {
    setenv("PAPIKIT_SOURCES", "rusage", 1);
    const struct sigaction ways[] = {
        {.sa_handler = SIG_DFL}, {.sa_handler = SIG_IGN}, {.sa_flags = SA_NOCLDWAIT}};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        sigaction(SIGCHLD, &ways[i], NULL);
        papikit_set set =
            open_with("PAGE_FAULTS", (papikit_options){.scope = PAPIKIT_SCOPE_PROCESS});
        OK(papikit_set_start(set));
        if (fork() == 0) {
            touch_pages(5000);
            _exit(0);
        }
        wait(NULL);
        EQUAL(stop(set) >= 5000, i == 0);
        EQUAL(value_in(set, 0).quality, i ? PAPIKIT_QUALITY_ESTIMATED : PAPIKIT_QUALITY_EXACT);
    }
}
