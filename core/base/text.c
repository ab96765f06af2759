/* Building, escaping and splitting text. */
#include "base.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool text_reserve(pk_text *text, size_t more) {
    if (!text->failed && text->length + more >= text->capacity) {
        size_t capacity = (text->length + more) * 2 + 64;
        char *bytes = realloc(text->bytes, capacity);
        text->failed = !bytes;
        if (bytes) {
            text->bytes = bytes;
            text->capacity = capacity;
        }
    }
    return !text->failed && text->bytes;
}

void pk_text_append(pk_text *text, const char *bytes, size_t length) {
    if (!text_reserve(text, length))
        return;
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void pk_text_add(pk_text *text, const char *string) {
    pk_text_append(text, string, strlen(string));
}

void pk_text_printf(pk_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!text_reserve(text, length))
        return;
    va_start(arguments, format);
    vsnprintf(text->bytes + text->length, length + 1, format, arguments);
    va_end(arguments);
    text->length += length;
}

/* The length of a character that begins with this byte, or 0 if none does. */
static size_t length_from_lead(unsigned char lead) {
    if (lead < 0xc2 || lead >= 0xf5)
        return 0;
    if (lead < 0xe0)
        return 2;
    return lead < 0xf0 ? 3 : 4;
}

/* The length of the UTF-8 character at `at`, or 0 if it is not one. */
static size_t character_length(const unsigned char *at) {
    if (at[0] < 0x80)
        return 1;
    size_t length = length_from_lead(at[0]);
    for (size_t i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (at[0] == 0xe0 && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90);
    bool unassignable = (at[0] == 0xed && at[1] > 0x9f) || (at[0] == 0xf4 && at[1] > 0x8f);
    return overlong || unassignable ? 0 : length;
}

/* Writes the next character, or an escape for its first byte, and returns the bytes it took. */
static size_t escape_character(const char *string, bool printable, char out[5]) {
    const unsigned char *at = (const unsigned char *)string;
    size_t length = character_length(at);
    bool control = at[0] < 0x20 || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0);
    if (length && !(printable && control)) {
        memcpy(out, at, length);
        out[length] = '\0';
        return length;
    }
    if (at[0] == '\n' || at[0] == '\t')
        snprintf(out, 5, "\\%c", at[0] == '\n' ? 'n' : 't');
    else
        snprintf(out, 5, "\\x%02x", at[0]);
    return 1;
}

static void add_escaped(pk_text *text, const char *string, bool printable) {
    pk_text_add(text, "");
    for (char piece[5]; *string; pk_text_add(text, piece))
        string += escape_character(string, printable, piece);
}

void pk_text_add_valid(pk_text *text, const char *string) {
    add_escaped(text, string, false);
}

void pk_text_add_printable(pk_text *text, const char *string) {
    add_escaped(text, string, true);
}

pk_excerpt pk_shown(const char *string) {
    pk_excerpt excerpt = {""};
    size_t length = 0;
    while (*string && length < sizeof excerpt.text - 8) {
        string += escape_character(string, true, excerpt.text + length);
        length += strlen(excerpt.text + length);
    }
    if (*string)
        memcpy(excerpt.text + length, "...", 4);
    return excerpt;
}

int32_t pk_text_deliver(pk_text *text, char *buffer, uint64_t capacity, uint64_t *length) {
    int32_t status = PAPIKIT_OK;
    if (length)
        *length = text->length;
    if (!text_reserve(text, 0)) {
        status = pk_out_of_memory();
    } else if (!buffer || capacity <= text->length) {
        status = pk_fail(PAPIKIT_EBUF, "the text needs a buffer of %zu bytes", text->length + 1);
    } else {
        memcpy(buffer, text->bytes, text->length);
        buffer[text->length] = '\0';
    }
    free(text->bytes);
    *text = (pk_text){0};
    return status;
}

pk_digits pk_fixed(double value, int decimals) {
    pk_digits digits;
    double scale = pow(10, decimals), scaled = round(fabs(value) * scale);
    /* Whole numbers print without the locale's decimal mark. */
    int length = snprintf(digits.text, sizeof digits.text, "%s%.0f",
                          value < 0 && scaled > 0 ? "-" : "", floor(scaled / scale));
    if (decimals > 0 && (size_t)length < sizeof digits.text)
        snprintf(digits.text + length, sizeof digits.text - (size_t)length, ".%0*.0f", decimals,
                 fmod(scaled, scale));
    return digits;
}

static bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

pk_span pk_trim(const char *start, size_t length) {
    while (length && is_blank(*start))
        start++, length--;
    while (length && is_blank(start[length - 1]))
        length--;
    return (pk_span){start, length};
}

bool pk_span_is(pk_span span, const char *word) {
    return strlen(word) == span.length && strncasecmp(span.start, word, span.length) == 0;
}

bool pk_has_any_prefix(const char *text, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

bool pk_begins_with_pmu(const char *text) {
    const char *name = text + strspn(text, " \t\r\n");
    size_t length = strcspn(name, "/:,=");
    return length && name[length] == '/';
}

static size_t item_length(const char *list) {
    const char *terms = pk_begins_with_pmu(list) ? strchr(list, '/') + 1 : NULL;
    const char *closing = terms ? memchr(terms, '/', strnlen(terms, PK_MAX_EVENT_NAME)) : NULL;
    return (size_t)(strchrnul(closing ? closing : list, ',') - list);
}

bool pk_next_item(const char **list, pk_span *item) {
    while (*list && **list) {
        size_t length = item_length(*list);
        *item = pk_trim(*list, length);
        *list += length + ((*list)[length] == ',');
        if (item->length)
            return true;
    }
    return false;
}

uint64_t pk_hash(const char *bytes, size_t length) {
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3U;
    return hash;
}

const char *pk_lasting(const char *format, ...) {
    enum { BUCKETS = 1024 };
    static struct lasting {
        struct lasting *next;
        char text[];
    } * buckets[BUCKETS];
    char text[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    struct lasting **bucket = &buckets[pk_hash(text, length) % BUCKETS];

    pk_lock(PK_LOCK_NAMES);
    struct lasting *found = *bucket;
    while (found && strcmp(found->text, text) != 0)
        found = found->next;
    if (!found) {
        found = malloc(sizeof *found + length + 1);
        if (found) {
            memcpy(found->text, text, length + 1);
            found->next = *bucket;
            *bucket = found;
        }
    }
    pk_unlock(PK_LOCK_NAMES);
    return found ? found->text : "(out of memory)";
}
