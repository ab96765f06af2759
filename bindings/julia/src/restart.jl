# `simulate`: telling the core what only Julia knows of its program.

function is_script_on_stdin()
    has_no_program = isempty(PROGRAM_FILE) && Base.JLOptions().commands == C_NULL
    return has_no_program || PROGRAM_FILE == "-"
end

# The working folder at the start, which Julia put before a script's relative path; or "".
function first_folder()
    given, absolute = "/" * normpath(PROGRAM_FILE), something(Base.source_path(nothing), "")
    return endswith(absolute, given) ? String(chopsuffix(absolute, given)) : ""
end

"""
    Papikit.simulate()

Start the program again under the simulator, unless instructions and cycles count here. Call it
first, since whatever comes before it runs twice. The REPL cannot be started again: there it throws
a [`PapiError`](@ref) that says what to run.
"""
function simulate()
    if isinteractive() && isempty(PROGRAM_FILE)
        @checked papikit_simulate_session(""::Cstring)
    else
        path = is_script_on_stdin() ? "/dev/stdin" : PROGRAM_FILE
        @checked papikit_simulate_script(path::Cstring, ""::Cstring, first_folder()::Cstring)
    end
    return nothing
end
