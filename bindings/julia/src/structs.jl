# The structs of papikit.h, field for field.

struct papikit_options
    size::UInt32
    flags::UInt32
    scope::Int32
    domain::Int32
    pid::Int64
end

struct papikit_value
    size::UInt32
    source::Int32
    domain::Int32
    quality::Int32
    count::Int64
    self::Int64
    gc::Int64
    overhead::Int64
    share::Float64
    event::Cstring
    reason::Cstring
end

struct papikit_result_info
    size::UInt32
    scope::Int32
    name::Cstring
    elapsed_ns::Int64
    calls::Int64
    discarded::Int64
    runs::Int64
    rank::Int64
    pid::Int64
    tid::Int64
    lost_samples::Int64
    values::UInt64
    metrics::UInt64
    regions::UInt64
    threads::UInt64
    hotspots::UInt64
    notes::UInt64
end

struct papikit_statistics
    size::UInt64
    runs::UInt64
    min::Int64
    max::Int64
    median::Float64
    mean::Float64
    stddev::Float64
end

struct papikit_metric
    size::UInt64
    value::Float64
    event::Cstring
    unit::Cstring
    name::NTuple{288,UInt8}
end

struct papikit_hotspot
    size::UInt64
    var"function"::Cstring
    var"module"::Cstring
    samples::Int64
    share::Float64
end

struct papikit_sampling
    size::UInt64
    runs::UInt64
    budget_ns::Int64
    warmup::UInt64
end

struct papikit_hotspots_options
    size::UInt64
    period::Int64
    capacity::UInt64
    callback::Ptr{Cvoid}
    context::Ptr{Cvoid}
    symbolizer::Ptr{Cvoid}
end

struct papikit_compare_options
    size::UInt64
    confidence::Float64
    fail_over::Cstring
end

struct papikit_change
    size::UInt32
    failed::Int32
    region::Cstring
    event::Cstring
    statement::Cstring
    before::Float64
    after::Float64
    percent::Float64
    low::Float64
    high::Float64
    limit::Float64
end

struct papikit_event_info
    size::UInt32
    event::Int32
    status::Int32
    source::Int32
    domain::Int32
    quality::Int32
    name::Cstring
    description::Cstring
    reason::Cstring
end

struct papikit_component_info
    size::UInt32
    counters::Int32
    name::Cstring
    description::Cstring
    disabled_reason::Cstring
end

struct papikit_machine_info
    size::UInt32
    hardware_counters::Int32
    cpus::Int32
    sockets::Int32
    cores_per_socket::Int32
    threads_per_core::Int32
    max_mhz::Int32
    virtualized::Int32
    paranoid::Int32
    components::Int32
    vendor::Cstring
    model::Cstring
    libpapi_version::Cstring
end

"A zeroed `T` with its size set, for the library to fill."
function blank(::Type{T}) where {T}
    place = Ref{T}()
    GC.@preserve place begin
        start = Base.unsafe_convert(Ptr{T}, place)
        Libc.memset(start, 0, sizeof(T))
        unsafe_store!(Ptr{fieldtype(T, :size)}(start), sizeof(T))
    end
    return place
end

"""
    Papikit.NOT_COUNTED

What an `Int64` buffer holds for an event that was not counted. A `Float64` buffer holds `NaN`.
"""
const NOT_COUNTED = typemin(Int64)

const Count = Union{Missing,Int64}
const Figure = Union{Missing,Float64}

or_missing(count::Int64) = count == NOT_COUNTED ? missing : count
or_missing(figure::Float64) = isnan(figure) ? missing : figure

word(name::Cstring) = Symbol(replace(unsafe_string(name), '-' => '_'))
source_word(code::Int32) = word(@papikit papikit_source_name(code::Int32)::Cstring)
domain_word(code::Int32) = word(@papikit papikit_domain_name(code::Int32)::Cstring)
quality_word(code::Int32) = word(@papikit papikit_quality_name(code::Int32)::Cstring)
scope_word(code::Int32) = word(@papikit papikit_scope_name(code::Int32)::Cstring)

"A record of plain fields, which shows with their names."
abstract type Record end

function Base.show(io::IO, @nospecialize(record::Record))
    print(io, nameof(typeof(record)), '(')
    for (index, name) in enumerate(fieldnames(typeof(record)))
        print(io, index == 1 ? "" : ", ", name, " = ")
        show(IOContext(io, :limit => true), getfield(record, name))
    end
    print(io, ')')
end
