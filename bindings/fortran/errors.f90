! Failures, as in ALLOCATE: with `stat` the caller gets the status; without it the program stops.
module papikit_errors
  use papikit_calls
  use papikit_constants
  use papikit_text
  implicit none
  private
  public :: check, fail, failed, has_failed, refused

contains

  recursive subroutine fail(status, message, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. present(stat)) error stop "papikit: " // message
    stat = status
    if (present(errmsg)) errmsg = message
  end subroutine fail

  recursive subroutine fail_with_c_text(status, text, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    type(c_ptr), intent(in) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(string) :: message
    call copy_text(text, message%text)
    call fail(status, message%text, stat, errmsg)
  end subroutine fail_with_c_text

  ! Passes on what a C function returned.
  recursive subroutine check(status, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (status /= PAPIKIT_OK) then
      call fail_with_c_text(status, c_papikit_error_message(), stat, errmsg)
    else if (present(stat)) then
      stat = PAPIKIT_OK
    end if
  end subroutine check

  recursive logical function failed(status, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(status, stat, errmsg)
    failed = status /= PAPIKIT_OK
  end function failed

  ! Whether a procedure that was given this `stat` failed. Without one it would not have returned.
  pure recursive logical function has_failed(stat)
    integer, intent(in), optional :: stat
    has_failed = .false.
    if (present(stat)) has_failed = stat /= PAPIKIT_OK
  end function has_failed

  ! Fails if C would stop reading the text early, and so act on another name.
  recursive logical function refused(text, stat, errmsg)
    character(*), intent(in), optional :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    refused = holds_nul(text)
    if (refused) call fail(PAPIKIT_EINVAL, "a name or a path holds a NUL character", stat, errmsg)
  end function refused
end module papikit_errors
