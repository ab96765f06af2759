#include "check.h"

#include <link.h>

static struct {
    const char *name;
    void (*body)(void);
} tests[256];
static size_t test_count;

void register_test(const char *name, void (*body)(void)) {
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

/* Reads this program's code and constants, whose first use would otherwise add to a count. */
__attribute__((no_sanitize("address", "thread"))) static int
touch_own_image(struct dl_phdr_info *program, size_t size, void *unused) {
    (void)size, (void)unused;
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
            continue;
        for (size_t at = 0; at < segment->p_memsz; at += 1024) /* NOLINTNEXTLINE(performance-*) */
            (void)*(const volatile char *)(program->dlpi_addr + segment->p_vaddr + at);
    }
    return 1; /* The program comes first, and the libraries are left as they are. */
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && i < test_count; i++) {
        if (strcmp(tests[i].name, argv[1]) == 0) {
            dl_iterate_phdr(touch_own_image, NULL);
            touch_pages(1);
            tests[i].body();
            return 0;
        }
    }
    fputs("no such test\n", stderr);
    return 2;
}
