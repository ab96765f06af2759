/* Nine names for the instructions, on seven counters, over time. Prints the result as JSON. */
#include "guest.h"

int main(int count, char **words) {
    (void)words;
    if (count > 1) {
        run_loop(100000000);
        return 0;
    }
    EQUAL(
        system("papikit stat -w -m -e r8,r08,r008,r0008,r00008,r000008,r0000008,r00000008,TOT_INS "
               "--interval 3ms --json - /bin/program loop"),
        0);
    return 0;
}
