/* Under --simulate: libpapi's presets against papikit's, and its overflows. */
#include "check.h"

#include <papi.h>

enum { TURNS = 1000000, PERIOD = 10000 };

static int set_of(int event) {
    int set = PAPI_NULL;
    EQUAL(PAPI_create_eventset(&set), PAPI_OK);
    EQUAL(PAPI_add_event(set, event), PAPI_OK);
    return set;
}

/* Some of every cost, and far more than the calls around it have. */
static void mixed_work(void) {
    static volatile double numbers[3 << 19];
    uint64_t random = 1;
    for (int i = 0; i < 50000; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        volatile double *number = &numbers[(random >> 33) % (sizeof numbers / sizeof *numbers)];
        if (random >> 63)
            *number = i / 3.0;
        else
            (void)*number;
    }
}

/* papikit's span lies within one of libpapi's, and around another. */
static void check_presets(void) {
    enum { PRESETS = 108 };
    static long long theirs[4][PRESETS];
    static int64_t ours[PRESETS];
    int set = PAPI_NULL, count = 0;
    papikit_set own = open_set("L1_DCM"); /* the first preset */
    EQUAL(PAPI_create_eventset(&set), PAPI_OK);
    for (int code = PAPI_PRESET_MASK; code < PAPI_PRESET_MASK + PRESETS; code++) {
        int32_t event = PAPIKIT_L1_DCM + (code - PAPI_PRESET_MASK); /* in the same order */
        bool is_simulated = !count || papikit_set_add(own, event) == PAPIKIT_OK;
        EQUAL(PAPI_query_event(code) == PAPI_OK, is_simulated);
        EQUAL(PAPI_add_event(set, code) == PAPI_OK, is_simulated);
        count += is_simulated;
    }
    BETWEEN(count, 80, PRESETS);
    OK(papikit_set_start(own));
    OK(papikit_set_stop(own, ours, PRESETS));
    EQUAL(PAPI_start(set), PAPI_OK);
    EQUAL(PAPI_read(set, theirs[0]), PAPI_OK);
    OK(papikit_set_start(own));
    EQUAL(PAPI_read(set, theirs[1]), PAPI_OK);
    mixed_work();
    EQUAL(PAPI_read(set, theirs[2]), PAPI_OK);
    OK(papikit_set_stop(own, ours, PRESETS));
    EQUAL(PAPI_stop(set, theirs[3]), PAPI_OK);
    for (int i = 0; i < count; i++)
        BETWEEN(ours[i], theirs[2][i] - theirs[1][i], theirs[3][i] - theirs[0][i]);
    EQUAL(PAPI_cleanup_eventset(set), PAPI_OK);
}

/* Two loops, each in a section of its own, whose ends the linker names. */
#define LOOP_IN(name)                                                                              \
    extern char name##_start[] __asm__("__start_" #name "_code");                                  \
    extern char name##_end[] __asm__("__stop_" #name "_code");                                     \
    __attribute__((noinline, section(#name "_code"))) void name(uint64_t turns) {                  \
        run_loop(turns);                                                                           \
    }
LOOP_IN(heavy)
LOOP_IN(light)

static long long run_loops(int set) {
    long long count;
    EQUAL(PAPI_start(set), PAPI_OK);
    heavy(3 * (uint64_t)TURNS);
    light(TURNS);
    EQUAL(PAPI_stop(set, &count), PAPI_OK);
    return count;
}

static _Thread_local struct { int all, in_heavy, in_light; } overflows;

static void on_overflow(int set, void *address, long long vector, void *context) {
    (void)set, (void)vector, (void)context;
    overflows.all++;
    overflows.in_heavy += (char *)address >= heavy_start && (char *)address < heavy_end;
    overflows.in_light += (char *)address >= light_start && (char *)address < light_end;
}

static void *check_overflow(void *event) {
    int code = *(int *)event, set = set_of(code);
    EQUAL(PAPI_overflow(set, code, PERIOD, 0, on_overflow), PAPI_OK);
    long long count = run_loops(set);
    BETWEEN(overflows.all, count / PERIOD, count / PERIOD + 1);
    BETWEEN(overflows.all - overflows.in_heavy - overflows.in_light, 0, 2);
    BETWEEN(overflows.in_heavy, 3 * overflows.in_light - 8, 3 * overflows.in_light + 8);
    BETWEEN(overflows.in_light, TURNS / PERIOD - 1, 3 * TURNS / PERIOD);
    EQUAL(PAPI_overflow(set, code, 0, 0, on_overflow), PAPI_OK);
    return NULL;
}

static void check_overflow_in_threads(void) {
    static int events[] = {PAPI_TOT_INS, PAPI_BR_CN, PAPI_TOT_CYC};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        EQUAL(pthread_create(&threads[i], NULL, check_overflow, &events[i]), 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static void check_profile(void) {
    enum { BUCKET_A_PAIR_OF_BYTES = 65536 };
    unsigned short buckets[64] = {0};
    int set = set_of(PAPI_TOT_INS), samples = 0;
    EQUAL(PAPI_profil(buckets, (unsigned)(light_end - light_start), light_start,
                      BUCKET_A_PAIR_OF_BYTES, set, PAPI_TOT_INS, PERIOD, PAPI_PROFIL_POSIX),
          PAPI_OK);
    run_loops(set);
    for (int i = 0; i < 64; i++)
        samples += buckets[i];
    BETWEEN(samples, 2 * TURNS / PERIOD, 2 * TURNS / PERIOD * 105 / 100);
}

/* papikit's own sources take the PMU for no hardware. */
static void check_own_sources(void) {
    papikit_machine_info machine = {.size = sizeof machine};
    OK(papikit_machine_describe(&machine));
    EQUAL(machine.hardware_counters, 0);
    papikit_set set = open_set("TOT_INS,cache-misses");
    OK(papikit_set_start(set));
    stop(set);
    for (uint64_t i = 0; i < 2; i++)
        EQUAL(value_in(set, i).quality, PAPIKIT_QUALITY_SIMULATED);
    CHECK(papikit_set_open("r00c0", NULL, &set) != PAPIKIT_OK);
}

int main(int count, char **words) {
    if (count > 1 && strcmp(words[1], "own-sources") == 0) {
        check_own_sources();
        return 0;
    }
    EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    EQUAL(PAPI_thread_init(pthread_self), PAPI_OK);
    BETWEEN(run_loops(set_of(PAPI_TOT_INS)), 8 * (int64_t)TURNS, 8 * TURNS + 5000);
    check_presets();
    check_overflow_in_threads();
    check_profile();
    return 0;
}
