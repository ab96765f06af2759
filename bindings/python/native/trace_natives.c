/* Callables that are written in C but are not built-ins: ufuncs, Cython's functions and ctypes'. */
#include "trace.h"

static ternaryfunc call_written_in_python; /* the tp_call of every class that defines __call__ */

bool prepare_for_natives(void) {
    if (call_written_in_python)
        return true;
    PyObject *sample =
        PyObject_CallFunction((PyObject *)&PyType_Type, "s(){sO}", "Sample", "__call__", Py_None);
    if (sample)
        call_written_in_python = ((PyTypeObject *)sample)->tp_call;
    Py_XDECREF(sample);
    return sample != NULL;
}

bool is_partial(const PyTypeObject *type) {
    return strcmp(type->tp_name, "functools.partial") == 0;
}

/* Classes and operators, as in object.__init__(self), are left out as they are in cProfile. A
 * bound method or a partial only supplies arguments. */
bool has_native_call(PyTypeObject *type) {
    if (type == &PyFunction_Type || type == &PyMethod_Type || !type->tp_call ||
        PyType_HasFeature(type, Py_TPFLAGS_TYPE_SUBCLASS) ||
        type->tp_call == call_written_in_python || type == &PyWrapperDescr_Type)
        return false;
    return type != &PyMethodDescr_Type && type != &PyCFunction_Type && type != &PyCMethod_Type &&
           !is_partial(type) && strcmp(type->tp_name, "method-wrapper") != 0;
}

#if !HAS_MONITORING

/* The profile function is told nothing of these. So for the trace, their types' tp_call is a thunk.
 * There is one for each original, so it stays right in a subclass that inherits or calls it. */
enum { THUNKS = 64 };
static ternaryfunc originals[THUNKS];

static Py_tracefunc traced_threads_hook;
static PyObject *slowed_types; /* a list of those that had vectorcall, which bypasses tp_call */

static PyObject *call_native(ternaryfunc call, PyObject *self, PyObject *arguments,
                             PyObject *keywords) {
    const PyThreadState *thread = PyThreadState_Get();
    if (thread->c_profilefunc != traced_threads_hook || thread->tracing)
        return call(self, arguments, keywords);
    uint32_t number = number_of_callable(self);
    report_call(number, KIND_NATIVE);
    PyObject *returned = call(self, arguments, keywords), *kind, *error, *traceback;
    PyErr_Fetch(&kind, &error, &traceback);
    if (thread->c_profilefunc == traced_threads_hook)
        report_return(number);
    PyErr_Restore(kind, error, traceback);
    return returned;
}

/* The numbers are octal. */
/* clang-format off */
#define EIGHT(X, high) X(high##0) X(high##1) X(high##2) X(high##3) \
                       X(high##4) X(high##5) X(high##6) X(high##7)
#define EACH_THUNK(X) EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) \
                      EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)
/* clang-format on */
#define DEFINE_THUNK(number)                                                                       \
    static PyObject *thunk_##number(PyObject *self, PyObject *arguments, PyObject *keywords) {     \
        return call_native(originals[number], self, arguments, keywords);                          \
    }
#define LIST_THUNK(number) thunk_##number,

EACH_THUNK(DEFINE_THUNK)
static const ternaryfunc thunks[THUNKS] = {EACH_THUNK(LIST_THUNK)};

/* NULL if they are all taken. */
static ternaryfunc thunk_for(ternaryfunc call) {
    for (size_t i = 0; i < THUNKS; i++) {
        if (!originals[i])
            originals[i] = call;
        if (originals[i] == call || thunks[i] == call)
            return thunks[i];
    }
    return NULL;
}

static void hook_type(PyTypeObject *type) {
    if (!has_native_call(type))
        return;
    ternaryfunc thunk = thunk_for(type->tp_call);
    if (!thunk) {
        papikit_trace_caveat(0, "there were too many kinds of native callable, so some count as "
                                "their callers' own work");
        return;
    }
    type->tp_call = thunk;
    if (PyType_HasFeature(type, Py_TPFLAGS_HAVE_VECTORCALL) &&
        PyList_Append(slowed_types, (PyObject *)type) == 0)
        type->tp_flags &= ~Py_TPFLAGS_HAVE_VECTORCALL;
}

static void unhook_type(PyTypeObject *type) {
    for (size_t i = 0; type->tp_call && i < THUNKS && originals[i]; i++)
        if (type->tp_call == thunks[i])
            type->tp_call = originals[i];
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as inheritance. */
static void visit_subclasses(PyTypeObject *type, void (*visit)(PyTypeObject *)) {
    PyObject *reference;
    for (Py_ssize_t at = 0;
         type->tp_subclasses && PyDict_Next(type->tp_subclasses, &at, NULL, &reference);) {
        PyObject *subclass = PyWeakref_GET_OBJECT(reference);
        if (subclass == Py_None || ((PyTypeObject *)subclass)->tp_base != type)
            continue;
        visit((PyTypeObject *)subclass);
        visit_subclasses((PyTypeObject *)subclass, visit);
    }
}

void hook_native_types(Py_tracefunc hook) {
    traced_threads_hook = hook;
    if (!slowed_types)
        slowed_types = PyList_New(0);
    if (slowed_types)
        visit_subclasses(&PyBaseObject_Type, hook_type);
    PyErr_Clear();
}

void unhook_native_types(void) {
    visit_subclasses(&PyBaseObject_Type, unhook_type);
    for (Py_ssize_t i = 0; slowed_types && i < PyList_GET_SIZE(slowed_types); i++)
        ((PyTypeObject *)PyList_GET_ITEM(slowed_types, i))->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    Py_CLEAR(slowed_types);
}

#endif
