# Makes short arrays. Each line is the milliseconds of a counted turn, and of a plain one.
using Papikit

function work()
    began = @ccall clock()::Clong
    for _ in 1:2000
        Base.donotdelete([zeros(n) for n in 1:50])
    end
    return (@ccall(clock()::Clong) - began) / 1000
end

for _ in 1:40
    counted = Ref(0.0)
    counters(() -> counted[] = work(), [ALLOC_BYTES, ALLOC_COUNT])
    println(counted[], " ", work())
end
