# Usage: stress.jl ROUNDS LIBRARY
using Libdl
using Papikit
using Test

include("../../bindings/julia/test/workload.jl")

const ROUNDS, LIBRARY = parse(Int, ARGS[1]), ARGS[2]

descriptors() = length(readdir("/proc/self/fd"))

function churn(rounds)
    for _ in 1:rounds
        counters(GC.safepoint, "TASK_CLOCK,PAGE_FAULTS")
        @region "churn" nothing
    end
end

@testset "memory and descriptors stay flat" begin
    churn(10_000)
    regions(reset = true)
    memory, open_files = Sys.maxrss(), descriptors()
    churn(ROUNDS)
    @test Sys.maxrss() - memory < 32 * 2^20
    @test descriptors() == open_files
    @test regions().regions["churn"].calls == ROUNDS
end

faults(pages) = minimum(_ -> counters(() -> touch_pages(pages), PAGE_FAULTS)[PAGE_FAULTS], 1:3)

@testset "beside another copy of the library" begin
    other = dlopen(cp(LIBRARY, tempname(); follow_symlinks = true), RTLD_NOW | RTLD_DEEPBIND)
    set, count = Ref{UInt64}(0), Ref{Int64}(0)
    open_set, start, stop = (dlsym(other, "papikit_set_$call") for call in (:open, :start, :stop))
    @test faults(300) == 300
    @test 0 == @ccall $open_set("PAGE_FAULTS"::Cstring, C_NULL::Ptr{Cvoid}, set::Ref{UInt64})::Int32
    @test 0 == @ccall $start(set[]::UInt64)::Int32
    @test faults(300) == 300
    @test 0 == @ccall $stop(set[]::UInt64, count::Ref{Int64}, 1::UInt64)::Int32
    @test count[] >= 900
end

@testset "after someone else's PAPI_shutdown" begin
    shutdown = dlsym(dlopen(LIBRARY), :PAPI_shutdown)
    for _ in 1:3
        @test faults(300) == 300
        @ccall $shutdown()::Cvoid
    end
end
