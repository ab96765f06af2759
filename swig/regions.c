/* Regions, and the check that each ends in the task that began it. */
#include "glue.h"

Region *region_new(PyObject *name) {
    const char *text = text_of(name);
    if (!text)
        return NULL;
    Region *region = PyMem_Malloc(sizeof *region);
    if (!region) {
        PyErr_NoMemory();
        return NULL;
    }
    Py_INCREF(name);
    *region = (Region){.name = name, .text = text};
    return region;
}

void region_free(Region *region) {
    Py_DECREF(region->name);
    PyMem_Free(region);
}

/* The header's limit on nesting. */
enum { DEEPEST = 128 };

/* Tasks that take turns inside regions of one name would each end another's call, and the core,
 * which sees only names, could not tell. Every task has a contextvars.Context of its own. */
static _Thread_local const void *task_at[DEEPEST];

void enter_region(const char *name) {
    rehearse_exit();
    uint64_t depth = papikit_region_depth();
    if (depth < DEEPEST)
        task_at[depth] = PyThreadState_Get()->context;
    papikit_region_begin(name);
}

void leave_region(const char *name) {
    uint64_t innermost = papikit_region_depth() - 1;
    const void *began_in = innermost < DEEPEST ? task_at[innermost] : NULL;
    if (began_in && began_in != PyThreadState_Get()->context)
        papikit_region_discard(name, "it overlapped another task's; decorate with @region");
    else
        papikit_region_end(name);
}
