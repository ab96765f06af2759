/* Taking a sampler's steps. */
#include "glue.h"

/* A function, its arguments and its keywords, so that no wrapper is counted. With None for the
 * function, nothing is called. The value is dropped after the count ends: freeing it is not part of
 * the call. */
static PyObject *measure_call(papikit_sampler *sampler, PyObject *call) {
    PyObject *function, *arguments, *keywords;
    if (!PyArg_ParseTuple(call, "OO!O!", &function, &PyTuple_Type, &arguments, &PyDict_Type,
                          &keywords))
        return NULL;
    if (!PyDict_GET_SIZE(keywords))
        keywords = NULL;
    PyObject *returned = Py_None;
    if (function == Py_None)
        Py_INCREF(returned);
    papikit_sampler_begin(sampler);
    if (function != Py_None)
        returned = PyObject_Call(function, arguments, keywords);
    papikit_sampler_end(sampler);
    return returned;
}

static bool take_step(papikit_sampler *sampler, PyObject *calls, int32_t step) {
    bool works = step == PAPIKIT_STEP_WORK;
    PyObject *call = PyObject_CallNoArgs(PyTuple_GET_ITEM(calls, works ? 0 : 2));
    PyObject *returned = call ? measure_call(sampler, call) : NULL;
    bool finished =
        returned && (!works || discard(PyObject_CallOneArg(PyTuple_GET_ITEM(calls, 1), returned)));
    Py_XDECREF(returned);
    Py_XDECREF(call);
    return finished;
}

/* Frees the sampler. `status` is that of opening it. */
static papikit_result *take_steps(int32_t status, papikit_sampler *sampler, PyObject *calls) {
    bool ok = PyTuple_Check(calls) && PyTuple_GET_SIZE(calls) == 3;
    if (!ok)
        PyErr_SetString(PyExc_TypeError, "expected what Calls.steps() gives");
    int32_t step;
    while (ok && !status && !(status = papikit_sampler_next(sampler, &step)) &&
           step != PAPIKIT_STEP_DONE)
        ok = PyErr_CheckSignals() == 0 && take_step(sampler, calls, step);
    papikit_result *result = NULL;
    if (ok && (status || (status = papikit_sampler_result(sampler, &result))))
        raise_status(status);
    papikit_sampler_free(sampler);
    return result;
}

papikit_result *sample_calls(PyObject *calls, const char *events, const papikit_options *options,
                             const papikit_sampling *sampling) {
    papikit_sampler *sampler = NULL;
    int32_t status = papikit_sampler_open(events, options, sampling, &sampler);
    return take_steps(status, sampler, calls);
}

papikit_result *sample_for_baseline(PyObject *calls, const char *events,
                                    const papikit_options *options,
                                    const papikit_sampling *sampling, const char *name,
                                    const char *path, const papikit_baseline_options *rules) {
    papikit_baseline_options in_folder = *rules;
    in_folder.folder = path;
    papikit_sampler *sampler = NULL;
    int32_t status = papikit_sampler_open_for_baseline(events, options, sampling, NULL, &sampler);
    if (!status)
        status = papikit_sampler_expect(sampler, name, &in_folder);
    return take_steps(status, sampler, calls);
}

int32_t check_baseline(const char *name, const papikit_result *result,
                       const papikit_result *profile, const char *path,
                       const papikit_baseline_options *options, papikit_verdict **verdict) {
    papikit_baseline_options in_folder = *options;
    in_folder.folder = path;
    return papikit_baseline_check(name, result, profile, &in_folder, verdict);
}
