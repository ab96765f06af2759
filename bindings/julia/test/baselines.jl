@testset "baselines" begin
    folder = mktempdir()
    check(pages; options...) =
        check_baseline(() -> touch_pages(pages), "pages", PAGE_FAULTS; folder, options...)
    function told(f)
        log = tempname()
        redirect_stdio(f; stderr = log)
        return read(log, String)
    end

    @test startswith(told(() -> check(1000; accept = true)), "pages is saved as $folder/")
    @test told(() -> @test check(1010)) == ""
    @test_throws r"^pages grew past its limit:\nevent .*\nPAGE_FAULTS " check(1050)
    @test_throws Papikit.BaselineFailure check(1010; fail_over = [PAGE_FAULTS => 0.1])

    share() = value(load(only(readdir(folder; join = true))), PAGE_FAULTS).gc
    @test share() == 0
    told(() -> check(1000; accept = true, with_gc = true))
    @test ismissing(share())

    sticky = current_task().sticky
    @test_throws DomainError check_baseline(() -> sqrt(-1), "root", PAGE_FAULTS; folder)
    @test current_task().sticky == sticky && length(readdir(folder)) == 1
end

@testset "once the gaps are filled, small objects come from fresh pages" begin
    @noinline every_other() = [Ref(number) for number in 1:400_000][1:2:end]
    scattered = every_other()
    function pages_for(objects)
        made = Vector{Any}(undef, objects)
        foreach(index -> made[index] = Ref(index), 1:objects)
        return length(unique(map(Papikit.page_of, made)))
    end
    pages_for(1)
    GC.@preserve scattered begin
        GC.gc()
        @test pages_for(102_300) > 150
        fillers = Papikit.gap_fillers()
        @test GC.@preserve fillers pages_for(102_300) in 100:102
    end
end
