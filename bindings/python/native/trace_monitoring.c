/* The hook from Python 3.12: a tool of sys.monitoring, which covers every thread and leaves other
 * tools running. */
#include "trace.h"

#include <stddef.h>

#if HAS_MONITORING

const char hook_bias[] = "the hook's mean cost was taken off each call, but Python also rewrites "
                         "each function for it once, and does not specialise hooked calls";

/* The arguments are the code object, an offset, and for a call the callable. */
typedef void (*event_handler)(PyObject *const *arguments);

static void on_start(PyObject *const *arguments) {
    report_start((PyCodeObject *)arguments[0]);
}

static void on_return(PyObject *const *arguments) {
    report_return(number_of_code((PyCodeObject *)arguments[0], NULL));
}

static void on_call(PyObject *const *arguments) {
    uint32_t builtin = number_of_builtin(arguments[2]);
    if (builtin)
        report_call(builtin,
                    Py_IS_TYPE(arguments[2], &PyMethodDescr_Type) ? KIND_METHOD : KIND_BUILTIN);
    else if (has_native_call(Py_TYPE(arguments[2])))
        report_call(number_of_callable(arguments[2]), KIND_NATIVE);
    else
        report_nothing();
}

static void on_native_return(PyObject *const *arguments) {
    uint32_t builtin = number_of_builtin(arguments[2]);
    if (builtin)
        report_return(builtin);
    else if (has_native_call(Py_TYPE(arguments[2])))
        report_return(number_of_callable(arguments[2]));
    else
        report_nothing();
}

static const struct {
    const char *name;
    event_handler handle;
} watched_events[] = {
    {"PY_START", on_start},   {"PY_RESUME", on_start},        {"PY_THROW", on_start},
    {"PY_RETURN", on_return}, {"PY_YIELD", on_return},        {"PY_UNWIND", on_return},
    {"CALL", on_call},        {"C_RETURN", on_native_return}, {"C_RAISE", on_native_return}};

/* Unlike a built-in function, it is called with no check that could raise RecursionError. */
typedef struct Callback {
    PyObject base;
    vectorcallfunc call;
    event_handler handle;
} Callback;

enum { CACHED_INT = 0, UNCACHED_INT = 1 << 20 };

/* An offset near a function's start is a cached int, and a later one is allocated. The calibration
 * needs both events to cost the same, so each makes an int of the other sort too. */
static PyObject *call_back(PyObject *self, PyObject *const *arguments, size_t Py_UNUSED(count),
                           PyObject *Py_UNUSED(keywords)) {
    bool offset_is_cached = Py_REFCNT(arguments[1]) > 1;
    PyObject *ballast = PyLong_FromLong(offset_is_cached ? UNCACHED_INT : CACHED_INT);
    if (!ballast)
        return NULL;
    ((Callback *)self)->handle(arguments);
    Py_DecRef(ballast); /* Not inline, so it costs what Python's own does in any build. */
    Py_RETURN_NONE;
}

static PyTypeObject CallbackType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "papikit._native.Callback",
    .tp_basicsize = sizeof(Callback),
    .tp_vectorcall_offset = offsetof(Callback, call),
    .tp_call = PyVectorcall_Call,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION,
};

enum { NO_TOOL = -1, TOOLS = 6 };
static int our_tool = NO_TOOL;

#define CALL_MONITORING(...) PyObject_CallMethod(PySys_GetObject("monitoring"), __VA_ARGS__)

static bool succeeded(PyObject *returned) {
    Py_XDECREF(returned);
    return returned != NULL;
}

/* Returns the event's bit, or -1. */
static long register_callback(const char *event, PyObject *callback) {
    PyObject *events = PyObject_GetAttrString(PySys_GetObject("monitoring"), "events");
    PyObject *number = events ? PyObject_GetAttrString(events, event) : NULL;
    long bit = number ? PyLong_AsLong(number) : -1;
    Py_XDECREF(events);
    Py_XDECREF(number);
    if (bit < 0 || !succeeded(CALL_MONITORING("register_callback", "ilO", our_tool, bit, callback)))
        return -1;
    return bit;
}

static bool watch_events(void) {
    long all = 0;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(watched_events); i++) {
        Callback *callback = PyObject_New(Callback, &CallbackType);
        if (!callback)
            return false;
        callback->call = call_back;
        callback->handle = watched_events[i].handle;
        long bit = register_callback(watched_events[i].name, &callback->base);
        Py_DECREF(callback);
        if (bit < 0)
            return false;
        all |= bit;
    }
    return succeeded(CALL_MONITORING("set_events", "il", our_tool, all));
}

/* Only 3 and 4 are not set aside for debuggers, coverage, cProfile and optimisers. */
static bool take_tool(void) {
    const PyThreadState *thread = PyThreadState_Get();
    bool shared = thread->c_tracefunc || thread->c_profilefunc;
    int free_tool = NO_TOOL;
    for (int tool = 0; tool < TOOLS; tool++) {
        PyObject *user = CALL_MONITORING("get_tool", "i", tool);
        if (!user)
            return false;
        if (user != Py_None)
            shared = true;
        else if (tool == 3 || tool == 4)
            free_tool = tool;
        Py_DECREF(user);
    }
    if (free_tool == NO_TOOL) {
        raise_message(PAPIKIT_ECNFLCT,
                      "other tools have both of sys.monitoring's spare ids, 3 and 4");
        return false;
    }
    if (!succeeded(CALL_MONITORING("use_tool_id", "is", free_tool, "papikit")))
        return false;
    our_tool = free_tool;
    if (shared)
        papikit_trace_caveat(0, OTHER_HOOK_NOTE);
    return true;
}

bool set_hook(void) {
    return PyType_Ready(&CallbackType) == 0 && take_tool() && watch_events();
}

void remove_hook(void) {
    if (our_tool == NO_TOOL)
        return;
    bool removed = succeeded(CALL_MONITORING("set_events", "ii", our_tool, 0));
    for (size_t i = 0; removed && i < Py_ARRAY_LENGTH(watched_events); i++)
        removed = register_callback(watched_events[i].name, Py_None) >= 0;
    if (!removed || !succeeded(CALL_MONITORING("free_tool_id", "i", our_tool)))
        PyErr_WriteUnraisable(NULL);
    our_tool = NO_TOOL;
}

#endif
