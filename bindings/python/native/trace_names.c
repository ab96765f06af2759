/* Naming the functions that a trace meets. It keeps none of them alive, and runs no Python code. */
#include "trace.h"

/* ---- Python functions ---- */

#if PY_VERSION_HEX >= 0x030B0000

static PyObject *qualified_name(PyCodeObject *code, PyObject *globals) {
    (void)globals;
    return code->co_qualname;
}

static PyObject *globals_of(PyFrameObject *frame) {
    PyObject *globals = PyFrame_GetGlobals(frame);
    Py_DECREF(globals); /* The frame keeps them. */
    return globals;
}

#else

typedef struct name_search {
    PyObject *code, *name;
} name_search;

static int take_name_if_owner(PyObject *candidate, void *argument) {
    name_search *search = argument;
    if (!PyFunction_Check(candidate) || PyFunction_GET_CODE(candidate) != search->code)
        return 0;
    search->name = ((PyFunctionObject *)candidate)->func_qualname;
    return 1;
}

/* Only the function has it, so look for that in the module's classes: as a member, or inside a
 * member such as a property or a classmethod. */
static PyObject *qualified_name(PyCodeObject *code, PyObject *globals) {
    name_search search = {(PyObject *)code, code->co_name};
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(globals, &at, NULL, &value);) {
        PyObject *members = PyType_Check(value) ? ((PyTypeObject *)value)->tp_dict : NULL;
        PyObject *member = members ? PyDict_GetItem(members, code->co_name) : NULL;
        if (!member)
            continue;
        if (take_name_if_owner(member, &search) ||
            (PyObject_IS_GC(member) &&
             Py_TYPE(member)->tp_traverse(member, take_name_if_owner, &search)))
            break;
    }
    return search.name;
}

static PyObject *globals_of(PyFrameObject *frame) {
    return frame->f_globals;
}

#endif

/* NULL if it is no text that C can hold. */
static const char *optional_text(PyObject *string, PyObject **escaped) {
    const char *text = string ? text_of(string, escaped) : NULL;
    PyErr_Clear();
    return text;
}

static const char *last_part(const char *text, char separator) {
    const char *last = text ? strrchr(text, separator) : NULL;
    return last ? last + 1 : text;
}

static __attribute__((noinline)) uint32_t name_code(PyCodeObject *code, PyFrameObject *frame) {
    papikit_trace_pause();
    frame = frame ? frame : PyEval_GetFrame();
    if (!frame)
        return 0;
    PyObject *globals = globals_of(frame), *escaped[3] = {0};
    const char *name = optional_text(qualified_name(code, globals), &escaped[0]);
    const char *file = optional_text(code->co_filename, &escaped[1]);
    PyObject *module_name = dict_item(globals, "__name__");
    const char *module = optional_text(module_name, &escaped[2]);
    /* A module must not depend on where the program is kept. */
    uint32_t number = papikit_trace_function(name, last_part(module ? module : file, '/'), file,
                                             code->co_firstlineno);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(escaped); i++)
        Py_XDECREF(escaped[i]);
    Py_XDECREF(module_name);
    remember_code(code, number);
    return number;
}

uint32_t number_of_code(PyCodeObject *code, PyFrameObject *frame) {
    uint32_t number = recall_code(code);
    return number ? number : name_code(code, frame);
}

/* ---- Built-ins ---- */

static uint32_t name_in_module_of(const PyTypeObject *owner, const char *name) {
    char module[256] = "builtins";
    const char *class_name = last_part(owner->tp_name, '.');
    if (class_name != owner->tp_name)
        PyOS_snprintf(module, sizeof module, "%.*s", (int)(class_name - owner->tp_name - 1),
                      owner->tp_name);
    return papikit_trace_function(name, module, NULL, 0);
}

static uint32_t name_method(const PyTypeObject *owner, const char *method) {
    char name[256];
    PyOS_snprintf(name, sizeof name, "%s.%s", last_part(owner->tp_name, '.'), method);
    return name_in_module_of(owner, name);
}

/* The class among a type's bases that defines a method, or NULL. */
static const PyTypeObject *definer_of(const PyMethodDef *definition, const PyTypeObject *type) {
    for (Py_ssize_t i = 0; type->tp_mro && i < PyTuple_GET_SIZE(type->tp_mro); i++) {
        const PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(type->tp_mro, i);
        for (const PyMethodDef *method = base->tp_methods; method && method->ml_name; method++)
            if (method == definition)
                return base;
    }
    return NULL;
}

static uint32_t name_builtin(PyObject *callable, const PyMethodDef *definition) {
    if (!PyCFunction_Check(callable))
        return name_method(PyDescr_TYPE(callable), definition->ml_name);
    const PyCFunctionObject *builtin = (PyCFunctionObject *)callable;
    PyObject *self = builtin->m_self, *escaped = NULL;
    const PyTypeObject *owner = self ? definer_of(definition, Py_TYPE(self)) : NULL;
    if (!owner && self && PyType_Check(self))
        owner = definer_of(definition, (PyTypeObject *)self);
    if (owner)
        return name_method(owner, definition->ml_name);
    const char *module = optional_text(builtin->m_module, &escaped);
    uint32_t number =
        papikit_trace_function(definition->ml_name, module ? module : "builtins", NULL, 0);
    Py_XDECREF(escaped);
    return number;
}

uint32_t number_of_builtin(PyObject *callable) {
    const PyMethodDef *definition;
    if (Py_IS_TYPE(callable, &PyMethodDescr_Type))
        definition = ((PyMethodDescrObject *)callable)->d_method;
    else if (Py_IS_TYPE(callable, &PyCFunction_Type) || Py_IS_TYPE(callable, &PyCMethod_Type))
        definition = ((PyCFunctionObject *)callable)->m_ml;
    else
        return 0;
    uint32_t number = recall_builtin(definition);
    if (!number) {
        papikit_trace_pause();
        number = name_builtin(callable, definition);
        remember_builtin(definition, number);
    }
    return number;
}

/* ---- Other callables ---- */

#if PY_VERSION_HEX < 0x030D0000
#define PyObject_GetOptionalAttr _PyObject_LookupAttr
#endif

/* NULL if it has none. A proxy's or a class's own __getattr__ could do anything, so is not asked.
 */
static PyObject *plain_attribute(PyObject *object, const char *name) {
    if (Py_TYPE(object)->tp_getattro != PyObject_GenericGetAttr)
        return NULL;
    PyObject *key = PyUnicode_InternFromString(name), *value = NULL;
    if (!key || PyObject_GetOptionalAttr(object, key, &value) < 0)
        PyErr_Clear();
    Py_XDECREF(key);
    return value;
}

/* A wrapper such as lru_cache's has taken the name of a function that gets a row of its own. */
static PyObject *own_name(PyObject *callable) {
    PyObject *wrapped = plain_attribute(callable, "__wrapped__");
    bool is_borrowed = wrapped && PyFunction_Check(wrapped);
    Py_XDECREF(wrapped);
    if (is_borrowed)
        return NULL;
    PyObject *name = plain_attribute(callable, "__qualname__");
    return name ? name : plain_attribute(callable, "__name__");
}

/* Nothing tells when such an object is freed, so its number cannot be remembered. */
uint32_t number_of_callable(PyObject *callable) {
    uint32_t number = number_of_builtin(callable);
    if (number)
        return number;
    papikit_trace_pause();
    PyObject *name = own_name(callable), *escaped[2] = {0};
    PyObject *module = name ? plain_attribute(callable, "__module__") : NULL;
    const char *name_text = optional_text(name, &escaped[0]);
    const char *module_text = optional_text(module, &escaped[1]);
    if (!name_text)
        number = name_method(Py_TYPE(callable), "__call__");
    else if (!module_text)
        number = name_in_module_of(Py_TYPE(callable), name_text);
    else
        number = papikit_trace_function(name_text, module_text, NULL, 0);
    Py_XDECREF(escaped[0]);
    Py_XDECREF(escaped[1]);
    Py_XDECREF(module);
    Py_XDECREF(name);
    return number;
}
