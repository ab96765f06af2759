/* Counters' descriptors.
 *
 * Ours are the run's table, opened again for writing only, so that a call that we do not answer
 * fails. Each has its position past the end, by its slot's number, and locks one byte there. The
 * kernel keeps both through dup, fork and exec, and drops the lock at the very last close. */
#include "pmu.h"

#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_mallocfree.h>

#define FIRST_POSITION ((Long)1 << 40)
#define KERNELS_FILE "anon_inode:[perf_event]"

/* By descriptor. The id tells whether the slot has been given to another counter. */
static struct entry {
    slot_number slot;
    uint64_t id;
} * entries;
static UWord entry_count;

bool may_be_counter(UWord descriptor) {
    return (UInt)descriptor < entry_count && entries[(UInt)descriptor].slot;
}

counter *counter_of(UWord descriptor) {
    if (!may_be_counter(descriptor))
        return NULL;
    counter *found = counter_at(entries[(UInt)descriptor].slot);
    return found->id == entries[(UInt)descriptor].id ? found : NULL;
}

Int descriptor_of(const counter *self) {
    for (UWord descriptor = 0; descriptor < entry_count; descriptor++)
        if (entries[descriptor].id == self->id)
            return (Int)descriptor;
    return -1;
}

void set_descriptor(UWord descriptor, const counter *self) {
    if (self && descriptor >= entry_count) {
        UWord count = 2 * descriptor + 1;
        entries = VG_(realloc)("papikit.descriptors", entries, count * sizeof *entries);
        VG_(memset)(entries + entry_count, 0, (count - entry_count) * sizeof *entries);
        entry_count = count;
    }
    if (descriptor < entry_count)
        entries[descriptor] = (struct entry){slot_of(self), self ? self->id : 0};
}

UWord descriptors_end(void) {
    return entry_count;
}

Word hand_to_program(Word descriptor) {
    if (descriptor < VG_(fd_soft_limit))
        return descriptor;
    VG_(close)((Int)descriptor);
    return -EMFILE;
}

static struct vki_flock lock_of(const counter *self) {
    return (struct vki_flock){WRITE_LOCK, .l_start = FIRST_POSITION + slot_of(self), .l_len = 1};
}

Word open_descriptor(const counter *self, bool closes_on_exec) {
    HChar path[32];
    VG_(snprintf)(path, sizeof path, OWN_DESCRIPTORS "%d", options.table_descriptor);
    Word opened = hand_to_program(result_of(VG_(open)(path, VKI_O_WRONLY, 0)));
    if (opened < 0)
        return opened;
    struct vki_flock lock = lock_of(self);
    if (VG_(fcntl)((Int)opened, VKI_F_OFD_SETLK, (Addr)&lock) != 0) {
        VG_(close)((Int)opened);
        return -ENOMEM;
    }
    VG_(lseek)((Int)opened, lock.l_start, VKI_SEEK_SET);
    VG_(fcntl)((Int)opened, VKI_F_SETFD, closes_on_exec ? VKI_FD_CLOEXEC : 0);
    return opened;
}

/* Nothing tells whether another process still has one of the kernel's, so its opener decides. */
bool is_closed(const counter *self) {
    if (self->is_kernels && self->opener == own_pid())
        return descriptor_of(self) < 0;
    if (self->is_kernels)
        return ASK_KERNEL(__NR_kill, (UWord)self->opener, 0) == -ESRCH;
    struct vki_flock lock = lock_of(self);
    VG_(fcntl)(options.table_descriptor, VKI_F_OFD_GETLK, (Addr)&lock);
    return lock.l_type == NO_LOCK;
}

static counter *identify_ours(Int descriptor) {
    struct vg_stat file, tables;
    if (VG_(fstat)(descriptor, &file) != 0 || VG_(fstat)(options.table_descriptor, &tables) != 0 ||
        file.dev != tables.dev || file.ino != tables.ino)
        return NULL;
    Long slot = VG_(lseek)(descriptor, 0, VKI_SEEK_CUR) - FIRST_POSITION;
    return slot > 0 && slot <= slots_in_use() ? counter_at((slot_number)slot) : NULL;
}

static counter *identify_kernels(Int descriptor) {
    HChar path[32], name[sizeof KERNELS_FILE + 1] = {0};
    VG_(snprintf)(path, sizeof path, OWN_DESCRIPTORS "%d", descriptor);
    VG_(readlink)(path, name, sizeof name - 1);
    uint64_t id = 0;
    if (VG_(strcmp)(name, KERNELS_FILE) != 0 ||
        ASK_KERNEL(__NR_ioctl, (UWord)descriptor, PERF_EVENT_IOC_ID, (UWord)&id) != 0)
        return NULL;
    EACH_COUNTER(each)
    if (each->id == id)
        return each;
    return NULL;
}

void find_descriptors(void) {
    Int folder = VG_(fd_open)(OWN_DESCRIPTORS, VKI_O_RDONLY, 0);
    _Alignas(struct vki_dirent64) HChar listing[4096];
    for (Int size; (size = VG_(getdents64)(folder, (void *)listing, sizeof listing)) > 0;) {
        const struct vki_dirent64 *file;
        for (Int at = 0; at < size; at += file->d_reclen) {
            file = (const void *)(listing + at);
            Int descriptor = (Int)VG_(strtoll10)(file->d_name, NULL);
            if (*file->d_name != '.' && !may_be_counter((UWord)descriptor))
                set_descriptor((UWord)descriptor,
                               identify_ours(descriptor) ?: identify_kernels(descriptor));
        }
    }
    VG_(close)(folder);
}
