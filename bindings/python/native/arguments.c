/* Python's arguments as the core's, and the core's failures as exceptions. */
#include "glue.h"

PyObject *raise_message(int32_t status, const char *message) {
    /* Copied first: the import may run a finalizer that fails in the core. */
    PyObject *text = PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
    PyObject *module = text ? PyImport_ImportModule("papikit._errors") : NULL;
    PyObject *error = module ? PyObject_CallMethod(module, "PapiError", "iO", status, text) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(module);
    Py_XDECREF(text);
    return NULL;
}

PyObject *raise_status(int32_t status) {
    return raise_message(status, papikit_error_message());
}

static const char *without_nul(PyObject *string, const char *text, Py_ssize_t size) {
    if (!text || strlen(text) == (size_t)size)
        return text;
    PyErr_Format(PyExc_ValueError, "the name %.100R holds a NUL character", string);
    return NULL;
}

/* Refuses a lone surrogate, which no event's name has. */
static const char *strict_text_of(PyObject *string) {
    if (!PyUnicode_Check(string)) {
        PyErr_Format(PyExc_TypeError, "a name must be a str, not %s", Py_TYPE(string)->tp_name);
        return NULL;
    }
    Py_ssize_t size = 0;
    const char *text = PyUnicode_AsUTF8AndSize(string, &size);
    return without_nul(string, text, size);
}

const char *text_of(PyObject *string, PyObject **escaped) {
    *escaped = NULL;
    const char *text = strict_text_of(string);
    if (text || !PyErr_ExceptionMatches(PyExc_UnicodeEncodeError))
        return text;
    PyErr_Clear();
    *escaped = PyUnicode_AsEncodedString(string, "utf-8", "backslashreplace");
    if (!*escaped)
        return NULL;
    text = without_nul(string, PyBytes_AS_STRING(*escaped), PyBytes_GET_SIZE(*escaped));
    if (!text)
        Py_CLEAR(*escaped);
    return text;
}

static bool append_name(event_list *list, size_t *used, const char *name) {
    size_t length = strlen(name), needed = *used + length + 1;
    if (needed > sizeof list->room) {
        char *grown = PyMem_Realloc(list->heap, needed);
        if (!grown) {
            PyErr_NoMemory();
            return false;
        }
        if (!list->heap)
            memcpy(grown, list->room, *used);
        list->text = list->heap = grown;
    }
    char *text = list->heap ? list->heap : list->room;
    if (*used)
        text[*used - 1] = ',';
    memcpy(text + *used, name, length + 1);
    *used = needed;
    return true;
}

static bool append_event(event_list *list, size_t *used, PyObject *event) {
    const char *name = strict_text_of(event);
    if (!name)
        return false;
    /* The core would skip it, and count the default events if that left none. */
    if (name[0] <= ',' && name[strspn(name, " \t\r\n,")] == '\0') {
        raise_message(PAPIKIT_ENOEVNT, "an event's name is empty");
        return false;
    }
    return append_name(list, used, name);
}

bool event_list_fill(event_list *list, PyObject *events) {
    list->heap = NULL;
    list->text = list->room;
    list->room[0] = '\0';
    if (!events || events == Py_None)
        return true;
    if (PyUnicode_Check(events)) {
        list->text = strict_text_of(events);
        return list->text != NULL;
    }
    PyObject *items = PySequence_Fast(events, "events must be a str, an Event or a list of them");
#ifdef Py_GIL_DISABLED
    if (items && PyList_Check(items)) /* Another thread may change it. */
        Py_SETREF(items, PyList_AsTuple(items));
#endif
    if (!items)
        return false;
    bool filled = true;
    size_t used = 0;
    for (Py_ssize_t i = 0; filled && i < PySequence_Fast_GET_SIZE(items); i++)
        filled = append_event(list, &used, PySequence_Fast_GET_ITEM(items, i));
    Py_DECREF(items);
    return filled;
}

static bool choose(int32_t *number, PyObject *word, const char *(*name_of)(int32_t),
                   const char *rule) {
    if (!word || word == Py_None)
        return true;
    if (PyUnicode_Check(word))
        for (*number = 0; *name_of(*number); ++*number)
            if (PyUnicode_CompareWithASCIIString(word, name_of(*number)) == 0)
                return true;
    PyErr_Format(PyExc_ValueError, "%s, not %.100R", rule, word);
    return false;
}

static bool set_flag(uint32_t *flags, uint32_t flag, PyObject *wanted) {
    int truth = wanted ? PyObject_IsTrue(wanted) : 0;
    if (truth > 0)
        *flags |= flag;
    return truth >= 0;
}

static bool set_pid(int64_t *number, PyObject *pid) {
    if (!pid || pid == Py_None)
        return true;
    *number = PyLong_AsLongLong(pid);
    if (*number <= 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "pid must be above zero, not %R", pid);
    return *number > 0;
}

bool options_fill(papikit_options *options, PyObject *scope, PyObject *domain, PyObject *pid,
                  PyObject *multiplex, PyObject *skip_unavailable, PyObject *split_gc,
                  PyObject *descendants) {
    *options = (papikit_options){.size = sizeof *options};
    return choose(&options->scope, scope, papikit_scope_name,
                  "scope must be 'thread', 'children', 'process' or 'command'") &&
           choose(&options->domain, domain, papikit_domain_name,
                  "domain must be 'user', 'kernel' or 'all'") &&
           set_pid(&options->pid, pid) && set_flag(&options->flags, PAPIKIT_MULTIPLEX, multiplex) &&
           set_flag(&options->flags, PAPIKIT_SKIP_UNAVAILABLE, skip_unavailable) &&
           set_flag(&options->flags, PAPIKIT_SPLIT_GC, split_gc) &&
           set_flag(&options->flags, PAPIKIT_DESCENDANTS, descendants) &&
           (!(options->flags & PAPIKIT_SPLIT_GC) || watch_collector());
}

bool fields_fill(PyObject *dict, const char *format, char **names, ...) {
    PyObject *no_positionals = PyTuple_New(0);
    va_list fields;
    va_start(fields, names);
    bool filled = no_positionals &&
                  PyArg_VaParseTupleAndKeywords(no_positionals, dict, format, names, fields);
    va_end(fields);
    Py_XDECREF(no_positionals);
    return filled;
}
