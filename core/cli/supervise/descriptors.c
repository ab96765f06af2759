/* The descriptors that we were started with are the program's. Whoever reads or writes their other
 * ends must see them close when the program closes them, so we let go once it has its copies. */
#include "../../base/environment.h"
#include "supervise.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    int *numbers;
    size_t count;
    struct rlimit limit;
} inherited;

/* Keeps our own descriptors out of a standard stream's place. Writing to it fails. */
static int open_placeholder(void) {
    int placeholder = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (placeholder < 0)
        die("cannot open /dev/null: %s", strerror(errno));
    return placeholder;
}

void note_inherited_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    long number;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!parse_number(entry->d_name, 0, INT32_MAX, &number) || number == dirfd(folder))
            continue;
        inherited.numbers =
            allocated(reallocarray(inherited.numbers, inherited.count + 1, sizeof(int)));
        inherited.numbers[inherited.count++] = (int)number;
    }
    if (folder)
        closedir(folder);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open_placeholder();
    getrlimit(RLIMIT_NOFILE, &inherited.limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited.limit.rlim_max, inherited.limit.rlim_max});
}

void restore_descriptor_limit(void) {
    setrlimit(RLIMIT_NOFILE, &inherited.limit);
}

static bool leads_to(const char *path, const struct stat *file) {
    if (!path)
        return false;
    struct stat about;
    int stream = strcmp(path, "-") == 0 ? STDOUT_FILENO : pk_stream_named(path);
    return (stream < 0 ? stat(path, &about) : fstat(stream, &about)) == 0 &&
           about.st_dev == file->st_dev && about.st_ino == file->st_ino;
}

static bool is_needed_for_report(int number, const run_options *options) {
    struct stat file;
    if (fstat(number, &file) != 0)
        return false;
    bool may_be_awaited = S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode);
    /* Even under -w, a file that cannot be written needs a message. */
    bool may_print = !options->silent || options->debug || options->simulate || options->files ||
                     options->json || options->csv;
    if (number == STDERR_FILENO && (may_print || !may_be_awaited))
        return true;
    return leads_to(options->json, &file) || leads_to(options->csv, &file) ||
           leads_to(options->output, &file);
}

static void release_descriptor(int number) {
    if (number > STDERR_FILENO) {
        close(number);
        return;
    }
    int placeholder = open_placeholder();
    dup3(placeholder, number, O_CLOEXEC);
    close(placeholder);
}

void release_inherited_descriptors(const run_options *options) {
    for (size_t i = 0; i < inherited.count; i++)
        if (!is_needed_for_report(inherited.numbers[i], options))
            release_descriptor(inherited.numbers[i]);
    inherited.count = 0;
}

void close_inherited_descriptors(void) {
    for (size_t i = 0; i < inherited.count; i++)
        close(inherited.numbers[i]);
}
