/* An event's unit and scale, and whose work it counts, where it is not a plain count. */
#ifndef PK_NATURE_H
#define PK_NATURE_H

#include "base.h"

#include <math.h>
#include <string.h>

enum { PK_MAX_UNIT = 24 };

typedef struct pk_nature {
    const char *unit;   /* or NULL */
    double scale;       /* of one step of a reading, if amounts have fractions; else 0 */
    bool is_level;      /* a present amount, whose readings are not subtracted */
    bool holds_double;  /* a level whose reading is the bits of a double */
    bool whole_process; /* it counts the process's work, whatever the scope */
    bool whole_machine; /* likewise the machine's */
} pk_nature;

static inline bool pk_has_fractions(const pk_nature *nature) {
    return nature->scale != 0 || nature->holds_double;
}

/* 1e-9 has no exact double but 1e9 has, so dividing gives the decimal that was meant. */
static inline double pk_scaled(double steps, double scale) {
    if (scale == 0)
        return steps;
    double divisor = round(1 / scale);
    return 1 / divisor == scale ? steps / divisor : steps * scale;
}

/* PAPIKIT_NOT_COUNTED for NaN, and past 64 bits. */
static inline int64_t pk_nearest_count(double amount) {
    return fabs(amount) < 0x1p63 ? llround(amount) : PAPIKIT_NOT_COUNTED;
}

static inline double pk_double_from(int64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static inline int64_t pk_bits_of(double number) {
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

#endif
