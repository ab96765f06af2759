# What the conformance scenarios cannot say: macros, tasks, exceptions and the collector.

# A task needs a second thread to move to.
if Threads.nthreads(:default) == 1
    run(`$(Base.julia_cmd()) --threads=2 $(@__FILE__)`)
    exit()
end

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
    include("allocations.jl")
    include("notes.jl")
    include("gate.jl")
    include("baselines.jl")
    include("tasks.jl")
end
