/* Regions, and which task begins and ends each. */
#include "glue.h"

Region *region_new(PyObject *name) {
    PyObject *escaped;
    const char *text = text_of(name, &escaped);
    if (!text)
        return NULL;
    Region *region = PyMem_Malloc(sizeof *region);
    if (!region) {
        Py_XDECREF(escaped);
        PyErr_NoMemory();
        return NULL;
    }
    if (!escaped)
        Py_INCREF(name);
    *region = (Region){.owner = escaped ? escaped : name, .text = text};
    return region;
}

void region_free(Region *region) {
    Py_DECREF(region->owner);
    PyMem_Free(region);
}

/* Every task has a contextvars.Context of its own, and `context_ver` counts the changes of context.
 * A thread's own context is made on demand, and only the thread refers to it. */
static uint64_t current_task(const PyThreadState *thread) {
    bool entered = thread->context && Py_REFCNT(thread->context) > 1;
    return entered ? (uintptr_t)thread->context : 0;
}

void enter_region(const char *name) {
    rehearse_exit();
    const PyThreadState *thread = PyThreadState_Get();
    papikit_task_region_begin(name, current_task(thread), thread->context_ver);
}

void leave_region(const char *name) {
    const PyThreadState *thread = PyThreadState_Get();
    papikit_task_region_end(name, current_task(thread), thread->context_ver);
}
