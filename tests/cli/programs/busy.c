/* Records regions on lasting and passing threads until it is killed. It counts each finished call
 * of "request" in the first 8 bytes of the file that it is given. */
#include "region_checks.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

static _Atomic int64_t *finished;

/* New names keep coming, so that the thread's image grows and is replaced. */
static void serve(int request) {
    char name[32];
    snprintf(name, sizeof name, "step %d", request / 4 % 200);
    papikit_region_begin("request");
    pass(name, 0);
    papikit_region_end("request");
    ++*finished;
}

static void *serve_a_few(void *unused) {
    for (int request = 0; request < 6; request++)
        serve(request);
    return unused;
}

static void *serve_for_ever(void *unused) {
    for (int request = 0; request < INT32_MAX; request++)
        serve(request);
    return unused;
}

int main(int argc, char **argv) {
    EQUAL(argc, 2);
    finished =
        mmap(NULL, sizeof *finished, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
    CHECK(finished != MAP_FAILED);
    spawn(serve_for_ever, NULL);
    for (;;)
        join(spawn(serve_a_few, NULL));
}
