# What the conformance scenarios cannot say: macros, tasks, exceptions and the collector.
# The tasks' tests need two or more threads, so a process with one starts another that has them.

using Papikit
using Papikit: Result, statistics, value
using Test

include("workload.jl")

@testset "Papikit" begin
    include("package.jl")
    include("macros.jl")
    include("eventsets.jl")
    include("results.jl")
    include("regions.jl")
    include("runtime.jl")
    if Threads.nthreads(:default) > 1
        include("tasks.jl")
    else
        @test success(pipeline(`$(Base.julia_cmd()) --threads=2 $(@__FILE__)`; stdout, stderr))
    end
end
