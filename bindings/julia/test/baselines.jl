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
