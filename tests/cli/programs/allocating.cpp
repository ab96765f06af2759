// Known allocations. Each argument is a step.
#include <malloc.h>
#include <papikit.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

static void *volatile kept;

// 8 allocations, of 1,111,111 bytes in all.
static void use_each_function() {
    void *aligned = nullptr;
    kept = malloc(1);
    kept = realloc(kept, 10);
    kept = calloc(4, 25);
    kept = memalign(64, 1000);
    kept = aligned_alloc(16, 10000);
    kept = posix_memalign(&aligned, 64, 100000) ? nullptr : aligned;
    kept = new char[999996];
    kept = new int;
    volatile size_t too_much = SIZE_MAX / 2;
    kept = malloc(too_much);
    kept = calloc(too_much + 2, 2); // The product wraps around to 2.
}

extern "C" __attribute__((noinline)) void many_small() {
    for (int i = 0; i < 3; i++)
        free(kept = malloc(100));
}

extern "C" __attribute__((noinline)) void one_large() {
    free(kept = malloc(900));
}

static void fill_containers() {
    std::map<int, std::string> names;
    std::vector<double> numbers;
    for (int i = 0; i < 2000; i++) {
        names[i] = std::string(20 + i % 50, 'x');
        numbers.push_back(i);
    }
}

static void take(const std::string_view step) {
    if (step == "each") {
        use_each_function();
    } else if (step == "containers") {
        fill_containers();
    } else if (step == "thread") {
        std::thread(use_each_function).join();
    } else if (step == "child") {
        if (fork() == 0) {
            use_each_function();
            raise(SIGKILL);
        }
        wait(nullptr);
    } else if (step == "split") {
        for (int i = 0; i < 100000; i++) {
            many_small();
            one_large();
        }
#ifndef WITHOUT_REGIONS
    } else if (step == "regions") {
        papikit_region_begin("outer");
        for (const char *name : {"empty", "full", "full"}) {
            papikit_region_begin(name);
            if (strcmp(name, "full") == 0)
                use_each_function();
            papikit_region_end(name);
        }
        papikit_region_end("outer");
#endif
    }
}

int main(int count, char **words) {
    for (int i = 1; i < count; i++)
        take(words[i]);
}
