/* From the linker's names to those in the source, for C, C++, OCaml and Haskell. Numbers that
 * change from build to build are dropped, so that two builds' functions match. */
#include "symbols.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

/* ---- C and C++ ---- */

static char *(*cxa_demangle)(const char *, char *, size_t *, int *);

static void load_cxa_demangle(void) {
    *(void **)&cxa_demangle = dlsym(RTLD_DEFAULT, "__cxa_demangle");
    void *library = cxa_demangle ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        *(void **)&cxa_demangle = dlsym(library, "__cxa_demangle");
}

static bool demangle_cxx(pk_text *text, const char *symbol) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (strncmp(symbol, "_Z", 2) != 0)
        return false;
    pthread_once(&once, load_cxa_demangle);
    char *readable = cxa_demangle ? cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    if (!readable)
        return false;
    pk_text_add(text, readable);
    free(readable);
    return true;
}

/* Where a symbol version begins, or the suffix of a compiler's copy or piece of a function. */
static size_t length_without_suffix(const char *symbol) {
    static const char *const words[] = {"cold",     "part", "isra",       "constprop",
                                        "lto_priv", "llvm", "localalias", "__uniq"};
    for (const char *dot = symbol; (dot = strchr(dot + 1, '.'));) {
        size_t length = strcspn(dot + 1, ".");
        const char *after = dot + 1 + length;
        bool is_numbered = *after && after[1] >= '0' && after[1] <= '9';
        for (size_t i = 0; i < PK_COUNT(words); i++)
            if (strlen(words[i]) == length && strncmp(dot + 1, words[i], length) == 0 &&
                (is_numbered || !*after))
                return (size_t)(dot - symbol);
    }
    const char *version = strchr(symbol + 1, '@');
    return version ? (size_t)(version - symbol) : strlen(symbol);
}

/* ---- OCaml ---- */

static bool is_capital(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

/* The character that two hexadecimal digits give, if it can be part of an operator; else 0. */
static char ocaml_operator_at(const char *digits) {
    if (strspn(digits, "0123456789abcdef") < 2)
        return 0;
    char letter = (char)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    if (!letter || !strchr("!#$%&'*+-./:<=>?@^|~", letter))
        return 0;
    return letter;
}

/* camlStdlib__List__map_482, with . or $ before the function in OCaml 5, is Stdlib.List.map. */
static bool demangle_ocaml(pk_text *text, const char *symbol) {
    static const char dune_prefix[] = "Dune__exe__";
    if (strncmp(symbol, "caml", 4) != 0 || !is_capital(symbol[4]) ||
        !(strstr(symbol, "__") || strpbrk(symbol, ".$")))
        return false;
    const char *at = symbol + 4, *end = strrchr(symbol, '_');
    if (strncmp(at, dune_prefix, strlen(dune_prefix)) == 0)
        at += strlen(dune_prefix);
    if (!end || !end[1] || end[1 + strspn(end + 1, "0123456789")])
        end = at + strlen(at);
    for (bool in_module = true; at < end;) {
        size_t separator = strncmp(at, "__", 2) == 0 ? 2 : *at == '.' || *at == '$';
        if (in_module && separator) {
            pk_text_add(text, ".");
            at += separator;
            in_module = is_capital(*at);
        } else if (*at == '$' && ocaml_operator_at(at + 1)) {
            pk_text_printf(text, "%c", ocaml_operator_at(at + 1));
            at += 3;
        } else {
            pk_text_append(text, at++, 1);
        }
    }
    return true;
}

/* ---- Haskell ---- */

/* Undoes GHC's Z-encoding, in which zi is a dot and ZC a colon. What is not known stays. */
static void add_z_decoded(pk_text *text, const char *at, const char *end) {
    static const char codes[] =
        "ZL(ZR)ZM[ZN]ZC:ZZZzzzza&zb|zc^zd$ze=zg>zh#zi.zl<zm-zn!zp+zq'zr\\zs/"
        "zt*zu_zv%";
    while (at < end) {
        /* Any other character is z, its code in hexadecimal, and U. */
        if (end - at >= 4 && *at == 'z' && at[1] >= '2' && at[1] <= '7' && at[3] == 'U') {
            pk_text_printf(text, "%c", (char)strtol(at + 1, NULL, 16));
            at += 4;
            continue;
        }
        const char *code = codes;
        while (*code && (at + 1 == end || strncmp(code, at, 2) != 0))
            code += 3;
        pk_text_append(text, *code ? code + 2 : at, 1);
        at += *code ? 2 : 1;
    }
}

/* GHC's number for a private function, such as s2Jk or r1aF. */
static bool is_ghc_unique(pk_span word) {
    if (word.length < 3 || !strchr("rsc", *word.start) || memchr(word.start, '$', word.length))
        return false;
    for (size_t i = 1; i < word.length; i++)
        if (word.start[i] >= '0' && word.start[i] <= '9')
            return true;
    return false;
}

bool pk_is_ghc_label(const char *symbol) {
    size_t length = strcspn(symbol, "_");
    if (symbol[length])
        return strchr("rsc", *symbol) && strcmp(symbol + length, "_info") == 0;
    return length >= 3 && *symbol == 'c' && symbol[1] >= '0' && symbol[1] <= '9';
}

/* base_GHCziBase_map_info is GHC.Base.map. The main program has no package, and a private function
 * has a number last: Main_go_s2Jk_info. */
static bool demangle_haskell(pk_text *text, const char *symbol) {
    pk_span words[6];
    size_t count = 0;
    for (const char *at = symbol; *at; at += *at == '_') {
        if (count == PK_COUNT(words))
            return false;
        words[count++] = (pk_span){at, strcspn(at, "_")};
        at += words[count - 1].length;
    }
    if (count < 3 || strncmp(symbol, "stg_", 4) == 0 ||
        !(pk_span_is(words[count - 1], "info") || pk_span_is(words[count - 1], "slow")))
        return false;
    count--;
    if (count > 2 && pk_span_is(words[count - 1], "con"))
        count--;
    if (count > 2 && !is_capital(*words[count - 2].start))
        count--;
    if (count > 3)
        return false;
    pk_span module = words[count - 2], name = words[count - 1];
    if (!is_capital(*module.start)) {
        /* With -g, a private function has only its name and number. */
        if (count != 2 || !is_ghc_unique(name))
            return false;
        add_z_decoded(text, module.start, module.start + module.length);
        return true;
    }
    add_z_decoded(text, module.start, module.start + module.length);
    pk_text_add(text, ".");
    add_z_decoded(text, name.start, name.start + name.length);
    return true;
}

/* ---- Choosing ---- */

const char *pk_released_name(pk_arena *arena, const char *symbol) {
    pk_text text = {0};
    if (!demangle_cxx(&text, symbol))
        pk_text_append(&text, symbol, strcspn(symbol, "@"));
    return pk_intern_text(arena, &text);
}

const char *pk_readable_name(pk_arena *arena, const char *symbol, bool is_haskell) {
    pk_text text = {0};
    const char *plain = pk_intern_printf(arena, "%.*s", (int)length_without_suffix(symbol), symbol);
    /* Rust's older names are valid C++ too, so they come first. */
    bool is_decoded = pk_demangle_rust(&text, plain) || demangle_cxx(&text, plain) ||
                      demangle_ocaml(&text, plain) ||
                      (is_haskell && demangle_haskell(&text, plain));
    return is_decoded ? pk_intern_text(arena, &text) : plain;
}
