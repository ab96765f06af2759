/* A set's counts as a tuple, as one number, or in the caller's buffer. */
#include "allocations.h"

/* The header's limit on a set. Only the part in use is ever touched. */
enum { MOST_EVENTS = 384, ITEM_SIZE = 8 };

typedef union numbers {
    int64_t integers[MOST_EVENTS];
    double floats[MOST_EVENTS];
} numbers;

static PyObject *count_object(int64_t count) {
    if (count == PAPIKIT_NOT_COUNTED)
        Py_RETURN_NONE;
    return PyLong_FromLongLong(count);
}

/* The event at `index`, as of the latest read. */
static PyObject *latest_count(papikit_set set, uint64_t index) {
    papikit_value value = {.size = sizeof value};
    int32_t status = papikit_set_value(set, index, &value);
    if (status != PAPIKIT_OK)
        return raise_status(status);
    bool is_fraction = value.traits & PAPIKIT_TRAIT_FRACTIONAL && value.quality;
    return is_fraction ? PyFloat_FromDouble(value.amount) : count_object(value.count);
}

static int32_t learn_events(owned_set *set) {
    int32_t status = papikit_set_size(set->handle, &set->size);
    papikit_value value = {.size = sizeof value};
    set->has_fractions = false;
    for (uint64_t i = 0; status == PAPIKIT_OK && i < set->size; i++) {
        status = papikit_set_value(set->handle, i, &value);
        set->has_fractions |= (value.traits & PAPIKIT_TRAIT_FRACTIONAL) != 0;
    }
    return status;
}

PyObject *counts_tuple(owned_set *set, set_reader reader) {
    int64_t counts[MOST_EVENTS];
    int32_t status = reader(set->handle, counts, MOST_EVENTS);
    if (status == PAPIKIT_OK && !set->size)
        status = learn_events(set);
    if (status != PAPIKIT_OK)
        return raise_status(status);
    allocation_totals began = begin_own_work();
    PyObject *tuple = PyTuple_New((Py_ssize_t)set->size);
    for (uint64_t i = 0; tuple && i < set->size; i++) {
        PyObject *count =
            set->has_fractions ? latest_count(set->handle, i) : count_object(counts[i]);
        if (count)
            PyTuple_SET_ITEM(tuple, i, count);
        else
            Py_CLEAR(tuple);
    }
    end_own_work(began);
    return tuple;
}

PyObject *live_count(papikit_set set, uint64_t index) {
    int64_t counts[MOST_EVENTS];
    int32_t status = papikit_set_read(set, counts, MOST_EVENTS);
    return status == PAPIKIT_OK ? latest_count(set, index) : raise_status(status);
}

/* 'q' for int64, 'd' for float64, and 0 for anything else, such as the other byte order. */
static char item_kind(const Py_buffer *view) {
    const char *format = view->format ? view->format : "B";
    if (*format == '@' || *format == '=' || *format == (PY_LITTLE_ENDIAN ? '<' : '>'))
        format++;
    if (view->itemsize != ITEM_SIZE || !format[0] || format[1])
        return 0;
    if (*format == 'd')
        return 'd';
    return *format == 'q' || *format == 'l' || *format == 'n' ? 'q' : 0;
}

static int32_t fill(papikit_set set, void *items, uint64_t length, char kind, bool accumulate) {
    if (kind == 'd')
        return (accumulate ? papikit_set_accum_f64 : papikit_set_read_f64)(set, items, length);
    return (accumulate ? papikit_set_accum : papikit_set_read)(set, items, length);
}

/* For a view that the core cannot write directly: a column of a matrix, or an unaligned one. */
static int32_t fill_scattered(papikit_set set, char *first, Py_ssize_t stride, Py_ssize_t length,
                              char kind, bool accumulate) {
    numbers packed;
    if (length > MOST_EVENTS)
        length = MOST_EVENTS;
    for (Py_ssize_t i = 0; i < length; i++)
        memcpy(&packed.integers[i], first + i * stride, ITEM_SIZE);
    int32_t status = fill(set, &packed, (uint64_t)length, kind, accumulate);
    for (Py_ssize_t i = 0; i < length; i++)
        memcpy(first + i * stride, &packed.integers[i], ITEM_SIZE);
    return status;
}

static PyObject *fill_view(papikit_set set, const Py_buffer *view, bool accumulate) {
    char kind = item_kind(view);
    if (!kind)
        return PyErr_Format(PyExc_TypeError,
                            "the buffer must hold int64 or float64, not items of format '%s'",
                            view->format ? view->format : "B");
    if (view->readonly)
        return PyErr_Format(PyExc_TypeError, "the buffer is read-only");
    if (view->ndim > 1 && !PyBuffer_IsContiguous(view, 'C'))
        return PyErr_Format(PyExc_TypeError, "a buffer of several dimensions must be C-contiguous");
    Py_ssize_t length = view->len / ITEM_SIZE;
    Py_ssize_t stride = view->ndim == 1 && view->strides ? view->strides[0] : ITEM_SIZE;
    int32_t status = stride == ITEM_SIZE && (uintptr_t)view->buf % ITEM_SIZE == 0
                         ? fill(set, view->buf, (uint64_t)length, kind, accumulate)
                         : fill_scattered(set, view->buf, stride, length, kind, accumulate);
    if (status != PAPIKIT_OK)
        return raise_status(status);
    Py_RETURN_NONE;
}

PyObject *counts_into(const owned_set *set, PyObject *buffer, bool accumulate) {
    Py_buffer view;
    if (!PyObject_CheckBuffer(buffer))
        return PyErr_Format(PyExc_TypeError,
                            "expected a buffer of int64 or float64, such as an array, not %s",
                            Py_TYPE(buffer)->tp_name);
    if (PyObject_GetBuffer(buffer, &view, PyBUF_RECORDS_RO) < 0)
        return NULL;
    PyObject *outcome = fill_view(set->handle, &view, accumulate);
    PyBuffer_Release(&view);
    return outcome;
}

PyObject *own_method(PyObject *subclass, const char *name) {
    PyObject *inherited = PyObject_GetAttrString(subclass, name);
    if (!inherited)
        return NULL;
    PyTypeObject *type = (PyTypeObject *)subclass;
    PyObject *owned = PyType_Check(subclass) && Py_IS_TYPE(inherited, &PyMethodDescr_Type)
                          ? PyDescr_NewMethod(type, ((PyMethodDescrObject *)inherited)->d_method)
                          : PyErr_Format(PyExc_TypeError, "%s is not a class's C method", name);
    bool stored = owned && PyDict_SetItemString(type->tp_dict, name, owned) == 0;
    Py_XDECREF(owned);
    Py_DECREF(inherited);
    if (!stored)
        return NULL;
    PyType_Modified(type);
    Py_RETURN_NONE;
}
