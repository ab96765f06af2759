/* What the stubs share. A `caller` is the name of the OCaml function that an error blames. */
#ifndef PAPIKIT_STUBS_H
#define PAPIKIT_STUBS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAML_NAME_SPACE
#include <caml/alloc.h>
#include <caml/callback.h>
#include <caml/custom.h>
#include <caml/fail.h>
#include <caml/memory.h>
#include <caml/mlvalues.h>
#include <caml/signals.h>

#include <papikit.h>

#define UNUSED __attribute__((unused))

#pragma GCC visibility push(hidden)

/* ---- error_stubs.c ---- */

/* Raises Papi.Error, and makes it this thread's last error. */
_Noreturn void papikit_ml_raise(int32_t status, const char *caller, const char *message);

static inline void check(int32_t status, const char *caller) {
    if (status != PAPIKIT_OK)
        papikit_ml_raise(status, caller, papikit_error_message());
}

/* Valid until the next OCaml allocation. */
static inline const char *c_string(value text, const char *caller) {
    if (!caml_string_is_c_safe(text))
        papikit_ml_raise(PAPIKIT_EINVAL, caller, "a name or a path cannot contain a NUL byte");
    return String_val(text);
}

static inline const char *c_string_or_null(value text, const char *caller) {
    return caml_string_length(text) ? c_string(text, caller) : NULL;
}

/* ---- set_stubs.c ---- */

void papikit_ml_require_init(const char *caller);
void papikit_ml_ensure_init(const char *caller);

static inline int32_t event_number(value event) {
    return Int_val(event) + 1;
}

/* ---- value_stubs.c ---- */

/* From an Options.t option. It does not allocate. */
papikit_options papikit_ml_options(value options, const char *caller);

typedef struct {
    const void *subject;
    int32_t format;
    uint32_t style;
} text_request;

static inline text_request text_request_for(const void *subject, value format, value color) {
    return (text_request){subject, Int_val(format), Bool_val(color) ? PAPIKIT_STYLE_COLOR : 0};
}

/* The string from one of the core's functions that write text. */
typedef int32_t (*text_writer)(const text_request *request, char *buffer, uint64_t capacity,
                               uint64_t *length);
value papikit_ml_text(text_writer write, const text_request *request, const char *caller);

/* Between these two, other threads and domains run, and no OCaml value may be touched. */
static inline char *begin_file_access(value path, const char *caller) {
    char *file = caml_stat_strdup(c_string(path, caller));
    caml_enter_blocking_section_no_pending();
    return file;
}

static inline void end_file_access(char *file, int32_t status, const char *caller) {
    caml_leave_blocking_section();
    caml_stat_free(file);
    check(status, caller);
}

/* ---- report_stubs.c ---- */

/* A Report.t that owns the result. */
value papikit_ml_own_result(papikit_result *result);

/* Valid while `report` is reachable. */
static inline const papikit_result *result_of(value report) {
    return (const papikit_result *)Nativeint_val(Field(report, 1)); /* NOLINT(*-int-to-ptr) */
}

/* ---- task_stubs.c ---- */

/* The text of a "lazy-result" note, if a function that gave this value has work left; else NULL. */
const char *papikit_ml_work_undone(value returned);

/* ---- collector_stubs.c ---- */

/* From now on, tells the core of each collection. */
void papikit_ml_watch_collector(const char *caller);

#pragma GCC visibility pop

#endif
