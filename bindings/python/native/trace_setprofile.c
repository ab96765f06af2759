/* The hook before Python 3.12: each thread's one profile function. */
#include "allocations.h"
#include "trace.h"

#include <sched.h>

#if !HAS_MONITORING

#if PY_VERSION_HEX >= 0x030A0000
const char hook_bias[] = "the hook's mean cost was taken off each call, but this Python also runs "
                         "all bytecode more slowly under a hook, so functions written in Python "
                         "read high; from Python 3.12 they do not";
#else
const char hook_bias[] = "the hook's mean cost was taken off each call";
#endif

/* Threads have rising ids, and the interpreter lists the newest first. */
static struct {
    PyInterpreterState *interpreter;
    uint64_t caller, newest_seen;
    uint64_t first_new;    /* 0 while there is no hook */
    int64_t new_and_whole; /* threads that were hooked before their first call */
    int64_t profiled;      /* threads that were left to another profiler */
    Py_tracefunc paused_function;
    PyObject *paused_object;
    const PyObject *importer; /* the module _imp */
} hooked;

static void hook_unseen_threads(void);

/* _imp.exec_dynamic and _imp.exec_builtin finish loading an extension, which has new types. */
static bool loads_extension(PyObject *builtin) {
    return PyCFunction_GET_SELF(builtin) == hooked.importer &&
           strncmp(((PyCFunctionObject *)builtin)->m_ml->ml_name, "exec_", 5) == 0;
}

static int on_event(PyObject *unused, PyFrameObject *frame, int what, PyObject *argument) {
    (void)unused;
    /* The interpreter makes a frame's object, or binds a method, only to pass it to the hook. */
    if (allocations_are_watched() && (what == PyTrace_CALL || what == PyTrace_C_CALL))
        leave_out_object(what == PyTrace_CALL ? (PyObject *)frame : argument);
    if (what == PyTrace_CALL || what == PyTrace_RETURN) {
        PyCodeObject *code = PyFrame_GetCode(frame);
        Py_DECREF(code); /* The frame keeps it. */
        if (what == PyTrace_CALL)
            report_start(code);
        else
            report_return(number_of_code(code, frame));
    } else if (what == PyTrace_C_CALL) {
        /* The interpreter binds a method just for the hook, so nothing else refers to it. */
        report_call(number_of_builtin(argument),
                    Py_REFCNT(argument) == 1 ? KIND_METHOD : KIND_BUILTIN);
    } else {
        /* If the built-in started a thread, that has yet to get the interpreter. */
        if (PyInterpreterState_ThreadHead(hooked.interpreter)->id > hooked.newest_seen) {
            papikit_trace_pause();
            hook_unseen_threads();
        }
        if (loads_extension(argument)) {
            papikit_trace_pause();
            hook_native_types(on_event);
        }
        report_return(number_of_builtin(argument));
    }
    return 0;
}

/* Native code makes thread states without holding the interpreter, and Python 3.11 lists one just
 * before it fills it in. */
static PyThreadState *newest_thread(void) {
    PyThreadState *thread = PyInterpreterState_ThreadHead(hooked.interpreter);
#if PY_VERSION_HEX >= 0x030B0000
    while (!__atomic_load_n(&thread->_initialized, __ATOMIC_ACQUIRE))
        sched_yield();
#endif
    return thread;
}

/* Setting a profile function runs audit hooks, during which threads may end. So each is looked for
 * afresh. */
static PyThreadState *thread_after(uint64_t id) {
    PyThreadState *found = NULL;
    for (PyThreadState *thread = newest_thread(); thread && thread->id > id;
         thread = PyThreadState_Next(thread))
        found = thread;
    return found;
}

static bool has_begun(PyThreadState *thread) {
    PyFrameObject *frame = PyThreadState_GetFrame(thread);
    Py_XDECREF(frame);
    return frame != NULL;
}

static void hook_unseen_threads(void) {
    for (PyThreadState *thread; (thread = thread_after(hooked.newest_seen));) {
        hooked.newest_seen = thread->id;
        bool is_new = thread->id >= hooked.first_new;
        if (thread->c_profilefunc) {
            hooked.profiled += !is_new && thread->c_profilefunc != on_event;
            continue;
        }
        bool is_whole = is_new && !has_begun(thread);
        if (_PyEval_SetProfile(thread, on_event, NULL) == 0)
            hooked.new_and_whole += is_whole;
        else
            PyErr_Clear();
    }
}

/* An id above every thread's so far, or 0 if out of memory. */
static uint64_t spend_thread_id(void) {
    PyThreadState *thread = PyThreadState_New(hooked.interpreter);
    if (!thread)
        return 0;
    uint64_t id = thread->id;
    PyThreadState_Clear(thread);
    PyThreadState_Delete(thread);
    return id;
}

bool set_hook(void) {
    PyThreadState *caller = PyThreadState_Get();
    Py_tracefunc function = caller->c_profilefunc;
    PyObject *object = caller->c_profileobj;
    Py_XINCREF(object);
    hooked = (typeof(hooked)){.interpreter = caller->interp,
                              .caller = caller->id,
                              .paused_function = function,
                              .paused_object = object,
                              .importer = PyDict_GetItemString(PyImport_GetModuleDict(), "_imp")};
    hooked.first_new = spend_thread_id() + 1;
    if (_PyEval_SetProfile(caller, on_event, NULL) < 0)
        return false;
    if (function)
        papikit_trace_caveat(0, "another profiler had the hook, and was paused for the trace");
    if (caller->c_tracefunc)
        papikit_trace_caveat(0, OTHER_HOOK_NOTE);
    hook_unseen_threads();
    hook_native_types(on_event);
    return true;
}

/* Returns how many threads did not have the hook. One that the program set meanwhile stays. */
static int64_t unhook_threads(void) {
    int64_t without = 0;
    uint64_t id = 0;
    for (PyThreadState *thread; (thread = thread_after(id));) {
        id = thread->id;
        bool is_caller = id == hooked.caller;
        without += thread->c_profilefunc != on_event && id <= hooked.newest_seen;
        if (thread->c_profilefunc != on_event)
            continue;
        if (_PyEval_SetProfile(thread, is_caller ? hooked.paused_function : NULL,
                               is_caller ? hooked.paused_object : NULL) < 0)
            PyErr_WriteUnraisable(NULL);
    }
    return without;
}

static void report_missed(int64_t threads, const char *reason) {
    if (threads > 0)
        papikit_trace_caveat(threads, reason);
}

void remove_hook(void) {
    if (!hooked.first_new)
        return;
    int64_t started = (int64_t)(spend_thread_id() - hooked.first_new);
    unhook_native_types();
    int64_t displaced = unhook_threads() - hooked.profiled;
    report_missed(hooked.profiled, "another profiler had the hook there");
    report_missed(displaced, "the program took the hook, so the call that did has the rest of the "
                             "count; from Python 3.12 the two can share it");
    report_missed(started - hooked.new_and_whole,
                  "native code started it, and it called Python unseen; Python 3.12 traces those");
    hooked.first_new = 0;
    Py_CLEAR(hooked.paused_object);
}

#endif
