/* Uses libpapi's high-level calls alone. Its argument is the number of threads. With "workers" it
 * first forks two that do its work too, and with "idlers" it ends by forking two that only exit. */
#include <papi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void touch_pages(size_t count) {
    size_t page = (size_t)getpagesize();
    char *pages =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * page] = 1;
    munmap(pages, count * page);
}

static void *solve(void *unused) {
    static const char odd_name[] = "a \"b\" \\n";
    PAPI_hl_region_begin("solve");
    touch_pages(1000);
    for (int i = 0; i < 12; i++) {
        PAPI_hl_region_begin(odd_name);
        touch_pages(1000);
        PAPI_hl_read(odd_name);
        PAPI_hl_region_end(odd_name);
    }
    PAPI_hl_region_end("solve");
    PAPI_hl_region_begin("divide");
    volatile double quotient = 1;
    for (int i = 0; i < 5000; i++)
        quotient = quotient / (quotient + 1);
    PAPI_hl_region_end("divide");
    return unused;
}

/* libpapi lists this thread last, and then writes a comma too many. */
static void *only_register(void *unused) {
    PAPI_register_thread();
    return unused;
}

static void fork_two(int work) {
    for (int i = 0; i < 2; i++) {
        if (fork())
            continue;
        if (work)
            solve(NULL);
        exit(0);
    }
    while (wait(NULL) > 0)
        continue;
}

int main(int count, char **words) {
    if (count > 1 && strcmp(words[1], "workers") == 0)
        fork_two(1);
    solve(NULL);
    if (count > 1 && strcmp(words[1], "idlers") == 0)
        fork_two(0);
    for (long left = count > 1 ? strtol(words[1], NULL, 10) : 1; left > 0; left--) {
        pthread_t thread;
        pthread_create(&thread, NULL, left > 1 ? solve : only_register, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
