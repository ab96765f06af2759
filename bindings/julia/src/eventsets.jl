"""
    EventSet(events = []; options...)
    EventSet(event, event...; options...)
    EventSet(f, events = []; options...)

A list of events to start, read and stop at will. Any number of sets may run at once, nested or
overlapping. The options are those of [`counters`](@ref), and `nothing` gives the default events.

`push!` and `append!` try each event, and throw if it cannot count or does not fit. `delete!`,
`empty!`, `in` and `length` work too, and iteration gives the events' names.

`close` frees the set, as does the collector. The last form closes it after `f(set)`.

```julia
EventSet([TASK_CLOCK, PAGE_FAULTS]) do set
    start_counters(set)
    work()
    stop_counters(set)
end
```
"""
mutable struct EventSet
    @atomic handle::UInt64
    "Room for a read, made beforehand so that no allocation is counted."
    const counts::Vector{Int64}
    "While the set runs, what keeps the task that started it on its thread."
    pin::Union{Nothing,Pin}
    "While it runs, as of its start. Afterwards, what its run added to them."
    clocks::RuntimeClocks

    function EventSet(events = (); options...)
        settings = counting_options(; options...)
        names = event_list(events)
        empty = isempty(names) && events !== nothing
        handle = empty ? create_set(settings) : open_set(names, settings)
        return finalizer(free, new(handle, Int64[], nothing, RuntimeClocks(0, 0)))
    end
end

function EventSet(first::EventName, second::EventName, rest::EventName...; options...)
    return EventSet((first, second, rest...); options...)
end

function EventSet(f::Function, events = (); options...)
    set = EventSet(events; options...)
    try
        return f(set)
    finally
        close(set)
    end
end

function create_set(options::papikit_options)
    handle = Ref{UInt64}(0)
    @checked papikit_set_create(options::Ref{papikit_options}, handle::Ref{UInt64})
    return handle[]
end

function open_set(events::String, options::papikit_options)
    handle = Ref{UInt64}(0)
    @checked papikit_set_open(events::Cstring, options::Ref{papikit_options}, handle::Ref{UInt64})
    return handle[]
end

destroy_set(handle::UInt64) = @papikit papikit_set_destroy(handle::UInt64)::Int32

# Passing the set itself to a call keeps its finalizer from running meanwhile.
Base.cconvert(::Type{UInt64}, set::EventSet) = set
Base.unsafe_convert(::Type{UInt64}, set::EventSet) = @atomic :monotonic set.handle

function free(set::EventSet)
    handle = @atomicswap set.handle = UInt64(0)
    handle == 0 || destroy_set(handle)
    return nothing
end

function unpin!(set::EventSet)
    pin, set.pin = set.pin, nothing
    pin === nothing || let_go!(pin)
    return nothing
end

Base.close(set::EventSet) = (free(set); unpin!(set))
Base.isopen(set::EventSet) = (@atomic set.handle) != 0

function Base.length(set::EventSet)
    size = Ref{UInt64}(0)
    @checked papikit_set_size(set::UInt64, size::Ref{UInt64})
    return Int(size[])
end

function raw_value(set::EventSet, index::Int)
    raw = blank(papikit_value)
    @checked papikit_set_value(set::UInt64, index::UInt64, raw::Ref{papikit_value})
    return raw[]
end

function find_event(set::EventSet, event::EventName)
    index = Ref{UInt64}(0)
    code = @papikit papikit_set_find(
        set::UInt64, spelling(event)::Cstring, index::Ref{UInt64})::Int32
    return found(code, index[])
end

value(set::EventSet, event::EventName) = Value(raw_value(set, index_of(set, event)))

Base.eltype(::Type{EventSet}) = String

function Base.iterate(set::EventSet, index::Int = 0)
    return index < length(set) ? (unsafe_string(raw_value(set, index).event), index + 1) : nothing
end

Base.in(event::EventName, set::EventSet) = find_event(set, event) !== nothing

function Base.push!(set::EventSet, event::Event)
    @checked papikit_set_add(set::UInt64, event::Int32)
    return set
end

function Base.push!(set::EventSet, event)
    @checked papikit_set_add_named(set::UInt64, spelling(event)::Cstring)
    return set
end

# One call, so that all are added or none.
function Base.append!(set::EventSet, events)
    names = event_list(events)
    return isempty(names) ? set : push!(set, names)
end

function Base.delete!(set::EventSet, event)
    @checked papikit_set_remove_named(set::UInt64, spelling(event)::Cstring)
    return set
end

function Base.empty!(set::EventSet)
    @checked papikit_set_clear(set::UInt64)
    return set
end

function Base.show(io::IO, set::EventSet)
    isopen(set) || return print(io, "EventSet(closed)")
    print(io, "EventSet([", join(repr.(collect(set)), ", "), "])")
end

function result_of(set::Union{EventSet,UInt64})
    place = result_place()
    @checked papikit_set_result(set::UInt64, place::Ref{Ptr{Cvoid}})
    return Result(place[])
end

"""
    Papikit.Result(set::EventSet)

The set's counts as a result, to print, save or compare. A running set is read first.
"""
function Result(set::EventSet)
    spent = set.pin === nothing ? set.clocks : RuntimeClocks() - set.clocks
    return note_runtime!(result_of(set), spent)
end

const Buffer{T} = Union{DenseVector{T},Base.FastContiguousSubArray{T,1,<:DenseArray{T}}}

scratch(set::EventSet) = resize!(set.counts, length(set))
with_missing(counts::Vector{Int64}) = Count[or_missing(count) for count in counts]

"""
    start_counters(set) -> set

Count from zero. The calling task stays on its thread until it stops or closes the set.
"""
function start_counters(set::EventSet)
    fill!(scratch(set), 0)
    pin, clocks = current_pin(), RuntimeClocks()
    @checked papikit_set_start(set::UInt64)
    set.pin, set.clocks = hold!(pin), clocks
    return set
end

"""
    read_counters(set) -> Vector{Union{Missing,Int64}}

The counts so far, in the set's order: zeros before the first start, and the final counts after a
stop.
"""
read_counters(set::EventSet) = with_missing(read_counters!(set, scratch(set)))

"""
    read_counters!(set, counts) -> counts

Store the counts so far in a contiguous vector of `Int64` or `Float64`, allocating nothing. An
event that was not counted gives [`Papikit.NOT_COUNTED`](@ref) or `NaN`.
"""
function read_counters!(set::EventSet, counts::Buffer{Int64})
    @checked papikit_set_read(set::UInt64, counts::Ptr{Int64}, length(counts)::UInt64)
    return counts
end

function read_counters!(set::EventSet, counts::Buffer{Float64})
    @checked papikit_set_read_f64(set::UInt64, counts::Ptr{Float64}, length(counts)::UInt64)
    return counts
end

"""
    accum_counters!(set, sums) -> sums

Add the counts to a contiguous vector of `Int64` or `Float64` and reset them, in one reading.
"""
function accum_counters!(set::EventSet, sums::Buffer{Int64})
    @checked papikit_set_accum(set::UInt64, sums::Ptr{Int64}, length(sums)::UInt64)
    return sums
end

function accum_counters!(set::EventSet, sums::Buffer{Float64})
    @checked papikit_set_accum_f64(set::UInt64, sums::Ptr{Float64}, length(sums)::UInt64)
    return sums
end

"""
    reset_counters!(set) -> set

Take the counts back to zero, whether or not the set runs.
"""
function reset_counters!(set::EventSet)
    @checked papikit_set_reset(set::UInt64)
    return set
end

"""
    stop_counters(set) -> Vector{Union{Missing,Int64}}

Stop, and return the final counts.
"""
stop_counters(set::EventSet) = with_missing(stop_counters!(set, scratch(set)))

"""
    stop_counters!(set, counts) -> counts

Stop, and store the final counts in a contiguous vector of `Int64`.
"""
function stop_counters!(set::EventSet, counts::Buffer{Int64})
    @checked papikit_set_stop(set::UInt64, counts::Ptr{Int64}, length(counts)::UInt64)
    set.clocks = RuntimeClocks() - set.clocks
    unpin!(set)
    return counts
end

"""
    Papikit.release()

Close the counters that the calling thread keeps open between measurements.
"""
release() = @papikit papikit_release()::Cvoid
