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

const UNDONE = "the function returned an iterator or an unfinished task, whose work is not counted"

function is_undone(@nospecialize(value))
    return value isa Base.Generator || parentmodule(typeof(value)) === Iterators
end
is_undone(task::Task) = !istaskdone(task)
is_undone(channel::Channel) = isopen(channel)

function expect(sampler::Ptr{Cvoid}, name::String, rules::papikit_baseline_options)
    try
        @checked papikit_sampler_expect(
            sampler::Ptr{Cvoid}, name::Cstring, rules::Ref{papikit_baseline_options})
    catch
        @papikit papikit_sampler_free(sampler::Ptr{Cvoid})::Cvoid
        rethrow()
    end
end

function measure_for_baseline(f::F, name::String, events::String, options::papikit_options,
        rules::papikit_baseline_options) where {F}
    answer = Symbolizer("", "")
    pin = hold!(current_pin())
    try
        declare_allocators()
        undone = is_undone(@noinline f())
        GC.gc()
        GC.@preserve answer begin
            sampler = open_baseline_sampler(events, options, answer)
            expect(sampler, name, rules)
            # The library chooses how long to warm up, so no call is known here to be recorded.
            result = finish_sampler(sampler, f, typemax(UInt64), false)
        end
        undone && add_note!(result, "lazy-result", UNDONE)
        return result
    finally
        let_go!(pin)
    end
end

@noinline function judge(name::String, result::Result, rules::papikit_baseline_options)
    place = result_place()
    @checked papikit_baseline_check(name::Cstring, result::Ptr{Cvoid}, C_NULL::Ptr{Cvoid},
        rules::Ref{papikit_baseline_options}, place::Ref{Ptr{Cvoid}})
    verdict, info = place[], blank(papikit_verdict_info)
    try
        @checked papikit_verdict_describe(verdict::Ptr{Cvoid}, info::Ref{papikit_verdict_info})
        message = unsafe_string(info[].message)
        info[].outcome == papikit_outcome.failed && throw(BaselineFailure(message))
        # Not logged: the logger would have to be compiled first, which is slow under the simulator.
        info[].is_news == 0 || print(stderr, message * "\n")
        return true
    finally
        @papikit papikit_verdict_free(verdict::Ptr{Cvoid})::Cvoid
    end
end

"""
    check_baseline(f, name, events = nothing; fail_over, folder, accept, with_gc, options...)

Measure `f()`, and check it against the baseline `name`, or save it if there is none yet. Return
`true`, for `@test`, or throw a [`Papikit.BaselineFailure`](@ref). A baseline that was saved, or a
large improvement, is reported on `stderr`.

```julia
@test check_baseline(() -> sort(numbers), "sort")
```

With no `events` it counts those of `PAPIKIT_EVENTS`, or else `TOT_INS`. The first calls, which
compile `f`, are not recorded. If `f` returns a generator, a lazy iterator or an unfinished task,
the check is inconclusive: consume it inside `f`.

# Options

- `fail_over`: limits in percent, as `[TOT_INS => 1]`; by default 2% on each event. `"collector"`
  and `"waiting"` take limits too, and `Inf` turns one off
- `folder`: where baselines are kept; by default `"baselines"`. `PAPIKIT_BASELINES` overrides it
- `accept`: save this measurement as the new baseline, as `PAPIKIT_ACCEPT=1` does
- `with_gc`: leave the collector's share in

The other options are those of [`counters`](@ref).
"""
function check_baseline(f::F, name::AbstractString, events = nothing; fail_over = "",
        folder::AbstractString = "", accept::Bool = false, with_gc::Bool = false,
        options...) where {F}
    limits, place = limit_list(fail_over), String(folder)
    flags = accept * papikit_baseline_flag.accept | with_gc * papikit_baseline_flag.with_gc |
            isinteractive() * papikit_baseline_flag.rerun
    counting = counting_options(; options..., split_gc = true)
    GC.@preserve place limits begin
        rules = papikit_baseline_options(;
            flags, folder = text_or_null(place), fail_over = text_or_null(limits))
        result = measure_for_baseline(f, String(name), event_list(events), counting, rules)
        return judge(String(name), result, rules)
    end
end
