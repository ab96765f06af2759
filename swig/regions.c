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

/* 0 for a thread's main greenlet, and where nobody has imported the module. */
static uint64_t current_greenlet(void) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "greenlet");
    if (!module)
        return 0;
    PyObject *current = PyObject_CallMethod(module, "getcurrent", NULL);
    PyObject *parent = current ? PyObject_GetAttrString(current, "parent") : NULL;
    uint64_t number = parent && parent != Py_None ? (uintptr_t)current : 0;
    if (!parent)
        PyErr_Clear();
    Py_XDECREF(parent);
    Py_XDECREF(current);
    return number;
}

/* Every asyncio task has a contextvars.Context of its own. A thread's or a greenlet's own context
 * is made on demand, and nothing else refers to it. `context_ver` counts both kinds of switch. */
static uint64_t current_task(const PyThreadState *thread) {
    static struct {
        uint64_t thread, turn, greenlet;
    } latest; /* guarded by the interpreter's lock */
    if (thread->context && Py_REFCNT(thread->context) > 1)
        return (uintptr_t)thread->context;
    if (latest.thread == thread->id && latest.turn == thread->context_ver)
        return latest.greenlet;
    uint64_t greenlet = current_greenlet();
    latest.thread = thread->id;
    latest.turn = thread->context_ver;
    return latest.greenlet = greenlet;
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
