/* The ways that people spell the names of the table's events. */
#include "events.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct spelling_row {
    const char *spelling;
    size_t row;
} spelling_rows[] = {
#include "spelling_rows.inc"
};

static int compare_spelling(const void *key, const void *row) {
    return strcmp(key, ((const struct spelling_row *)row)->spelling);
}

/* The domain that is left when modifiers turn the modes `on` on and the modes `off` off. */
static int32_t domain_of_modes(int32_t on, int32_t off) {
    if (!on && !off)
        return PAPIKIT_DOMAIN_DEFAULT;
    int32_t modes = (on ? on : PAPIKIT_DOMAIN_ALL) & ~off;
    return modes ? modes : PK_NO_DOMAIN;
}

/* Takes :u, :k, :uk, :u=1 and the like off the name. */
static void split_modifiers(pk_span name, pk_parsed_name *parsed) {
    int32_t on = 0, off = 0;
    size_t length = 0;
    for (const char *at = name.start, *end = at + name.length; at < end;) {
        const char *next = memchr(at + 1, ':', (size_t)(end - at - 1));
        next = next ? next : end;
        bool modifier = *at == ':' && at > name.start && at[-1] != ':';
        pk_span word = {at + 1, modifier ? (size_t)(next - at - 1) : 0};
        bool valued = word.length == 3 && word.start[1] == '=' && strchr("01", word.start[2]);
        int32_t *modes = valued && word.start[2] == '0' ? &off : &on;
        word.length = valued ? 1 : word.length;
        if (pk_span_is(word, "u")) {
            *modes |= PAPIKIT_DOMAIN_USER;
        } else if (pk_span_is(word, "k")) {
            *modes |= PAPIKIT_DOMAIN_KERNEL;
        } else if (pk_span_is(word, "uk") || pk_span_is(word, "ku")) {
            *modes |= PAPIKIT_DOMAIN_ALL;
        } else {
            memcpy(parsed->bare + length, at, (size_t)(next - at));
            length += (size_t)(next - at);
        }
        at = next;
    }
    parsed->bare[length] = '\0';
    parsed->domain = domain_of_modes(on, off);
}

/* Not toupper(), which depends on the program's locale. */
static char key_letter(char letter) {
    if (letter >= 'a' && letter <= 'z')
        return (char)(letter - 'a' + 'A');
    if (letter == '-')
        return '_';
    return letter;
}

static bool asks_for_sampling(const pk_parsed_name *native) {
    static const char *const modifiers[] = {":period", ":freq", ".period", ".freq"};
    /* A library names its software-defined events as it likes, and they take no modifiers. */
    if (strncmp(native->key, "SDE:", 4) == 0)
        return false;
    for (size_t i = 0; i < PK_COUNT(modifiers); i++)
        if (strcasestr(native->bare, modifiers[i]))
            return true;
    return false;
}

void pk_parse_name(pk_span name, pk_parsed_name *parsed) {
    static const char *const prefixes[] = {"perf::", "PAPI_", "PERF_COUNT_SW_"};
    memset(parsed->bare, 0, sizeof parsed->bare);
    split_modifiers(name, parsed);
    const char *at = parsed->bare;
    for (size_t i = 0; i < PK_COUNT(prefixes); i++)
        if (strncasecmp(at, prefixes[i], strlen(prefixes[i])) == 0)
            at += strlen(prefixes[i]);
    char *key = parsed->key;
    for (; *at; at++)
        *key++ = key_letter(*at);
    *key = '\0';
    const struct spelling_row *found = bsearch(parsed->key, spelling_rows, PK_COUNT(spelling_rows),
                                               sizeof *spelling_rows, compare_spelling);
    parsed->row = found ? pk_event_row(found->row) : NULL;
    parsed->samples = !found && asks_for_sampling(parsed);
}

bool pk_spells(const char *spelling, const char *name) {
    pk_span given = pk_trim(spelling, strlen(spelling)), known = {name, strlen(name)};
    if (pk_span_is(given, name))
        return true;
    if (given.length > PK_MAX_EVENT_NAME || known.length > PK_MAX_EVENT_NAME)
        return false;
    pk_parsed_name left, right;
    pk_parse_name(given, &left);
    pk_parse_name(known, &right);
    return left.domain == right.domain && left.row == right.row &&
           (left.row || strcasecmp(left.bare, right.bare) == 0);
}

int32_t papikit_event_find(const char *spelling) {
    pk_span name = pk_trim(spelling, spelling ? strlen(spelling) : 0);
    if (!name.length || name.length > PK_MAX_EVENT_NAME)
        return 0;
    pk_parsed_name parsed;
    pk_parse_name(name, &parsed);
    return parsed.row && !parsed.domain ? parsed.row->code : 0;
}

/* Edits from one name to another. Swapping two neighbours counts as one. */
static size_t edit_distance(const char *from, const char *to) {
    size_t rows[3][PK_MAX_EVENT_NAME + 1] = {{0}}, width = strlen(to), i = 0;
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    while (from[i]) {
        const size_t *older = rows[(i + 2) % 3], *last = rows[i % 3];
        size_t *row = rows[++i % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t best = last[j - 1] + (from[i - 1] != to[j - 1]);
            best = last[j] + 1 < best ? last[j] + 1 : best;
            best = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1] &&
                older[j - 2] + 1 < best)
                best = older[j - 2] + 1;
            row[j] = best;
        }
    }
    return rows[i % 3][width];
}

const pk_event *pk_nearest_event(const char *key) {
    const pk_event *nearest = NULL;
    size_t least = strlen(key) / 2 + 1;
    for (size_t i = 0; i < PK_COUNT(spelling_rows); i++) {
        size_t distance = edit_distance(key, spelling_rows[i].spelling);
        if (distance < least) {
            least = distance;
            nearest = pk_event_row(spelling_rows[i].row);
        }
    }
    return nearest;
}
