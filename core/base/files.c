/* Opening and reading files. */
#include "base.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int pk_open_regular_file(const char *path, struct stat *about) {
    if (stat(path, about) != 0 || !S_ISREG(about->st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool pk_read_small_file(const char *path, char *buffer, size_t capacity) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, buffer, capacity - 1);
    close(file);
    buffer[length > 0 ? length : 0] = '\0';
    return length > 0;
}
