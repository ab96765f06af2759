/* Messages, strings and paths for the commands, which give up when memory runs out. */
#include "cli.h"

#include <errno.h>

#ifndef BIN_TO_LIB
#define BIN_TO_LIB "../lib"
#define BIN_TO_INCLUDE "../include"
#endif

static void say(const char *format, va_list arguments) {
    char line[4096];
    vsnprintf(line, sizeof line, format, arguments);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    fprintf(stderr, "%s: %s\n", base_name(own_path()), line);
}

void warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void (*before_dying)(void);

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    if (before_dying)
        before_dying();
    exit(EXIT_BAD_INPUT);
}

void must(int32_t status) {
    if (status)
        die("%s", papikit_error_message());
}

bool succeeded(int32_t status) {
    if (status)
        warn("%s", papikit_error_message());
    return !status;
}

void *allocated(void *memory) {
    if (!memory)
        die("out of memory");
    return memory;
}

static char *formatted(const char *format, va_list arguments) {
    char *text;
    return allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_of(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted(format, arguments);
    va_end(arguments);
    return text;
}

void append(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *more = formatted(format, arguments), *whole = text_of("%s%s", *text ? *text : "", more);
    va_end(arguments);
    free(more);
    free(*text);
    *text = whole;
}

size_t count_words(char *const *words) {
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

const char *base_name(const char *path) {
    return pk_last_part(path);
}

const char *own_path(void) {
    static char *path;
    if (!path)
        path = realpath("/proc/self/exe", NULL);
    return path ? path : program_invocation_name;
}

char *installed_path(const char *relative_to_bin) {
    const char *own = own_path();
    char *joined = text_of("%.*s%s", (int)(base_name(own) - own), own, relative_to_bin);
    char *path = realpath(joined, NULL);
    if (!path)
        die("the installation is incomplete: %s: %s", joined, strerror(errno));
    free(joined);
    return path;
}

char *library_folder(void) {
    return installed_path(BIN_TO_LIB);
}

char *include_folder(void) {
    return installed_path(BIN_TO_INCLUDE);
}

char *file_contents(const char *path, size_t *length) {
    enum { MOST = 1 << 14 };
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = allocated(malloc(MOST + 1));
    size_t count = fread(text, 1, MOST, file);
    fclose(file);
    text[count] = '\0';
    if (length)
        *length = count;
    return text;
}

bool parse_number(const char *text, long least, long most, long *number) {
    char *end;
    *number = strtol(text, &end, 10);
    return end != text && !end[strspn(end, " \t\r\n")] && *number >= least && *number <= most;
}

char *events_of(papikit_set set, int64_t unwanted) {
    char *names = NULL;
    uint64_t count;
    must(papikit_set_size(set, &count));
    for (uint64_t i = 0; i < count; i++) {
        papikit_value value = {.size = sizeof value};
        must(papikit_set_value(set, i, &value));
        if (!(value.traits & unwanted))
            append(&names, "%s,", value.event);
    }
    return names;
}

bool counts_through(papikit_set set, int32_t source) {
    papikit_value value = {.size = sizeof value};
    for (uint64_t i = 0; papikit_set_value(set, i, &value) == PAPIKIT_OK; i++)
        if (value.source == source)
            return true;
    return false;
}

int ms_until(int64_t real_ns) {
    int64_t left_ns = real_ns - papikit_real_ns();
    return left_ns > 0 ? (int)((left_ns + 999999) / 1000000) : 0;
}

void print_result(FILE *stream, const papikit_result *result, int32_t format, uint32_t style) {
    char *text = NULL;
    FETCH_TEXT(text, papikit_result_format, result, format, style)
    fputs(text, stream);
    free(text);
}
