/* Reading the kernel's records: samples, and the forks, execs and mappings that give them meaning.
 * perf_event_open(2) has their layouts. */
#include "../../base/real_time.h"
#include "sampled.h"

#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

/* Linux's headers have this from 5.12. */
enum { MISC_HAS_BUILD_ID = 1 << 14 };

/* The kernel lifts a throttle at its next tick. */
enum { LONGEST_TICK_NS = 10000000 };

typedef struct sample_record {
    struct perf_event_header header;
    uint32_t process, thread;
    uint64_t time;
    uint64_t rest[]; /* the period if it varies, the ABI, registers, and the stack */
} sample_record;

typedef struct mapping_record {
    struct perf_event_header header;
    uint32_t process, thread;
    uint64_t start, length, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3], build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
} mapping_record;

/* FORK and EXIT; and COMM, but for the parent. */
typedef struct task_record {
    struct perf_event_header header;
    uint32_t process, parent;
} task_record;

typedef struct lost_record {
    struct perf_event_header header;
    uint64_t id, lost;
} lost_record;

static pk_registers registers_of_sample(const uint64_t *sampled) {
    pk_registers registers;
#if defined(__x86_64__)
    /* The kernel's order is ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. */
    static const uint8_t dwarf_numbers[] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                            8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < PK_COUNT(dwarf_numbers); i++)
        registers.of[dwarf_numbers[i]] = sampled[i];
#else
    memcpy(&registers, sampled, sizeof registers);
#endif
    return registers;
}

/* Each sample of either event stands for the mean period of the two together. */
static int64_t events_of_sample(pk_ring_reader *self) {
    const int64_t *periods = self->rings->periods;
    if (!periods[1])
        return periods[0];
    self->unassigned += 1 / (1 / (double)periods[0] + 1 / (double)periods[1]);
    int64_t count = (int64_t)self->unassigned;
    self->unassigned -= (double)count;
    return count;
}

static void read_sample(pk_ring_reader *self, const sample_record *record) {
    const uint64_t *word = record->rest;
    int64_t count = self->rings->plan.period ? events_of_sample(self) : (int64_t)*word++;
    uint64_t abi = *word++;
    pk_stack_copy copy = {0};
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        copy.registers = registers_of_sample(word);
        word += PK_COUNT(copy.registers.of);
    }
    /* The room for the stack comes before it, and how much of that was filled comes after. */
    if (abi == PERF_SAMPLE_REGS_ABI_64 && *word) {
        copy.stack = (const char *)(word + 1);
        copy.stack_size = word[1 + *word / sizeof *word];
    }
    pk_followed_process *followed = pk_follow_process(self->processes, (pid_t)record->process);
    bool in_kernel = (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    pk_sample sample = {count, in_kernel, *word == pk_second_window(self->rings)};
    if (followed && !pk_add_stack_copy(self->tree, &followed->process, &copy, sample))
        pk_refresh_process(self->processes, followed, (pid_t)record->thread);
}

static int64_t epoch_ns_of(uint64_t monotonic_ns) {
    struct timespec epoch, monotonic;
    pk_real_clock(CLOCK_MONOTONIC, &monotonic);
    pk_real_clock(CLOCK_REALTIME, &epoch);
    return (epoch.tv_sec - monotonic.tv_sec) * 1000000000 + epoch.tv_nsec - monotonic.tv_nsec +
           (int64_t)monotonic_ns;
}

static void read_mapping(pk_ring_reader *self, const mapping_record *record, uint64_t time) {
    pk_file_identity file = {.path = record->path,
                             .process = (pid_t)record->process,
                             .start = record->start,
                             .end = record->start + record->length,
                             .mapped_ns = epoch_ns_of(time)};
    if (!(record->header.misc & MISC_HAS_BUILD_ID)) {
        file.inode = record->inode;
        file.device = makedev(record->major, record->minor);
    } else if (record->build_id_size <= sizeof file.build_id) {
        file.build_id_size = record->build_id_size;
        memcpy(file.build_id, record->build_id, sizeof file.build_id);
    }
    pk_followed_process *followed = pk_follow_process(self->processes, file.process);
    if (followed)
        pk_map_code(self->processes->symbols, &followed->process.space, &file, record->offset);
}

/* A throttle costs one sample at least. For a clock, its length tells how many more. */
static void read_unthrottle(pk_ring_reader *self, pk_ring *ring, uint64_t time) {
    const pk_sampling_plan *plan = &self->rings->plan;
    uint64_t length_ns = time - ring->throttled_ns;
    if (pk_is_clock(plan->counter.event) && length_ns <= LONGEST_TICK_NS)
        self->throttled += (int64_t)length_ns / plan->period;
}

/* A new thread is its own parent. */
static void record_birth(pk_ring_reader *self, pk_birth birth) {
    if (self->rings->plan.target.scope == PAPIKIT_SCOPE_COMMAND && birth.process != birth.parent)
        PK_PUSH(&self->tree->arena, &self->tree->births, pk_birth, birth);
}

static void read_record(pk_ring_reader *self, pk_ring *ring, const void *record, uint64_t time) {
    const task_record *task = record;
    switch (task->header.type) {
    case PERF_RECORD_SAMPLE:
        read_sample(self, record);
        break;
    case PERF_RECORD_MMAP2:
        read_mapping(self, record, time);
        break;
    case PERF_RECORD_COMM:
        if (task->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
            pk_process_execed(self->processes, (pid_t)task->process);
            record_birth(self, (pk_birth){(pid_t)task->process, 0});
        }
        break;
    case PERF_RECORD_FORK:
        if (ring->cpu == PK_ANY_CPU)
            self->unsampled_threads++;
        else
            pk_process_forked(self->processes, (pid_t)task->parent, (pid_t)task->process);
        record_birth(self, (pk_birth){(pid_t)task->process, (pid_t)task->parent});
        break;
    case PERF_RECORD_EXIT:
        pk_process_lost_thread(self->processes, (pid_t)task->process);
        break;
    case PERF_RECORD_LOST:
        self->lost += (int64_t)((const lost_record *)record)->lost;
        self->processes->losses++;
        ring->was_full = false;
        break;
    case PERF_RECORD_THROTTLE:
        self->throttled++;
        ring->throttled_ns = time;
        break;
    case PERF_RECORD_UNTHROTTLE:
        read_unthrottle(self, ring, time);
        break;
    default:
        break;
    }
}

/* ---- Merging the rings ---- */

static uint64_t time_of_next_record(const pk_perf_ring *buffer) {
    if (pk_ring_header(buffer).type != PERF_RECORD_SAMPLE)
        return pk_ring_trailing_time(buffer);
    return *(const uint64_t *)pk_ring_word(buffer, offsetof(sample_record, time));
}

static void consume_record(pk_ring_reader *self, pk_ring *ring, uint64_t time) {
    pk_perf_ring *buffer = &ring->buffer;
    read_record(self, ring, pk_ring_peek(buffer, self->copy, sizeof self->copy), time);
    size_t largest_record = self->rings->attributes.sample_stack_user + 512;
    ring->was_full |= pk_ring_head(buffer) - buffer->next + largest_record > buffer->bytes;
    pk_ring_advance(buffer);
    pk_ring_release(buffer);
}

/* A thread can change CPU between a mapping and a sample in it. Whatever led up to a record that
 * the first look at the rings finds is there by the second look, so we merge what the second finds
 * until we have had all that the first found. */
void pk_read_rings(pk_ring_reader *self) {
    pk_ring *first = self->rings->rings, *past = first + self->rings->ring_count;
    for (pk_ring *ring = first; ring < past; ring++)
        ring->due = pk_ring_head(&ring->buffer);
    for (pk_ring *ring = first; ring < past; ring++)
        ring->head = pk_ring_head(&ring->buffer);
    for (;;) {
        pk_ring *oldest = NULL;
        uint64_t oldest_time = 0;
        bool is_any_due = false;
        for (pk_ring *ring = first; ring < past; ring++) {
            if (ring->buffer.next == ring->head)
                continue;
            is_any_due |= ring->buffer.next < ring->due;
            uint64_t time = time_of_next_record(&ring->buffer);
            if (!oldest || time < oldest_time) {
                oldest = ring;
                oldest_time = time;
            }
        }
        if (!oldest || !is_any_due)
            return;
        consume_record(self, oldest, oldest_time);
    }
}
