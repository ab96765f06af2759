/* Remembering each function's number in a trace. Without the GIL, threads do so all at once, and
 * none may wait for another: the wait would be counted. */
#include "trace.h"

#include <stdatomic.h>

/* ---- Python functions ---- */

#ifdef Py_GIL_DISABLED

/* The spare slots of code objects are not safe for threads in every release. So this is a cache by
 * `co_version`, which counts up, and is never reused. An entry has that, and then the number. */
static _Atomic uint64_t known_code[1 << 15];

static bool forget_code(void) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(known_code); i++)
        atomic_store_explicit(&known_code[i], 0, memory_order_relaxed);
    return true;
}

uint32_t recall_code(PyCodeObject *code) {
    uint64_t entry = known_code[code->co_version % Py_ARRAY_LENGTH(known_code)];
    return entry >> 32 == code->co_version ? (uint32_t)entry : 0;
}

void remember_code(PyCodeObject *code, uint32_t number) {
    uint64_t version = code->co_version;
    if (version) /* or else the interpreter has run out of them */
        known_code[version % Py_ARRAY_LENGTH(known_code)] = version << 32 | number;
}

#else

#if PY_VERSION_HEX < 0x030C0000
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#define PyUnstable_Code_GetExtra _PyCode_GetExtra
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#endif

/* A code object carries its own number, after the trace's, so one that is freed leaves nothing for
 * the next at its address to find. */
static Py_ssize_t code_slot = -1;
static uint32_t naming_round;

static bool forget_code(void) {
    if (code_slot < 0)
        code_slot = PyUnstable_Eval_RequestCodeExtraIndex(NULL);
    if (code_slot < 0) {
        raise_message(PAPIKIT_ENOMEM, "other tools have taken all the spare slots of code objects");
        return false;
    }
    naming_round++;
    return true;
}

uint32_t recall_code(PyCodeObject *code) {
    void *mark = NULL;
    PyUnstable_Code_GetExtra((PyObject *)code, code_slot, &mark);
    return (uintptr_t)mark >> 32 == naming_round ? (uint32_t)(uintptr_t)mark : 0;
}

void remember_code(PyCodeObject *code, uint32_t number) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    void *mark = (void *)((uintptr_t)naming_round << 32 | number);
    if (PyUnstable_Code_SetExtra((PyObject *)code, code_slot, mark) < 0)
        PyErr_Clear();
}

#endif

/* ---- Built-ins ---- */

/* A cache, by the address of the definition. Extensions free some of those too, so the name and the
 * code must also match. */
static struct known_builtin {
    _Atomic uint32_t edition; /* odd while a thread writes the rest */
    _Atomic uint32_t number;
    const PyMethodDef *_Atomic definition;
    const char *_Atomic name;
    _Atomic PyCFunction code;
} known_builtins[4096];

static struct known_builtin *entry_for(const PyMethodDef *definition) {
    return &known_builtins[(uintptr_t)definition / sizeof *definition %
                           Py_ARRAY_LENGTH(known_builtins)];
}

uint32_t recall_builtin(const PyMethodDef *definition) {
    struct known_builtin *known = entry_for(definition);
    uint32_t edition = known->edition, number = known->number;
    bool matches = known->definition == definition && known->name == definition->ml_name &&
                   known->code == definition->ml_meth;
    return matches && edition % 2 == 0 && known->edition == edition ? number : 0;
}

void remember_builtin(const PyMethodDef *definition, uint32_t number) {
    struct known_builtin *known = entry_for(definition);
    uint32_t edition = atomic_fetch_or(&known->edition, 1);
    if (edition % 2)
        return;
    known->number = number;
    known->definition = definition;
    known->name = definition->ml_name;
    known->code = definition->ml_meth;
    known->edition = edition + 2;
}

/* ---- Both ---- */

/* This also takes the tables' page faults. */
bool forget_numbers(void) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(known_builtins); i++)
        atomic_store_explicit(&known_builtins[i].number, 0, memory_order_relaxed);
    return forget_code();
}
