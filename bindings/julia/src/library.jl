# Finding libpapikit and calling it.
#
# A plain `ccall` looks its symbol up on first use, which for a stop or a read would be inside the
# measurement. So the first call into the library looks up every symbol at once.

const SYMBOLS = Symbol[]
const ADDRESSES = Ptr{Cvoid}[]

function symbol_index(name::Symbol)
    if name ∉ SYMBOLS
        push!(SYMBOLS, name)
        push!(ADDRESSES, C_NULL)
    end
    return findfirst(==(name), SYMBOLS)::Int
end

function look_up_all(path::String)
    library = Libdl.dlopen(path, Libdl.RTLD_NOW | Libdl.RTLD_NODELETE)
    return Ptr{Cvoid}[Libdl.dlsym(library, name) for name in SYMBOLS]
end

# Threads that race here store the same addresses.
@noinline function load_library()
    chosen = get(ENV, "PAPIKIT_LIBRARY", "")
    path = isempty(chosen) ? "libpapikit.so.1" : chosen
    found = try
        look_up_all(path)
    catch failure
        failure isa ErrorException ? failure : rethrow()
    end
    found isa ErrorException && error(
        "Papikit cannot use $path. Install papikit's C library, then put it on the loader's path ",
        "or set PAPIKIT_LIBRARY to its file.\n", found.msg)
    record_runtime(found)
    register_allocations(found)
    Base.cumulative_compile_timing(true)  # Julia counts these calls, so `@time` leaves it on.
    return copyto!(ADDRESSES, found)
end

const RUNTIME = "Julia $VERSION"
const RECORD_INDEX = symbol_index(:papikit_environment_record)

# Called before the addresses are published, so that no thread makes a result without it.
function record_runtime(addresses::Vector{Ptr{Cvoid}})
    ccall(addresses[RECORD_INDEX], Int32, (Cstring, Cstring), "runtime", RUNTIME)
end

@inline function address(index::Int)
    known = @inbounds ADDRESSES[index]
    return known == C_NULL ? load_library()[index] : known
end

"The address of one of the library's functions."
macro address(name::Symbol)
    return :(address($(symbol_index(name))))
end

"`@ccall` for one of the library's functions."
macro papikit(signature::Expr)
    call, returns = signature.args
    name, arguments... = call.args
    types = Expr(:tuple, (argument.args[2] for argument in arguments)...)
    values = (argument.args[1] for argument in arguments)
    return esc(:(ccall($address($(symbol_index(name))), $returns, $types, $(values...))))
end

"`@papikit` for a function that returns a status. A failure is thrown."
macro checked(call::Expr)
    return esc(:($check(@papikit $call::Int32)))
end

"For a struct's field. The caller must preserve `text`."
text_or_null(text::String) = isempty(text) ? Cstring(C_NULL) : Base.unsafe_convert(Cstring, text)

"The text that `write(buffer, capacity, length)` gives, in a buffer that grows until it fits."
function fetch_text(write)
    buffer = Vector{UInt8}(undef, 4096)
    needed = Ref{UInt64}(0)
    while (status = write(buffer, length(buffer), needed)) == EBUF.code
        resize!(buffer, needed[] + 1)
    end
    check(status)
    return String(resize!(buffer, needed[]))
end

"""
    Papikit.library_version() -> VersionNumber

The release of the loaded C library.
"""
library_version() = VersionNumber(unsafe_string(@papikit papikit_version()::Cstring))
