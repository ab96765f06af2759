has_note(result, kind) = any(note -> note.kind === kind, result.typed_notes)

function in_set(f)
    return EventSet(PAGE_FAULTS) do set
        start_counters(set)
        f()
        stop_counters(set)
        Result(set)
    end
end

function in_region(f; options...)
    configure_regions(PAGE_FAULTS; options...)
    region(f, "outer")
    return regions(; reset = true)
end

@testset "a count that includes the compiler says so" begin
    hidden = Ref{Any}()
    call_hidden() = Base.invokelatest(hidden[])
    for measure in (f -> counters(f, PAGE_FAULTS), in_set, in_region)
        hidden[] = @eval () -> touch_pages(100) + 1
        @test has_note(measure(call_hidden), :compiler)
        @test !has_note(measure(call_hidden), :compiler)
    end
    hidden[] = @eval () -> touch_pages(100) + 2
    @timed nothing  # which turns Julia's timing of the compiler on and off
    notes = counters(call_hidden, PAGE_FAULTS).typed_notes
    @test only(filter(note -> note.kind === :compiler, notes)).figures[:compile_ns] > 0

    hidden[] = @eval () -> touch_pages(100) + 3
    @test has_note((@test_logs (:warn,) profile(call_hidden, PAGE_FAULTS)), :compiler)
end

@testset "a count that lacks the collector's helper threads says so" begin
    collect() = GC.gc(false)
    is_parallel = Threads.ngcthreads() > 1
    for measure in (f -> counters(f, PAGE_FAULTS), in_set, in_region)
        @test has_note(measure(collect), :parallel_collections) == is_parallel
        @test !has_note(measure(() -> 1), :parallel_collections)
    end
    @test !has_note(counters(collect, PAGE_FAULTS; scope = :process), :parallel_collections)
    @test !has_note(in_region(collect; scope = :process), :parallel_collections)
    configure_regions()
end

@testset "a block in which a task waits says so" begin
    in_task(f) = fetch(Threads.@spawn counters(f, PAGE_FAULTS))
    @test has_note(in_task(() -> sleep(0.01)), :other_tasks)
    @test !has_note(in_task(() -> 1), :other_tasks)
    @test !has_note(counters(() -> sleep(0.01), PAGE_FAULTS), :other_tasks)
end
