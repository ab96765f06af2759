/* Status names, the thread's error message, and the checks on sized structs. */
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

/* Every struct's first field is its size. The wide ones are little-endian, so this reads both. */
static int32_t struct_size(const void *theirs, size_t our_size, uint32_t *size) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "papikit is for x86-64 and arm64");
    memcpy(size, theirs, sizeof *size);
    if (*size < our_size || *size > 4096)
        return pk_fail(PAPIKIT_EINVAL, "a struct's size field is %u: set it to its sizeof, %zu",
                       *size, our_size);
    return PAPIKIT_OK;
}

int32_t pk_struct_in(void *ours, size_t our_size, const void *theirs) {
    memset(ours, 0, our_size);
    if (!theirs)
        return PAPIKIT_OK;
    uint32_t size;
    int32_t status = struct_size(theirs, our_size, &size);
    if (status)
        return status;
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return pk_fail(PAPIKIT_ENOSUPP, "an option needs a later papikit than %s",
                           PAPIKIT_VERSION);
    memcpy(ours, theirs, our_size);
    return PAPIKIT_OK;
}

int32_t pk_struct_out(void *theirs, const void *ours, size_t our_size) {
    if (!theirs)
        return pk_fail(PAPIKIT_EINVAL, "the struct to fill is a null pointer");
    uint32_t size;
    int32_t status = struct_size(theirs, our_size, &size);
    if (status)
        return status;
    memcpy((char *)theirs + sizeof size, (const char *)ours + sizeof size, our_size - sizeof size);
    memset((char *)theirs + our_size, 0, size - our_size);
    return PAPIKIT_OK;
}
