/* Making Go's random numbers repeat. They seed its maps, and order their iteration and each select.
 *
 * Each of the runtime's threads has generators of its own, and which thread runs a benchmark is a
 * matter of chance. So they are set anew as each round begins. The cost of a small map depends on
 * its seed by several percent, so every round begins with the same few numbers. It goes on with
 * others: math/rand has the same source, and a benchmark's random keys must be new ones.
 *
 * Before 1.22, Go also mixes the time into the key of its hashes, and into the first generator.
 *
 * The runtime reads the clock at each of those moments, and its frame pointers tell which it is. */
#include "machine.h"

#include <pub_tool_guest.h>
#include <pub_tool_machine.h>

#define REGISTER(name) offsetof(VexGuestArchState, guest_##name)

#if defined(VGA_amd64)
enum { FRAME = REGISTER(RBP), GOROUTINE = REGISTER(R14) };
#else
enum { FRAME = REGISTER(X29), GOROUTINE = REGISTER(X28) };
#endif

/* chacha8rand.State. It hands out `ready` before it makes more from `seed`. */
typedef struct chacha8 {
    uint64_t ready[32], seed[4];
    uint32_t next, count, blocks;
} chacha8;

static go_range extend_random, start_up, start_timer, run_round; /* functions */
static go_range small_generator, large_generator;                /* fields of runtime.m */

void find_go_generators(const go_module *module) {
    extend_random = go_function_called(module, "runtime.extendRandom");
    start_up = go_function_called(module, "runtime.schedinit");
    start_timer = go_function_called(module, "testing.(*B).StartTimer");
    run_round = go_function_called(module, "testing.(*B).runN");
    large_generator = go_thread_field(module, "chacha8");
    small_generator = go_thread_field(module, large_generator.size ? "cheaprand" : "fastrand");
}

static Addr register_of(ThreadId thread, PtrdiffT offset) {
    Addr value;
    VG_(get_shadow_regs_area)(thread, (UChar *)&value, 0, offset, sizeof value);
    return value;
}

/* 0 if there is none. */
static Addr word_at(Addr address) {
    return is_readable(address, sizeof address) ? *(const Addr *)address : 0;
}

/* The frame that returns into `function`, among the innermost few, or 0. A frame is its caller's
 * frame pointer, and then the return address. */
static Addr frame_under(ThreadId thread, go_range function) {
    enum { MOST_FRAMES = 6 };
    Addr frame = function.size ? register_of(thread, FRAME) : 0;
    for (int i = 0; frame && i < MOST_FRAMES; i++, frame = word_at(frame))
        if (is_in_range(function, word_at(frame + sizeof frame)))
            return frame;
    return 0;
}

static bool begins_round(ThreadId thread) {
    Addr frame = frame_under(thread, start_timer);
    return frame && is_in_range(run_round, word_at(word_at(frame) + sizeof frame));
}

/* NULL unless this version of Go has the field, with that size. */
static void *field_of(ThreadId thread, go_range field, SizeT size) {
    enum { THREAD_OF_GOROUTINE = 48 }; /* g.m */
    Addr address = word_at(register_of(thread, GOROUTINE) + THREAD_OF_GOROUTINE) + field.start;
    return field.size == size && is_writable(address, size) ? (void *)address : NULL;
}

static void reset_small_generator(ThreadId thread) {
    uint64_t *state = field_of(thread, small_generator, sizeof *state);
    if (state)
        *state = program_seed;
}

/* SplitMix64's finalizer. */
static uint64_t mixed(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static void reset_large_generator(ThreadId thread) {
    static uint64_t rounds;
    chacha8 *state = field_of(thread, large_generator, sizeof *state);
    if (!state)
        return;
    *state = (chacha8){.seed = {program_seed, ++rounds}, .count = COUNT(state->ready)};
    for (SizeT i = 0; i < COUNT(state->ready); i++)
        state->ready[i] = mixed(program_seed + i);
}

void fix_go_randomness(ThreadId thread, Int clock, struct vki_timespec *time) {
    if (clock == VKI_CLOCK_REALTIME && begins_round(thread)) {
        reset_small_generator(thread);
        reset_large_generator(thread);
    } else if (frame_under(thread, extend_random)) {
        *time = timespec_of(0);
    } else if (frame_under(thread, start_up)) {
        reset_small_generator(thread);
    }
}
