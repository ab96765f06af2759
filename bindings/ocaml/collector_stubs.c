/* Tells the core when the garbage collector runs.
 *
 * The runtime's timing hooks bracket minor collections and major slices. They miss most of
 * Gc.major, Gc.full_major and Gc.compact in OCaml 4, and compaction in OCaml 5, so those three
 * primitives are wrapped as well: by the linker's --wrap in an executable, and through the table
 * of primitives in ocamlrun. OCaml 5 also ends a slice's hooks before it starts the next cycle, so
 * an executable wraps whole slices. Until a program asks for split_gc, wrappers only pass calls on.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: for dladdr */
#endif
#include "stubs.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

typedef value (*primitive)(value);

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chose the names. */
value caml_gc_major(value), caml_gc_full_major(value), caml_gc_compaction(value);

/* These are null where --wrap was not given, and the table is null in native code. */
__attribute__((weak)) value __real_caml_gc_major(value), __real_caml_gc_full_major(value),
    __real_caml_gc_compaction(value);
__attribute__((weak)) void __real_caml_major_collection_slice(intnat work);
__attribute__((weak)) extern struct ext_table caml_prim_table;

enum { MAJOR, FULL_MAJOR, COMPACTION, FORCED_KINDS };

static primitive original(long kind) {
    const primitive unwrapped[] = {__real_caml_gc_major, __real_caml_gc_full_major,
                                   __real_caml_gc_compaction};
    const primitive plain[] = {caml_gc_major, caml_gc_full_major, caml_gc_compaction};
    return unwrapped[kind] ? unwrapped[kind] : plain[kind];
}

static atomic_bool watching;

CAMLprim value papikit_ml_collect(value kind) {
    return original(Long_val(kind))(Val_unit);
}

static value collect(long kind) {
    if (!watching)
        return original(kind)(Val_unit);
    papikit_gc_begin();
    /* By way of OCaml, to get control back when a finaliser raises. */
    value outcome = caml_callback_exn(*caml_named_value("papikit.collect"), Val_long(kind));
    papikit_gc_end();
    if (Is_exception_result(outcome))
        caml_raise(Extract_exception(outcome));
    return Val_unit;
}

value __wrap_caml_gc_major(value unit UNUSED) {
    return collect(MAJOR);
}

value __wrap_caml_gc_full_major(value unit UNUSED) {
    return collect(FULL_MAJOR);
}

value __wrap_caml_gc_compaction(value unit UNUSED) {
    return collect(COMPACTION);
}

void __wrap_caml_major_collection_slice(intnat work) {
    bool is_watched = watching;
    if (is_watched)
        papikit_gc_begin();
    __real_caml_major_collection_slice(work);
    if (is_watched)
        papikit_gc_end();
}

/* False if the runtime's callers cannot be reached, as from a plug-in. */
static bool wrap_forced_collections(void) {
    const primitive wrappers[] = {__wrap_caml_gc_major, __wrap_caml_gc_full_major,
                                  __wrap_caml_gc_compaction};
    if (&caml_prim_table) {
        for (int i = 0; i < caml_prim_table.size; i++)
            for (long kind = 0; kind < FORCED_KINDS; kind++)
                if (caml_prim_table.contents[i] == (void *)original(kind))
                    caml_prim_table.contents[i] = (void *)wrappers[kind];
        return true;
    }
    Dl_info runtime, stubs;
    return __real_caml_gc_major && dladdr((void *)__real_caml_gc_major, &runtime) &&
           dladdr(&watching, &stubs) && runtime.dli_fbase == stubs.dli_fbase;
}
/* NOLINTEND(*-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

/* Hooks that the program had set are kept, and count as the collector's. */
static struct { caml_timing_hook minor_begin, minor_end, slice_begin, slice_end; } earlier;

static void begin_then(caml_timing_hook hook) {
    papikit_gc_begin();
    if (hook)
        hook();
}

static void end_after(caml_timing_hook hook) {
    if (hook)
        hook();
    papikit_gc_end();
}

static void on_minor_begin(void) {
    begin_then(earlier.minor_begin);
}

static void on_minor_end(void) {
    end_after(earlier.minor_end);
}

static void on_slice_begin(void) {
    begin_then(earlier.slice_begin);
}

static void on_slice_end(void) {
    end_after(earlier.slice_end);
}

static void start_watching(void) {
    if (!wrap_forced_collections())
        return;
    earlier.minor_begin = caml_minor_gc_begin_hook;
    earlier.minor_end = caml_minor_gc_end_hook;
    earlier.slice_begin = caml_major_slice_begin_hook;
    earlier.slice_end = caml_major_slice_end_hook;
    /* Ends first: another domain may be collecting, and must not begin what never ends. */
    caml_minor_gc_end_hook = on_minor_end;
    caml_major_slice_end_hook = on_slice_end;
    caml_minor_gc_begin_hook = on_minor_begin;
    caml_major_slice_begin_hook = on_slice_begin;
    watching = true;
}

void papikit_ml_watch_collector(const char *caller) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
    if (!watching)
        papikit_ml_raise(PAPIKIT_ENOIMPL, caller,
                         "split_gc cannot see forced collections from a plug-in, or without the "
                         "library's link options: link papikit into the executable");
}

/* Like -z nodelete, which ocamlmklib cannot pass on: the core's thread and exit handlers, and the
 * hooks above, must outlast the runtime's unloading of its libraries. */
CAMLprim value papikit_ml_stay_loaded(value unit UNUSED) {
    Dl_info stubs;
    if (&caml_prim_table && dladdr(&watching, &stubs))
        dlopen(stubs.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    return Val_unit;
}
