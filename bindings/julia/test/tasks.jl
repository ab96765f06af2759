is_sticky() = current_task().sticky
in_a_task(@nospecialize(f)) = fetch(Threads.@spawn f())

"Yield while another task holds this thread, which moves a task that is free to move."
function moves_when_it_can(attempts = 20)
    home = Threads.threadid()
    for _ in 1:attempts
        rival = Task(() -> Libc.systemsleep(0.005))
        rival.sticky = true
        ccall(:jl_set_task_tid, Cint, (Any, Cint), rival, home - 1)
        schedule(rival)
        yield()
        Threads.threadid() == home || return true
    end
    return false
end

const MEASUREMENTS = [
    "counters" => f -> counters(f, PAGE_FAULTS),
    "profile" => f -> profile(f, PAGE_FAULTS; warmup = 1),
    "region" => f -> region(f, "task"),
    "EventSet" => f -> EventSet(set -> (start_counters(set); f()), PAGE_FAULTS),
]
CAN_OVERFLOW && push!(MEASUREMENTS, "hotspots" => hotspots)

@testset "a task stays on its thread" begin
    @test in_a_task(() -> moves_when_it_can(2000))
    @testset "$name" for (name, measure) in MEASUREMENTS
        moved, failing = Ref(false), Ref(false)
        work() = failing[] ? error("inside") : moved[] |= moves_when_it_can()
        @test in_a_task(() -> (measure(work); !is_sticky()))
        @test !moved[]

        failing[] = true
        @test in_a_task() do
            try
                measure(work)
            catch
                return !is_sticky()
            end
        end
    end
    counters(yield, PAGE_FAULTS)
    @test is_sticky()  # The root task was so before.
end

@testset "until its last measurement ends" begin
    first_set, second_set = EventSet(PAGE_FAULTS), EventSet(TASK_CLOCK)
    steps = [
        () -> start_counters(first_set),
        () -> start_counters(second_set),
        () -> status_of(() -> start_counters(second_set)),
        () -> stop_counters(first_set),
        () -> region_end("never begun"),
        () -> region_begin("outer"),
        () -> close(second_set),
        () -> region_begin("inner"),
        () -> region_end("misspelled"),
        () -> region_end("outer"),
    ]
    @test in_a_task(() -> [(step(); is_sticky()) for step in steps]) == [trues(9); false]
    @test in_a_task(() -> (status_of(() -> start_counters(EventSet())); !is_sticky()))
end

@testset "threads" begin
    function count_alone(pages)
        return minimum(_ -> counters(() -> touch_pages(pages), PAGE_FAULTS)[PAGE_FAULTS], 1:3)
    end
    tasks = [Threads.@spawn count_alone(100i) for i in 1:16]
    @test fetch.(tasks) == 100:100:1600

    set = start_counters(EventSet(PAGE_FAULTS))
    statuses = fill(Papikit.OK, Threads.maxthreadid())
    Threads.@threads :static for _ in 1:Threads.nthreads(:default)
        statuses[Threads.threadid()] = status_of(() -> read_counters(set))
    end
    @test first(statuses) == Papikit.OK && Papikit.ETHREAD in statuses
    close(set)

    function on_every_thread()
        Threads.@threads :static for _ in 1:Threads.nthreads(:default)
            @region "parallel" touch_pages(2000)
        end
    end
    configure_regions(PAGE_FAULTS)
    on_every_thread(), regions(reset = true)
    pages = 2000 * Threads.nthreads(:default)
    whole = counters(on_every_thread, PAGE_FAULTS; scope = :process)
    @test whole[PAGE_FAULTS] in pages:(pages + 200)
    @test regions().regions["parallel"][PAGE_FAULTS] in about(pages)
    @test count(thread -> haskey(thread.regions, "parallel"), regions().threads) == pages ÷ 2000
end
