/* Fills the core's profile builder as the scene in argv[1] says, and saves the result to argv[2].
 */
#include "../../../core/result/functions.h"

#include <stdio.h>

static pk_profiler profiler;

static uint32_t numbered(int number) {
    char name[32];
    snprintf(name, sizeof name, "f%d", number);
    return pk_function_of(&profiler, name, "/app", NULL, 0);
}

/* Each letter is a function. */
static uint32_t stack_of(const char *letters) {
    uint32_t stack = PK_NO_STACK;
    for (; *letters; letters++)
        stack = pk_stack_of(&profiler, stack,
                            pk_function_of(&profiler, (char[]){*letters, 0}, "/app", NULL, 0));
    return stack;
}

static void add_samples(const char *frames, int64_t samples, int64_t count) {
    uint32_t stack = stack_of(frames), function = pk_stack_at(&profiler.stacks, stack)->frame;
    pk_add_count(&profiler, stack, count);
    PK_AT(pk_function_draft, profiler.functions, function).samples += samples;
}

static void recursion(void) {
    add_samples("mab", 1, 10);
    add_samples("mabab", 2, 20);
    add_samples("mba", 4, 40);
    add_samples("mab", 8, 80);
    pk_add_count(&profiler, stack_of("mz"), -5);
}

static void own_counts(void) {
    pk_add_count(&profiler, stack_of("mac"), 1);
    pk_add_count(&profiler, stack_of("mbc"), 2);
    const int64_t own[] = {['m'] = 7, ['a'] = 5, ['b'] = 0, ['c'] = 1000, ['z'] = 3};
    for (const char *name = "mabcz"; *name; name++)
        pk_add_own_count(&profiler, pk_function_of(&profiler, (char[]){*name, 0}, "/app", NULL, 0),
                         own[(int)*name]);
}

static void too_deep(void) {
    uint32_t stack = PK_NO_STACK, functions[] = {numbered(0), numbered(1)};
    for (int depth = 0; depth < 1000000; depth++) {
        stack = pk_stack_of(&profiler, stack, functions[depth % 2]);
        pk_add_count(&profiler, stack, 1);
    }
}

static void too_many_functions(void) {
    for (int i = 0; i < PK_MAX_FUNCTIONS + 99; i++)
        pk_add_count(&profiler, pk_stack_of(&profiler, PK_NO_STACK, numbered(i)),
                     i >= PK_MAX_FUNCTIONS - 2);
}

/* Only the last caller's stacks count anything, so that the file is small. */
static void too_many_stacks(void) {
    enum { FUNCTIONS = 1500 };
    for (int i = 0; i < FUNCTIONS; i++)
        numbered(i);
    for (uint32_t caller = 0; caller < FUNCTIONS; caller++) {
        uint32_t parent = pk_stack_of(&profiler, PK_NO_STACK, caller);
        for (uint32_t callee = 0; callee < FUNCTIONS; callee++)
            pk_add_count(&profiler, pk_stack_of(&profiler, parent, callee),
                         caller == FUNCTIONS - 1);
    }
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*fill)(void);
    } scenes[] = {{"recursion", recursion},
                  {"own", own_counts},
                  {"deep", too_deep},
                  {"functions", too_many_functions},
                  {"stacks", too_many_stacks}};
    if (count != 3)
        return 2;
    for (size_t i = 0; i < PK_COUNT(scenes); i++)
        if (strcmp(words[1], scenes[i].name) == 0)
            scenes[i].fill();
    pk_node *whole = pk_begin_result(PAPIKIT_SCOPE_THREAD);
    papikit_result *result;
    if (!whole)
        return 1;
    pk_finish_profile(&profiler, whole,
                      (pk_profile){.event = "PAGE_FAULTS",
                                   .method = strcmp(words[1], "recursion") ? PK_TRACED : PK_SAMPLED,
                                   .quality = PAPIKIT_QUALITY_ESTIMATED,
                                   .lost_samples = 2,
                                   .throttled_samples = 3});
    if (pk_finish_result(whole, &result))
        return 1;
    int32_t status = papikit_result_save(result, PAPIKIT_FORMAT_JSON, words[2]);
    papikit_result_free(result);
    return status != PAPIKIT_OK;
}
