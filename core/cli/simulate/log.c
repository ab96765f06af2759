/* Valgrind's messages: shortened for a note, and matched with their usual cures. */
#include "simulate.h"

#include <stdlib.h>

#define WITH_OPTION(option) "set " ENV_VALGRIND_OPTIONS "=" option

/* The first that matches wins, so mere warnings come last. */
static const struct {
    const char *sign, *cure;
} cures[] = {
    {"--max-threads", "for more live threads, " WITH_OPTION("--max-threads=N")},
    {"Unsupported clone", "valgrind runs only the clone flags of threads, fork and vfork, so "
                          "measure a part of the program that uses no others"},
    {"out of memory", "give the simulator more memory, and raise any `ulimit -v`"},
    {"VG_N_SEGMENTS", "the program has more mappings than valgrind can track: use a smaller input"},
    {"Stack overflow", "raise `ulimit -s`, and above 16 MB " WITH_OPTION("--main-stacksize=BYTES")},
    {"setuid/setgid", "valgrind cannot run a program that gains privilege, so run a plain copy"},
    {"unhandled", "build papikit against a newer valgrind, such as conda-forge's"},
    {"impossible", "build papikit against a newer valgrind, such as conda-forge's"},
};

const char *cure_for(const char *log) {
    for (size_t i = 0; i < COUNT(cures); i++)
        if (strstr(log, cures[i].sign))
            return cures[i].cure;
    return NULL;
}

static bool begins_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Most lines begin with ==PID== or --PID--. */
static size_t decoration_length(const char *line) {
    size_t marks = strspn(line, "=-"), digits = strspn(line + marks, "0123456789");
    return marks == 2 && digits && strspn(line + marks + digits, "=-") >= 2 ? digits + 4 : 0;
}

static const char *undecorated(const char *line) {
    line += decoration_length(line);
    return line + strspn(line, " \t");
}

bool may_be_about(const char *log, pid_t pid) {
    for (const char *line = log; *(line += strspn(line, "\n")); line += strcspn(line, "\n"))
        if (!decoration_length(line) || strtol(line + 2, NULL, 10) == pid)
            return true;
    return false;
}

static bool is_noise(const char *line) {
    static const char *const starts[] = {
        "at 0x",           "by 0x",           "Thread ",           "client stack",
        "valgrind stack",  "host stacktrace", "sched status",      "running_tid",
        "You may be able", "Read the file",   "Nevertheless",      "it at http",
        "Note: see the",   "It contains",     "In particular",     "identifying problems",
        "Memcheck,",       "If that doesn",   "In the bug report", "version, and what",
        "brk segment",     "(see section",    "NOTE: further",     "Warning: set address range"};
    for (size_t i = 0; i < COUNT(starts); i++)
        if (begins_with(line, starts[i]))
            return true;
    return !*line;
}

const char *valgrind_said(pk_arena *arena, const char *log) {
    enum { LONGEST = 1000 };
    char *copy = text_of("%s", log);
    pk_text said = {0};
    for (char *rest = copy, *whole_line; (whole_line = strsep(&rest, "\n"));) {
        const char *line = undecorated(whole_line);
        bool is_repeat = said.length && !said.failed && strstr(said.bytes, line);
        if (said.length < LONGEST && !is_noise(line) && !is_repeat)
            pk_text_printf(&said, "%s%.200s", said.length ? " " : "", line);
    }
    free(copy);
    return pk_intern_text(arena, &said);
}
