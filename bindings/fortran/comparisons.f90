! How one result differs from another.
module papikit_comparisons
  use papikit_calls
  use papikit_constants
  use papikit_errors
  use papikit_output
  use papikit_records
  use papikit_results
  use papikit_text
  implicit none
  private
  public :: papikit_compare

  ! What papikit_compare found. It is a handle: assignment does not copy it, and only `free` frees
  ! it.
  type, public :: papikit_comparison
    private
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: get_info, get_changes, get_notes, get_text, print, save, free
  end type papikit_comparison

contains

  ! Compares the totals and the regions of two results. `fail_over` limits growth in percent, as in
  ! "TOT_INS=2,PAGE_FAULTS=10". `confidence` is 0.95 by default, and `flags` may be
  ! PAPIKIT_COMPARE_WITHOUT_GC.
  recursive subroutine papikit_compare(before, after, comparison, fail_over, confidence, flags, &
                                       stat, errmsg)
    type(papikit_result), intent(in) :: before, after
    type(papikit_comparison), intent(out) :: comparison
    character(*), intent(in), optional :: fail_over
    real(c_double), intent(in), optional :: confidence
    integer(c_int32_t), intent(in), optional :: flags
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(papikit_compare_options) :: options
    type(string), target :: limits
    type(c_ptr) :: made
    integer(c_int32_t) :: status
    if (refused(fail_over, stat, errmsg)) return
    call to_c_text(fail_over, limits)
    options%fail_over = c_loc(limits%text)
    if (present(confidence)) options%confidence = confidence
    if (present(flags)) options%flags = flags
    status = c_papikit_compare(handle_of(before), handle_of(after), options, made)
    if (.not. failed(status, stat, errmsg)) comparison%handle = made
  end subroutine papikit_compare

  ! Frees the comparison, and empties the handle.
  recursive subroutine free(self)
    class(papikit_comparison), intent(inout) :: self
    call c_papikit_comparison_free(self%handle)
    self%handle = c_null_ptr
  end subroutine free

  ! Describes the comparison, or fails.
  recursive logical function unreadable(self, info, stat, errmsg)
    class(papikit_comparison), intent(in) :: self
    type(c_papikit_comparison_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    unreadable = .true.
    if (c_associated(self%handle)) then
      unreadable = failed(c_papikit_comparison_describe(self%handle, info), stat, errmsg)
    else
      call fail(PAPIKIT_EINVAL, "the comparison was never made, or was freed", stat, errmsg)
    end if
  end function unreadable

  ! How many changes there are, and how many failed or are inconclusive.
  recursive subroutine get_info(self, info, stat, errmsg)
    class(papikit_comparison), intent(in) :: self
    type(papikit_comparison_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_comparison_info) :: item
    if (.not. unreadable(self, item, stat, errmsg)) call copy_record(item, info)
  end subroutine get_info

  ! Each event's change, in the totals and then in each region.
  recursive subroutine get_changes(self, changes, stat, errmsg)
    class(papikit_comparison), intent(in) :: self
    type(papikit_change), allocatable, intent(out) :: changes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_comparison_info) :: info
    type(c_papikit_change) :: item
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (changes(info%changes))
    do i = 1, info%changes
      if (failed(c_papikit_comparison_change(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, changes(i))
    end do
  end subroutine get_changes

  ! Warnings, differences between the two environments, and both results' notes.
  recursive subroutine get_notes(self, notes, stat, errmsg)
    class(papikit_comparison), intent(in) :: self
    type(papikit_note), allocatable, intent(out) :: notes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_comparison_info) :: info
    type(c_ptr) :: note
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (notes(info%notes))
    do i = 1, info%notes
      if (failed(c_papikit_comparison_note(self%handle, i - 1, note), stat, errmsg)) return
      call copy_text(note, notes(i)%text)
      notes(i)%kind = ""
      allocate (notes(i)%figures(0))
    end do
  end subroutine get_notes

  ! The comparison as a table, or in another format such as PAPIKIT_FORMAT_MARKDOWN.
  recursive subroutine get_text(self, text, format, stat, errmsg)
    class(papikit_comparison), intent(in) :: self
    character(:), allocatable, intent(out) :: text
    integer(c_int32_t), intent(in), optional :: format
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_comparison_info) :: info
    type(string) :: buffer
    integer(c_int32_t) :: status
    integer(c_int64_t) :: length
    if (unreadable(self, info, stat, errmsg)) return
    length = 0
    do
      call make_room(buffer%text, length)
      status = c_papikit_comparison_format(self%handle, or_text(format), 0_c_int32_t, buffer%text, &
                                          len(buffer%text, c_int64_t), length)
      if (status /= PAPIKIT_EBUF) exit
    end do
    if (.not. failed(status, stat, errmsg)) text = buffer%text(:length)
  end subroutine get_text

  ! Prints the table to standard output, or to `unit`.
  recursive subroutine print(self, unit, stat, errmsg)
    class(papikit_comparison), intent(in) :: self
    integer, intent(in), optional :: unit
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(string) :: report
    call self%get_text(report%text, stat=stat, errmsg=errmsg)
    if (has_failed(stat)) return
    call write_lines(report%text, unit, stat, errmsg)
  end subroutine print

  ! Saves the comparison in the format that the path's suffix asks for, or else as JSON.
  recursive subroutine save(self, path, stat, errmsg)
    class(papikit_comparison), intent(in) :: self
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_comparison_info) :: info
    integer(c_int32_t) :: format
    if (refused(path, stat, errmsg)) return
    if (unreadable(self, info, stat, errmsg)) return
    format = c_papikit_format_for(c_text(path))
    call check(c_papikit_comparison_save(self%handle, format, c_text(path)), stat, errmsg)
  end subroutine save
end module papikit_comparisons
