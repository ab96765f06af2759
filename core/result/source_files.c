/* Reading a program's source files, and hashing them. */
#include "lines.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SOURCE_FILE = 64 << 20 };

static char *read_regular_file(pk_arena *arena, const char *path, struct stat *about) {
    int file = pk_open_regular_file(path, about);
    if (file < 0)
        return NULL;
    size_t size = (size_t)about->st_size;
    char *bytes = size <= LARGEST_SOURCE_FILE ? pk_arena_take(arena, size + 1) : NULL;
    bool is_whole = bytes && read(file, bytes, size) == about->st_size;
    close(file);
    return is_whole ? bytes : NULL;
}

pk_source_file pk_read_source_file(pk_arena *arena, const char *path) {
    struct stat about;
    char *at = read_regular_file(arena, path, &about);
    if (!at)
        return (pk_source_file){0};
    uint64_t hash = pk_hash(at, (size_t)about.st_size);
    pk_source_file file = {pk_intern_printf(arena, "%016llx", (unsigned long long)hash),
                           .modified = about.st_mtim};
    for (char *end = at + about.st_size; at < end;) {
        char *ending = memchr(at, '\n', (size_t)(end - at));
        ending = ending ? ending : end;
        ending[ending > at && ending[-1] == '\r' ? -1 : 0] = '\0';
        PK_PUSH(arena, &file.lines, const char *, at);
        at = ending + 1;
    }
    return file;
}

static bool is_identifier_part(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The "f" of "f" or "a::f(int)". Its length is 0 for a lambda, a template, a copy and the like. */
static size_t plain_function_name(const char *function, const char **name) {
    const char *end = *name = function;
    for (; is_identifier_part(*end) || *end == ':'; end++)
        if (*end == ':')
            *name = end + 1;
    return !*end || (*end == '(' && !strstr(end, ")::") && !strchr(end, '{'))
               ? (size_t)(end - *name)
               : 0;
}

/* What follows the word in the text, or NULL. */
static const char *text_after_word(const char *text, const char *word, size_t length) {
    for (const char *at = text; *at; at++)
        if (strncmp(at, word, length) == 0 && !is_identifier_part(at[length]) &&
            (at == text || !is_identifier_part(at[-1])))
            return at + length;
    return NULL;
}

/* A function that a macro defines has no name on its line either. So the name must also stand
 * where only a definition would: before a bracket, on an unindented line that is no statement. */
bool pk_definition_has_moved(pk_source_file file, const char *function, int64_t line) {
    const char *name, *const *lines = file.lines.items;
    size_t length = plain_function_name(function, &name);
    if (!length || line <= 0 ||
        (line <= file.lines.count && text_after_word(lines[line - 1], name, length)))
        return false;
    for (size_t i = 0; i < file.lines.count; i++) {
        const char *rest =
            is_identifier_part(*lines[i]) ? text_after_word(lines[i], name, length) : NULL;
        if (rest && rest[strspn(rest, " ")] == '(' && rest[strcspn(rest, ";{")] != ';')
            return true;
    }
    return false;
}

/* Sixteen bits tell a function's lines apart, and are too few to recover a line from. */
int64_t pk_source_line_hash(const char *text) {
    uint64_t hash = 0;
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            hash = (hash ^ hash >> 32 ^ (unsigned char)*text) * 0x9e3779b97f4a7c15;
    return (int64_t)(hash >> 48);
}
