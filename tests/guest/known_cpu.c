/* A CPU that libpapi knows, with seven counters. */
#include "guest.h"

#define SIX_MORE "TOT_CYC,BR_INS,BR_MSP,LD_INS,SR_INS,FP_INS"

static void an_eighth_event_harms_nothing(void) {
    papikit_set set = open_set("TOT_INS," SIX_MORE), eighth = open_set("VEC_INS");
    int64_t before = count_loop(set, 1000), counts[7];
    FAILS(papikit_set_add(set, PAPIKIT_VEC_INS), ECNFLCT, "7 hardware counters");
    EQUAL(count_loop(set, 1000), before);

    OK(papikit_set_start(set));
    run_loop(1000000);
    FAILS(papikit_set_start(eighth), ECNFLCT, "VEC_INS beside this thread's running sets (TOT_INS");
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
        for (uint64_t i = 0; i <= position; i++)
            EQUAL(result_value(result, i).quality, PAPIKIT_QUALITY_EXACT);
        papikit_result_free(result);
    }
}

static void fourteen_events_share_seven_counters(void) {
    papikit_set set =
        open_with("TOT_INS," SIX_MORE ",VEC_INS,TOT_IIS,L1_DCR,L1_DCW,L1_ICM,L1_DCM,L2_DCM",
                  (papikit_options){.flags = PAPIKIT_MULTIPLEX});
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
    papikit_set rivals =
        open_with(SIX_MORE ",VEC_INS,TOT_IIS,L1_DCR,L1_DCW,L1_ICM,L1_DCM", multiplex);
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
    FAILS(papikit_hotspots_start("L1_DCA", NULL), ENOSUPP, "derived");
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
    profiles_have_no_overhead("TOT_INS", 0);
    profiles_have_no_overhead(SIX_MORE ",VEC_INS,TOT_IIS,L1_DCM,TOT_INS", 9);
    fourteen_events_share_seven_counters();
    a_regions_shared_calls_are_scaled_with_its_other_calls();
    cycles_overflow_in_the_right_functions();
    BETWEEN(whole_program("21000000") - whole_program("11000000"), 20000000 - 500, 20000000 + 500);
    default_events_stay_exact_thread_by_thread();
    an_empty_measurement_is_light_and_constant();
    return 0;
}
