"""
    Papikit

Count what code costs the processor. A count is right, or it says why it is not.

```julia
f() = sum(sin, -1:0.1:1)
@profile f()
@sample [TASK_CLOCK, "page-faults"] f() runs=100
```

Start with [`@profile`](@ref), [`@sample`](@ref), [`counters`](@ref), [`@region`](@ref) and
[`EventSet`](@ref). [`doctor`](@ref) explains what this machine can count, and
[`Papikit.simulate`](@ref) makes presets such as `TOT_INS` count on any machine.

An event is an exported constant, or a string or symbol in any spelling. The C library is loaded at
first use, from `PAPIKIT_LIBRARY` if that is set, so `using Papikit` succeeds on any machine.
"""
module Papikit

using Libdl: Libdl

export Event, PapiError
export counters, @counted, profile, @profile, sample, @sample, hotspots
export EventSet, start_counters, read_counters, read_counters!, accum_counters!, reset_counters!,
    stop_counters, stop_counters!
export region, @region, region_begin, region_end, regions, configure_regions
export save, load, compare, check_baseline
export available_events, available_presets, native_events, list_components, event_info,
    machine_info, doctor

include("library.jl")
include("structs.jl")
include("records.jl")
include("errors.jl")
include("constants.jl")
include("events.jl")
include("options.jl")
include("runtime.jl")
include("allocations.jl")
include("tasks.jl")
include("results.jl")
include("notes.jl")
include("rows.jl")
include("merging.jl")
include("comparisons.jl")
include("formats.jl")
include("eventsets.jl")
include("measuring.jl")
include("macros.jl")
include("regions.jl")
include("hotspots.jl")
include("allocator.jl")
include("baselines.jl")
include("machine.jl")
include("restart.jl")
include("precompile.jl")

@eval export $(Symbol.(instances(Event))...)

if VERSION >= v"1.11"
    eval(Expr(:public,
        :Status, keys(STATUSES)...,
        :Result, :Value, :value, :amount, :Statistics, :statistics, :Hotspot, :Gap, :Note, :rows,
        :Comparison, :Change, :ProfiledFunction, :ProfiledLine,
        :EventInfo, :Component, :MachineInfo, :NOT_COUNTED,
        :BaselineFailure, :real_ns, :thread_cpu_ns, :process_cpu_ns, :release, :library_version,
        :simulate))
end

end
