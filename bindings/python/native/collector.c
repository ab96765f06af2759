/* Reports the cyclic collector's work to the core, through gc.callbacks. */
#include "glue.h"

static PyObject *on_collection(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    (void)self;
    if (count < 1 || !PyUnicode_Check(arguments[0]))
        return PyErr_Format(PyExc_TypeError, "expected the phase of a collection");
    if (PyUnicode_CompareWithASCIIString(arguments[0], "start") == 0)
        papikit_gc_begin();
    else
        papikit_gc_end();
    Py_RETURN_NONE;
}

/* The callback is never taken out: that could happen between the two phases of a collection. */
static bool join_callbacks(PyObject *callbacks) {
    static PyMethodDef definition = {"papikit_split_gc", (PyCFunction)(void (*)(void))on_collection,
                                     METH_FASTCALL, NULL};
    static PyObject *_Atomic callback;
    if (!callback)
        callback = PyCFunction_New(&definition, NULL);
    int present = callback ? PySequence_Contains(callbacks, callback) : -1;
    return present > 0 || (present == 0 && PyList_Append(callbacks, callback) == 0);
}

bool watch_collector(void) {
    PyObject *gc = PyImport_ImportModule("gc");
    PyObject *callbacks = gc ? PyObject_GetAttrString(gc, "callbacks") : NULL;
    Py_XDECREF(gc);
    if (!callbacks)
        return false;
    bool watching;
    Py_BEGIN_CRITICAL_SECTION(callbacks);
    watching = join_callbacks(callbacks);
    Py_END_CRITICAL_SECTION();
    Py_DECREF(callbacks);
    return watching;
}
