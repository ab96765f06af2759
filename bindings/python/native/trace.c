/* A trace from start to stop. It is all in C, so no signal's exception can leave the hook set. */
#include "trace.h"

/* The core allows one trace at a time. So from its start to its stop, one thread has these and the
 * hook's state to itself, though the hook reads that on every thread. */
static uint64_t traces_begun;
static _Atomic uint64_t running_trace; /* its number, or 0 */
static papikit_result *kept_result;

static void rehearse(void *function) {
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallNoArgs(function));
}

static bool calibrate(PyObject *rehearsals, bool hooked) {
    for (uint32_t kind = 0; kind < KINDS; kind++) {
        PyObject *rehearsal = PyTuple_GetItem(rehearsals, kind);
        if (!rehearsal)
            return false;
        int32_t status = papikit_trace_calibrate(kind, hooked, rehearse, rehearsal);
        if (PyErr_Occurred())
            return false;
        if (status != PAPIKIT_OK) {
            raise_status(status);
            return false;
        }
    }
    return true;
}

/* An exception that is set stays. */
static int32_t stop_trace(papikit_result **result) {
    PyObject *kind, *error, *traceback;
    papikit_trace_pause();
    PyErr_Fetch(&kind, &error, &traceback);
    remove_hook();
    running_trace = 0; /* Not before: a child that is forked meanwhile must remove the hook too. */
    end_stacks();
    PyErr_Restore(kind, error, traceback);
    return papikit_trace_stop(result);
}

static bool start_trace(PyObject *event, PyObject *rehearsals) {
    if (PyThreadState_Get()->tracing) {
        raise_message(PAPIKIT_EORDER, "Python reports no calls inside a hook, as at a debugger's "
                                      "prompt: use sys.call_tracing");
        return false;
    }
    PyObject *escaped = NULL;
    const char *name = event == Py_None ? NULL : text_of(event, &escaped);
    if (!name && event != Py_None)
        return false;
    int32_t status = papikit_trace_start(name, hook_bias);
    Py_XDECREF(escaped);
    if (status != PAPIKIT_OK) {
        raise_status(status);
        return false;
    }
    running_trace = ++traces_begun;
    if (forget_numbers() && begin_stacks() && prepare_for_natives() &&
        calibrate(rehearsals, false) && set_hook() && calibrate(rehearsals, true))
        return true;
    stop_trace(NULL);
    return false;
}

/* A partial only supplies the arguments, so the outermost frame is that of its function. */
static PyObject *outermost_function(PyObject *work) {
    PyObject *function = is_partial(Py_TYPE(work)) ? PyObject_GetAttrString(work, "func") : NULL;
    PyErr_Clear();
    Py_XDECREF(function); /* The partial keeps it. */
    return function ? function : work;
}

/* The interpreter reports only the calls that Python code makes, and those of Python functions. */
static PyObject *call_traced(PyObject *work) {
    PyObject *function = outermost_function(work);
    if (PyFunction_Check(PyMethod_Check(function) ? PyMethod_GET_FUNCTION(function) : function) ||
        (!HAS_MONITORING && has_native_call(Py_TYPE(function))))
        return call_work(work);
    uint32_t number = number_of_callable(function);
    report_call(number, KIND_BUILTIN);
    PyObject *returned = call_work(work);
    papikit_trace_leave(number);
    return returned;
}

papikit_result *trace_call(PyObject *work, PyObject *event, PyObject *rehearsals) {
    if (!start_trace(event, rehearsals))
        return NULL;
    uint64_t ours = running_trace;
    PyObject *returned = call_traced(work);
    papikit_result *result = NULL;
    if (running_trace != ours) {
        if (returned)
            raise_message(PAPIKIT_EFORKED,
                          "the function forked, and only the parent has the trace");
    } else {
        int32_t status = stop_trace(returned ? &result : NULL);
        if (returned && status != PAPIKIT_OK)
            raise_status(status);
    }
    Py_XDECREF(returned);
    return result;
}

PyObject *trace_onwards(PyObject *work, PyObject *event, PyObject *rehearsals) {
    return start_trace(event, rehearsals) ? call_traced(work) : NULL;
}

static void fail_unless_failing(int status, void *unused) {
    (void)unused;
    if (!status)
        exit(2); /* glibc goes on with the remaining handlers. */
}

void trace_fail_at_exit(void) {
    on_exit(fail_unless_failing, NULL);
}

PyObject *trace_finish(void) {
    int32_t status = running_trace ? stop_trace(&kept_result) : PAPIKIT_OK;
    if (status != PAPIKIT_OK) {
        fprintf(stderr, "python -m papikit: %s\n", papikit_error_message());
        trace_fail_at_exit();
    }
    Py_RETURN_NONE;
}

papikit_result *trace_kept(void) {
    papikit_result *result = kept_result;
    kept_result = NULL;
    return result;
}

void trace_abandon(void) {
    if (running_trace)
        stop_trace(NULL);
}
