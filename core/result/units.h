/* Values that have a unit, or fractions.
 *
 * Such a value's numbers are whole steps of its `scale`, so that adding, sorting and testing stay
 * those of counts. They become amounts only where they are shown or handed out. */
#ifndef PK_UNITS_H
#define PK_UNITS_H

#include "result.h"

#define PK_COUNTED_TWICE                                                                           \
    "it counts the whole process or machine, so this sum has some of it twice if its parts "       \
    "overlapped in time"

/* NaN for PK_ABSENT. */
PK_INTERNAL double pk_amount_of(const pk_value *value, int64_t steps);

/* NaN if the node lacks the event, or did not count it. */
PK_INTERNAL double pk_amount_in(const pk_node *node, const char *event);

/* For a field of an integer type: the amount, rounded. */
PK_INTERNAL int64_t pk_whole_amount(const pk_value *value, int64_t steps);

/* The finest scale in which amounts up to this size keep all of a double's precision. */
PK_INTERNAL double pk_scale_for(double largest);

/* Turns the bits of doubles into steps, in place, and returns their scale. */
PK_INTERNAL double pk_steps_from_doubles(int64_t *numbers, size_t count);

/* Gives values one scale, in which they can be added up. A NULL among them is passed over. */
PK_INTERNAL void pk_align_scales(pk_arena *scratch, pk_value *const *values, size_t count);

PK_INTERNAL bool pk_same_unit(const pk_value *a, const pk_value *b);

/* 0 unless the value is energy. */
PK_INTERNAL double pk_joules_a_unit(const pk_value *value);

/* A machine's energy counters advance only about once a millisecond. */
PK_INTERNAL void pk_doubt_brief_energy(pk_value *value, int64_t elapsed_ns);

/* What programs see of a value. */
PK_INTERNAL papikit_value pk_public_value(const pk_value *value);

#endif
