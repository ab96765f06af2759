/* Copies public structs to and from programs, which may be built against any release's header. */
#include "base.h"

#include <string.h>

/* Far more than any struct will need, so a larger size is a field that was never set. */
enum { MAX_STRUCT_SIZE = 4096 };

/* Every struct's first field is its size. Some have 64 bits, whose low half comes first. */
static int32_t read_struct_size(const void *theirs, size_t our_size, size_t alignment,
                                uint32_t *size) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "papikit is for x86-64 and arm64");
    memcpy(size, theirs, sizeof *size);
    /* `sizeof pointer` is a common slip, and an unaligned size would cut a field in half. */
    if (*size <= sizeof(void *) || *size > MAX_STRUCT_SIZE || *size % alignment)
        return pk_fail(PAPIKIT_EINVAL, "a struct's size field is %u: set it to its sizeof, %zu",
                       *size, our_size);
    return PAPIKIT_OK;
}

int32_t pk_struct_read(void *ours, size_t our_size, const void *theirs, size_t alignment) {
    uint32_t size = (uint32_t)our_size;
    memset(ours, 0, our_size);
    /* The copy is whole, and says so in case it is passed on. */
    memcpy(ours, &size, sizeof size);
    if (!theirs)
        return PAPIKIT_OK;
    int32_t status = read_struct_size(theirs, our_size, alignment, &size);
    if (status)
        return status;
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return pk_fail(PAPIKIT_ENOSUPP, "an option needs a later papikit than %s",
                           PAPIKIT_VERSION);
    size_t shared = size < our_size ? size : our_size;
    memcpy((char *)ours + sizeof size, (const char *)theirs + sizeof size, shared - sizeof size);
    return PAPIKIT_OK;
}

int32_t pk_struct_write(void *theirs, const void *ours, size_t our_size, size_t alignment) {
    if (!theirs)
        return pk_fail(PAPIKIT_EINVAL, "the struct to fill is a null pointer");
    uint32_t size;
    int32_t status = read_struct_size(theirs, our_size, alignment, &size);
    if (status)
        return status;
    size_t shared = size < our_size ? size : our_size;
    memcpy((char *)theirs + sizeof size, (const char *)ours + sizeof size, shared - sizeof size);
    memset((char *)theirs + shared, 0, size - shared);
    return PAPIKIT_OK;
}
