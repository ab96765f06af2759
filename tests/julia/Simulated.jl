"Prints the source of TOT_INS, then two counts of one block that computes and allocates."
module Simulated

using Papikit

work() = sum(number -> length(string(number)), 1:20_000)

function main()
    GC.enable(false)
    values = [Papikit.value(profile(work, TOT_INS; warmup = 1), TOT_INS) for _ in 1:2]
    print(string(values[1].source, " ", values[1].count::Int, " ", values[2].count::Int))
end

precompile(main, ())

end
