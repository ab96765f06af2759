/* Finding the interpreter's cache of types' attributes, for the simulator.
 *
 * It is indexed by the addresses of their names, and a miss takes some 200 instructions. So without
 * this, any change to the heap could move a baseline. */
#include "glue.h"

/* Python 3.9 indexes it by the names' hashes, and a later Python than these may have none. */
#if PY_VERSION_HEX >= 0x030a0000 && PY_VERSION_HEX < 0x03100000

enum { ENTRIES = 4096, FARTHEST_BYTES = 1 << 20 };

typedef struct cache_entry {
    unsigned version;
    PyObject *name, *value;
} cache_entry;

static void look_up(void *name) {
    _PyType_Lookup(&PyBaseObject_Type, name);
}

static size_t entry_for(PyObject *name) {
    look_up(name);
    return (PyBaseObject_Type.tp_version_tag ^ (uintptr_t)name >> 3) % ENTRIES;
}

/* Its place in the interpreter's state is private, so see where a lookup puts a new string. The
 * string's address alone may be there already, as the value in an entry that is out of date. */
static cache_entry *find_cache(PyObject *new_name) {
    size_t entry = entry_for(new_name);
    PyObject *value = _PyType_Lookup(&PyBaseObject_Type, new_name);
    char *state = (char *)PyInterpreterState_Get();
    for (char *place = state; place < state + FARTHEST_BYTES; place += sizeof(void *)) {
        const cache_entry *seen = (cache_entry *)place + entry;
        if (seen->version == PyBaseObject_Type.tp_version_tag && seen->name == new_name &&
            seen->value == value)
            return (cache_entry *)place;
    }
    return NULL;
}

bool declare_type_cache(void) {
    PyObject *name = PyUnicode_FromString("__init__");
    if (!name)
        return false;
    cache_entry *cache = find_cache(name);
    if (cache) {
        PyUnicode_InternInPlace(&name); /* as the names in code are */
        /* No lookup can match this, since that version of the name belongs in another entry. */
        cache[entry_for(name)].version ^= 1;
        papikit_lookup_table_declare(cache, ENTRIES, sizeof *cache, look_up, name);
    }
    Py_DECREF(name);
    return true;
}

#else

bool declare_type_cache(void) {
    return true;
}

#endif
