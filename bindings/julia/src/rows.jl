const Row = @NamedTuple begin
    rank::Count
    pid::Count
    tid::Count
    thread::Union{Missing,String}
    region::String
    calls::Count
    elapsed_ns::Count
    event::String
    value::Count
    self::Count
    gc::Count
    source::Symbol
    domain::Symbol
    quality::Symbol
    overhead::Count
end

function next_row(reader::Ptr{Cvoid})
    place = blank(papikit_row)
    @checked papikit_rows_next(reader::Ptr{Cvoid}, place::Ref{papikit_row})
    raw = place[]
    name = unsafe_string(raw.thread)
    thread = raw.tid == NOT_COUNTED && isempty(name) ? missing : name
    return Row((or_missing(raw.rank), or_missing(raw.pid), or_missing(raw.tid), thread,
        unsafe_string(raw.region), or_missing(raw.calls), or_missing(raw.elapsed_ns),
        unsafe_string(raw.event), or_missing(raw.value), or_missing(raw.self), or_missing(raw.gc),
        source_word(raw.source), domain_word(raw.domain), quality_word(raw.quality),
        or_missing(raw.overhead)))
end

"""
    Papikit.rows(result) -> Vector{<:NamedTuple}

A row for each event of the totals and of each region, rank and thread, with columns named as in
CSV. It is a table to Tables.jl, so `DataFrame(Papikit.rows(result))` works.
"""
function rows(result::Result)
    reader, count = result_place(), Ref{UInt64}(0)
    @checked papikit_result_rows(result::Ptr{Cvoid}, reader::Ref{Ptr{Cvoid}}, count::Ref{UInt64})
    GC.@preserve result try
        return Row[next_row(reader[]) for _ in indices(count[])]
    finally
        @papikit papikit_rows_free(reader[]::Ptr{Cvoid})::Cvoid
    end
end
