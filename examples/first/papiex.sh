#!/bin/sh
# The cycles and instructions of a whole program. Where the hardware counts, --simulate can go.
papiex --simulate -n -e PAPI_TOT_CYC -e PAPI_TOT_INS sort -o /dev/null /etc/passwd
