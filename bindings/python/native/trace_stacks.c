/* Keeping the core on the right stack. A thread or a greenlet may have frames from before the trace
 * met it, and greenlets take turns on a thread with no word to the hook. */
#include "trace.h"

/* A stack is known by its outermost frame, which is only compared. */
typedef void *stack_key;

static _Atomic uint64_t stacks_round;
static _Atomic stack_key callers_stack;
static PyObject *parked_stacks; /* a dict from key to the core's stack, of waiting greenlets */

/* A switch of greenlet changes the thread's `context_ver`, as a switch of asyncio task does. */
static _Thread_local struct {
    uint64_t round, context_version;
    stack_key key;
} followed;

static stack_key key_of_current_stack(void) {
    PyFrameObject *frame = PyEval_GetFrame();
    for (PyFrameObject *back; frame && (back = PyFrame_GetBack(frame)); frame = back)
        Py_DECREF(back); /* It is running, so it stays. */
    return frame;
}

bool begin_stacks(void) {
    stacks_round++;
    callers_stack = key_of_current_stack();
    if (!parked_stacks)
        parked_stacks = PyDict_New();
    else /* A thread that was in the hook as the last trace ended may have parked one since. */
        PyDict_Clear(parked_stacks);
    return parked_stacks != NULL;
}

void end_stacks(void) {
    if (parked_stacks)
        PyDict_Clear(parked_stacks);
}

static void park_stack(stack_key key, uint32_t stack) {
    PyObject *name = PyLong_FromVoidPtr(key), *number = PyLong_FromUnsignedLong(stack);
    if (name && number)
        PyDict_SetItem(parked_stacks, name, number);
    Py_XDECREF(name);
    Py_XDECREF(number);
}

static uint32_t unpark_stack(stack_key key) {
    PyObject *name = PyLong_FromVoidPtr(key);
    PyObject *number = name ? PyObject_CallMethod(parked_stacks, "pop", "Oi", name, 0) : NULL;
    uint32_t stack = number ? (uint32_t)PyLong_AsUnsignedLong(number) : 0;
    Py_XDECREF(number);
    Py_XDECREF(name);
    return stack;
}

/* Puts the running frames on the core's stack, with no call. */
static void enter_running_frames(bool but_innermost) {
    PyObject *frames = PyList_New(0);
    PyFrameObject *frame = PyEval_GetFrame();
    for (Py_XINCREF(frame); frames && frame && PyList_Append(frames, (PyObject *)frame) == 0;)
        Py_SETREF(frame, PyFrame_GetBack(frame));
    Py_XDECREF(frame);
    for (Py_ssize_t i = frames ? PyList_GET_SIZE(frames) : 0; i-- > but_innermost;) {
        frame = (PyFrameObject *)PyList_GET_ITEM(frames, i);
        PyCodeObject *code = PyFrame_GetCode(frame);
        papikit_trace_enter(number_of_code(code, frame), 0);
        papikit_trace_pause();
        Py_DECREF(code);
    }
    Py_XDECREF(frames);
}

static __attribute__((noinline)) void find_stack(bool is_starting) {
    papikit_trace_pause();
    stack_key key = key_of_current_stack();
    if (followed.round != stacks_round || key != followed.key) {
        uint32_t stack = unpark_stack(key), left = papikit_trace_switch(stack);
        if (left)
            park_stack(followed.key, left);
        if (!stack && key != callers_stack)
            enter_running_frames(is_starting);
    }
    followed.round = stacks_round;
    followed.context_version = PyThreadState_Get()->context_ver;
    followed.key = key;
    PyErr_Clear();
}

static inline void follow_stack(bool is_starting) {
    if (followed.round != stacks_round ||
        followed.context_version != PyThreadState_Get()->context_ver)
        find_stack(is_starting);
}

void report_start(PyCodeObject *code) {
    follow_stack(true);
    bool suspends = code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR);
    papikit_trace_enter(number_of_code(code, NULL), suspends ? KIND_GENERATOR : KIND_FUNCTION);
}

void report_call(uint32_t builtin, uint32_t kind) {
    follow_stack(false);
    papikit_trace_enter(builtin, kind);
}

void report_return(uint32_t function) {
    follow_stack(false);
    /* The next call may have another outermost frame. */
    if (papikit_trace_leave(function))
        followed.round = 0;
}

void report_nothing(void) {
    follow_stack(false);
    papikit_trace_pass();
}
