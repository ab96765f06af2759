# The phases of a threaded job, as regions. Run it with --threads=2.
using Papikit

function median_of_random(count)
    @region "job" begin
        numbers = @region "generate" rand(count)
        @region "sort" sort!(numbers)
        return numbers[(count + 1) ÷ 2]
    end
end

configure_regions([TASK_CLOCK, PAGE_FAULTS])
foreach(wait, [Threads.@spawn median_of_random(500_000) for _ in 1:8])
println(regions())
