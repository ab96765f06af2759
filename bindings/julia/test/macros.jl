@testset "@profile" begin
    result = @profile [TASK_CLOCK, "page-faults"] touch_pages(1000)
    @test collect(keys(result)) == ["TASK_CLOCK", "PAGE_FAULTS"]
    @test result[PAGE_FAULTS] in about(1000)
    @test result.runs == 1
    @test (@profile touch_pages(500))[PAGE_FAULTS] in about(500)

    calls = Ref(0)
    @profile PAGE_FAULTS calls[] += 1
    @test calls[] == 1
    @profile PAGE_FAULTS (calls[] += 1) warmup=3
    @test calls[] == 5

    collections = Base.gc_num().full_sweep
    @profile PAGE_FAULTS nothing gcfirst=true
    @test Base.gc_num().full_sweep > collections
end

@testset "@sample" begin
    pages = Ref(0)
    result = @sample PAGE_FAULTS touch_pages(pages[] += 100) runs=3
    spread = statistics(result, PAGE_FAULTS)
    @test spread.runs == 3
    @test all(spread.values .∈ about.([200, 300, 400]))  # The first call was the warm-up.
    @test result[PAGE_FAULTS] == spread.median == spread.values[2]

    nap() = Libc.systemsleep(0.01)
    @test sample(nap, PAGE_FAULTS; seconds = 0.05).runs in 1:6
    @test sample(nap, PAGE_FAULTS; seconds = Inf, runs = 2).runs == 2
    @test_throws "runs must be positive" sample(nap; runs = 0)
    @test_throws "seconds must be positive" sample(nap; seconds = NaN)
    @test_throws "warmup must be zero or more" sample(nap; warmup = -1)
end

@testset "@counted" begin
    pages, result = @counted [PAGE_FAULTS] touch_pages(300)
    @test pages == 300
    @test result[PAGE_FAULTS] in about(300)
    @test ismissing(value(result, PAGE_FAULTS).overhead)
end

# Uses the macros with none of the package's other names in scope, and some of them shadowed.
module Elsewhere
using Papikit: @profile, @region

function measure(work)
    profile = label = region_end = 1
    return @region "elsewhere" @profile "PAGE_FAULTS" work(200label) warmup=profile
end
end

@testset "macro arguments" begin
    @test Elsewhere.measure(touch_pages)[PAGE_FAULTS] in about(200)
    @test_throws "write @profile [events] expression" @macroexpand @profile
    @test_throws "is always an option" @macroexpand @sample x = f()
    @test_throws "write @counted" @macroexpand @counted a b c
    @test_throws MethodError @profile touch_pages(1) warmpu=1
end

@testset "the compiler" begin
    fresh(x) = touch_pages(x) + 1
    result = @test_logs profile(() -> fresh(100), PAGE_FAULTS)
    @test result[PAGE_FAULTS] in about(100)

    hidden = Any[() -> touch_pages(100) + 2, () -> touch_pages(100) + 3]
    call_next() = first(hidden)()
    @test_logs (:warn, r"Julia compiled code") profile(call_next, PAGE_FAULTS)
    popfirst!(hidden)
    result = @test_logs profile(call_next, PAGE_FAULTS; warmup = 1)
    @test result[PAGE_FAULTS] in about(100)
end
