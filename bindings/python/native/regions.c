/* Regions, and which task begins and ends each. */
#include "allocations.h"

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
    PyObject *module = dict_item(PyImport_GetModuleDict(), "greenlet");
    if (!module)
        return 0;
    PyObject *current = PyObject_CallMethod(module, "getcurrent", NULL);
    PyObject *parent = current ? PyObject_GetAttrString(current, "parent") : NULL;
    uint64_t number = parent && parent != Py_None ? (uintptr_t)current : 0;
    if (!parent)
        PyErr_Clear();
    Py_XDECREF(parent);
    Py_XDECREF(current);
    Py_DECREF(module);
    return number;
}

#if PY_VERSION_HEX >= 0x030E0000

/* NULL unless `threading` started this thread. It runs no Python code, and is only compared. */
static const PyObject *find_starting_context(void) {
    PyObject *module = dict_item(PyImport_GetModuleDict(), "threading"), *thread = NULL;
    PyObject *threads = module ? PyObject_GetAttrString(module, "_active") : NULL;
    PyObject *number = threads ? PyLong_FromUnsignedLong(PyThread_get_thread_ident()) : NULL;
    if (number)
        PyDict_GetItemRef(threads, number, &thread);
    PyObject *context = thread ? PyObject_GetAttrString(thread, "_context") : NULL;
    PyErr_Clear();
    Py_XDECREF(context); /* The Thread keeps it. */
    Py_XDECREF(thread);
    Py_XDECREF(number);
    Py_XDECREF(threads);
    Py_XDECREF(module);
    return context;
}

/* A Thread runs in a context that it holds, as a task does. */
static bool is_in_starting_context(const PyThreadState *thread) {
    static _Thread_local struct {
        uint64_t thread;
        const PyObject *context;
    } starting;
    if (starting.thread != thread->id) {
        starting.thread = thread->id;
        starting.context = find_starting_context();
    }
    return thread->context == starting.context;
}

#else

static bool is_in_starting_context(const PyThreadState *Py_UNUSED(thread)) {
    return false;
}

#endif

/* Every asyncio task has a contextvars.Context of its own. A thread's or a greenlet's own context
 * is made on demand, and nothing else refers to it. `context_ver` counts both kinds of switch. */
static uint64_t current_task(const PyThreadState *thread) {
    static PER_RUNNING_THREAD struct { uint64_t thread, turn, greenlet; } latest;
    if (thread->context && Py_REFCNT(thread->context) > 1 && !is_in_starting_context(thread))
        return (uintptr_t)thread->context;
    if (latest.thread == thread->id && latest.turn == thread->context_ver)
        return latest.greenlet;
    uint64_t greenlet = current_greenlet();
    latest.thread = thread->id;
    latest.turn = thread->context_ver;
    return latest.greenlet = greenlet;
}

bool task_has_waited(uint64_t context_version) {
    const PyThreadState *thread = PyThreadState_Get();
    return thread->context_ver != context_version && current_task(thread) != 0;
}

void note_hooked_regions(void) {
    papikit_regions_add_note("hook-on",
                             "a tracer or profiler was on, and its work is in the counts");
}

static bool has_monitoring_tool(void) {
    enum { TOOLS = 6 };
    PyObject *monitoring = PySys_GetObject("monitoring");
    bool found = false;
    for (int tool = 0; monitoring && !found && tool < TOOLS; tool++) {
        PyObject *name = PyObject_CallMethod(monitoring, "get_tool", "i", tool);
        found = name && name != Py_None;
        Py_XDECREF(name);
        PyErr_Clear();
    }
    return found;
}

/* Asking sys.monitoring is slow, so regions stop once they have found no tool. coverage.py and
 * cProfile have started before the first. */
static bool is_monitored(void) {
    static _Atomic bool found_none;
    if (!found_none && !has_monitoring_tool())
        found_none = true;
    return !found_none;
}

void enter_region(const char *name) {
    allocation_totals began = begin_own_work();
    rehearse_exit();
    const PyThreadState *thread = PyThreadState_Get();
    if (is_monitored() || is_hooked(thread))
        note_hooked_regions();
    uint64_t task = current_task(thread);
    end_own_work(began);
    papikit_task_region_begin(name, task, thread->context_ver);
    if (allocations_are_watched())
        reserve_exit_arguments();
}

void leave_region(const char *name) {
    const PyThreadState *thread = PyThreadState_Get();
    papikit_task_region_end(name, current_task(thread), thread->context_ver);
}

void pause_region(const char *name) {
    papikit_region_pause(name);
}
