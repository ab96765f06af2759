/* Status names, and the thread's error message. */
#include "base.h"

#include <stdio.h>
#include <string.h>

static const struct status_row {
    int32_t status;
    const char *name, *description;
} status_rows[] = {
#include "status_rows.inc"
};

static const struct status_row *status_row(int32_t status) {
    static const struct status_row unknown = {0, "UNKNOWN", "A status that this release lacks"};
    for (size_t i = 0; i < PK_COUNT(status_rows); i++)
        if (status_rows[i].status == status)
            return &status_rows[i];
    return &unknown;
}

const char *papikit_status_name(int32_t status) {
    return status_row(status)->name;
}

const char *papikit_status_description(int32_t status) {
    return status_row(status)->description;
}

static _Thread_local char error_message[1536];

const char *papikit_error_message(void) {
    return error_message;
}

void pk_set_message(const char *format, ...) {
    char composed[sizeof error_message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(composed, sizeof composed, format, arguments);
    va_end(arguments);
    memcpy(error_message, composed, strlen(composed) + 1);
}
