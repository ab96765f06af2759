/* papikit._native: the core's header as Python functions, and the classes whose speed matters.
 * bindings/python/papikit/_native.pyi declares the same things for type checkers. */
%module(package="papikit") native

%{
#include "glue.h"
%}

%init %{
    watch_forks();
    record_runtime();
    share_output_owner();
%}

%include <stdint.i>
%include "typemaps.swg"
%include "structs.swg"
%include "core.swg"
%include "classes.swg"
