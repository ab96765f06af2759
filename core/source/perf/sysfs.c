/* Reading the small files and folders in which the kernel describes its events. */
#include "pmu.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

pk_path pk_path_of(const char *folder, const char *name) {
    pk_path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= (int)sizeof path.text)
        *path.text = '\0';
    return path;
}

bool pk_read_below(const char *folder, const char *file, char *buffer, size_t capacity) {
    if (!pk_read_small_file(pk_path_of(folder, file).text, buffer, capacity))
        return false;
    pk_span content = pk_trim(buffer, strlen(buffer));
    buffer[content.start - buffer + (ptrdiff_t)content.length] = '\0';
    return true;
}

static int is_visible_entry(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

pk_folder pk_open_folder(const char *path) {
    pk_folder folder = {0};
    folder.count = scandir(path, &folder.entries, is_visible_entry, versionsort);
    return folder;
}

bool pk_next_name(pk_folder *self) {
    if (self->taken)
        free(self->entries[self->taken - 1]);
    self->name = self->taken < self->count ? self->entries[self->taken++]->d_name : NULL;
    if (!self->name)
        free(self->entries);
    return self->name;
}

bool pk_find_in_folder(const char *folder, pk_span name, pk_file_name *found) {
    *found->text = '\0';
    for (pk_folder each = pk_open_folder(folder); pk_next_name(&each);) {
        bool is_better = !*found->text || strncmp(each.name, name.start, name.length) == 0;
        if (pk_span_is(name, each.name) && is_better)
            snprintf(found->text, sizeof found->text, "%s", each.name);
    }
    return *found->text;
}

bool pk_next_range(const char **list, unsigned long *first, unsigned long *last) {
    char *end;
    *first = *last = strtoul(*list, &end, 10);
    if (end == *list)
        return false;
    if (*end == '-')
        *last = strtoul(end + 1, &end, 10);
    *list = end + (*end == ',');
    return true;
}

bool pk_read_cpus(const char *pmu, const char *file, cpu_set_t *cpus) {
    char text[1024];
    CPU_ZERO(cpus);
    if (!pk_read_below(pk_path_of(PK_PMU_FOLDER, pmu).text, file, text, sizeof text))
        return false;
    const char *list = text;
    for (unsigned long cpu, last; pk_next_range(&list, &cpu, &last);)
        for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    return CPU_COUNT(cpus) > 0;
}
