/* Rust's two manglings, without their hashes. The newer, v0, is specified in the rustc book. */
#include "symbols.h"

#include <stdlib.h>

/* ---- Legacy: _ZN, then counted words, of which the last is h and 16 hexadecimal digits ---- */

static void add_legacy_word(pk_text *text, const char *at, const char *end) {
    static const char *const escapes[][2] = {{"$SP$", "@"}, {"$BP$", "*"}, {"$RF$", "&"},
                                             {"$LT$", "<"}, {"$GT$", ">"}, {"$LP$", "("},
                                             {"$RP$", ")"}, {"$C$", ","},  {"..", "::"}};
    at += strncmp(at, "_$", 2) == 0;
    while (at < end) {
        size_t i = 0;
        while (i < PK_COUNT(escapes) && strncmp(at, escapes[i][0], strlen(escapes[i][0])) != 0)
            i++;
        char *after = NULL;
        long code = strncmp(at, "$u", 2) == 0 ? strtol(at + 2, &after, 16) : 0;
        if (i < PK_COUNT(escapes)) {
            pk_text_add(text, escapes[i][1]);
            at += strlen(escapes[i][0]);
        } else if (code >= ' ' && code <= '~' && *after == '$') {
            pk_text_printf(text, "%c", (char)code);
            at = after + 1;
        } else {
            pk_text_append(text, at++, 1);
        }
    }
}

static bool demangle_legacy(pk_text *text, const char *symbol) {
    enum { HASH = sizeof "17h0123456789abcdefE" - 1 };
    size_t length = strlen(symbol);
    if (length <= HASH + 3)
        return false;
    const char *hash = symbol + length - HASH;
    if (strncmp(hash, "17h", 3) != 0 || strspn(hash + 3, "0123456789abcdef") != 16)
        return false;
    for (const char *at = symbol + 3; at < hash;) {
        char *word;
        long size = strtol(at, &word, 10);
        if (size <= 0 || size > hash - word)
            return false;
        pk_text_add(text, at == symbol + 3 ? "" : "::");
        add_legacy_word(text, word, word + size);
        at = word + size;
    }
    return true;
}

/* ---- v0 ---- */

/* References to earlier parts can make a short symbol endless. */
enum { MAX_RUST_STEPS = 20000, MAX_RUST_DEPTH = 100 };

typedef struct rust_reader {
    const char *start, *at;
    pk_text *text; /* NULL while a part is being passed over */
    int steps, depth;
    bool is_invalid;
} rust_reader;

static void rust_say(rust_reader *self, const char *words) {
    if (self->text)
        pk_text_add(self->text, words);
}

static char rust_next(rust_reader *self) {
    self->is_invalid |= !*self->at || ++self->steps > MAX_RUST_STEPS;
    if (self->is_invalid)
        return '\0';
    return *self->at++;
}

static bool rust_accept(rust_reader *self, char tag) {
    return *self->at == tag && rust_next(self);
}

static uint64_t rust_base62(rust_reader *self) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (rust_accept(self, '_'))
        return 0;
    uint64_t number = 0;
    for (char digit; (digit = rust_next(self)) && digit != '_';) {
        const char *found = strchr(digits, digit);
        self->is_invalid |= !found;
        number = number * 62 + (found ? (uint64_t)(found - digits) : 0);
    }
    return number + 1;
}

static uint64_t rust_tagged_number(rust_reader *self, char tag) {
    return rust_accept(self, tag) ? rust_base62(self) + 1 : 0;
}

/* One that is not ASCII stays in Punycode. */
static pk_span rust_identifier(rust_reader *self) {
    rust_accept(self, 'u');
    size_t length = 0;
    self->is_invalid |= *self->at < '0' || *self->at > '9';
    if (!rust_accept(self, '0'))
        while (!self->is_invalid && *self->at >= '0' && *self->at <= '9')
            length = length * 10 + (size_t)(rust_next(self) - '0');
    rust_accept(self, '_');
    self->is_invalid |= strnlen(self->at, length) < length;
    pk_span word = {self->at, self->is_invalid ? 0 : length};
    self->at += word.length;
    return word;
}

static void rust_say_span(rust_reader *self, pk_span word) {
    if (self->text)
        pk_text_append(self->text, word.start, word.length);
}

typedef void rust_part(rust_reader *self);
static rust_part rust_type, rust_path;

static void rust_read(rust_reader *self, rust_part *part) {
    self->is_invalid |= ++self->depth > MAX_RUST_DEPTH;
    if (!self->is_invalid)
        part(self);
    self->depth--;
}

static void rust_skip(rust_reader *self, rust_part *part) {
    pk_text *text = self->text;
    self->text = NULL;
    rust_read(self, part);
    self->text = text;
}

static void rust_earlier(rust_reader *self, rust_part *part) {
    uint64_t position = rust_base62(self);
    const char *after = self->at;
    self->is_invalid |= position >= (uint64_t)(after - self->start);
    if (self->is_invalid || !self->text)
        return;
    self->at = self->start + position;
    rust_read(self, part);
    self->at = after;
}

static void rust_list(rust_reader *self, rust_part *part, const char *before, const char *between,
                      const char *after) {
    rust_say(self, before);
    for (bool first = true; !self->is_invalid && !rust_accept(self, 'E'); first = false) {
        rust_say(self, first ? "" : between);
        rust_read(self, part);
    }
    rust_say(self, after);
}

static void rust_constant(rust_reader *self) {
    char type = rust_next(self);
    if (type == 'B') {
        rust_earlier(self, rust_constant);
        return;
    }
    if (type == 'p') {
        rust_say(self, "_");
        return;
    }
    rust_say(self, rust_accept(self, 'n') ? "-" : "");
    size_t digits = strspn(self->at, "0123456789abcdef");
    unsigned long long value = digits ? strtoull(self->at, NULL, 16) : 0;
    self->at += digits;
    self->is_invalid |= !rust_accept(self, '_');
    if (type == 'b')
        rust_say(self, value ? "true" : "false");
    else if (self->text)
        pk_text_printf(self->text, "%llu", value);
}

static void rust_argument(rust_reader *self) {
    if (rust_tagged_number(self, 'L'))
        rust_say(self, "'_");
    else
        rust_read(self, rust_accept(self, 'K') ? rust_constant : rust_type);
}

static void rust_nested_path(rust_reader *self) {
    char space = rust_next(self);
    rust_read(self, rust_path);
    uint64_t number = rust_tagged_number(self, 's');
    pk_span name = rust_identifier(self);
    if (space >= 'a') {
        rust_say(self, name.length ? "::" : "");
        rust_say_span(self, name);
    } else if (self->text) {
        pk_text_printf(self->text, "::{%s#%llu}", space == 'C' ? "closure" : "shim",
                       (unsigned long long)number);
    }
}

/* <Type>, or <Type as Trait>. */
static void rust_qualified_path(rust_reader *self, char tag) {
    if (tag != 'Y') {
        rust_tagged_number(self, 's');
        rust_skip(self, rust_path);
    }
    rust_say(self, "<");
    rust_read(self, rust_type);
    if (tag != 'M') {
        rust_say(self, " as ");
        rust_read(self, rust_path);
    }
    rust_say(self, ">");
}

static void rust_path(rust_reader *self) {
    char tag = rust_next(self);
    if (tag == 'C') {
        rust_tagged_number(self, 's');
        rust_say_span(self, rust_identifier(self));
    } else if (tag == 'N') {
        rust_nested_path(self);
    } else if (tag == 'M' || tag == 'X' || tag == 'Y') {
        rust_qualified_path(self, tag);
    } else if (tag == 'I') {
        rust_read(self, rust_path);
        rust_list(self, rust_argument, "<", ", ", ">");
    } else if (tag == 'B') {
        rust_earlier(self, rust_path);
    } else {
        self->is_invalid = true;
    }
}

/* Its associated types are left out. */
static void rust_trait(rust_reader *self) {
    rust_read(self, rust_path);
    while (rust_accept(self, 'p')) {
        rust_identifier(self);
        rust_skip(self, rust_type);
    }
}

static void rust_function_type(rust_reader *self) {
    rust_tagged_number(self, 'G');
    rust_accept(self, 'U');
    if (rust_accept(self, 'K') && !rust_accept(self, 'C'))
        rust_identifier(self);
    rust_list(self, rust_type, "fn(", ", ", ")");
    if (rust_accept(self, 'u'))
        return;
    rust_say(self, " -> ");
    rust_read(self, rust_type);
}

static void rust_type(rust_reader *self) {
    static const char *const basic[26] = {"i8",   "bool",  "char",  "f64", "str", "f32", NULL,
                                          "u8",   "isize", "usize", NULL,  "i32", "u32", "i128",
                                          "u128", "_",     NULL,    NULL,  "i16", "u16", "()",
                                          "...",  NULL,    "i64",   "u64", "!"};
    char tag = rust_next(self);
    if (tag >= 'a' && tag <= 'z' && basic[tag - 'a']) {
        rust_say(self, basic[tag - 'a']);
    } else if (tag == 'R' || tag == 'Q') {
        rust_tagged_number(self, 'L');
        rust_say(self, tag == 'R' ? "&" : "&mut ");
        rust_read(self, rust_type);
    } else if (tag == 'P' || tag == 'O') {
        rust_say(self, tag == 'P' ? "*const " : "*mut ");
        rust_read(self, rust_type);
    } else if (tag == 'A' || tag == 'S') {
        rust_say(self, "[");
        rust_read(self, rust_type);
        if (tag == 'A') {
            rust_say(self, "; ");
            rust_read(self, rust_constant);
        }
        rust_say(self, "]");
    } else if (tag == 'T') {
        rust_list(self, rust_type, "(", ", ", ")");
    } else if (tag == 'F') {
        rust_function_type(self);
    } else if (tag == 'D') {
        rust_tagged_number(self, 'G');
        rust_list(self, rust_trait, "dyn ", " + ", "");
        rust_tagged_number(self, 'L');
    } else if (tag == 'B') {
        rust_earlier(self, rust_type);
    } else if (tag) {
        self->at--;
        rust_read(self, rust_path);
    }
}

/* What follows the path is the crate that instantiated it, which is left out. */
static bool demangle_v0(pk_text *text, const char *symbol) {
    rust_reader reader = {.start = symbol + 2, .at = symbol + 2, .text = text};
    rust_read(&reader, rust_path);
    return !reader.is_invalid;
}

bool pk_demangle_rust(pk_text *text, const char *symbol) {
    pk_text name = {0};
    bool is_rust = (strncmp(symbol, "_ZN", 3) == 0 && demangle_legacy(&name, symbol)) ||
                   (strncmp(symbol, "_R", 2) == 0 && demangle_v0(&name, symbol));
    text->failed |= name.failed;
    is_rust &= name.length > 0;
    if (is_rust)
        pk_text_add(text, name.bytes);
    free(name.bytes);
    return is_rust;
}
