@testset "allocations" begin
    work() = Base.donotdelete([zeros(n) for n in 1:1000])
    both = [ALLOC_BYTES, ALLOC_COUNT]
    measured(f) = (counters(f, both); counters(f, both))
    by_julia() = (@allocated(work()), @allocations(work()))
    by_julia()
    result = measured(work)
    @test (result[ALLOC_BYTES], result[ALLOC_COUNT]) == by_julia()
    @test measured(() -> nothing)[ALLOC_BYTES] == 0
    @test counters(() -> (work(); GC.gc(false)), both; split_gc = true)[ALLOC_BYTES] >=
          result[ALLOC_BYTES]

    # Julia has one total for all threads.
    @test value(result, ALLOC_BYTES).quality === :estimated
    @test value(counters(work, both; scope = :process), ALLOC_BYTES).quality === :exact
end
