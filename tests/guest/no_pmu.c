/* A virtual machine with no PMU, whatever the host has. */
#include "guest.h"

int main(void) {
    papikit_set set;
    FAILS(papikit_set_open("TOT_INS", NULL, &set), ENOCNTR, "exposes no hardware counters");
    FAULTS(count_touching(open_set("PAGE_FAULTS"), 1000), 1000);
    return 0;
}
