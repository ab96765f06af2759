/* Tracing Python's calls. The files are in order: each calls only those above it. */
#ifndef TRACE_H
#define TRACE_H

#include "glue.h"

#include <frameobject.h>

#define HAS_MONITORING (PY_VERSION_HEX >= 0x030C0000)

/* The hook's cost differs between these. papikit/_tracer.py has a rehearsal for each, in order. */
enum {
    KIND_OTHER_CALL = PAPIKIT_TRACE_PASS,
    KIND_FUNCTION,
    KIND_GENERATOR,
    KIND_BUILTIN,
    KIND_METHOD, /* of a built-in class, and not bound beforehand */
    KIND_NATIVE, /* any other callable that is written in C, such as a ufunc */
    KINDS
};

/* ---- trace_numbers.c: the numbers that functions have had in this trace ---- */

/* For a new trace. Only this one can fail. */
bool forget_numbers(void);

/* These give 0 for a function that is new, or was forgotten. */
uint32_t recall_code(PyCodeObject *code);
uint32_t recall_builtin(const PyMethodDef *definition);

void remember_code(PyCodeObject *code, uint32_t number);
void remember_builtin(const PyMethodDef *definition, uint32_t number);

/* ---- trace_names.c: the core's number for each function. These set no exception ---- */

/* A NULL `frame` is the current one. */
uint32_t number_of_code(PyCodeObject *code, PyFrameObject *frame);

/* 0 unless `callable` is a built-in function or method. */
uint32_t number_of_builtin(PyObject *callable);

/* For any object that is not a Python function. It is slow, and pauses the count. */
uint32_t number_of_callable(PyObject *callable);

/* ---- trace_stacks.c: what the hook reports, on the stack of the right thread and greenlet ---- */

/* The frames that are running on the calling thread now will be in no stack. */
bool begin_stacks(void);
void end_stacks(void);

void report_start(PyCodeObject *code);
void report_call(uint32_t builtin, uint32_t kind);
void report_return(uint32_t function);
void report_nothing(void);

/* ---- trace_natives.c: callables in C other than built-ins ---- */

bool prepare_for_natives(void);
bool is_partial(const PyTypeObject *type);

/* Whether the type's objects are such callables. */
bool has_native_call(PyTypeObject *type);

/* Before Python 3.12: reports their calls, on the threads whose profile function is `hook`. Call it
 * again for types that are new. */
void hook_native_types(Py_tracefunc hook);
void unhook_native_types(void);

/* ---- trace_monitoring.c from Python 3.12, and trace_setprofile.c before: the hook ---- */

#define OTHER_HOOK_NOTE "a debugger or another tool had a hook too, and its work is in the counts"

/* For papikit_trace_start(). */
extern const char hook_bias[];

/* On every thread. Removing cannot fail. */
bool set_hook(void);
void remove_hook(void);

#endif
