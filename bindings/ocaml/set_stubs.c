/* Initialisation, event sets, and the scopes that are made of them. */
#include "structs.h"

#include <stdatomic.h>

#ifndef FLAT_FLOAT_ARRAY
#error "papikit reads into float arrays in place, and needs a compiler with flat float arrays"
#endif

/* ---- Initialisation -------------------------------------------------------------------------- */

/* The core starts on demand. This flag gives ocaml-papi's ENOINIT. */
static atomic_bool initialised;

void papikit_ml_require_init(const char *caller) {
    if (!initialised)
        papikit_ml_raise(PAPIKIT_ENOINIT, caller, "Papi is not initialised: call Papi.init first");
}

void papikit_ml_ensure_init(const char *caller) {
    if (initialised)
        return;
    check(papikit_init(), caller);
    initialised = true;
}

CAMLprim value papikit_ml_init(value unit UNUSED) {
    papikit_ml_ensure_init("Papi.init");
    return Val_unit;
}

CAMLprim value papikit_ml_shutdown(value unit UNUSED) {
    if (atomic_exchange(&initialised, false))
        papikit_shutdown();
    return Val_unit;
}

CAMLprim value papikit_ml_release(value unit UNUSED) {
    papikit_release();
    return Val_unit;
}

/* ---- The eventset type ----------------------------------------------------------------------- */

typedef struct {
    papikit_set handle; /* kept after destroy, so that equality and hashes do not change */
    uint32_t size;      /* of a scope's set, which cannot change */
    bool owned;
} eventset;

static eventset *eventset_of(value set) {
    return Data_custom_val(set);
}

static void discard(value set) {
    if (eventset_of(set)->owned)
        papikit_set_destroy(eventset_of(set)->handle);
    eventset_of(set)->owned = false;
}

static int compare_sets(value left, value right) {
    papikit_set first = eventset_of(left)->handle, second = eventset_of(right)->handle;
    return (first > second) - (first < second);
}

static intnat hash_set(value set) {
    papikit_set handle = eventset_of(set)->handle;
    return (intnat)(handle ^ handle >> 32);
}

static struct custom_operations eventset_operations = {
    .identifier = "papikit.eventset",
    .finalize = discard,
    .compare = compare_sets,
    .hash = hash_set,
};

/* `weight` is the memory that the collector should reckon with, to free dropped sets in time. */
static value own_set(papikit_set handle, mlsize_t weight) {
    value set = weight ? caml_alloc_custom_mem(&eventset_operations, sizeof(eventset), weight)
                       : caml_alloc_custom(&eventset_operations, sizeof(eventset), 0, 1);
    *eventset_of(set) = (eventset){.handle = handle, .owned = true};
    return set;
}

enum { SET_WEIGHT = 4096 };

static papikit_set handle_of(value set, const char *caller) {
    papikit_ml_require_init(caller);
    return eventset_of(set)->handle;
}

static uint64_t size_of(papikit_set handle, const char *caller) {
    uint64_t size;
    check(papikit_set_size(handle, &size), caller);
    return size;
}

static papikit_set open_set(value options, value events, const char *caller) {
    papikit_options chosen = papikit_ml_options(options, caller);
    papikit_set handle;
    check(papikit_set_open(c_string(events, caller), &chosen, &handle), caller);
    return handle;
}

CAMLprim value papikit_ml_create(value caller, value options) {
    papikit_ml_require_init(String_val(caller));
    papikit_options chosen = papikit_ml_options(options, String_val(caller));
    papikit_set handle;
    check(papikit_set_create(&chosen, &handle), String_val(caller));
    return own_set(handle, SET_WEIGHT);
}

CAMLprim value papikit_ml_create_named(value options, value events) {
    papikit_ml_require_init("Papi.create_named");
    return own_set(open_set(options, events, "Papi.create_named"), SET_WEIGHT);
}

/* ---- Changing and running a set -------------------------------------------------------------- */

static inline value apply(int32_t (*operation)(papikit_set), value set, const char *caller) {
    check(operation(handle_of(set, caller)), caller);
    return Val_unit;
}

CAMLprim value papikit_ml_destroy(value set) {
    apply(papikit_set_destroy, set, "Papi.destroy");
    eventset_of(set)->owned = false;
    return Val_unit;
}

CAMLprim value papikit_ml_cleanup(value set) {
    return apply(papikit_set_clear, set, "Papi.cleanup");
}

CAMLprim value papikit_ml_start(value set) {
    return apply(papikit_set_start, set, "Papi.start");
}

CAMLprim value papikit_ml_reset(value set) {
    return apply(papikit_set_reset, set, "Papi.reset");
}

CAMLprim value papikit_ml_stop(value set) {
    const char *caller = "Papi.stop";
    check(papikit_set_stop(handle_of(set, caller), NULL, 0), caller);
    return Val_unit;
}

CAMLprim value papikit_ml_add(value set, value event) {
    const char *caller = "Papi.add";
    check(papikit_set_add(handle_of(set, caller), event_number(event)), caller);
    return Val_unit;
}

CAMLprim value papikit_ml_add_named(value set, value events) {
    const char *caller = "Papi.add_named";
    papikit_set handle = handle_of(set, caller);
    check(papikit_set_add_named(handle, c_string(events, caller)), caller);
    return Val_unit;
}

CAMLprim value papikit_ml_remove(value set, value event) {
    const char *caller = "Papi.remove";
    check(papikit_set_remove(handle_of(set, caller), event_number(event)), caller);
    return Val_unit;
}

CAMLprim value papikit_ml_remove_named(value set, value event) {
    const char *caller = "Papi.remove_named";
    papikit_set handle = handle_of(set, caller);
    check(papikit_set_remove_named(handle, c_string(event, caller)), caller);
    return Val_unit;
}

/* ---- Reading --------------------------------------------------------------------------------- */

CAMLprim value papikit_ml_num_events(value set) {
    const char *caller = "Papi.num_events";
    return Val_long(size_of(handle_of(set, caller), caller));
}

/* The offset in an `int option`, if `needed` items fit from there on. */
static mlsize_t offset_in(mlsize_t length, value off, uint64_t needed, const char *caller) {
    /* A negative offset becomes a huge one. */
    mlsize_t offset = Is_some(off) ? (mlsize_t)Long_val(Some_val(off)) : 0;
    if (offset > length || length - offset < needed)
        caml_invalid_argument(caller);
    return offset;
}

static inline value read_floats(int32_t (*operation)(papikit_set, double *, uint64_t), value set,
                                value off, value array, const char *caller) {
    papikit_set handle = handle_of(set, caller);
    mlsize_t length = Wosize_val(array) / Double_wosize;
    mlsize_t offset = offset_in(length, off, 0, caller);
    int32_t status = operation(handle, (double *)Op_val(array) + offset, length - offset);
    if (status == PAPIKIT_EBUF)
        caml_invalid_argument(caller);
    check(status, caller);
    return Val_unit;
}

CAMLprim value papikit_ml_read(value set, value off, value array) {
    return read_floats(papikit_set_read_f64, set, off, array, "Papi.read");
}

CAMLprim value papikit_ml_accum(value set, value off, value array) {
    return read_floats(papikit_set_accum_f64, set, off, array, "Papi.accum");
}

static value store_counts(value array, mlsize_t offset, const int64_t *counts, uint64_t size) {
    CAMLparam1(array);
    for (uint64_t i = 0; i < size; i++)
        Store_field(array, offset + i, caml_copy_int64(counts[i]));
    CAMLreturn(array);
}

static inline value read_int64s(int32_t (*operation)(papikit_set, int64_t *, uint64_t), value set,
                                value off, value array, const char *caller) {
    CAMLparam1(set);
    papikit_set handle = handle_of(set, caller);
    uint64_t size = size_of(handle, caller);
    mlsize_t offset = offset_in(Wosize_val(array), off, size, caller);
    int64_t counts[size + 1];
    for (uint64_t i = 0; i < size; i++)
        counts[i] = Int64_val(Field(array, offset + i));
    check(operation(handle, counts, size), caller);
    store_counts(array, offset, counts, size);
    CAMLreturn(Val_unit);
}

CAMLprim value papikit_ml_read_int64(value set, value off, value array) {
    return read_int64s(papikit_set_read, set, off, array, "Papi.read_int64");
}

CAMLprim value papikit_ml_accum_int64(value set, value off, value array) {
    return read_int64s(papikit_set_accum, set, off, array, "Papi.accum_int64");
}

CAMLprim value papikit_ml_last_values(value caller, value set) {
    CAMLparam2(caller, set);
    CAMLlocal1(values);
    papikit_set handle = handle_of(set, String_val(caller));
    uint64_t size = size_of(handle, String_val(caller));
    values = caml_alloc(size, 0);
    for (uint64_t i = 0; i < size; i++) {
        papikit_value measured = {.size = sizeof measured};
        check(papikit_set_value(handle, i, &measured), String_val(caller));
        Store_field(values, i, record_of_value(&measured));
    }
    CAMLreturn(values);
}

CAMLprim value papikit_ml_elapsed_ns(value set) {
    const char *caller = "Papi.elapsed_ns";
    int64_t elapsed;
    check(papikit_set_elapsed_ns(handle_of(set, caller), &elapsed), caller);
    return caml_copy_int64(elapsed);
}

CAMLprim value papikit_ml_to_report(value set) {
    const char *caller = "Papi.to_report";
    papikit_result *result;
    check(papikit_set_result(handle_of(set, caller), &result), caller);
    return papikit_ml_own_result(result);
}

/* ---- Scopes ---------------------------------------------------------------------------------- */

/* The set is a collected value in case an effect handler drops the scope half way. Its block is
 * allocated before the start, so that no collection of ours is counted. */
CAMLprim value papikit_ml_scope_open(value caller, value options, value events) {
    papikit_ml_ensure_init(String_val(caller));
    return own_set(open_set(options, events, String_val(caller)), 0);
}

CAMLprim value papikit_ml_scope_start(value caller, value set) {
    eventset *scope = eventset_of(set);
    scope->size = (uint32_t)size_of(scope->handle, String_val(caller));
    check(papikit_set_start(scope->handle), String_val(caller));
    return Val_unit;
}

CAMLprim value papikit_ml_scope_counts(value caller, value set) {
    uint64_t size = eventset_of(set)->size;
    int64_t counts[size + 1];
    check(papikit_set_stop(eventset_of(set)->handle, counts, size), String_val(caller));
    return store_counts(caml_alloc(size, 0), 0, counts, size);
}

CAMLprim value papikit_ml_scope_report(value caller, value set) {
    papikit_set handle = eventset_of(set)->handle;
    papikit_result *result;
    check(papikit_set_stop(handle, NULL, 0), String_val(caller));
    check(papikit_set_result(handle, &result), String_val(caller));
    return papikit_ml_own_result(result);
}

CAMLprim value papikit_ml_scope_close(value set) {
    discard(set);
    return Val_unit;
}
