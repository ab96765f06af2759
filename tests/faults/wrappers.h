/* What the linker's --wrap puts in place of the allocators. The program defines must_fail(). */
#ifndef WRAPPERS_H
#define WRAPPERS_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

static bool must_fail(void);

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return must_fail() ? (failure) : __real_##name arguments;                                  \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t most), (text, most))
WRAP(int, vasprintf, -1, (char **out, const char *format, va_list list), (out, format, list))

int __wrap_asprintf(char **out, const char *format, ...) {
    va_list list;
    va_start(list, format);
    int length = __wrap_vasprintf(out, format, list);
    va_end(list);
    return length;
}
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
