"""
    Papikit.Change

How one `event` changed in one `region`, which is a path such as `"solve/sweep"`, or `""` for the
totals. Absent numbers are `missing`.

- `before`, `after`: the counts, or the means of the samples
- `percent`: the growth; `low` and `high` bound it where both sides have samples
- `limit`, `failed`: the limit on `percent`, and whether the growth passed it
- `statement`: what can be said, in plain words
"""
struct Change <: Record
    region::String
    event::String
    before::Figure
    after::Figure
    percent::Figure
    low::Figure
    high::Figure
    limit::Figure
    failed::Bool
    statement::String
end

"""
    Papikit.Comparison

What [`compare`](@ref) found: the [`Papikit.Change`](@ref)s in `changes`, and in `failures` how
many passed their limit. It prints as a table, and [`save`](@ref) takes it.
"""
mutable struct Comparison
    const handle::Ptr{Cvoid}
    const changes::Vector{Change}
    const failures::Int

    function Comparison(handle::Ptr{Cvoid})
        changes, failures = Ref{UInt64}(0), Ref{UInt64}(0)
        @checked papikit_comparison_size(
            handle::Ptr{Cvoid}, changes::Ref{UInt64}, failures::Ref{UInt64})
        listed = [change_at(handle, index) for index in indices(changes[])]
        return collected_in_time(new(handle, listed, failures[]))
    end
end

free(comparison::Comparison) = @papikit papikit_comparison_free(comparison::Ptr{Cvoid})::Cvoid

Base.unsafe_convert(::Type{Ptr{Cvoid}}, comparison::Comparison) = comparison.handle
Base.deepcopy_internal(comparison::Comparison, ::IdDict) = comparison

function Base.propertynames(::Comparison, private::Bool = false)
    return private ? fieldnames(Comparison) : (:changes, :failures)
end

function change_at(handle::Ptr{Cvoid}, index::Int)
    place = blank(papikit_change)
    @checked papikit_comparison_change(
        handle::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_change})
    raw = place[]
    return Change(unsafe_string(raw.region), unsafe_string(raw.event), or_missing(raw.before),
        or_missing(raw.after), or_missing(raw.percent), or_missing(raw.low), or_missing(raw.high),
        or_missing(raw.limit), raw.failed != 0, unsafe_string(raw.statement))
end

limit_list(limits::AbstractString) = String(limits)
limit_list((event, percent)::Pair{<:EventName,<:Real}) = "$(spelling(event))=$(Float64(percent))"
function limit_list(limits::Union{AbstractVector,AbstractDict,Tuple})
    return join(String[limit_list(limit) for limit in limits], ',')
end

"""
    compare(before, after; fail_over = [], confidence = 0.95) -> Papikit.Comparison

Each event's change, in the totals and in each region, with a confidence interval where both
results are samples. `fail_over` limits growth in percent, as `[TOT_INS => 2]` or `"TOT_INS=2"`.

Values that are missing on one side, or differ in source, domain or scope, throw a
[`PapiError`](@ref) with the code `Papikit.EMISMATCH`.
"""
function compare(before::Result, after::Result; fail_over = "", confidence::Real = 0.95)
    0 < confidence < 1 || throw(ArgumentError("confidence is between 0 and 1, not $confidence"))
    limits = limit_list(fail_over)
    place = result_place()
    GC.@preserve limits begin
        text = isempty(limits) ? Cstring(C_NULL) : Base.unsafe_convert(Cstring, limits)
        options = papikit_compare_options(; confidence, fail_over = text)
        @checked papikit_compare(before::Ptr{Cvoid}, after::Ptr{Cvoid},
            options::Ref{papikit_compare_options}, place::Ref{Ptr{Cvoid}})
    end
    return Comparison(place[])
end
