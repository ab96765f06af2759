/* Stepping through the outer objects and lists of a JSON document. */
#include "json.h"

#include <errno.h>

int32_t pk_check_file_size(uint64_t bytes) {
    if (bytes <= (uint64_t)PK_MAX_FILE_GIB << 30)
        return PAPIKIT_OK;
    return pk_fail(PAPIKIT_ELIMIT,
                   "it is too large: a result may be %d GiB, and any one field of it %d MiB",
                   PK_MAX_FILE_GIB, PK_MAX_FIELD_MIB);
}

static void skip_blanks(pk_json_walk *walk) {
    while (walk->at < walk->end && *walk->at && strchr(" \t\r\n", *walk->at))
        walk->at++;
}

static void fail_syntax(pk_json_walk *walk, const char *problem, bool ran_out) {
    size_t line = 1;
    const char *line_start = walk->start;
    for (const char *at = walk->start; at < walk->at; at++) {
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    if (ran_out)
        walk->status =
            pk_fail(PAPIKIT_EFORMAT, "it is truncated: the JSON breaks off at line %zu", line);
    else
        walk->status =
            pk_fail(PAPIKIT_EFORMAT, "it is not valid JSON in UTF-8: line %zu, column %zu: %s",
                    line, (size_t)(walk->at - line_start), pk_shown(problem).text);
}

bool pk_json_enter(pk_json_walk *walk, char opening) {
    skip_blanks(walk);
    bool found = !walk->status && walk->at < walk->end && *walk->at == opening;
    walk->at += found;
    return found;
}

static bool expect(pk_json_walk *walk, char mark, const char *problem) {
    if (!pk_json_enter(walk, mark) && !walk->status)
        fail_syntax(walk, problem, walk->at == walk->end);
    return !walk->status;
}

bool pk_json_next(pk_json_walk *walk, size_t index, char closing) {
    if (walk->status || pk_json_enter(walk, closing))
        return false;
    return index == 0 || expect(walk, ',', "a comma or a closing bracket is missing");
}

static void fail_parse(pk_json_walk *walk, const json_error_t *error, bool was_cut) {
    enum json_error_code code = json_error_code(error);
    bool ran_out = code == json_error_premature_end_of_input || walk->at == walk->end;
    if (code == json_error_out_of_memory)
        walk->status = pk_out_of_memory();
    else if (code == json_error_stack_overflow)
        walk->status = pk_fail(PAPIKIT_ELIMIT, "it is nested too deeply");
    else if (was_cut && error->position >= PK_MAX_FIELD_MIB << 20)
        walk->status = pk_check_file_size(UINT64_MAX);
    else
        fail_syntax(walk, error->text, ran_out);
}

json_t *pk_json_value(pk_json_walk *walk) {
    if (walk->status)
        return NULL;
    size_t left = (size_t)(walk->end - walk->at), most = (size_t)PK_MAX_FIELD_MIB << 20;
    json_error_t error;
    errno = 0;
    json_t *value =
        json_loadb(walk->at, left < most ? left : most,
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    walk->at += error.position;
    /* When it runs out of memory in a string, jansson drops the character and carries on. */
    if (errno == ENOMEM)
        walk->status = pk_out_of_memory();
    else if (!value)
        fail_parse(walk, &error, left > most);
    if (!walk->status)
        return value;
    json_decref(value);
    return NULL;
}

json_t *pk_json_key(pk_json_walk *walk) {
    json_t *key = pk_json_value(walk);
    if (key && !json_is_string(key))
        fail_syntax(walk, "a key must be a string", false);
    if (expect(walk, ':', "a colon is missing"))
        return key;
    json_decref(key);
    return NULL;
}

void pk_json_finish(pk_json_walk *walk) {
    skip_blanks(walk);
    if (!walk->status && walk->at < walk->end)
        fail_syntax(walk, "there is more after the end of the document", false);
}
