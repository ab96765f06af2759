/* The head of a callgrind dump. */
#include "source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *line_after(const char *text, const char *label) {
    for (const char *at = text; (at = strstr(at, label)); at++)
        if (at == text || at[-1] == '\n')
            return at + strlen(label);
    return NULL;
}

bool pk_parse_dump(const char *text, pk_dump *dump) {
    const char *request = line_after(text, "desc: Trigger: Client Request: papikit ");
    *dump = (pk_dump){.requester = request ? strtol(request, NULL, 10) : 0};
    const char *at = line_after(text, "summary:");
    /* Trailing zeros are left out. */
    for (size_t i = 0; at; i++) {
        at += strspn(at, " ");
        if (*at == '\n')
            return true;
        if (i == PK_COSTS || *at < '0' || *at > '9')
            return false;
        char *end;
        errno = 0;
        dump->costs[i] = strtoll(at, &end, 10);
        if (errno || dump->costs[i] > 1LL << 56)
            return false;
        at = end;
    }
    return false;
}
