/* How the header's conventions look from Python: a status raises, and an output is returned.
 * The generated structs.swg applies them to each struct. */

/* ---- Statuses ---- */

%typemap(out) int32_t {
    if ($1 != PAPIKIT_OK) {
        raise_status($1);
        SWIG_fail;
    }
    $result = SWIG_Py_Void();
}

/* For a struct's member, or a function, whose int32_t is not a status. */
%define %plain_number(NAME)
%typemap(out) int32_t NAME = int;
%enddef

/* ---- Inputs ---- */

%typemap(in) const char * (PyObject *escaped = NULL) {
    if (!($1 = (char *)text_of($input, &escaped)))
        SWIG_fail;
}
%typemap(freearg) const char * "Py_XDECREF(escaped$argnum);";

%typemap(in) const char *path (PyObject *encoded = NULL) {
    if (!PyUnicode_FSConverter($input, &encoded))
        SWIG_fail;
    $1 = PyBytes_AS_STRING(encoded);
}
%typemap(freearg) const char *path "Py_XDECREF(encoded$argnum);";
%apply const char *path { const char *folder };

%typemap(arginit) const char *events "list$argnum.heap = NULL;";
%typemap(in) const char *events (event_list list) {
    if (!event_list_fill(&list, $input))
        SWIG_fail;
    $1 = (char *)list.text;
}
%typemap(freearg) const char *events "PyMem_Free(list$argnum.heap);";

%typemap(in) (const char *json, uint64_t length) (Py_ssize_t size) {
    if (PyBytes_AsStringAndSize($input, &$1, &size) < 0)
        SWIG_fail;
    $2 = (uint64_t)size;
}
%typemap(freearg) (const char *json, uint64_t length) "";

%typemap(in) (const papikit_result *const *results, uint64_t count)
    (const papikit_result **parts = NULL) {
    if (!PyTuple_Check($input))
        SWIG_exception_fail(SWIG_TypeError, "expected a tuple of results");
    $2 = (uint64_t)PyTuple_GET_SIZE($input);
    if (!(parts = PyMem_Calloc($2, sizeof(papikit_result *)))) {
        PyErr_NoMemory();
        SWIG_fail;
    }
    for (uint64_t i = 0; i < $2; i++)
        if (!SWIG_IsOK(SWIG_ConvertPtr(PyTuple_GET_ITEM($input, i), (void **)&parts[i],
                                       $descriptor(papikit_result *), 0)))
            SWIG_exception_fail(SWIG_TypeError, "expected a tuple of results");
    $1 = ($1_ltype)parts;
}
/* SWIG ignores the consts, and would take the array for a result that is returned. */
%typemap(argout) (const papikit_result *const *results, uint64_t count) "";
%typemap(freearg) (const papikit_result *const *results, uint64_t count)
    "PyMem_Free(parts$argnum);";

/* The keywords of `counters`, as a tuple. Other options come as a dict of their fields. */
%typemap(in) const papikit_options * (papikit_options given) {
    PyObject *scope, *domain, *pid, *multiplex, *skip_unavailable, *split_gc, *descendants;
    if (!PyArg_ParseTuple($input, "OOOOOOO", &scope, &domain, &pid, &multiplex, &skip_unavailable,
                          &split_gc, &descendants) ||
        !options_fill(&given, scope, domain, pid, multiplex, skip_unavailable, split_gc,
                      descendants))
        SWIG_fail;
    $1 = &given;
}

/* ---- Outputs ---- */

%define %returns(PARAMETER, TYPE, CONVERSION)
%typemap(in, numinputs=0) PARAMETER (TYPE out) "$1 = &out;";
%typemap(argout) PARAMETER "Py_SETREF($result, CONVERSION);";
%enddef

%returns(uint64_t *, uint64_t, PyLong_FromUnsignedLongLong(*$1))
%returns(int64_t *figure, int64_t, PyLong_FromLongLong(*$1))
%returns(papikit_set *, papikit_set, PyLong_FromUnsignedLongLong(*$1))
%returns(const char **, char *, SWIG_FromCharPtr(*$1))
%returns(papikit_result **, papikit_result *,
         SWIG_NewPointerObj(*$1, $*1_descriptor, SWIG_POINTER_OWN))
%returns(const papikit_result **, papikit_result *, SWIG_NewPointerObj(*$1, $*1_descriptor, 0))
%returns(papikit_comparison **, papikit_comparison *,
         SWIG_NewPointerObj(*$1, $*1_descriptor, SWIG_POINTER_OWN))
%returns(papikit_task **, papikit_task *,
         SWIG_NewPointerObj(*$1, $*1_descriptor, SWIG_POINTER_OWN))

%typemap(in, numinputs=0) (papikit_rows **rows, uint64_t *count) (papikit_rows *out, uint64_t n) {
    $1 = &out;
    $2 = &n;
}
%typemap(argout) (papikit_rows **rows, uint64_t *count) {
    PyObject *reader = SWIG_NewPointerObj(*$1, $*1_descriptor, SWIG_POINTER_OWN);
    Py_SETREF($result, Py_BuildValue("NK", reader, (unsigned long long)*$2));
}

/* A struct's strings are borrowed: read them while the result that holds them is alive. */
%define %returns_struct(TYPE)
%typemap(in, numinputs=0) TYPE * {
    if (!($1 = calloc(1, sizeof *$1))) {
        PyErr_NoMemory();
        SWIG_fail;
    }
    $1->size = sizeof *$1;
}
%typemap(argout) TYPE * {
    Py_SETREF($result, SWIG_NewPointerObj($1, $1_descriptor, SWIG_POINTER_OWN));
    $1 = NULL;
}
%typemap(freearg) TYPE * "free($1);";
%typemap(in) TYPE *self = SWIGTYPE *;
%typemap(argout) TYPE *self "";
%typemap(freearg) TYPE *self "";
%enddef

/* Text and samples go into the caller's bytearray. */
%define %into_bytearray(PARAMETERS)
%typemap(in) PARAMETERS {
    if (!PyByteArray_Check($input))
        SWIG_exception_fail(SWIG_TypeError, "expected a bytearray");
    $1 = ($1_ltype)PyByteArray_AS_STRING($input);
    $2 = (uint64_t)PyByteArray_GET_SIZE($input) / sizeof *$1;
}
%typemap(freearg) PARAMETERS "";
%enddef

%into_bytearray((char *buffer, uint64_t capacity))
%into_bytearray((int64_t *counts, uint64_t length))
%into_bytearray((double *amounts, uint64_t length))

/* These return the text's length whether or not it fitted. */
%typemap(out) int32_t papikit_result_format, int32_t papikit_comparison_format,
              int32_t papikit_component_events, int32_t papikit_doctor {
    if ($1 != PAPIKIT_OK && $1 != PAPIKIT_EBUF) {
        raise_status($1);
        SWIG_fail;
    }
    $result = SWIG_Py_Void();
}
