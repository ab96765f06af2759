# Printing, saving and loading. The library does all the formatting.

const Report = Union{Result,Comparison}

formats(::Result) = papikit_format[(:json, :text, :csv, :html, :html_table, :folded)]
formats(::Comparison) = papikit_format[(:json, :text, :html, :markdown)]

function write_report(result::Result, format, style, buffer, capacity, needed)
    return @papikit papikit_result_format(result::Ptr{Cvoid}, format::Int32, style::UInt32,
        buffer::Ptr{UInt8}, capacity::UInt64, needed::Ref{UInt64})::Int32
end

function write_report(comparison::Comparison, format, style, buffer, capacity, needed)
    return @papikit papikit_comparison_format(comparison::Ptr{Cvoid}, format::Int32, style::UInt32,
        buffer::Ptr{UInt8}, capacity::UInt64, needed::Ref{UInt64})::Int32
end

function formatted(report::Report, format::Symbol, style::Int = 0)
    code = choose(formats(report), "format", format)
    return fetch_text() do buffer, capacity, needed
        write_report(report, code, style, buffer, capacity, needed)
    end
end

Base.show(io::IO, ::MIME"text/plain", result::Result) = print(io, result)
Base.show(io::IO, ::MIME"text/plain", comparison::Comparison) = print(io, comparison)
Base.show(io::IO, ::MIME"text/html", result::Result) = print(io, formatted(result, :html_table))
Base.show(io::IO, ::MIME"text/markdown", c::Comparison) = print(io, formatted(c, :markdown))

function Base.print(io::IO, report::Report)
    color = get(io, :color, false)::Bool && isempty(get(ENV, "NO_COLOR", ""))
    print(io, chomp(formatted(report, :text, color * papikit_style.color)))
end

function Base.show(io::IO, result::Result)
    print(io, "Result(")
    join(io, ("$(repr(event)) => $count" for (event, count) in result), ", ")
    print(io, ')')
end

function Base.show(io::IO, comparison::Comparison)
    print(io, "Comparison(", length(comparison.changes), " changes, ")
    print(io, comparison.failures, " past their limit")
    unsettled = length(comparison.inconclusive)
    print(io, unsettled == 0 ? ")" : ", $unsettled inconclusive)")
end

save_report(result::Result, format::Int, path::AbstractString) =
    @checked papikit_result_save(result::Ptr{Cvoid}, format::Int32, path::Cstring)
save_report(comparison::Comparison, format::Int, path::AbstractString) =
    @checked papikit_comparison_save(comparison::Ptr{Cvoid}, format::Int32, path::Cstring)

function format_for(path::AbstractString)
    code = @papikit papikit_format_for(path::Cstring)::Int32
    return findfirst(==(code), papikit_format)::Symbol
end

"""
    save(path, report; format)
    save(io, report; format = :json)

Write a result or a comparison. A file is replaced atomically, so a failure leaves the old one.

`format` is `:json`, `:text` or `:html`; for a result also `:csv`, `:html_table` or `:folded`, and
for a comparison `:markdown`. A path that ends in `.csv`, `.html`, `.md`, `.txt` or `.folded`
implies that format, and any other implies JSON, which is what [`load`](@ref) reads.
"""
function save(path::AbstractString, report::Report; format::Symbol = format_for(path))
    save_report(report, choose(formats(report), "format", format), path)
end

save(io::IO, report::Report; format::Symbol = :json) = print(io, formatted(report, format))

"""
    load(path) -> Papikit.Result
    load(io) -> Papikit.Result

Read a JSON result that any of papikit's languages saved. A folder gives the merged ranks of the
job in it, or the merged journals of its processes.
"""
function load(path::AbstractString)
    place = result_place()
    @checked papikit_result_load(path::Cstring, place::Ref{Ptr{Cvoid}})
    return Result(place[])
end

function load(io::IO)
    json = read(io, String)
    place = result_place()
    @checked papikit_result_parse(json::Ptr{UInt8}, sizeof(json)::UInt64, place::Ref{Ptr{Cvoid}})
    return Result(place[])
end
