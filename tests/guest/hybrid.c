/* Two kinds of core, each with its own PMU: CPU 0 is a Cortex-A53, and CPU 1 a Cortex-A57.
 * The emulator counts right only while one CPU is busy, so threads here take turns. */
#include "guest.h"

#include <sched.h>

#define LITTLE "armv8_cortex_a53"
#define BIG "armv8_cortex_a57"
#define SEVEN_RAW "r08,r008,r0008,r00008,r011,r0011,r00011"

/* What the other CPU does while a thread moves is counted too. */
enum { MOVING = 300000 };

static void allow_cpus(unsigned long mask) {
    EQUAL(sched_setaffinity(0, sizeof mask, (cpu_set_t *)&mask), 0);
}

static void move_to(int cpu) {
    allow_cpus(1UL << cpu);
}

/* 10,000,000 instructions on the little core, and 40,000,000 on the big one. */
static void *work_on_both(void *unused) {
    move_to(0);
    run_loop(5000000);
    move_to(1);
    run_loop(20000000);
    return unused;
}

static int64_t part_in(const papikit_result *result, const char *kind) {
    static char json[1 << 16];
    OK(papikit_result_format(result, PAPIKIT_FORMAT_JSON, 0, json, sizeof json, NULL));
    const char *cores = strstr(json, "\"cores\""), *key = cores ? strstr(cores, kind) : NULL;
    return key ? strtoll(strchr(key, ':') + 1, NULL, 10) : -1;
}

static void check_both_kinds(papikit_result *result, int64_t more) {
    BETWEEN(result_value(result, 0).count, 50000000 - 1000, 50000000 + more);
    EQUAL(result_value(result, 0).quality, PAPIKIT_QUALITY_EXACT);
    BETWEEN(part_in(result, LITTLE), 10000000 - 1000, 10000000 + more);
    BETWEEN(part_in(result, BIG), 40000000 - 1000, 40000000 + more);
    EQUAL(part_in(result, LITTLE) + part_in(result, BIG), result_value(result, 0).count);
    CHECK(strstr(text_of(result), "% on " BIG));
    papikit_result_free(result);
}

static papikit_result *stopped_result(papikit_set set) {
    papikit_result *result;
    stop(set);
    OK(papikit_set_result(set, &result));
    OK(papikit_set_destroy(set));
    return result;
}

static void each_kind_counts_exactly(void) {
    papikit_set set = open_set("TOT_INS,TOT_CYC,PAGE_FAULTS");
    for (int round = 0; round < 4; round++) {
        move_to(round % 2);
        EQUAL(count_loop(set, 1001000) - count_loop(set, 1000), 2000000);
        for (uint64_t i = 0; i < 3; i++)
            EQUAL(value_in(set, i).quality, PAPIKIT_QUALITY_EXACT);
    }
    OK(papikit_set_destroy(set));
}

static void work(void *unused) {
    work_on_both(unused);
}

static void every_scope_adds_the_kinds(void) {
    for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_PROCESS; scope++) {
        papikit_set set = open_with("TOT_INS,r8", (papikit_options){.scope = scope});
        OK(papikit_set_start(set));
        if (scope == PAPIKIT_SCOPE_THREAD)
            work_on_both(NULL);
        else
            join(spawn(work_on_both, NULL));
        check_both_kinds(stopped_result(set), MOVING);
    }
    check_both_kinds(stat_of("-e TOT_INS /bin/program work"), 5 * MOVING);
    papikit_result *result;
    OK(papikit_profile(work, NULL, "TOT_INS", NULL, &result));
    check_both_kinds(result, MOVING);
}

static void nested_sets_and_regions_keep_their_own_parts(void) {
    papikit_set outer = open_set("TOT_INS"), inner = open_set("TOT_INS,TOT_CYC");
    OK(papikit_regions_configure("TOT_INS", NULL));
    move_to(0);
    OK(papikit_set_start(outer));
    run_loop(3000000);
    OK(papikit_set_reset(outer));
    OK(papikit_set_start(inner));
    OK(papikit_region_begin("both"));
    work_on_both(NULL);
    OK(papikit_region_end("both"));
    stop(outer);
    check_both_kinds(stopped_result(inner), 2 * MOVING);
    papikit_result *result;
    OK(papikit_set_result(outer, &result));
    check_both_kinds(result, 2 * MOVING);
    OK(papikit_regions_result(1, &result));
    BETWEEN(result_value(region_of(result, 0), 0).count, 50000000, 50000000 + MOVING);
    EQUAL(result_value(region_of(result, 0), 0).quality, PAPIKIT_QUALITY_EXACT);
}

static void an_event_of_one_kind_is_not_extrapolated(void) {
    papikit_set set = open_set(BIG "/inst_retired/," LITTLE "/instructions/," BIG "/event=0x11/");
    OK(papikit_set_start(set));
    work_on_both(NULL);
    BETWEEN(stop(set), 40000000, 40000000 + MOVING);
    BETWEEN(value_in(set, 1).count, 10000000, 10000000 + MOVING);
    for (uint64_t i = 0; i < 3; i++)
        EQUAL(value_in(set, i).quality, PAPIKIT_QUALITY_EXACT);
    move_to(0);
    EQUAL(count_loop(set, 1000), 0);
    EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_EXACT);
}

static void multiplexing_estimates_the_sum(void) {
    const papikit_options multiplex = {.flags = PAPIKIT_MULTIPLEX};
    papikit_set few = open_with("TOT_INS,TOT_CYC", multiplex);
    OK(papikit_set_start(few));
    work_on_both(NULL);
    check_both_kinds(stopped_result(few), MOVING);

    papikit_set many = open_with("TOT_INS," SEVEN_RAW ",r8,r11,r000008", multiplex);
    OK(papikit_set_start(many));
    for (int i = 0; i < 4; i++)
        work_on_both(NULL);
    papikit_result *result = stopped_result(many);
    for (uint64_t i = 0; i < 11; i++)
        BETWEEN(result_value(result, i).count, 194000000, 206000000);
    EQUAL(result_value(result, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
    BETWEEN(100 * result_value(result, 0).share, 20, 95);
}

static void a_short_program_on_one_kind_is_not_exact_when_events_wait(void) {
    move_to(0);
    papikit_result *result = stat_of("-m -e " SEVEN_RAW ",r8,r11,TOT_INS,TOT_CYC true");
    int exact = 0;
    for (uint64_t i = 0; i < 11; i++)
        exact += result_value(result, i).quality == PAPIKIT_QUALITY_EXACT;
    BETWEEN(exact, 0, 7);
}

static void a_counter_held_on_the_other_kind_is_found(void) {
    char type[16] = "";
    int file = open("/sys/bus/event_source/devices/" BIG "/type", O_RDONLY);
    CHECK(read(file, type, sizeof type - 1) > 0);
    int watchdog = hold_a_counter((uint32_t)strtoul(type, NULL, 10), 0x11, 1);
    const papikit_options command = {.size = sizeof command, .scope = PAPIKIT_SCOPE_COMMAND};
    papikit_set set;
    move_to(0);
    OK(papikit_set_open(SEVEN_RAW, &command, &set)); /* It will never run on the big core. */
    allow_cpus(3);
    FAILS(papikit_set_open(SEVEN_RAW, &command, &set), ECNFLCT, "watchdog");
    cpu_set_t allowed;
    EQUAL(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    EQUAL(CPU_COUNT(&allowed), 2);
    close(watchdog);
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1)
        return work_on_both(NULL) != NULL;
    papikit_set set;
    FAILS(papikit_set_open("BR_INS", NULL, &set), ENOSUPP, "");
    FAILS(papikit_set_open("r21", NULL, &set), ENOSUPP, "does not implement it");
    each_kind_counts_exactly();
    every_scope_adds_the_kinds();
    nested_sets_and_regions_keep_their_own_parts();
    an_event_of_one_kind_is_not_extrapolated();
    multiplexing_estimates_the_sum();
    a_short_program_on_one_kind_is_not_exact_when_events_wait();
    a_counter_held_on_the_other_kind_is_found();
    return 0;
}
