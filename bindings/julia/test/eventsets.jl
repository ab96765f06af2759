@testset "an EventSet is a collection" begin
    set = EventSet()
    @test isempty(set) && isempty(EventSet([]))
    @test push!(set, TASK_CLOCK, "page-faults", :minor_faults) === set
    @test collect(set) == ["TASK_CLOCK", "PAGE_FAULTS", "MINOR_FAULTS"]
    @test PAGE_FAULTS in set && "perf::PAGE-FAULTS" in set
    @test delete!(set, PAGE_FAULTS) === set
    @test PAGE_FAULTS ∉ set && "no such event" ∉ set
    @test repr(set) == """EventSet(["TASK_CLOCK", "MINOR_FAULTS"])"""

    @test status_of(() -> append!(set, [MAJOR_FAULTS, "TOT_INZ"])) == Papikit.ENOEVNT
    @test status_of(() -> delete!(set, MAJOR_FAULTS)) == Papikit.EINVAL
    @test length(append!(set, [])) == 2
    @test length(append!(set, (MAJOR_FAULTS, PAGE_FAULTS))) == 4
    @test isempty(empty!(set))

    close(set)
    close(set)
    @test !isopen(set)
    @test repr(set) == "EventSet(closed)"
    @test status_of(() -> length(set)) == Papikit.ENOEVST
    @test PAGE_FAULTS in EventSet(nothing)
    @test collect(EventSet(TASK_CLOCK, "page-faults")) == ["TASK_CLOCK", "PAGE_FAULTS"]
end

allocated_by(call, set, buffer) = @allocated call(set, buffer)

@testset "buffers" begin
    set = EventSet([PAGE_FAULTS, MAJOR_FAULTS])
    start_counters(set)
    touch_pages(100)
    faults = first(stop_counters(set))
    @test faults in about(100)
    @test Result(set)[PAGE_FAULTS] == value(set, PAGE_FAULTS).count == faults

    table = fill(7, 2, 3)
    read_counters!(set, view(table, :, 2))
    @test table[1, :] == [7, faults, 7]
    @test first(read_counters!(set, zeros(2))) === Float64(faults)
    @test status_of(() -> read_counters!(set, [0])) == Papikit.EBUF
    @test_throws MethodError read_counters!(set, view(table, 1, :))
    @test_throws MethodError read_counters!(set, zeros(Int32, 4))

    start_counters(set)
    for call in (read_counters!, accum_counters!), buffer in (zeros(Int64, 2), zeros(2))
        allocated_by(call, set, buffer)
        @test allocated_by(call, set, buffer) == 0
    end
    @test status_of(() -> stop_counters!(set, Int64[])) == Papikit.EBUF
    @test status_of(() -> stop_counters(set)) == Papikit.OK
end

@testset "what cannot count is missing" begin
    unavailable = first(setdiff(instances(Event), available_events()))
    @test status_of(() -> EventSet(unavailable)) != Papikit.OK
    set = EventSet([unavailable, PAGE_FAULTS]; skip_unavailable = true)
    @test ismissing(first(stop_counters(start_counters(set))))
    @test first(read_counters!(set, [0, 0])) == Papikit.NOT_COUNTED
    @test ismissing(Result(set)[unavailable])
    @test value(set, unavailable).quality == :not_counted
    @test value(set, unavailable).reason != ""
    @test ismissing(statistics(Result(set), unavailable).median)
end
