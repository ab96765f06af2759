# Reading the library's structs into Julia's values.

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
