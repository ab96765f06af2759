! Checking a subroutine against its baseline. The rules are the core's.
module papikit_baselines
  use papikit_calls
  use papikit_constants
  use papikit_errors
  use papikit_measuring, only: papikit_work
  use papikit_text
  implicit none
  private
  public :: papikit_check

  ! C cannot call a procedure that is not bind(c), so it gets this as the context of call_work.
  type :: work_holder
    procedure(papikit_work), pointer, nopass :: work => null()
  end type work_holder

contains

  recursive subroutine call_work(context) bind(c, name="")
    type(c_ptr), value :: context
    type(work_holder), pointer :: holder
    call c_f_pointer(context, holder)
    call holder%work()
  end subroutine call_work

  ! Null for an empty text, which the core then replaces with its default.
  recursive type(c_ptr) function address_of(converted)
    type(string), intent(in), target :: converted
    address_of = c_null_ptr
    if (converted%text(1:1) /= c_null_char) address_of = c_loc(converted%text)
  end function address_of

  ! Measures `work`, and checks it against the baseline `name`, or saves it if there is none yet.
  ! `events` is PAPIKIT_EVENTS or else TOT_INS by default, `fail_over` 2% on each event, as in
  ! "TOT_INS=2", and `folder` "baselines". `accept` saves a new baseline. The reason of a failure
  ! goes to standard error.
  recursive subroutine papikit_check(name, work, events, fail_over, folder, accept, stat, errmsg)
    character(*), intent(in) :: name
    procedure(papikit_work) :: work
    character(*), intent(in), optional :: events, fail_over, folder
    logical, intent(in), optional :: accept
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(papikit_baseline_options) :: options
    type(string), target :: names, limits, place
    type(work_holder), target :: holder
    integer(c_int32_t) :: status
    if (refused(name, stat, errmsg)) return
    if (refused(events, stat, errmsg)) return
    if (refused(fail_over, stat, errmsg)) return
    if (refused(folder, stat, errmsg)) return
    call to_c_text(events, names)
    call to_c_text(fail_over, limits)
    call to_c_text(folder, place)
    options%fail_over = address_of(limits)
    options%folder = address_of(place)
    if (present(accept)) options%flags = merge(PAPIKIT_BASELINE_ACCEPT, 0_c_int32_t, accept)
    holder%work => work
    status = c_papikit_check(c_text(name), c_funloc(call_work), c_loc(holder), names%text, options)
    ! The core has printed the whole reason already.
    if (status /= PAPIKIT_OK .and. .not. present(stat)) &
      call fail(status, "the check of " // name(:used_length(name)) // " failed")
    call check(status, stat, errmsg)
  end subroutine papikit_check
end module papikit_baselines
