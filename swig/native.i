/* papikit._native: the core's header as Python functions, and the classes whose speed matters.
 * bindings/python/papikit/_native.pyi declares the same things for type checkers. */
%module(package="papikit") native

/* The module needs no GIL. From 4.4 SWIG has its own way to say so, and before that it has none. */
%begin %{
#define SWIGPYTHON_NOGIL
%}

/* Older SWIGs unwrap an argument that is a weakref.proxy with this macro, which Python 3.15 removed.
 * papikit passes them no proxies. */
%begin %{
#include <patchlevel.h>
#if PY_VERSION_HEX >= 0x030F0000
#define PyWeakref_GET_OBJECT(proxy) NULL
#endif
%}

%{
#include "allocations.h"
%}

%init %{
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(m, Py_MOD_GIL_NOT_USED);
#endif
    watch_forks();
    record_runtime();
    register_allocations();
    share_output_owner();
%}

%include <stdint.i>
%include "typemaps.swg"
%include "structs.swg"
%include "core.swg"
%include "classes.swg"
