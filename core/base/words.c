/* The words for sources, domains, qualities and scopes, as saved results spell them. */
#include "base.h"

#include <string.h>

static const char *word_at(int32_t number, const char *const *words, size_t count) {
    return (size_t)number < count ? words[number] : "";
}

const char *papikit_version(void) {
    return PAPIKIT_VERSION;
}

const char *papikit_source_name(int32_t source) {
    static const char *const words[] = {"none",     "papi",  "perf",   "rusage",
                                        "valgrind", "mixed", "runtime"};
    return word_at(source, words, PK_COUNT(words));
}

const char *papikit_domain_name(int32_t domain) {
    static const char *const words[] = {"default", "user", "kernel", "all"};
    return word_at(domain, words, PK_COUNT(words));
}

const char *papikit_quality_name(int32_t quality) {
    static const char *const words[] = {"not-counted", "exact", "estimated", "simulated"};
    return word_at(quality, words, PK_COUNT(words));
}

const char *papikit_scope_name(int32_t scope) {
    static const char *const words[] = {"default", "thread", "children", "process", "command"};
    return word_at(scope, words, PK_COUNT(words));
}

int32_t pk_word_number(const char *(*name_of)(int32_t), const char *word) {
    for (int32_t number = 0; word && *name_of(number); number++)
        if (strcmp(name_of(number), word) == 0)
            return number;
    return -1;
}
