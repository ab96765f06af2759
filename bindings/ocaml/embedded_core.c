/* The core, compiled into the library so that it needs no libpapikit. See flags.sh. */
#ifndef PAPIKIT_PREBUILT_CORE
#include "../../core/papikit.c" /* NOLINT(bugprone-suspicious-include) */
#endif
