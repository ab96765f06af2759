/* Parsing a process's files in /proc. proc(5) has their formats. */
#include "proc.h"

#include <stdlib.h>
#include <unistd.h>

pk_proc_path pk_path_in_proc(pid_t process, pid_t thread, const char *name) {
    char owner[16] = "self";
    pk_proc_path path;
    if (process)
        snprintf(owner, sizeof owner, "%d", process);
    if (thread)
        snprintf(path.text, sizeof path.text, "/proc/%s/task/%d/%s", owner, thread, name);
    else
        snprintf(path.text, sizeof path.text, "/proc/%s/%s", owner, name);
    return path;
}

bool pk_read_proc_file(pid_t process, pid_t thread, const char *name, char *buffer,
                       size_t capacity) {
    return pk_read_small_file(pk_path_in_proc(process, thread, name).text, buffer, capacity);
}

bool pk_read_proc_stat(pid_t process, pid_t thread, pk_proc_stat *stat) {
    /* The fields' numbers. The children's figure follows each of the process's own. */
    enum { PARENT = 4, MINOR = 10, MAJOR = 12, USER = 14, SYSTEM = 15, THREADS = 20 };
    enum { FLAGS = 9, STARTED = 22, EXIT_STATUS = 52 };
    enum { FORKNOEXEC_FLAG = 0x40 };
    char text[1200];
    if (!pk_read_proc_file(process, thread, "stat", text, sizeof text))
        return false;
    char *at = strrchr(text, ')'); /* The task's name may hold spaces and parentheses. */
    if (!at || strlen(at) < 3)
        return false;
    char state = at[2];
    at += 3;
    int64_t field[EXIT_STATUS + 1] = {0}, tick = 1000000000 / sysconf(_SC_CLK_TCK);
    for (int i = PARENT; i <= EXIT_STATUS; i++)
        field[i] = (int64_t)strtoull(at, &at, 10);
    *stat = (pk_proc_stat){
        .state = state,
        .is_fork = field[FLAGS] & FORKNOEXEC_FLAG,
        .parent = (pid_t)field[PARENT],
        .threads = field[THREADS],
        .started = field[STARTED],
        .own = {field[USER] * tick, field[SYSTEM] * tick, field[MINOR], field[MAJOR]},
        .reaped = {field[USER + 2] * tick, field[SYSTEM + 2] * tick, field[MINOR + 1],
                   field[MAJOR + 1]},
        .exit_status = (int)field[EXIT_STATUS]};
    return true;
}

pid_t pk_parent_of(pid_t process) {
    pk_proc_stat stat;
    return pk_read_proc_stat(process, 0, &stat) ? stat.parent : 0;
}

pk_machine_time pk_read_machine_time(void) {
    enum { IDLE = 3, WAITING = 4, STOLEN = 7 }; /* of the numbers after "cpu" */
    char text[256];
    pk_machine_time time = {0};
    if (!pk_read_small_file("/proc/stat", text, sizeof text))
        return time;
    char *at = text + strcspn(text, " ");
    for (int64_t i = 0, tick = 1000000000 / sysconf(_SC_CLK_TCK); i <= STOLEN; i++) {
        int64_t spent_ns = strtoll(at, &at, 10) * tick;
        time.busy_ns += i == IDLE || i == WAITING ? 0 : spent_ns;
        time.stolen_ns += i == STOLEN ? spent_ns : 0;
    }
    return time;
}

/* Line by line, since `Groups` and `Cpus_allowed` have no bound on their length. */
bool pk_read_proc_status(pid_t process, pid_t thread, pk_proc_status *status) {
    const struct {
        const char *label;
        uint64_t *value;
        int base;
    } fields[] = {{"VmPeak:", &status->vm_peak, 10},
                  {"VmHWM:", &status->vm_hwm, 10},
                  {"VmExe:", &status->vm_exe, 10},
                  {"VmLib:", &status->vm_lib, 10},
                  {"VmData:", &status->vm_data, 10},
                  {"VmStk:", &status->vm_stack, 10},
                  {"VmLck:", &status->vm_locked, 10},
                  {"RssFile:", &status->rss_file, 10},
                  {"RssShmem:", &status->rss_shmem, 10},
                  {"voluntary_ctxt_switches:", &status->voluntary_switches, 10},
                  {"nonvoluntary_ctxt_switches:", &status->involuntary_switches, 10},
                  {"SigIgn:", &status->ignored_signals, 16}};
    *status = (pk_proc_status){0};
    FILE *file = fopen(pk_path_in_proc(process, thread, "status").text, "re");
    if (!file)
        return false;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        for (size_t i = 0; i < PK_COUNT(fields); i++) {
            size_t length = strlen(fields[i].label);
            if (strncmp(line, fields[i].label, length) == 0)
                *fields[i].value = strtoull(line + length, NULL, fields[i].base);
        }
    }
    bool is_whole = !ferror(file);
    free(line);
    fclose(file);
    return is_whole;
}

bool pk_ignores_signal(pid_t process, int signal) {
    pk_proc_status status;
    return pk_read_proc_status(process, 0, &status) && status.ignored_signals >> (signal - 1) & 1;
}

pk_proc_maps pk_open_maps(pid_t process) {
    /* /proc/self/maps is empty once the first thread has exited. */
    pk_proc_path path =
        process ? pk_path_in_proc(process, 0, "maps") : (pk_proc_path){"/proc/thread-self/maps"};
    return (pk_proc_maps){.file = fopen(path.text, "re")};
}

/* A line is "START-END ACCESS OFFSET MAJOR:MINOR INODE   PATH". */
bool pk_next_mapping(pk_proc_maps *maps, pk_proc_mapping *mapping) {
    if (!maps->file || getline(&maps->line, &maps->capacity, maps->file) <= 0)
        return false;
    char *at = maps->line;
    at[strcspn(at, "\n")] = '\0';
    mapping->start = strtoull(at, &at, 16);
    mapping->end = strtoull(at + (*at == '-'), &at, 16);
    if (strnlen(at, sizeof mapping->access) < sizeof mapping->access)
        return false;
    snprintf(mapping->access, sizeof mapping->access, "%.4s", at + 1);
    mapping->offset = strtoull(at + sizeof mapping->access, &at, 16);
    mapping->major = (uint32_t)strtoul(at, &at, 16);
    mapping->minor = (uint32_t)strtoul(at + (*at == ':'), &at, 16);
    mapping->inode = strtoull(at, &at, 10);
    mapping->path = at + strspn(at, " ");
    return true;
}

void pk_close_maps(pk_proc_maps *maps) {
    free(maps->line);
    if (maps->file)
        fclose(maps->file);
}
