/* A journal's file: making it, growing it, and telling whether its writer still runs. */
#include "../../os/proc.h"
#include "journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

pk_process_identity pk_own_identity(void) {
    char text[64];
    pk_proc_stat account;
    pk_process_identity self = {.pid = getpid()};
    if (pk_read_proc_stat(0, 0, &account))
        self.started_ticks = (uint64_t)account.started;
    if (pk_read_small_file("/proc/sys/kernel/random/boot_id", text, sizeof text))
        self.boot = pk_hash(text, strlen(text));
    return self;
}

/* ---- Writing ---- */

/* A store to a page that has no block raises SIGBUS on a full disk, so the blocks come first. */
static int map_extent(pk_journal_file *self, int file, size_t offset, size_t size) {
    struct rlimit limit;
    bool raises_sigxfsz = getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur;
    if (raises_sigxfsz || offset + size > PK_LARGEST_JOURNAL ||
        self->extent_count == PK_MAX_EXTENTS)
        return EFBIG;
    int error;
    do
        error = posix_fallocate(file, (off_t)offset, (off_t)size);
    while (error == EINTR);
    if (error)
        return error;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    if (start == MAP_FAILED)
        return errno;
    self->extents[self->extent_count++] = (struct pk_extent){start, size};
    return 0;
}

static bool is_same_file(const pk_journal_file *self, const struct stat *about) {
    return about->st_dev == self->device && about->st_ino == self->inode;
}

/* A descriptor, or -1 with errno set. */
static int reopen_journal(const pk_journal_file *self) {
    int file = open(self->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    struct stat about;
    if (file < 0 || (fstat(file, &about) == 0 && is_same_file(self, &about)))
        return file;
    close(file);
    errno = ESTALE;
    return -1;
}

int pk_lock_byte(int file, pk_locked_byte byte) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(file, F_OFD_SETLK, &lock) == 0 ? 0 : errno;
}

/* An OFD lock lasts as long as its open file description, which a mapping keeps alive with no
 * descriptor. So the kernel drops it at death and at exec. MADV_DONTFORK keeps it from children. */
static void hold_writers_lock(const pk_journal_file *self) {
    int file = reopen_journal(self);
    if (file < 0)
        return;
    void *anchor = mmap(NULL, 1, PROT_NONE, MAP_SHARED, file, 0);
    if (anchor != MAP_FAILED && madvise(anchor, 1, MADV_DONTFORK) == 0)
        pk_lock_byte(file, PK_BYTE_OF_WRITER);
    close(file);
}

/* Btrfs copies on write, so a full disk could raise SIGBUS even in blocks that were reserved. */
static void forbid_copy_on_write(int file) {
    int flags = 0;
    if (ioctl(file, FS_IOC_GETFLAGS, &flags) != 0)
        return;
    flags |= FS_NOCOW_FL;
    ioctl(file, FS_IOC_SETFLAGS, &flags);
}

int pk_journal_file_create(pk_journal_file *self, const char *path, size_t size) {
    char *hidden;
    if (asprintf(&hidden, "%.*s.papikit-%d-%" PRId64 ".tmp", (int)(pk_last_part(path) - path), path,
                 (int)getpid(), papikit_real_ns()) < 0)
        return ENOMEM;
    int file = open(hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) {
        int error = errno;
        free(hidden);
        return error;
    }
    struct stat about = {0};
    fstat(file, &about);
    *self = (pk_journal_file){.path = hidden, .device = about.st_dev, .inode = about.st_ino};
    forbid_copy_on_write(file);
    int error = map_extent(self, file, 0, size);
    if (!error)
        hold_writers_lock(self);
    else if (ftruncate(file, 0) != 0)
        error = errno;
    close(file);
    return error;
}

int pk_journal_file_grow(pk_journal_file *self, size_t offset, size_t size) {
    int file = reopen_journal(self);
    if (file < 0)
        return errno;
    int error = map_extent(self, file, offset, size);
    close(file);
    return error;
}

bool pk_journal_file_is_in_place(const pk_journal_file *self) {
    struct stat about;
    return self->path && lstat(self->path, &about) == 0 && is_same_file(self, &about);
}

void pk_journal_file_forget(pk_journal_file *self) {
    for (size_t i = 0; i < self->extent_count; i++)
        munmap(self->extents[i].start, self->extents[i].size);
    free(self->path);
    self->path = NULL;
    self->extent_count = 0;
}

int pk_open_journal_list(const char *folder, int flags) {
    int parent = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return -1;
    int list = openat(parent, PK_JOURNAL_LIST,
                      flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0666);
    close(parent);
    return list;
}

/* ---- Looking at another process's ---- */

bool pk_read_journal_header(int file, pk_journal_header *header) {
    return TEMP_FAILURE_RETRY(pread(file, header, sizeof *header, 0)) == sizeof *header &&
           memcmp(header->magic, PK_JOURNAL_MAGIC, sizeof header->magic) == 0;
}

static bool maps_inode(int64_t pid, ino_t inode) {
    pk_proc_maps maps = pid > 0 ? pk_open_maps((pid_t)pid) : (pk_proc_maps){0};
    bool found = false;
    for (pk_proc_mapping mapping; !found && pk_next_mapping(&maps, &mapping);)
        found = mapping.inode == inode && strcmp(mapping.access, "rw-s") == 0;
    pk_close_maps(&maps);
    return found;
}

bool pk_journal_is_live(int file, const pk_journal_header *header) {
    struct flock lock = {.l_type = F_RDLCK, .l_start = PK_BYTE_OF_WRITER, .l_len = 1};
    if (fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
        return true;
    /* On overlayfs a mapping holds the file underneath, so the lock went with the descriptor. */
    struct stat about;
    return fstat(file, &about) == 0 && maps_inode(header->writer.pid, about.st_ino);
}
