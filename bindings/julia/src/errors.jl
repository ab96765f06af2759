"""
    Papikit.Status

One of the library's status codes, such as `Papikit.ENOEVNT`. `instances(Papikit.Status)` lists
those that have names, and `Int32(status)` is the number. A newer library's codes pass through.
"""
struct Status
    code::Int32
end

Base.instances(::Type{Status}) = values(STATUSES)
Base.Int32(status::Status) = status.code
Base.broadcastable(status::Status) = Ref(status)

function Base.show(io::IO, status::Status)
    name = findfirst(==(status), STATUSES)
    print(io, name === nothing ? "Status($(status.code))" : String(name))
end

"""
    PapiError

A failure of the library. `code` is a [`Papikit.Status`](@ref), and `message` names the cause and
the fix.
"""
struct PapiError <: Exception
    code::Status
    message::String
end

Base.showerror(io::IO, e::PapiError) = print(io, "PapiError (", e.code, "): ", e.message)

# The message belongs to the thread, so nothing may yield between a call and this.
@noinline function throw_failure(code::Int32)
    throw(PapiError(Status(code), unsafe_string(@papikit papikit_error_message()::Cstring)))
end

@inline check(code::Int32) = code == 0 ? nothing : throw_failure(code)
