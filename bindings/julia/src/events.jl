@doc """
    Event

The enum of libpapi's presets, such as `TOT_INS`, and the kernel's software events, such as
`PAGE_FAULTS`. All are exported.

Wherever an event is wanted, a string or a symbol in any spelling does too: `"PAPI_TOT_INS"`,
`:tot_ins`, `"instructions"`, or a native event's name. Several events are a vector, a tuple or one
comma-separated string. `nothing` stands for those in `ENV["PAPIKIT_EVENTS"]`, or else the default
events that count on this machine.
""" Event

const EventName = Union{Event,AbstractString,Symbol}

spelling(event::Event) = String(Symbol(event))
spelling(event::Union{AbstractString,Symbol}) = String(event)
function spelling(@nospecialize(other))
    throw(ArgumentError("an event is an Event, a string or a symbol, not $(repr(other))"))
end

event_list(::Nothing) = ""
event_list(event::EventName) = spelling(event)
event_list(events) = join(String[spelling(event) for event in events], ',')
