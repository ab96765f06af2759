/* A small harness for C tests. The program runs the one TEST that its argument names. */
#ifndef CHECK_H
#define CHECK_H

#include "workload.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <papikit.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { EXIT_SKIPPED = 77 };

/* Page faults that a sanitizer's own memory may add to an exact count. */
#ifndef SLACK
#define SLACK 0
#endif

void register_test(const char *name, void (*body)(void));

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        register_test(#name, name);                                                                \
    }                                                                                              \
    static void name(void)

static inline void check_range(int64_t value, int64_t least, int64_t most, const char *what,
                               const char *file, int line) {
    if (value >= least && value <= most)
        return;
    fprintf(stderr,
            "%s:%d: %s is %" PRId64 ", not from %" PRId64 " to %" PRId64 "\nlast error: %s\n", file,
            line, what, value, least, most, papikit_error_message());
    _exit(1);
}

#define BETWEEN(value, least, most)                                                                \
    check_range((int64_t)(value), least, most, #value, __FILE__, __LINE__)
#define EQUAL(value, expected) BETWEEN(value, (int64_t)(expected), (int64_t)(expected))
#define CHECK(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, PAPIKIT_OK)
#define FAULTS(value, expected) BETWEEN(value, expected, (expected) + SLACK)
#define FAILS(call, status, words)                                                                 \
    (EQUAL(call, PAPIKIT_##status), CHECK(strstr(papikit_error_message(), words)))

static inline void skip_unless(bool condition, const char *reason) {
    if (condition)
        return;
    fprintf(stderr, "%s\n", reason);
    _exit(EXIT_SKIPPED);
}

static inline papikit_set open_with(const char *events, papikit_options options) {
    papikit_set set = 0;
    options.size = sizeof options;
    OK(papikit_set_open(events, &options, &set));
    return set;
}

static inline papikit_set open_set(const char *events) {
    return open_with(events, (papikit_options){0});
}

static inline papikit_value value_in(papikit_set set, uint64_t index) {
    papikit_value value = {.size = sizeof value};
    OK(papikit_set_value(set, index, &value));
    return value;
}

/* The first event's final count. */
static inline int64_t stop(papikit_set set) {
    int64_t counts[32] = {0};
    OK(papikit_set_stop(set, counts, 32));
    return counts[0];
}

static inline int64_t count_touching(papikit_set set, int64_t pages) {
    /* After a fork, the workload's own code and stack fault too, and so would this array. */
    int64_t counts[32] = {0};
    touch_pages(1);
    OK(papikit_set_start(set));
    touch_pages(pages);
    OK(papikit_set_stop(set, counts, 32));
    return counts[0];
}

static inline papikit_value result_value(const papikit_result *result, uint64_t index) {
    papikit_value value = {.size = sizeof value};
    OK(papikit_result_value(result, index, &value));
    return value;
}

static inline papikit_result_info info_of(const papikit_result *result) {
    papikit_result_info info = {.size = sizeof info};
    OK(papikit_result_describe(result, &info));
    return info;
}

static inline const papikit_result *region_of(const papikit_result *result, uint64_t index) {
    const papikit_result *region = NULL;
    OK(papikit_result_region(result, index, &region));
    return region;
}

/* Valid until the next call. */
static inline const char *text_of(const papikit_result *result) {
    static char text[1 << 22];
    OK(papikit_result_format(result, PAPIKIT_FORMAT_TEXT, 0, text, sizeof text, NULL));
    return text;
}

static inline int32_t source_of(const char *event) {
    papikit_event_info info = {.size = sizeof info};
    OK(papikit_event_describe(event, NULL, &info));
    return info.source;
}

/* Skips never ask papikit, or a broken one would skip its own tests. This asks the kernel. */
static inline bool kernel_counts_faults(bool in_kernel_mode) {
    struct perf_event_attr faults = {.size = sizeof faults,
                                     .type = PERF_TYPE_SOFTWARE,
                                     .config = PERF_COUNT_SW_PAGE_FAULTS,
                                     .exclude_kernel = !in_kernel_mode,
                                     .exclude_hv = true};
    int counter = (int)syscall(SYS_perf_event_open, &faults, 0, -1, -1, 0UL);
    return counter >= 0 && close(counter) == 0;
}

static inline void need_perf(void) {
    skip_unless(kernel_counts_faults(false), "perf_event_open is denied here");
}

static inline void need_kernel_domain(void) {
    skip_unless(kernel_counts_faults(true), "counting in the kernel is denied here");
}

/* The runner asks libpapi, since initialising it here would change what the test starts from. */
static inline void need_libpapi(void) {
    const char *obstacle = getenv("LIBPAPI_OBSTACLE");
    skip_unless(!obstacle || !*obstacle, obstacle);
}

static inline void drop_root(void) {
    if (geteuid() == 0)
        CHECK(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
}

static inline pthread_t spawn(void *(*body)(void *), void *argument) {
    pthread_t thread;
    EQUAL(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

static inline void join(pthread_t thread) {
    EQUAL(pthread_join(thread, NULL), 0);
}

static inline void in_child(void (*body)(void)) {
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        body();
        _exit(0);
    }
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static inline int open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 4096; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

/* `brief` in CI, and `full` under ./dev stress. */
static inline int64_t stress_size(int64_t brief, int64_t full) {
    return getenv("PAPIKIT_STRESS") ? full : brief;
}

#endif
