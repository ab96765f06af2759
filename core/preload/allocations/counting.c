/* Counts the calls of malloc and its kin, and passes them on. free is left alone. */
#include "allocations.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    __typeof__(malloc) *malloc, *valloc, *pvalloc;
    __typeof__(calloc) *calloc, *memalign, *aligned_alloc;
    __typeof__(realloc) *realloc;
    __typeof__(posix_memalign) *posix_memalign;
} next;

static allocation_table *table; /* NULL outside a run */
static code_range papikit_code, follower_code;
static code_range around_own_code; /* both, so that the quick path has one range to check */
static uint64_t first_record;      /* of this process, or an earlier one */
static bool sees_malloc, misses_new;

static PER_THREAD struct {
    allocation_record *record;
    allocation_record *quick; /* the same, if counting is all that there is to do */
    bool is_busy;             /* with our own work, whose allocations are not counted */
    bool was_called;
} self;

/* ---- Joining the run ---- */

static allocation_table *map_table(void) {
    const char *path = getenv(ENV_ALLOCATIONS);
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    /* Once the command has ended, its pid may be another's. Only a memfd has seals. */
    struct stat status;
    bool is_table = fcntl(file, F_GET_SEALS) == (F_SEAL_SHRINK | F_SEAL_GROW) &&
                    fstat(file, &status) == 0 && (size_t)status.st_size >= sizeof *table;
    void *mapped = is_table ? mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_NORESERVE, file, 0)
                            : MAP_FAILED;
    close(file);
    return mapped == MAP_FAILED ? NULL : mapped;
}

static void forked(void) {
    self.record = self.quick = NULL;
    first_record = recorded_threads(table);
    restart_stacks();
}

/* Other libraries' constructors allocate before ours has run. False while dlsym itself does, which
 * before glibc 2.34 it can do without. */
static bool is_ready(void) {
    static bool has_begun;
    if (has_begun)
        return next.pvalloc || !self.is_busy;
    int saved = errno;
    has_begun = self.is_busy = true;
    *(void **)&next.malloc = dlsym(RTLD_NEXT, "malloc");
    *(void **)&next.calloc = dlsym(RTLD_NEXT, "calloc");
    *(void **)&next.realloc = dlsym(RTLD_NEXT, "realloc");
    *(void **)&next.memalign = dlsym(RTLD_NEXT, "memalign");
    *(void **)&next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
    *(void **)&next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    *(void **)&next.valloc = dlsym(RTLD_NEXT, "valloc");
    *(void **)&next.pvalloc = dlsym(RTLD_NEXT, "pvalloc");
    papikit_code = code_of_library("/libpapikit.so");
    follower_code = code_of_library("/libpapikit-preload.so");
    around_own_code = range_around(papikit_code, follower_code);
    table = map_table();
    first_record = table ? recorded_threads(table) : 0;
    self.is_busy = false;
    errno = saved;
    return true;
}

/* A malloc in the program's own file comes before ours. */
static bool is_programs_malloc(void) {
    __typeof__(malloc) *allocate;
    *(void **)&allocate = dlsym(RTLD_DEFAULT, "malloc");
    self.was_called = false;
    free(allocate(1));
    return self.was_called;
}

__attribute__((constructor)) static void join_run(void) {
    if (!is_ready() || !table)
        return;
    int saved = errno;
    self.is_busy = true;
    self.quick = NULL;
    pthread_atfork(NULL, NULL, forked);
    uint32_t missed = find_other_allocators(*(void **)&next.malloc);
    table->flags |= missed;
    misses_new = missed & TABLE_MISSES_NEW;
    sees_malloc = is_programs_malloc();
    watch_launches(table, sees_malloc);
    watch_bypasses(table, *(void **)&next.malloc, papikit_code);
    if (table->profiled >= 0)
        prepare_stacks();
    self.is_busy = false;
    errno = saved;
}

/* ---- Counting ---- */

/* The fence keeps the compiler from making one vector addition of these two, whose store is slower
 * to reach the next call's load. */
static inline void add_allocation(allocation_record *record, size_t bytes) {
    record->totals[TOTAL_BYTES] += (int64_t)bytes;
    atomic_signal_fence(memory_order_seq_cst);
    record->totals[TOTAL_COUNT]++;
}

static bool claim_record(void) {
    uint64_t position = table->thread_count++;
    if (position >= TABLE_THREADS) {
        table->flags |= TABLE_IS_FULL;
        return false;
    }
    self.record = &table->threads[position];
    self.record->pid = getpid();
    self.record->tid = (int32_t)syscall(SYS_gettid);
    return true;
}

static void *count_block(void *block, size_t bytes, void *caller) {
    self.was_called = true;
    if (!block || !table || self.is_busy || is_within(papikit_code, caller) ||
        is_within(follower_code, caller) || (!self.record && !claim_record()))
        return block;
    add_allocation(self.record, bytes);
    if (table->profiled < 0) {
        self.quick = self.record;
        return block;
    }
    int saved = errno;
    self.is_busy = true;
    sample_allocation(table, (uint64_t)(self.record - table->threads), bytes, caller);
    self.is_busy = false;
    errno = saved;
    return block;
}

/* A small request fails only when memory has run out, so it is counted first, and the allocator
 * returns straight to the program. */
static inline bool count_quickly(size_t bytes, const void *caller) {
    enum { LARGEST_QUICK = 1 << 16 };
    allocation_record *record = self.quick;
    if (__builtin_expect(
            !record || bytes - 1 >= LARGEST_QUICK || is_within(around_own_code, caller), 0))
        return false;
    add_allocation(record, bytes);
    return true;
}

#define CALLER __builtin_return_address(0)
#define COUNTED(call, bytes, caller) (is_ready() ? count_block(next.call, bytes, caller) : NULL)

__attribute__((noinline)) static void *careful_malloc(size_t bytes, void *caller) {
    return COUNTED(malloc(bytes), bytes, caller);
}

__attribute__((noinline)) static void *careful_calloc(size_t items, size_t bytes, void *caller) {
    return COUNTED(calloc(items, bytes), items * bytes, caller);
}

__attribute__((noinline)) static void *careful_realloc(void *block, size_t bytes, void *caller) {
    return COUNTED(realloc(block, bytes), bytes, caller);
}

/* Aligned, so that all of it is fetched at once. */
EXPORTED __attribute__((aligned(64))) void *malloc(size_t bytes) {
    return count_quickly(bytes, CALLER) ? next.malloc(bytes) : careful_malloc(bytes, CALLER);
}

EXPORTED void *calloc(size_t items, size_t bytes) {
    size_t total;
    return !__builtin_mul_overflow(items, bytes, &total) && count_quickly(total, CALLER)
               ? next.calloc(items, bytes)
               : careful_calloc(items, bytes, CALLER);
}

EXPORTED void *realloc(void *block, size_t bytes) {
    return count_quickly(bytes, CALLER) ? next.realloc(block, bytes)
                                        : careful_realloc(block, bytes, CALLER);
}

EXPORTED void *memalign(size_t alignment, size_t bytes) {
    return COUNTED(memalign(alignment, bytes), bytes, CALLER);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t bytes) {
    return COUNTED(aligned_alloc(alignment, bytes), bytes, CALLER);
}

EXPORTED void *valloc(size_t bytes) {
    return COUNTED(valloc(bytes), bytes, CALLER);
}

EXPORTED void *pvalloc(size_t bytes) {
    return COUNTED(pvalloc(bytes), bytes, CALLER);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t bytes) {
    int error = is_ready() ? next.posix_memalign(block, alignment, bytes) : ENOMEM;
    if (!error)
        count_block(*block, bytes, CALLER);
    return error;
}

/* ---- The core's reader, for the program's own sets and regions ---- */

/* As in papikit.h. */
enum { SCOPE_THREAD = 1 };
enum { READING_EXACT = 0, READING_PARTIAL = 2, READING_NONE = 3 };

EXPORTED int32_t papikit_preloaded_allocations(int32_t scope, int64_t *totals);

int32_t papikit_preloaded_allocations(int32_t scope, int64_t *totals) {
    if (!sees_malloc)
        return READING_NONE;
    totals[TOTAL_BYTES] = totals[TOTAL_COUNT] = 0;
    if (scope == SCOPE_THREAD && self.record)
        memcpy(totals, self.record->totals, sizeof self.record->totals);
    pid_t process = scope == SCOPE_THREAD ? 0 : getpid();
    for (uint64_t i = first_record; process && i < recorded_threads(table); i++) {
        if (table->threads[i].pid != process)
            continue;
        totals[TOTAL_BYTES] += table->threads[i].totals[TOTAL_BYTES];
        totals[TOTAL_COUNT] += table->threads[i].totals[TOTAL_COUNT];
    }
    return misses_new || table->flags & TABLE_IS_FULL ? READING_PARTIAL : READING_EXACT;
}
