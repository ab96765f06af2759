/* Shortening the names of functions. */
#include "format.h"

#include <ctype.h>

/* Of what is outside brackets. */
enum { LONGEST_LABEL_HEAD = 120, LONGEST_LABEL_WORD = 40 };

/* The length of "operator<" and the like, or of "->", whose signs are no brackets; else 0. */
static size_t length_of_operator(const char *at) {
    static const char *const operators[] = {"operator<=>", "operator<<", "operator>>", "operator()",
                                            "operator<",   "operator>",  "operator ",  "->"};
    for (size_t i = 0; (*at == 'o' || *at == '-') && i < PK_COUNT(operators); i++) {
        size_t length = strlen(operators[i]);
        if (strncmp(at, operators[i], length) == 0)
            return length + (at[length] == ' ');
    }
    return 0;
}

static int depth_change_at(const char *at) {
    return (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
}

const char *pk_without_return_type(const char *name) {
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at;) {
        size_t skipped = length_of_operator(at);
        if (skipped) {
            at += skipped;
            continue;
        }
        depth += depth_change_at(at);
        if (!depth && *at == ' ' && strncmp(at, " const::", strlen(" const::")) != 0)
            start = at + 1;
        if (!depth && at[0] == '>' && at[1] == '(')
            return start;
        at++;
    }
    return name;
}

void pk_labeller_add(pk_labeller *self, const char *name) {
    PK_PUSH(self->arena, &self->names, const char *, pk_without_return_type(name));
}

static void keep_outside_brackets(const char *name, bool *kept) {
    int depth = 0;
    for (size_t at = 0, count = 0; name[at];) {
        size_t skipped = length_of_operator(name + at);
        int before = depth;
        depth += skipped ? 0 : depth_change_at(name + at);
        for (size_t end = at + (skipped ? skipped : 1); at < end; at++) {
            bool continues_character = at && (name[at] & 0xc0) == 0x80;
            kept[at] = continues_character
                           ? kept[at - 1]
                           : (before <= 0 || depth <= 0) && count++ < LONGEST_LABEL_HEAD;
        }
    }
}

static bool is_in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

static void keep_word_at(const char *name, size_t at, bool *kept) {
    size_t first = at, end = at + 1;
    while (first && is_in_word(name[first - 1]) &&
           (at - first < LONGEST_LABEL_WORD || name[first] & 0x80))
        first--;
    while (is_in_word(name[end]) && (end - at < LONGEST_LABEL_WORD || name[end] & 0x80))
        end++;
    memset(kept + first, true, end - first);
}

/* Among sorted names that agree before `at`, the first whose byte there is `byte` or more. */
static size_t first_name_from(const char *const *names, size_t first, size_t end, size_t at,
                              int byte) {
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if ((unsigned char)names[middle][at] < byte)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static int names_in_byte_order(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Follows the name down the sorted names, as down a trie, and keeps a word at each fork. */
static void keep_forks(pk_labeller *self, const char *name, bool *kept) {
    const char **names = self->names.items;
    size_t first = 0, end = self->names.count;
    if (!self->is_sorted)
        pk_list_sort(self->names, sizeof *names, names_in_byte_order);
    self->is_sorted = true;
    for (size_t at = 0; name[at] && first < end; at++) {
        if (names[first][at] == name[at] && names[end - 1][at] == name[at])
            continue;
        keep_word_at(name, at, kept);
        first = first_name_from(names, first, end, at, (unsigned char)name[at]);
        end = first_name_from(names, first, end, at, (unsigned char)name[at] + 1);
    }
}

const char *pk_label_of(pk_labeller *self, const char *name, size_t longest) {
    if (strlen(name) > longest)
        name = pk_without_return_type(name);
    size_t length = strlen(name);
    bool *kept = length > longest ? pk_arena_zeroed(self->arena, length, sizeof *kept) : NULL;
    if (!kept)
        return name;
    keep_outside_brackets(name, kept);
    keep_forks(self, name, kept);
    pk_text label = {0};
    for (size_t at = 0, end = 0; at < length; at = end) {
        while (end < length && kept[end] == kept[at])
            end++;
        if (kept[at] || end - at <= strlen("..."))
            pk_text_append(&label, name + at, end - at);
        else
            pk_text_add(&label, "...");
    }
    return pk_intern_text(self->arena, &label);
}
