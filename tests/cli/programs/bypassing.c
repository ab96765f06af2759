/* A test program: `bypassing SCENE` does one thing that may hide allocations from a preloaded
 * malloc. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
    const char *scene = argv[argc - 1];
    if (strstr(scene, "plugin"))
        return !dlopen("libworkload.so", RTLD_NOW | (strstr(scene, "deep") ? RTLD_DEEPBIND : 0));
    if (strstr(scene, "bare"))
        unsetenv("LD_PRELOAD");
    if (strstr(scene, "shell"))
        return system("exit 0");
    if (strstr(scene, "pipe"))
        return pclose(popen("exit 0", "r"));
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (strstr(scene, "stack") ? MAP_STACK : 0);
    return mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED;
}
