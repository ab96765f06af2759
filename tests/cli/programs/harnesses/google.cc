// A suite for Google Benchmark. SIZE is the turns of "base", and TROUBLE makes it misbehave.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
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
    int sleep_us = has_trouble("sleep") ? 1000 : has_trouble("nap") ? 15 : 0;
    for (auto _ : state) {
        spin(turns);
        if (sleep_us)
            usleep(sleep_us);
    }
}

static void after_first_use(benchmark::State &state) {
    for (auto _ : state) {
        [[maybe_unused]] static const bool table = (spin(6000000), true);
        spin(100);
    }
}

static void flush_at_times(benchmark::State &state) {
    long done = 0;
    for (auto _ : state)
        spin(done++ % 100 ? 20000 : 200000);
}

static void flush_and_sleep_at_times(benchmark::State &state) {
    long done = 0;
    for (auto _ : state) {
        spin(++done % 50 ? 50000 : 300000);
        if (done % 50 == 0)
            usleep(50);
    }
}

static void keep_pace(benchmark::State &state) {
    auto next = std::chrono::steady_clock::now();
    for (auto _ : state) {
        spin(200);
        std::this_thread::sleep_until(next += std::chrono::microseconds(2));
    }
}

// As if the timer were unsteady: each run of the suite sleeps for longer.
static void sleep_unevenly(benchmark::State &state) {
    static const long runs = (std::ofstream("runs", std::ios::app) << ' ').tellp();
    for (auto _ : state) {
        spin(20000);
        usleep(1000 + 10 * runs);
    }
}

int main(int count, char **words) {
    const char *size = std::getenv("SIZE");
    long turns = size ? std::atol(size) : 10000;
    benchmark::RegisterBenchmark("base", turn, turns);
    if (!has_trouble("vanish"))
        benchmark::RegisterBenchmark(has_trouble("twins") ? "base" : "more", turn, 10300)
            ->Unit(benchmark::kMicrosecond);
    if (has_trouble("timing")) {
        benchmark::RegisterBenchmark("own/clock", hand_over, true)->UseManualTime();
        benchmark::RegisterBenchmark("own/constant", hand_over, false)->UseManualTime();
        benchmark::RegisterBenchmark("own/real", hand_over, true)->Threads(2)->UseRealTime();
        benchmark::RegisterBenchmark("own/cpu", turn, 10000)->Threads(2);
        benchmark::RegisterBenchmark("own/turn(int[])", turn, 10000)->Threads(4)->UseRealTime();
        benchmark::RegisterBenchmark("own/all", turn, turns)->Threads(2)->MeasureProcessCPUTime();
    }
    if (has_trouble("uneven")) {
        benchmark::RegisterBenchmark("own/lazy", after_first_use);
        benchmark::RegisterBenchmark("own/flush", flush_at_times);
        benchmark::RegisterBenchmark("own/sleep", sleep_unevenly)->Iterations(10);
    }
    if (has_trouble("rare"))
        benchmark::RegisterBenchmark("own/rare", flush_and_sleep_at_times);
    if (has_trouble("paced"))
        benchmark::RegisterBenchmark("own/paced", keep_pace)->Iterations(100000);
    benchmark::Initialize(&count, words);
    benchmark::RunSpecifiedBenchmarks();
}
