# Prints the source of TOT_INS, then two counts of one block that computes and allocates.
using Papikit

function work()
    total = 0
    for i in 1:20_000
        total += length(Base.inferencebarrier(string(i))::String)
    end
    return total
end

for run in 1:2
    value = Papikit.value(profile(work, TOT_INS; warmup = 1, gcfirst = true), TOT_INS)
    println(run == 1 ? value.source : "", " ", value.count)
end
