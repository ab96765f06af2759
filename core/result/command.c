/* The command line that a result records. Results get committed and published, so the values that
 * look like secrets are masked. An argument may be a shell script or a URL, so each is searched. */
#include "result.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define MASK "***"
#define BLANKS " \t\r\n"

static bool is_one_of(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || is_one_of(text[length], "-_."))
        length++;
    return length;
}

/* The last word of a name in any style, less its number: "Key" in apiKey2, "KEY" in API_KEY_2. */
static pk_span last_word_of(pk_span name) {
    const char *end = name.start + name.length;
    while (end > name.start && !isalpha((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > name.start && isalpha((unsigned char)start[-1]) &&
           !(start < end && islower((unsigned char)start[-1]) && isupper((unsigned char)*start)))
        start--;
    return (pk_span){start, (size_t)(end - start)};
}

static bool is_listed(pk_span word, const char *list) {
    for (pk_span item; pk_next_item(&list, &item);)
        if (item.length == word.length && strncasecmp(item.start, word.start, word.length) == 0)
            return true;
    return false;
}

static bool has_listed_part(pk_span name, const char *list) {
    for (pk_span item; pk_next_item(&list, &item);)
        for (size_t at = 0; at + item.length <= name.length; at++)
            if (strncasecmp(item.start, name.start + at, item.length) == 0)
                return true;
    return false;
}

/* --max-tokens and --tokenizer change what a program does, so "token" counts only at the end. */
static bool names_secret(pk_span name) {
    pk_span last = last_word_of(name);
    if (is_listed(last, "file,path,dir,stdin,py") || strncmp(name.start, "--no-", 5) == 0)
        return false;
    size_t tail = last.length < 5 ? last.length : 5;
    return is_listed(last, "key,pass,pin,pw,pwd,pat,auth,bearer,jwt,cookie,sig,signature") ||
           pk_span_is((pk_span){last.start + last.length - tail, tail}, "token") ||
           has_listed_part(name,
                           "password,passwd,passcode,passphrase,secret,credential,authorization,"
                           "apikey,accesskey,privatekey");
}

/* As in curl's `-u USER:PASSWORD`. */
static bool is_login(pk_span flag, const char *value) {
    return is_listed(flag, "-u,--user,--proxy-user") && value[strcspn(value, ":" BLANKS)] == ':';
}

static bool is_secret_of(pk_span name, const char *value) {
    return *value && (names_secret(name) || is_login(name, value));
}

static bool is_flag(const char *word) {
    return word[0] == '-' && (word[1] == '-' || !word[1] || !word[2] || is_one_of(word[2], BLANKS));
}

static const char *closing_quote(const char *text, char quote) {
    while (*text && *text != quote)
        text += *text == '\\' && text[1] ? 2 : 1;
    return text;
}

/* Where a shell's word ends, or a quoted string in JSON or source code. */
static const char *end_of_value(const char *value, const char *stops) {
    static const char after_string[] = ",;)]}";
    if (strncmp(value, MASK, strlen(MASK)) == 0 && is_one_of(value[strlen(MASK)], after_string))
        return value + strlen(MASK);
    const char *at = value;
    for (; *at && !is_one_of(*at, stops); at++) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (is_one_of(*at, "'\"")) {
            at = closing_quote(at + 1, *at);
            if (!*at || is_one_of(at[1], after_string))
                return at + (*at != '\0');
        }
    }
    return at;
}

/* The USER:PASSWORD or token of a URL, given what follows its "://". */
static pk_span user_info(const char *authority) {
    size_t length = strcspn(authority, "/" BLANKS);
    const char *colon = memchr(authority, ':', length);
    bool is_port = colon && colon + 1 + strspn(colon + 1, "0123456789") == authority + length;
    if (colon && !is_port && !memchr(authority, '@', length)) /* The password has a slash. */
        length = strcspn(authority, BLANKS);
    const char *at_sign = memrchr(authority, '@', length);
    return (pk_span){authority, at_sign ? (size_t)(at_sign - authority) : 0};
}

/* The secret that follows a name in `word`, as in NAME=X, "NAME": X, --NAME X and NAME://X@host.
 * It is empty if there is none. */
static pk_span secret_after(pk_span name, const char *word, bool is_script) {
    const char *after = name.start + name.length;
    if (strncmp(after, "://", 3) == 0)
        return user_info(after + 3);
    const char *before = name.start > word ? name.start - 1 : "";
    const char *sign = after + strspn(after, "\\'\"");
    sign += strspn(sign, " ");
    bool is_assigned = is_one_of(*sign, "=:") && sign[1] != *sign;
    if (!is_assigned && (*name.start != '-' || !is_one_of(sign[-1], " ") || is_flag(sign)))
        return (pk_span){after, 0};
    const char *value = sign + is_assigned;
    if (*sign != '=' || sign > after)
        value += strspn(value, " ");
    if (!is_secret_of(name, value))
        return (pk_span){after, 0};
    /* A value may have blanks if its name begins an argument or a quoted string. */
    const char *end;
    if (sign == after && is_one_of(*before, "'\""))
        end = closing_quote(value, *before);
    else if (!*before && !is_script)
        end = value + strlen(value);
    else if (sign == after && *sign == ':') /* a header, such as "Authorization: Bearer X" */
        end = value + strcspn(value, "\n");
    else
        end = end_of_value(value, is_one_of(*before, "?&") ? "&" BLANKS : BLANKS);
    return (pk_span){value, (size_t)(end - value)};
}

static const char *masked_word(pk_arena *arena, const char *word, const char *previous) {
    pk_span flag = {previous, strlen(previous)};
    bool follows_flag = *previous == '-' && name_length(previous) == flag.length;
    if (follows_flag && !is_flag(word) && is_secret_of(flag, word))
        return pk_intern(arena, MASK);
    bool is_script = follows_flag && previous[1] != '-' && previous[flag.length - 1] == 'c';
    pk_text masked = {0};
    const char *copied = word;
    for (const char *at = word; *at;) {
        pk_span name = {at, name_length(at)};
        pk_span secret = name.length ? secret_after(name, word, is_script) : (pk_span){at + 1, 0};
        at = secret.start + secret.length;
        if (secret.length) {
            pk_text_append(&masked, copied, (size_t)(secret.start - copied));
            pk_text_add(&masked, MASK);
            copied = at;
        }
    }
    pk_text_add(&masked, copied);
    return pk_intern_text(arena, &masked);
}

pk_list pk_masked_command(pk_arena *arena, const char *const *words, size_t count) {
    pk_list masked = {0};
    for (size_t i = 0; i < count; i++)
        PK_PUSH(arena, &masked, const char *, masked_word(arena, words[i], i ? words[i - 1] : ""));
    return masked;
}
