# Which order of loops suits Julia's matrices? Samples both, and compares them.
using Papikit

function sum_by_rows(matrix)
    total = zero(eltype(matrix))
    for row in axes(matrix, 1), column in axes(matrix, 2)
        total += matrix[row, column]
    end
    return total
end

function sum_by_columns(matrix)
    total = zero(eltype(matrix))
    for column in axes(matrix, 2), row in axes(matrix, 1)
        total += matrix[row, column]
    end
    return total
end

matrix = rand(2048, 2048)
events = [TASK_CLOCK; intersect([TOT_INS, L1_DCM], available_presets())]

by_rows = @sample events sum_by_rows(matrix) runs=10
by_columns = @sample events sum_by_columns(matrix) runs=10

println("By rows\n", by_rows)
println("\nBy columns\n", by_columns)
println("\nFrom rows to columns\n", compare(by_rows, by_columns))
