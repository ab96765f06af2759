! Fetching and printing the library's reports.
module papikit_output
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: output_unit
  use papikit_constants
  use papikit_errors
  implicit none
  private
  public :: make_room, or_text, write_lines

contains

  ! A buffer for a C string of `length`, and at least enough for most reports.
  recursive subroutine make_room(buffer, length)
    character(:), allocatable, intent(out) :: buffer
    integer(c_int64_t), intent(in) :: length
    allocate (character(max(length + 1, 4096_c_int64_t)) :: buffer)
  end subroutine make_room

  pure recursive integer(c_int32_t) function or_text(format)
    integer(c_int32_t), intent(in), optional :: format
    or_text = PAPIKIT_FORMAT_TEXT
    if (present(format)) or_text = format
  end function or_text

  ! Writes each line as a record.
  recursive subroutine write_lines(text, unit, stat, errmsg)
    character(*), intent(in) :: text
    integer, intent(in), optional :: unit
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(256) :: message
    integer :: chosen, first, length, status
    chosen = output_unit
    if (present(unit)) chosen = unit
    first = 1
    do while (first <= len(text))
      length = index(text(first:), c_new_line) - 1
      if (length < 0) length = len(text) - first + 1
      write (chosen, "(a)", iostat=status, iomsg=message) text(first:first + length - 1)
      if (status /= 0) then
        call fail(PAPIKIT_EIO, "cannot print: " // trim(message), stat, errmsg)
        return
      end if
      first = first + length + 1
    end do
    call check(PAPIKIT_OK, stat)
  end subroutine write_lines
end module papikit_output
