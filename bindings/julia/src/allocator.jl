# Julia takes a small object from a gap between live ones if there is any, and else from a fresh
# page, which costs a few more instructions. So what ran earlier could move a baseline by several
# percent. Under the simulator, each call of these has a fixed price instead.

# Their names vary between releases, and each release has some of them.
const ALLOCATORS = (:ijl_gc_small_alloc, :ijl_gc_pool_alloc, :ijl_gc_big_alloc,
    :ijl_gc_alloc_typed, :ijl_alloc_string, :jl_alloc_genericmemory_unchecked, :ijl_box_int64,
    :ijl_box_uint64)

function declare_allocators()
    runtime = Base.Libc.Libdl.dlopen("libjulia-internal")
    for name in ALLOCATORS
        address = something(Base.Libc.Libdl.dlsym(runtime, name; throw_error = false), C_NULL)
        @papikit papikit_allocator_declare(
            UInt64(address)::UInt64, papikit_allocator_role.allocates::Int32)::Cvoid
    end
end
