@testset "allocations" begin
    # Small ones, since Julia counts a large array at the size of malloc's block, which varies.
    work() = Base.donotdelete([zeros(n) for n in 1:200])
    both = [ALLOC_BYTES, ALLOC_COUNT]
    measured(f) = (counters(f, both); counters(f, both))
    by_julia() = (@allocated(work()), @allocations(work()))
    by_julia()
    result = measured(work)
    bytes, objects = by_julia()
    @test result[ALLOC_COUNT] == objects
    @test result[ALLOC_BYTES] == bytes
    @test measured(() -> nothing)[ALLOC_BYTES] == 0
    @test counters(() -> (work(); GC.gc(false)), both; split_gc = true)[ALLOC_BYTES] >=
          bytes

    # Julia has one total for all threads.
    @test value(result, ALLOC_BYTES).quality === :estimated
    @test value(counters(work, both; scope = :process), ALLOC_BYTES).quality === :exact
end
