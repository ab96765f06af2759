# ALLOC_BYTES and ALLOC_COUNT: the totals that `@allocated` and `@allocations` read, which are the
# whole process's.

const OWN_BYTES, OWN_COUNT = Threads.Atomic{Int64}(0), Threads.Atomic{Int64}(0)
const ALLOCATION_WATCHERS = Threads.Atomic{Int32}(0)

function program_allocations()
    all = Base.gc_num()
    bytes = all.total_allocd + all.deferred_alloc + all.allocd
    count = all.malloc + all.realloc + all.poolalloc + all.bigalloc
    return bytes - OWN_BYTES[], count - OWN_COUNT[]
end

function read_allocations(scope::Int32, totals::Ptr{Int64})
    bytes, count = program_allocations()
    unsafe_store!(totals, bytes, 1)
    unsafe_store!(totals, count, 2)
    # The collector's threads allocate nothing.
    is_shared = scope == papikit_scope.thread && Threads.maxthreadid() > 1 + Threads.ngcthreads()
    return Int32(is_shared ? papikit_reading.shared : papikit_reading.exact)
end

watch_allocations(change::Int32) = (Threads.atomic_add!(ALLOCATION_WATCHERS, change); nothing)

const REGISTER_INDEX = symbol_index(:papikit_allocations_register)

function register_allocations(addresses::Vector{Ptr{Cvoid}})
    ccall(addresses[REGISTER_INDEX], Cvoid, (Ptr{Cvoid}, Ptr{Cvoid}, UInt32),
        @cfunction(read_allocations, Int32, (Int32, Ptr{Int64})),
        @cfunction(watch_allocations, Cvoid, (Int32,)),
        papikit_allocations_flag.count | papikit_allocations_flag.process)
end

"""
Evaluate an expression that reads no counter, and leave out what it allocates. That is not done
beside other threads, whose allocations would go with it.
"""
macro own_work(expression)
    return quote
        local is_watched = ALLOCATION_WATCHERS[] > 0 && Threads.nthreads() == 1
        local before = is_watched ? program_allocations() : (0, 0)
        local value = $(esc(expression))
        is_watched && leave_out_since(before)
        value
    end
end

function leave_out_since(before::Tuple{Int64,Int64})
    bytes, count = program_allocations() .- before
    Threads.atomic_add!(OWN_BYTES, bytes)
    Threads.atomic_add!(OWN_COUNT, count)
    return nothing
end
