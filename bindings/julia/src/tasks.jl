# Counters belong to a thread, and a task may resume on another one whenever it yields. So a task
# is sticky for as long as any measurement of it is open.

mutable struct Pin
    const task::Task
    holders::Int
    was_sticky::Bool
    "Where each of this task's open regions is among those of the thread."
    const depths::Vector{Int}
    "How many of the task's waits `watch_for_wait!` has seen, and whether it is watching."
    waits::UInt64
    watching::Bool
    "As of the task's outermost region's beginning, or the latest end of any."
    clocks::RuntimeClocks
end

Pin() = Pin(current_task(), 0, false, sizehint!(Int[], 8), 0, false, RuntimeClocks(0, 0))

task_number(pin::Pin) = pin.task === Base.roottask ? UInt64(0) : UInt64(pointer_from_objref(pin))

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

struct WaitWatcher
    pin::Pin
end

function (watcher::WaitWatcher)()
    watcher.pin.waits += 1
    watcher.pin.watching = false
    return nothing
end

# Julia has no hook for a switch of tasks. But a task that is queued on this thread now runs as soon
# as the caller waits, and before the caller runs again.
function watch_for_wait!(pin::Pin)
    pin.watching && return nothing
    pin.watching = true
    watcher = Task(WaitWatcher(pin))
    # Given a thread first, it does not tie the caller to that thread as `@async` would.
    @ccall jl_set_task_tid(watcher::Any, (Threads.threadid() - 1)::Cint)::Cint
    schedule(watcher)
    return nothing
end
