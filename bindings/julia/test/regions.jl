function leave_early()
    @region "early" begin
        touch_pages(50)
        return :left
    end
    return :stayed
end

function nested()
    @region "outer" begin
        pages = region(() -> touch_pages(200), :inner)
        touch_pages(100)
    end
    return pages
end

@testset "regions" begin
    configure_regions(PAGE_FAULTS)
    nested(), leave_early(), regions(reset = true)

    @test nested() == 200
    @test leave_early() == :left
    @test_throws "inside" @region "thrown" error("inside")
    @test_throws ArgumentError region_begin("cut\0short")
    odd = "=\"naïve\",\n名"
    @region odd nothing

    found = regions().regions
    @test keys(found) == Set(["outer", "early", "thrown", odd])
    @test all(part -> part.calls == 1, values(found))
    @test found["outer"][PAGE_FAULTS] in about(300)
    @test value(found["outer"], PAGE_FAULTS).self in about(100)
    @test found["early"][PAGE_FAULTS] in about(50)

    inner = deepcopy(found["outer"].regions["inner"])
    found = nothing
    GC.gc()
    foreach(_ -> regions(), 1:10)  # Would reuse the parent's memory, had it been freed.
    @test inner.name == "inner" && inner[PAGE_FAULTS] in about(200)

    @test region_end("never begun") === nothing
    @test any(contains("never begun"), regions(reset = true).notes)
end

@testset "regions of tasks that overlap on a thread: $names" for names in (("a", "a"), ("a", "b"))
    @sync for name in names
        @async @region name yield()
    end
    @region "later" nothing
    result = regions(reset = true)
    @test (result.regions["a"].calls, result.regions["a"].discarded) == (0, 1)
    @test result.regions["later"].calls == 1
    @test any(contains("discarded"), result.notes)
end

@testset "a lone region that waits is an estimate" begin
    @region "all" wait(@async begin
        @region "runs" nothing
        @region "waits" yield()
    end)
    wait(@async @region "outermost" yield())
    result = regions(reset = true).regions
    parts = (result["all"], result["all"].regions["runs"], result["all"].regions["waits"])
    @test [value(part, PAGE_FAULTS).quality for part in parts] == [:exact, :exact, :estimated]
    @test value(result["outermost"], PAGE_FAULTS).quality == :estimated
end

@testset "regions of tasks that end in order" begin
    function calls_with(inner_waits)
        @sync for (name, waits) in (("slow", 5), ("quick", inner_waits))
            @async @region name foreach(_ -> yield(), 1:waits)
        end
        slow = regions(reset = true).regions["slow"]
        return [(part.calls, part.discarded) for part in (slow, slow.regions["quick"])]
    end
    @test calls_with(1) == [(0, 1), (0, 1)]
    @test calls_with(0) == [(1, 0), (1, 0)]

    function between_waits()
        @region "all" @sync for pages in (200, 600)
            @async for _ in 1:2
                @region string(pages) touch_pages(pages ÷ 2)
                yield()
            end
        end
        return regions(reset = true)
    end
    between_waits()
    result = between_waits()
    @test result.complete
    @test result.regions["all"].regions["200"][PAGE_FAULTS] in about(200)
    @test result.regions["all"].regions["600"][PAGE_FAULTS] in about(600)
end
