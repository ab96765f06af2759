# What this machine has and can count, and its clocks.

"""
    Papikit.EventInfo

An event's `name` and `description`, and whether it is `available` here. If so, `source`, `domain`
and `quality` say how it would count. If not, `status` is the error that adding it would give, and
`reason` says why and what would help.
"""
struct EventInfo <: Record
    name::String
    description::String
    available::Bool
    status::Status
    source::Symbol
    domain::Symbol
    quality::Symbol
    reason::String
end

"""
    event_info(event; options...) -> Papikit.EventInfo

Try an event with the options of [`counters`](@ref). Only a name that is wrong throws.
"""
function event_info(event::EventName; options...)
    settings = counting_options(; options...)
    place = blank(papikit_event_info)
    @checked papikit_event_describe(
        spelling(event)::Cstring, settings::Ref{papikit_options}, place::Ref{papikit_event_info})
    raw = place[]
    return EventInfo(unsafe_string(raw.name), unsafe_string(raw.description), raw.status == OK.code,
        Status(raw.status), source_word(raw.source), domain_word(raw.domain),
        quality_word(raw.quality), unsafe_string(raw.reason))
end

"""
    available_events(; options...) -> Vector{Event}

The presets and software events that count here, each found by trying it. `instances(Event)` has
them all.
"""
function available_events(; options...)
    return filter(event -> event_info(event; options...).available, collect(instances(Event)))
end

"""
    available_presets(; options...) -> Vector{Event}

Those of [`available_events`](@ref) that are libpapi's presets.
"""
available_presets(; options...) = filter(!in(SOFTWARE_EVENTS), available_events(; options...))

"""
    Papikit.Component

One of libpapi's components: its `name`, `description`, number of `counters`, whether it is
`enabled`, and if not, the `reason`.
"""
struct Component <: Record
    name::String
    description::String
    counters::Int
    enabled::Bool
    reason::String
end

function component_at(index::Int)
    place = blank(papikit_component_info)
    @checked papikit_component_describe(index::UInt64, place::Ref{papikit_component_info})
    raw = place[]
    reason = unsafe_string(raw.disabled_reason)
    return Component(unsafe_string(raw.name), unsafe_string(raw.description), raw.counters,
        isempty(reason), reason)
end

"""
    list_components() -> Vector{Papikit.Component}

libpapi's components, enabled or not.
"""
list_components() = [component_at(index) for index in indices(describe_machine().components)]

function events_of_component(index::Int)
    names = fetch_text() do buffer, capacity, needed
        @papikit papikit_component_events(
            index::UInt64, buffer::Ptr{UInt8}, capacity::UInt64, needed::Ref{UInt64})::Int32
    end
    return String.(split(names, '\n'; keepempty = false))
end

"""
    native_events([component]) -> Vector{String}

The names of the native events of a component, given as itself or by name, or of every enabled one.
They are not tried: [`event_info`](@ref) says whether one counts.
"""
function native_events()
    enabled = findall(component -> component.enabled, list_components())
    return String[name for position in enabled for name in events_of_component(position - 1)]
end

native_events(component::Component) = native_events(component.name)

function native_events(component::AbstractString)
    names = [known.name for known in list_components()]
    position = findfirst(==(component), names)
    position === nothing && throw(PapiError(
        ENOCMP, "libpapi has no component $(repr(component)), only $(join(names, ", "))"))
    return events_of_component(position - 1)
end

"""
    Papikit.MachineInfo

`vendor`, `model`, `cpus`, `sockets`, `cores_per_socket`, `threads_per_core`, `max_mhz`,
`virtualized`, `libpapi_version`, and:

- `hardware_counters`: how many hardware events fit at once; 0 if none count
- `paranoid`: `kernel.perf_event_paranoid`, or `nothing` if it cannot be read
"""
struct MachineInfo <: Record
    vendor::String
    model::String
    cpus::Int
    sockets::Int
    cores_per_socket::Int
    threads_per_core::Int
    max_mhz::Int
    virtualized::Bool
    hardware_counters::Int
    paranoid::Union{Nothing,Int}
    libpapi_version::String
end

function describe_machine()
    place = blank(papikit_machine_info)
    @checked papikit_machine_describe(place::Ref{papikit_machine_info})
    return place[]
end

"""
    machine_info() -> Papikit.MachineInfo

The processor, and how many counters it offers.
"""
function machine_info()
    raw = describe_machine()
    return MachineInfo(unsafe_string(raw.vendor), unsafe_string(raw.model), raw.cpus, raw.sockets,
        raw.cores_per_socket, raw.threads_per_core, raw.max_mhz, raw.virtualized != 0,
        raw.hardware_counters, raw.paranoid == typemin(Int32) ? nothing : Int(raw.paranoid),
        unsafe_string(raw.libpapi_version))
end

"""
    doctor([io]; format = :text)

Print what this machine can count, why, and the least change that gives more. `format` may also be
`:json`.
"""
function doctor(io::IO = stdout; format::Symbol = :text)
    code = choose(papikit_format[(:text, :json)], "format", format)
    report = fetch_text() do buffer, capacity, needed
        @papikit papikit_doctor(
            code::Int32, buffer::Ptr{UInt8}, capacity::UInt64, needed::Ref{UInt64})::Int32
    end
    print(io, report)
end

"""
    Papikit.real_ns() -> Int64

Monotonic wall time in nanoseconds, from an arbitrary origin.
"""
real_ns() = @papikit papikit_real_ns()::Int64

"""
    Papikit.thread_cpu_ns() -> Int64

The processor time of the calling thread, in nanoseconds. A task that yields may change threads.
"""
thread_cpu_ns() = @papikit papikit_thread_cpu_ns()::Int64

"""
    Papikit.process_cpu_ns() -> Int64

The processor time of the whole process, in nanoseconds.
"""
process_cpu_ns() = @papikit papikit_process_cpu_ns()::Int64
