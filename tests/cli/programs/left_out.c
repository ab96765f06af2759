/* Run under --simulate. Profiles a loop that is given to WHO, in SCOPE, and prints the notes. */
#include "known_instructions.h"

enum { TURNS = 500000 };

static int orders[2], replies[2];

static void loop(void) {
    run_loop(TURNS);
}

static void *loop_once(void *unused) {
    loop();
    return unused;
}

static void *loop_when_told(void *unused) {
    while (read(orders[0], &(char){0}, 1) == 1) {
        loop();
        EQUAL(write(replies[1], "", 1), 1);
    }
    return unused;
}

static void delegate(void *who) {
    if (strcmp(who, "self") == 0) {
        loop();
    } else if (strcmp(who, "new-thread") == 0) {
        join(spawn(loop_once, NULL));
    } else if (strcmp(who, "new-process") == 0) {
        in_child(loop);
    } else {
        EQUAL(write(orders[1], "", 1), 1);
        EQUAL(read(replies[0], &(char){0}, 1), 1);
    }
}

static void print_notes(papikit_result *result) {
    const char *note;
    for (uint64_t i = 0; papikit_result_note(result, i, &note) == PAPIKIT_OK; i++)
        puts(note);
    papikit_result_free(result);
}

static void measure(char *who, const char *scope) {
    papikit_options options = {.size = sizeof options, .scope = PAPIKIT_SCOPE_THREAD};
    papikit_result *result;
    if (strcmp(scope, "check") == 0) {
        const papikit_baseline_options lenient = {sizeof lenient, .fail_over = "TOT_INS=50"};
        for (int i = 0; i < 2; i++)
            OK(papikit_check(who, delegate, who, NULL, &lenient));
        return;
    }
    if (strcmp(scope, "region") == 0) {
        OK(papikit_region_begin(who));
        delegate(who);
        OK(papikit_region_end(who));
        OK(papikit_regions_result(0, &result));
        print_notes(result);
        return;
    }
    if (strcmp(scope, "thread") != 0)
        options.scope = *scope == 'c' ? PAPIKIT_SCOPE_CHILDREN : PAPIKIT_SCOPE_PROCESS;
    options.flags = strcmp(scope, "descendants") == 0 ? PAPIKIT_DESCENDANTS : 0;
    const papikit_sampling runs = {sizeof runs, .runs = 3, .warmup = 2};
    OK(papikit_sample(delegate, who, "TOT_INS", &options, &runs, &result));
    print_notes(result);
}

int main(int count, char **words) {
    CHECK(count > 2 && pipe(orders) == 0 && pipe(replies) == 0);
    if (strcmp(words[1], "old-thread") == 0)
        spawn(loop_when_told, NULL);
    if (strcmp(words[1], "old-process") == 0 && fork() == 0) {
        close(orders[1]);
        loop_when_told(NULL);
        _exit(0);
    }
    delegate(words[1]);
    for (int i = 2; i < count; i++) {
        printf("[%s]\n", words[i]);
        fflush(stdout);
        measure(words[1], words[i]);
    }
    close(orders[1]);
    wait(NULL);
    return 0;
}
