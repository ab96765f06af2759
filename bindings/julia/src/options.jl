const SCOPES = (default = 0, thread = 1, children = 2, process = 3, command = 4)
const DOMAINS = (default = 0, user = 1, kernel = 2, all = 3)
const SKIP_UNAVAILABLE, MULTIPLEX, SPLIT_GC = 1, 2, 4

function choose(choices::NamedTuple, option::String, choice::Symbol)
    haskey(choices, choice) && return choices[choice]
    throw(ArgumentError("$option is one of $(keys(choices)), not $(repr(choice))"))
end

"An optional number as the library takes it, with zero for its default."
positive(::String, ::Nothing) = 0
function positive(option::String, number::Real)
    return number > 0 ? number : throw(ArgumentError("$option must be positive, not $number"))
end

function counting_options(;
    scope::Symbol = :default,
    domain::Symbol = :default,
    pid::Union{Nothing,Integer} = nothing,
    multiplex::Bool = false,
    skip_unavailable::Bool = false,
    split_gc::Bool = false,
)
    split_gc && watch_collector()
    flags = skip_unavailable * SKIP_UNAVAILABLE | multiplex * MULTIPLEX | split_gc * SPLIT_GC
    return papikit_options(sizeof(papikit_options), flags, choose(SCOPES, "scope", scope),
        choose(DOMAINS, "domain", domain), positive("pid", pid))
end

const COLLECTOR_LOCK = ReentrantLock()

# The collector calls the library directly, since no Julia code may run during a collection.
# Julia ignores a callback that it already has. The end goes first, so no begin is left open.
function watch_collector()
    before, after = @address(papikit_gc_begin), @address(papikit_gc_end)
    @lock COLLECTOR_LOCK begin
        @ccall jl_gc_set_cb_post_gc(after::Ptr{Cvoid}, 1::Cint)::Cvoid
        @ccall jl_gc_set_cb_pre_gc(before::Ptr{Cvoid}, 1::Cint)::Cvoid
    end
end
