is_option(argument) = Meta.isexpr(argument, :(=), 2) && argument.args[1] isa Symbol

"Turn a macro's `[events] expression [option = value...]` into a call of `measure`."
function measuring_call(measure::Function, name::String, arguments::Vector{Any})
    options = [Expr(:kw, option.args[1], esc(option.args[2]))
               for option in arguments if is_option(option)]
    rest = filter(!is_option, arguments)
    1 <= length(rest) <= 2 || throw(ArgumentError(
        "write $name [events] expression [option=value...]; `name = value` is always an option"))
    events = length(rest) == 2 ? esc(first(rest)) : nothing
    return :($measure(() -> $(esc(last(rest))), $events; $(options...)))
end

"""
    @profile [events] expression [option=value...]

[`profile`](@ref) an expression. The result prints as the counts with derived metrics and the
runtime.

```julia
@profile f()
@profile [TOT_INS, "PAGE_FAULTS"] f() warmup=1
```
"""
macro profile(arguments...)
    return measuring_call(profile, "@profile", Any[arguments...])
end

"""
    @sample [events] expression [option=value...]

[`sample`](@ref) an expression.

```julia
@sample [TASK_CLOCK] f() runs=100
```
"""
macro sample(arguments...)
    return measuring_call(sample, "@sample", Any[arguments...])
end

"""
    @counted [events] expression [option=value...]

Count an expression as [`counters`](@ref) does, and return the named tuple `(; value, result)`.

```julia
sorted, result = @counted [PAGE_FAULTS] sort(numbers)
```
"""
macro counted(arguments...)
    return measuring_call(counted, "@counted", Any[arguments...])
end

"""
    @region name expression

Add an expression's counts to the region `name`, and return its value. Regions nest, and
[`regions`](@ref) gives their sums. A counter's failure is recorded there and never thrown.

A region that does not wait nests in whichever is open on its thread. One that waits also counts the
tasks that run there meanwhile, and outside the main task it is `:estimated`. If it waits inside
another task's region, or ends out of order, the calls of both are discarded, with a note. A region
of the main task may enclose other tasks, and is kept.

```julia
@region "solve" begin
    x = A \\ b
end
```
"""
macro region(name, expression)
    # Unlike `try`, :tryfinally opens no scope, so the expression's assignments stay visible.
    return quote
        local label = $(esc(name))
        region_begin(label)
        $(Expr(:tryfinally, esc(expression), :(region_end(label))))
    end
end
