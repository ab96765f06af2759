"Answers the conformance suite's commands through Papikit's public interface."
module Adapter

using Libdl: Libdl
using Papikit
using Papikit: Result

const Fields = Vector{String}
const Options = @NamedTuple{
    scope::Symbol, domain::Symbol, skip_unavailable::Bool, multiplex::Bool, split_gc::Bool,
    descendants::Bool}

mutable struct Session
    const workload_run::Ptr{Cvoid}
    const sets::Dict{String,EventSet}
    const results::Dict{String,Result}
    options::Options
end

const COMMANDS = Dict{String,Function}()

"Define the command `name`. The function gets the session and the command's other fields."
command(answer::Function, name::String) = COMMANDS[name] = answer

"A reply made of other replies, which has no `ok` of its own."
struct Joined
    fields::Fields
end

include("commands.jl")
include("elsewhere.jl")

function answer(session::Session, fields::Fields)
    name = first(fields)
    if !haskey(COMMANDS, name)
        println(stderr, "unknown command: ", name)
        exit(2)
    end
    try
        values = COMMANDS[name](session, fields[2:end])
        values isa Joined && return values.fields
        return values isa Fields ? pushfirst!(values, "ok") : ["ok"]
    catch failure
        failure isa PapiError && return ["error", string(failure.code), failure.message]
        failure isa KeyError && return ["error", "ENOEVNT", "no such key"]
        rethrow()
    end
end

function decode(line::AbstractString)
    unescape(field) = replace(field, "\\n" => "\n", "\\t" => "\t", "\\\\" => "\\")
    return String[unescape(field) for field in split(line, '\t')]
end

function encode(fields::Fields)
    escape(field) = replace(field, "\n" => "\\n", "\t" => "\\t", "\\" => "\\\\")
    return join(String[escape(field) for field in fields], '\t')
end

function main(arguments::Vector{String})
    workload_run = Libdl.dlsym(Libdl.dlopen(only(arguments), Libdl.RTLD_NOW), :workload_run)
    defaults = Options((:default, :default, false, false, false, false))
    session = Session(workload_run, Dict(), Dict(), defaults)
    replies = String[]
    for line in split(read(stdin, String)::String, '\n'; keepempty = false)
        push!(replies, encode(answer(session, decode(line))) * "\n")
    end
    print(join(replies))
end

# The compiler's page faults would land in running sets, and it is not safe in a forked child.
foreach(answer -> precompile(answer, (Session, Fields)), values(COMMANDS))
precompile(main, (Vector{String},))

end
