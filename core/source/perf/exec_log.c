/* Telling from the kernel's records which execs lost their events.
 *
 * An exec writes a COMM record, and then an MMAP record for the program's code. If it leaves the
 * process undumpable, the kernel detaches the events between the two, with the EXIT record of a
 * task that ends. So COMM followed by EXIT, with no MMAP between, is a process that was lost. A
 * task can change CPU at any point, so the rings are merged in order of time. */
#include "exec_log.h"

#include "../../os/ring.h"

#include <limits.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    LARGEST_RECORD = PATH_MAX + 128, /* an MMAP, with its path, after a LOST */
    MAX_PENDING_EXECS = 512
};

typedef struct exec_ring {
    pk_perf_ring buffer;
    uint64_t released; /* the kernel may overwrite what lies before this position */
} exec_ring;

/* An exec whose COMM has been seen, and neither its MMAP nor its EXIT. */
typedef struct pending_exec {
    uint32_t thread;
    char program[PK_PROGRAM_NAME];
} pending_exec;

struct pk_exec_log {
    size_t ring_bytes, ring_count, pending_count;
    bool blind; /* a record may be missing before the next one, so nothing can be concluded */
    exec_ring rings[PK_MAX_WATCHED_CPUS];
    pending_exec pending[MAX_PENDING_EXECS];
};

/* How a record begins. Its time is in its last eight bytes. */
typedef struct exec_record {
    struct perf_event_header header;
    union {
        struct {
            uint32_t process, thread;
            char program[PK_PROGRAM_NAME];
        } task; /* COMM; and MMAP, but for `program` */
        struct {
            uint32_t process, parent_process, thread;
        } exit;
    };
} exec_record;

/* Memory that a fork wipes is not made copy-on-write, so the parent takes no faults on it. And the
 * child, which does not inherit the rings' mappings, finds none to unmap. */
pk_exec_log *pk_exec_log_create(size_t ring_bytes) {
    pk_exec_log *self = mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (self == MAP_FAILED)
        return NULL;
    if (madvise(self, sizeof *self, MADV_WIPEONFORK) != 0) {
        munmap(self, sizeof *self);
        return NULL;
    }
    size_t page = (size_t)getpagesize();
    self->ring_bytes = ring_bytes > page ? ring_bytes : page;
    return self;
}

void pk_exec_log_free(pk_exec_log *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->ring_count; i++)
        pk_ring_unmap(&self->rings[i].buffer);
    munmap(self, sizeof *self);
}

void pk_exec_log_configure(const pk_exec_log *self, struct perf_event_attr *attributes) {
    attributes->comm = attributes->comm_exec = attributes->mmap = attributes->task = 1;
    attributes->sample_id_all = 1;
    attributes->sample_type = PERF_SAMPLE_TIME;
    /* The default clock may differ between CPUs. */
    attributes->use_clockid = 1;
    attributes->clockid = CLOCK_MONOTONIC;
    attributes->watermark = 1;
    attributes->wakeup_watermark = (uint32_t)(self->ring_bytes / 4);
}

bool pk_exec_log_add_ring(pk_exec_log *self, int descriptor) {
    pk_perf_ring buffer;
    if (!pk_ring_map(&buffer, descriptor, self->ring_bytes, PK_RING_PREFAULT))
        return false;
    self->rings[self->ring_count++] = (exec_ring){.buffer = buffer};
    return true;
}

/* The ring whose next record is the oldest, in one pass over them. NULL if all are empty. */
static exec_ring *scan_rings(pk_exec_log *self) {
    exec_ring *oldest = NULL;
    uint64_t oldest_time = UINT64_MAX;
    for (exec_ring *ring = self->rings; ring < self->rings + self->ring_count; ring++) {
        if (ring->buffer.next == pk_ring_head(&ring->buffer))
            continue;
        uint64_t time = pk_ring_trailing_time(&ring->buffer);
        if (time < oldest_time) {
            oldest = ring;
            oldest_time = time;
        }
    }
    return oldest;
}

/* During a pass, a task may write to a ring that we have passed, and then to one that we have not.
 * A second pass sees everything that the task wrote before the record that the first one chose. */
static exec_ring *oldest_ring(pk_exec_log *self) {
    exec_ring *oldest = NULL;
    for (exec_ring *found; (found = scan_rings(self)) != oldest;)
        oldest = found;
    return oldest;
}

/* Removes the thread's pending exec into `removed`. False if it has none. */
static bool settle_exec(pk_exec_log *self, uint32_t thread, pending_exec *removed) {
    for (size_t i = 0; i < self->pending_count; i++) {
        if (self->pending[i].thread == thread) {
            *removed = self->pending[i];
            self->pending[i] = self->pending[--self->pending_count];
            return true;
        }
    }
    return false;
}

static void (*exit_observer)(pid_t process);

void pk_observe_exits(void (*observer)(pid_t process)) {
    exit_observer = observer;
}

static void judge_record(pk_exec_log *self, const exec_record *record, pk_exec_findings *found) {
    uint32_t type = record->header.type;
    pending_exec exec;
    if (type == PERF_RECORD_MMAP) {
        settle_exec(self, record->task.thread, &exec);
    } else if (type == PERF_RECORD_FORK) {
        found->forks++;
    } else if (type == PERF_RECORD_EXIT) {
        if (exit_observer && record->exit.thread == record->exit.process)
            exit_observer((pid_t)record->exit.process);
        if (settle_exec(self, record->exit.thread, &exec) && found->detached++ == 0)
            memcpy(found->program, exec.program, sizeof found->program - 1);
    } else if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        if (self->pending_count == MAX_PENDING_EXECS) {
            found->overflowed = true;
            return;
        }
        pending_exec *added = &self->pending[self->pending_count++];
        added->thread = record->task.thread;
        strncpy(added->program, record->task.program, sizeof added->program - 1);
    }
}

/* Whether a ring that was filled up to `position` may have had no room for the next record. The
 * kernel's LOST record is no use for this, since it is written only when there is room again. */
static bool is_crowded(const pk_exec_log *self, const exec_ring *ring, uint64_t position) {
    return position - ring->released + LARGEST_RECORD >= self->ring_bytes;
}

static void judge_records(pk_exec_log *self, pk_exec_findings *found) {
    for (exec_ring *ring; (ring = oldest_ring(self));) {
        exec_record copy;
        if (!self->blind)
            judge_record(self, pk_ring_peek(&ring->buffer, &copy, sizeof copy), found);
        pk_ring_advance(&ring->buffer);
        self->blind |= is_crowded(self, ring, ring->buffer.next);
    }
}

/* Hands the consumed space back. A ring that was crowded may have dropped records up to that very
 * moment, so whatever has reached any ring by then cannot be judged. */
static void release_rings(pk_exec_log *self) {
    self->blind = false;
    for (exec_ring *ring = self->rings; ring < self->rings + self->ring_count; ring++) {
        if (ring->released != ring->buffer.next)
            pk_ring_release(&ring->buffer);
        self->blind |= is_crowded(self, ring, pk_ring_head(&ring->buffer));
        ring->released = ring->buffer.next;
    }
}

pk_exec_findings pk_exec_log_drain(pk_exec_log *self) {
    pk_exec_findings found = {0};
    /* After an overflow, a second round discards the doubtful records, so that judging resumes. */
    for (int round = 0; round < 2; round++) {
        judge_records(self, &found);
        release_rings(self);
        if (!self->blind)
            break;
        self->pending_count = 0;
        found.overflowed = true;
    }
    return found;
}
