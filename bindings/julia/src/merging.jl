"""
    merge(result::Papikit.Result, others::Papikit.Result...; how = :sum) -> Papikit.Result

Make one result of several. `:sum` adds up the parts of one run. `:ranks` does so for an MPI job,
and records missing ranks and imbalance. `:runs` makes repeats of one measurement into samples.

Results that do not belong together throw `Papikit.EMISMATCH`. To merge the counts as dictionaries,
where the last one wins, convert them with `Dict` first.
"""
function Base.merge(result::Result, others::Result...; how::Symbol = :sum)
    parts = Result[result, others...]
    handles = Ptr{Cvoid}[getfield(part, :handle) for part in parts]
    code, place = choose(papikit_merge, "how", how), result_place()
    GC.@preserve parts @checked papikit_result_merge(
        handles::Ptr{Ptr{Cvoid}}, length(handles)::UInt64, code::Int32, place::Ref{Ptr{Cvoid}})
    return Result(place[])
end
