# Running commands on a new system thread, or in a forked child.

mutable struct Errand
    const session::Session
    const fields::Fields
    reply::Fields
end

function run!(errand::Errand)
    current = String[]
    for field in [errand.fields; ";;"]
        if field == ";;"
            isempty(errand.reply) || push!(errand.reply, ";;")
            append!(errand.reply, answer(errand.session, current))
            current = String[]
        else
            push!(current, field)
        end
    end
    return C_NULL
end

command("thread") do session, fields
    errand = Errand(session, fields, String[])
    body = @cfunction(run!, Ptr{Cvoid}, (Ref{Errand},))
    thread = Ref{Culong}(0)
    GC.@preserve errand begin
        failure = @ccall pthread_create(
            thread::Ref{Culong}, C_NULL::Ptr{Cvoid}, body::Ptr{Cvoid}, errand::Any)::Cint
        failure == 0 || systemerror("pthread_create", failure)
        id = thread[]
        # A collection on the new thread must not wait for this one.
        state = @ccall jl_gc_safe_enter()::Int8
        @ccall pthread_join(id::Culong, C_NULL::Ptr{Cvoid})::Cint
        @ccall jl_gc_safe_leave(state::Int8)::Cvoid
    end
    Joined(errand.reply)
end

command("fork") do session, fields
    path, file = mktemp(; cleanup = false)
    child = @ccall fork()::Cint
    systemerror("fork", child < 0)
    if child == 0
        errand = Errand(session, fields, String[])
        run!(errand)
        write(file, encode(errand.reply))
        close(file)
        @ccall _exit(0::Cint)::Cvoid
    end
    status = Ref{Cint}(0)
    @ccall waitpid(child::Cint, status::Ref{Cint}, 0::Cint)::Cint
    close(file)
    reply = read(path, String)
    rm(path)
    status[] == 0 || error("the child ended with status $(status[])")
    Joined(decode(reply))
end
