/* Opening the very file that a process mapped, and its separate debug file. */
#include "../base/real_time.h"
#include "symbols.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

/* Smaller files are copied as they are needed, since a mapped one that someone overwrites would
 * kill us with SIGBUS. */
enum { LARGEST_COPIED_FILE = 64 << 20 };

pk_symbols *pk_symbols_open(void) {
    return calloc(1, sizeof(pk_symbols));
}

static void close_module(pk_module *self) {
    /* If the program closed our descriptors, their numbers may now be its own files. libdw would
     * close that of the debug file, so its session is left allocated. */
    struct stat now;
    if (self->descriptor >= 0 &&
        (fstat(self->descriptor, &now) != 0 || now.st_ino != self->opened_as.st_ino ||
         now.st_dev != self->opened_as.st_dev))
        return;
    if (self->session)
        pk_libdw()->dwfl_end(self->session);
    if (self->elf && !self->handle)
        pk_libdw()->elf_end(self->elf);
    if (self->descriptor >= 0)
        close(self->descriptor);
}

void pk_symbols_close(pk_symbols *self, bool *failed) {
    if (!self)
        return;
    PK_EACH (pk_entry, entry, self->modules.entries)
        if (entry->value)
            close_module((pk_module *)entry->value);
    free(self->own.mappings);
    pk_arena_end(&self->arena, failed);
    free(self);
}

static int64_t nanoseconds_of(struct timespec time) {
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static const char *module_key(pk_arena *arena, const pk_file_identity *file) {
    pk_text key = {0};
    for (size_t i = 0; i < file->build_id_size; i++)
        pk_text_printf(&key, "%02x", file->build_id[i]);
    /* A file that is rewritten in place keeps its inode. */
    struct stat about;
    if (!file->build_id_size && file->inode)
        pk_text_printf(&key, "%llu %llu %lld", (unsigned long long)file->device,
                       (unsigned long long)file->inode,
                       stat(file->path, &about) == 0 ? (long long)nanoseconds_of(about.st_mtim)
                                                     : 0);
    pk_text_printf(&key, " %s", file->path);
    return pk_intern_text(arena, &key);
}

pk_module *pk_module_of(pk_symbols *self, const pk_file_identity *identity) {
    pk_entry *entry =
        pk_index_add(&self->arena, &self->modules, module_key(&self->arena, identity));
    if (!entry || self->arena.failed)
        return NULL;
    pk_module *module = (pk_module *)entry->value;
    if (module && module->was_opened)
        return module;
    if (!module) {
        size_t path_size = strlen(identity->path) + 1;
        module = pk_arena_take(&self->arena, sizeof *module + path_size);
        if (!module)
            return NULL;
        *module = (pk_module){
            .owner = self, .descriptor = -1, .unnamed = {.module = module, .linker_name = "?"}};
        memcpy(module + 1, identity->path, path_size);
        entry->value = module;
    }
    /* The latest process to map it is the likeliest to be alive when it is opened. */
    module->identity = *identity;
    module->identity.path = (const char *)(module + 1);
    return module;
}

/* ---- The mapped file ---- */

static bool has_build_id(Elf *elf, const void *wanted, long size) {
    const void *found;
    return pk_libdw()->dwelf_elf_gnu_build_id(elf, &found) == size &&
           memcmp(found, wanted, (size_t)size) == 0;
}

/* A time in the future is a file server's wrong clock. */
static bool is_since(struct timespec time, int64_t then_ns) {
    struct timespec now;
    pk_real_clock(CLOCK_REALTIME, &now);
    return then_ns && nanoseconds_of(time) > then_ns && nanoseconds_of(time) <= nanoseconds_of(now);
}

/* On these, stat() gives another device than the kernel reports for a mapping. */
static bool has_two_devices(int descriptor) {
    struct statfs about;
    return fstatfs(descriptor, &about) == 0 &&
           (about.f_type == OVERLAYFS_SUPER_MAGIC || (uint32_t)about.f_type == BTRFS_SUPER_MAGIC);
}

/* `is_own_view`: the path is as the process sees it. Otherwise the process may be in another mount
 * namespace, and the file an unrelated one. ext4 reuses an inode at once, so times matter too. */
static bool is_mapped_file(const pk_file_identity *mapped, int descriptor, Elf *elf,
                           const struct stat *about, bool is_own_view) {
    if (mapped->build_id_size)
        return has_build_id(elf, mapped->build_id, mapped->build_id_size);
    if (is_since(about->st_mtim, mapped->mapped_ns))
        return false;
    if (about->st_ino == mapped->inode && (!mapped->device || about->st_dev == mapped->device))
        return true;
    if (about->st_ino == mapped->inode)
        return is_own_view || has_two_devices(descriptor);
    /* overlayfs gives a file a second inode when it copies it up. */
    return is_own_view && has_two_devices(descriptor) &&
           !is_since(about->st_ctim, mapped->mapped_ns);
}

static bool try_module_path(pk_module *self, const char *path, bool is_own_view) {
    struct stat about;
    int descriptor = pk_open_regular_file(path, &about);
    if (descriptor < 0)
        return false;
    unsigned how = about.st_size > LARGEST_COPIED_FILE ? PK_ELF_C_READ_MMAP : PK_ELF_C_READ;
    Elf *elf = pk_libdw()->elf_begin(descriptor, how, NULL);
    if (!elf || !is_mapped_file(&self->identity, descriptor, elf, &about, is_own_view)) {
        pk_libdw()->elf_end(elf);
        close(descriptor);
        return false;
    }
    self->descriptor = descriptor;
    self->opened_as = about;
    self->elf = elf;
    return true;
}

/* While the process lives, /proc reaches a file that is in a container, or has been deleted. */
static bool open_mapped_file(pk_module *self) {
    const pk_file_identity *file = &self->identity;
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/root%s", file->process, file->path);
    if (!file->is_deleted && ((file->process && try_module_path(self, path, true)) ||
                              try_module_path(self, file->path, false)))
        return true;
    snprintf(path, sizeof path, "/proc/%d/exe", file->process);
    if (try_module_path(self, path, false))
        return true;
    snprintf(path, sizeof path, "/proc/%d/map_files/%llx-%llx", file->process,
             (unsigned long long)file->start, (unsigned long long)file->end);
    return try_module_path(self, path, false);
}

/* The vDSO is no file, but every 64-bit process has the same one, so ours is read. */
static void open_vdso(pk_module *self) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    char *copy = pk_arena_take(&self->owner->arena, size);
    if (copy)
        self->elf = pk_libdw()->elf_memory(memcpy(copy, image, size), size);
}

bool pk_module_is_intact(const pk_module *self) {
    struct stat now;
    return self->descriptor < 0 ||
           (fstat(self->descriptor, &now) == 0 && now.st_size == self->opened_as.st_size &&
            nanoseconds_of(now.st_mtim) == nanoseconds_of(self->opened_as.st_mtim));
}

/* ---- The debug file ---- */

static uint32_t checksum_of_file(int descriptor) {
    unsigned char block[1 << 14];
    unsigned long sum = 0;
    off_t at = 0;
    for (ssize_t length; (length = pread(descriptor, block, sizeof block, at)) > 0; at += length)
        sum = pk_libdw()->crc32(sum, block, (unsigned)length);
    return (uint32_t)sum;
}

static bool is_debug_file_of(const pk_module *self, int descriptor, uint32_t checksum) {
    const void *build_id;
    long size = pk_libdw()->dwelf_elf_gnu_build_id(self->elf, &build_id);
    if (size <= 0)
        return checksum_of_file(descriptor) == checksum;
    Elf *elf = pk_libdw()->elf_begin(descriptor, PK_ELF_C_READ, NULL);
    bool matches = elf && has_build_id(elf, build_id, size);
    pk_libdw()->elf_end(elf);
    return matches;
}

/* Looks where gdb does. libdw's standard search would go on to ask a debuginfod server, which many
 * distributions configure for every user. */
static int find_debug_file(Dwfl_Module *handle, void **module, const char *name, uint64_t base,
                           const char *main_file, const char *link, uint32_t checksum,
                           char **found) {
    pk_module *self = *module;
    int descriptor = pk_libdw()->dwfl_build_id_find_debuginfo(handle, module, name, base, main_file,
                                                              link, checksum, found);
    self->has_system_debug_file |= descriptor >= 0;
    const char *path = self->identity.path, *slash = strrchr(path, '/');
    if (descriptor >= 0 || !link || !slash)
        return descriptor;
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {"/usr/lib/debug", ""}};
    for (size_t i = 0; i < PK_COUNT(places); i++) {
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s%.*s%s/%s", places[i][0], (int)(slash - path),
                 path, places[i][1], link);
        struct stat about;
        descriptor = strcmp(candidate, path) != 0 ? pk_open_regular_file(candidate, &about) : -1;
        if (descriptor >= 0 && is_debug_file_of(self, descriptor, checksum))
            return descriptor;
        if (descriptor >= 0)
            close(descriptor);
    }
    return -1;
}

/* ---- Handing it to libdw ---- */

static int give_opened_elf(Dwfl_Module *handle, void **module, const char *name, uint64_t base,
                           char **path, Elf **elf) {
    (void)handle, (void)name, (void)base, (void)path;
    *elf = ((const pk_module *)*module)->elf;
    return -1; /* The descriptor stays ours. */
}

static void list_code_segments(pk_module *self) {
    size_t count = 0;
    pk_libdw()->elf_getphdrnum(self->elf, &count);
    for (size_t i = 0; i < count; i++) {
        Elf64_Phdr segment;
        if (pk_libdw()->gelf_getphdr(self->elf, (int)i, &segment) && segment.p_type == PT_LOAD &&
            segment.p_flags & PF_X)
            PK_PUSH(&self->owner->arena, &self->segments, Elf64_Phdr, segment);
    }
}

/* Each file has a session of its own, which serves every process that maps it. */
static void open_module(pk_module *self) {
    static const pk_dwfl_callbacks callbacks = {.find_elf = give_opened_elf,
                                                .find_debuginfo = find_debug_file};
    const pk_libdw_functions *dw = pk_libdw();
    self->was_opened = true;
    if (dw && strcmp(self->identity.path, "[vdso]") == 0)
        open_vdso(self);
    else if (dw && *self->identity.path != '[')
        self->is_lost = !open_mapped_file(self);
    Elf64_Ehdr header;
    if (!dw || !self->elf || !dw->gelf_getehdr(self->elf, &header))
        return;
    self->entry = header.e_entry;
    self->session = dw->dwfl_begin(&callbacks);
    self->handle = self->session ? dw->dwfl_report_module(self->session, "", 0, UINT64_MAX) : NULL;
    if (!self->handle) {
        self->owner->arena.failed = true;
        return;
    }
    void **module;
    dw->dwfl_module_info(self->handle, &module, NULL, NULL, NULL, NULL, NULL, NULL);
    *module = self;
    if (dw->dwfl_module_getelf(self->handle, &self->bias))
        list_code_segments(self);
}

bool pk_module_address(pk_module *self, uint64_t offset, uint64_t *address) {
    if (!self->was_opened)
        open_module(self);
    PK_EACH (const Elf64_Phdr, segment, self->segments) {
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}
