/* Statuses, and each thread's last error. */
#include "stubs.h"

#include <stdio.h>
#include <stdlib.h>

/* A copy, because a finalizer's call into the core could replace the core's own message. */
static _Thread_local struct {
    int32_t status;
    char message[2048];
} last;

void papikit_ml_raise(int32_t status, const char *caller, const char *message) {
    /* `caller` may point into the heap, and so move at the first allocation. */
    char name[64];
    snprintf(name, sizeof name, "%s", caller);
    snprintf(last.message, sizeof last.message, "%s", message);
    last.status = status;

    CAMLparam0();
    CAMLlocal2(blamed, cause);
    blamed = caml_copy_string(name);
    cause = caml_copy_string(last.message);
    caml_callback3(*caml_named_value("papikit.raise"), Val_int(status), blamed, cause);
    CAMLnoreturn;
    abort();
}

CAMLprim value papikit_ml_last_error(value unit UNUSED) {
    CAMLparam0();
    CAMLlocal1(error);
    error = caml_alloc_tuple(2);
    Store_field(error, 0, Val_int(last.status));
    Store_field(error, 1, caml_copy_string(last.message));
    CAMLreturn(error);
}

/* A code beyond 32 bits is in no table, and must not wrap around into one. */
static int32_t status_of(value code) {
    return Long_val(code) == (int32_t)Long_val(code) ? (int32_t)Long_val(code) : INT32_MIN;
}

CAMLprim value papikit_ml_status_name(value code) {
    return caml_copy_string(papikit_status_name(status_of(code)));
}

CAMLprim value papikit_ml_status_description(value code) {
    return caml_copy_string(papikit_status_description(status_of(code)));
}
