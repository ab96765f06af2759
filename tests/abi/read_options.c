/* Prints what the core makes of options of the given size whose other bytes are all 0x11: the
 * status, then its own copy in hexadecimal. No public call shows a field that nothing uses yet. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/error.c"
#include "base/structs.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include <stdlib.h>

int main(int argc, char **argv) {
    papikit_options theirs, ours;
    memset(&theirs, 0x11, sizeof theirs);
    memset(&ours, 0xff, sizeof ours);
    theirs.size = argc == 2 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0;
    printf("%s ", papikit_status_name(pk_struct_in(&ours, sizeof ours, &theirs)));
    for (size_t i = sizeof ours.size; i < sizeof ours; i++)
        printf("%02x", ((const unsigned char *)&ours)[i]);
    return 0;
}
