/* Stands in for mpiP, which no distribution packages: it shows that it was loaded, and with what.
 */
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void announce(void) {
    printf("mpiP options: %s\n", getenv("MPIP") ? getenv("MPIP") : "none");
}
