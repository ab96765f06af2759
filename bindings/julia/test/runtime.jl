"Whether the kernel opens a counter. Asking Papikit would let a broken one skip its own tests."
function kernel_opens_counters()
    perf_event_open = Sys.ARCH == :aarch64 ? 241 : 298
    software, size, task_clock, exclude_kernel_and_hypervisor = 1, 64, 1, 0x60
    attr = UInt64[software | size << 32, task_clock, 0, 0, 0, exclude_kernel_and_hypervisor, 0, 0]
    counter = @ccall syscall(perf_event_open::Clong; attr::Ptr{UInt64}, 0::Clong, (-1)::Clong,
        (-1)::Clong, 0::Clong)::Clong
    return counter >= 0 && @ccall(close(counter::Cint)::Cint) == 0
end

const CAN_OVERFLOW = kernel_opens_counters()

@testset "an exception frees the counters" begin
    descriptors() = (Papikit.release(); length(readdir("/proc/self/fd")))
    fail() = error("inside")
    fail(set) = (start_counters(set); fail())
    before = descriptors()
    for measure in (counters, profile, EventSet, (CAN_OVERFLOW ? [hotspots] : [])...)
        @test_throws "inside" measure(fail, PAGE_FAULTS)
        @test descriptors() == before
    end

    @noinline drop_running_set() = (start_counters(EventSet(PAGE_FAULTS)); nothing)
    drop_running_set()
    GC.gc()
    @test descriptors() == before
end

@testset "split_gc" begin
    clock(f) = value(counters(f, TASK_CLOCK; split_gc = true), TASK_CLOCK)
    collecting = clock(GC.gc)
    @test 0.8 * collecting.count < collecting.gc <= collecting.count
    @test clock(() -> touch_pages(100)).gc == 0
    @test ismissing(value(counters(GC.gc, TASK_CLOCK), TASK_CLOCK).gc)
end

@inline function spin(milliseconds)
    deadline = Papikit.thread_cpu_ns() + 1_000_000 * milliseconds
    state = deadline
    while Papikit.thread_cpu_ns() < deadline
        for _ in 1:200_000
            state = 31state ⊻ (state >> 7)
        end
    end
    return state
end

@noinline three_quarters() = spin(300)
@noinline one_quarter() = spin(100)

@testset "hotspots name Julia's functions" begin
    if !CAN_OVERFLOW
        @test_skip "hotspots need perf_event_open"
    else
        found = hotspots(() -> (three_quarters(), one_quarter()); period = 500_000).hotspots
        @test [hotspot.name for hotspot in found[1:2]] == ["three_quarters", "one_quarter"]
        @test found[1].share ≈ 0.75 atol = 0.05
        @test found[2].share ≈ 0.25 atol = 0.05
        @test basename(found[1].file) == "runtime.jl"
    end
end
