/* Names for code that is generated at run time: from the caller's symbolizer, or from the file
 * /tmp/perf-PID.map that JIT compilers write for perf, with lines of START SIZE NAME. */
#include "native.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void ask_symbolizer(pk_native_profile *self, pk_callee *callee) {
    const char *name = NULL, *module = NULL;
    if (!self->symbolizer(self->context, callee->address, &name, &module))
        return;
    callee->name = pk_intern(&self->arena, name ? name : "?");
    callee->module = pk_intern(&self->arena, pk_or_empty(module));
}

typedef struct map_path {
    char text[48];
} map_path;

static map_path map_path_of(pid_t process, const char *suffix) {
    map_path path;
    snprintf(path.text, sizeof path.text, "/tmp/perf-%d.map%s", process, suffix);
    return path;
}

/* Anyone can write to /tmp, so the file must be ours or root's, unless we are root. */
static FILE *open_map_file(pid_t process, int64_t since_ns) {
    int descriptor =
        open(map_path_of(process, "").text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (descriptor < 0)
        return NULL;
    /* File times lag behind the clock, so this allows them a second. */
    struct stat about;
    bool is_fit = fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode) &&
                  (!about.st_uid || !geteuid() || about.st_uid == geteuid()) &&
                  about.st_mtime + 1 >= since_ns / 1000000000;
    FILE *file = is_fit ? fdopen(descriptor, "r") : NULL;
    if (!file)
        close(descriptor);
    return file;
}

/* The Python binding removes the file as soon as Python has opened it, so that none is left. */
static FILE *open_own_removed_map(void) {
    map_path wanted = map_path_of(getpid(), " (deleted)");
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return NULL;
    int found = -1;
    for (const struct dirent *entry; found < 0 && (entry = readdir(descriptors));) {
        map_path target = {0};
        if (readlinkat(dirfd(descriptors), entry->d_name, target.text, sizeof target - 1) > 0 &&
            strcmp(target.text, wanted.text) == 0)
            found = openat(dirfd(descriptors), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    closedir(descriptors);
    FILE *file = found < 0 ? NULL : fdopen(found, "r");
    if (!file && found >= 0)
        close(found);
    return file;
}

void pk_remove_python_map(pid_t process, int64_t since_ns) {
    FILE *file = open_map_file(process, since_ns);
    if (!file)
        return;
    bool is_pythons = true;
    char *line = NULL;
    for (size_t capacity = 0; is_pythons && getline(&line, &capacity, file) > 0;)
        is_pythons = strstr(line, " " PK_PYTHON_ENTRY) != NULL;
    free(line);
    fclose(file);
    if (is_pythons)
        unlink(map_path_of(process, "").text);
}

static size_t first_callee_from(pk_callee *const *callees, size_t count, uint64_t address) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (callees[middle]->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The callees are one process's, by address. Where code was replaced, the last line holds. It
 * closes the file. */
static void read_map_file(pk_arena *arena, pk_callee **callees, size_t count, FILE *file) {
    if (!file)
        return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        unsigned long long start, size;
        int name_at = 0;
        line[strcspn(line, "\r\n")] = '\0';
        if (sscanf(line, "%llx %llx %n", &start, &size, &name_at) != 2 || !line[name_at])
            continue;
        for (size_t i = first_callee_from(callees, count, start);
             i < count && callees[i]->address - start < size; i++)
            if (!pk_name_python_function(arena, callees[i], line + name_at))
                callees[i]->name = pk_intern(arena, line + name_at);
    }
    free(line);
    fclose(file);
}

/* A forked child has its ancestors' code, which only their files list. `births` is how many of
 * those to search, from the last.
 * NOLINTNEXTLINE(misc-no-recursion): as deep as the forks with no exec. */
static void read_map_files(pk_native_profile *self, pk_callee **callees, size_t count,
                           pid_t process, size_t births, int64_t since_ns) {
    const pk_birth *all = self->births.items;
    while (births && all[births - 1].process != process)
        births--;
    if (births && all[births - 1].parent)
        read_map_files(self, callees, count, all[births - 1].parent, births - 1, since_ns);
    if (process == getpid())
        read_map_file(&self->arena, callees, count, open_own_removed_map());
    read_map_file(&self->arena, callees, count, open_map_file(process, since_ns));
}

static int compare_generated_callees(const void *left, const void *right) {
    const pk_callee *a = *(pk_callee *const *)left, *b = *(pk_callee *const *)right;
    return PK_ORDER(a->process, b->process) ?: PK_ORDER(a->address, b->address);
}

void pk_name_generated_code(pk_native_profile *self, int64_t since_ns) {
    pk_list unnamed = {0};
    PK_EACH (pk_callee, callee, self->callees) {
        if (callee->process && callee->process == self->symbolized)
            ask_symbolizer(self, callee);
        if (callee->process && !callee->routine && !callee->name) {
            callee->module = "[jit]";
            PK_PUSH(&self->arena, &unnamed, pk_callee *, callee);
        }
    }
    pk_list_sort(unnamed, sizeof(pk_callee *), compare_generated_callees);
    pk_callee **all = unnamed.items;
    for (size_t first = 0, past = 0; first < unnamed.count; first = past) {
        while (past < unnamed.count && all[past]->process == all[first]->process)
            past++;
        read_map_files(self, all + first, past - first, (pid_t)all[first]->process,
                       self->births.count, since_ns);
    }
}
