/* The command line that a result records. Results get committed and published, so the values that
 * look like secrets are masked. An argument may be a shell script or a URL, so each is searched. */
#include "result.h"

#include <ctype.h>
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

/* --max-tokens=5 and --tokenizer change what a program does, and are no secrets. */
static bool names_token(pk_span name, const char *value) {
    size_t digits = strspn(value, "0123456789");
    bool is_number = digits && !name_length(value + digits);
    for (pk_span word; (word = last_word_of(name)).length;) {
        if (is_listed(word, "token,tokens"))
            return !is_number;
        name.length = (size_t)(word.start - name.start);
    }
    return false;
}

static bool names_secret(pk_span name, const char *value) {
    pk_span last = last_word_of(name);
    if (is_listed(last, "file,path,dir,stdin,py") || strncmp(name.start, "--no-", 5) == 0)
        return false;
    size_t tail = last.length < 5 ? last.length : 5;
    return is_listed(last, "key,pass,pin,pw,pwd,pat,auth,bearer,jwt,cookie,sig,signature,creds") ||
           names_token(name, value) ||
           pk_span_is((pk_span){last.start + last.length - tail, tail}, "token") ||
           has_listed_part(name,
                           "password,passwd,passcode,passphrase,secret,credential,authorization,"
                           "apikey,accesskey,privatekey,storepass,keypass,sshpass");
}

/* The programs in which a one-letter flag takes a password, by how their names begin. */
static const struct password_flag {
    const char *programs;
    char letter;
    bool is_attached; /* always: a word after the flag is something else */
} password_flags[] = {
    {"mysql,mariadb,7z,unrar", 'p', true},
    {"sshpass,mongo,login,cqlsh", 'p', false}, /* as in `docker login` */
    {"redis-,valkey-", 'a', false},
    {"zip,unzip,sqlcmd,mosquitto_,ipmitool", 'P', false},
    {"ldap", 'w', false},
};

/* The flags of the programs that a command has named so far, as a bit for each row above. */
typedef unsigned named_programs;

static named_programs programs_named(pk_span name) {
    named_programs found = 0;
    for (size_t row = 0; row < PK_COUNT(password_flags); row++) {
        const char *list = password_flags[row].programs;
        for (pk_span item; pk_next_item(&list, &item);)
            found |= (unsigned)(strncmp(name.start, item.start, item.length) == 0) << row;
    }
    return found;
}

static bool takes_password(named_programs programs, pk_span flag, bool is_attached) {
    if (flag.length != 2 || *flag.start != '-')
        return false;
    for (size_t row = 0; row < PK_COUNT(password_flags); row++)
        if (programs >> row & 1 && password_flags[row].letter == flag.start[1] &&
            (is_attached || !password_flags[row].is_attached))
            return true;
    return false;
}

/* As in curl's `-u USER:PASSWORD` or `-su ...`, and smbclient's `-U USER%PASSWORD`. */
static bool is_login(pk_span flag, const char *value) {
    bool is_short = flag.length > 1 && flag.start[0] == '-' && flag.start[1] != '-';
    return (is_short ? is_one_of(flag.start[flag.length - 1], "uU")
                     : is_listed(flag, "--user,--proxy-user")) &&
           is_one_of(value[strcspn(value, ":%=" BLANKS)], ":%");
}

static bool is_secret_of(named_programs programs, pk_span name, const char *value) {
    return *value && (names_secret(name, value) || is_login(name, value) ||
                      takes_password(programs, name, false));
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

/* The same with no scheme, as in Go's USER:PASSWORD@tcp(HOST). Paths and images have such an @. */
static pk_span bare_user_info(pk_span name) {
    const char *after = name.start + name.length;
    pk_span found = *after == ':' && !is_one_of(after[1], ":/") ? user_info(name.start) : name;
    const char *end = found.start + found.length;
    bool is_secret = end > after && end[-1] != '/' && strncmp(end, "@sha256:", 8) != 0;
    return is_secret ? found : (pk_span){after, 0};
}

/* The secret that follows a name in `word`, as in NAME=X, "NAME": X, --NAME X, -pX and
 * NAME://X@host. It is empty if there is none. */
static pk_span secret_after(named_programs programs, pk_span name, const char *word,
                            bool is_script) {
    const char *after = name.start + name.length;
    if (strncmp(after, "://", 3) == 0)
        return user_info(after + 3);
    const char *before = name.start > word ? name.start - 1 : "";
    bool is_whole_word = !*before && !is_script;
    pk_span letter = {name.start, name.length < 2 ? name.length : 2};
    const char *attached = letter.start + letter.length;
    if (*attached && !is_one_of(*attached, BLANKS) &&
        (takes_password(programs, letter, true) || is_login(letter, attached))) {
        const char *end = is_whole_word ? strchr(attached, '\0') : end_of_value(attached, BLANKS);
        return (pk_span){attached, (size_t)(end - attached)};
    }
    const char *sign = after + strspn(after, "\\'\"");
    sign += strspn(sign, " ");
    bool is_assigned = is_one_of(*sign, "=:") && sign[1] != *sign;
    if (!is_assigned && (*name.start != '-' || !is_one_of(sign[-1], " ") || is_flag(sign)))
        return (pk_span){after, 0};
    const char *value = sign + is_assigned;
    if (*sign != '=' || sign > after)
        value += strspn(value, " ");
    if (!is_secret_of(programs, name, value))
        return bare_user_info(name);
    /* A value may have blanks if its name begins an argument or a quoted string. */
    const char *end;
    if (sign == after && is_one_of(*before, "'\""))
        end = closing_quote(value, *before);
    else if (is_whole_word)
        end = value + strlen(value);
    else if (sign == after && *sign == ':') /* a header, such as "Authorization: Bearer X" */
        end = value + strcspn(value, "\n");
    else
        end = end_of_value(value, is_one_of(*before, "?&") ? "&" BLANKS : BLANKS);
    return (pk_span){value, (size_t)(end - value)};
}

static const char *masked_word(pk_arena *arena, named_programs *programs, const char *word,
                               const char *previous) {
    pk_span flag = {previous, strlen(previous)};
    bool follows_flag = *previous == '-' && name_length(previous) == flag.length;
    if (follows_flag && !is_flag(word) && is_secret_of(*programs, flag, word))
        return pk_intern(arena, MASK);
    bool is_script = follows_flag && previous[1] != '-' && previous[flag.length - 1] == 'c';
    pk_text masked = {0};
    const char *copied = word;
    for (const char *at = word; *at;) {
        pk_span name = {at, name_length(at)};
        pk_span secret =
            name.length ? secret_after(*programs, name, word, is_script) : (pk_span){at + 1, 0};
        *programs |= programs_named(name);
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
    named_programs programs = 0;
    for (size_t i = 0; i < count; i++) {
        const char *previous = i ? words[i - 1] : "";
        /* As in `aws configure set NAME X`. */
        bool is_set = i > 1 && strcmp(words[i - 2], "set") == 0 && !strchr(previous, '=') &&
                      names_secret((pk_span){previous, strlen(previous)}, words[i]);
        PK_PUSH(arena, &masked, const char *,
                is_set ? pk_intern(arena, MASK)
                       : masked_word(arena, &programs, words[i], previous));
    }
    return masked;
}
