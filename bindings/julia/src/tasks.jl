# Counters belong to a thread, and a task may resume on another one whenever it yields. So a task
# is sticky for as long as any measurement of it is open.

mutable struct Pin
    const task::Task
    holders::Int
    was_sticky::Bool
    "Where each of this task's open regions is among those of the thread."
    const depths::Vector{Int}
end

Pin() = Pin(current_task(), 0, false, sizehint!(Int[], 8))

current_pin() = get!(Pin, task_local_storage(), Pin)::Pin

function hold!(pin::Pin)
    if pin.holders == 0
        pin.was_sticky = pin.task.sticky
        pin.task.sticky = true
    end
    pin.holders += 1
    return pin
end

# Only the task itself may change its stickiness. If another ends its measurement, it stays put.
function let_go!(pin::Pin)
    pin.task === current_task() || return nothing
    pin.holders -= 1
    pin.holders == 0 && (pin.task.sticky = pin.was_sticky)
    return nothing
end
