@testset "the package" begin
    @test isempty(detect_ambiguities(Papikit))
    @test isempty(detect_unbound_args(Papikit))
    @test Papikit.library_version() == pkgversion(Papikit)

    documented = Set(binding.var for binding in keys(Docs.meta(Papikit)))
    statuses = Symbol.(instances(Papikit.Status))
    @test isempty(setdiff(names(Papikit), documented, statuses))
end

@testset "errors" begin
    @test_throws r"^PapiError \(ENOEVNT\): .*TOT_INS" EventSet("TOT_INZ")
    newer = PapiError(Papikit.Status(-4242), "from a newer library")
    @test sprint(showerror, newer) == "PapiError (Status(-4242)): from a newer library"

    for name in ("PAGE_FAULTS\0,TASK_CLOCK", ["PAGE_FAULTS\0"], [42], 42)
        @test_throws ArgumentError EventSet(name)
    end
    @test_throws "scope is one of" EventSet(PAGE_FAULTS; scope = :galaxy)
    @test_throws "pid must be positive" EventSet(PAGE_FAULTS; pid = 0)
    @test_throws ArgumentError load("a\0b")
end

@testset "the machine" begin
    @test PAGE_FAULTS in available_events()
    @test available_presets() == [event for event in available_events() if event < TASK_CLOCK]
    @test (TOT_INS in available_presets()) == (status_of(() -> EventSet(TOT_INS)) == Papikit.OK)
    @test event_info("page-faults").name == "PAGE_FAULTS"
    @test event_info(TOT_INS).available == isempty(event_info(TOT_INS).reason)
    @test machine_info().cpus >= 1
    @test occursin("libpapi_version = \"", repr(machine_info()))
    @test occursin("$(length(available_presets())) of 108 presets", sprint(doctor))
    @test startswith(sprint(io -> doctor(io; format = :json)), "{")

    cpu = first(list_components())
    @test cpu.name == "perf_event"
    # The repository's runner asks libpapi itself. Pkg.test() has only Papikit's word for it.
    if haskey(ENV, "LIBPAPI_OBSTACLE") ? isempty(ENV["LIBPAPI_OBSTACLE"]) : cpu.enabled
        @test cpu.enabled
        @test "perf::PAGE-FAULTS" in native_events(cpu)
        @test native_events("perf_event") ⊆ Set(native_events())
    end
    @test status_of(() -> native_events("abacus")) == Papikit.ENOCMP
end
