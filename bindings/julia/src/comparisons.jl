"""
    Papikit.Change

How one `event` changed in one `region`, which is a path such as `"solve/sweep"`, or `""` for the
totals. Absent numbers are `missing`.

- `before`, `after`: the counts, or the means of the samples
- `percent`: the growth; `low` and `high` bound it where both sides have samples
- `limit`, `failed`: the limit on `percent`, and whether the growth passed it
- `statement`: what can be said, in plain words
- `inconclusive`: whether it is past its limit, but the samples cannot tell it from noise;
  `runs_needed` on each side would settle it
- `shift`: the typical run's change in percent (Hodges-Lehmann), which outliers do not move
- `p_value`: of the two-sided Mann-Whitney test
- `gc_before`, `gc_after`: with `without_gc`, the collector's share that was taken off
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
    inconclusive::Bool
    runs_needed::Count
    shift::Figure
    p_value::Figure
    gc_before::Figure
    gc_after::Figure
end

"""
    Papikit.Comparison

What [`compare`](@ref) found: the [`Papikit.Change`](@ref)s in `changes`, and in `failures` how
many passed their limit. `inconclusive` has the changes that the samples cannot settle, and `notes`
the warnings, the differences between the two environments and each result's own notes.

It prints as a table, and [`save`](@ref) takes it.
"""
mutable struct Comparison
    const handle::Ptr{Cvoid}
    const changes::Vector{Change}
    const failures::Int
    const inconclusive::Vector{Change}
    const notes::Vector{String}

    function Comparison(handle::Ptr{Cvoid})
        place = blank(papikit_comparison_info)
        @checked papikit_comparison_describe(
            handle::Ptr{Cvoid}, place::Ref{papikit_comparison_info})
        info = place[]
        changes = [change_at(handle, index) for index in indices(info.changes)]
        inconclusive = filter(change -> change.inconclusive, changes)
        notes = [comparison_note_at(handle, index) for index in indices(info.notes)]
        return collected_in_time(new(handle, changes, info.failures, inconclusive, notes))
    end
end

free(comparison::Comparison) = @papikit papikit_comparison_free(comparison::Ptr{Cvoid})::Cvoid

Base.unsafe_convert(::Type{Ptr{Cvoid}}, comparison::Comparison) = comparison.handle
Base.deepcopy_internal(comparison::Comparison, ::IdDict) = comparison

function Base.propertynames(::Comparison, private::Bool = false)
    return private ? fieldnames(Comparison) : (:changes, :failures, :inconclusive, :notes)
end

function change_at(handle::Ptr{Cvoid}, index::Int)
    place = blank(papikit_change)
    @checked papikit_comparison_change(
        handle::Ptr{Cvoid}, index::UInt64, place::Ref{papikit_change})
    raw = place[]
    return Change(unsafe_string(raw.region), unsafe_string(raw.event), or_missing(raw.before),
        or_missing(raw.after), or_missing(raw.percent), or_missing(raw.low), or_missing(raw.high),
        or_missing(raw.limit), raw.failed != 0, unsafe_string(raw.statement),
        raw.inconclusive != 0, raw.runs_needed == 0 ? missing : Int64(raw.runs_needed),
        or_missing(raw.shift), or_missing(raw.p_value), or_missing(raw.gc_before),
        or_missing(raw.gc_after))
end

function comparison_note_at(handle::Ptr{Cvoid}, index::Int)
    note = Ref{Cstring}(C_NULL)
    @checked papikit_comparison_note(handle::Ptr{Cvoid}, index::UInt64, note::Ref{Cstring})
    return unsafe_string(note[])
end

limit_list(limits::AbstractString) = String(limits)
# Any Pair, since a list that mixes constants and strings holds Pair{Any}.
limit_list((event, percent)::Pair) = "$(spelling(event::EventName))=$(Float64(percent))"
function limit_list(limits::Union{AbstractVector,AbstractDict,Tuple})
    return join(String[limit_list(limit) for limit in limits], ',')
end

"""
    compare(before, after; fail_over = [], confidence = 0.95, without_gc = false)

Each event's change, in the totals and in each region, with a confidence interval where both
results are samples, as a [`Papikit.Comparison`](@ref).

`fail_over` limits growth in percent, as `[TOT_INS => 2]` or `"TOT_INS=2"`.
`without_gc` compares each count less the collector's share, which both results must have kept with
`split_gc = true`.

Values that are missing on one side, or differ in source, domain or scope, throw a
[`PapiError`](@ref) with the code `Papikit.EMISMATCH`, as does a limit on a result that is not
complete. Two limits for one event give `Papikit.EINVAL`.
"""
function compare(before::Result, after::Result; fail_over = "", confidence::Real = 0.95,
        without_gc::Bool = false)
    0 < confidence < 1 || throw(ArgumentError("confidence is between 0 and 1, not $confidence"))
    limits = limit_list(fail_over)
    flags = without_gc * papikit_compare_flag.without_gc
    place = result_place()
    GC.@preserve limits begin
        options = papikit_compare_options(; confidence, fail_over = text_or_null(limits), flags)
        @checked papikit_compare(before::Ptr{Cvoid}, after::Ptr{Cvoid},
            options::Ref{papikit_compare_options}, place::Ref{Ptr{Cvoid}})
    end
    return Comparison(place[])
end
