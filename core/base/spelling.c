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

static int32_t modes_called(pk_span word) {
    if (pk_span_is(word, "u"))
        return PAPIKIT_DOMAIN_USER;
    if (pk_span_is(word, "k"))
        return PAPIKIT_DOMAIN_KERNEL;
    return pk_span_is(word, "uk") || pk_span_is(word, "ku") ? PAPIKIT_DOMAIN_ALL : 0;
}

/* After an event of a PMU, perf writes the modes with no colon: cpu/event=0xc0/u. */
static int32_t split_modes_after_slash(pk_span *name) {
    const char *last = memrchr(name->start, '/', name->length);
    if (!last || last == memchr(name->start, '/', name->length) ||
        memchr(name->start, ':', name->length))
        return 0;
    size_t kept = (size_t)(last + 1 - name->start);
    int32_t modes = modes_called((pk_span){last + 1, name->length - kept});
    if (modes)
        name->length = kept;
    return modes;
}

/* Takes :u, :k, :uk, :u=1 and the like off the name. */
static void split_modifiers(pk_span name, pk_parsed_name *parsed) {
    int32_t on = split_modes_after_slash(&name), off = 0;
    size_t length = 0;
    for (const char *at = name.start, *end = at + name.length; at < end;) {
        const char *next = memchr(at + 1, ':', (size_t)(end - at - 1));
        next = next ? next : end;
        bool modifier = *at == ':' && at > name.start && at[-1] != ':';
        pk_span word = {at + 1, modifier ? (size_t)(next - at - 1) : 0};
        bool valued = word.length == 3 && word.start[1] == '=' && strchr("01", word.start[2]);
        int32_t *modes = valued && word.start[2] == '0' ? &off : &on;
        word.length = valued ? 1 : word.length;
        *modes |= modes_called(word);
        if (!modes_called(word)) {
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

const pk_event *pk_generic_called(pk_span name) {
    const pk_event *row;
    for (size_t i = 0; (row = pk_generic_row(i)); i++) {
        size_t same = 0;
        while (same < name.length && row->name[same] &&
               key_letter(name.start[same]) == key_letter(row->name[same]))
            same++;
        if (same == name.length && !row->name[same])
            return pk_generic_of(row->type, row->config);
    }
    return NULL;
}

bool pk_read_raw_code(pk_span name, uint64_t *code) {
    size_t prefix = name.length > 3 && strncasecmp(name.start, "r0x", 3) == 0 ? 3 : 1;
    if (name.length <= prefix || name.length > prefix + 16 || key_letter(*name.start) != 'R' ||
        strspn(name.start + prefix, "0123456789abcdefABCDEF") != name.length - prefix)
        return false;
    *code = strtoull(name.start + prefix, NULL, 16);
    return true;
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
    parsed->generic = found ? NULL : pk_generic_called((pk_span){parsed->key, strlen(parsed->key)});
    parsed->samples = !found && asks_for_sampling(parsed);
}

/* Blanks may come between the terms of a PMU's event. */
static bool are_same_but_for_case_and_blanks(const char *left, const char *right) {
    for (;; left++, right++) {
        left += strspn(left, " ");
        right += strspn(right, " ");
        if (strncasecmp(left, right, 1) != 0 || !*left)
            return !*left && !*right;
    }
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
    return left.domain == right.domain && left.row == right.row && left.generic == right.generic &&
           (left.row || left.generic || are_same_but_for_case_and_blanks(left.bare, right.bare));
}

int32_t papikit_event_find(const char *spelling) {
    pk_span name = pk_trim(spelling, spelling ? strlen(spelling) : 0);
    if (!name.length || name.length > PK_MAX_EVENT_NAME)
        return 0;
    pk_parsed_name parsed;
    pk_parse_name(name, &parsed);
    return parsed.row && !parsed.domain ? parsed.row->code : 0;
}

/* Edits from a key to a name. Swapping two neighbours counts as one. */
static size_t edit_distance(const char *from, const char *to) {
    size_t rows[3][PK_MAX_EVENT_NAME + 1] = {{0}}, width = strlen(to), i = 0;
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    while (from[i]) {
        const size_t *older = rows[(i + 2) % 3], *last = rows[i % 3];
        size_t *row = rows[++i % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t best = last[j - 1] + (from[i - 1] != key_letter(to[j - 1]));
            best = last[j] + 1 < best ? last[j] + 1 : best;
            best = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
            if (i > 1 && j > 1 && from[i - 1] == key_letter(to[j - 2]) &&
                from[i - 2] == key_letter(to[j - 1]) && older[j - 2] + 1 < best)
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
    const pk_event *generic;
    for (size_t i = 0; (generic = pk_generic_row(i)); i++) {
        size_t distance = edit_distance(key, generic->name);
        if (distance < least) {
            least = distance;
            nearest = generic;
        }
    }
    return nearest;
}
