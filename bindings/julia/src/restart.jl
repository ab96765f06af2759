# `simulate`: preparing the program's packages, and telling the core what only Julia knows of it.

function is_script_on_stdin()
    has_no_program = isempty(PROGRAM_FILE) && Base.JLOptions().commands == C_NULL
    return has_no_program || PROGRAM_FILE == "-"
end

# The working folder at the start, which Julia put before a script's relative path; or "".
function first_folder()
    given, absolute = "/" * normpath(PROGRAM_FILE), something(Base.source_path(nothing), "")
    return endswith(absolute, given) ? String(chopsuffix(absolute, given)) : ""
end

# The `A` of `A.B`, `A: b` or `A as C`.
first_name(@nospecialize(path)) = path isa Expr ? first_name(first(path.args)) : string(path)

"Add the names of the packages that the top level of `code` loads."
function add_imports!(names::Vector{String}, @nospecialize(code))
    code isa Expr || return
    for part in code.args
        code.head in (:using, :import) && push!(names, first_name(part))
        code.head in (:toplevel, :module, :block) && add_imports!(names, part)
    end
end

"Those that are loaded, and those that the script has yet to load."
function package_names()
    names = String[package.name for package in keys(Base.loaded_modules)]
    script = joinpath(first_folder(), PROGRAM_FILE)
    isfile(script) && add_imports!(names, Meta.parseall(read(script, String)))
    return unique!(names)
end

# The simulated program will report a package that cannot be loaded.
const LOAD_EACH = "for name in ARGS; try Base.require(Main, Symbol(name)) catch end end"

# The core's mark on a program that may not start again, as from a package that calls `simulate`.
const RESTARTED = "PAPIKIT_RESTARTED"

# Julia rejects code that it precompiled for the real processor on the simulator's, and compiling it
# again there takes many minutes. A Julia for the generic processor rejects it too, and so compiles
# it here. Native runs will load the new files as well, so those hold code for both processors.
function precompile_for_simulator()
    haskey(ENV, RESTARTED) && return nothing
    julia = addenv(Base.julia_cmd(; cpu_target = "generic"), "JULIA_CPU_TARGET" => "generic;native",
        "JULIA_LOAD_PATH" => join(Base.load_path(), ':'),
        "JULIA_DEPOT_PATH" => join(DEPOT_PATH, ':'), RESTARTED => "1")
    loading = `$julia --startup-file=no -e $LOAD_EACH $(package_names())`
    run(ignorestatus(loading), devnull, devnull, stderr)
    return nothing
end

"""
    Papikit.simulate()

Start the program again under the simulator, unless instructions and cycles count here. Call it
first, since whatever comes before it runs twice. The REPL cannot be started again: there it throws
a [`PapiError`](@ref) that says what to run.

It first precompiles, for the simulator's processor, the packages that are loaded and those that the
script names at its top level. Julia would take many minutes to do that for any other, so load such
a package before this call.
"""
function simulate()
    counts_here = (@papikit papikit_simulate_session(""::Cstring)::Int32) == 0
    counts_here && return nothing
    precompile_for_simulator()
    if isinteractive() && isempty(PROGRAM_FILE)
        @checked papikit_simulate_session(""::Cstring)
    else
        path = is_script_on_stdin() ? "/dev/stdin" : PROGRAM_FILE
        @checked papikit_simulate_script(path::Cstring, ""::Cstring, first_folder()::Cstring)
    end
    return nothing
end
