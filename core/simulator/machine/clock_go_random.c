/* Making Go's random numbers repeat. They seed its maps, and order their iteration and each select.
 *
 * Each of the runtime's threads has generators of its own, and which thread runs a benchmark is a
 * matter of chance. So they are seeded as each round begins, from the benchmark's name and the
 * round's number. No two rounds may share a seed: math/rand has the same source, and a benchmark's
 * random keys must be new ones. They are also seeded as a result is printed, since the number of
 * rounds varies with a benchmark's speed, and its parent may go on to draw the input of the next.
 *
 * Before 1.22, Go also mixes the time into the key of its hashes, and into the first generator.
 *
 * Go makes a system call at each of those moments, and its frame pointers tell which it is. */
#include "machine.h"

#include <pub_tool_guest.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_wordfm.h>

#if defined(VGA_amd64)
enum { FRAME = REGISTER(RBP), GOROUTINE = REGISTER(R14), ARGUMENTS_ARE_BY_CALLERS_FRAME = false };
#else
enum { FRAME = REGISTER(X29), GOROUTINE = REGISTER(X28), ARGUMENTS_ARE_BY_CALLERS_FRAME = true };
#endif

enum { FRAMES_OF_A_READ = 6, FRAMES_OF_A_PRINT = 20 };

/* chacha8rand.State. It fills `ready` from `seed` once `next` has reached `count`. */
typedef struct chacha8 {
    uint64_t ready[32], seed[4];
    uint32_t next, count, blocks;
} chacha8;

static go_range extend_random, start_up, start_timer, run_round, run_child; /* functions */
static go_range small_generator, large_generator; /* fields of runtime.m */
static go_range benchmarks_name;                  /* a field of testing.B */

void find_go_generators(const go_module *module) {
    extend_random = go_function_called(module, "runtime.extendRandom");
    start_up = go_function_called(module, "runtime.schedinit");
    start_timer = go_function_called(module, "testing.(*B).StartTimer");
    run_round = go_function_called(module, "testing.(*B).runN");
    run_child = go_function_called(module, "testing.(*B).Run");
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
    return address && is_readable(address, sizeof address) ? *(const Addr *)address : 0;
}

/* The frame that returns into `function`, among the innermost `depth`, or 0. A frame is its
 * caller's frame pointer, and then the return address. */
static Addr frame_under(ThreadId thread, go_range function, int depth) {
    Addr frame = function.size ? register_of(thread, FRAME) : 0;
    for (int i = 0; frame && i < depth; i++, frame = word_at(frame))
        if (is_in_range(function, word_at(frame + sizeof frame)))
            return frame;
    return 0;
}

/* The testing.B whose round is beginning, or 0. StartTimer has saved it in its caller's frame. */
static Addr benchmark_that_begins(ThreadId thread) {
    Addr callee = frame_under(thread, start_timer, FRAMES_OF_A_READ), frame = word_at(callee);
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

static const uint64_t fnv_prime = 0x100000001b3;

static uint64_t hash_of_name(Addr benchmark) {
    Addr name = benchmark + benchmarks_name.start;
    const UChar *text = (const UChar *)word_at(name);
    SizeT length = benchmarks_name.size && text ? word_at(name + sizeof name) : 0;
    uint64_t hash = program_seed;
    for (SizeT i = 0; i < length && is_readable((Addr)(text + i), 1); i++)
        hash = (hash ^ text[i]) * fnv_prime;
    return hash;
}

/* Each key has a series of its own, so that a benchmark's seeds do not depend on the others. */
static uint64_t next_seed(uint64_t key) {
    static WordFM *uses;
    if (!uses)
        uses = VG_(newFM)(VG_(malloc), "papikit.seeds", VG_(free), NULL);
    UWord count = 0;
    VG_(lookupFM)(uses, NULL, &count, key);
    VG_(addToFM)(uses, key, count + 1);
    return (key ^ (count + 1)) * fnv_prime;
}

static uint64_t latest_name; /* its hash */

void notice_go_result(system_call *write) {
    if (frame_under(write->thread, run_child, FRAMES_OF_A_PRINT))
        seed_generators(write->thread, next_seed(~latest_name));
}

void fix_go_randomness(ThreadId thread, Int clock, struct vki_timespec *time) {
    Addr benchmark = clock == VKI_CLOCK_REALTIME ? benchmark_that_begins(thread) : 0;
    if (benchmark) {
        latest_name = hash_of_name(benchmark);
        seed_generators(thread, next_seed(latest_name));
    } else if (frame_under(thread, extend_random, FRAMES_OF_A_READ)) {
        *time = timespec_of(0);
    } else if (frame_under(thread, start_up, FRAMES_OF_A_READ)) {
        seed_generators(thread, program_seed);
    }
}
