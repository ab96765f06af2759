/* Making the interpreter forget how a function's code has been used.
 *
 * Python rewrites each bytecode for the operands that it has seen, and keeps that form for as long
 * as it works, even where another would be quicker. Earlier tests so move a count by several
 * percent. One call under a hook finds all the code that the function reaches. */
#include "glue.h"

#include <frameobject.h>

#if PY_VERSION_HEX >= 0x030C0000
/* Instrumenting an instruction puts back its plain form, and restarts its counter. It also takes
 * Python 3.12's superinstructions apart for good, as any earlier hook may have done already. */
static bool reset_code(PyObject *code) {
    enum { TOOLS = 6, INSTRUCTION_EVENT = 1 << 6 };
    PyObject *monitoring = PySys_GetObject("monitoring");
    for (int tool = TOOLS - 1; monitoring && tool >= 0; tool--) {
        if (!discard(PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "papikit"))) {
            PyErr_Clear();
            continue;
        }
        return discard(PyObject_CallMethod(monitoring, "set_local_events", "iOi", tool, code,
                                           INSTRUCTION_EVENT)) &&
               discard(PyObject_CallMethod(monitoring, "set_local_events", "iOi", tool, code, 0)) &&
               discard(PyObject_CallMethod(monitoring, "free_tool_id", "i", tool));
    }
    return true;
}
#elif PY_VERSION_HEX >= 0x030B0000
/* co_code is the bytecode as it was compiled. It is quickened when co_warmup reaches 0. */
static bool reset_code(PyObject *object) {
    PyCodeObject *code = (PyCodeObject *)object;
    PyObject *compiled = PyCode_GetCode(code);
    if (compiled) {
        memcpy(code->co_code_adaptive, PyBytes_AS_STRING(compiled), PyBytes_GET_SIZE(compiled));
        code->co_warmup = -1;
    }
    return discard(compiled);
}
#else
/* These versions only give a function an opcode cache, at its 1,024th call. */
static bool reset_code(PyObject *object) {
    enum { CALLS_BEFORE_CACHING = 1023 };
    PyCodeObject *code = (PyCodeObject *)object;
    if (code->co_opcache_flag < CALLS_BEFORE_CACHING)
        code->co_opcache_flag = CALLS_BEFORE_CACHING;
    return true;
}
#endif

/* By address, since code objects that are equal are still apart. */
static int note_code(PyObject *reached, PyFrameObject *frame, int what,
                     PyObject *Py_UNUSED(argument)) {
    if (what != PyTrace_CALL)
        return 0;
    PyObject *code = (PyObject *)PyFrame_GetCode(frame), *address = PyLong_FromVoidPtr(code);
    int status = address ? PyDict_SetItem(reached, address, code) : -1;
    Py_XDECREF(address);
    Py_DECREF(code);
    return status;
}

PyObject *call_and_reset_code(PyObject *function) {
    PyObject *reached = PyDict_New();
    if (!reached)
        return NULL;
    const PyThreadState *thread = PyThreadState_Get();
    if (!thread->c_profilefunc)
        PyEval_SetProfile(note_code, reached);
    PyObject *returned = PyObject_CallNoArgs(function);
    PyObject *kind, *error, *traceback;
    PyErr_Fetch(&kind, &error, &traceback);
    if (thread->c_profilefunc == note_code)
        PyEval_SetProfile(NULL, NULL);
    PyErr_Restore(kind, error, traceback);
    PyObject *address, *code;
    for (Py_ssize_t at = 0; returned && PyDict_Next(reached, &at, &address, &code);)
        if (!reset_code(code))
            Py_CLEAR(returned);
    Py_DECREF(reached);
    return returned;
}
