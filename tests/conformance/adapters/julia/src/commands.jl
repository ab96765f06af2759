# The commands of tests/conformance/README.md, in its order.

int(field::String) = parse(Int64, field)
events(field::String) = isempty(field) ? nothing : field

text(::Union{Missing,Nothing}) = "none"
text(count::Int64) = count == Papikit.NOT_COUNTED ? "none" : string(count)
text(word::Symbol) = replace(String(word), '_' => '-')
text(figure::Float64, decimals::Int = 0) =
    isnan(figure) ? "none" : Base.Ryu.writefixed(figure, decimals)
text(::Missing, ::Int) = "none"

struct Work
    workload_run::Ptr{Cvoid}
    name::String
    amount::Int64
end

"The work that a command's last two fields name."
function Work(session::Session, fields::Fields)
    return Work(session.workload_run, fields[end - 1], int(fields[end]))
end

function (work::Work)()
    if work.name == "collect"
        foreach(_ -> GC.gc(), 1:work.amount)
        return 0
    elseif work.name == "allocate"
        foreach(_ -> Base.donotdelete(Base._string_n(100_000)), 1:work.amount)
        return 0
    end
    return ccall(work.workload_run, Int64, (Cstring, Int64), work.name, work.amount)
end

command((session, fields) -> [text(Work(session, fields)())], "work")

command("options") do session, (scope, domain, flags)
    chosen = split(flags, ',')
    session.options = Options(
        (Symbol(scope), Symbol(domain), "skip" in chosen, "multiplex" in chosen, "gc" in chosen,
            "descendants" in chosen))
end

command((_, _) -> ["$event=$(Int32(event))" for event in collect(instances(Event))], "events")
command("statuses") do _, _
    ["$status=$(Int32(status))" for status in collect(instances(Papikit.Status))]
end

command("describe") do session, (spelling,)
    info = event_info(spelling; session.options...)
    [info.name, string(info.status)]
end

command("machine") do _, _
    machine = machine_info()
    [text(machine.hardware_counters), text(machine.cpus)]
end

command("timers") do session, fields
    work = Work(session, fields)
    wall, processor = Papikit.real_ns(), Papikit.thread_cpu_ns()
    work()
    processor = Papikit.thread_cpu_ns() - processor
    [text(Papikit.real_ns() - wall), text(processor)]
end

# ---- Sets

"Define a command whose first field names a set."
set_command(answer::F, name::String) where {F} =
    command((session, fields) -> answer(session.sets[first(fields)], fields[2:end]), name)

command((session, (name,)) -> session.sets[name] = EventSet(; session.options...), "create")
command("open") do session, (name, list)
    session.sets[name] = EventSet(events(list); session.options...)
end

const CONSTANTS = Dict(string(event) => event for event in instances(Event))

set_command((set, _) -> close(set), "destroy")
set_command((set, (name,)) -> push!(set, CONSTANTS[name]), "add")
set_command((set, (spelling,)) -> push!(set, spelling), "add-named")
set_command((set, (spelling,)) -> delete!(set, spelling), "remove")
set_command((set, _) -> empty!(set), "clear")
set_command((set, _) -> collect(set), "list")
set_command((set, _) -> start_counters(set), "start")
set_command((set, _) -> reset_counters!(set), "reset")
set_command((set, _) -> String[text(count) for count in stop_counters(set)], "stop")

for (name, fill_in!) in ("read" => read_counters!, "accum" => accum_counters!)
    set_command(name) do set, (type, size)
        type == "i64" ? map(text, fill_in!(set, fill(7, int(size)))) :
            map(text, fill_in!(set, fill(7.0, int(size))))
    end
end

origin(value::Papikit.Value) = [text(value.source), text(value.domain), text(value.quality)]

set_command((set, (index,)) -> origin(Papikit.value(set, collect(set)[int(index) + 1])), "origin")

# ---- Measuring

"Define a command that makes the result named by its first field."
making_command(make::F, name::String) where {F} =
    command((session, fields) -> session.results[fields[1]] = make(session, fields[2:end]), name)

# A branch for each type, since a keyword of either type would be compiled only when called.
unless_zero(use::F, number) where {F} = iszero(number) ? use(nothing) : use(number)

making_command("scope") do session, fields
    counters(Work(session, fields), events(fields[1]); session.options...)
end

making_command("profile") do session, fields
    profile(Work(session, fields), events(fields[1]); warmup = int(fields[2]), session.options...)
end

making_command("sample") do session, fields
    work, list, warmup = Work(session, fields), fields[1], int(fields[2])
    unless_zero(int(fields[3])) do runs
        unless_zero(int(fields[4]) / 1000) do seconds
            sample(work, events(list); warmup, runs, seconds, session.options...)
        end
    end
end

making_command("settled") do session, fields
    work = Work(session, fields)
    sample(work, fields[1]; runs = int(fields[2]), settle = true, session.options...)
end

making_command("hotspots") do session, fields
    work, event = Work(session, fields), isempty(fields[1]) ? "TASK_CLOCK" : fields[1]
    unless_zero(period -> hotspots(work, event; period), int(fields[2]))
end

making_command("process-hotspots") do session, fields
    work = Work(session, fields)
    unless_zero(period -> hotspots(work, fields[1]; period, scope = :process), int(fields[2]))
end

command("regions-configure") do session, (list,)
    configure_regions(events(list); session.options...)
end
command((_, (name,)) -> region_begin(name), "region-begin")
command((_, (name,)) -> region_end(name), "region-end")
command((session, fields) -> region(Work(session, fields), first(fields)), "region")
making_command((_, (reset,)) -> regions(; reset = reset == "1"), "regions")

# ---- Results

"Define a command whose first field names a result."
result_command(answer::F, name::String) where {F} =
    command((session, fields) -> answer(session.results[first(fields)], fields[2:end]), name)

function part(result::Result, path::String)
    for name in split(path, '/'; keepempty = false)
        result = result.regions[name]
    end
    return result
end

result_command("value") do result, (path, event)
    value = Papikit.value(part(result, path), event)
    append!([text(value.count), text(value.self), text(value.gc)], origin(value))
end

result_command("calls") do result, (path,)
    found = part(result, path)
    [text(found.calls), text(found.discarded)]
end

result_command("shape") do result, _
    [text(result.scope), text(length(result)), text(length(result.regions)),
        text(length(result.threads))]
end

result_command("statistics") do result, (event,)
    spread = Papikit.statistics(result, event)
    summary = [text(spread.runs), text(spread.min), text(spread.median), text(spread.max)]
    append!(summary, map(text, spread.values))
end

result_command((result, (name,)) -> [text(get(result.metrics, name, missing), 3)], "metric")

result_command("intervals") do result, (event,)
    String[text(n) for part in result.intervals for n in (part.end_ns, part[event])]
end

result_command("hotspot") do result, (index,)
    hotspot = result.hotspots[int(index) + 1]
    [hotspot.name, text(100 * hotspot.share)]
end

result_command("line") do result, (index,)
    line = result.lines[int(index) + 1]
    [line.file, text(line.line), line.function, line.event, text(line.count)]
end

result_command("function") do result, (index,)
    f = result.functions[int(index) + 1]
    [f.name, f.module, f.file, text(f.line), text(f.calls), text(f.self_count), text(f.count),
        f.event, text(f.quality)]
end

result_command((result, _) -> [join(result.notes, '\n')], "notes")

result_command("note") do result, (index,)
    note = result.typed_notes[int(index) + 1]
    figures = sort!(String["$name=$figure" for (name, figure) in note.figures])
    pushfirst!(figures, text(note.kind), note.text)
end

result_command("rows") do result, _
    reply = String[]
    for row in Papikit.rows(result)
        push!(reply, text(row.rank), text(row.tid), row.region, text(row.calls), row.event,
            text(row.value), text(row.self), text(row.quality))
    end
    reply
end

making_command("merge") do session, (how, one, other)
    merge(session.results[one], session.results[other]; how = Symbol(how))
end

result_command("complete") do result, _
    reply = [text(Int(result.complete))]
    for gap in result.gaps
        push!(reply, text(gap.what), text(gap.where), text(gap.count))
    end
    reply
end

result_command((result, (name,)) -> [get(result.environment, name, "none")], "environment")

result_command("format") do result, (format,)
    [sprint(io -> save(io, result; format = Symbol(format)))]
end

result_command((result, (file,)) -> save(file, result; format = :json), "save")
making_command((_, (file,)) -> load(file), "load")

command("compare") do session, (before, after, limits)
    comparison = compare(session.results[before], session.results[after]; fail_over = limits)
    percents = String[text(change.percent, 1) for change in comparison.changes]
    pushfirst!(percents, text(comparison.failures))
end

command("compare-text") do session, (before, after)
    [string(compare(session.results[before], session.results[after]))]
end

command("gate") do session, (before, after, limits, flags)
    comparison = compare(session.results[before], session.results[after];
        fail_over = limits, without_gc = flags == "without-gc")
    [text(comparison.failures), text(length(comparison.inconclusive)),
        text(first(comparison.changes).percent, 1), join(comparison.notes, '\n')]
end
