"What the tests run under the simulator, where compiling is slow."
module Simulated

using Papikit

work() = sum(number -> length(string(number)), 1:20_000)

"Prints the source of TOT_INS, then two counts of one block that computes and allocates."
function main()
    GC.enable(false)
    values = [Papikit.value(profile(work, TOT_INS; warmup = 1), TOT_INS) for _ in 1:2]
    print(string(values[1].source, " ", values[1].count::Int, " ", values[2].count::Int))
end

# These are the same but for how many instructions do nothing.
for (name, count) in (:shorter => 100, :longer => 300)
    code = """call void asm sideeffect "$("nop;"^count)", ""()\nret void"""
    @eval @noinline $name() = Base.llvmcall($code, Cvoid, Tuple{})
end

function call_both()
    for _ in 1:5000
        shorter()
        longer()
    end
end

"Prints the total, then a line for each function with its name and its own count."
function print_hotspots()
    GC.enable(false)
    result = hotspots(call_both, TOT_INS)
    print(string(Papikit.value(result, TOT_INS).count::Int, "\n"))
    for each in result.functions::Vector{Papikit.ProfiledFunction}
        print(string(each.name, " ", each.self_count, "\n"))
    end
end

precompile(main, ())
precompile(print_hotspots, ())
precompile(Papikit.symbolize, (Papikit.Symbolizer, UInt64, Ptr{Ptr{UInt8}}, Ptr{Ptr{UInt8}}))

end
