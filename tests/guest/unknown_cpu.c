/* A CPU that libpapi does not know, whose counters the kernel still grants. */
#include "guest.h"

int main(void) {
    papikit_set set;
    check_loops_are_exact(PAPIKIT_SOURCE_PERF);
    FAILS(papikit_set_open("FP_INS", NULL, &set), ENOSUPP, "libpapi does not know this CPU");
    FAILS(papikit_set_open(
              "TOT_INS,TOT_CYC,TOT_INS:k,TOT_CYC:k,TOT_INS:uk,TOT_CYC:uk,TOT_INS:u,TOT_CYC:u", NULL,
              &set),
          ECNFLCT, "TOT_CYC:u: too many events");
    EQUAL(system("papikit doctor --verify"), 0);
    return system("papikit doctor") != 0;
}
