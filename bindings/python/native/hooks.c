/* Calls with the interpreter's hooks changed. Each change is undone within the same C call, so a
 * profiler sees a return for every call that it saw. */
#include "glue.h"

/* sys.setprofile(sys.getprofile()) would break a hook that is written in C, as cProfile's is. */
typedef struct paused_hook {
    void (*set)(Py_tracefunc, PyObject *);
    const Py_tracefunc *current;
    Py_tracefunc function;
    PyObject *object;
} paused_hook;

static paused_hook pause_hook(void (*set)(Py_tracefunc, PyObject *), const Py_tracefunc *current,
                              PyObject *object) {
    paused_hook paused = {set, current, *current, object};
    Py_XINCREF(object);
    if (paused.function)
        set(NULL, NULL);
    return paused;
}

/* One that was set meanwhile stays, as after breakpoint(). */
static void resume_hook(paused_hook paused) {
    if (paused.function && !*paused.current)
        paused.set(paused.function, paused.object);
    Py_XDECREF(paused.object);
}

enum { MONITORING_TOOLS = 6 };

/* Returns the tool's global events: 0 if it has none, or this Python has no sys.monitoring. */
static long pause_tool(int tool) {
    PyObject *monitoring = PySys_GetObject("monitoring");
    PyObject *number = monitoring ? PyObject_CallMethod(monitoring, "get_events", "i", tool) : NULL;
    long events = number ? PyLong_AsLong(number) : 0;
    Py_XDECREF(number);
    if (events > 0)
        Py_XDECREF(PyObject_CallMethod(monitoring, "set_events", "ii", tool, 0));
    PyErr_Clear(); /* The caller looks for hooks that are still on, and says so. */
    return events;
}

static void resume_tool(int tool, long events) {
    if (events <= 0)
        return;
    Py_XDECREF(
        PyObject_CallMethod(PySys_GetObject("monitoring"), "set_events", "il", tool, events));
    PyErr_Clear(); /* The tool has given up its id meanwhile. */
}

PyObject *call_unhooked(PyObject *function) {
    PyThreadState *thread = PyThreadState_Get();
    paused_hook tracer = pause_hook(PyEval_SetTrace, &thread->c_tracefunc, thread->c_traceobj);
    paused_hook profiler =
        pause_hook(PyEval_SetProfile, &thread->c_profilefunc, thread->c_profileobj);
    long events[MONITORING_TOOLS];
    for (int tool = 0; tool < MONITORING_TOOLS; tool++)
        events[tool] = pause_tool(tool);

    PyObject *returned = PyObject_CallNoArgs(function);

    PyObject *kind, *error, *traceback;
    PyErr_Fetch(&kind, &error, &traceback);
    for (int tool = 0; tool < MONITORING_TOOLS; tool++)
        resume_tool(tool, events[tool]);
    resume_hook(profiler);
    resume_hook(tracer);
    PyErr_Restore(kind, error, traceback);
    return returned;
}

PyObject *frame_evaluator(void) {
    _PyFrameEvalFunction evaluator = _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Get());
    return PyLong_FromVoidPtr(evaluator == _PyEval_EvalFrameDefault ? NULL : (void *)evaluator);
}

PyObject *set_frame_evaluator(PyObject *address) {
    _PyFrameEvalFunction evaluator = (_PyFrameEvalFunction)PyLong_AsVoidPtr(address);
    if (PyErr_Occurred())
        return NULL;
    _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(),
                                         evaluator ? evaluator : _PyEval_EvalFrameDefault);
    Py_RETURN_NONE;
}
