// A suite for Google Benchmark. SIZE is the turns of "base", and TROUBLE makes it misbehave.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>
#include <unistd.h>

static bool has_trouble(const std::string &name) {
    const char *trouble = std::getenv("TROUBLE");
    return trouble && name == trouble;
}

static inline void spin(long left) {
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(left) : : "cc");
#endif
}

static void hand_over(benchmark::State &state, bool reads_clock) {
    for (auto _ : state) {
        spin(500000);
        auto began = std::chrono::steady_clock::now();
        std::thread(spin, 100000).join();
        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
        state.SetIterationTime(reads_clock ? taken.count() : 0.001);
    }
}

static void turn(benchmark::State &state, long turns) {
    if (has_trouble("crash"))
        std::abort();
    if (has_trouble("error"))
        state.SkipWithError("no input");
    bool sleeps = has_trouble("sleep");
    for (auto _ : state) {
        spin(turns);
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
    if (has_trouble("timing")) {
        benchmark::RegisterBenchmark("own/clock", hand_over, true)->UseManualTime();
        benchmark::RegisterBenchmark("own/constant", hand_over, false)->UseManualTime();
        benchmark::RegisterBenchmark("own/real", hand_over, true)->Threads(2)->UseRealTime();
        benchmark::RegisterBenchmark("own/cpu", turn, 10000)->Threads(2);
        benchmark::RegisterBenchmark("own/turn(int[])", turn, 10000)->Threads(4)->UseRealTime();
        benchmark::RegisterBenchmark("own/all", turn, 10000)->Threads(2)->MeasureProcessCPUTime();
    }
    benchmark::Initialize(&count, words);
    benchmark::RunSpecifiedBenchmarks();
}
