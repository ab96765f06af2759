#include <inttypes.h>
#include <papikit.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
    papikit_set set;
    int64_t counts[2];
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    if (papikit_set_open("TASK_CLOCK,PAGE_FAULTS", NULL, &set) != PAPIKIT_OK) {
        fprintf(stderr, "%s\n", papikit_error_message());
        return 1;
    }
    volatile char *memory = malloc(200 * page);

    int32_t status = papikit_set_start(set);
    for (size_t i = 1; memory && i <= 100; i++)
        memory[i * page] = 1;
    if (status != PAPIKIT_OK || papikit_set_stop(set, counts, 2) != PAPIKIT_OK) {
        fprintf(stderr, "%s\n", papikit_error_message());
        status = 1;
    } else {
        printf("%" PRId64 " ns, %" PRId64 " page faults\n", counts[0], counts[1]);
    }
    papikit_set_destroy(set);
    free((void *)memory);
    return status;
}
