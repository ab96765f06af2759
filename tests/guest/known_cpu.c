/* A CPU that libpapi knows, with seven counters. */
#include "guest.h"

/* The emulator counts only instructions and cycles, so these are other ways to ask for them. */
#define SIX_MORE "TOT_CYC,r8,r11,INST_RETIRED,INST_RETIRED:uk,TOT_CYC:k"
#define SEVEN_RAW "r08,r008,r0008,r00008,r011,r0011,r00011"

static void an_eighth_event_harms_nothing(void) {
    papikit_set set = open_set("TOT_INS," SIX_MORE), eighth = open_set("TOT_INS:k");
    int64_t before = count_loop(set, 1000), counts[7];
    FAILS(papikit_set_add_named(set, "TOT_INS:k"), ECNFLCT, "7 hardware counters");
    EQUAL(count_loop(set, 1000), before);

    OK(papikit_set_start(set));
    run_loop(1000000);
    FAILS(papikit_set_start(eighth), ECNFLCT,
          "TOT_INS:k beside this thread's running sets (TOT_INS");
    run_loop(1000000);
    OK(papikit_set_stop(set, counts, 7));
    BETWEEN(counts[0], 4000000, 4010000);
    count_loop(eighth, 1);
}

static void nested_sets_are_exact(void) {
    papikit_set outer = open_set("TOT_CYC"), inner = open_set("TOT_INS,PAGE_FAULTS");
    OK(papikit_set_start(outer));
    int64_t constant = count_loop(inner, 1000) - 2000;
    EQUAL(count_loop(inner, 1000000), 2000000 + constant);
    BETWEEN(stop(outer), 2002000, 2020000);
}

static void an_empty_measurement_is_light_and_constant(void) {
    papikit_set set = open_set("TOT_INS");
    int64_t first = count_loop(set, 1);
    for (int i = 0; i < 20; i++)
        EQUAL(count_loop(set, 1), first);
    BETWEEN(first - 2, 0, 250 + 5); /* With the five that pass the arguments. */
}

static void loop(void *n) {
    run_loop(*(uint64_t *)n);
}

static void profiles_have_no_overhead(const char *events, uint64_t position) {
    for (uint64_t n = 1000; n <= 1000000; n *= 1000) {
        papikit_result *result;
        OK(papikit_profile(loop, &n, events, NULL, &result));
        BETWEEN(result_value(result, position).count, 2 * (int64_t)n - 10, 2 * (int64_t)n + 10);
        EQUAL(info_of(result).values, position + 1);
        /* A timer's tick in an empty run makes the kernel's zero an estimate. */
        for (uint64_t i = 0; i <= position; i++)
            if (result_value(result, i).count ||
                result_value(result, i).domain != PAPIKIT_DOMAIN_KERNEL)
                EQUAL(result_value(result, i).quality, PAPIKIT_QUALITY_EXACT);
        papikit_result_free(result);
    }
}

static void fourteen_events_share_seven_counters(void) {
    papikit_set set =
        open_with("TOT_INS," SIX_MORE "," SEVEN_RAW, (papikit_options){.flags = PAPIKIT_MULTIPLEX});
    for (int i = 0; i < 10; i++) {
        BETWEEN(count_loop(set, 100000000), 196000000, 204000000);
        EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_ESTIMATED);
        BETWEEN(100 * value_in(set, 0).share, 20, 70);
    }
    /* Too short for a turn each. */
    count_loop(set, 100);
    int never_ran = 0;
    for (uint64_t i = 0; i < 14; i++) {
        papikit_value value = value_in(set, i);
        EQUAL(value.count == PAPIKIT_NOT_COUNTED, value.quality == PAPIKIT_QUALITY_NOT_COUNTED);
        never_ran += value.count == PAPIKIT_NOT_COUNTED;
    }
    BETWEEN(never_ran, 1, 13);
}

/* Alone, TOT_INS is on a counter throughout. Beside a full set of others it takes turns. */
static void a_regions_shared_calls_are_scaled_with_its_other_calls(void) {
    papikit_options multiplex = {.size = sizeof multiplex, .flags = PAPIKIT_MULTIPLEX};
    papikit_set rivals = open_with(SIX_MORE ",r08,r008,r0008,r011,r0011,r00011", multiplex);
    OK(papikit_regions_configure("TOT_INS", &multiplex));
    for (int call = 0; call < 4; call++) {
        if (call == 2)
            OK(papikit_set_start(rivals));
        OK(papikit_region_begin("loop"));
        run_loop(100000000);
        OK(papikit_region_end("loop"));
    }
    OK(papikit_set_destroy(rivals));
    papikit_result *result;
    OK(papikit_regions_result(1, &result));
    papikit_value value = result_value(region_of(result, 0), 0);
    BETWEEN(value.count, 784000000, 816000000);
    EQUAL(value.self, value.count);
    EQUAL(value.quality, PAPIKIT_QUALITY_ESTIMATED);
    BETWEEN(100 * value.share, 60, 90);
    papikit_result_free(result);
}

static void cycles_overflow_in_the_right_functions(void) {
    papikit_result *result;
    papikit_hotspot hotspot = {.size = sizeof hotspot};
    OK(papikit_hotspots_start(
        "TOT_CYC",
        &(papikit_hotspots_options){.size = sizeof(papikit_hotspots_options), .period = 200003}));
    three_quarters(60000);
    one_quarter(60000);
    OK(papikit_hotspots_stop(&result));
    OK(papikit_result_hotspot(result, 0, &hotspot));
    CHECK(strstr(hotspot.function, "three_quarters"));
    BETWEEN(100 * hotspot.share, 70, 80);
}

static void what_the_pmu_lacks_is_unavailable(void) {
    static const char *const absent[] = {"BR_INS", "BR_MSP", "LD_INS",
                                         "L1_DCA", "FP_INS", "L1D_READ_ACCESS",
                                         "r21",    "r76",    "armv8_pmuv3/event=0x10/"};
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++) {
        for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_COMMAND; scope++) {
            papikit_options options = {.size = sizeof options, .scope = scope};
            papikit_set set;
            FAILS(papikit_set_open(absent[i], &options, &set), ENOSUPP, "does not implement it");
        }
    }
    papikit_set set;
    FAILS(papikit_set_open("cache-misses", NULL, &set), ENOSUPP, "the kernel has no counter");
    FAILS(papikit_set_open("REF_CYC", NULL, &set), ENOSUPP, "the nearest that counts is TOT_CYC");
}

static void perfs_names_count_instructions(void) {
    static const char *const names[] = {"r8", "R0x08:u", "armv8_pmuv3/inst_retired/",
                                        "armv8_pmuv3/instructions/u",
                                        "armv8_pmuv3/event=8, long=0/,TOT_CYC"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        papikit_set set = open_set(names[i]);
        EQUAL(count_loop(set, 1001000) - count_loop(set, 1000), 2000000);
        EQUAL(value_in(set, 0).quality, PAPIKIT_QUALITY_EXACT);
        OK(papikit_set_destroy(set));
    }
}

static void a_held_counter_is_found_before_the_run(void) {
    int watchdog = hold_a_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0);
    papikit_set set;
    for (int32_t scope = PAPIKIT_SCOPE_THREAD; scope <= PAPIKIT_SCOPE_COMMAND; scope++) {
        papikit_options options = {.size = sizeof options, .scope = scope};
        FAILS(papikit_set_open("r8:k," SIX_MORE, &options, &set), ECNFLCT, "too many events");
    }
    const papikit_options init = {.size = sizeof init, .pid = 1};
    FAILS(papikit_set_open(SEVEN_RAW, &init, &set), ECNFLCT, "watchdog");
    /* Six on libpapi's counters leave none for one that only the perf source counts. */
    FAILS(papikit_set_open(SIX_MORE ",armv8_pmuv3/event=8/", NULL, &set), ECNFLCT, "watchdog");

    CHECK(system("papikit stat -e " SEVEN_RAW " touch /tmp/ran 2>/dev/null") != 0);
    CHECK(access("/tmp/ran", F_OK) != 0);
    papikit_result *result = stat_of("-m -e " SEVEN_RAW " /bin/program 50000000");
    BETWEEN(result_value(result, 0).count, 98000000, 103000000);
    EQUAL(result_value(result, 0).quality, PAPIKIT_QUALITY_ESTIMATED);

    const papikit_options children = {.size = sizeof children, .scope = PAPIKIT_SCOPE_CHILDREN};
    OK(papikit_profile(loop, &(uint64_t){1000000}, SEVEN_RAW, &children, &result));
    for (uint64_t i = 0; i < 7; i++) {
        BETWEEN(result_value(result, i).count, 2000000 - 100, 2000000 + 100);
        EQUAL(result_value(result, i).quality, PAPIKIT_QUALITY_EXACT);
    }
    close(watchdog);
}

/* The program ends before the events have all had a turn. */
static void a_child_that_exits_while_an_event_waits_is_not_exact(void) {
    papikit_result *result =
        stat_of("-m -e " SEVEN_RAW ",r8,r11,TOT_INS,TOT_CYC /bin/program 1000000");
    int exact = 0;
    for (uint64_t i = 0; i < 11; i++) {
        papikit_value value = result_value(result, i);
        if (value.quality == PAPIKIT_QUALITY_EXACT)
            BETWEEN(value.count, 2000000, 3000000);
        exact += value.quality == PAPIKIT_QUALITY_EXACT;
    }
    BETWEEN(exact, 0, 7);
}

static int64_t whole_program(const char *n) {
    char command[100];
    papikit_result *result;
    snprintf(command, sizeof command, "papiex -nw -e TOT_INS --json /tmp/r.json /bin/program %s",
             n);
    EQUAL(system(command), 0);
    OK(papikit_result_load("/tmp/r.json", &result));
    const papikit_result *thread;
    OK(papikit_result_thread(result, 0, &thread));
    BETWEEN(result_value(thread, 0).count - 2 * strtoll(n, NULL, 10), 0, 50000);
    return result_value(result, 0).count;
}

static void default_events_stay_exact_thread_by_thread(void) {
    papikit_result *result;
    EQUAL(system("papiex -nw --json /tmp/r.json /bin/program 10000000"), 0);
    OK(papikit_result_load("/tmp/r.json", &result));
    BETWEEN(result_value(result, 0).count, 20000000, 21000000);
    CHECK(!strstr(text_of(result), "estimated"));
}

int main(int argc, char **argv) {
    if (argc > 1) {
        run_loop(strtoull(argv[1], NULL, 10));
        return 0;
    }
    papikit_set set;
    papikit_machine_info machine = {.size = sizeof machine};
    OK(papikit_machine_describe(&machine));
    EQUAL(machine.hardware_counters, 7);
    FAILS(papikit_set_open("L3_TCM", NULL, &set), ENOSUPP, "not defined for this CPU");
    check_loops_are_exact(PAPIKIT_SOURCE_PAPI);
    an_eighth_event_harms_nothing();
    nested_sets_are_exact();
    what_the_pmu_lacks_is_unavailable();
    perfs_names_count_instructions();
    a_child_that_exits_while_an_event_waits_is_not_exact();
    a_held_counter_is_found_before_the_run();
    profiles_have_no_overhead("TOT_INS", 0);
    profiles_have_no_overhead(SIX_MORE ",TOT_INS:uk,r8:uk,r11:uk,TOT_INS", 9);
    fourteen_events_share_seven_counters();
    a_regions_shared_calls_are_scaled_with_its_other_calls();
    cycles_overflow_in_the_right_functions();
    BETWEEN(whole_program("21000000") - whole_program("11000000"), 20000000 - 500, 20000000 + 500);
    default_events_stay_exact_thread_by_thread();
    an_empty_measurement_is_light_and_constant();
    return 0;
}
