/* The words for sources, domains, qualities and scopes, as saved results spell them. */
#include "base.h"

#include <string.h>

#define WORD(number, ...)                                                                          \
    static const char *const words[] = {__VA_ARGS__};                                              \
    return (size_t)(number) < PK_COUNT(words) ? words[number] : ""

const char *papikit_version(void) {
    return PAPIKIT_VERSION;
}

const char *papikit_source_name(int32_t source) {
    WORD(source, "none", "papi", "perf", "rusage", "valgrind", "mixed", "runtime");
}

const char *papikit_domain_name(int32_t domain) {
    WORD(domain, "default", "user", "kernel", "all");
}

const char *papikit_quality_name(int32_t quality) {
    WORD(quality, "not-counted", "exact", "estimated", "simulated");
}

const char *papikit_scope_name(int32_t scope) {
    WORD(scope, "default", "thread", "children", "process", "command");
}

int32_t pk_word_number(const char *(*name_of)(int32_t), const char *word) {
    for (int32_t number = 0; word && *name_of(number); number++)
        if (strcmp(name_of(number), word) == 0)
            return number;
    return -1;
}
