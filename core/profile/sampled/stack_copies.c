/* Copying the stack in a signal handler. */
#include "sampled.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { BYTES_A_SAMPLE = 32, LEAST_ROOM = 8 * PK_STACK_WINDOW, MOST_ROOM = 256 << 20 };

typedef struct stored_copy {
    uint64_t sample, stack_words;
    pk_registers registers;
    uint64_t stack[];
} stored_copy;

enum { HEAD_WORDS = sizeof(stored_copy) / sizeof(uint64_t) };

static void find_own_stack(pk_stack_copies *self) {
    pthread_attr_t attributes;
    void *start;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &start, &size) == 0) {
        self->stack_start = (uintptr_t)start;
        self->stack_end = self->stack_start + size;
    }
    pthread_attr_destroy(&attributes);
}

/* The pages are touched now, and a fork does not make them fault again, since the handler's faults
 * would count as the program's. */
bool pk_stack_copies_open(pk_stack_copies *self, size_t samples) {
    size_t bytes = samples * BYTES_A_SAMPLE < MOST_ROOM ? samples * BYTES_A_SAMPLE : MOST_ROOM;
    if (bytes < LEAST_ROOM)
        bytes = LEAST_ROOM;
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (room == MAP_FAILED)
        return false;
    madvise(room, bytes, MADV_WIPEONFORK);
    *self = (pk_stack_copies){.words = room, .capacity = bytes / sizeof(uint64_t)};
    find_own_stack(self);
    return true;
}

void pk_stack_copies_close(pk_stack_copies *self) {
    if (self->words)
        munmap(self->words, self->capacity * sizeof(uint64_t));
    self->words = NULL;
}

/* Multiples of the golden ratio fall evenly, and unlike every second sample, they cannot keep step
 * with a loop. */
static bool is_kept_sample(const pk_stack_copies *self, uint64_t sample) {
    return (sample + 1) * 0x9e3779b97f4a7c15 <= UINT64_MAX >> self->halvings;
}

static stored_copy *copy_at(const pk_stack_copies *self, size_t word) {
    return (stored_copy *)(void *)(self->words + word);
}

static void drop_half(pk_stack_copies *self) {
    size_t kept = 0;
    self->halvings++;
    for (size_t at = 0, words; at < self->used; at += words) {
        words = HEAD_WORDS + copy_at(self, at)->stack_words;
        if (!is_kept_sample(self, copy_at(self, at)->sample))
            continue;
        memmove(self->words + kept, self->words + at, words * sizeof(uint64_t));
        kept += words;
    }
    self->used = kept;
}

static pk_registers registers_of_context(const ucontext_t *context) {
    pk_registers registers;
#if defined(__x86_64__)
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < PK_COUNT(places); i++)
        registers.of[i] = (uint64_t)context->uc_mcontext.gregs[places[i]];
#else
    memcpy(registers.of, context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    registers.of[PK_STACK_POINTER] = context->uc_mcontext.sp;
    registers.of[PK_PROGRAM_COUNTER] = context->uc_mcontext.pc;
#endif
    return registers;
}

/* Not memcpy, since a sanitizer in the program would object to our reading between variables. */
__attribute__((no_sanitize("address", "thread"))) static void
copy_stack_words(uint64_t *to, uintptr_t from, size_t count) {
    const volatile uint64_t *words = (const uint64_t *)from; /* NOLINT(performance-no-int-to-ptr) */
    for (size_t i = 0; i < count; i++)
        to[i] = words[i];
}

void pk_copy_stack(pk_stack_copies *self, const void *context, uint64_t sample) {
    pk_registers registers = registers_of_context(context);
    uintptr_t top = registers.of[PK_STACK_POINTER];
    /* A coroutine has a stack of its own, whose end we do not know. */
    size_t bytes = top >= self->stack_start && top < self->stack_end ? self->stack_end - top : 0;
    size_t words = (bytes < PK_STACK_WINDOW ? bytes : PK_STACK_WINDOW) / sizeof(uint64_t);
    while (is_kept_sample(self, sample) && self->used + HEAD_WORDS + words > self->capacity)
        drop_half(self);
    if (!is_kept_sample(self, sample))
        return;
    stored_copy *stored = copy_at(self, self->used);
    *stored = (stored_copy){sample, words, registers};
    copy_stack_words(stored->stack, top, words);
    self->used += HEAD_WORDS + words;
}

void pk_unwind_stack_copies(const pk_stack_copies *self, pk_native_profile *tree,
                            const pk_sampled_process *process) {
    for (size_t at = 0; at < self->used; at += HEAD_WORDS + copy_at(self, at)->stack_words) {
        const stored_copy *stored = copy_at(self, at);
        pk_stack_copy copy = {stored->registers, (const char *)stored->stack,
                              stored->stack_words * sizeof(uint64_t)};
        pk_add_stack_copy(tree, process, &copy, (pk_sample){.count = 1});
    }
}
