/* ALLOC_BYTES: the sum that Gc.allocated_bytes makes, read without allocating.
 *
 * Native code keeps the minor heap's pointer in a register, and stores it only for an external that
 * is not [@@noalloc]. So no external that reads a counter may be one. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: for RTLD_DEFAULT */
#endif
#include "stubs.h"

#include <caml/version.h>
#include <dlfcn.h>

#if OCAML_VERSION_MAJOR >= 5
/* Each domain has its own totals, and only it can read them exactly. */
#define PER_DOMAIN _Thread_local
enum { READER_FLAGS = 0 };

static bool is_in_runtime(void) {
    return Caml_state_opt != NULL;
}

static int64_t recent_major_words(void) {
    return (int64_t)Caml_state->allocated_words;
}
#else
#define PER_DOMAIN
enum { READER_FLAGS = PAPIKIT_ALLOCATIONS_PROCESS };

extern uintnat caml_allocated_words;

static bool is_in_runtime(void) {
    return true;
}

static int64_t recent_major_words(void) {
    return (int64_t)caml_allocated_words;
}
#endif

static PER_DOMAIN int64_t own_words;
static bool has_system_threads;

static int64_t program_words(void) {
    int64_t minor =
        (int64_t)Caml_state->stat_minor_words + (Caml_state->young_end - Caml_state->young_ptr);
    int64_t major = (int64_t)Caml_state->stat_major_words + recent_major_words();
    return minor + major - (int64_t)Caml_state->stat_promoted_words - own_words;
}

static int32_t read_allocations(int32_t scope, int64_t *totals) {
    if (!is_in_runtime())
        return PAPIKIT_READING_NONE;
    totals[0] = program_words() * (int64_t)sizeof(value);
    return has_system_threads && scope == PAPIKIT_SCOPE_THREAD ? PAPIKIT_READING_SHARED
                                                               : PAPIKIT_READING_EXACT;
}

CAMLprim value papikit_ml_register_allocations(value unit UNUSED) {
    has_system_threads = dlsym(RTLD_DEFAULT, "caml_thread_new") != NULL;
    papikit_allocations_register(read_allocations, NULL, READER_FLAGS);
    return Val_unit;
}

CAMLprim value papikit_ml_begin_own_work(value unit UNUSED) {
    return Val_long(program_words());
}

CAMLprim value papikit_ml_end_own_work(value began) {
    own_words += program_words() - Long_val(began);
    return Val_unit;
}
