# Checks a function that allocates, as ../support/baselines.py describes. Julia starts slowly under
# the simulator, so all the checks share a process. Each ends with a rule.
using Papikit

for name in (:steady, :growing)
    @eval @noinline function $name(size)
        items = nothing
        for _ in 1:size
            items = Ref{Any}(items)
        end
        return items
    end
end

function check(extra, limit)
    try
        check_baseline("lists"; fail_over = [TOT_INS => limit]) do
            (steady(50_000), growing(50_000 + extra))
        end
    catch failure
        println(sprint(showerror, failure))
    end
    println("=====")
end

check(0, 1)
# The gaps between these would make allocating cheaper, and hide the growth.
const SCATTERED = [Ref{Any}(nothing) for _ in 1:2_000_000][1:8:end]
GC.gc()
check(3000, 2)
check(0, 1)
