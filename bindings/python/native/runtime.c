/* Tells the core which interpreter it runs in, for the environment of results. */
#include "glue.h"

/* Only the interpreter's configuration has the seed in use: -E and -R override PYTHONHASHSEED, and
 * a program may set it too late. The function is private, so the import must survive its loss. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
PyAPI_FUNC(const PyConfig *) _Py_GetConfig(void) __attribute__((weak));

/* The same code counts differently in the two builds. */
#ifdef Py_GIL_DISABLED
#define BUILD " free-threaded"
#else
#define BUILD ""
#endif

void record_runtime(void) {
    char text[64];
    const char *version = Py_GetVersion();
    PyOS_snprintf(text, sizeof text, "CPython %.*s" BUILD, (int)strcspn(version, " "), version);
    papikit_environment_record("runtime", text);

    if (!_Py_GetConfig)
        return;
    const PyConfig *config = _Py_GetConfig();
    PyOS_snprintf(text, sizeof text, "%lu", config->hash_seed);
    papikit_environment_record("hash_seed", config->use_hash_seed ? text : "random");
}

/* The core sets this as it loads, which is after Python copied the environment. A child that is
 * given os.environ, as joblib's workers are, would otherwise take PAPIKIT_OUTPUT for its own. */
void share_output_owner(void) {
    static const char name[] = "PAPIKIT_OUTPUT_OWNER";
    const char *owner = getenv(name);
    PyObject *os = owner ? PyImport_ImportModule("os") : NULL;
    PyObject *variables = os ? PyObject_GetAttrString(os, "environ") : NULL;
    PyObject *value = variables ? PyUnicode_DecodeFSDefault(owner) : NULL;
    if (value)
        PyMapping_SetItemString(variables, name, value);
    Py_XDECREF(value);
    Py_XDECREF(variables);
    Py_XDECREF(os);
    PyErr_Clear();
}
