# The library records each failure of a region in the notes of its result, so none is checked here.

const RegionName = Union{AbstractString,Symbol}

region_depth() = Int(@papikit papikit_region_depth()::UInt64)

"""
    region_begin(name)

Open a region on this thread, inside those that are open. The task stays on the thread until its
outermost region ends. Prefer [`@region`](@ref), which cannot leave one open.
"""
function region_begin(name::RegionName)
    pin, outside = @own_work(current_pin()), region_depth()
    (task_number(pin) != 0 || outside > length(pin.depths)) && @own_work watch_for_wait!(pin)
    isempty(pin.depths) && (pin.clocks = RuntimeClocks())
    @papikit papikit_task_region_begin(
        name::Cstring, task_number(pin)::UInt64, pin.waits::UInt64)::Int32
    depth = region_depth()
    depth > outside && @own_work push!(hold!(pin).depths, depth)
    return nothing
end

"""
    region_end(name)

Close the innermost open region. If that is not `name`, the calls concerned are discarded, and the
notes of [`regions`](@ref) say so.
"""
function region_end(name::RegionName)
    pin = current_pin()
    overlapped = !isempty(pin.depths) && last(pin.depths) != region_depth()
    @papikit papikit_task_region_end(
        name::Cstring, task_number(pin)::UInt64, pin.waits::UInt64)::Int32
    if !isempty(pin.depths)
        before, pin.clocks = pin.clocks, RuntimeClocks()
        note_runtime_in_regions(pin.clocks - before)
    end
    overlapped && forget_region!(pin)
    while !overlapped && !isempty(pin.depths) && last(pin.depths) > region_depth()
        forget_region!(pin)
    end
    return nothing
end

forget_region!(pin::Pin) = (pop!(pin.depths); let_go!(pin))

"""
    region(f, name)

Call `f()` as the region `name`, and return its value. See [`@region`](@ref).
"""
region(f::F, name::RegionName) where {F} = @region name f()

"""
    regions(; reset = false) -> Papikit.Result

The finished calls of all regions so far: summed in the result's `regions`, and for each thread in
its `threads`. `reset` also clears them. It is safe while other threads run.
"""
function regions(; reset::Bool = false)
    place = result_place()
    @checked papikit_regions_result(reset::Int32, place::Ref{Ptr{Cvoid}})
    return Result(place[])
end

"""
    configure_regions(events = nothing; options...)

Choose what all regions count, and clear their counts. No region may be open. The options are those
of [`counters`](@ref), with the scope `:thread` or `:process`.
"""
function configure_regions(events = nothing; options...)
    settings = counting_options(; options...)
    @checked papikit_regions_configure(event_list(events)::Cstring, settings::Ref{papikit_options})
    REGIONS_SCOPE[] = settings.scope
    return nothing
end
