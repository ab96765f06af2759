"""
    Papikit.Note

A note as programs read it.

- `kind`: such as `:other_threads`
- `text`: the sentence for people, which may change in any release
- `figures`: numbers by name, such as `:cpu_ns`
"""
struct Note <: Record
    kind::Symbol
    text::String
    figures::Dict{Symbol,Int64}
end

function note_at(result::Result, index::Int)
    note = Ref{Cstring}(C_NULL)
    @checked papikit_result_note(result::Ptr{Cvoid}, index::UInt64, note::Ref{Cstring})
    return GC.@preserve result unsafe_string(note[])
end

function figures_at(result::Result, index::Int)
    figures, place, figure = Dict{Symbol,Int64}(), Ref{Cstring}(C_NULL), Ref{Int64}(0)
    for position in Iterators.countfrom(0)
        @checked papikit_result_note_figure_name(
            result::Ptr{Cvoid}, index::UInt64, position::UInt64, place::Ref{Cstring})
        name = GC.@preserve result unsafe_string(place[])
        isempty(name) && break
        @checked papikit_result_note_figure(
            result::Ptr{Cvoid}, index::UInt64, name::Cstring, figure::Ref{Int64})
        figures[Symbol(name)] = figure[]
    end
    return figures
end

function typed_note_at(result::Result, index::Int)
    kind = Ref{Cstring}(C_NULL)
    @checked papikit_result_note_kind(result::Ptr{Cvoid}, index::UInt64, kind::Ref{Cstring})
    return GC.@preserve result Note(word(kind[]), note_at(result, index), figures_at(result, index))
end
