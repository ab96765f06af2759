/* Reading the small files and folders in which the kernel describes its events. */
#include "pmu.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

bool pk_visit_folder(const char *folder, pk_entry_visitor visit, void *context) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return true;
}

typedef struct name_search {
    pk_span wanted;
    pk_file_name *found;
} name_search;

static void compare_entry(void *context, const char *name) {
    const name_search *search = context;
    bool is_better =
        !*search->found->text || strncmp(name, search->wanted.start, search->wanted.length) == 0;
    if (pk_span_is(search->wanted, name) && is_better)
        snprintf(search->found->text, sizeof search->found->text, "%s", name);
}

bool pk_find_in_folder(const char *folder, pk_span name, pk_file_name *found) {
    *found->text = '\0';
    pk_visit_folder(folder, compare_entry, &(name_search){name, found});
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
