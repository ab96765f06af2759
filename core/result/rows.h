/* A result as flat rows, for CSV and for the bindings' tables. */
#ifndef PK_ROWS_H
#define PK_ROWS_H

#include "result.h"

typedef struct pk_row {
    const pk_node *member; /* the rank or thread that the row is in; NULL for the result's own */
    const pk_node *node;
    const char *path; /* of its region below the member or the result; else "" */
    pk_value value;
} pk_row;

/* False after the last row. The path is valid until the next call. */
PK_INTERNAL bool pk_next_row(papikit_rows *rows, pk_row *row);

#endif
