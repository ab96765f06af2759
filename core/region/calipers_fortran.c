/* The calipers as Fortran calls them with no interface: by reference, with a hidden length. */
#include "../include/papiex.h"
#include "tree.h"

#include <string.h>

/* Compilers pass the length as an int or a size_t. The low half of its register suits both. */
void papiex_start_(const int *point, const char *label, int length) {
    /* papiex itself read up to a NUL, so its users' labels may end in one. */
    size_t used = length > 0 ? strnlen(label, (size_t)length) : 0;
    if (used > PK_MAX_REGION_NAME)
        used = PK_MAX_REGION_NAME;
    while (used && label[used - 1] == ' ')
        used--;
    char text[PK_MAX_REGION_NAME + 1];
    if (used)
        memcpy(text, label, used);
    text[used] = '\0';
    papiex_start(*point, text);
}

void papiex_stop_(const int *point) {
    papiex_stop(*point);
}

void papiex_accum_(const int *point) {
    papiex_accum(*point);
}

void papiex_start__(const int *point, const char *label, int length) {
    papiex_start_(point, label, length);
}

void papiex_stop__(const int *point) {
    papiex_stop(*point);
}

void papiex_accum__(const int *point) {
    papiex_accum(*point);
}
