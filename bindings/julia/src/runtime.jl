# What Julia's runtime adds to a count or keeps out of it, and the notes that say so.

"Running totals for the whole process. The compiler's is kept once `load_library` has asked for it."
struct RuntimeClocks
    compile_ns::UInt64
    collect_ns::UInt64
end

compile_ns() = first(Base.cumulative_compile_time_ns())

RuntimeClocks() = RuntimeClocks(compile_ns(), Base.gc_time_ns())

function Base.:-(after::RuntimeClocks, before::RuntimeClocks)
    return RuntimeClocks(after.compile_ns - before.compile_ns, after.collect_ns - before.collect_ns)
end

const COMPILED = "Julia compiled code meanwhile, so the counts may include the compiler: " *
                 "call the code once first"
const COLLECTED = "the collector's helper threads did work that is not counted: " *
                  "start Julia with --gcthreads=1, or use scope = :process"
const WAITED = "the task waited, so the counts include whatever else its thread ran meanwhile"

function misses_collector_threads(spent::RuntimeClocks, scope::Integer)
    return spent.collect_ns > 0 && Threads.ngcthreads() > 1 &&
           scope != papikit_scope.process && scope != papikit_scope.command
end

"Only for a result that nobody else has yet."
function add_note!(result, kind::String, text::String)
    @checked papikit_result_add_note(result::Ptr{Cvoid}, kind::Cstring, text::Cstring)
end

function note_runtime!(result, spent::RuntimeClocks)
    scope = describe(result).scope
    if spent.compile_ns > 0 && scope != papikit_scope.command
        add_note!(result, "compiler", COMPILED)
        @checked papikit_result_add_figure(
            result::Ptr{Cvoid}, "compile_ns"::Cstring, spent.compile_ns::Int64)
    end
    misses_collector_threads(spent, scope) && add_note!(result, "parallel-collections", COLLECTED)
    return result
end

function note_regions(kind::String, text::String)
    @papikit papikit_regions_add_note(kind::Cstring, text::Cstring)::Int32
    return nothing
end

const REGIONS_SCOPE = Threads.Atomic{Int32}(0)

function note_runtime_in_regions(spent::RuntimeClocks)
    spent.compile_ns > 0 && note_regions("compiler", COMPILED)
    misses_collector_threads(spent, REGIONS_SCOPE[]) &&
        note_regions("parallel-collections", COLLECTED)
    return nothing
end
