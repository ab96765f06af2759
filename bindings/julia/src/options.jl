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
    descendants::Bool = false,
)
    split_gc && watch_collector()
    flags = skip_unavailable * papikit_flag.skip_unavailable | multiplex * papikit_flag.multiplex |
            split_gc * papikit_flag.split_gc | descendants * papikit_flag.descendants
    return papikit_options(; flags, scope = choose(papikit_scope, "scope", scope),
        domain = choose(papikit_domain, "domain", domain), pid = positive("pid", pid))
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
