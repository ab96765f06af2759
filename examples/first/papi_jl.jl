# Branches, instructions and cycles of one call, through PAPI.jl's `@profile`.
using Papikit
Papikit.simulate()

waves() = sum(sin, -1:0.1:1)
println(@profile [BR_INS, BR_MSP, TOT_INS, TOT_CYC] waves())
