# No file has symbols for code that Julia compiled at run time, so the library asks for its names.

"Holds the latest answer's strings until the library has copied them."
mutable struct Symbolizer
    name::String
    file::String
end

function symbolize(answer::Symbolizer, address::UInt64, name::Ptr{Ptr{UInt8}},
        file::Ptr{Ptr{UInt8}})
    frame = last(StackTraces.lookup(Ptr{Cvoid}(address)))  # The others were inlined into it.
    frame.from_c && return Int32(0)
    answer.name, answer.file = String(frame.func), String(frame.file)
    unsafe_store!(name, pointer(answer.name))
    unsafe_store!(file, pointer(answer.file))
    return Int32(1)
end

function symbolizer_address()
    return @cfunction(symbolize, Int32, (Ref{Symbolizer}, UInt64, Ptr{Ptr{UInt8}}, Ptr{Ptr{UInt8}}))
end

function start_hotspots(event::String, period::Int64, capacity::UInt64, scope::Symbol,
        answer::Symbolizer)
    options = papikit_hotspots_options(; period, capacity, context = pointer_from_objref(answer),
        symbolizer = symbolizer_address(), scope = choose(papikit_scope, "scope", scope))
    @checked papikit_hotspots_start(event::Cstring, options::Ref{papikit_hotspots_options})
end

"""
    hotspots(f, event = TASK_CLOCK; period, capacity, scope = :thread) -> Papikit.Result

Call `f()`, and record which function the thread is in each time `event` has counted another
`period`, in nanoseconds for a clock. The result's `hotspots` are the functions, Julia's and C's,
hottest first. An inlined function counts as its caller.

`capacity` is the number of samples to make room for; the result's `lost_samples` are the rest.
With `scope = :process` it samples every thread, and needs no capacity. Under the simulator,
`TOT_INS` stands in for a clock.
"""
function hotspots(f::F, event::EventName = TASK_CLOCK; period::Union{Nothing,Integer} = nothing,
        capacity::Union{Nothing,Integer} = nothing, scope::Symbol = :thread) where {F}
    answer = Symbolizer("", "")
    place = result_place()
    GC.@preserve answer begin
        start_hotspots(spelling(event), Int64(positive("period", period)),
            UInt64(positive("capacity", capacity)), scope, answer)
        pin = hold!(current_pin())
        try
            Base.donotdelete(@noinline f())
            @checked papikit_hotspots_stop(place::Ref{Ptr{Cvoid}})
        catch
            @papikit papikit_hotspots_stop(C_NULL::Ptr{Cvoid})::Int32
            rethrow()
        finally
            let_go!(pin)
        end
    end
    return Result(place[])
end
