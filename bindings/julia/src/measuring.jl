# Scopes, profile and sample. Each specialises on the measured function, so that Julia compiles it,
# and whatever it calls with known types, before any counter starts.

"""
    counters(f, events = nothing; options...) -> Papikit.Result

Count one call of `f()`, with nothing subtracted. The task stays on its thread meanwhile, and the
counters stop even if `f` throws. [`@counted`](@ref) also returns the value.

```julia
result = counters([TASK_CLOCK, PAGE_FAULTS]) do
    work()
end
result[PAGE_FAULTS]
```

# Options

- `scope`: `:thread` (the default); `:children` adds the threads and processes started meanwhile;
  `:process` adds the existing threads, and so the tasks of `Threads.@spawn`; `:command` is only the
  programs run meanwhile
- `domain`: `:user`, `:kernel` or `:all`, honoured or refused. The default is user mode, where the
  event allows
- `pid`: count that process instead
- `multiplex`: share the counters in turns, and estimate
- `skip_unavailable`: an event that cannot count is `missing`, not a [`PapiError`](@ref)
- `split_gc`: keep the collector's share of each count, in [`Papikit.value`](@ref). That covers
  the collections that this thread runs, with the finalizers that follow them. A note says if other
  threads did the collector's work
- `descendants`: with `scope = :process`, add the child processes that already exist
"""
function counters(f::F, events = nothing; options...) where {F}
    return counted(f, events; options...).result
end

function counted(f::F, events; options...) where {F}
    set = @own_work open_set(event_list(events), counting_options(; options...))
    pin = @own_work hold!(current_pin())
    try
        task_number(pin) == 0 || @own_work watch_for_wait!(pin)
        waits, before = pin.waits, RuntimeClocks()
        @checked papikit_set_start(set::UInt64)
        value = @noinline f()
        Base.donotdelete(value)
        @checked papikit_set_stop(set::UInt64, C_NULL::Ptr{Int64}, 0::UInt64)
        spent = RuntimeClocks() - before
        waited = task_number(pin) != 0 && pin.waits != waits
        return (; value, result = @own_work block_result(set, spent, waited))
    finally
        destroy_set(set)
        let_go!(pin)
    end
end

function block_result(set::UInt64, spent::RuntimeClocks, waited::Bool)
    result = note_runtime!(result_of(set), spent)
    waited && result.scope === :thread && add_note!(result, "other-tasks", WAITED)
    return result
end

do_nothing() = Base.donotdelete(nothing)

# The next step reports a failure of either call.
@noinline function measure_step(sampler::Ptr{Cvoid}, f::F) where {F}
    @papikit papikit_sampler_begin(sampler::Ptr{Cvoid})::Int32
    Base.donotdelete(@noinline f())
    @papikit papikit_sampler_end(sampler::Ptr{Cvoid})::Int32
    return nothing
end

function next_step(sampler::Ptr{Cvoid})
    step = Ref{Int32}(0)
    @checked papikit_sampler_next(sampler::Ptr{Cvoid}, step::Ref{Int32})
    return step[]
end

"Take a sampler to its end. Return whether Julia compiled anything during a recorded call."
function take_steps(sampler::Ptr{Cvoid}, f::F, warmup::UInt64, gcfirst::Bool) where {F}
    calls, compiled = 0, false
    while (step = next_step(sampler)) != papikit_step.done
        if step == papikit_step.work
            recorded = (calls += 1) > warmup
            recorded && gcfirst && GC.gc()
            before = compile_ns()
            measure_step(sampler, f)
            compiled |= recorded && compile_ns() != before
        else
            measure_step(sampler, do_nothing)
        end
    end
    return compiled
end

@noinline function warn_of_compiler(result::Result)
    add_note!(result, "compiler", COMPILED)
    @warn "Julia compiled code during a measured call, so the counts may include the compiler. " *
          "Measure again, or raise `warmup`." _file = nothing
end

function run_sampler(f::F, events::String, options::papikit_options, sampling::papikit_sampling,
        gcfirst::Bool) where {F}
    place = result_place()
    @checked papikit_sampler_open(events::Cstring, options::Ref{papikit_options},
        sampling::Ref{papikit_sampling}, place::Ref{Ptr{Cvoid}})
    return finish_sampler(place[], f, sampling.warmup, gcfirst)
end

"Take a sampler's steps, free it, and return its result."
function finish_sampler(sampler::Ptr{Cvoid}, f::F, warmup::UInt64, gcfirst::Bool) where {F}
    place = result_place()
    pin = hold!(current_pin())
    try
        compiled = take_steps(sampler, f, warmup, gcfirst)
        @checked papikit_sampler_result(sampler::Ptr{Cvoid}, place::Ref{Ptr{Cvoid}})
        result = Result(place[])
        compiled && warn_of_compiler(result)
        return result
    finally
        @papikit papikit_sampler_free(sampler::Ptr{Cvoid})::Cvoid
        let_go!(pin)
    end
end

function sampling_plan(runs::Union{Nothing,Integer}, seconds::Union{Nothing,Real}, warmup::Integer,
        settle::Bool = false)
    warmup >= 0 || throw(ArgumentError("warmup must be zero or more, not $warmup"))
    budget_ns = ceil(Int64, min(1e9 * positive("seconds", seconds), 1e18))
    # Settling always makes a first call, and `take_steps` must know that it is not recorded.
    return papikit_sampling(; runs = positive("runs", runs), budget_ns,
        warmup = max(warmup, settle), flags = settle * papikit_sampling_flag.settle)
end

"""
    profile(f, events = nothing; warmup = 0, gcfirst = false, options...) -> Papikit.Result

Measure one call of `f()`, less the cost of measuring. Events that do not fit on the counters
together are counted in several exact passes, with a call for each.

`warmup` calls come first, unrecorded, and `gcfirst` collects garbage before a measured call. A
warning says if Julia compiled code during one. The options are those of [`counters`](@ref).

Julia may work out an expression of constants while compiling, which leaves nothing to count, so
pass inputs in variables.
"""
function profile(f::F, events = nothing; warmup::Integer = 0, gcfirst::Bool = false,
        options...) where {F}
    plan = sampling_plan(1, nothing, warmup)
    return run_sampler(f, event_list(events), counting_options(; options...), plan, gcfirst)
end

"""
    sample(f, events = nothing; runs, seconds, warmup = 1, settle = false, gcfirst = false,
        options...)

Measure repeated calls of `f()`, as [`profile`](@ref) does one, and return a
[`Papikit.Result`](@ref) of the medians. [`Papikit.statistics`](@ref) has each run's count.

It ends after `runs` or `seconds`, whichever is given and comes first; with neither, after 1,000
runs or a second. With `settle`, the warm-up goes on until the counts stop falling, for up to 30
more calls.
"""
function sample(f::F, events = nothing; runs::Union{Nothing,Integer} = nothing,
        seconds::Union{Nothing,Real} = nothing, warmup::Integer = 1, settle::Bool = false,
        gcfirst::Bool = false, options...) where {F}
    plan = sampling_plan(runs, seconds, warmup, settle)
    return run_sampler(f, event_list(events), counting_options(; options...), plan, gcfirst)
end
