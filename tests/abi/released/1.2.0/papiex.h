#ifndef PAPIEX_H
#define PAPIEX_H

#define PAPIEX_MAX_CALIPERS 256

#if defined(__cplusplus) || (defined(__STDC__) && !defined(_LANGUAGE_FORTRAN))
/* Calipers: numbered stretches of a program that `papiex` and `papikit stat` report separately.
 * Outside those commands the calls do nothing. Build with `papiex-config --cflags --libs`.
 *
 * C, C++ and preprocessed Fortran all include this header. Defining NO_PAPIEX empties its macros,
 * and a program that uses only those then needs no library. PAPIEX_START_ARG(point, label),
 * PAPIEX_STOP_ARG(point) and PAPIEX_ACCUM_ARG(point) make the three calls. PAPIEX_START(),
 * PAPIEX_STOP() and PAPIEX_ACCUM() do so for point 1, with no label.
 *
 * A makefile's -lpapiex works too: libpapiex.so and libpapiex.a are linker scripts that name
 * papikit's libraries. The static one also needs -lpapi -ljansson -lm. */

#include "papikit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts the calling thread's caliper `point`, from 1 to PAPIEX_MAX_CALIPERS. Calipers may nest and
 * overlap. `label` names it in the report, and may be NULL or empty. Each label of a point is
 * reported separately, where papiex kept only the first. */
PAPIKIT_API void papiex_start(int point, const char *label);

/* Stops the caliper and adds this pass to its counts. */
PAPIKIT_API void papiex_stop(int point);

/* Adds the pass so far to the caliper's counts, and leaves it running. */
PAPIKIT_API void papiex_accum(int point);

/* clang-format off */
PAPIKIT_BIND_AT_LOAD(void, papiex_start, (int p, const char *l), papiex_start_at_load(p, l))
PAPIKIT_BIND_AT_LOAD(void, papiex_stop, (int p), papiex_stop_at_load(p))
PAPIKIT_BIND_AT_LOAD(void, papiex_accum, (int p), papiex_accum_at_load(p))
/* clang-format on */

/* What Fortran's calls reach when they have no interface. A compiler appends one underscore, or two
 * in the style of f2c, and passes the label's length last. So the label is required, though it may
 * be blank, and -fno-underscoring does not work. Since 1.1. */
#ifndef __cplusplus
PAPIKIT_API void papiex_start_(const int *point, const char *label, int length);
PAPIKIT_API void papiex_start__(const int *point, const char *label, int length);
PAPIKIT_API void papiex_stop_(const int *point);
PAPIKIT_API void papiex_stop__(const int *point);
PAPIKIT_API void papiex_accum_(const int *point);
PAPIKIT_API void papiex_accum__(const int *point);
#endif

#ifdef __cplusplus
}
#endif

#ifdef NO_PAPIEX
/* sizeof evaluates nothing, and keeps a variable that is used only here from being "unused". */
#define PAPIEX_START_ARG(point, label) ((void)sizeof(point), (void)sizeof(label))
#define PAPIEX_STOP_ARG(point) ((void)sizeof(point))
#define PAPIEX_ACCUM_ARG(point) ((void)sizeof(point))
#else
#define PAPIEX_START_ARG(point, label) papiex_start(point, label)
#define PAPIEX_STOP_ARG(point) papiex_stop(point)
#define PAPIEX_ACCUM_ARG(point) papiex_accum(point)
#endif

/* What follows is Fortran's, and then the macros for point 1 with no label. Fortran must meet no
 * comment, which flang rejects in fixed form, and no spare blank, since fixed form cuts the
 * expanded line at column 72. */
/* clang-format off */
#elif defined(NO_PAPIEX)
#define PAPIEX_START_ARG(point,label) continue
#define PAPIEX_STOP_ARG(point) continue
#define PAPIEX_ACCUM_ARG(point) continue
#else
#define PAPIEX_START_ARG(point,label) call papiex_start(point,label)
#define PAPIEX_STOP_ARG(point) call papiex_stop(point)
#define PAPIEX_ACCUM_ARG(point) call papiex_accum(point)
#endif

#define PAPIEX_START() PAPIEX_START_ARG(1,"")
#define PAPIEX_STOP() PAPIEX_STOP_ARG(1)
#define PAPIEX_ACCUM() PAPIEX_ACCUM_ARG(1)

#endif
