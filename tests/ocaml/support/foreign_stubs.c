/* Calls the C functions that the tests, the adapter and the benchmark load at run time. */
#include <dlfcn.h>
#include <stdint.h>

#include <caml/alloc.h>
#include <caml/fail.h>
#include <caml/mlvalues.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): a function's address travels as a nativeint. */
CAMLprim value foreign_symbol(value path, value name) {
    void *library = dlopen(String_val(path), RTLD_NOW);
    void *symbol = library ? dlsym(library, String_val(name)) : NULL;
    if (!symbol)
        caml_failwith(dlerror());
    return caml_copy_nativeint((intnat)symbol);
}

CAMLprim value foreign_work(value symbol, value name, value amount) {
    int64_t (*work)(const char *, int64_t) = (void *)Nativeint_val(symbol);
    return Val_long(work(String_val(name), Long_val(amount)));
}

CAMLprim value foreign_raw_ns(value symbol, value events, value what, value times) {
    double (*raw_ns)(const char *, const char *, int64_t) = (void *)Nativeint_val(symbol);
    return caml_copy_double(raw_ns(String_val(events), String_val(what), Long_val(times)));
}
/* NOLINTEND(performance-no-int-to-ptr) */
