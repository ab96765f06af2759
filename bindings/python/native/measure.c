/* The lives of sets and blocks. */
#include "allocations.h"

#include <pthread.h>

owned_set *owned_set_adopt(papikit_set handle) {
    owned_set *set = PyMem_Malloc(sizeof *set);
    if (!set) {
        papikit_set_destroy(handle);
        PyErr_NoMemory();
        return NULL;
    }
    *set = (owned_set){.handle = handle};
    return set;
}

owned_set *owned_set_open(PyObject *events, const papikit_options *options) {
    event_list list;
    owned_set *set = NULL;
    if (event_list_fill(&list, events)) {
        papikit_set handle;
        int32_t status = papikit_set_open(list.text, options, &handle);
        if (status == PAPIKIT_OK)
            set = owned_set_adopt(handle);
        else
            raise_status(status);
    }
    if (list.heap)
        PyMem_Free(list.heap);
    return set;
}

void owned_set_free(owned_set *set) {
    papikit_set_destroy(set->handle);
    PyMem_Free(set);
}

static _Atomic bool pages_are_shared;

static void note_fork(void) {
    pages_are_shared = true;
}

void watch_forks(void) {
    pthread_atfork(NULL, note_fork, note_fork);
}

void rehearse_exit(void) {
    if (!pages_are_shared)
        return;
    pages_are_shared = false;
    PyObject *arguments = PyTuple_Pack(3, Py_None, Py_None, Py_None);
    if (arguments)
        Py_DECREF(arguments);
    else
        PyErr_Clear();
}

PyObject *block_enter(owned_set *set, PyObject *instance) {
    set->began_hooked = is_hooked(PyThreadState_Get());
    if (allocations_are_watched())
        leave_out_manager(instance, set);
    rehearse_exit();
    int32_t status = papikit_set_start(set->handle);
    if (status != PAPIKIT_OK)
        return raise_status(status);
    if (allocations_are_watched())
        reserve_exit_arguments();
    Py_INCREF(instance);
    return instance;
}

PyObject *block_exit(const owned_set *set, bool unwinding) {
    int32_t status = papikit_set_stop(set->handle, NULL, 0);
    /* The program's own exception matters more, and a forked child may leave its parent's block.
     * Either way, reading the counts reports the failure. */
    if (status != PAPIKIT_OK && status != PAPIKIT_EFORKED && !unwinding)
        return raise_status(status);
    Py_RETURN_NONE;
}

static bool discard_work(PyObject *returned) {
    if (returned && PyCoro_CheckExact(returned)) {
        if (discard(PyObject_CallMethod(returned, "close", NULL)))
            PyErr_SetString(PyExc_TypeError,
                            "the function returned a coroutine, whose work would not be counted: "
                            "measure a function that runs it, or decorate it with @region");
        Py_CLEAR(returned);
    }
    return discard(returned);
}

PyObject *call_work(PyObject *work) {
    if (!discard_work(PyObject_CallNoArgs(work)))
        return NULL;
    Py_RETURN_NONE;
}
