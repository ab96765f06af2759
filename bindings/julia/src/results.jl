"""
    Papikit.Result <: AbstractDict{String,Union{Missing,Int64}}

What was measured: each event's count, in the order asked for. Any spelling indexes it, and an
event that was not counted is `missing`. For a sample, the count is the median.
Printing gives a table with derived metrics; see also [`Papikit.value`](@ref),
[`Papikit.statistics`](@ref), [`save`](@ref) and [`compare`](@ref).

A result lives in the C library's memory. To send one to another process, use [`save`](@ref) and
[`load`](@ref), not `Serialization`. Julia's collector cannot see that memory, so the package runs a
quick collection when 4,096 results have been made without one.

# Properties

- `metrics`: the derived figures by name, such as `"ipc"`
- `regions`: the results of the regions directly inside, by name
- `threads`: a result for each thread
- `intervals`: the counts over time of `papikit stat --interval`, each with its `end_ns`
- `hotspots`: the [`Papikit.Hotspot`](@ref)s, hottest first
- `functions`: a profile's [`Papikit.ProfiledFunction`](@ref)s, hottest first
- `lines`: its [`Papikit.ProfiledLine`](@ref)s, hottest first
- `notes`: lines on what is missing or went wrong; `typed_notes` has each as a
  [`Papikit.Note`](@ref)
- `complete`: whether nothing that should have been counted is missing; `gaps` has a
  [`Papikit.Gap`](@ref) for each thing that is
- `environment`: where it was measured, by names such as `"processor"` and `"runtime"`
- `scope`: such as `:thread`
- `name`: of a region or a thread, or else `""`
- `elapsed_ns`, `runs`, `calls`, `discarded`, `lost_samples`, `rank`, `pid`, `tid`: numbers, or
  `nothing` where they do not apply
"""
mutable struct Result <: AbstractDict{String,Count}
    const handle::Ptr{Cvoid}
    "The result that a region or a thread is a part of, and that frees it."
    const owner::Union{Nothing,Result}

    Result(handle::Ptr{Cvoid}, owner::Result) = new(handle, owner)
    Result(handle::Ptr{Cvoid}) = collected_in_time(new(handle, nothing))
end

# The collector cannot see the library's memory, a few kilobytes a result. Left to itself, it would
# let hundreds of megabytes of dead results pile up in a loop that allocates little else.
const MADE_SINCE_FREE = Threads.Atomic{Int}(0)
const COLLECT_EVERY = 4096

function collected_in_time(object)
    finalizer(object) do dead
        MADE_SINCE_FREE[] = 0
        free(dead)
    end
    (Threads.atomic_add!(MADE_SINCE_FREE, 1) + 1) % COLLECT_EVERY == 0 && GC.gc(false)
    return object
end

free(result::Result) = @papikit papikit_result_free(result::Ptr{Cvoid})::Cvoid

Base.unsafe_convert(::Type{Ptr{Cvoid}}, result::Result) = getfield(result, :handle)

# A result never changes, and a second object with its handle could outlive it.
Base.deepcopy_internal(result::Result, ::IdDict) = result
Base.copy(result::Result) = result

result_place() = Ref{Ptr{Cvoid}}(C_NULL)

function describe(result::Result)
    info = blank(papikit_result_info)
    @checked papikit_result_describe(result::Ptr{Cvoid}, info::Ref{papikit_result_info})
    return info[]
end

"The C indices of a list with `count` items."
indices(count::Integer) = 0:(Int(count) - 1)

"The C index of an event, or `nothing`."
function find_event(result::Result, event::EventName)
    index = Ref{UInt64}(0)
    code = @papikit papikit_result_find(
        result::Ptr{Cvoid}, spelling(event)::Cstring, index::Ref{UInt64})::Int32
    return found(code, index[])
end

found(code::Int32, index::UInt64) = code == ENOEVNT.code ? nothing : (check(code); Int(index))

index_of(holder, event::EventName) = @something find_event(holder, event) throw(KeyError(event))

"""
    Papikit.Value

One event's count and where it came from. Absent numbers are `missing`.

- `event`: its name
- `count`: for a sample, the median; for a region, with its inner regions
- `self`: a region's count without its inner regions
- `gc`: the collector's share of `count`, with `split_gc = true`
- `overhead`: what `profile` or `sample` subtracted from each run
- `source`: `:papi`, `:perf`, `:rusage`, `:valgrind`, `:runtime`, `:mixed` or `:none`
- `domain`: `:user`, `:kernel` or `:all`
- `quality`: `:exact`, `:estimated`, `:simulated` or `:not_counted`
- `share`: the part of the time that an estimate was counted, from 0 to 1
- `reason`: why the count is missing or inexact, or else `""`
"""
struct Value <: Record
    event::String
    count::Count
    self::Count
    gc::Count
    overhead::Count
    source::Symbol
    domain::Symbol
    quality::Symbol
    share::Figure
    reason::String
end

function Value(raw::papikit_value)
    return Value(unsafe_string(raw.event), or_missing(raw.count), or_missing(raw.self),
        or_missing(raw.gc), or_missing(raw.overhead), source_word(raw.source),
        domain_word(raw.domain), quality_word(raw.quality), or_missing(raw.share),
        unsafe_string(raw.reason))
end

function raw_value(result::Result, index::Int)
    raw = blank(papikit_value)
    @checked papikit_result_value(result::Ptr{Cvoid}, index::UInt64, raw::Ref{papikit_value})
    return raw[]
end

"""
    Papikit.value(result, event) -> Papikit.Value
    Papikit.value(set::EventSet, event) -> Papikit.Value

An event's count with its source, domain and quality. A set gives the count of its latest read.
"""
function value(result::Result, event::EventName)
    return GC.@preserve result Value(raw_value(result, index_of(result, event)))
end

"""
    Papikit.amount(result, event) -> (; value, unit)

An event's count with its fraction, which `result[event]` rounds, or `missing`. The unit is
`"Joules"`, say, or `""` for a plain count.
"""
function amount(result::Result, event::EventName)
    raw = raw_value(result, index_of(result, event))
    return (; value = or_missing(raw.amount), unit = GC.@preserve result unsafe_string(raw.unit))
end

Base.length(result::Result) = Int(describe(result).values)

function Base.iterate(result::Result, index::Int = 0)
    index < length(result) || return nothing
    raw = raw_value(result, index)
    event = GC.@preserve result unsafe_string(raw.event)
    return Pair{String,Count}(event, or_missing(raw.count)), index + 1
end

Base.haskey(result::Result, key) = key isa EventName && find_event(result, key) !== nothing

function Base.get(result::Result, key, default)
    index = key isa EventName ? find_event(result, key) : nothing
    return index === nothing ? default : or_missing(raw_value(result, index).count)
end

function Base.get(default::Base.Callable, result::Result, key)
    return haskey(result, key) ? result[key] : default()
end

"""
    Papikit.Statistics

One event over the runs of a sample: `runs`, `min`, `max`, `median`, `mean`, `stddev`, and each
run's count in `values`. Absent numbers are `missing`.
"""
struct Statistics <: Record
    runs::Int
    min::Count
    max::Count
    median::Figure
    mean::Figure
    stddev::Figure
    values::Vector{Int64}
end

"""
    Papikit.statistics(result, event) -> Papikit.Statistics

An event's spread over the runs of a [`sample`](@ref). Any other result is one run.
"""
function statistics(result::Result, event::EventName)
    index = index_of(result, event)
    place = blank(papikit_statistics)
    @checked papikit_result_statistics(
        result::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_statistics})
    raw = place[]
    counts = Vector{Int64}(undef, raw.runs)
    isempty(counts) || @checked papikit_result_samples(
        result::Ptr{Cvoid}, index::UInt64, counts::Ptr{Int64}, length(counts)::UInt64)
    return Statistics(raw.runs, or_missing(raw.min), or_missing(raw.max), or_missing(raw.median),
        or_missing(raw.mean), or_missing(raw.stddev), counts)
end

"""
    Papikit.Hotspot

A function's `name`, the `file` that holds it, its number of `samples`, and its `share` of all
samples, from 0 to 1.
"""
struct Hotspot <: Record
    name::String
    file::String
    samples::Int64
    share::Float64
end

function hotspot_at(result::Result, index::Int)
    place = blank(papikit_hotspot)
    @checked papikit_result_hotspot(result::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_hotspot})
    raw = place[]
    return GC.@preserve result Hotspot(
        unsafe_string(raw.var"function"), unsafe_string(raw.var"module"), raw.samples, raw.share)
end

"""
    Papikit.ProfiledLine

What a function counted itself at one line of its source.

- `file`, `line`: `line` is 0 for code that the compiler gave none
- `function`: the innermost, where functions are inlined
- `event`, `count`: what was counted, and how many
"""
struct ProfiledLine <: Record
    file::String
    line::Int64
    var"function"::String
    event::String
    count::Int64
end

function line_at(result::Result, index::Int)
    place = blank(papikit_line)
    @checked papikit_result_line(result::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_line})
    raw = place[]
    return GC.@preserve result ProfiledLine(unsafe_string(raw.file), raw.line,
        unsafe_string(raw.var"function"), unsafe_string(raw.event), raw.count)
end

"""
    Papikit.ProfiledFunction

A function of a profile, whether that was sampled, simulated or traced.

- `name`: or `"?"`, where no symbol covers the code
- `module`: the program or library that holds it
- `file`, `line`: where it is defined; `""` and `nothing` if unknown
- `calls`: `nothing` unless calls were traced
- `self_count`: without its callees
- `count`: with its callees, counting recursion once
- `event`, `quality`: what was counted, and the quality of `self_count`
"""
struct ProfiledFunction <: Record
    name::String
    var"module"::String
    file::String
    line::Union{Nothing,Int64}
    calls::Union{Nothing,Int64}
    self_count::Int64
    count::Int64
    event::String
    quality::Symbol
end

or_nothing(number::Int64) = number == -1 ? nothing : number

function function_at(result::Result, index::Int)
    place = blank(papikit_function)
    @checked papikit_result_function(
        result::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_function})
    raw = place[]
    return GC.@preserve result ProfiledFunction(unsafe_string(raw.name),
        unsafe_string(raw.var"module"), unsafe_string(raw.file), or_nothing(raw.line),
        or_nothing(raw.calls), raw.self_count, raw.count, unsafe_string(raw.event),
        quality_word(raw.quality))
end

"""
    Papikit.Gap

Something that should have been counted, and was not.

- `what`: such as `:process`, `:rank`, `:call` or `:ending`
- `where`: what it touches: `:totals`, `:regions`, `:everything` or `:nothing`
- `region`: the path of the one region that it touches, or else `""`
- `count`: how many are missing
- `reason`: why
"""
struct Gap <: Record
    what::Symbol
    var"where"::Symbol
    region::String
    count::Int64
    reason::String
end

function gap_at(result::Result, index::Int)
    place = blank(papikit_gap)
    @checked papikit_result_gap(result::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_gap})
    raw = place[]
    return GC.@preserve result Gap(word(raw.what), word(raw.where), unsafe_string(raw.region),
        raw.count, unsafe_string(raw.reason))
end

function setting_at(result::Result, index::Int)
    place = blank(papikit_setting)
    @checked papikit_result_environment(
        result::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_setting})
    return GC.@preserve result unsafe_string(place[].name) => unsafe_string(place[].value)
end

function metric_at(result::Result, index::Int)
    place = blank(papikit_metric)
    @checked papikit_result_metric(result::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_metric})
    name = GC.@preserve place unsafe_string(
        Ptr{UInt8}(pointer_from_objref(place)) + fieldoffset(papikit_metric, 5))
    return name => place[].value
end

function region_at(result::Result, index::Int)
    place = result_place()
    @checked papikit_result_region(result::Ptr{Cvoid}, index::UInt64, place::Ref{Ptr{Cvoid}})
    part = Result(place[], result)
    return name_of(part) => part
end

function thread_at(result::Result, index::Int)
    place = result_place()
    @checked papikit_result_thread(result::Ptr{Cvoid}, index::UInt64, place::Ref{Ptr{Cvoid}})
    return Result(place[], result)
end

function interval_at(result::Result, index::Int)
    place = result_place()
    @checked papikit_result_interval(result::Ptr{Cvoid}, index::UInt64, place::Ref{Ptr{Cvoid}})
    return Result(place[], result)
end

name_of(result::Result) = GC.@preserve result unsafe_string(describe(result).name)

list(item_at, result::Result, count::UInt64) = [item_at(result, i) for i in indices(count)]

const NUMBER_PROPERTIES =
    (:elapsed_ns, :end_ns, :runs, :calls, :discarded, :lost_samples, :rank, :pid, :tid)

function Base.propertynames(::Result, private::Bool = false)
    return (:metrics, :regions, :threads, :hotspots, :functions, :lines, :notes, :typed_notes,
        :complete, :gaps, :intervals, :environment, :scope, :name, NUMBER_PROPERTIES...)
end

Base.@constprop :aggressive function Base.getproperty(result::Result, name::Symbol)
    info = describe(result)
    name === :metrics && return Dict{String,Float64}(list(metric_at, result, info.metrics))
    name === :regions && return Dict{String,Result}(list(region_at, result, info.regions))
    name === :threads && return list(thread_at, result, info.threads)
    name === :intervals && return list(interval_at, result, info.intervals)
    name === :hotspots && return list(hotspot_at, result, info.hotspots)
    name === :functions && return list(function_at, result, info.functions)
    name === :lines && return list(line_at, result, info.lines)
    name === :notes && return list(note_at, result, info.notes)
    name === :typed_notes && return list(typed_note_at, result, info.notes)
    name === :complete && return info.complete != 0
    name === :gaps && return list(gap_at, result, info.gaps)
    name === :environment && return Dict{String,String}(list(setting_at, result, info.environment))
    name === :scope && return scope_word(info.scope)
    name === :name && return name_of(result)
    name in NUMBER_PROPERTIES ||
        throw(ArgumentError("a result has no property $name, only $(propertynames(result))"))
    return or_nothing(getfield(info, name)::Int64)
end
