/* Prints the kinds of the notes that measurements inside a simulated program get. */
#include "check.h"

#include <fenv.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void print_notes(const char *name, papikit_result *result) {
    const char *kind;
    printf("%s:", name);
    for (uint64_t i = 0; papikit_result_note_kind(result, i, &kind) == PAPIKIT_OK; i++)
        printf(" %s", kind);
    printf("\n");
    papikit_result_free(result);
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void make_a_missing_call(void *unused) {
    (void)unused;
    EQUAL(syscall(SYS_userfaultfd, 0), -1);
}

static void have_a_child_make_it(void *unused) {
    if (fork() == 0) {
        make_a_missing_call(unused);
        _exit(0);
    }
    wait(NULL);
}

static void sample(const char *name, papikit_work work, int32_t scope) {
    papikit_result *result;
    const papikit_options options = {.size = sizeof options, .scope = scope};
    OK(papikit_profile(work, NULL, "TOT_INS", &options, &result));
    print_notes(name, result);
}

int main(void) {
    papikit_result *result;
    papikit_set before = open_set("TOT_INS"), around = open_set("TOT_INS");
    OK(papikit_set_start(before));
    stop(before);
    OK(papikit_set_start(around));
    OK(papikit_region_begin("all"));
    sample("child", have_a_child_make_it, PAPIKIT_SCOPE_CHILDREN);
    sample("during", make_a_missing_call, PAPIKIT_SCOPE_THREAD);
    sample("after", do_nothing, PAPIKIT_SCOPE_CHILDREN);
    OK(papikit_region_end("all"));
    stop(around);
    OK(papikit_set_result(before, &result));
    print_notes("before", result);
    OK(papikit_set_result(around, &result));
    print_notes("around", result);
    OK(papikit_regions_result(0, &result));
    print_notes("regions", result);
    fesetround(FE_UPWARD);
    sample("rounding", do_nothing, PAPIKIT_SCOPE_THREAD);
    fesetround(FE_TONEAREST);
    sample("restored", do_nothing, PAPIKIT_SCOPE_THREAD);
    return 0;
}
