#include "check.h"

static struct {
    const char *name;
    void (*body)(void);
} tests[256];
static size_t test_count;

void register_test(const char *name, void (*body)(void)) {
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && i < test_count; i++) {
        if (strcmp(tests[i].name, argv[1]) == 0) {
            touch_pages(1);
            tests[i].body();
            return 0;
        }
    }
    fputs("no such test\n", stderr);
    return 2;
}
