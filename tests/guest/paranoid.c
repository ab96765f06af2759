/* Each level of kernel.perf_event_paranoid, as root and not. */
#include "../support/deny_perf.h"
#include "guest.h"

#include <errno.h>
#include <linux/capability.h>

static int level;

static void check_what_always_counts(void) {
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 1000), 1000);
    papikit_set switches = open_set("CONTEXT_SWITCHES");
    OK(papikit_set_start(switches));
    sleep_briefly(20);
    BETWEEN(stop(switches), 20, 40);
}

static void as_root(void) {
    papikit_set set = open_set("TOT_INS");
    BETWEEN(count_loop(set, 1000000), 2000000, 2000300);
    BETWEEN(count_loop(open_set("TOT_INS:k"), 1000000), 1, 200000);
    EQUAL(value_in(set, 0).source, level == 3 ? PAPIKIT_SOURCE_PERF : PAPIKIT_SOURCE_PAPI);
    if (level == 3)
        FAILS(papikit_set_open("FP_INS", NULL, &set), EPERM, "even for root");
    check_what_always_counts();
}

static void as_user(void) {
    papikit_set set;
    char words[64];
    drop_root();
    snprintf(words, sizeof words, "perf_event_paranoid is %d", level);
    if (level <= 2) {
        BETWEEN(count_loop(open_set("TOT_INS"), 1000000), 2000000, 2000300);
    } else {
        FAILS(papikit_set_open("TOT_INS", NULL, &set), EPERM, words);
        CHECK(strstr(papikit_error_message(), "perf_event_paranoid=2`"));
    }
    const papikit_options all = {.size = sizeof all, .domain = PAPIKIT_DOMAIN_ALL};
    if (level <= 1) {
        BETWEEN(count_loop(open_with("TOT_INS", all), 1000000), 2000500, 2200000);
    } else {
        FAILS(papikit_set_open("TOT_INS", &all, &set), EPERM, words);
        CHECK(strstr(papikit_error_message(), "perf_event_paranoid=1`"));
    }
    EQUAL(source_of("CONTEXT_SWITCHES"), level <= 1 ? PAPIKIT_SOURCE_PAPI : PAPIKIT_SOURCE_RUSAGE);
    check_what_always_counts();
    const papikit_options init = {.size = sizeof init, .pid = 1};
    if (level <= 2)
        FAILS(papikit_set_open("TOT_INS", &init, &set), EPERM, "another user's");
}

/* As in a container that was given the capability. */
static void with_cap_perfmon(void) {
    enum { PERFMON = 38 };
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct only[2] = {{0}, {1U << (PERFMON - 32), 1U << (PERFMON - 32), 0}};
    EQUAL(syscall(SYS_capset, &header, only), 0);
    papikit_set set;
    if (level <= 2)
        OK(papikit_set_open("TOT_INS:k", NULL, &set));
    else
        FAILS(papikit_set_open("TOT_INS", NULL, &set), EPERM, "even with CAP_PERFMON");
}

static void in_a_container(void) {
    CHECK(deny_perf(EPERM));
    papikit_set set;
    FAILS(papikit_set_open("TOT_INS", NULL, &set), EPERM, "--cap-add PERFMON");
    EQUAL(!!strstr(papikit_error_message(), "perf_event_paranoid=2"), level > 2);
}

int main(void) {
    for (level = -1; level <= 4; level++) {
        int setting = open("/proc/sys/kernel/perf_event_paranoid", O_WRONLY);
        CHECK(dprintf(setting, "%d\n", level) > 0 && close(setting) == 0);
        fprintf(stderr, "level %d\n", level);
        in_child(as_root);
        in_child(as_user);
        in_child(with_cap_perfmon);
        in_child(in_a_container);
    }
    return 0;
}
