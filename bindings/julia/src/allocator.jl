# Julia takes a small object from a gap between live ones if there is any, and else from a fresh
# page, which costs a few more instructions. So what ran earlier can move the count of a function
# that allocates by 6%, and none of that is the collector's share. Baselines fill the gaps first.

const POOL_PAGE_BYTES = 16384
const LARGEST_POOLED_BYTES = 2032
const TAG_BYTES = 8

mutable struct Fieldless end

"A new object of that size, with its tag."
@noinline function filler(bytes::Int)
    bytes == TAG_BYTES && return Fieldless()
    bytes == 2TAG_BYTES && return Ref(0)
    return Base._string_n(bytes - 2TAG_BYTES - 1)  # A string also has its length and a NUL.
end

function page_of(@nospecialize(object))
    return UInt(@ccall jl_value_ptr(object::Any)::Ptr{Cvoid}) ÷ POOL_PAGE_BYTES
end

"Fill one size's gaps, which are gone once a whole page has been had. Return the size, rounded up."
function fill_pool!(fillers::Vector{Any}, bytes::Int, most_bytes::Int)
    size = max(bytes, @allocated filler(bytes))
    page, on_page = UInt(0), 0
    for _ in 1:(most_bytes ÷ size)
        next_page = page_of(last(push!(fillers, filler(bytes))))
        page, on_page = next_page, next_page == page ? on_page + 1 : 1
        on_page >= (POOL_PAGE_BYTES - TAG_BYTES) ÷ size && break
    end
    return size
end

"Objects that fill the gaps in this thread's pools, for as long as they are kept."
function gap_fillers()
    GC.gc()
    fillers, bytes, most_bytes = Any[], TAG_BYTES, Int(Sys.maxrss())
    while bytes <= LARGEST_POOLED_BYTES
        bytes = fill_pool!(fillers, bytes, most_bytes) + TAG_BYTES
    end
    return fillers
end
