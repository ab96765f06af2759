! Repeated measurement of a subroutine, and hotspots.
module papikit_measuring
  use papikit_calls
  use papikit_constants
  use papikit_errors
  use papikit_results
  use papikit_text
  implicit none
  private
  public :: papikit_hotspots_start, papikit_hotspots_stop, papikit_profile, papikit_sample
  public :: papikit_work

  abstract interface
    subroutine papikit_work()
    end subroutine papikit_work
  end interface

  ! Filled in by the loader, which would otherwise look the functions up inside the count.
  procedure(c_papikit_sampler_end), pointer :: papikit_bound_step_end => c_papikit_sampler_end
  procedure(c_papikit_hotspots_stop), pointer :: papikit_bound_hotspots_stop => &
    c_papikit_hotspots_stop

contains

  ! Measures calls of `work`, a subroutine with no arguments, less the cost of measuring. It ends at
  ! `runs` or `budget_ns`; with neither, after a second or 1,000 runs. `warmup` calls come first,
  ! and with `settle` those go on until the counts stop falling.
  recursive subroutine papikit_sample(work, result, events, options, runs, budget_ns, warmup, &
                                      stat, errmsg, settle)
    procedure(papikit_work) :: work
    type(papikit_result), intent(out) :: result
    character(*), intent(in), optional :: events
    type(papikit_options), intent(in), optional :: options
    integer, intent(in), optional :: runs, warmup
    integer(c_int64_t), intent(in), optional :: budget_ns
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical, intent(in), optional :: settle
    type(papikit_sampling) :: sampling
    type(string) :: names
    type(c_ptr) :: sampler, made
    integer(c_int32_t) :: status
    if (present(runs)) sampling%runs = runs
    if (present(budget_ns)) sampling%budget_ns = budget_ns
    if (present(warmup)) sampling%warmup = warmup
    if (present(settle)) sampling%flags = merge(PAPIKIT_SETTLE, 0_c_int32_t, settle)
    if (min(sampling%runs, sampling%budget_ns, sampling%warmup) < 0) then
      call fail(PAPIKIT_EINVAL, "runs, budget_ns and warmup cannot be negative", stat, errmsg)
      return
    end if
    if (refused(events, stat, errmsg)) return
    call to_c_text(events, names)
    status = c_papikit_sampler_open(names%text, options, sampling, sampler)
    if (failed(status, stat, errmsg)) return
    call run_steps(sampler, work, status)
    if (status == PAPIKIT_OK) status = c_papikit_sampler_result(sampler, made)
    if (.not. failed(status, stat, errmsg)) result = owning(made)
    call c_papikit_sampler_free(sampler)
  end subroutine papikit_sample

  ! A failure of begin or end is repeated by the following next.
  recursive subroutine run_steps(sampler, work, status)
    type(c_ptr), intent(in) :: sampler
    procedure(papikit_work) :: work
    integer(c_int32_t), intent(out) :: status
    procedure(papikit_work), pointer :: measured
    integer(c_int32_t) :: step
    do
      status = c_papikit_sampler_next(sampler, step)
      if (status /= PAPIKIT_OK) return
      if (step == PAPIKIT_STEP_DONE) return
      measured => nothing
      if (step == PAPIKIT_STEP_WORK) measured => work
      status = c_papikit_sampler_begin(sampler)
      call measured()
      status = papikit_bound_step_end(sampler)
    end do
  end subroutine run_steps

  recursive subroutine nothing()
  end subroutine nothing

  ! papikit_sample with one run.
  recursive subroutine papikit_profile(work, result, events, options, warmup, stat, errmsg)
    procedure(papikit_work) :: work
    type(papikit_result), intent(out) :: result
    character(*), intent(in), optional :: events
    type(papikit_options), intent(in), optional :: options
    integer, intent(in), optional :: warmup
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call papikit_sample(work, result, events, options, 1, warmup=warmup, stat=stat, errmsg=errmsg)
  end subroutine papikit_profile

  ! Records where the thread is, or with PAPIKIT_SCOPE_PROCESS every thread, each time that `event`
  ! has counted another `period`. The default event is TASK_CLOCK, in nanoseconds.
  recursive subroutine papikit_hotspots_start(event, period, scope, stat, errmsg)
    character(*), intent(in), optional :: event
    integer, intent(in), optional :: period
    integer(c_int32_t), intent(in), optional :: scope
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(papikit_hotspots_options) :: options
    type(string) :: chosen
    if (present(period)) options%period = period
    if (present(scope)) options%scope = scope
    if (refused(event, stat, errmsg)) return
    call to_c_text(event, chosen)
    if (chosen%text(1:1) == c_null_char) chosen%text = c_text("TASK_CLOCK")
    call check(c_papikit_hotspots_start(chosen%text, options), stat, errmsg)
  end subroutine papikit_hotspots_start

  ! Stops recording, and gives the samples by function.
  recursive subroutine papikit_hotspots_stop(result, stat, errmsg)
    type(papikit_result), intent(out) :: result
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    if (.not. failed(papikit_bound_hotspots_stop(made), stat, errmsg)) result = owning(made)
  end subroutine papikit_hotspots_stop
end module papikit_measuring
