! Regions. Their failures never stop the program, since the library keeps them in the notes of the
! regions' result.
module papikit_regions
  use papikit_calls
  use papikit_constants
  use papikit_errors
  use papikit_results
  use papikit_text
  implicit none
  private
  public :: papikit_region_begin, papikit_region_end
  public :: papikit_regions_configure, papikit_regions_result

  ! One more than the library takes, so that it still sees when a name is too long.
  integer, parameter :: longest_name = 1025

  ! Filled in by the loader, which would otherwise look the function up inside the first region.
  procedure(c_papikit_region_end), pointer :: papikit_bound_region_end => c_papikit_region_end

contains

  ! Unlike c_text, this allocates nothing.
  pure recursive subroutine terminate(name, buffer, is_cut_short)
    character(*), intent(in) :: name
    character(longest_name + 1, c_char), intent(out) :: buffer
    logical, intent(out) :: is_cut_short
    integer(c_size_t) :: length
    length = min(used_length(name), longest_name)
    buffer(:length) = name(:length)
    buffer(length + 1:length + 1) = c_null_char
    is_cut_short = c_strnlen(buffer, length) < length
  end subroutine terminate

  ! Begins a call of a region on this thread. It allocates nothing and never stops the program: a
  ! failure goes into the notes of the regions' result, and a lost call makes that incomplete.
  recursive subroutine papikit_region_begin(name, stat, errmsg)
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(longest_name + 1, c_char) :: buffer
    integer(c_int32_t) :: status
    logical :: is_cut_short
    call terminate(name, buffer, is_cut_short)
    status = c_papikit_region_begin(buffer)
    if (present(stat)) call report(status, is_cut_short, stat, errmsg)
  end subroutine papikit_region_begin

  ! Ends a call of `name`, which should be the innermost open region. It never stops the program.
  recursive subroutine papikit_region_end(name, stat, errmsg)
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(longest_name + 1, c_char) :: buffer
    integer(c_int32_t) :: status
    logical :: is_cut_short
    call terminate(name, buffer, is_cut_short)
    if (is_cut_short) then
      status = c_papikit_region_discard(buffer, "its name holds a NUL character" // c_null_char)
    else
      status = papikit_bound_region_end(buffer)
    end if
    if (present(stat)) call report(status, is_cut_short, stat, errmsg)
  end subroutine papikit_region_end

  recursive subroutine report(status, is_cut_short, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    logical, intent(in) :: is_cut_short
    integer, intent(out) :: stat
    character(*), intent(inout), optional :: errmsg
    if (is_cut_short) then
      call fail(PAPIKIT_EINVAL, "a region's name holds a NUL character", stat, errmsg)
    else
      call check(status, stat, errmsg)
    end if
  end subroutine report

  ! Chooses the events and the scope of all regions, and clears the counts so far.
  recursive subroutine papikit_regions_configure(events, options, stat, errmsg)
    character(*), intent(in), optional :: events
    type(papikit_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(string) :: names
    if (refused(events, stat, errmsg)) return
    call to_c_text(events, names)
    call check(c_papikit_regions_configure(names%text, options), stat, errmsg)
  end subroutine papikit_regions_configure

  ! The finished calls so far, summed and for each thread. `reset` also clears them.
  recursive subroutine papikit_regions_result(result, reset, stat, errmsg)
    type(papikit_result), intent(out) :: result
    logical, intent(in), optional :: reset
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    integer(c_int32_t) :: clears
    clears = 0
    if (present(reset)) clears = merge(1_c_int32_t, 0_c_int32_t, reset)
    if (.not. failed(c_papikit_regions_result(clears, made), stat, errmsg)) result = owning(made)
  end subroutine papikit_regions_result
end module papikit_regions
