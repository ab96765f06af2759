/* Has a region and a baseline. Prints what FP_OPS is made of, and its environment. */
#include <papikit.h>
#include <stdio.h>
#include <unistd.h>

static void nothing(void *unused) {
    (void)unused;
}

int main(void) {
    papikit_event_info info = {.size = sizeof info};
    papikit_region_begin("work");
    papikit_region_end("work");
    papikit_check("nothing", nothing, NULL, "PAGE_FAULTS", NULL);
    papikit_event_describe("FP_OPS", NULL, &info);
    printf("definition=%s\n", info.definition);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    return 0;
}
