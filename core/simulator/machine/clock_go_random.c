/* Making Go's random numbers repeat. They seed its maps, and order their iteration and each select.
 *
 * Each of the runtime's threads has generators of its own, and which thread runs a benchmark is a
 * matter of chance. So they are seeded as each round begins, from the benchmark's name and the
 * round's number. No two rounds may share a seed: math/rand has the same source, and a benchmark's
 * random keys must be new ones.
 *
 * Before 1.22, Go also mixes the time into the key of its hashes, and into the first generator.
 *
 * The runtime reads the clock at each of those moments, and its frame pointers tell which it is. */
#include "machine.h"

#include <pub_tool_guest.h>
#include <pub_tool_machine.h>

#define REGISTER(name) offsetof(VexGuestArchState, guest_##name)

#if defined(VGA_amd64)
enum { FRAME = REGISTER(RBP), GOROUTINE = REGISTER(R14), ARGUMENTS_ARE_BY_CALLERS_FRAME = false };
#else
enum { FRAME = REGISTER(X29), GOROUTINE = REGISTER(X28), ARGUMENTS_ARE_BY_CALLERS_FRAME = true };
#endif

/* chacha8rand.State. It fills `ready` from `seed` once `next` has reached `count`. */
typedef struct chacha8 {
    uint64_t ready[32], seed[4];
    uint32_t next, count, blocks;
} chacha8;

static go_range extend_random, start_up, start_timer, run_round; /* functions */
static go_range small_generator, large_generator;                /* fields of runtime.m */
static go_range benchmarks_name;                                 /* a field of testing.B */

void find_go_generators(const go_module *module) {
    extend_random = go_function_called(module, "runtime.extendRandom");
    start_up = go_function_called(module, "runtime.schedinit");
    start_timer = go_function_called(module, "testing.(*B).StartTimer");
    run_round = go_function_called(module, "testing.(*B).runN");
    const go_struct *thread = go_struct_with(module, "g0", "morebuf");
    large_generator = go_field_called(thread, "chacha8");
    small_generator = go_field_called(thread, large_generator.size ? "cheaprand" : "fastrand");
    if (run_round.size)
        benchmarks_name = go_field_called(go_struct_with(module, "mu", "output"), "name");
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

/* The testing.B whose round is beginning, or 0. StartTimer has saved it in its caller's frame. */
static Addr benchmark_that_begins(ThreadId thread) {
    Addr callee = frame_under(thread, start_timer), frame = word_at(callee);
    if (!callee || !is_in_range(run_round, word_at(frame + sizeof frame)))
        return 0;
    return word_at((ARGUMENTS_ARE_BY_CALLERS_FRAME ? word_at(frame) : frame) + 2 * sizeof frame);
}

/* NULL unless this version of Go has the field, with that size. */
static void *field_of(ThreadId thread, go_range field, SizeT size) {
    enum { THREAD_OF_GOROUTINE = 48 }; /* g.m */
    Addr address = word_at(register_of(thread, GOROUTINE) + THREAD_OF_GOROUTINE) + field.start;
    return field.size == size && is_writable(address, size) ? (void *)address : NULL;
}

static void seed_generators(ThreadId thread, uint64_t seed) {
    uint64_t *small = field_of(thread, small_generator, sizeof *small);
    chacha8 *large = field_of(thread, large_generator, sizeof *large);
    if (small)
        *small = seed;
    if (large)
        *large = (chacha8){.seed = {seed}};
}

/* So a benchmark's seeds do not depend on the others that ran before it. */
static uint64_t seed_of_round(Addr benchmark) {
    const uint64_t fnv_prime = 0x100000001b3;
    static uint32_t rounds[1 << 14]; /* by a hash of the name */
    Addr name = benchmark + benchmarks_name.start;
    const UChar *text = (const UChar *)word_at(name);
    SizeT length = benchmarks_name.size ? word_at(name + sizeof name) : 0;
    uint64_t hash = program_seed;
    for (SizeT i = 0; i < length && is_readable((Addr)(text + i), 1); i++)
        hash = (hash ^ text[i]) * fnv_prime;
    return (hash ^ ++rounds[hash % COUNT(rounds)]) * fnv_prime;
}

void fix_go_randomness(ThreadId thread, Int clock, struct vki_timespec *time) {
    Addr benchmark = clock == VKI_CLOCK_REALTIME ? benchmark_that_begins(thread) : 0;
    if (benchmark)
        seed_generators(thread, seed_of_round(benchmark));
    else if (frame_under(thread, extend_random))
        *time = timespec_of(0);
    else if (frame_under(thread, start_up))
        seed_generators(thread, program_seed);
}
