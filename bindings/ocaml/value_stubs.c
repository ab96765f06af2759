/* Conversions between the core's plain data and OCaml's. */
#include "stubs.h"

#include <math.h>
#include <string.h>

enum { MOST_TAGS = 8 };

static const char *const tags[][MOST_TAGS] = {
    [SCOPES] = {[PAPIKIT_SCOPE_THREAD] = "Thread",
                [PAPIKIT_SCOPE_CHILDREN] = "Children",
                [PAPIKIT_SCOPE_PROCESS] = "Process",
                [PAPIKIT_SCOPE_COMMAND] = "Command"},
    [DOMAINS] = {[PAPIKIT_DOMAIN_USER] = "User",
                 [PAPIKIT_DOMAIN_KERNEL] = "Kernel",
                 [PAPIKIT_DOMAIN_ALL] = "All"},
    [SOURCES] = {[PAPIKIT_SOURCE_PAPI] = "Papi",
                 [PAPIKIT_SOURCE_PERF] = "Perf",
                 [PAPIKIT_SOURCE_RUSAGE] = "Rusage",
                 [PAPIKIT_SOURCE_VALGRIND] = "Valgrind",
                 [PAPIKIT_SOURCE_MIXED] = "Mixed"},
    [QUALITIES] = {[PAPIKIT_QUALITY_NOT_COUNTED] = "Not_counted",
                   [PAPIKIT_QUALITY_EXACT] = "Exact",
                   [PAPIKIT_QUALITY_ESTIMATED] = "Estimated",
                   [PAPIKIT_QUALITY_SIMULATED] = "Simulated"},
    [FORMATS] = {[PAPIKIT_FORMAT_TEXT] = "Text",
                 [PAPIKIT_FORMAT_JSON] = "Json",
                 [PAPIKIT_FORMAT_CSV] = "Csv",
                 [PAPIKIT_FORMAT_HTML] = "Html",
                 [PAPIKIT_FORMAT_HTML_TABLE] = "Html_table",
                 [PAPIKIT_FORMAT_MARKDOWN] = "Markdown"},
    [MERGES] = {[PAPIKIT_MERGE_SUM] = "Sum",
                [PAPIKIT_MERGE_RANKS] = "Ranks",
                [PAPIKIT_MERGE_RUNS] = "Runs"},
};

int32_t papikit_ml_number(enum vocabulary vocabulary, value tag) {
    for (int32_t number = 0; number < MOST_TAGS; number++)
        if (tags[vocabulary][number] && caml_hash_variant(tags[vocabulary][number]) == tag)
            return number;
    return -1;
}

value papikit_ml_tag(enum vocabulary vocabulary, int32_t number) {
    if (number < 0 || number >= MOST_TAGS || !tags[vocabulary][number])
        papikit_ml_raise(PAPIKIT_EBUG, "Papi", "the core gave a label that the binding lacks");
    return caml_hash_variant(tags[vocabulary][number]);
}

value papikit_ml_tag_option(enum vocabulary vocabulary, int32_t number) {
    return number == 0 ? Val_none : caml_alloc_some(papikit_ml_tag(vocabulary, number));
}

static int32_t number_or_default(enum vocabulary vocabulary, value tag) {
    return Is_some(tag) ? papikit_ml_number(vocabulary, Some_val(tag)) : 0;
}

papikit_options papikit_ml_options(value options, const char *caller) {
    enum { SCOPE, DOMAIN, PID, MULTIPLEX, SKIP_UNAVAILABLE, SPLIT_GC };
    if (Is_none(options))
        return (papikit_options){.size = sizeof(papikit_options)};
    value fields = Some_val(options);
    if (Bool_val(Field(fields, SPLIT_GC)))
        papikit_ml_watch_collector(caller);
    return (papikit_options){
        .size = sizeof(papikit_options),
        .flags = (Bool_val(Field(fields, MULTIPLEX)) ? PAPIKIT_MULTIPLEX : 0) |
                 (Bool_val(Field(fields, SKIP_UNAVAILABLE)) ? PAPIKIT_SKIP_UNAVAILABLE : 0) |
                 (Bool_val(Field(fields, SPLIT_GC)) ? PAPIKIT_SPLIT_GC : 0),
        .scope = number_or_default(SCOPES, Field(fields, SCOPE)),
        .domain = number_or_default(DOMAINS, Field(fields, DOMAIN)),
        .pid = Long_val(Field(fields, PID)),
    };
}

value papikit_ml_count_option(int64_t count) {
    return count == PAPIKIT_NOT_COUNTED ? Val_none : caml_alloc_some(caml_copy_int64(count));
}

value papikit_ml_float_option(double number) {
    return isnan(number) ? Val_none : caml_alloc_some(caml_copy_double(number));
}

value papikit_ml_int_option(int64_t number) {
    return number < 0 ? Val_none : caml_alloc_some(Val_long(number));
}

value papikit_ml_copy_value(const papikit_value *measured) {
    CAMLparam0();
    CAMLlocal1(record);
    record = caml_alloc_tuple(10);
    Store_field(record, 0, caml_copy_string(measured->event));
    Store_field(record, 1, papikit_ml_count_option(measured->count));
    Store_field(record, 2, papikit_ml_count_option(measured->self));
    Store_field(record, 3, papikit_ml_count_option(measured->gc));
    Store_field(record, 4, papikit_ml_count_option(measured->overhead));
    Store_field(record, 5, papikit_ml_tag_option(SOURCES, measured->source));
    Store_field(record, 6, papikit_ml_tag_option(DOMAINS, measured->domain));
    Store_field(record, 7, papikit_ml_tag(QUALITIES, measured->quality));
    Store_field(record, 8, papikit_ml_float_option(measured->share));
    Store_field(record, 9, caml_copy_string(measured->reason));
    CAMLreturn(record);
}

value papikit_ml_text(text_writer write, const text_request *request, const char *caller) {
    CAMLparam0();
    CAMLlocal2(scratch, text);
    uint64_t length = 8191;
    int32_t status;
    do {
        uint64_t capacity = length + 1;
        scratch = caml_alloc_string(capacity);
        status = write(request, (char *)Bytes_val(scratch), capacity, &length);
    } while (status == PAPIKIT_EBUF);
    check(status, caller);
    text = caml_alloc_string(length);
    memcpy(Bytes_val(text), String_val(scratch), length);
    CAMLreturn(text);
}

CAMLprim value papikit_ml_is_colored(value descriptor) {
    return Val_bool(papikit_style_for(Int_val(descriptor)) & PAPIKIT_STYLE_COLOR);
}
