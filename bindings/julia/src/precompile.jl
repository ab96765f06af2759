# A call that is compiled on first use, between a start and a stop, would have the compiler counted.
# So every call that can close a measurement is compiled here. Nothing is run, and precompiling
# needs neither counters nor the library.

for Element in (Int64, Float64), call in (read_counters!, accum_counters!)
    precompile(call, (EventSet, Vector{Element}))
end
for call in (start_counters, read_counters, reset_counters!, stop_counters, Result, close)
    precompile(call, (EventSet,))
end
precompile(stop_counters!, (EventSet, Vector{Int64}))
for call in (region_begin, region_end), Name in (String, Symbol, SubString{String})
    precompile(call, (Name,))
end
precompile(Tuple{WaitWatcher})

# The rest only shortens the wait for a first result.
for Events in (Nothing, String, Vector{Event}, Vector{String}, Vector{Any})
    precompile(EventSet, (Events,))
    precompile(configure_regions, (Events,))
end
for Key in (Event, String), call in (getindex, value, statistics)
    precompile(call, (Result, Key))
end
for Output in (IOBuffer, IOStream, Base.TTY, Base.PipeEndpoint, IOContext{Base.TTY})
    precompile(print, (Output, Result))
    precompile(println, (Output, Result))
end
precompile(println, (Result,))
for measure in (profile, sample, counters)
    precompile(measure, (typeof(do_nothing), Nothing))
end
precompile(measuring_call, (typeof(profile), String, Vector{Any}))
precompile(measuring_call, (typeof(sample), String, Vector{Any}))
precompile(getproperty, (Result, Symbol))
precompile(simulate, ())
precompile(regions, ())
precompile(save, (String, Result))
precompile(load, (String,))
precompile(compare, (Result, Result))
precompile(check_baseline, (typeof(do_nothing), String))
precompile(symbolize, (Symbolizer, UInt64, Ptr{Ptr{UInt8}}, Ptr{Ptr{UInt8}}))
