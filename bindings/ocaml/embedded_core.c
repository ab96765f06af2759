/* The core, compiled into the library so that it needs no libpapikit. */
#include "../../core/papikit.c" /* NOLINT(bugprone-suspicious-include) */
