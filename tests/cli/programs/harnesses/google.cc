// A suite for Google Benchmark. SIZE is the turns of "base", and TROUBLE makes it misbehave.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <string>
#include <unistd.h>

static bool has_trouble(const std::string &name) {
    const char *trouble = std::getenv("TROUBLE");
    return trouble && name == trouble;
}

static void turn(benchmark::State &state, long turns) {
    if (has_trouble("crash"))
        std::abort();
    if (has_trouble("error"))
        state.SkipWithError("no input");
    bool sleeps = has_trouble("sleep");
    for (auto _ : state) {
        long left = turns;
#if defined(__x86_64__)
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#else
        __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(left) : : "cc");
#endif
        if (sleeps)
            usleep(1000);
    }
}

int main(int count, char **words) {
    const char *size = std::getenv("SIZE");
    benchmark::RegisterBenchmark("base", turn, size ? std::atol(size) : 10000);
    if (!has_trouble("vanish"))
        benchmark::RegisterBenchmark(has_trouble("twins") ? "base" : "more", turn, 10300)
            ->Unit(benchmark::kMicrosecond);
    benchmark::Initialize(&count, words);
    benchmark::RunSpecifiedBenchmarks();
}
