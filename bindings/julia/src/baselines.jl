# Checking a function against its baseline. The rules are the library's.

"""
    Papikit.BaselineFailure

What [`check_baseline`](@ref) throws. `message` has the counts, the functions that changed most, and
how to accept the change.
"""
struct BaselineFailure <: Exception
    message::String
end

Base.showerror(io::IO, failure::BaselineFailure) = print(io, failure.message)

function open_baseline_sampler(events::String, options::papikit_options, answer::Symbolizer)
    naming = papikit_hotspots_options(;
        context = pointer_from_objref(answer), symbolizer = symbolizer_address())
    place = result_place()
    @checked papikit_sampler_open_for_baseline(events::Cstring, options::Ref{papikit_options},
        C_NULL::Ptr{Cvoid}, naming::Ref{papikit_hotspots_options}, place::Ref{Ptr{Cvoid}})
    return place[]
end

function measure_for_baseline(f::F, events::String, options::papikit_options) where {F}
    answer = Symbolizer("", "")
    pin = hold!(current_pin())
    try
        Base.donotdelete(@noinline f())  # Compiling it leaves gaps too.
        fillers = gap_fillers()
        GC.@preserve answer fillers begin
            sampler = open_baseline_sampler(events, options, answer)
            # The library chooses how long to warm up, so no call is known here to be recorded.
            return finish_sampler(sampler, f, typemax(UInt64), false)
        end
    finally
        let_go!(pin)
    end
end

"The outcome and the message."
function judge(name::String, result::Result, flags::Int, folder::String, limits::String)
    place = result_place()
    GC.@preserve folder limits begin
        options = papikit_baseline_options(;
            flags, folder = text_or_null(folder), fail_over = text_or_null(limits))
        @checked papikit_baseline_check(name::Cstring, result::Ptr{Cvoid}, C_NULL::Ptr{Cvoid},
            options::Ref{papikit_baseline_options}, place::Ref{Ptr{Cvoid}})
    end
    verdict, info = place[], blank(papikit_verdict_info)
    try
        @checked papikit_verdict_describe(verdict::Ptr{Cvoid}, info::Ref{papikit_verdict_info})
        return info[].outcome, unsafe_string(info[].message)
    finally
        @papikit papikit_verdict_free(verdict::Ptr{Cvoid})::Cvoid
    end
end

@noinline function announce(outcome::Int32, message::String)
    outcome == papikit_outcome.failed && throw(BaselineFailure(message))
    # Not logged: Julia's logger would have to be compiled first, which is slow under the simulator.
    outcome == papikit_outcome.passed || print(stderr, message * "\n")
    return true
end

"""
    check_baseline(f, name, events = nothing; fail_over, folder, accept, with_gc, options...)

Measure `f()`, and check it against the baseline `name`, or save it if there is none yet. Return
`true`, for `@test`, or throw a [`Papikit.BaselineFailure`](@ref). A baseline that was saved, or a
change that noise may explain, is reported on `stderr`.

```julia
@test check_baseline(() -> sort(numbers), "sort")
```

With no `events` it counts those of `PAPIKIT_EVENTS`, or else `TOT_INS`.

# Options

- `fail_over`: limits in percent, as `[TOT_INS => 1]`; by default 2% on each event
- `folder`: where baselines are kept; by default `"baselines"`. `PAPIKIT_BASELINES` overrides it
- `accept`: save this measurement as the new baseline, as `PAPIKIT_ACCEPT=1` does
- `with_gc`: leave the collector's share in

The other options are those of [`counters`](@ref).
"""
function check_baseline(f::F, name::AbstractString, events = nothing; fail_over = "",
        folder::AbstractString = "", accept::Bool = false, with_gc::Bool = false,
        options...) where {F}
    limits = limit_list(fail_over)
    flags = accept * papikit_baseline_flag.accept | with_gc * papikit_baseline_flag.with_gc
    counting = counting_options(; options..., split_gc = !with_gc)
    result = measure_for_baseline(f, event_list(events), counting)
    return announce(judge(String(name), result, flags, String(folder), limits)...)
end
