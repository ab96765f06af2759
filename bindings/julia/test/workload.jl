"Write to fresh pages, each of which faults once."
@noinline function touch_pages(pages::Int)
    read_write, private_anonymous, no_huge_pages = 0x3, 0x22, 15
    page = @ccall getpagesize()::Cint
    size = pages * page
    memory = @ccall mmap(C_NULL::Ptr{Cvoid}, size::Csize_t, read_write::Cint,
        private_anonymous::Cint, (-1)::Cint, 0::Int64)::Ptr{UInt8}
    systemerror("mmap", memory == Ptr{UInt8}(-1))
    @ccall madvise(memory::Ptr{UInt8}, size::Csize_t, no_huge_pages::Cint)::Cint
    for offset in 0:page:(size - 1)
        unsafe_store!(memory + offset, 1)
    end
    @ccall munmap(memory::Ptr{UInt8}, size::Csize_t)::Cint
    return pages
end

touch_pages(1)

"The counts that so many pages may give: Julia's own memory and code can fault too."
about(pages) = pages:(pages + 10)

"The status of the `PapiError` that `f()` throws."
function status_of(@nospecialize(f))
    try
        f()
    catch failure
        failure isa PapiError ? (return failure.code) : rethrow()
    end
    return Papikit.OK
end
