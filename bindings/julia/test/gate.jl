function saved(count, facts)
    origin = """ "source": "papi", "domain": "user", "quality": "exact" """
    return """{"format": "papikit", "version": 1, "scope": "thread", $facts,
               "totals": {"PAGE_FAULTS": {"value": $count, $origin}}}"""
end

@testset "missing ranks are a gap" begin
    folder = mktempdir()
    for rank in (0, 3)
        facts = """ "rank": $rank, "job_size": 5 """
        write(joinpath(folder, "rank-$rank.json"), saved(100 + rank, facts))
    end
    job = load(folder)
    gap = only(job.gaps)
    @test !job.complete
    @test (gap.what, gap.where, gap.region, gap.count) == (:rank, :everything, "", 3)
    @test occursin("1-2, 4", gap.reason)
    @test faults(1).complete && isempty(faults(1).gaps)

    rows = Papikit.rows(job)
    @test isequal([(row.rank, row.value) for row in rows], [(missing, 203), (0, 100), (3, 103)])
    @test ismissing(rows[1].thread) && rows[1].source == :papi
end

@testset "the environment" begin
    here = counters(() -> nothing, PAGE_FAULTS)
    @test here.environment["runtime"] == "Julia $VERSION"
    old, new = (load(IOBuffer(saved(1, """ "environment": {"runtime": "Julia $release"} """)))
                for release in ("1.10.0", "1.11.0"))
    @test occursin(r"1\.10\.0.*1\.11\.0", only(compare(old, new).notes))
end

@testset "noise makes a change inconclusive" begin
    function noisy(sizes...)
        pages = Iterators.Stateful(Iterators.cycle(sizes))
        return sample(() -> touch_pages(popfirst!(pages)), PAGE_FAULTS; runs = 6, warmup = 2)
    end
    before, after = noisy(800, 1200), noisy(850, 1250)
    comparison = compare(before, after; fail_over = [PAGE_FAULTS => 2])
    change = only(comparison.inconclusive)
    @test comparison.failures == 0 && change.inconclusive && change.runs_needed > 6
    @test change.shift ≈ 5 atol = 1.5
    @test change.p_value > 0.05 && ismissing(change.gc_before)
    @test occursin("1 inconclusive", repr(comparison))

    twice = [PAGE_FAULTS => 2, "page-faults" => 50]
    @test status_of(() -> compare(before, after; fail_over = twice)) == Papikit.EINVAL
end

@testset "unrelated live data grows only the collector's share" begin
    unchanged() = (spin(50); GC.gc())
    measure() = sample(unchanged, TASK_CLOCK; runs = 5, split_gc = true)
    before = measure()
    live = [Ref{Any}(Ref{Any}(n)) for n in 1:2_000_000]
    after = GC.@preserve live measure()

    raw = only(compare(before, after; fail_over = [TASK_CLOCK => 10]).changes)
    own = only(compare(before, after; fail_over = [TASK_CLOCK => 10], without_gc = true).changes)
    @test raw.failed && !own.failed
    @test own.shift ≈ 0 atol = 10
    @test own.gc_after > own.gc_before
    @test own.after + own.gc_after ≈ raw.after
end
