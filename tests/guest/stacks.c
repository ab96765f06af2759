/* Profiles on Arm, of a hardware event, and under the kernel's throttle. Prints each as JSON. */
#include "guest.h"

#define main run_scene
#define spin spin_for_milliseconds
#define thread_us own_thread_us
#include "../cli/programs/sampled.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

static void profile(const char *event, const char *scene) {
    char command[200];
    snprintf(command, sizeof command,
             "papikit stat -w -e PAGE_FAULTS --hotspots=%s --json - /bin/program %s", event, scene);
    EQUAL(system(command), 0);
    EQUAL(system("echo ---"), 0);
}

int main(int count, char **words) {
    if (count > 1)
        return run_scene(count, words);
    profile("PAGE_FAULTS", "awkward 500 pages");
    profile("TOT_CYC", "split 25 ms");
    EQUAL(system("echo 250 >/proc/sys/kernel/perf_event_max_sample_rate"), 0);
    profile("TASK_CLOCK", "split 10 ms");

    papikit_result *result;
    OK(papikit_hotspots_start("TOT_CYC", NULL));
    three_quarters(40000);
    OK(papikit_hotspots_stop(&result));
    OK(papikit_result_save(result, PAPIKIT_FORMAT_JSON, "/dev/stdout"));
    return 0;
}
