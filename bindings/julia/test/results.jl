faults(pages) = counters(() -> touch_pages(pages), [TASK_CLOCK, PAGE_FAULTS])

@testset "a result is a dictionary" begin
    result = faults(1000)
    @test result[PAGE_FAULTS] == result["page-faults"] == result[:page_faults]
    @test Dict(result)["PAGE_FAULTS"] in about(1000)
    @test get(result, MAJOR_FAULTS, :absent) == get(() -> :absent, result, 42) == :absent
    @test haskey(result, TASK_CLOCK) && !haskey(result, "nonsense")
    @test_throws KeyError result[MAJOR_FAULTS]
    @test_throws KeyError value(result, MAJOR_FAULTS)

    @test result.elapsed_ns > 0 && result.calls === nothing && result.scope == :thread
    @test result.metrics["PAGE_FAULTS_per_second"] > 0
    @test isempty(result.regions) && isempty(result.hotspots)
    @test all(name -> hasproperty(result, name), (:metrics, :notes, :elapsed_ns))
    @test_throws "no property handle" result.handle
end

@testset "printing" begin
    result = faults(200)
    count = result[PAGE_FAULTS]
    @test occursin(Regex("PAGE_FAULTS.*$count"), string(result))
    @test repr(MIME"text/plain"(), result) == string(result)
    @test occursin("\"PAGE_FAULTS\" => $count)", repr(result))
    @test occursin("<table", repr(MIME"text/html"(), result))

    colored() = occursin('\e', sprint(print, result; context = :color => true))
    @test withenv(colored, "NO_COLOR" => nothing)
    @test !withenv(colored, "NO_COLOR" => "1")
    @test !occursin('\e', string(result))
end

@testset "saving and comparing" begin
    before, after = faults(1000), faults(1500)
    folder = mktempdir()
    for (file, start) in ("a.json" => "{", "a.run" => "{", "a.HTML" => "<!")
        save(joinpath(folder, file), before)
        @test startswith(read(joinpath(folder, file), String), start)
    end
    save(joinpath(folder, "a.csv"), before)
    @test read(joinpath(folder, "a.csv"), String) == sprint(io -> save(io, before; format = :csv))
    @test load(joinpath(folder, "a.json")) == open(load, joinpath(folder, "a.run")) == before
    @test status_of(() -> load(joinpath(folder, "a.csv"))) == Papikit.EFORMAT
    @test status_of(() -> load(joinpath(folder, "absent"))) == Papikit.EIO
    @test_throws "format is one of" save(devnull, before; format = :yaml)
    @test_throws "not :markdown" save(joinpath(folder, "a.md"), before)

    comparison = compare(before, after; fail_over = [PAGE_FAULTS => 10])
    change = last(comparison.changes)
    @test comparison.failures == 1 && change.failed && ismissing(change.low)
    @test change.percent ≈ 50 atol = 2
    @test occursin("PAGE_FAULTS", string(comparison))
    @test occursin('|', repr(MIME"text/markdown"(), comparison))
    @test compare(before, after; fail_over = Dict("page-faults" => 121 // 2)).failures == 0
    @test compare(before, after).failures == 0
    @test_throws ArgumentError compare(before, after; fail_over = "PAGE_FAULTS=99\0")
    @test_throws ArgumentError compare(before, after; confidence = 0)
end

@testset "an amount keeps its fraction and its unit" begin
    path = joinpath(mktempdir(), "energy.json")
    write(path, """{"format": "papikit", "version": 1, "scope": "thread", "totals": {"energy":
        {"value": 2.25, "unit": "Joules",
         "source": "perf", "domain": "all", "quality": "exact"}}}""")
    result = load(path)
    @test Papikit.amount(result, "energy") == (value = 2.25, unit = "Joules")
    @test result["energy"] == 2
end
