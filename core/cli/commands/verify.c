/* `papikit doctor --verify`: counting work whose cost is known. */
#include "../../format/json.h"
#include "commands.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LOOP_TURNS = 500000, PAGES = 2000, TRIES = 3 };
static const double tolerance = 0.01;

/* Each turn is 16 instructions: 4 loads, 2 stores, 5 additions and 3 multiplications of doubles,
 * a subtraction and a branch. The numbers differ, so that one kind cannot pass for another. */
static void run_loop(int64_t turns) {
    int64_t cells[6] = {0};
#if defined(__x86_64__)
    __asm__ volatile("xorpd %%xmm0, %%xmm0; xorpd %%xmm1, %%xmm1;"
                     "1: mov (%1), %%r8; mov 8(%1), %%r9; mov 16(%1), %%r10; mov 24(%1), %%r11;"
                     "mov %%r8, 32(%1); mov %%r9, 40(%1);"
                     ".rept 5; addsd %%xmm0, %%xmm0; .endr; .rept 3; mulsd %%xmm1, %%xmm1; .endr;"
                     "sub $1, %0; jnz 1b"
                     : "+r"(turns)
                     : "r"(cells)
                     : "r8", "r9", "r10", "r11", "xmm0", "xmm1", "cc", "memory");
#else
    __asm__ volatile("movi d0, #0; movi d1, #0;"
                     "1: ldr x9, [%1]; ldr x10, [%1, 8]; ldr x11, [%1, 16]; ldr x12, [%1, 24];"
                     "str x9, [%1, 32]; str x10, [%1, 40];"
                     ".rept 5; fadd d0, d0, d0; .endr; .rept 3; fmul d1, d1, d1; .endr;"
                     "subs %0, %0, 1; b.ne 1b"
                     : "+r"(turns)
                     : "r"(cells)
                     : "x9", "x10", "x11", "x12", "v0", "v1", "cc", "memory");
#endif
}

static void touch_fresh_pages(int64_t pages) {
    size_t page = (size_t)getpagesize(), bytes = (size_t)pages * page;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        die("cannot map pages to touch: %s", strerror(errno));
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += page)
        ((volatile char *)memory)[at] = 1;
    munmap(memory, bytes);
}

#define IN_LOOP(event, each)                                                                       \
    { event, run_loop, LOOP_TURNS, each }

static const struct known_cost {
    const char *event;
    void (*work)(int64_t turns);
    int64_t turns, each;
} known_costs[] = {
    IN_LOOP("TOT_INS", 16),
    IN_LOOP("BR_INS", 1),
    IN_LOOP("BR_CN", 1),
    IN_LOOP("BR_TKN", 1),
    IN_LOOP("LD_INS", 4),
    IN_LOOP("SR_INS", 2),
    IN_LOOP("LST_INS", 6),
    IN_LOOP("FP_OPS", 8),
    IN_LOOP("DP_OPS", 8),
    IN_LOOP("FP_INS", 8),
    IN_LOOP("FAD_INS", 5),
    IN_LOOP("FML_INS", 3),
    {"PAGE_FAULTS", touch_fresh_pages, PAGES, 1},
    {"MINOR_FAULTS", touch_fresh_pages, PAGES, 1},
};

static papikit_value count_turns(papikit_set set, const struct known_cost *cost, int64_t turns) {
    papikit_value value = {.size = sizeof value};
    must(papikit_set_start(set));
    cost->work(turns);
    must(papikit_set_stop(set, NULL, 0));
    must(papikit_set_value(set, 0, &value));
    return value;
}

static double error_of(const papikit_value *value, const struct known_cost *cost) {
    double expected = (double)(cost->turns * cost->each);
    return isnan(value->amount) ? INFINITY : fabs(value->amount - expected) / expected;
}

/* One turn is taken off, and with it the cost of counting. An interrupt can add to a try. */
static papikit_value closest_try(papikit_set set, const struct known_cost *cost) {
    papikit_value closest = {.amount = NAN};
    for (int i = 0; i < TRIES; i++) {
        double fixed = count_turns(set, cost, 1).amount;
        papikit_value value = count_turns(set, cost, cost->turns + 1);
        value.amount -= fixed;
        if (error_of(&value, cost) <= error_of(&closest, cost))
            closest = value;
    }
    return closest;
}

/* A count that says that it is not right has kept the promise. */
static const char *verdict_on(const papikit_value *value, const struct known_cost *cost) {
    if (error_of(value, cost) <= tolerance)
        return "right";
    bool is_sure =
        value->quality == PAPIKIT_QUALITY_EXACT || value->quality == PAPIKIT_QUALITY_SIMULATED;
    return is_sure ? "off" : "inexact";
}

/* A thread's own events and a wider scope's often have different sources. */
static void check_cost(bool *failed, json_t *report, const struct known_cost *cost) {
    static const int32_t scopes[] = {PAPIKIT_SCOPE_THREAD, PAPIKIT_SCOPE_CHILDREN};
    int32_t checked = PAPIKIT_SOURCE_NONE;
    for (size_t i = 0; i < COUNT(scopes); i++) {
        papikit_options options = {sizeof options, PAPIKIT_SKIP_UNAVAILABLE, .scope = scopes[i]};
        papikit_value value = {.size = sizeof value};
        papikit_set set;
        must(papikit_set_open(cost->event, &options, &set));
        must(papikit_set_value(set, 0, &value));
        if (value.source && value.source != checked) {
            checked = value.source;
            value = closest_try(set, cost);
            pk_push(failed, report, "checks",
                    json_pack("{ss ss sI so ss ss}", "event", cost->event, "source",
                              papikit_source_name(checked), "expected",
                              (json_int_t)cost->turns * cost->each, "counted",
                              isnan(value.amount) ? json_null()
                                                  : json_integer((json_int_t)value.amount),
                              "verdict", verdict_on(&value, cost), "reason", value.reason));
        }
        papikit_set_destroy(set);
    }
    if (!checked)
        pk_push(failed, report, "unavailable", json_string(cost->event));
}

static void write_checks(pk_text *out, const json_t *report, size_t off) {
    pk_table table = {.alignment = "llrrl"};
    pk_cells(&table, "event|source|expected|counted|");
    size_t index;
    const json_t *check, *event;
    json_array_foreach (json_object_get(report, "checks"), index, check) {
        const json_t *counted = json_object_get(check, "counted");
        pk_cell(&table, "%s", pk_text_in(check, "event"));
        pk_cell(&table, "%s", pk_text_in(check, "source"));
        pk_cell(&table, "%s",
                pk_grouped(json_integer_value(json_object_get(check, "expected"))).text);
        pk_cell(&table, "%s",
                pk_grouped(json_is_null(counted) ? PK_ABSENT : json_integer_value(counted)).text);
        pk_cell(&table, "%s%s%s", pk_text_in(check, "verdict"),
                *pk_text_in(check, "reason") ? ": " : "", pk_text_in(check, "reason"));
    }
    pk_write_table(out, &table, PAPIKIT_FORMAT_TEXT, 0, 0);
    json_array_foreach (json_object_get(report, "unavailable"), index, event)
        pk_text_printf(out, "%s%s", index ? ", " : "\nnot checked, as they do not count here: ",
                       json_string_value(event));
    pk_text_add(out, index ? "\n" : "");
    if (off)
        pk_text_printf(out, "\n%zu %s off by over 1%%, and not to be trusted on this machine\n",
                       off, off == 1 ? "count is" : "counts are");
}

int verify_counts(bool json) {
    pk_text text = {0};
    json_t *report = allocated(json_pack("{s[] s[]}", "checks", "unavailable"));
    for (size_t i = 0; i < COUNT(known_costs); i++)
        check_cost(&text.failed, report, &known_costs[i]);
    size_t index, off = 0;
    const json_t *check;
    json_array_foreach (json_object_get(report, "checks"), index, check)
        off += strcmp(pk_text_in(check, "verdict"), "off") == 0;
    if (!index)
        die("none of the events to check counts here: `papikit doctor` tells why");
    if (json)
        pk_write_document(&text, report);
    else
        write_checks(&text, report, off);
    fputs(allocated(text.failed ? NULL : text.bytes), stdout);
    free(text.bytes);
    json_decref(report);
    return off ? 1 : 0;
}
